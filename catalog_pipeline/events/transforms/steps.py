"""The step that a filter or transform becomes once it has been checked against a type."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.model import batches
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType

# For each field that a step makes, the fields that it is made from.
Origins = Mapping[FieldPath, Sequence[FieldPath]]


@dataclass(frozen=True)
class Step:
    type: EventType  # of what it gives
    apply: Callable[[Events, OnReject], Events]
    origins: Origins = field(default_factory=dict)
    schema: Schema | None = None  # that gives `type`, where the step was told one


def each_value(type: EventType, change: Callable[[Any], Any], origins: Origins | None = None) -> Step:
    """Return a step that applies `change`, which may raise `InvalidEventError` but must not mutate."""

    def apply(events: Events, reject: OnReject) -> Events:
        return batches.ValueEvents(type, *batches.each_value(events, change, reject))

    return Step(type, apply, origins or {})


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Say where a mistake in the configuration lies."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None
