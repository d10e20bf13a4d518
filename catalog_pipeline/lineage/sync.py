"""Keeps a registry's subjects in the catalog."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.lineage.drafts import Drafter, Indexer
from catalog_pipeline.lineage.first_load import Batch, shared_drafts
from catalog_pipeline.lineage.jq.programs import Evaluator
from catalog_pipeline.lineage.jq.sandbox import Sandbox
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.mapping_versions import compare_files, load_files
from catalog_pipeline.lineage.reachability import asking
from catalog_pipeline.lineage.recorder import AUTHOR, Recorder
from catalog_pipeline.lineage.registries import open_registry
from catalog_pipeline.lineage.subjects import lineage_dataset
from catalog_pipeline.lineage.updates import Update, annotate_all, mapping_inputs, read_subject
from catalog_pipeline.lineage.verdicts import Verdicts
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, subject_key, subject_name
from catalog_pipeline.registries.base import Stamp, Subject
from catalog_pipeline.store.catalog import Catalog, Store
from catalog_pipeline.store.subjects import Mappings, State, Subjects
from catalog_pipeline.workspace.workspace import Workspace

# Subjects per transaction. Two such batches are in memory at a time.
_BATCH = 500

Item = TypeVar("Item")


@dataclass(frozen=True)
class StoredDatasets(Sequence[Dataset]):
    """A sequence of datasets that are read from the store, in batches, each time they are used."""

    store: Store
    keys: Sequence[str]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredDatasets(self.store, self.keys[index])
        with self.store.reading() as catalog:
            return catalog.dataset(self.keys[index])

    def __iter__(self) -> Iterator[Dataset]:
        for keys in batched(self.keys, _BATCH):
            with self.store.reading() as catalog:
                datasets = catalog.datasets_at(keys)
            yield from datasets.values()


def pending(workspace: Workspace, registry: str, turn: int) -> str | None:
    """Return why the registry needs a run, or None. Raise `RegistryError` if it cannot be asked."""
    files = compare_files(workspace, registry)
    with workspace.store.reading() as catalog:
        reported = (catalog.outcome(registry, LINEAGE) or {}).get("problems", [])
    known = _Known(workspace, registry)
    if files.changed or any(map(known.has_old_mapping, known.live.values())):
        return "a mapping changed"
    if not all(state.classifier for state in known.live.values()):  # a migration has blanked it
        return "the catalog was upgraded"
    if files.problems != reported:  # one run reports a refused file, and one more that it is mended
        return "a mapping file was refused" if files.problems else "a mapping file was mended"
    with asking(workspace, registry):
        has_changed = open_registry(workspace, registry).has_changed(known.stamps, turn)
    return "schemas changed" if has_changed else None


def evaluate(
    workspace: Workspace, registry: str, turn: int, everything: bool = False, index: Indexer | None = None
) -> tuple[Json, StoredDatasets]:
    """Store what changed, or with `everything` evaluate all subjects again. Raise `RegistryError`.

    Return the outcome and the changed datasets. The outcome has `subjects`, `evaluated`, `new_versions`,
    `removed`, `issues` and `subjects_with_issues`, and `problems`, the mapping files that were refused.
    """
    source = open_registry(workspace, registry)
    problems = load_files(workspace, registry)
    known, verdicts = _Known(workspace, registry), Verdicts(workspace)
    # A new release may be able to read a schema that an older one could not.
    unread = {
        subject_name(key): Stamp(None, "")
        for key, state in known.live.items()
        if state.problem and (everything or state.classifier != verdicts.classifier)
    }
    with asking(workspace, registry):
        poll = source.poll(known.stamps | unread, turn)
    recorder = Recorder(workspace, Drafter(registry, source.type, verdicts, index), known.history)
    cycle = _Cycle(known, recorder)
    gone = [key for name in poll.removed if (key := subject_key(registry, name)) in known.live]
    rest = cycle.load_new(poll.changed)
    evaluated = len(poll.changed) - len(rest)
    with closing(Sandbox()) as sandbox:
        evaluated += cycle.run(cycle.batches(rest, set(gone), everything), sandbox)
    for keys in batched(gone, _BATCH):
        deleted = [Update(key, known.live[key], known.live[key]._replace(is_removed=True)) for key in keys]
        recorder.record(cycle.with_schemas(deleted))
    with workspace.store.changing(AUTHOR, f"evaluation of {registry}") as catalog:
        outcome = Subjects(catalog.connection).counts(registry) | {
            "evaluated": evaluated,
            "new_versions": recorder.new_versions,
            "removed": recorder.removed,
            "problems": problems,
        }
        catalog.record_outcome(registry, LINEAGE, outcome)
    return outcome, StoredDatasets(workspace.store, recorder.changed)


def openlineage_dataset(catalog: Catalog, dataset: Dataset) -> Json:
    if not isinstance(dataset, SubjectDataset):
        raise ConfigError(f"{dataset.id} is a dataset of files, and no registry's subject")
    return lineage_dataset(dataset, Subjects(catalog.connection).schemas([dataset.key]).get(dataset.key))


class _Known:
    """What the store holds of a registry when a cycle starts."""

    def __init__(self, workspace: Workspace, registry: str) -> None:
        with workspace.store.reading() as catalog:
            self.states = Subjects(catalog.connection).states(registry)
            self.mappings = Mappings(catalog.connection).in_force(registry)
            self.history = Mappings(catalog.connection).history(registry)
        self.live = {key: state for key, state in self.states.items() if not state.is_removed}
        self.stamps = {subject_name(key): Stamp(s.stamp_version, s.stamp_id) for key, s in self.live.items()}

    def mapping(self, language: str | None) -> Mapping:
        return Mapping.from_json(self.mappings[language].document if language in self.mappings else None)

    def mapping_version(self, language: str | None) -> int | None:
        return self.mappings[language].version if language in self.mappings else None

    def has_old_mapping(self, state: State) -> bool:
        return state.mapping_version != self.mapping_version(state.language)


@dataclass
class _Cycle:
    known: _Known
    recorder: Recorder

    def load_new(self, fetched: list[Subject]) -> list[Subject]:
        """Store the new subjects with the help of other processes, if they are many. Return what is left."""
        known, stored = self.known, set[str]()
        new = (each for each in fetched if self._key(each) not in known.states)
        batches = [
            Batch(some, known.mapping(some[0].language), known.mapping_version(some[0].language))
            for some in _batches_of((each.language, each) for each in new)
        ]
        for draft in shared_drafts(batches, self.recorder.drafter):
            if draft and self.recorder.record_new(draft):
                stored.update(draft.states)
        return [each for each in fetched if self._key(each) not in stored]

    def run(self, batches: Iterable[list[Update]], sandbox: Sandbox) -> int:
        """Evaluate the batches and count their subjects. While jq runs one, others are read and stored."""
        evaluators: dict[str | None, Evaluator] = {}
        count, running = 0, None
        for batch in filter(None, batches):
            done = running and (running[0], running[1].mapping, running[1].finish())
            language = batch[0].after.language
            if language not in evaluators:
                evaluators[language] = Evaluator(self.known.mapping(language), sandbox)
            evaluators[language].start(mapping_inputs(batch))
            count, running = count + len(batch), (batch, evaluators[language])
            if done:
                self._record(*done)
        if running:
            self._record(running[0], running[1].mapping, running[1].finish())
        return count

    def batches(self, fetched: list[Subject], gone: set[str], everything: bool) -> Iterator[list[Update]]:
        """Yield updates in batches of one schema type: first the new schemas, then the stored ones."""
        verdicts = self.recorder.drafter.verdicts
        classifier, from_store = verdicts.classifier, {}
        for key, state in self.known.live.items():
            is_stale = everything or self.known.has_old_mapping(state) or state.classifier != classifier
            if is_stale and key not in gone:
                from_store[key] = Update(key, state, state._replace(classifier=classifier))
        for subjects in _batches_of((subject.language, subject) for subject in fetched):
            keyed = ((self._key(subject), subject) for subject in subjects)
            updates = [read_subject(key, each, self.known.states.get(key), verdicts) for key, each in keyed]
            for update in updates:
                from_store.pop(update.key, None)
            from_store |= {update.key: update for update in updates if update.schema is None}
            yield [update for update in updates if update.schema]
        for updates in _batches_of((update.after.language, update) for update in from_store.values()):
            yield self.with_schemas(updates)

    def with_schemas(self, updates: list[Update]) -> list[Update]:
        with self.recorder.workspace.store.reading() as catalog:
            schemas = Subjects(catalog.connection).schemas([update.key for update in updates])
        return [Update(each.key, each.before, each.after, schemas.get(each.key)) for each in updates]

    def _record(self, batch: list[Update], mapping: Mapping, results: list[list[object]]) -> None:
        annotate_all(batch, mapping, self.known.mapping_version(batch[0].after.language), results)
        self.recorder.record(batch)

    def _key(self, subject: Subject) -> str:
        return subject_key(self.recorder.drafter.registry, subject.name)


def _batches_of(items: Iterable[tuple[object, Item]]) -> Iterator[list[Item]]:
    groups: dict[object, list[Item]] = defaultdict(list)
    for group, item in items:
        groups[group].append(item)
    return (batch for members in groups.values() for batch in batched(members, _BATCH))
