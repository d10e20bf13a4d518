"""Masks a category in events: each person draws from the values that its type or schema lists."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.events.fields import all_at
from catalog_pipeline.model.events import Events
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.persons import NOBODY, Identity, person_hashes
from catalog_pipeline.stats.hashes import Hashes

# Given values and a hash for each, returns the value that each hash draws.
Draw = Callable[[list[Any], Hashes], list[Any]]

_MOST_REDRAWS = 200


def persons_in(events: Events, identities: list[Identity]) -> Hashes:
    """Return a hash for each event: that of the first identity that it has, or else its position."""
    values, persons = events.values(), np.full(len(events), NOBODY, np.uint64)
    for identity in identities:
        if (persons != NOBODY).all():
            break
        found = np.zeros(len(events), np.uint64)
        for path in identity:
            found += person_hashes(
                pa.array([str(next(all_at(each, path), "")) for each in values], pa.string())
            )
        persons = np.where(persons == NOBODY, found, persons)
    return np.where(persons == NOBODY, np.array(events.positions, np.uint64), persons)


def drawn_for(events: Events, path: FieldPath, persons: Hashes, draw: Draw) -> list[dict[Any, Any]]:
    """Return the masks of each event's values. Values that differ within an event get different ones."""
    masks: list[dict[Any, Any]] = [{} for _ in range(len(events))]
    due = [
        (at, value) for at, each in enumerate(events.values()) for value in dict.fromkeys(all_at(each, path))
    ]
    for attempt in range(_MOST_REDRAWS):
        if not due:
            break
        drawn = draw([value for _, value in due], persons[[at for at, _ in due]] + np.uint64(attempt))
        waiting, due = due, []
        for (at, value), mask in zip(waiting, drawn, strict=True):
            if mask in masks[at].values() and attempt < _MOST_REDRAWS - 1:
                due.append((at, value))
            else:
                masks[at][value] = mask
    return masks
