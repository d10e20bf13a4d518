"""A node for each discovered dataset, built from the store when definitions load."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import dagster as dg

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.orchestration.home import CONSOLE_VARIABLE
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.places import URI, source_place
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.workspace import Workspace

# Past this many in a source, loading and drawing take too long, and a node stands for a schema.
MOST_NODES = 1000
ROW_COUNT = "dagster/row_count"
REMOVED = "removed"


@dataclass
class DatasetNode:
    platform: Platform
    key: dg.AssetKey
    datasets: list[Dataset]  # one, or all those of a schema
    is_schema: bool = False

    @property
    def live(self) -> list[Dataset]:
        return [dataset for dataset in self.datasets if not dataset.get(REMOVED)]

    @property
    def checks(self) -> list[Check]:
        return [] if self.is_schema else [check for dataset in self.live for check in dataset.checks]

    @property
    def figures(self) -> dict[str, Any]:
        """Return counts only. A metric that holds a value stays in the store, where it can be purged."""
        files = sum(len(dataset.files) for dataset in self.live)
        if self.is_schema:
            return {"datasets": len(self.live), "files": files}
        [dataset] = self.datasets
        identity = {"dataset": dataset.id, "version": dataset.version, "files": files}
        if not self.live:
            return {**identity, ROW_COUNT: 0, REMOVED: True}
        return {
            **identity,
            "rows_sampled" if dataset.sampled else ROW_COUNT: dataset.rows,
            "fields": len(dataset.leaves),
            "personal_fields": sum(node.pii for node in dataset.leaves),
        }

    def spec(self) -> dg.AssetSpec:
        names = Names(self.platform.workspace)
        first, personal = self.datasets[0], sum(map(_is_personal, self.datasets))
        metadata = {**self.figures, URI: self._place()}
        if self.is_schema:
            description = f"{counted(len(self.live), 'dataset')}, {personal:,} with personal data."
        else:
            description = "\n\n".join(filter(None, [first.get("description"), _summary(first)]))
            columns = [column(node, verdict_tags(node)) for node in first.leaves]
            metadata |= {
                **console_link(names.workspace, first),
                "dagster/column_schema": dg.TableSchema(columns),
            }
        return dg.AssetSpec(
            self.key,
            deps=[names.stage_key(self.platform.name, "catalog")],
            description=description,
            group_name=names.group(self.platform.name),
            kinds=self.formats | (set() if self.live else {REMOVED}),
            tags={"pii": "true" if personal else "false"} | ({} if self.live else {REMOVED: "true"}),
            metadata=metadata,
        )

    @property
    def formats(self) -> set[str]:
        return set() if self.is_schema else {slug(self.datasets[0].format)}

    def _place(self) -> str:
        return source_place(self.platform, [file for dataset in self.datasets for file in dataset.files])


def dataset_nodes(platform: Platform) -> list[DatasetNode]:
    """Return the nodes of a source's datasets, as the catalog has them."""
    if not platform.workspace.has_store:
        return []
    names = Names(platform.workspace)
    with platform.workspace.store.reading() as catalog:
        datasets = catalog.datasets(platform.name, with_removed=True).values()
    if len(shown := without_oldest_removed(datasets)) <= MOST_NODES:
        return [DatasetNode(platform, names.dataset_key(dataset), [dataset]) for dataset in shown]
    schemas: dict[dg.AssetKey, list[Dataset]] = {}
    for dataset in datasets:
        schemas.setdefault(names.schema_key(dataset), []).append(dataset)
    return [DatasetNode(platform, key, members, is_schema=True) for key, members in schemas.items()]


def without_oldest_removed(datasets: Collection[Dataset]) -> list[Dataset]:
    """Return the live datasets, and as many removed ones as there is room for."""
    live = [dataset for dataset in datasets if not dataset.get(REMOVED)]
    removed = sorted((each for each in datasets if each.get(REMOVED)), key=lambda each: -(each.modified or 0))
    return live + removed[: max(0, MOST_NODES - len(live))]


def console_link(
    workspace: Workspace, dataset: Dataset, page: str = "dataset"
) -> dict[str, dg.UrlMetadataValue]:
    """Return the link for a node's definition. In a stored event, the address would go stale."""
    own_variable = "_".join([CONSOLE_VARIABLE, *workspace.key_prefix]).upper().replace("-", "_")
    console = (os.environ.get(own_variable) or os.environ.get(CONSOLE_VARIABLE, "")).rstrip("/")
    query = urlencode({"id": dataset.id}, safe="/", errors="replace")
    return {"console": dg.MetadataValue.url(f"{console}/{page}?{query}")} if console else {}


def verdict_tags(node: Field) -> dict[str, str]:
    tags = {"pii": "true"} if node.pii else {}
    return tags | ({"classification": node.classification} if node.classification else {})


def column(node: Field, tags: dict[str, str]) -> dg.TableColumn:
    kind = f"{node.type.value}[]" if node.repeated else node.type.value
    return dg.TableColumn(show_path(node.path), kind, node.get("description"), tags=tags)


def _is_personal(dataset: Dataset) -> bool:
    return any(node.pii for node in dataset.leaves)


def _summary(dataset: Dataset) -> str:
    if dataset.get(REMOVED):
        return "Removed: the source no longer has this dataset. The columns are those that it last had."
    personal = [node for node in dataset.leaves if node.pii]
    kinds = sorted({node.classification for node in personal if node.classification})
    rows = f"{dataset.rows:,}+ rows" if dataset.sampled else counted(dataset.rows, "row")
    rows += "" if dataset.kind == "topic" else f" in {counted(len(dataset.files), 'file')}"
    fields = f"{len(personal):,} of {counted(len(dataset.leaves), 'field')} personal"
    holds = f"\n\nHolds {', '.join(f'`{kind}`' for kind in kinds)}." if kinds else ""
    return f"{fields}; {rows if dataset.files else 'no data'}.{holds}"
