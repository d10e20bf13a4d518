"""The model as JSON data. Stored catalogs hold this form, so keys are added and never changed."""

from typing import Any

from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.fields import Field, FieldType, Property

Json = dict[str, Any]

_DATASET_KEYS = ("platform", "schema", "name", "format", "settings", "files", "modified", "rows", "sampled")


def field_to_json(node: Field) -> Json:
    return {
        "path": list(node.path),
        "type": str(node.type),
        "repeated": node.repeated,
        "nullable": node.nullable,
        "seen": node.seen,
        "properties": _properties_to_json(node.properties),
        "metrics": node.metrics,
    }


def field_from_json(data: Json) -> Field:
    return Field(
        tuple(data["path"]),
        FieldType(data["type"]),
        repeated=data["repeated"],
        nullable=data["nullable"],
        seen=data["seen"],
        metrics=data["metrics"],
        properties=_properties_from_json(data["properties"]),
    )


def dataset_to_json(dataset: Dataset) -> Json:
    """Return a dataset as JSON data, without its fields and version."""
    return {
        **{key: getattr(dataset, key) for key in _DATASET_KEYS},
        "properties": _properties_to_json(dataset.properties),
        "checks": [dict(vars(check)) for check in dataset.checks],
    }


def dataset_from_json(data: Json, fields: list[Json], version: int) -> Dataset:
    return Dataset(
        **{key: data[key] for key in _DATASET_KEYS},
        properties=_properties_from_json(data["properties"]),
        checks=[Check(**check) for check in data["checks"]],
        fields={node.path: node for node in map(field_from_json, fields)},
        version=version,
    )


def _properties_to_json(properties: dict[str, Property]) -> Json:
    return {name: _property_to_json(found) for name, found in properties.items()}


def _properties_from_json(data: Json) -> dict[str, Property]:
    return {name: _property_from_json(found) for name, found in data.items()}


def _property_to_json(found: Property) -> Json:
    data = {"value": found.value, "origin": found.origin, "score": found.score, "evidence": [*found.evidence]}
    return {**data, "overruled": _property_to_json(found.overruled)} if found.overruled else data


def _property_from_json(data: Json) -> Property:
    overruled = _property_from_json(data["overruled"]) if "overruled" in data else None
    return Property(data["value"], data["origin"], data["score"], tuple(data["evidence"]), overruled)
