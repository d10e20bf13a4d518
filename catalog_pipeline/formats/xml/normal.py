"""Respells well-formed XML as lxml would write it, without building a tree.

It covers what most writers do differently: line breaks, empty elements, references, and `>` in a value.
"""

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.xml.escapes import IN_ATTRIBUTE, IN_TEXT
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.start_tags import coded
from catalog_pipeline.model.buffers import Ints, spans, to_arrow

_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def respelled(markup: Markup) -> Markup:
    if b"\r" in markup.data:
        markup = Markup(markup.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    edits = _empty_elements(markup)
    if b"&" in markup.data:
        edits.append(_references(markup))
    if markup.has_bare_closers:
        bare = np.setdiff1d(markup.positions(">"), markup.closes, assume_unique=True)
        edits.append(_replaced(bare, bare + 1, IN_TEXT[">"]))
    edits = [edit for edit in edits if len(edit.starts)]
    return Markup(spliced(markup.data, edits).tobytes()) if edits else markup


def _empty_elements(markup: Markup) -> list[Edit]:
    """Return the edits that turn `<a></a>` and `<a />` into `<a/>`."""
    opens, closes, steps = markup.opens, markup.closes, markup.steps
    pairs = np.flatnonzero((steps[:-1] - steps[1:] == 2) & (opens[1:] - closes[:-1] == 1))
    spaces = closes[steps == 0] - 2
    spaces = spaces[markup.bytes[spaces] == ord(" ")]
    return [_replaced(closes[pairs], closes[pairs + 1], "/"), _replaced(spaces, spaces + 1, "")]


def _references(markup: Markup) -> Edit:
    starts, semicolons = markup.positions("&"), np.flatnonzero(markup.bytes == ord(";"))
    ends = semicolons[semicolons.searchsorted(starts)] + 1
    codes, references = coded(spans(markup.data, starts, ends))
    characters = [_character(reference[1:-1]) for reference in references]
    spellings = [escapes.get(each, each) for escapes in (IN_TEXT, IN_ATTRIBUTE) for each in characters]
    in_tag = starts < markup.closes[markup.opens.searchsorted(starts) - 1]
    picks = codes + in_tag * len(references)
    differ = np.array([new != old for new, old in zip(spellings, references * 2, strict=True)], bool)[picks]
    return Edit(starts[differ], ends[differ], pa.array(spellings, pa.string()).take(to_arrow(picks[differ])))


def _character(name: str) -> str:
    if not name.startswith("#"):
        return _ENTITIES[name]
    return chr(int(name[2:], 16) if name[1] == "x" else int(name[1:].lstrip("0")))


def _replaced(starts: Ints, ends: Ints, text: str) -> Edit:
    return Edit(starts, ends, pa.repeat(text, len(starts)))
