"""Takes record elements out of a piece of an XML document."""

from copy import deepcopy
from itertools import islice

from lxml import etree

from catalog_pipeline.formats.base import Selection
from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.formats.xml.stretches import Piece
from catalog_pipeline.model.paths import FieldPath


def without_dropped(piece: Piece, path: FieldPath, selection: Selection) -> Piece:
    """Return a piece with only the kept records. A root that is dropped stays, but empty."""
    root = deepcopy(piece.root)  # the next piece is opened from this one's elements
    kept = Piece(root, list(islice(root.iter(), len(piece.reopened))), piece.ending, piece.has_cdata)
    records, flags = kept.elements_at(path), selection.flags.tolist()
    if len(records) > len(flags):
        flags.insert(0, selection.continued)
        if not selection.continued:
            del kept.reopened[max(len(path) - 1, 1) :]
    *_, cut = (None, *root.iter(etree.ProcessingInstruction))
    around_cut = set(cut.iterancestors()) if cut is not None else set()
    for record, is_kept in zip(records, flags, strict=True):
        if not is_kept:
            holder = _remove(record)
            if cut is not None and record in around_cut:
                holder.append(cut)
    return kept


def _remove(record: Element) -> Element:
    """Remove an element with the white space after it, and return the element that held it."""
    parent, previous = record.getparent(), record.getprevious()
    if parent is None:
        record.clear()
        record.text = ""
        return record
    words = record.tail if record.tail and not record.tail.isspace() else ""
    if previous is None:
        parent.text = (parent.text or "") + words  # even if that is nothing, the parent keeps its end tag
    elif words:
        previous.tail = (previous.tail or "") + words
    parent.remove(record)
    return parent
