"""Gathers a bounded sample of a dataset, and describes its fields from it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from catalog_pipeline.crawl.layout import partitions
from catalog_pipeline.detect import looks_personal
from catalog_pipeline.formats.base import Chunk, ReadOptions
from catalog_pipeline.model.columns import Gathered, Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.limits import MAX_FIELDS
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.stats.describing import describe_fields

SAMPLE_BYTES = 32 << 20
# Past the sample, a full read still gathers this many values of a rare field.
_RARE_VALUES = 1000


def read_options(dataset: Dataset, chunk_records: int | None = None) -> ReadOptions:
    declared = [node for node in dataset.fields.values() if node.get("declared")]
    return ReadOptions(looks_personal, dataset.settings, declared, chunk_records)


def spread(files: Sequence[str], most: int) -> list[str]:
    """At most so many of the files, evenly from the first to the last."""
    if len(files) <= most:
        return list(files)
    return [files[round(step * (len(files) - 1) / (most - 1))] for step in range(most)]


def partition_columns(file: str, chunk: Chunk) -> dict[FieldPath, pa.Array]:
    """The values in a file's Hive folders, as columns of the records that lack them."""
    return {
        (key,): pa.repeat(pa.scalar(value, pa.string()), chunk.records)
        for key, value in partitions(file).items()
        if (key,) not in chunk.leaves()
    }


@dataclass
class _Part:
    """What was taken from one file."""

    records: int = 0
    size: int = 0
    pieces: list[tuple[FieldPath, Leaf, pa.Array]] = field(default_factory=list)


class Sampler:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.records_read = 0
        self.cut_short = False
        self.warnings: list[str] = []
        self._parts: dict[str, _Part] = {}

    @property
    def records(self) -> int:
        return sum(part.records for part in self._parts.values())

    @property
    def size(self) -> int:
        return sum(part.size for part in self._parts.values())

    def add(
        self,
        file: str,
        chunks: Iterator[Chunk],
        records: int,
        size: int = SAMPLE_BYTES,
        read_on: bool = False,
    ) -> None:
        """Take the head of a file. If the file turns out to be broken, nothing of it is kept."""
        part, read, cut_short = _Part(), 0, False
        values: Counter[FieldPath] = Counter()
        for chunk in chunks:
            is_past = chunk.records > 0 and (part.records >= records or part.size >= size)
            cut_short |= is_past
            if is_past and not read_on:
                break
            read += chunk.records
            part.records += 0 if is_past else chunk.records
            for path, leaf, column in _columns(file, chunk, values if is_past else None):
                part.pieces.append((path, leaf, column))
                part.size += column.nbytes
                values[path] += len(column) - column.null_count
            if len(values) > MAX_FIELDS:
                raise InputError(f"it has more than {MAX_FIELDS:,} fields")
        self._parts[file] = part
        self.records_read += read
        self.cut_short |= cut_short

    def describe(self, modified: Callable[[str], float] = lambda _: 0) -> Batch:
        """Bring the dataset's fields in line with the sample, and give the sample."""
        gathered: Gathered = {}
        ends: Counter[FieldPath] = Counter()
        stretches: dict[str, dict[FieldPath, slice]] = {}
        for file in sorted(self._parts):
            starts = ends.copy()
            for path, leaf, column in self._parts[file].pieces:
                gathered.setdefault(path, []).append((leaf, column))
                ends[path] += len(column)
            stretches[file] = {path: slice(starts[path], ends[path]) for path in ends - starts}
        dataset = self.dataset
        dataset.fields = {path: node for path, node in dataset.fields.items() if node.get("declared")}
        columns, self.warnings = describe_fields(dataset, gathered)
        for key in {key for file in self._parts for key in partitions(file)}:
            dataset.field_at((key,)).set("partition", Property(True, "crawl"))
        return Batch(self.records, columns, [stretches[file] for file in sorted(stretches, key=modified)])


def _columns(
    file: str, chunk: Chunk, values: Counter[FieldPath] | None
) -> Iterator[tuple[FieldPath, Leaf, pa.Array]]:
    """A chunk's columns or, given the values counted so far, just the values of the rare ones."""
    for path, leaf in chunk.leaves().items():
        if values is None:
            yield path, leaf, chunk.column(path)
        elif values[path] < _RARE_VALUES:
            yield path, leaf, chunk.column(path).drop_null()[:_RARE_VALUES]
    if values is None:
        for path, column in partition_columns(file, chunk).items():
            yield path, Leaf(None), column
