"""A dataset's data, as plugins see it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from catalog_pipeline.model.buffers import Ints
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

NO_VALUES = pa.nulls(0, pa.string())


class Measured(NamedTuple):
    """A field's metrics over all of a dataset."""

    reading: object  # how its text was read; they hold only while the field is read so
    has_values: bool  # the metrics that show values are among them
    metrics: dict[str, Any]


class Part(NamedTuple):
    """One chunk of a sample, with what tells the values of one record or list item."""

    records: int
    spans: dict[FieldPath, slice]  # its stretch of each column
    rows: Mapping[FieldPath, tuple[Ints, Ints]]  # as `Chunk.rows`, unless a leaf has a value for each record
    parents: Ints


@dataclass
class Batch:
    """Some records as leaf columns of text. A nested column is not aligned with the others."""

    records: int = 0
    columns: dict[FieldPath, pa.Array] = field(default_factory=dict)

    # In the sample of a full crawl, the metrics that were taken over all records.
    measured: dict[FieldPath, Measured] = field(default_factory=dict)
    # In a sample, the first chunks of each file.
    parts: list[Part] = field(default_factory=list, repr=False, compare=False)

    def column(self, path: FieldPath) -> pa.Array:
        return self.columns.get(path, NO_VALUES)

    def with_absent_as_null(self, node: Field) -> pa.Array:
        values = self.column(node.path)
        absent = 0 if node.repeated or node.path[0] == DOCUMENT else self.records - len(values)
        return pa.concat_arrays([values, pa.nulls(absent, pa.string())]) if absent > 0 else values


@dataclass
class Snapshot:
    sample: Batch
    everything: Callable[[], Iterator[Batch]]  # streams all of the dataset's files
    full: bool = False  # the user asked for metrics over everything
    is_personal: Callable[[str], bool] | None = None  # the source's test of keys, as in `ReadOptions`
