"""Converts datasets to and from the JSON documents that the store holds."""

import json
from dataclasses import replace
from typing import Any

import orjson

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.serial import Json, dataset_from_json, dataset_to_json, field_to_json
from catalog_pipeline.model.subjects import DECLARED, SubjectDataset

_OVERLAY = ("field_tags", "declared", "personal")


def bare(node: Field) -> Field:
    """Return a copy of a subject's field without the tags and declarations that its schema adds."""
    properties = node.properties.copy()
    properties.pop("tags", None)
    properties.pop(DECLARED, None)
    if pii := _undeclared(properties.pop("pii", None)):
        properties["pii"] = pii
    return Field(node.path, node.type, node.repeated, node.nullable, properties=properties)


def _undeclared(found: Property | None) -> Property | None:
    if found and found.is_decision:
        return replace(found, overruled=_undeclared(found.overruled))
    return found.overruled if found and found.origin == SCHEMA else found


def to_document(dataset: Dataset) -> Json:
    document = {"id": dataset.id, **dataset_to_json(dataset)}
    if isinstance(dataset, SubjectDataset):
        document["overlay"] = {name: getattr(dataset, name) for name in _OVERLAY}
    return document


def from_document(document: Json, nodes: list[Json], version: int) -> Dataset:
    dataset = dataset_from_json(document, nodes, version)
    if "overlay" not in document:
        return dataset
    subject = SubjectDataset(**vars(dataset), **document["overlay"])
    for node in subject.fields.values():
        subject.overlay(node)
    return subject


def field_documents(dataset: Dataset) -> list[Json]:
    nodes = dataset.fields.values()
    return list(map(field_to_json, map(bare, nodes) if isinstance(dataset, SubjectDataset) else nodes))


def serialized(data: Any) -> str:
    try:
        return orjson.dumps(data, option=orjson.OPT_APPEND_NEWLINE).decode()
    except TypeError:  # a number past 64 bits, text that is not valid Unicode, or deep nesting
        # PostgreSQL takes no NaN or infinity. They become null, as in orjson.
        return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None))


def deserialized(text: str | bytes) -> Any:
    """Parse JSON. orjson rounds long numbers, so it gets only its own output, which ends in a newline."""
    return orjson.loads(text) if text[-1:] in ("\n", b"\n") else json.loads(text)
