"""What the detector says of a column, and of a piece of text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Verdict:
    """Below the threshold there is no classification, and the rest tells of the best candidate."""

    classification: str | None
    score: float
    evidence: tuple[str, ...]
    contains: frozenset[str] = field(default=frozenset(), compare=False)  # the kinds that made it free text


class Span(NamedTuple):
    """`text[start:end]` is a personal value."""

    start: int
    end: int
    classification: str


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In order. Spans that overlap become one, named for the first, so that no part is left uncovered."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
