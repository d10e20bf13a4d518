"""The contract between a schema registry and the catalog."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.schemas import Language, Schema


class RegistryError(CatalogError):
    """The registry cannot be reached, refuses us or answers nonsense. The text holds no credential."""


class Stamp(NamedTuple):
    """The identity of one schema version of a subject."""

    version: int | None  # None where the registry does not count
    id: str


@dataclass(frozen=True)
class Subject:
    """The latest version of a subject."""

    name: str  # as the registry spells it, with its context
    stamp: Stamp
    language: Language | None  # None for one that we do not know
    schema: Schema | None
    problem: str | None = None  # why there is no schema, such as a reference that leads nowhere


@dataclass
class Poll:
    changed: list[Subject] = field(default_factory=list)  # new ones too
    removed: list[str] = field(default_factory=list)


class Registry(ABC):
    """A source of schemas. If it cannot tell what it holds, it raises `RegistryError`, so nothing is deleted.

    `known` is what the catalog holds. `turn` counts cycles, for checks that are spread over several.
    """

    type: str  # for the catalog facet

    @abstractmethod
    def poll(self, known: Mapping[str, Stamp], turn: int) -> Poll: ...

    def has_changed(self, known: Mapping[str, Stamp], turn: int) -> bool:
        """Say whether `poll` would find something. Override this where there is a cheaper way."""
        found = self.poll(known, turn)
        return bool(found.changed or found.removed)
