"""A stretch of a CBOR or MessagePack file, as a chunk."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Self

from catalog_pipeline.formats.base import NULL, Selection
from catalog_pipeline.formats.edits import spliced
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_cutter import Mark, Member, Run
from catalog_pipeline.formats.tree.packed_shortest import IrregularError
from catalog_pipeline.formats.tree.packed_tokenizer import tokenize
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.formats.tree.tags import Opening
from catalog_pipeline.formats.tree.token_chunk import TokenChunk
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import FieldPath


class PackedChunk(LazyChunk[TokenChunk | TreeChunk, bytes]):
    """A chunk over a table of tokens or, where the table does not serve, over the library's objects.

    Both give the same columns and the same copy. Only the library names a fault.
    """

    null = NULL

    def __init__(
        self, syntax: Syntax, parts: list[bytes], layout: Layout, first: int, root: FieldPath, of: Part | None
    ) -> None:
        self._syntax, self._parts, self._layout, self._first = syntax, parts, layout, first
        self._root, self._of = root, of
        self._openings: list[Opening] = []
        self.records, self.is_filtered = count_records(parts), False

    def filter(self, selection: Selection) -> Self:
        if selection.is_whole and not any(type(part) is Mark for part in self._parts):
            return self
        parts = list(_kept(self._syntax, _one_by_one(self._parts), selection))
        kept = type(self)(self._syntax, parts, self._layout, self._first, self._root, self._of)
        kept.is_filtered = True
        return kept

    def _decode(self) -> TokenChunk | TreeChunk:
        data = b"".join(part for part in self._parts if type(part) is not Mark)
        # The parts of a long map remember its keys, which the two chunks do in different ways.
        is_of_map = self._of and data.startswith(self._syntax.MAP_OF_ONE)
        if self._syntax.forms.suits_lanes(data) and not is_of_map:
            with suppress(IrregularError, InputError):
                table = tokenize(self._syntax, data)
                tokens = TokenChunk(table, self._layout, self.records, self._root, self._of)
                table.check_keys()
                return tokens
        self._openings = list(opened(self._syntax, self._parts, self._first))
        chunk = TreeChunk([each.value for each in self._openings])
        chunk.records = self.records  # the members of a long document are no records
        chunk.gather(self._layout, self._syntax.scalar, self._root, self._of)
        return chunk

    def _encode(self) -> bytes:
        if isinstance(chunk := self.decoded, TokenChunk):
            parts, items = self._parts, self._spliced(chunk)
        else:
            closed = map(Opening.closed, self._openings, chunk.values)
            parts, items = list(_one_by_one(self._parts)), map(self._syntax.dumps, closed)
        news = (part if type(part) is Mark else next(items) for part in parts)
        if self._of:
            news = (
                old.own(new) if type(old) is Member else new for old, new in zip(parts, news, strict=True)
            )
        self.adopt(data := b"".join(news))
        return data

    def _spliced(self, chunk: TokenChunk) -> Iterator[bytes]:
        """Return the new bytes of each part but the marks. Cutting them again counts the copy's items."""
        data = spliced(chunk.table.data, chunk.edits).tobytes()
        sizes = (part.records if type(part) is Run else type(part) is not Mark for part in self._parts)
        firsts = [0, *accumulate(filter(None, sizes))]
        bounds = [0, *self._syntax.skim(data, 0)]
        if len(bounds) - 1 != firsts[-1] or bounds[-1] != len(data):
            raise InputError(f"record {self._first}: the copy does not have the items of the original")
        return (data[bounds[first] : bounds[last]] for first, last in pairwise(firsts))


def opened(syntax: Syntax, parts: list[bytes], first: int) -> Iterator[Opening]:
    """Decode each record or member with the library. A fault names its record, counting from `first`."""
    number = first - 1
    for part in _one_by_one(parts):
        number += part.records if type(part) is Member else type(part) is bytes
        try:
            if type(part) is not Mark:
                yield _opening(syntax, part)
        except InvalidEventError as error:
            raise InputError(f"record {max(number, 1)}: {error}") from None


def _opening(syntax: Syntax, item: bytes) -> Opening:
    try:
        return Opening(syntax, item, for_copy=True)
    except InvalidEventError:
        # A fault in its structure comes first, and `skim` may have passed it.
        next(syntax.ends(item, 0), None)
        raise


def count_records(parts: list[bytes]) -> int:
    return sum(part.records if isinstance(part, Member | Run) else type(part) is bytes for part in parts)


def _one_by_one(parts: list[bytes]) -> Iterator[bytes]:
    for part in parts:
        yield from part.each() if type(part) is Run else [part]


def _kept(syntax: Syntax, parts: Iterable[bytes], selection: Selection) -> Iterator[bytes]:
    """Yield the parts that stay. The start of an array states how many of its records do."""
    keep, record = selection.flags.tolist(), 0
    for part in parts:
        if not isinstance(part, Mark | Member):
            if keep[record]:
                yield part
        elif isinstance(part, Mark) and part.announces:
            left = selection.count(record, part.announces)
            yield part if left == part.announces else Mark(syntax.tags(part) + syntax.head(left, False))
        elif not part.is_in_record or selection.keep(0, 1)[0]:
            yield part
        record += count_records([part])
