"""What a mapping would make of a registry's subjects. Nothing is stored."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from catalog_pipeline.lineage.annotations import Annotations
from catalog_pipeline.lineage.jq.programs import Evaluator, check
from catalog_pipeline.lineage.jq.sandbox import SECONDS, LimitError, Sandbox
from catalog_pipeline.lineage.mapping import Entry, Mapping
from catalog_pipeline.lineage.subjects import (
    annotations_of,
    apply_annotations,
    has_other_annotations,
    lineage_dataset,
    new_subject,
    state,
)
from catalog_pipeline.lineage.wizard.specimens import Specimen, Specimens
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.subjects import Mappings
from catalog_pipeline.workspace.workspace import Workspace

COUNTING_SECONDS = 8.0

_FIRST_BATCH, _LARGEST_BATCH = 10, 200
_COMMON_ISSUES = 10
_MOST_SOUND = 200

_sound: set[Entry] = set()


def try_mapping(
    workspace: Workspace,
    registry: str,
    schema_type: str,
    document: Json | Mapping,
    subject: str | None = None,
    sample: int | None = None,
    seconds: float = COUNTING_SECONDS,
) -> Json:
    """Try a mapping on a registry's subjects. Raise `ConfigError` for a wrong input, or `RegistryError`.

    `dataset`, `fields` and `issues` are those of `subject`, or else of the first. `changed`, `with_issues`
    and `common_issues` are counted on as many subjects as `seconds` allow, and at most on `sample`. If
    those were not all, the counts are scaled up to all, and `is_estimate` says so. The schemas are those of
    `schemas_at`. If the registry could not be asked for newer ones, `stale_because` says why.
    """
    mapping = document if isinstance(document, Mapping) else Mapping.from_json(document)
    specimens = Specimens(workspace, registry, schema_type)
    if subject is not None and subject not in specimens.names:
        raise ConfigError(f"subject: {registry} has no {specimens.language} subject '{subject}'")
    subject = subject or next(iter(specimens.names), None)
    renewed = _renewed(workspace, specimens, mapping)
    shown: Json = {"dataset": None, "fields": [], "issues": []}
    with closing(_HurriedSandbox()) as sandbox:
        for entry in mapping.entries:
            check_once(entry, sandbox)
        sandbox.allow(COUNTING_SECONDS)
        if subject is not None:
            [(specimen, found)] = _evaluate(Evaluator(mapping, sandbox), specimens.read([subject]))
            shown = _shown(workspace, registry, specimen, found, subject in renewed)
        sandbox.allow(seconds)
        tally = _count(specimens, specimens.shuffled[:sample], mapping, sandbox)
    return {
        "registry": registry,
        "type": specimens.language,
        "subject": subject,
        **shown,
        **specimens.freshness,
        "new_versions": len(renewed),
        "had_issues": sum(known.issues > 0 for known in specimens.states.values()),
        **tally.to_json(len(specimens.names)),
    }


def check_once(entry: Entry, sandbox: Sandbox) -> None:
    """Raise `ConfigError` if an entry does not compile. Successes are cached, as previews repeat them."""
    if entry not in _sound:
        check(Mapping((entry,)), sandbox)
        if len(_sound) >= _MOST_SOUND:
            _sound.clear()
        _sound.add(entry)


class _HurriedSandbox(Sandbox):
    """A sandbox with an overall deadline, so that many slow expressions cannot hold up a request."""

    _deadline = math.inf
    has_refused = False

    def allow(self, seconds: float) -> None:
        self._deadline, self.has_refused = time.monotonic() + seconds, False

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def run(self, program: str, inputs: Sequence[bytes], seconds: float = SECONDS) -> list[bytes]:
        if self.is_late:
            self.has_refused = True
            raise LimitError("it was not run, as the expressions before it used up the preview's time")
        return super().run(program, inputs, seconds)


@dataclass
class _Tally:
    examined: int = 0
    changed: int = 0
    with_issues: int = 0
    subjects_by_issue: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    examples: dict[tuple[str, str, bool], Json] = field(default_factory=dict)

    def add(self, specimen: Specimen, found: Annotations) -> None:
        self.examined += 1
        self.changed += _differs(specimen, found)
        self.with_issues += bool(found.issues)
        kinds = [(issue["mapping"], issue["kind"], issue["field"] is None) for issue in found.issues]
        self.subjects_by_issue.update(dict.fromkeys(kinds, 1))
        for kind, issue in zip(kinds, found.issues, strict=True):
            if kind not in self.examples:
                self.examples[kind] = {"subject": specimen.name, **issue}

    def to_json(self, subjects: int) -> Json:
        scale = subjects / max(self.examined, 1)
        return {
            "subjects": subjects,
            "examined": self.examined,
            "is_estimate": self.examined < subjects,
            "changed": round(self.changed * scale),
            "with_issues": round(self.with_issues * scale),
            "common_issues": [
                {**self.examples[kind], "subjects": round(count * scale)}
                for kind, count in self.subjects_by_issue.most_common(_COMMON_ISSUES)
            ],
        }


def _count(specimens: Specimens, names: list[str], mapping: Mapping, sandbox: _HurriedSandbox) -> _Tally:
    tally, evaluator = _Tally(), Evaluator(mapping, sandbox)
    while tally.examined < len(names) and not (tally.examined and sandbox.is_late):
        # Batches start small, so that slow expressions are noticed in time.
        size = min(max(tally.examined, _FIRST_BATCH), _LARGEST_BATCH)
        batch = specimens.read(names[tally.examined : tally.examined + size])
        evaluated = list(_evaluate(evaluator, batch))
        if sandbox.has_refused:
            break
        for specimen, found in evaluated:
            tally.add(specimen, found)
    return tally


def _evaluate(evaluator: Evaluator, batch: list[Specimen]) -> Iterator[tuple[Specimen, Annotations]]:
    evaluator.start([each.schema.input.encode() for each in batch if each.schema])
    results = iter(evaluator.finish())
    for each in batch:
        yield each, annotations_of(evaluator.mapping, results, each.schema, each.problem)


def _differs(specimen: Specimen, found: Annotations) -> bool:
    """Say whether the annotations would give the subject other facets than the catalog holds."""
    new = new_subject("", "")
    apply_annotations(new, found, None)
    return has_other_annotations(specimen.dataset or new_subject("", ""), new)


def _renewed(workspace: Workspace, specimens: Specimens, mapping: Mapping) -> set[str]:
    """Return the subjects that would get a new OpenLineage version, for a new schema or mapping."""
    with workspace.store.reading() as catalog:
        in_force = Mappings(catalog.connection).in_force(specimens.registry).get(specimens.language)
    if not (in_force and in_force.document == mapping.to_json()):
        return set(specimens.names)
    behind = {name for name, known in specimens.states.items() if known.mapping_version != in_force.version}
    return behind.intersection(specimens.names).union(specimens.fetched)


def _shown(
    workspace: Workspace, registry: str, specimen: Specimen, found: Annotations, is_renewed: bool
) -> Json:
    dataset, schema = specimen.dataset or new_subject(registry, specimen.name), specimen.schema
    version = dataset.get("lineage_version", 0) + is_renewed
    state(dataset, registry_type=workspace.config.registries[registry].type, lineage_version=version)
    apply_annotations(dataset, found, schema)
    return {
        "dataset": lineage_dataset(dataset, schema),
        "fields": list(dict.fromkeys(schema.paths)) if schema else [],
        "issues": found.issues,
    }
