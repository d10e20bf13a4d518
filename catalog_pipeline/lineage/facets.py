"""OpenLineage facets and events, as JSON data."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.serial import Json

ENGINE = "catalog-pipeline"
PRODUCER = f"urn:{ENGINE}"
RESOURCES = "catalogPipeline_resources"
LIFECYCLE = "lifecycleStateChange"
SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json"

_STANDARD = {
    "catalog": ("1-1-0", "CatalogDatasetFacet"),
    "columnLineage": ("1-2-0", "ColumnLineageDatasetFacet"),
    "dataQualityAssertions": ("1-1-0", "DataQualityAssertionsDatasetFacet"),
    "dataQualityMetrics": ("1-0-0", "DataQualityMetricsDatasetFacet"),
    "datasetType": ("1-0-1", "DatasetTypeDatasetFacet"),
    "dataSource": ("1-0-1", "DatasourceDatasetFacet"),
    "documentation": ("1-1-0", "DocumentationDatasetFacet"),
    "errorMessage": ("1-0-1", "ErrorMessageRunFacet"),
    "hierarchy": ("1-0-0", "HierarchyDatasetFacet"),
    LIFECYCLE: ("1-0-1", "LifecycleStateChangeDatasetFacet"),
    "ownership": ("1-0-1", "OwnershipDatasetFacet"),
    "processing_engine": ("1-1-1", "ProcessingEngineRunFacet"),
    "schema": ("1-2-0", "SchemaDatasetFacet"),
    "storage": ("1-0-1", "StorageDatasetFacet"),
    "symlinks": ("1-0-1", "SymlinksDatasetFacet"),
    "tags": ("1-0-0", "TagsDatasetFacet"),
    "version": ("1-0-1", "DatasetVersionDatasetFacet"),
}
_SCHEMA_URLS = {
    name: f"https://openlineage.io/spec/facets/{version}/{kind}.json#/$defs/{kind}"
    for name, (version, kind) in _STANDARD.items()
}
# What a facet must hold even when it is deleted.
_EMPTY: dict[str, Json] = {
    "documentation": {"description": ""},
    "ownership": {"owners": []},
    "tags": {"tags": []},
    RESOURCES: {"resources": []},
}


def facet(name: str, body: Json) -> Json:
    """Add the producer and schema URL to a facet's body. An unknown name makes a custom dataset facet."""
    url = _SCHEMA_URLS.get(name, f"{SPEC}#/$defs/DatasetFacet")
    return {"_producer": PRODUCER, "_schemaURL": url, **body}


def dataset_event(
    namespace: str, name: str, facets: Mapping[str, Json], previous_facet_names: Iterable[str] = ()
) -> Json:
    """Return a dataset event. Previous facets that are gone are marked deleted, or they would stay."""
    gone = {
        key: facet(key, {**_EMPTY.get(key, {}), "_deleted": True})
        for key in previous_facet_names
        if key not in facets
    }
    return {
        "eventTime": datetime.now(UTC).isoformat(),
        "producer": PRODUCER,
        "schemaURL": f"{SPEC}#/$defs/DatasetEvent",
        "dataset": {"namespace": namespace, "name": name, "facets": {**facets, **gone}},
    }


def run_event(kind: str, at: datetime, run: str, namespace: str, job: str) -> Json:
    """Return a run's event without datasets. DataHub refuses one that does not name its engine."""
    engine = facet("processing_engine", {"name": ENGINE, "version": _release()})
    return {
        "eventTime": at.isoformat(),
        "producer": PRODUCER,
        "schemaURL": f"{SPEC}#/$defs/RunEvent",
        "eventType": kind,
        "run": {"runId": run, "facets": {"processing_engine": engine}},
        "job": {"namespace": namespace, "name": job},
        "inputs": [],
        "outputs": [],
    }


def run_id(at: datetime) -> str:
    """Return a new UUID of version 7, from which some receivers take the run's time."""
    bits = int(at.timestamp() * 1000) << 80 | int.from_bytes(os.urandom(10))
    return str(uuid.UUID(int=bits & ~(0xF << 76 | 3 << 62) | 7 << 76 | 2 << 62))


def as_run(event: Json, namespace: str) -> Json:
    """Restate a dataset's event as a run that wrote the dataset, for a receiver that takes only runs."""
    at = datetime.fromisoformat(event["eventTime"])
    return run_event("COMPLETE", at, run_id(at), namespace, "catalog") | {"outputs": [event["dataset"]]}


def flattened(schema: Json) -> Json:
    """Return a schema facet with every field at the top, named by its path as in tags and column lineage.

    Marquez and DataHub read no deeper, and show no column lineage for a field that they have not read.
    """
    return schema | {"fields": [each | {"ordinal_position": n} for n, each in enumerate(_flat(schema), 1)]}


def _flat(record: Json, path: FieldPath = ()) -> Iterator[Json]:
    for entry in record.get("fields", ()):
        own = (*path, entry["name"])
        yield {key: value for key, value in entry.items() if key != "fields"} | {"name": show_path(own)}
        yield from _flat(entry, own)


@cache
def _release() -> str:
    return version(ENGINE)


def schema_facet(dataset: Dataset) -> Json:
    """Return the schema facet of a dataset, with each field inside the record that holds it."""
    entries: dict[FieldPath, Json] = {(): {"fields": []}}
    for path, node in dataset.fields.items():
        parent = entries.get(path[:-1], entries[()])
        above = dataset.fields.get(path[:-1])
        is_list = node.repeated and not (above and above.repeated)
        siblings = parent.setdefault("fields", [])
        entry = entries[path] = {
            "name": path[-1],
            "type": f"array<{node.type}>" if is_list and path[-1][:1] != "#" else str(node.type),
            "ordinal_position": len(siblings) + 1,
        }
        if description := node.get("description"):
            entry["description"] = str(description)
        siblings.append(entry)
    return facet("schema", entries[()])
