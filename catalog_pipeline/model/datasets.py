"""Datasets, and what can go wrong with their files."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from catalog_pipeline.model.errors import InputError, root_cause, safe_message
from catalog_pipeline.model.fields import Described, Field, FieldType
from catalog_pipeline.model.paths import KEY, FieldPath
from catalog_pipeline.model.row_labels import RowLabels

MAIN_SCHEMA = "main"
TOPIC_FORMAT = "kafka"

DatasetKind = Literal["files", "topic", "subject"]


@dataclass(frozen=True, order=True)
class Problem:
    """A file, or a folder, that was not read or not copied."""

    file: str
    message: str
    transient: bool = False  # the same input may succeed later

    @classmethod
    def of(cls, file: str, error: Exception) -> "Problem":
        error = root_cause(error)
        passing = (
            error.transient if isinstance(error, InputError) else isinstance(error, OSError | MemoryError)
        )
        return cls(file, safe_message(error), passing)


@dataclass(frozen=True)
class Check:
    """The result of a quality rule or a safety check. The message quotes no value."""

    name: str
    passed: bool
    message: str


@dataclass
class Dataset(Described):
    """A group of files that share a folder, a name stem and a format, even if their fields differ."""

    platform: str
    schema: str
    name: str
    format: str
    fields: dict[FieldPath, Field] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # how its files are read
    files: list[str] = field(default_factory=list)
    modified: float | None = None  # when the newest file was written, in seconds since the epoch
    rows: int = 0  # the records that were read
    sampled: bool = False  # there are more
    checks: list[Check] = field(default_factory=list)
    version: int = 0  # in the catalog; 0 until it is stored

    @classmethod
    def with_id(cls, id: str) -> "Dataset":
        """Return a dataset of files that has this id, and no fields."""
        platform, _, rest = id.partition("/")
        schema, _, file = rest.rpartition("/")
        name, _, format = file.rpartition(".")
        return cls(platform, schema, name, format)

    def editable(self) -> Self:
        """Return a copy whose fields can be given other properties and metrics, cheaply."""
        fields = {path: replace(node, properties=dict(node.properties)) for path, node in self.fields.items()}
        return replace(self, fields=fields)

    @property
    def id(self) -> str:
        return f"{self.platform}/{self.schema}/{self.name}.{self.format}"

    @property
    def key(self) -> str:
        """Return the id in lower case, since partners are careless of letter case in file names."""
        return self.id.casefold()

    @property
    def kind(self) -> DatasetKind:
        """Return what the dataset stands for. This is known even after its source has been removed."""
        return "topic" if self.format == TOPIC_FORMAT else "files"

    @property
    def leaves(self) -> list[Field]:
        return [node for node in self.fields.values() if node.is_leaf]

    def leaves_in(self, path: FieldPath) -> list[Field]:
        return [leaf for leaf in self.leaves if leaf.path[: len(path)] == path]

    @property
    def embedded(self) -> dict[FieldPath, str | RowLabels]:
        """Return how each opened field is read: in the language of its documents, or by its rows' labels."""
        opened = (node for node in self.fields.values() if node.is_opened)
        return {node.path: RowLabels.of(node) or node.get("embedded") for node in opened}

    def field_at(self, path: FieldPath) -> Field:
        """Return the leaf at a path, adding it and its ancestors if they are missing."""
        for depth in range(1, len(path)):
            kind = FieldType.MAP if path[depth] == KEY else FieldType.RECORD
            self.fields.setdefault(path[:depth], Field(path[:depth], kind))
        return self.fields.setdefault(path, Field(path))

    def put(self, node: Field) -> None:
        self.field_at(node.path)
        self.fields[node.path] = node
