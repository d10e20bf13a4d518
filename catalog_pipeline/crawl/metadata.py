"""Converts between datasets and the maps of Get Metadata: one for each field, and one for a dataset."""

from collections.abc import Iterable, Mapping
from typing import Any

import pydantic

from catalog_pipeline.crawl.connector import CUSTOM_FORMAT, Connector
from catalog_pipeline.model.datasets import MAIN_SCHEMA, Dataset
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.fields import SCHEMA, Described, Field, FieldType, Property
from catalog_pipeline.model.paths import parse_path, show_path


class _Entry(pydantic.BaseModel, extra="forbid", defer_build=True):
    platform: str | None = None
    schema_name: str = pydantic.Field(MAIN_SCHEMA, alias="schema", min_length=1)
    dataset: str = pydantic.Field(min_length=1)
    format: str = CUSTOM_FORMAT
    settings: dict[str, pydantic.JsonValue] = {}
    field: str | None = pydantic.Field(None, min_length=1)
    type: FieldType | None = None  # without one, it is inferred from the snapshot
    repeated: bool = False
    nullable: bool = True
    inferred: bool = False  # from a look at data, so the snapshot has the last word
    description: str | None = None
    properties: dict[str, pydantic.JsonValue] = {}


def to_maps(dataset: Dataset) -> list[dict[str, Any]]:
    place = {"platform": dataset.platform, "schema": dataset.schema, "dataset": dataset.name}
    place["format"] = dataset.format
    return [{**place, "settings": dataset.settings}] + [
        {
            **place,
            "field": show_path(node.path),
            "type": node.type.value,
            "repeated": node.repeated,
            "nullable": node.nullable,
            "inferred": not node.get("declared"),
            "properties": {name: found.value for name, found in node.properties.items()},
        }
        for node in dataset.fields.values()
    ]


def from_maps(connector: Connector, maps: Iterable[Mapping[str, Any]]) -> dict[str, Dataset]:
    datasets: dict[str, Dataset] = {}
    for number, entry in enumerate(maps, 1):
        try:
            _add(connector, datasets, _Entry.model_validate(entry))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise CatalogError(f"get_metadata, map {number}: {place}: {first['msg']}") from None
    return datasets


def declare(node: Field) -> Field:
    """Mark a field as stated by a schema, so that its type stands and it stays without data."""
    node.set("declared", Property(True, SCHEMA))
    return node


def _add(connector: Connector, datasets: dict[str, Dataset], entry: _Entry) -> None:
    schema, name = map(connector.names.show_name, (entry.schema_name, entry.dataset))
    new = Dataset(connector.name, schema, name, entry.format)
    dataset = datasets.setdefault(new.key, new)
    dataset.settings.update(entry.settings)
    item: Described = dataset
    if entry.field:
        item = node = dataset.field_at(parse_path(entry.field))
        node.type, node.repeated, node.nullable = entry.type or node.type, entry.repeated, entry.nullable
        if not entry.inferred:
            declare(node)
            if entry.type is None:
                node.set("untyped", Property(True, SCHEMA))
    described = {"description": entry.description} if entry.description else {}
    for key, value in {**entry.properties, **described}.items():
        item.set(key, Property(value, SCHEMA))
