"""Results as the JSON that the commands print."""

from collections.abc import Iterable, Iterator

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset

_SHOWN_APART = ("classification", "pii", "declared", "untyped")


def dataset_json(dataset: Dataset) -> Json:
    return {
        "id": dataset.id,
        "schema": dataset.schema,
        "name": dataset.name,
        "format": dataset.format,
        **({"version": dataset.version} if dataset.version else {}),
        **({"description": text} if (text := dataset.get("description")) else {}),
        "files": dataset.files,
        "rows": dataset.rows,
        "sampled": dataset.sampled,
        "fields": [field_json(node) for node in dataset.leaves],
        "checks": [vars(check) for check in dataset.checks],
        **(subject_json(dataset) if isinstance(dataset, SubjectDataset) else {}),
    }


def subject_json(dataset: Dataset) -> Json:
    """Return the keys that a registry's subject has beyond those of a dataset of files."""
    single = ("subject", "schema_version", "mapping_version", "lineage_version", "documentation")
    return {
        **{name: dataset.get(name) for name in single},
        **{name: dataset.get(name, []) for name in ("owners", "tags", "resources", "issues")},
        "custom_tags": dataset.get("custom_tags", {}),
        "removed": dataset.get("removed", False),
    }


def field_json(node: Field) -> Json:
    return {
        "path": show_path(node.path),
        "type": node.type.value,
        "repeated": node.repeated,
        "classification": node.classification,
        "pii": node.pii,
        "score": node.verdict.score,
        "evidence": list(node.verdict.evidence),
        "metrics": node.metrics,
        "properties": {
            name: found.value for name, found in node.properties.items() if name not in _SHOWN_APART
        },
        "decided": {
            name: " ".join(found.evidence) for name, found in node.properties.items() if found.is_decision
        },
    }


def spreadsheet_rows(datasets: Iterable[Dataset]) -> Iterator[list[str]]:
    """Yield a heading, then a row for each field."""
    keys, metrics = (
        ("path", "type", "repeated", "classification", "pii", "score"),
        ("count", "nulls", "distinct"),
    )
    yield ["dataset", "version", *keys, "evidence", "description", *metrics, "owners", "tags"]
    for dataset in datasets:
        subject = subject_json(dataset) if isinstance(dataset, SubjectDataset) else None
        for node in dataset.leaves:
            row = [
                dataset.id,
                dataset.version,
                *map(field_json(node).get, keys),
                "; ".join(node.verdict.evidence),
            ]
            row += [node.get("description"), *map(node.metrics.get, metrics), *_labels(subject, node)]
            yield [_inert(value) for value in row]


def _labels(subject: Json | None, node: Field) -> tuple[str, str]:
    if subject is None:
        return "", ""
    pairs = (
        f"{key}={value}" for key, value in (*subject["custom_tags"].items(), *node.get("tags", {}).items())
    )
    return "; ".join(subject["owners"]), "; ".join((*subject["tags"], *pairs))


def _inert(value: object) -> str:
    """Return the value as text that a spreadsheet will not take for a formula."""
    text = "" if value is None else str(value)
    return (
        "'" + text
        if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r"))
        else text
    )
