"""The detector's results: a verdict for a column, and spans for a piece of text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Verdict:
    """The result for a column. Below the threshold, it describes the best candidate but does not classify."""

    classification: str | None
    score: float
    evidence: tuple[str, ...]
    contains: frozenset[str] = field(default=frozenset(), compare=False)  # the kinds inside its texts

    @property
    def holds_names(self) -> bool:
        """Return whether the column is kept, though its short texts name people."""
        return self.classification is None and "FULL_NAME" in self.contains


class Span(NamedTuple):
    """The position and classification of a personal value in a text."""

    start: int
    end: int
    classification: str


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Sort spans and merge those that overlap. A merged span keeps the classification of the first."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
