"""Joins what the different searches found in a kept column, so that no two findings overlap."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from catalog_pipeline.detect.assigned_values import find_assigned_values
from catalog_pipeline.detect.findings import Span
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_search import PersonalSpans
from catalog_pipeline.people.known_values import Origin


class Mechanism(StrEnum):
    """How a personal value was found in a kept field. Of two equal findings, the earlier kind counts."""

    KNOWN = "known"  # it is personal elsewhere in the source
    STRAY = "strays"  # its layout, checksum or label shows what it is
    STRANGER = "strangers"  # it stands where known people do, or scrubbing cannot vouch for it


class Finding(NamedTuple):
    start: int
    end: int
    origin: Origin
    mechanism: Mechanism


def findings_in(
    column: KeptColumn,
    strays: Mapping[int, list[Span]],
    people: Mapping[int, PersonalSpans],
    is_wanted: Callable[[Origin], bool],
    scrubbed: Mapping[int, list[Span]] | None = None,
) -> dict[int, list[Finding]]:
    """Return the findings of each text, in order. Scrubbing takes the place of a search for labels."""
    found: dict[int, list[Finding]] = defaultdict(list)
    is_searched = column.searchable is not None and scrubbed is None
    labelled = find_assigned_values(column.texts, column.labels) if is_searched else {}
    for row, spans in (*strays.items(), *labelled.items()):
        found[row] += [Finding(start, end, Origin(kind), Mechanism.STRAY) for start, end, kind in spans]
    for row, (known, strangers) in people.items():
        for mechanism, hits in ((Mechanism.KNOWN, known), (Mechanism.STRANGER, strangers)):
            for hit in hits:
                found[row].append(Finding(hit.start, hit.end, hit.origin, mechanism))
    for row, spans in (scrubbed or {}).items():
        found[row] += [Finding(start, end, Origin(kind), Mechanism.STRANGER) for start, end, kind in spans]
    wanted = ((row, [each for each in own if is_wanted(each.origin)]) for row, own in found.items())
    return {row: _without_overlaps(own) for row, own in wanted if own}


def _without_overlaps(findings: list[Finding]) -> list[Finding]:
    """Keep the longest of findings that lie in each other, and join those that only overlap."""
    if len(findings) == 1:
        return findings
    kept: list[Finding] = []
    order = list(Mechanism)
    for each in sorted(findings, key=lambda each: (each.start, -each.end, order.index(each.mechanism))):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
        elif each.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=each.end, origin=Origin(""))
    return kept
