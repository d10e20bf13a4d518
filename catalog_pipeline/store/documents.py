"""Datasets as the store holds them."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import orjson

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.serial import Json, dataset_from_json, dataset_to_json, field_to_json


@dataclass
class SubjectDataset(Dataset):
    """A registry's subject. Its exact name is its whole identity; its format is its present schema type.

    `field_tags` give the fields their `tags` when they are read. They are stored with the dataset, so that
    a new mapping rewrites one row and not one for each field.
    """

    field_tags: dict[str, dict[str, str]] = field(default_factory=dict)  # by shown path, then by key

    @property
    def id(self) -> str:
        return f"{self.platform}/{self.name}"

    @property
    def key(self) -> str:
        return subject_key(self.platform, self.name)

    def tag(self, node: Field) -> None:
        node.properties.pop("tags", None)
        if tags := self.field_tags.get(show_path(node.path)):
            node.properties["tags"] = Property(tags, SCHEMA)


def subject_key(registry: str, subject: str) -> str:
    """With no slash, so that it is never taken for the key of a file's dataset."""
    return f"{registry}:{quote(subject, safe='', errors='surrogatepass')}"


def subject_name(key: str) -> str:
    return unquote(key.partition(":")[2], errors="surrogatepass")


def to_document(dataset: Dataset) -> Json:
    document = {"id": dataset.id, **dataset_to_json(dataset)}
    if isinstance(dataset, SubjectDataset):
        document["field_tags"] = dataset.field_tags
    return document


def from_document(document: Json, nodes: list[Json], version: int) -> Dataset:
    dataset = dataset_from_json(document, nodes, version)
    if "field_tags" not in document:
        return dataset
    subject = SubjectDataset(**vars(dataset), field_tags=document["field_tags"])
    for node in subject.fields.values():
        subject.tag(node)
    return subject


def field_rows(dataset: Dataset) -> list[Json]:
    key, name, rows = dataset.key, dataset.id, []
    for position, node in enumerate(dataset.fields.values()):
        document = field_to_json(node)
        if isinstance(dataset, SubjectDataset):
            document["properties"].pop("tags", None)
        text = f"{name} {show_path(node.path)} {node.get('description') or ''}".casefold()
        rows.append(
            {
                "dataset": key,
                "position": position,
                "search_text": text.replace("\0", " ").encode(errors="replace").decode(),
                "is_leaf": node.is_leaf,
                "classification": node.classification,
                "pii": node.pii,
                "score": node.verdict.score,
                "document": document,
            }
        )
    return rows


def serialized(data: Any) -> str:
    try:
        return orjson.dumps(data).decode()
    except TypeError:  # a number past 64 bits, text that is not valid Unicode, or deep nesting
        return json.dumps(data)
