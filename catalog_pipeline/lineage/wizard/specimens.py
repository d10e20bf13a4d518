"""The schemas that a mapping is tried on: the catalog's copies, and what the registry has changed since."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.lineage.subjects import read_schema
from catalog_pipeline.lineage.wizard.unsynced import unsynced
from catalog_pipeline.model.errors import InputError, check_choice, safe_message
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, subject_key, subject_name
from catalog_pipeline.registries.base import RegistryError, Stamp, Subject
from catalog_pipeline.store.overview import OutcomeParts
from catalog_pipeline.store.subjects import StoredSchema, Subjects
from catalog_pipeline.workspace.workspace import Workspace


@dataclass(frozen=True)
class Specimen:
    name: str
    schema: StoredSchema | None  # None if none of its schemas could ever be read
    problem: str | None
    dataset: SubjectDataset | None = None  # as the catalog holds it, without its fields


class Specimens:
    """A registry's subjects of one type. Raises `RegistryError` if it is unsynced and unreadable."""

    def __init__(self, workspace: Workspace, registry: str, schema_type: str) -> None:
        self.registry = check_choice("registry", registry, workspace.config.registries)
        self.language = Language.named(schema_type).value
        self._store = workspace.store
        with self._store.reading() as catalog:
            states = Subjects(catalog.connection).states(registry)
            synced_at = OutcomeParts(catalog.connection).times(registry).get(LINEAGE)
        live = {subject_name(key): state for key, state in states.items() if not state.is_removed}
        stamps = {name: Stamp(state.stamp_version, state.stamp_id) for name, state in live.items()}
        has_copies = bool(states or synced_at)
        answer = unsynced(workspace, registry, stamps, can_wait=not has_copies)
        failure = answer.failure
        if failure and not has_copies:
            raise RegistryError(failure)
        read_at = synced_at if failure else answer.asked_at
        # When the schemas were read from the registry, and why it could not be asked for newer ones.
        self.freshness: Json = {
            "schemas_at": read_at and read_at.isoformat(timespec="seconds"),
            "stale_because": failure,
        }
        self.states = {name: state for name, state in live.items() if state.language == self.language}
        self.fetched: dict[str, Subject] = {}
        names = self.states.keys() - answer.poll.removed
        for subject in answer.poll.changed:
            names.discard(subject.name)
            # As in a sync, a subject whose latest schema cannot be read keeps its type.
            is_kept = subject.schema is None and subject.name in live
            if (live[subject.name] if is_kept else subject).language == self.language:
                self.fetched[subject.name] = subject
        self.names = sorted(names | self.fetched.keys())

    @property
    def shuffled(self) -> list[str]:
        """The names in a fixed pseudorandom order, so that any prefix is a fair sample."""
        return sorted(self.names, key=lambda name: zlib.crc32(name.encode(errors="replace")))

    def read(self, names: Sequence[str]) -> list[Specimen]:
        keys = {subject_key(self.registry, name): name for name in names}
        with self._store.reading() as catalog:
            schemas = Subjects(catalog.connection).schemas(keys)
            datasets = cast(dict[str, SubjectDataset], catalog.datasets_at(list(keys), with_fields=False))
        return [self._specimen(name, schemas.get(key), datasets.get(key)) for key, name in keys.items()]

    def _specimen(self, name: str, stored: StoredSchema | None, dataset: SubjectDataset | None) -> Specimen:
        subject = self.fetched.get(name)
        if subject is None:
            return Specimen(name, stored, self.states[name].problem, dataset)
        try:
            if subject.schema is None:
                raise InputError(subject.problem or "its schema cannot be read")
            return Specimen(name, read_schema(subject.schema)[1], None, dataset)
        except Exception as error:  # noqa: BLE001 - one bad schema must not cost the others
            return Specimen(name, stored, safe_message(error), dataset)
