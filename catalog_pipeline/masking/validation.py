"""Validates a copy against the JSON Schema or XSD beside its original, before it is published."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol, cast

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.schema_files import SchemaFile
from catalog_pipeline.crawl.sidecars import SIDECARS, load_sidecar, sidecars_of
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.breaches import Breach
from catalog_pipeline.formats.registry import reader_class
from catalog_pipeline.masking.constrained_chunk import breach_error
from catalog_pipeline.masking.file_masker import open_copy
from catalog_pipeline.masking.policy import Policy
from catalog_pipeline.masks.schema_rules import with_schema
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError, StorageError, root_cause
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language


class _Validator(Protocol):
    def first_new_breach(self, copy: Opener, original: Opener) -> Breach | None:
        """Return the first place where the copy breaks the schema and its original does not."""


class Sidecars:
    """The sidecars of one dataset. Each is loaded and compiled once, for all of the files."""

    def __init__(self, source: Connector, dataset: Dataset, policy: Policy) -> None:
        self._source = cast(Source, source)  # only files have sidecars
        self._dataset, self._policy = dataset, policy
        self._loaded: dict[str, SchemaFile] = {}
        self._validators: dict[str, _Validator | None] = {}

    def restored(self, file: str) -> Dataset:
        """Return the dataset with the constraints that the catalog may not show."""
        fields = dict(self._dataset.fields)
        for _, found in self._of(file):
            stated = (node for node in found.declaration.fields if node.path in fields)
            fields |= {node.path: with_schema(fields[node.path], node) for node in stated}
        return replace(self._dataset, fields=fields)

    def validate(self, file: str, staged: Path) -> None:
        """Raise if the staged copy breaks a schema where the file does not."""
        copy, original = partial(open_copy, staged, file), lambda: self._source.open(file)
        for shown, found in self._of(file):
            try:
                if shown not in self._validators:
                    self._validators[shown] = self._compiled(found)
                validator = self._validators[shown]
                breach = validator and validator.first_new_breach(copy, original)
            except InputError as error:
                if isinstance(root_cause(error), StorageError):
                    raise
                self._source.warn(file, f"only its fields were checked against {shown}: {error}")
                continue
            if breach:
                rule = self._policy.treatment(self._dataset.fields.get(breach.path)).rule
                raise breach_error(show_path(breach.path) or "a record", breach.keyword, rule)

    def _of(self, file: str) -> Iterator[tuple[str, SchemaFile]]:
        for shown in (
            sidecars_of(self._source, self._dataset, file) if SIDECARS in self._dataset.settings else ()
        ):
            if shown not in self._loaded:
                self._loaded[shown] = load_sidecar(self._source, self._dataset, shown, file)
            yield shown, self._loaded[shown]

    def _compiled(self, found: SchemaFile) -> _Validator | None:
        """Return a validator if the files are in the language that the schema describes."""
        format, options = self._dataset.format, self._source.read_options(self._dataset)
        if (found.schema.language, format) == (Language.XSD, "xml"):
            from catalog_pipeline.formats.xml.file_validator import XmlValidator

            return XmlValidator(found.schema, options)
        if found.schema.language is Language.JSON and format in ("json", "jsonl"):
            from catalog_pipeline.formats.json.validator import JsonValidator

            return JsonValidator(found.schema, reader_class(format), options)  # type: ignore[arg-type]
        return None
