"""The keys of `catalog.yaml`."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import PurePath
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from catalog_pipeline.crawl.crawler import SAMPLE_ROWS
from catalog_pipeline.crawl.layout import AUTO, compile_template
from catalog_pipeline.detect import CLASSIFICATIONS, PERSONAL
from catalog_pipeline.files.location import is_url
from catalog_pipeline.formats.registry import FORMATS
from catalog_pipeline.masking.policy import NewFields
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.plugins.rules import DatasetRules
from catalog_pipeline.workspace.config.access import AccessConfig
from catalog_pipeline.workspace.config.kafka import ClusterConfig
from catalog_pipeline.workspace.config.openlineage import OpenLineageConfig
from catalog_pipeline.workspace.config.pipelines import PipelineConfig
from catalog_pipeline.workspace.config.registries import RegistryConfig
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT, Name, Section, Timezone, checked

DEFAULT_PLUGINS = ("embedded", "classification", "pii", "metrics", "rules", "references")
KAFKA = "kafka"  # the flows of a source of topics, and the format of its datasets

_FOR_FILES = ("path", "layout", "include", "suffixes", "flows", "options", "settle_seconds")
_FOR_TOPICS = ("topics", "sample_seconds")

Value = TypeVar("Value")


def _layout(layout: str) -> str:
    if layout != AUTO:
        compile_template(layout)
    return layout


def _suffixes(suffixes: dict[str, str]) -> dict[str, str]:
    return {
        "." + end.lower().lstrip("."): check_choice("format", name, FORMATS) for end, name in suffixes.items()
    }


def _local(path: str) -> str:
    if is_url(path):
        raise ValueError("a target is a local folder")
    return path


def _key_reference(key: str) -> str:
    if not (key.startswith("${") and key.endswith("}")):
        raise ValueError("keep the key out of this file: write ${NAME} to take it from the environment")
    return key


ClassName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]*$")]
Mask = Annotated[Any, AfterValidator(checked(lambda spec: MaskRule.parse(spec).to_json()))]


class PluginConfig(Section):
    use: str
    options: dict[str, Any] = {}


Plugins = list[
    Annotated[PluginConfig, BeforeValidator(lambda spec: {"use": spec} if isinstance(spec, str) else spec)]
]


class ReadConfig(Section):
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool | None = None
    escape: str | None = None
    footer_rows: int | None = Field(default=None, ge=0)
    skip_rows: int | None = Field(default=None, ge=0)
    records: str | None = None
    maps: list[str] | None = None
    schema_file: str | None = None
    message: str | None = None


class FieldConfig(Section):
    """A key that is present is a person's decision, even with a null."""

    classification: str | None = None
    pii: bool = False
    description: str = ""
    mask: Mask = None
    approved: bool = False
    by: str = "catalog.yaml"


class DatasetConfig(Section):
    read: ReadConfig = Field(default_factory=ReadConfig)
    plugins: Plugins | None = None
    rules: DatasetRules | None = None
    fields: dict[str, FieldConfig] = {}


class SourceConfig(Section):
    path: str  # for a source of topics, it becomes the URL of their cluster
    kafka: str | None = None
    topics: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = []
    sample_seconds: float = Field(default=30, gt=0, le=3600)
    tenant: Name = DEFAULT_TENANT
    layout: Annotated[str, AfterValidator(checked(_layout))] = AUTO
    include: list[str] = []
    exclude: list[str] = []
    suffixes: Annotated[dict[str, str], AfterValidator(checked(_suffixes))] = {}
    flows: str | dict[str, str] | None = None
    options: dict[str, Any] = {}
    locale: str = "en_US"
    schedule: str | None = None
    timezone: Timezone = "UTC"
    sensor: bool = False
    settle_seconds: float = Field(default=2, ge=0, le=600)
    sample_rows: int = Field(default=SAMPLE_ROWS, ge=100)
    full: bool = False
    plugins: Plugins | None = None
    datasets: dict[str, DatasetConfig] = {}

    @model_validator(mode="before")
    @classmethod
    def _hold_files_or_topics(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        kind, foreign = ("topics", _FOR_FILES) if data.get("kafka") else ("files", _FOR_TOPICS)
        if given := [key for key in foreign if key in data]:
            raise ValueError(f"a source of {kind} has no key '{given[0]}'")
        if data.get("kafka") and not data.get("topics"):
            raise ValueError("give 'topics': their names, or patterns such as 'orders.*'")
        return {**data, "path": KAFKA, "flows": KAFKA} if data.get("kafka") else data


class CustomClassConfig(Section):
    name_pattern: str | None = None
    value_pattern: str | None = None
    words: list[str] = []
    pii: bool = True


class ClassificationConfig(Section):
    threshold: float = Field(default=0.5, gt=0, le=1)
    spacy_model: str | None = None
    exclude: list[str] = []
    custom: dict[ClassName, CustomClassConfig] = {}
    pii: dict[str, bool] = {}

    @property
    def names(self) -> list[str]:
        return sorted({*CLASSIFICATIONS, *self.custom})

    @property
    def personal(self) -> frozenset[str]:
        chosen = {name: custom.pii for name, custom in self.custom.items()} | self.pii
        return frozenset(name for name in self.names if chosen.get(name, name in PERSONAL))


class TargetConfig(Section):
    path: Annotated[str, AfterValidator(_local)]
    key: Annotated[str, AfterValidator(_key_reference)] | None = None
    new_fields: NewFields | None = None
    masks: dict[str, Mask] = {}
    fields: dict[str, dict[str, Mask]] = {}


def _apart(targets: dict[str, TargetConfig]) -> dict[str, TargetConfig]:
    folders = [PurePath(os.path.normpath(target.path)) for target in targets.values()]
    if any(one.is_relative_to(other) for one, other in permutations(folders, 2)):
        raise ValueError("targets need folders of their own, none inside another")
    return targets


class MaskingConfig(Section):
    new_fields: NewFields = "redact"
    masks: dict[str, Mask] = {}
    targets: Annotated[dict[Name, TargetConfig], AfterValidator(_apart)] = Field(
        default_factory=lambda: {"test": TargetConfig(path="masked")}
    )


class Config(Section):
    state: str = ".catalog"
    store: str | None = None
    sources: dict[Name, SourceConfig] = {}
    plugins: Plugins = Field(default_factory=lambda: [PluginConfig(use=name) for name in DEFAULT_PLUGINS])
    classification: ClassificationConfig = Field(default_factory=ClassificationConfig)
    masking: MaskingConfig = Field(default_factory=MaskingConfig)
    registries: dict[Name, RegistryConfig] = {}
    kafka: dict[Name, ClusterConfig] = {}
    openlineage: OpenLineageConfig = Field(default_factory=OpenLineageConfig)
    pipelines: dict[Name, PipelineConfig] = {}
    access: AccessConfig = Field(default_factory=AccessConfig)

    @model_validator(mode="after")
    def _keep_names_apart(self) -> Self:
        """They share the catalog's keys, which ignore letter case, and Dagster's groups."""
        names = Counter(name.casefold() for name in (*self.sources, *self.registries, *self.pipelines))
        if twice := [name for name, uses in names.items() if uses > 1]:
            raise ValueError(f"'{twice[0]}' names more than one source, registry or pipeline")
        return self

    @model_validator(mode="after")
    def _join_the_clusters(self) -> Self:
        confluent = [name for name, registry in self.registries.items() if registry.type == "confluent"]
        for name, cluster in self.kafka.items():
            _check_named(f"kafka.{name}.registry", "confluent registry", cluster.registry, confluent)
        for name, pipeline in self.pipelines.items():
            for role, end in (("input", pipeline.input), ("output", pipeline.output)):
                if end:
                    _check_named(f"pipelines.{name}.{role}.kafka", "cluster", end.kafka, self.kafka)
        for name, source in self.sources.items():
            _check_named(f"sources.{name}.kafka", "cluster", source.kafka, self.kafka)
            if source.kafka:
                source.path = self.kafka[source.kafka].url
        return self

    @model_validator(mode="after")
    def _know_the_classifications(self) -> Self:
        named: dict[str, Any] = {
            "classification.pii": self.classification.pii,
            "masking.masks": self.masking.masks,
        }
        named |= {
            f"masking.targets.{name}.masks": target.masks for name, target in self.masking.targets.items()
        }
        for source_name, source in self.sources.items():
            for pattern, dataset in source.datasets.items():
                given = [field.classification for field in dataset.fields.values() if field.classification]
                named[f"sources.{source_name}.datasets.{pattern}.fields"] = given
        for place, names in named.items():
            for name in names:
                _check_named(place, "classification", name, self.classification.names)
        return self


def _check_named(place: str, kind: str, name: str | None, choices: Collection[str]) -> None:
    try:
        if name is not None:
            check_choice(kind, name, choices)
    except ConfigError as error:
        raise ValueError(f"{place}: {error}") from None


def matching(patterns: Mapping[str, Value], dataset: Dataset) -> list[Value]:
    return [value for pattern, value in patterns.items() if is_called(dataset, pattern)]


def is_called(dataset: Dataset, pattern: str) -> bool:
    """By `customers`, with or without its source, schema and format; wildcards allowed."""
    places = ("", f"{dataset.schema}/", f"{dataset.platform}/{dataset.schema}/")
    names = [
        (place + dataset.name + end).casefold() for place in places for end in ("", f".{dataset.format}")
    ]
    return pattern.casefold() in names or any(fnmatchcase(name, pattern.casefold()) for name in names)


def unmatched(named: Mapping[str, Iterable[str]], datasets: Sequence[Dataset]) -> Iterator[str]:
    """Warnings for dataset patterns and their fields. A mistyped one would leave a field in the clear."""
    for pattern, paths in named.items():
        found = [dataset for dataset in datasets if is_called(dataset, pattern)]
        if not found:
            yield f"no dataset is called {pattern}"
        for path in paths if found else ():
            if not any(parse_path(path) in dataset.fields for dataset in found):
                yield f"{pattern} has no field {path}"
