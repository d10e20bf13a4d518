"""Finds fields in the catalog."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, select

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.serial import field_from_json
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.tables import fields


@dataclass(frozen=True)
class Query:
    """A field must meet all of it. Letter case counts nowhere."""

    text: str = ""
    classification: str | None = None
    pii: bool | None = None
    min_score: float = 0
    owner: str | None = None  # a part of one of its dataset's owners
    tag: str | None = None  # KEY or KEY=VALUE, on the field or its dataset
    source: str | None = None
    custom_tags: Mapping[str, str] = field(default_factory=dict)  # on the field or its dataset


def search(catalog: Catalog, query: Query) -> list[tuple[str, Field]]:
    """Leaves, each with the id of its dataset."""
    words = query.text.casefold().split()
    outlines = {key: found for key, found in catalog.outlines().items() if _may_hold(found, query)}
    in_rows = [fields.c.search_text.contains(word, autoescape=True) for word in words]
    in_rows += [] if query.pii is None else [fields.c.pii == query.pii]
    # A field's row knows nothing of the overlay, so where that matters, all of a subject's rows are read.
    selections = [[fields.c.dataset == key] for key, each in outlines.items() if _needs_overlay(each, query)]
    selections += [] if query.owner or query.tag else [in_rows]
    found = {}
    for conditions in selections:
        for key, position, text, node in _leaves(catalog, query, outlines, conditions):
            dataset = outlines[key]
            tags = node.get("tags", {}) if isinstance(dataset, SubjectDataset) else {}
            text = f"{text} {_labels(dataset)} {' '.join(tags.values())}".casefold()
            has_tag = not query.tag or _has_tag(query.tag, tags) or _has_tag(query.tag, _tags(dataset))
            if has_tag and query.pii in (None, node.pii) and all(word in text for word in words):
                found[key, position] = dataset.id, node
    return [found[place] for place in sorted(found)]


def _leaves(
    catalog: Catalog, query: Query, outlines: Mapping[str, Dataset], conditions: list[ColumnElement[bool]]
) -> Iterator[tuple[str, int, str, Field]]:
    rows = select(fields).where(fields.c.is_leaf, fields.c.score >= query.min_score, *conditions)
    if query.classification:
        rows = rows.where(fields.c.classification == query.classification)
    for row in catalog.connection.execute(rows):
        if dataset := outlines.get(row.dataset):
            node = field_from_json(row.document)
            if isinstance(dataset, SubjectDataset):
                dataset.overlay(node)
            yield row.dataset, row.position, row.search_text, node


def _may_hold(dataset: Dataset, query: Query) -> bool:
    if query.owner and not any(query.owner.casefold() in own.casefold() for own in dataset.get("owners", ())):
        return False
    if query.tag and not any(_has_tag(query.tag, tags) for tags in (_tags(dataset), *_field_tags(dataset))):
        return False
    return not dataset.get("removed")


def _needs_overlay(dataset: Dataset, query: Query) -> bool:
    if not isinstance(dataset, SubjectDataset):
        return False
    declared = {path for path, is_personal in dataset.declared.items() if is_personal}
    if query.owner or query.tag or (query.pii and declared - dataset.personal.keys()):
        return True
    labels = [_labels(dataset), *(" ".join(tags.values()) for tags in _field_tags(dataset))]
    return any(word in " ".join(labels).casefold() for word in query.text.casefold().split())


def _labels(dataset: Dataset) -> str:
    if not isinstance(dataset, SubjectDataset):
        return ""
    own = (*dataset.get("owners", ()), *dataset.get("tags", ()), *dataset.get("custom_tags", {}).values())
    return " ".join([*own, dataset.get("documentation", "")])


def _tags(dataset: Dataset) -> dict[str, str]:
    if not isinstance(dataset, SubjectDataset):
        return {}
    return {**dict.fromkeys(dataset.get("tags", ()), "true"), **dataset.get("custom_tags", {})}


def _field_tags(dataset: Dataset) -> list[dict[str, str]]:
    return list(dataset.field_tags.values()) if isinstance(dataset, SubjectDataset) else []


def _has_tag(wanted: str, tags: Mapping[str, str]) -> bool:
    return any(
        wanted.casefold() in (key.casefold(), f"{key}={value}".casefold()) for key, value in tags.items()
    )
