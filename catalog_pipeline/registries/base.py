"""The contract between a schema registry and the catalog, and what registries share to find changes."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.schemas import Language, Schema

# About this many subjects that look unchanged are asked for in each cycle.
_RECHECKED = 100
_TASKS_AT_ONCE = 256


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


# The stamp of a subject that is listed, but that we may not read.
UNREADABLE = Stamp(None, "unreadable")
# A subject's name, and its new state: None once it is removed.
Difference = tuple[str, Subject | None]


class Registry(ABC):
    """A source of schemas. If it cannot tell what it holds, it raises `RegistryError`, so nothing is deleted.

    `known` is what the catalog holds. `turn` counts cycles, for checks that are spread over several.
    """

    type: str  # for the catalog facet

    @abstractmethod
    def differences(self, known: Mapping[str, Stamp], turn: int) -> Iterator[Difference]:
        """Yield the subjects that differ from `known`, lazily, so that `has_changed` can stop early."""

    def poll(self, known: Mapping[str, Stamp], turn: int) -> Poll:
        found = dict(self.differences(known, turn))
        removed = [name for name, subject in found.items() if subject is None]
        return Poll([subject for subject in found.values() if subject], removed)

    def has_changed(self, known: Mapping[str, Stamp], turn: int) -> bool:
        return any(self.differences(known, turn))


def due(names: Collection[str], turn: int) -> set[str]:
    """Return the names to recheck in this turn. A hash chooses them, so a new name moves no others."""
    turns = -(-len(names) // _RECHECKED)
    return {name for name in names if zlib.crc32(name.encode()) % turns == turn % turns}


def confirm(
    suspects: Collection[str],
    known: Mapping[str, Stamp],
    latest: Callable[[str], Subject | None],
    threads: int,
) -> Iterator[Difference]:
    """Ask for each suspect, concurrently. `latest` gives None only if the registry says that it is gone."""
    pool = ThreadPoolExecutor(threads)
    try:
        for some in batched(sorted(suspects), _TASKS_AT_ONCE):
            for name, subject in zip(some, pool.map(latest, some), strict=True):
                stamp = subject.stamp if subject else None
                # Losing the right to read a subject does not change what we know of it.
                if stamp != known.get(name) and not (stamp == UNREADABLE and name in known):
                    yield name, subject
    finally:
        pool.shutdown(cancel_futures=True)
