"""A dataset's data, as plugins see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from catalog_pipeline.model.paths import FieldPath

NO_VALUES = pa.nulls(0, pa.string())


@dataclass
class Batch:
    """Some records as leaf columns of text. A nested column is not aligned with the others."""

    records: int = 0
    columns: dict[FieldPath, pa.Array] = field(default_factory=dict)

    # Of a sample from several files: where each file's values lie in the columns, the oldest file first.
    files: list[dict[FieldPath, slice]] = field(default_factory=list)

    def column(self, path: FieldPath) -> pa.Array:
        return self.columns.get(path, NO_VALUES)


@dataclass
class Snapshot:
    sample: Batch
    everything: Callable[[], Iterator[Batch]]  # streams all of the dataset's files
    full: bool = False  # the user asked for metrics over everything
