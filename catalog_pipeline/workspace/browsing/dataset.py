"""All that is known of one dataset, which is named by its exact id."""

from collections.abc import Collection
from datetime import datetime
from typing import cast

from catalog_pipeline.lineage.file_events import Folder, version_event
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import OutcomeParts, Summaries
from catalog_pipeline.workspace.access.errors import NotFoundError
from catalog_pipeline.workspace.browsing import shapes
from catalog_pipeline.workspace.browsing.dataset_shapes import Copy, DatasetPage, FieldNode
from catalog_pipeline.workspace.browsing.describing import (
    facts,
    issues_of,
    mapped,
    moment,
    references_of,
    summary,
)
from catalog_pipeline.workspace.browsing.indexing import indexed
from catalog_pipeline.workspace.copies import masking_job
from catalog_pipeline.workspace.lineage.file_runs import source_folder
from catalog_pipeline.workspace.lineage.subjects import openlineage_dataset
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.recipients import Recipient
from catalog_pipeline.workspace.reviewing import with_id
from catalog_pipeline.workspace.workspace import Workspace

_FILES_SHOWN = 100
_REFERRING_SHOWN = 200  # datasets


def find(catalog: Catalog, platforms: Collection[str], id: str) -> Dataset:
    """A removed dataset is found too."""
    if id.partition("/")[0] in platforms and (dataset := with_id(catalog, id)):
        return dataset
    raise NotFoundError("there is no such dataset")


def dataset_page(workspace: Workspace, platforms: Collection[str], id: str) -> DatasetPage:
    # Only files have copies and references, so a subject's page does not wait for the index.
    sources = {id.partition("/")[0]} & set(platforms) & workspace.config.sources.keys()
    with indexed(workspace, sources) as catalog:
        dataset = find(catalog, platforms, id)
        changed_at = catalog.changed_at(dataset)
        referring = Summaries(catalog.connection, sources).referring_to(id, _REFERRING_SHOWN)
        plans = _plans(workspace, dataset)
        copies = [_copy(catalog, dataset, changed_at, target, plan) for target, plan in plans.items()]
    own = mapped(dataset)
    return {
        "summary": summary(dataset),
        "removed": bool(dataset.get("removed")),
        "changed_at": moment(changed_at),
        "files": dataset.files[:_FILES_SHOWN],
        "file_count": len(dataset.files),
        "rows": dataset.rows,
        "sampled": dataset.sampled,
        "schema_version": own.get("schema_version"),
        "mapping_version": own.get("mapping_version"),
        "lineage_version": own.get("lineage_version"),
        "documentation": own.get("documentation"),
        "resources": own.get("resources", []),
        "tags": own.get("tags", []),
        "custom_tags": own.get("custom_tags", {}),
        "checks": [{"name": c.name, "passed": c.passed, "message": c.message} for c in dataset.checks],
        "issues": issues_of(dataset),
        "fields": [_node(dataset, node, plans) for node in _in_tree_order(dataset)],
        "copies": copies,
        "references": references_of(dataset),
        "referenced_by": [
            link for each in referring for link in each["references"] if link["to_dataset"] == id
        ],
    }


def openlineage(workspace: Workspace, platforms: Collection[str], id: str) -> shapes.LineageDataset:
    """With the name and facets that its events have."""
    with workspace.store.reading() as catalog:
        dataset = find(catalog, platforms, id)
        if isinstance(dataset, SubjectDataset):
            return cast(shapes.LineageDataset, openlineage_dataset(catalog, dataset))
        changed_at = catalog.changed_at(dataset)
    name = dataset.platform
    is_source = name in workspace.config.sources
    folder = source_folder(Platform(workspace, name)) if is_source else Folder(name, "")
    return cast(shapes.LineageDataset, version_event(folder, dataset, changed_at)["dataset"])


def _plans(workspace: Workspace, dataset: Dataset) -> dict[str, dict[str, shapes.Treatment]]:
    """By target, then by the shown path of a leaf. Only files have copies."""
    source = workspace.config.sources.get(dataset.platform)
    if source is None or source.kafka or isinstance(dataset, SubjectDataset):
        return {}
    platform = Platform(workspace, dataset.platform)
    return {
        target: {
            step["path"]: {"action": step["action"], "mask": step["mask"], "reason": step["reason"]}
            for step in Recipient.named(platform, target).plan(dataset)
        }
        for target in workspace.config.masking.targets
    }


def _copy(
    catalog: Catalog, dataset: Dataset, changed_at: datetime, target: str, plan: dict[str, shapes.Treatment]
) -> Copy:
    parts, job = OutcomeParts(catalog.connection), masking_job(target)
    at = parts.times(dataset.platform).get(job)
    made = parts.get(dataset.platform, job, dataset.key, at)
    is_current = at is not None and at >= changed_at
    return {
        "target": target,
        "state": "missing" if not made.get("files") else "current" if is_current else "outdated",
        "at": moment(at) if at and made else None,
        "why_not": made.get("why_not"),
        "files": made.get("files", 0),
        "failed": made.get("failed", 0),
        "records": made.get("records", 0),
        "columns": [
            {"source": path, "copy": path, "action": how["action"], "mask": how["mask"]}
            for path, how in plan.items()
        ],
    }


def _in_tree_order(dataset: Dataset) -> list[Field]:
    """A field that was found later stands at the end of the dataset, and not of its record."""
    places = {path: place for place, path in enumerate(dataset.fields)}
    return sorted(
        dataset.fields.values(),
        key=lambda node: [places.get(node.path[: end + 1], -1) for end in range(len(node.path))],
    )


def _node(dataset: Dataset, node: Field, plans: dict[str, dict[str, shapes.Treatment]]) -> FieldNode:
    path, description = show_path(node.path), node.get("description")
    return {
        **facts(node),
        "name": node.path[-1],
        "depth": len(node.path) - 1,
        "is_leaf": node.is_leaf,
        "description": str(description) if description else None,
        "tags": node.get("tags", {}) if isinstance(dataset, SubjectDataset) else {},
        "masks": {target: plan[path] for target, plan in plans.items() if path in plan},
    }
