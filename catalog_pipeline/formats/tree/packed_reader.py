"""Crawls and masks CBOR and MessagePack files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO, ClassVar, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, probe_files
from catalog_pipeline.formats.tree.layout import Layout, probe_layout, records_path
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_chunk import PackedChunk, count_records, opened
from catalog_pipeline.formats.tree.packed_cutter import Cutter
from catalog_pipeline.formats.tree.packed_stretches import Stretch, stretches
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

_STRETCHES_PROBED = 4  # the first of a document in parts may be only its preamble


class PackedReader(Reader):
    """A reader with JSON's settings, `records` and `maps`. Only `maps` is detected from the files."""

    syntax: ClassVar[Syntax]
    _written: int | None = None  # records, unless the copy has to be counted

    @cached_property
    def parallel(self) -> bool:  # type: ignore[override]
        """Return False for a map that comes in parts, since one process must keep its keys distinct."""
        return not any(stretch.of for stretch in islice(self._stretches(1), 1))

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = probe_files(files, lambda opener: cls(opener, options)._samples())
        return probe_layout(heads, options) if any(heads) else {}

    def chunks(self) -> Iterator[Chunk]:
        options = self.options
        if "maps" not in options.settings:
            found = probe_layout([self._samples()], options)  # unlike `probe`, this refuses a bad start
            options = replace(options, settings={**found, **options.settings})
        layout = Layout(options)
        for parts, of, first in self._stretches(options.chunk_records, grow=not options.chunk_records):
            yield PackedChunk(self.syntax, parts, layout, first, self._root(of), of)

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
        return sum(count_records(stretch.parts) for stretch in self._stretches(None))

    def _root(self, of: Part | None) -> FieldPath:
        return (DOCUMENT,) if of and records_path(self.options) else ()

    def _samples(self) -> dict[FieldPath, list[Any]]:
        found: dict[FieldPath, list[Any]] = {}
        for parts, of, first in islice(self._stretches(None), _STRETCHES_PROBED):
            if values := [each.value for each in opened(self.syntax, parts, first)]:
                found.setdefault(self._root(of), []).extend([_in_place(values, of)] if of else values)
            if values and not of:
                break
        return found

    def _stretches(self, most_records: int | None, grow: bool = False) -> Iterator[Stretch]:
        with self.opener() as stream:
            cutter = Cutter(self.syntax, stream, records_path(self.options), runs=True)
            yield from stretches(self.syntax, cutter.parts(whole=False), most_records, grow)


def _in_place(members: list[Any], of: Part) -> Any:
    """Return a document that holds only these members."""
    value: Any = members if type(members[0]) is list else {k: v for each in members for k, v in each.items()}
    for key in reversed(of.keys):
        value = [value] if key is Part.ITEM else {key: value}
    return value
