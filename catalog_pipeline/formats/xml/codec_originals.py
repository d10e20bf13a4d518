"""Writes record elements inside the elements around them, which are those of the input if it was XML."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import chain, islice
from typing import Any, BinaryIO
from xml.sax.saxutils import quoteattr

from lxml import etree

from catalog_pipeline.formats.xml.envelope import Frame
from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.schemas.xml_records import WRITTEN

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# An event's position, its element, and the element that it was read from.
Record = tuple[int, Element, Element]


def write_records(records: Iterable[Record], source: Callable[[], Frame | None], out: BinaryIO) -> None:
    """Write the records in the frame of their file, which `source` gives once reading has begun."""
    records = iter(records)
    first = list(islice(records, 2))
    if (frame := source()) and (first or frame.is_document):
        _write_in_frame(chain(first, records), frame, out)
    else:
        _write_in_bare_elements(first, records, out)


def _write_in_frame(records: Iterable[Record], frame: Frame, out: BinaryIO) -> None:
    for position, element, original in records:
        parent = original.getparent()
        text = serialised(element, {} if parent is None else parent.nsmap)
        out.write(frame.take(position) + text + (original.tail or "").encode())
    out.write(frame.take())


def _write_in_bare_elements(first: list[Record], records: Iterable[Record], out: BinaryIO) -> None:
    """Write the records inside the elements that were around the first, without their attributes or text."""
    out.write(DECLARATION.encode())
    around = list(first[0][2].iterancestors())[::-1] if first else []
    if len(first) == 1 and not around:
        out.write(serialised(first[0][1]) + b"\n")
        return
    namespaces = around[-1].nsmap if around else {}
    lines = (serialised(element, namespaces) + b"\n" for _, element, _ in chain(first, records))
    write_inside(nested([str(each.tag) for each in around] or WRITTEN[:1], namespaces), lines, out)


def write_inside(element: Element, lines: Iterable[bytes], out: BinaryIO) -> None:
    """Write the document of an empty element, with these lines inside that element."""
    element.text = "\n"
    head, _, tail = etree.tostring(element.getroottree(), encoding="utf-8").partition(b"\n")
    out.writelines(chain([head + b"\n"], lines, [tail + b"\n"]))


def nested(tags: Sequence[str], namespaces: Any) -> Element:
    """Return the innermost of some new elements, each inside the one before."""
    return reduce(etree.SubElement, tags[1:], etree.Element(tags[0], nsmap=namespaces))


def serialised(element: Element, declared: Mapping[str | None, str] | None = None) -> bytes:
    """Return an element's text, without the namespaces that are declared around it."""
    start, end, rest = etree.tostring(element, encoding="utf-8", with_tail=False).partition(b">")
    for prefix, uri in (declared or {}).items():
        start = start.replace(f" xmlns{':' + prefix if prefix else ''}={quoteattr(uri)}".encode(), b"", 1)
    return start + end + rest
