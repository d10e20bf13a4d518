"""The step that a filter or transform becomes once it has been checked against a type."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from catalog_pipeline.events.fields import TextColumns
from catalog_pipeline.model import batches
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType

if TYPE_CHECKING:
    from catalog_pipeline.events.sources import Source
    from catalog_pipeline.masks import Masker, MaskRule

# For each field that a step makes, the fields that it is made from.
Origins = Mapping[FieldPath, Sequence[FieldPath]]


class Surroundings(Protocol):
    """What a pipeline needs of the world outside its events."""

    def schema(self, name: str, message: str | None = None) -> Schema: ...

    def table(self, file: str) -> "Source": ...

    def masker(self) -> "Masker": ...

    def mask_for(self, classification: str | None) -> "MaskRule": ...

    def classify(self, leaves: TextColumns) -> dict[FieldPath, Field]:
        """Classify fields by their names and their values as text."""

    def may_show(self, field: Field, metrics: Mapping[str, Any]) -> bool:
        """Return whether the metrics that reveal a field's values may be shown."""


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
