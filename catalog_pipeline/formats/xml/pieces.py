"""Streams an XML document as a row of small trees, whose texts join up to the document again.

The text is cut before a start tag. The elements that are open there are closed for the parser, and opened
again at the head of the next piece. No node ever moves between trees, which would make lxml shift
namespace declarations, and memory stays flat whatever the document's shape.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
from lxml import etree

from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.formats.xml import text as xml_text
from catalog_pipeline.formats.xml.cutter import Cutter, Tags, record_tag, sections
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.parsers import CUT, Element, end_tags, local_name, pull_parser, start_tags
from catalog_pipeline.formats.xml.stretches import Piece, Run, drop_instructions
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import (
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_LONG,
    TOO_MANY_VALUES,
)
from catalog_pipeline.model.paths import FieldPath

PIECE_CHARACTERS = 1 << 20
_RUN_RECORDS = 12_000  # enough for the fixed cost of masking a column not to matter


class Extent(NamedTuple):
    """What one process has found out about a run, so that the others need not decode it."""

    records: int
    size: int  # in bytes
    last_line: int


class Pieces:
    """A single pass over a file. A record that is larger than a piece is cut, unless `whole` is set."""

    def __init__(
        self, stream: BinaryIO, is_personal: Callable[[str], bool], whole: bool = False, asides: bool = False
    ) -> None:
        """Read the prolog. With `asides`, the trees keep their comments and processing instructions."""
        self._whole, self._asides = whole, asides
        self._is_personal = is_personal
        self._source = source = Cutter(stream, is_personal, PIECE_CHARACTERS)
        self.encoding, self.newline, self.prolog = source.encoding, source.newline, source.prolog
        self.warnings = dict.fromkeys(self.prolog.warnings)
        self._open: list[Element] | None = []  # at the last cut; None once the document has ended

    @property
    def root_name(self) -> str:
        """Return the name of the root element, which is known before anything is parsed."""
        return re.split(r"[\s/>]", self._source.ahead(1024)[1:], maxsplit=1)[0].rpartition(":")[2]

    def read(self, records: FieldPath = (), most: int | None = None) -> Iterator[Piece]:
        while self._open is not None:
            yield self._next_piece(records, most)

    def stretches(
        self,
        records: FieldPath,
        most: int | None = None,
        most_scale: int = 1,
        extents: SharedNotes[Extent] | None = None,
    ) -> Iterator[Piece | Run]:
        """Yield what `read` does, but leave each run of whole records unparsed.

        Once many large records have come in runs, a run may be as long as `most_scale` pieces.
        """
        scale, streak, number = 1, 0, 0
        extents = extents if self.encoding == "utf-8" else None
        while self._open is not None:
            run = self._next_run(records, most, scale, extents, number)
            number += 1
            streak = streak + run.records(records) if run else 0
            wanted = _RUN_RECORDS * scale // run.records(records) if run and streak > _RUN_RECORDS else 1
            scale = min(max(wanted, 1), most_scale)
            yield run or self._next_piece(records, most)

    def _next_run(
        self,
        records: FieldPath,
        most: int | None,
        scale: int,
        extents: SharedNotes[Extent] | None,
        number: int,
    ) -> Run | None:
        source, tags, around = self._source, record_tag(records), self._open or []
        is_between_records = tuple(local_name(element.tag) for element in around) == records[:-1]
        if self.prolog.doctype or not (tags and is_between_records):  # an entity could stand for elements
            return None
        lines = source.lines
        if extents and (extent := extents.get(number)):
            data = source.take_bytes(extent.size, extent.last_line - 1 - lines)
            return Run(data, extent.records, around, lines, self._is_personal)
        if not (found := self._take_records(tags, most, scale)):
            return None
        markup, total = found
        if markup.has_asides:
            self.warnings[xml_text.ASIDES_DROPPED] = None
        elif extents:
            extents.note(number, Extent(total, len(markup.data), source.lines + 1))
        return Run(markup, total, around, lines, self._is_personal)

    def _take_records(self, tags: Tags, most: int | None, scale: int) -> tuple[Markup, int] | None:
        """Take the next stretch if it holds only whole records, and return it with their number."""
        text = self._source.ahead(self._source.next_cut(tags, most, scale) or 0)
        if len(text) > scale * PIECE_CHARACTERS or not ((start := tags.pattern.match(text)) and start[1]):
            return None
        markup = Markup(text.encode())
        if not (total := markup.count(start[1][:-1].encode())):
            return None
        self._source.skip(len(text), int(np.count_nonzero(markup.bytes == ord("\n"))))
        return markup, total

    def _next_piece(self, records: FieldPath, most: int | None) -> Piece:
        lines_before = self._source.lines - self.prolog.doctype.count("\n")
        try:
            return self._parse(self._open or [], records, most)
        except etree.XMLSyntaxError as error:
            raise xml_text.syntax_error(error, lines_before) from None

    def _parse(self, still_open: list[Element], records: FieldPath, most: int | None) -> Piece:
        parser, tags, depth = pull_parser(self._asides), record_tag(records), len(records)
        parser.feed(self.prolog.doctype + start_tags(still_open))
        size, values, has_cdata = 0, 0, False
        marks: list[Element] = []
        ancestors: list[Element] = []
        while True:
            cut = self._source.next_cut(tags, 1 if size else most)
            text = self._source.take(cut)
            has_cdata |= self._inspect(text)
            parser.feed(text)
            self._note_instructions(parser)
            if cut is None:
                ancestors = []
                break
            parser.feed(CUT)  # the parser hands this back, which tells where in the tree the cut fell
            size += len(text)
            marks += (found := [mark for _, mark in parser.read_events()])
            ancestors = [parent for mark in found for parent in mark.iterancestors()][::-1]
            if self._whole and depth and tuple(local_name(e.tag) for e in ancestors[:depth]) == records:
                values += xml_text.count_values(text)
                if size > MAX_RECORD_BYTES or values > MAX_RECORD_VALUES:
                    excess = TOO_LONG if size > MAX_RECORD_BYTES else TOO_MANY_VALUES
                    raise InputError(f"line {self._source.lines + 1}: a record {excess}")
            elif ancestors and (len(ancestors) < depth or not tags or size >= PIECE_CHARACTERS):
                break
        parser.feed(end_tags(ancestors))
        root = parser.close()
        self._remove_marks(root, marks, ancestors)
        reopened = list(islice(root.iter(), len(still_open)))
        for element in reopened:
            element.attrib.clear()  # defaults from the DOCTYPE, which an earlier piece has shown
        self._open = ancestors or None
        return Piece(root, reopened, None if ancestors else self._ending(text), has_cdata)

    def _remove_marks(self, root: Element, marks: list[Element], still_open: list[Element]) -> None:
        """Remove the marks of all cuts but one that ends the piece, and any instruction that is not kept."""
        if self._asides or xml_text.ASIDES_DROPPED not in self.warnings:
            for mark in marks[:-1] if still_open else marks:
                if (parent := mark.getparent()) is not None:
                    parent.remove(mark)  # it has no tail, since a start tag follows
            return
        drop_instructions(root, still_open)

    def _ending(self, text: str) -> str:
        """Return what is kept of the text after the root element."""
        start = len(text.rstrip())
        for found in reversed(sections(text, 0, start) if self._asides else []):
            if found.end() == start:
                start = len(text[: found.start()].rstrip())
        return text[start:]

    def _inspect(self, text: str) -> bool:
        """Look for what the tree will not show, and say whether there is CDATA."""
        xml_text.check_namespaces(text, self._is_personal)
        if "!" not in text:
            return False
        if "<!--" in text and any(
            text.startswith("<!--", found.start()) for found in sections(text, 0, len(text))
        ):
            self.warnings[xml_text.ASIDES_DROPPED] = None
        return "<![CDATA[" in text

    def _note_instructions(self, parser: etree.XMLPullParser) -> None:
        if list(parser.read_events()):
            self.warnings[xml_text.ASIDES_DROPPED] = None
