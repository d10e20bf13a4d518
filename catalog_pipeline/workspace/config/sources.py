"""The `sources` section, and the patterns by which it names datasets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from catalog_pipeline.formats.registry import choose, scanned_formats
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.limits import SAMPLE_ROWS
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.sources.databases.urls import is_database
from catalog_pipeline.sources.files.layout import AUTO, compile_template
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.workspace.config.http import HttpConfig
from catalog_pipeline.workspace.config.masking import Mask
from catalog_pipeline.workspace.config.pgp import SourcePgp
from catalog_pipeline.workspace.config.read_settings import ReadConfig
from catalog_pipeline.workspace.config.rules import DatasetRules
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT, Name, Section, Timezone, checked
from catalog_pipeline.workspace.config.storage import ReadPath, Storage, settings_of

_FOR_FILES = (
    "path",
    "layout",
    "include",
    "suffixes",
    "connector",
    "flows",
    "options",
    "settle_seconds",
    "http",
    "storage",
    "pgp",
)
_FOR_TOPICS = ("topics", "sample_seconds")

Value = TypeVar("Value")
TableFormat = Literal["parquet", "csv"]


def _layout(layout: str) -> str:
    if layout != AUTO:
        compile_template(layout)
    return layout


def _suffixes(suffixes: dict[str, str]) -> dict[str, str]:
    return {"." + end.lower().lstrip("."): _format(name) for end, name in suffixes.items()}


def _format(name: str) -> str:
    return choose("format", name, ((each, each) for each in sorted(scanned_formats())))


def _key_name(name: str) -> str:
    if "." not in name.strip("."):
        raise ValueError("give a dataset and its field, such as holders.passport")
    return name


class PluginConfig(Section):
    use: str
    options: dict[str, Any] = {}


Plugins = list[
    Annotated[PluginConfig, BeforeValidator(lambda spec: {"use": spec} if isinstance(spec, str) else spec)]
]


class FieldConfig(Section):
    """A person's decisions about one field. A key that is present counts, even if it is null."""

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
    references: dict[str, Annotated[str, AfterValidator(_key_name)]] = {}


class DatabaseConfig(Section):
    copies: TableFormat = "parquet"
    views: bool = False


class SourceConfig(Section):
    path: ReadPath  # for a source of topics, it becomes the URL of their cluster
    storage: Storage = {}
    pgp: SourcePgp | None = None
    http: HttpConfig | None = None
    database: DatabaseConfig | None = None
    kafka: str | None = None
    topics: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = []
    sample_seconds: float = Field(default=30, gt=0, le=3600)
    tenant: Name = DEFAULT_TENANT
    layout: Annotated[str, AfterValidator(checked(_layout))] = AUTO
    include: list[str] = []
    exclude: list[str] = []
    suffixes: Annotated[dict[str, str], AfterValidator(checked(_suffixes))] = {}
    connector: str | None = None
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
        if data.get("connector") and data.get("flows"):
            raise ValueError("give 'connector' or 'flows', not both")
        if data.get("kafka") and not data.get("topics"):
            raise ValueError("give 'topics': their names, or patterns such as 'orders.*'")
        return {**data, "path": "kafka"} if data.get("kafka") else data

    @model_validator(mode="after")
    def _suit_http(self) -> Self:
        if self.http and not self.path.lower().startswith(("http://", "https://")):
            raise ValueError("'http' needs a 'path' that starts with http:// or https://")
        if self.http and self.http.endpoints:
            if self.sensor:
                raise ValueError("an endpoint cannot tell a sensor that it changed: give 'schedule'")
            self.layout = "{dataset}.jsonl"  # so that `sales_2025` and `sales_2026` stay apart
        return self

    @model_validator(mode="after")
    def _suit_database(self) -> Self:
        if self.database and not is_database(self.path):
            raise ValueError("'database' needs a 'path' that is the URL of one, such as postgresql://...")
        if self.sensor and is_database(self.path) and not (self.connector or self.flows):
            raise ValueError("a database cannot tell a sensor that it changed: give 'schedule'")
        return self

    def settings(self, section: str, folder: Path) -> Settings:
        """Return how `path` is reached. `section` names the source in errors; paths start at `folder`."""
        if self.http:
            return Settings(http=partial(self.http.settings, f"{section}.http", folder))
        return settings_of(self.storage, section, folder)


def matching(patterns: Mapping[str, Value], dataset: Dataset) -> list[Value]:
    return [value for pattern, value in patterns.items() if is_called(dataset, pattern)]


def is_called(dataset: Dataset, pattern: str) -> bool:
    """Return whether a pattern names the dataset, with or without its source, schema and format."""
    names, pattern = (
        _names(dataset.platform, dataset.schema, dataset.name, dataset.format),
        pattern.casefold(),
    )
    has_wildcard = "*" in pattern or "?" in pattern or "[" in pattern
    return pattern in names or (has_wildcard and any(fnmatchcase(name, pattern) for name in names))


@lru_cache(maxsize=10_000)  # each dataset is held against each pattern
def _names(platform: str, schema: str, name: str, format_name: str) -> set[str]:
    places = ("", f"{schema}/", f"{platform}/{schema}/")
    return {(place + name + end).casefold() for place in places for end in ("", f".{format_name}")}


def unmatched(named: Mapping[str, Iterable[str]], datasets: Sequence[Dataset]) -> Iterator[str]:
    """Yield a warning for each pattern or field that matches nothing, as a typo may leave data unmasked."""
    for pattern, paths in named.items():
        found = [dataset for dataset in datasets if is_called(dataset, pattern)]
        if not found:
            yield f"no dataset is called {pattern}"
        for path in paths if found else ():
            if not any(parse_path(path) in dataset.fields for dataset in found):
                yield f"{pattern} has no field {path}"
