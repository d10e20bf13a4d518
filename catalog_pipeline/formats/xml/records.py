"""Streams the record elements of an XML file, whole."""

from collections.abc import Callable, Collection, Iterator, Mapping
from io import BytesIO
from typing import Any, BinaryIO

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.formats.xml.pieces import Pieces
from catalog_pipeline.formats.xml.probe import record_path
from catalog_pipeline.formats.xml.stretches import Piece, Run
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.schemas.xml_records import WRITTEN
from catalog_pipeline.schemas.xsd.names import unescape
from catalog_pipeline.schemas.xsd.nodes import NO_DATA

# Is called with the path of an element or attribute that holds data outside the records.
Outside = Callable[[FieldPath], None]


def open_pieces(stream: BinaryIO, asides: bool = False) -> Pieces:
    pieces = Pieces(stream, lambda _: False, whole=True, asides=asides)
    if "<!ENTITY" in pieces.prolog.doctype:
        raise InputError("the DOCTYPE declares entities, which are never resolved")
    return pieces


def event_stretches(pieces: Pieces, path: FieldPath, most: int | None = None) -> Iterator[Piece | Run]:
    """Yield a file's stretches, so that only the pieces can hold anything outside the records."""
    for stretch in pieces.stretches(path, most):
        yield stretch.piece() if isinstance(stretch, Run) and stretch.markup.has_outer_text else stretch


def read_document(payload: bytes) -> Element:
    pieces = open_pieces(BytesIO(payload))
    return next(pieces.read((pieces.root_name,))).root


def records_in(
    element: Element, path: FieldPath, outside: Outside, above: FieldPath = ()
) -> Iterator[Element]:
    here = (*above, local_name(element.tag))
    if here == path:
        yield element
    elif here != path[: len(here)]:
        if any(_own_data(each) for each in element.iter("*")):
            outside(here)
    else:
        for name in _own_data(element):
            outside((*here, name))
        for child in element.iterchildren("*"):
            yield from records_in(child, path, outside, here)


def _own_data(element: Element) -> list[str]:
    names = [f"@{local_name(name)}" for name in element.attrib if name not in NO_DATA]
    return [*names, TEXT] if own_text(element).strip() else names


def own_text(element: Element) -> str:
    return (element.text or "") + "".join(child.tail or "" for child in element)


def probed_path(opener: Opener, settings: Mapping[str, Any]) -> FieldPath:
    """Return the path of the records, also for a file that is empty or has a fault, where none is probed."""
    if shown := settings.get("records"):
        return record_path(shown)
    root = _root(opener)
    return (local_name(root.tag),) if len(root) or _own_data(root) else (local_name(root.tag), WRITTEN[1])


def likeliest_path(opener: Opener, settings: Mapping[str, Any], members: Collection[str]) -> FieldPath:
    """Return the probe's choice, unless an element above or just below it is more like the events."""
    path = probed_path(opener, settings)
    names = {name.removeprefix("@").rpartition(":")[2] for name in members}
    scores: dict[FieldPath, float] = {}
    element: Element | None = _root(opener)
    here: FieldPath = ()
    while element is not None and len(here) <= len(path) and path != WRITTEN:
        here = (*here, local_name(element.tag))
        keys = (
            *(name for name in element.attrib if name not in NO_DATA),
            *(each.tag for each in element.iterchildren("*")),
        )
        held = {unescape(local_name(key)) for key in keys}
        scores[here] = len(held & names) / len(held) if held else float(here == path)
        element = next(element.iterchildren("{*}" + (*path, "*", "*")[len(here)]), None)
    return max(scores, key=lambda each: (scores[each], each == path)) if path in scores else path


def declared_path(opener: Opener, path: FieldPath) -> FieldPath:
    """Return a schema's path of the records in this file, which may be one record or have another root."""
    root = local_name(_root(opener).tag)
    return path if root == path[0] else (root,) if root == path[-1] else (root, path[-1])


def _root(opener: Opener) -> Element:
    """Return the root element, with what the file's first piece holds."""
    with opener() as stream:
        return next(open_pieces(stream).read()).root
