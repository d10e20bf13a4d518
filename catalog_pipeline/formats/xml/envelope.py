"""Tells whether the records of an XML file stand in a mere envelope, and keeps that for an output."""

from collections import deque
from typing import Any
from uuid import uuid4

from lxml import etree

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.formats.xml.records import event_stretches, open_pieces, own_text
from catalog_pipeline.formats.xml.stretches import Piece
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.schemas.envelopes import Envelope
from catalog_pipeline.schemas.xsd.nodes import NO_DATA

_MARK = f"record-{uuid4()}"  # no file has this in a comment or an instruction of its own


def events_path(opener: Opener, records: FieldPath) -> FieldPath:
    """Return the path of the records if only an envelope lies outside them, and else that of the root."""
    envelope, length = Envelope(), 0
    try:
        with opener() as stream:
            for stretch in event_stretches(open_pieces(stream), records) if records[1:] else ():
                if isinstance(stretch, Piece):
                    _gather(stretch.root, records[1:], envelope)
                length += stretch.records(records)
                if envelope.has_data:
                    break
    except InputError:
        return records[:1] if envelope.has_data else records  # reading names the fault
    return records if envelope.wraps(length) else records[:1]


def _gather(element: Element, below: FieldPath, envelope: Envelope) -> None:
    envelope.add(_attributes(element))
    if text := own_text(element).strip():
        envelope.add({TEXT: text})
    for child in element.iterchildren("*"):
        if local_name(child.tag) != below[0]:
            envelope.add({local_name(child.tag): _value(child, 0)})
        elif below[1:]:
            _gather(child, below[1:], envelope)


def _attributes(element: Element) -> dict[str, Any]:
    return {local_name(name): text for name, text in element.items() if name not in NO_DATA}


def _value(element: Element, depth: int) -> Any:
    children = element.iterchildren("*") if depth < MAX_DEPTH else ()
    members = _attributes(element) | {local_name(each.tag): _value(each, depth + 1) for each in children}
    text = own_text(element).strip()
    return members | {"message": text} if members and text else members or text or None


class Frame:
    """The text around a file's records, held from when it is read until the writer takes it."""

    def __init__(self, prolog: str) -> None:
        self.is_document = True  # even without any record, which it is not where the root is the record
        self._texts = deque([(0, prolog)])  # each with the number of records before it
        self._records = 0

    def add(self, piece: Piece, records: list[Element]) -> None:
        """Take a piece's text. A record keeps the white space between it and the next as its tail."""
        if records[:1] == [piece.root]:
            self.is_document = False
            self._texts.append((1, piece.ending or ""))
            return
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
