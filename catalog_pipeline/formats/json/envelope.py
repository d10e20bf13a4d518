"""Finds the events in a JSON file that is plainly an envelope around them."""

from collections.abc import Callable

from catalog_pipeline.formats.json.probe import Head, find_envelope, without_layout
from catalog_pipeline.formats.json.stream import Splitter
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.schemas.envelopes import Envelope


def json_envelope(head: str, read: Callable[[int], str], layout: Layout) -> FieldPath:
    """Return the path of the events, or () if the file has no envelope. `read` gives all of its text."""
    path, is_table = find_envelope(Head.parse(head), layout)
    if path in ((), (VALUE,)):
        return path
    envelope, length = Envelope(), 0
    for piece in Splitter(read).pieces(path):
        if envelope.has_data or (piece.root and piece.part):
            return ()
        length += 0 if piece.root else piece.records
        for around in piece.values if piece.root else ():
            beside = {key: each for key, each in around.items() if key != path[len(piece.root) - 1]}
            envelope.add(without_layout(beside, is_table))
    return path if envelope.wraps(length) else ()
