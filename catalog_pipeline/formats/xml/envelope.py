"""Tells whether the records of an XML file stand in a mere envelope, and keeps that for an output."""

from collections import deque
from typing import Any

from lxml import etree

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.xml.pieces import Element, Piece, local_name
from catalog_pipeline.formats.xml.records import open_pieces, own_text
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.envelopes import is_envelope, may_be_envelope
from catalog_pipeline.schemas.xsd.nodes import NO_DATA

_MARK = "record"


def events_path(opener: Opener, records: FieldPath) -> FieldPath:
    """Return the path of the records if only an envelope lies outside them, and else that of the root."""
    beside: dict[str, Any] = {}
    try:
        with opener() as stream:
            for piece in open_pieces(stream).read(records) if records[1:] else ():
                _gather(piece.root, records[1:], beside)
                if not may_be_envelope(beside):
                    break
    except InputError:
        pass  # reading names the fault
    return records if is_envelope(beside) else records[:1]


def _gather(element: Element, below: FieldPath, beside: dict[str, Any]) -> None:
    beside |= _attributes(element)
    if own_text(element).strip():
        beside["text"] = ""
    for child in element.iterchildren("*"):
        if local_name(child.tag) != below[0]:
            beside[local_name(child.tag)] = _value(child, 0)
        elif below[1:]:
            _gather(child, below[1:], beside)


def _attributes(element: Element) -> dict[str, Any]:
    return {local_name(name): text for name, text in element.items() if name not in NO_DATA}


def _value(element: Element, depth: int) -> Any:
    children = element.iterchildren("*") if depth < MAX_DEPTH else ()
    members = _attributes(element) | {local_name(each.tag): _value(each, depth + 1) for each in children}
    return (element.text or "").strip() or members or None


class Frame:
    """The text that a file has around its records. It waits here from the reader to the writer."""

    def __init__(self) -> None:
        self._texts: deque[tuple[int, str]] = deque()  # each with the number of records before it
        self._records = 0

    def add(self, piece: Piece, records: list[Element]) -> None:
        """Take a piece's text. A record keeps the white space between it and the next as its tail."""
        for record in records:
            end = etree.ProcessingInstruction(_MARK)
            end.tail, record.tail = record.tail, None
            record.addprevious(etree.ProcessingInstruction(_MARK))
            record.addnext(end)
        first, *gaps = piece.text().split(
            etree.tostring(etree.ProcessingInstruction(_MARK), encoding="unicode")
        )[::2]
        self._texts.append((self._records, first))
        for record, gap in zip(records, gaps, strict=True):
            self._records += 1
            if gap.strip():
                self._texts.append((self._records, gap))
            else:
                record.tail = gap

    def take(self, position: int | None = None) -> bytes:
        """Return the text that stands before the record at a position, or else all that is left."""
        taken = []
        while self._texts and (position is None or self._texts[0][0] < position):
            taken.append(self._texts.popleft()[1])
        return "".join(taken).encode()
