"""Builds the JSON summaries of datasets, fields and issues."""

from collections.abc import Mapping
from datetime import datetime
from typing import cast

from catalog_pipeline.catalog.reports import field_json
from catalog_pipeline.catalog.review_list import review_reason
from catalog_pipeline.lineage.subjects import QUALITY
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.views.models import DatasetSummary, FieldFacts, Issue, Reference

CHECK = "check"


def facts(node: Field) -> FieldFacts:
    return cast(FieldFacts, {**field_json(node), "why": review_reason(node) if node.is_leaf else None})


def review_reasons(dataset: Dataset) -> dict[FieldPath, str]:
    return {
        path: why for path, node in dataset.fields.items() if node.is_leaf and (why := review_reason(node))
    }


def summary(dataset: Dataset, reasons: Mapping[FieldPath, str] | None = None) -> DatasetSummary:
    """Sum a dataset up. A caller that has its `review_reasons` may pass them."""
    leaves = dataset.leaves
    personal = [node for node in leaves if node.pii]
    return {
        "id": dataset.id,
        "source": dataset.platform,
        "name": dataset.name,
        "kind": dataset.kind,
        "format": dataset.format,
        "version": dataset.version,
        "owners": mapped(dataset).get("owners", []),
        "fields": len(leaves),
        "personal_fields": len(personal),
        "awaiting_review": len(review_reasons(dataset) if reasons is None else reasons),
        "issues": len(issues_of(dataset)),
        "classifications": sorted({node.classification for node in personal if node.classification}),
    }


def issues_of(dataset: Dataset) -> list[Issue]:
    """Return a dataset's failed checks and mapping issues, without the check that sums up the latter."""
    failed = [check for check in dataset.checks if not check.passed and check.name != QUALITY]
    found = [(CHECK, check.name, None, check.message) for check in failed]
    found += [(i["kind"], i["mapping"], i["field"], i["message"]) for i in mapped(dataset).get("issues", ())]
    return [
        Issue(source=dataset.platform, dataset=dataset.id, kind=kind, name=name, field=field, message=message)
        for kind, name, field, message in found
    ]


def references_of(dataset: Dataset) -> list[Reference]:
    return [
        {
            "dataset": dataset.id,
            "field": show_path(node.path),
            "to_dataset": to["dataset"],
            "to_field": to["field"],
        }
        for node in dataset.fields.values()
        if "references" in node.properties and node.is_leaf and (to := node.get("references"))
    ]


def mapped(dataset: Dataset) -> Dataset:
    """Return a subject's dataset, or else an empty one, since a plugin may use a mapping's property names."""
    return dataset if isinstance(dataset, SubjectDataset) else Dataset("", "", "", "")


def moment(at: datetime) -> str:
    return at.isoformat(timespec="seconds")
