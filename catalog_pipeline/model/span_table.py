"""The personal parts of many texts, as columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray


class Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def classification(self) -> str | None: ...


class SpanTable(NamedTuple):
    """Spans in any order. They may overlap, and of two equal ones the first counts."""

    rows: NDArray[np.int64]  # the text that each lies in
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    classifications: NDArray[np.object_]

    @classmethod
    def of(cls, spans: Iterable[tuple[int, Iterable[Span]]]) -> Self:
        """Build a table from the spans of each row."""
        flat = [(row, span.start, span.end, span.classification) for row, found in spans for span in found]
        rows, starts, ends, names = np.array(flat, object).reshape(-1, 4).T
        return cls(rows.astype(np.int64), starts.astype(np.int64), ends.astype(np.int64), names)

    @classmethod
    def joined(cls, tables: Sequence["SpanTable"]) -> Self:
        return cls(*map(np.concatenate, zip(cls.of([]), *tables, strict=True)))
