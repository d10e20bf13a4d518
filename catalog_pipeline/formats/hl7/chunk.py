"""The segments of some messages, seen as a column for each position that holds values."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Selection, SharedChunk
from catalog_pipeline.formats.hl7.cutter import NO_HALF, Cuts
from catalog_pipeline.formats.hl7.segments import Segment
from catalog_pipeline.formats.row_numbers import CONTINUED, OUTSIDE, Numbers, RowNumbers
from catalog_pipeline.model.buffers import to_arrow, to_flags
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.paths import FieldPath

_ENVELOPE = ("FHS", "BHS", "BTS", "FTS")
_BATCH_COUNT = re.compile(r"(?<=BTS\W)[0-9]{1,10}\b")
_PAIR = "^"  # between a code and its text in a column, whatever the file's delimiters


class MessageChunk(SharedChunk):
    """A message is a record. A segment is an item, and so is each further repetition of a field in it."""

    def __init__(self, segments: list[Segment]) -> None:
        self.segments = segments
        self.records = sum(each.name == "MSH" for each in segments)
        self._changed: dict[int, str] = {}

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        columns = self._cuts.columns
        ranks = {name: rank for rank, name in enumerate(dict.fromkeys(path[0] for path in columns))}
        slots = sorted(
            (each.slot for each in columns.values()), key=lambda slot: (ranks[slot.path[0]], slot.order)
        )
        return {slot.path: slot.leaf for slot in slots}

    def column(self, path: FieldPath) -> pa.Array:
        _, values, halves, cells = self._cuts.columns[path]
        texts = self._texts.take(to_arrow(self._cuts.values.codes[values]))
        if not (halves == 1).any():
            return texts
        texts = pc.if_else(to_arrow(halves == 1), pc.binary_join_element_wise(_PAIR, texts, ""), texts)
        bounds = np.flatnonzero(np.diff(cells, prepend=-1, append=-1)).astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(to_arrow(bounds), texts), "")

    def rows(self, path: FieldPath) -> RowNumbers:
        cuts, heads = self._cuts, self._cuts.columns[path].heads
        return RowNumbers(self._records[cuts.values.segments[heads]], cuts.items[heads], cuts.parents)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        masks: dict[int, str] = {}  # by value
        for path, column in columns.items():
            _, own, halves, cells = self._cuts.columns[path]
            is_new = to_flags(pc.not_equal(column, self.column(path)))[cells]
            news = column.take(to_arrow(cells[is_new])).to_pylist()
            for value, half, new in zip(own[is_new].tolist(), halves[is_new].tolist(), news, strict=True):
                masks[value] = new if half == NO_HALF else _half(new, half)
        values, changed = self._cuts.values, sorted(masks)
        places = (each[changed].tolist() for each in (values.segments, values.starts, values.ends))
        edits = groupby(zip(*places, map(masks.__getitem__, changed), strict=True), itemgetter(0))
        self._changed = {row: _edited(self.segments[row], own) for row, own in edits}

    def filter(self, selection: Selection) -> Self:
        flags, kept, messages = [selection.continued, *selection.flags.tolist()], [], 0
        for segment in self.segments:
            messages += segment.name == "MSH"
            if segment.name in _ENVELOPE or flags[messages]:
                kept.append(_recounted(segment, selection, messages) if segment.name == "BTS" else segment)
        return type(self)(kept)

    def changes(self) -> dict[int, str]:
        """Return the new text of each segment that has changed."""
        return self._changed

    def adopt(self, changes: dict[int, str]) -> None:
        self._changed = changes

    @cached_property
    def _records(self) -> Numbers:
        records = np.cumsum([each.name == "MSH" for each in self.segments], dtype=np.int64) + CONTINUED
        return np.where([each.name in _ENVELOPE for each in self.segments], OUTSIDE, records)

    @cached_property
    def _cuts(self) -> Cuts:
        return Cuts(self.segments)

    @cached_property
    def _texts(self) -> pa.Array:
        return pa.array(self._cuts.values.distinct, pa.string())


def _recounted(trailer: Segment, selection: Selection, end: int) -> Segment:
    """Return a batch's trailer with the number of its messages that are kept. They end at `end`."""
    if not (found := _BATCH_COUNT.search(trailer.text)) or int(found[0]) > selection.first + end:
        return trailer
    stated = int(found[0])
    if (kept := selection.count(end - stated, stated)) == stated:
        return trailer
    text, line = (_BATCH_COUNT.sub(str(kept), each, 1) for each in (trailer.text, trailer.line.text))
    return trailer._replace(text=text, line=trailer.line._replace(text=line))


def _half(mask: str, half: int) -> str:
    """Return the code or the text of a pair's mask. A mask that has only one of them serves as both."""
    code, _, text = mask.partition(_PAIR)
    return (text or code) if half else (code or text)


def _edited(segment: Segment, edits: Iterable[tuple[int, int, int, str]]) -> str:
    pieces, at = [], 0
    for _, start, end, new in edits:
        pieces += [segment.text[at:start], segment.delimiters.escaped(new)]
        at = end
    return "".join(pieces) + segment.text[at:]
