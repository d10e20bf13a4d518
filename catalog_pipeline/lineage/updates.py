"""What a cycle finds out about a subject: its parsed and classified schema, and its annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.lineage.annotations import Annotations
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.subjects import annotations_of, read_schema
from catalog_pipeline.lineage.verdicts import Verdicts
from catalog_pipeline.model.errors import InputError, safe_message
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.registries.base import Subject
from catalog_pipeline.store.subjects import State, StoredSchema


@dataclass
class Update:
    key: str
    before: State | None  # as the run found it
    after: State
    schema: StoredSchema | None = None  # None if none of its schemas could ever be read
    fields: dict[FieldPath, Field] | None = None  # of a schema that this run has read
    found: Annotations | None = None  # None for a subject that was deleted

    @property
    def has_fields(self) -> bool:
        """Whether the subject's fields must be read and written."""
        return self.fields is not None or not self.before or self.before.classifier != self.after.classifier


def read_subject(key: str, subject: Subject, before: State | None, verdicts: Verdicts) -> Update:
    """Return a subject's update. One that cannot be read keeps its last schema and type."""
    language, classification = subject.language and subject.language.value, verdicts.classification
    after = State(*subject.stamp, language, None, verdicts.classifier, None, False, 0)
    try:
        if subject.schema is None:
            raise InputError(subject.problem or "its schema cannot be read")
        fields, schema = read_schema(subject.schema)
        classification.by_names(subject.name, fields.values())
    except Exception as error:  # noqa: BLE001 - one bad schema must not cost the cycle
        language = (before and before.language) or language
        return Update(key, before, after._replace(language=language, problem=safe_message(error)))
    return Update(key, before, after, schema, fields)


def mapping_inputs(updates: Sequence[Update]) -> list[bytes]:
    return [update.schema.input.encode() for update in updates if update.schema]


def annotate_all(
    updates: Sequence[Update], mapping: Mapping, version: int | None, results: Sequence[list[Any]]
) -> None:
    """Give the updates their annotations, from the `Evaluator`'s results for their `mapping_inputs`."""
    remaining = iter(results)
    for update in updates:
        update.found = annotations_of(mapping, remaining, update.schema, update.after.problem)
        update.after = update.after._replace(mapping_version=version, issues=len(update.found.issues))
