"""Crawls and masks CBOR and MessagePack files."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO, ClassVar, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, probe_files
from catalog_pipeline.formats.tree.layout import Layout, probe_layout, records_path
from catalog_pipeline.formats.tree.packed import BLOCK_SIZE, Syntax
from catalog_pipeline.formats.tree.packed_chunk import PackedChunk, count_records, opened
from catalog_pipeline.formats.tree.packed_cutter import Cutter, Mark, Member, Run
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

_MOST_ITEMS = 1 << 16  # in a chunk: an item of one byte takes a kilobyte while it is open
_MOST_BLOCKS = 4  # in a chunk: masks cost less on long columns
_STRETCHES_PROBED = 4  # the first of a document in parts may be only its preamble


class PackedReader(Reader):
    """A reader with JSON's settings, `records` and `maps`. Only `maps` is detected from the files."""

    syntax: ClassVar[Syntax]
    _written: int | None = None  # records, unless the copy has to be counted

    @cached_property
    def parallel(self) -> bool:  # type: ignore[override]
        """Return False for a map that comes in parts, since one process must keep its keys distinct."""
        _, of = next(self._stretches(1), (None, None))
        return of is None

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = probe_files(files, lambda opener: cls(opener, options)._samples())
        return probe_layout(heads, options) if any(heads) else {}

    def chunks(self) -> Iterator[Chunk]:
        options, first = self.options, 1
        if "maps" not in options.settings:
            found = probe_layout([self._samples()], options)  # unlike `probe`, this refuses a bad start
            options = replace(options, settings={**found, **options.settings})
        layout = Layout(options)
        for parts, of in self._stretches(options.chunk_records, grow=not options.chunk_records):
            yield (chunk := PackedChunk(self.syntax, parts, layout, first, self._root(of), of))
            first += chunk.records

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        written, is_whole = 0, True
        for chunk in cast(Iterator[PackedChunk], chunks):
            out.write(chunk.changes())
            written, is_whole = written + chunk.records, is_whole and not chunk.is_filtered
        self._written = written if is_whole else None

    def count_copy(self, copy: Opener) -> int:
        """Each chunk counted its new items, so the copy is read only if records were left out."""
        return super().count_copy(copy) if self._written is None else self._written

    def count(self) -> int:
        return sum(count_records(parts) for parts, _ in self._stretches(None))

    def _root(self, of: Part | None) -> FieldPath:
        return (DOCUMENT,) if of and records_path(self.options) else ()

    def _samples(self) -> dict[FieldPath, list[Any]]:
        found: dict[FieldPath, list[Any]] = {}
        for parts, of in islice(self._stretches(None), _STRETCHES_PROBED):
            if values := [each.value for each in opened(self.syntax, parts, 1)]:
                found.setdefault(self._root(of), []).extend([_in_place(values, of)] if of else values)
            if values and not of:
                break
        return found

    def _stretches(
        self, most_records: int | None, grow: bool = False
    ) -> Iterator[tuple[list[bytes], Part | None]]:
        """Yield records, or the members of one part, with the marks among them.

        A stretch is a block long. With `grow`, it is a few blocks long unless its items are tiny,
        since a chunk takes memory by the number of its heads.
        """
        parts: list[bytes] = []
        size, items, of = 0, 0, None
        most, most_bytes = most_records or _MOST_ITEMS, BLOCK_SIZE
        with self.opener() as stream:
            cutter = Cutter(self.syntax, stream, records_path(self.options), runs=True)
            for rest in cutter.parts(whole=False):
                is_item = type(rest) is not Mark
                now = rest.part if type(rest) is Member else None if is_item else of
                while rest:
                    is_full = items >= (_MOST_ITEMS if of else most)
                    if size >= most_bytes or (is_item and items and (is_full or now is not of)):
                        yield parts, of
                        parts, size, items = [], 0, 0
                    if grow and is_item and not items:
                        blocks = min(self.syntax.forms.bytes_per_head(rest), _MOST_BLOCKS)
                        most_bytes = size + blocks * BLOCK_SIZE
                    part, rest = _fitting(rest, most - items, most_bytes - size)
                    parts.append(part)
                    size, of = size + len(part), now
                    items += part.records if type(part) is Run else is_item
        if parts:
            yield parts, of


def _fitting(part: bytes, records: int, size: int) -> tuple[bytes, bytes]:
    """Return a part and b"", or a run's records up to the one that reaches either limit, and the others."""
    if type(part) is not Run or (part.records <= records and len(part) <= size):
        return part, b""
    return part.cut(min(records, part.records, bisect_left(part.bounds, part.bounds[0] + size)))


def _in_place(members: list[Any], of: Part) -> Any:
    """Return a document that holds only these members."""
    value: Any = members if type(members[0]) is list else {k: v for each in members for k, v in each.items()}
    for key in reversed(of.keys):
        value = [value] if key is Part.ITEM else {key: value}
    return value
