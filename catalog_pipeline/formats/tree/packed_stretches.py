"""Gathers the parts of a CBOR or MessagePack file into stretches that are small enough for a chunk."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from catalog_pipeline.formats.tree.packed import BLOCK_SIZE, Syntax
from catalog_pipeline.formats.tree.packed_chunk import count_records, opened
from catalog_pipeline.formats.tree.packed_cutter import Mark, Member, Run
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.errors import InputError

_MOST_ITEMS = 1 << 16  # an item of one byte takes a kilobyte while it is open
# Masks cost less on long columns, but a chunk takes memory by the number of its heads.
_MOST_BLOCKS, _LEAST_BYTES_PER_HEAD = 4, 8
_BYTES_PER_PROBE, _HEADS_PROBED = 1 << 17, 1024


class Stretch(NamedTuple):
    """Some records, or the members of one part, with the marks among them."""

    parts: list[bytes]
    of: Part | None
    first: int  # the number of its first record


def stretches(
    syntax: Syntax, parts: Iterable[bytes], most_records: int | None, grow: bool = False
) -> Iterator[Stretch]:
    """Yield stretches of one block or, with `grow`, of as much as a chunk should hold."""
    held: list[bytes] = []
    size, items, of, first = 0, 0, None, 1
    most_items, most_size = most_records or _MOST_ITEMS, BLOCK_SIZE * (_MOST_BLOCKS if grow else 1)
    try:
        for rest, weight in _weighed(syntax, parts) if grow else ((part, 1) for part in parts):
            is_item = type(rest) is not Mark
            now = rest.part if type(rest) is Member else None if is_item else of
            while rest:
                is_full = items >= (_MOST_ITEMS if of else most_items)
                if size >= most_size or (is_item and items and (is_full or now is not of)):
                    yield Stretch(held, of, first)
                    held, size, items, first = [], 0, 0, first + count_records(held)
                part, rest = _fitting(rest, most_items - items, (most_size - size) / weight)
                held.append(part)
                size, of = size + int(len(part) * weight), now
                items += part.records if type(part) is Run else is_item
    except InputError:
        for _ in opened(syntax, held, first):  # an earlier record may have a fault that cutting does not meet
            pass
        raise
    if held:
        yield Stretch(held, of, first)


def _weighed(syntax: Syntax, parts: Iterable[bytes]) -> Iterator[tuple[bytes, float]]:
    """Yield each part with what one of its bytes counts for, which is more than 1 where heads are dense."""
    weight, unprobed = 1.0, _BYTES_PER_PROBE
    for part in parts:
        unprobed += len(part)
        if unprobed >= _BYTES_PER_PROBE and type(part) is not Mark:
            item = part.middle() if type(part) is Run else part
            heads, size = syntax.forms.walk(item, _HEADS_PROBED)
            density = (heads + len(item) - size) / len(item)  # any byte beyond may be a head
            weight, unprobed = max(1, density * _LEAST_BYTES_PER_HEAD), 0
        yield part, weight


def _fitting(part: bytes, records: int, size: float) -> tuple[bytes, bytes]:
    """Return a part and b"", or a run's records up to the one that reaches either limit, and the others."""
    if type(part) is not Run or (part.records <= records and len(part) <= size):
        return part, b""
    return part.cut(min(records, part.records, bisect_left(part.bounds, part.bounds[0] + size)))
