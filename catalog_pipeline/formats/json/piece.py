"""The pieces that a JSON file is cut into. Joined end to end, they are its whole text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.edits import Edit
from catalog_pipeline.formats.json.bitmaps import Strings
from catalog_pipeline.formats.json.cutter import outermost
from catalog_pipeline.formats.json.text import value_spans
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.buffers import pieces
from catalog_pipeline.model.paths import FieldPath


class Run(NamedTuple):
    """Some records, members or items in a row, with the `gap` before them, which holds no data."""

    gap: bytes
    text: bytes
    # What the text lacks to be whole documents. An empty array stands for a value that is still to come.
    opening: bytes = b""
    closing: bytes = b""
    records: int = 0
    strings: Strings | None = None  # of the text, if they are known already

    def spans(self) -> list[tuple[int, int]]:
        """Return where each record or member lies in the text."""
        if self.opening:
            spans = value_spans(self.text.decode("latin-1"), 0)  # in which each byte is a character
            return [(key[0], value[1]) for key, value in zip(spans, spans, strict=True)]
        if self.records == 1:
            return [(0, len(self.text))]
        starts, ends = outermost(self.text, self.strings)
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def split(self, sizes: Iterable[int]) -> Iterator["Run"]:
        """Yield the run in shorter ones, with these numbers of records for as long as any are left."""
        spans, first, at, gap = self.spans(), 0, 0, self.gap
        for size in sizes:
            last = min(first + size, len(spans))
            start, end = spans[first][0], spans[last - 1][1]
            end = end if last < len(spans) else len(self.text)
            yield Run(
                gap + self.text[at:start], self.text[start:end], self.opening, self.closing, last - first
            )
            if last == len(spans):
                return
            first, at, gap = last, end, b""


@dataclass
class Piece:
    root: FieldPath = ()  # () for records, else the path of what lies outside them
    runs: list[Run] = field(default_factory=list)
    tail: bytes = b""  # the gap after the last run
    records: int = 0
    part: Part | None = None  # if its runs are a part of a long array or object
    is_in_record: bool = False  # all of its text belongs to one long record

    def texts(self) -> Iterator[bytes]:
        """Yield the text of each record."""
        for run in self.runs:
            yield from [run.text[start:end] for start, end in run.spans()]

    def documents(self) -> tuple[bytes, Edit]:
        """Return the runs as whole documents, and the edit that turns those back into the piece's text."""
        parts, closing = [], b""
        for run in self.runs:
            parts += [closing + run.opening, run.text]
            closing = run.closing + b"\n" * (run is not self.runs[-1])
        parts.append(closing)
        offsets, gaps = np.cumsum([0, *map(len, parts)]), [*(run.gap for run in self.runs), self.tail]
        restore = Edit(offsets[::2], offsets[1::2], pieces(b"".join(gaps), np.cumsum([0, *map(len, gaps)])))
        return b"".join(filter(None, parts)), restore
