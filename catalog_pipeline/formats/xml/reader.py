"""XML files, and XML documents in text cells.

Settings: `records`, the shown path from the root to the record element; `prefixed`, the shown names of the
elements and attributes whose plain names clash; `labelled`, the elements whose values a label names.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, BinaryIO

import pyarrow as pa
from lxml import etree

from catalog_pipeline.formats.base import Cells, Chunk, Opener, Reader, ReadOptions
from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.formats.xml import text as xml_text
from catalog_pipeline.formats.xml.chunk import XmlChunk, XmlFile
from catalog_pipeline.formats.xml.leaves import XmlLeaves
from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.formats.xml.paths import Paths
from catalog_pipeline.formats.xml.pieces import Extent, Pieces
from catalog_pipeline.formats.xml.probe import probe_xml, record_path
from catalog_pipeline.formats.xml.stretches import Piece, Run
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_MANY_VALUES
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

# Every process gathers these, so that all agree on which of two clashing names came first.
_COMMON_PIECES = 2
# Masking a column has a fixed cost, so a copy is made in chunks of up to this many pieces.
_MASKED_SCALE = 4
_WORKBOOK = "{urn:schemas-microsoft-com:office:spreadsheet}Workbook"
_SPREADSHEET = (
    "it is an XML Spreadsheet 2003, whose cells are all one element, so personal columns cannot be told "
    "from the others; save each sheet as CSV"
)


class XmlReader(Reader):
    """A reader of XML files. A record that is larger than a chunk spans several, and counts in the first."""

    parallel = True
    _most_scale = 1
    _records_written: int | None = None

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        return probe_xml(files, options)

    def chunks(self) -> Iterator[Chunk]:
        # Not in the generator: processes that share the chunks fork before they take the first.
        return self._chunks(SharedNotes(Extent))

    def _chunks(self, extents: SharedNotes[Extent]) -> Iterator[Chunk]:
        paths = Paths(self._options)
        records, has_values = 0, False
        with self._naming_first_fault(), self.opener() as stream:
            source = Pieces(stream, self._options.is_personal)
            file = XmlFile(self._records, paths, source.encoding, source.newline, self._naming_first_fault)
            stretches = source.stretches(self._records, self.options.chunk_records, self._most_scale, extents)
            for number, stretch in enumerate(stretches):
                root = stretch.root if isinstance(stretch, Piece) else None
                if root is not None and root.tag == _WORKBOOK:
                    raise InputError(_SPREADSHEET)
                chunk = XmlChunk(stretch, file)
                if number < _COMMON_PIECES:
                    chunk.leaves()
                records += chunk.records
                has_values |= not records and root is not None and len(root) > 0 and bool(chunk.leaves())
                self.warn(*source.warnings)
                yield chunk
        if has_values and not records:
            self.warn(f"no element lies at the `records` path, so every field is under {DOCUMENT}")

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        with self.opener() as stream:
            source = Pieces(stream, self._options.is_personal)
        prolog = xml_text.screened_prolog(source.prolog.kept, self.options.screen)
        if prolog != source.prolog.kept:
            self.warn("the declaration or DOCTYPE has words that could be names, so the copy leaves them out")
        out.write(prolog.encode(source.encoding))
        self._most_scale = _MASKED_SCALE
        counts, keeps_tags = [], not source.prolog.doctype  # an entity may hold a name that cannot be encoded
        for chunk in chunks:
            assert isinstance(chunk, XmlChunk)
            written = chunk.changes()
            out.write(written.data)
            counts.append(chunk.records)
            keeps_tags &= written.keeps_tags
        self._records_written = sum(counts) if keeps_tags and counts[1:] else None

    def count(self) -> int:
        total = 0
        with self.opener() as stream:
            for stretch in Pieces(stream, self._options.is_personal).stretches(self._records):
                if isinstance(stretch, Run):
                    stretch.check()
                total += stretch.records(self._records)
        return total

    def count_copy(self, copy: Opener) -> int:
        """Count a copy's records, without reading a large one if every chunk kept its tags."""
        return super().count_copy(copy) if self._records_written is None else self._records_written

    @contextmanager
    def _naming_first_fault(self) -> Iterator[None]:
        """Runs are checked in any order, so read the file in order once some fault is noticed."""
        try:
            yield
        except xml_text.MalformedError:
            self.count()
            raise

    @cached_property
    def _options(self) -> ReadOptions:
        settings = self.options.settings
        if not settings.get("records"):
            settings = {**settings, **self.probe([self.opener], self.options)}
        return replace(self.options, settings=settings, is_personal=lru_cache(4096)(self.options.is_personal))

    @cached_property
    def _records(self) -> FieldPath:
        return record_path(self._options.settings.get("records") or "")


class XmlCells(XmlLeaves, Cells):
    """The XML documents in a text column.

    Names that differ only in their namespace share a leaf. A cell with no replacement stays as it is, so all
    of it must be scanned: comments are leaves, and a cell with a DOCTYPE, a processing instruction or a
    personal name counts as unparsed.
    """

    def __init__(self, values: pa.Array, options: ReadOptions) -> None:
        self.records = len(values)
        self._texts: list[str | None] = values.to_pylist()
        self._changed: set[Element] = set()
        options = ReadOptions(lru_cache(4096)(options.is_personal))  # the rest describes the outer file
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False, collect_ids=False)
        self._roots = [_parse_cell(text, parser, options) if text else None for text in self._texts]
        try:
            self._gather_cells(self._roots, options)
        except InputError:
            self._roots = [root if self._can_gather(root, options) else None for root in self._roots]
            self._gather_cells(self._roots, options)
        cells = zip(self._texts, self._roots, strict=True)
        self.unparsed = pa.array(
            [root is None and bool(text and text.strip()) for text, root in cells], pa.bool_()
        )

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        super().replace(columns)
        for path, replacements in columns.items():
            column = self._columns[path]
            for number, old, new in zip(column.numbers, column.values, replacements.to_pylist(), strict=True):
                if old is not None and new is not None:
                    self._changed.add(self._trees[bisect_right(self._first_numbers, number) - 1])

    def texts(self) -> pa.Array:
        cells = zip(self._texts, self._roots, strict=True)
        return pa.array(
            [_rewritten(text, root) if text and root in self._changed else None for text, root in cells],
            pa.string(),
        )

    def _gather_cells(self, roots: list[Element | None], options: ReadOptions) -> None:
        trees = {row: root for row, root in enumerate(roots) if root is not None}
        paths = Paths(options, split_clashes=False)
        super().__init__(list(trees.values()), paths, None, list(trees), has_cdata=True)

    def _can_gather(self, root: Element | None, options: ReadOptions) -> bool:
        try:
            self._gather_cells([root], options)
        except InputError:
            return False
        return True


def _declaration(text: str) -> str:
    found = xml_text.DECLARATION.match(text)
    return found[0] if found else ""


def _parse_cell(text: str, parser: etree.XMLParser, options: ReadOptions) -> Element | None:
    declaration = _declaration(text)
    body = text[len(declaration) :]
    if xml_text.plain_declaration(declaration) != declaration:
        return None
    if not body.startswith("<") or body.startswith(("<!", "<?")):
        return None
    if len(body) > MAX_RECORD_VALUES and xml_text.count_values(body) > MAX_RECORD_VALUES:
        raise InputError(f"a document in a cell {TOO_MANY_VALUES}")
    with suppress(etree.XMLSyntaxError, ValueError, InputError):
        xml_text.check_namespaces(body, options.is_personal)
        root = etree.fromstring(body, parser)
        if root.getnext() is None and not ("<?" in body and list(root.iter(etree.ProcessingInstruction))):
            return root
    return None


def _rewritten(text: str, root: Element) -> str:
    return _declaration(text) + etree.tostring(root, encoding="unicode") + text[len(text.rstrip()) :]
