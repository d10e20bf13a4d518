"""The rows that saving datasets writes. They are made apart from the database, so any process may."""

from typing import NamedTuple

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.store.documents import field_documents, serialized, to_document
from catalog_pipeline.store.inserts import Row


class Saving(NamedTuple):
    dataset: Dataset  # with the version that it is to have
    is_stored: bool
    is_new_version: bool
    has_fields: bool = True  # else its stored fields stay
    reason: str | None = None  # else the revision's


class DatasetRows:
    def __init__(self) -> None:
        self.new: list[Row] = []
        self.known: list[Row] = []
        self.replaced: list[str] = []  # the keys of those whose stored fields go
        self.fields: list[Row] = []
        self.versions: list[Row] = []  # without their revision

    def add(self, saving: Saving) -> None:
        dataset, is_stored, is_new_version, has_fields, reason = saving
        key, document = dataset.key, to_document(dataset)
        row = (key, dataset.platform, dataset.version, bool(dataset.get("removed")), serialized(document))
        (self.known if is_stored else self.new).append(row)
        if is_stored and has_fields:
            self.replaced.append(key)
        nodes = field_documents(dataset) if has_fields else []
        self.fields += [(key, position, serialized(node)) for position, node in enumerate(nodes)]
        if is_new_version:
            kept = [node | {"metrics": {}} if node["metrics"] else node for node in nodes]
            # File names stay out: a partition's value may turn out to be personal.
            document |= {"files": [], "checks": [], "fields": kept if has_fields else None}
            self.versions.append((key, dataset.version, serialized(document), reason))
