"""The sample as rows, in which each value can be put beside the other values of its record."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.person_codes import OWN_CODES
from catalog_pipeline.formats.base import Chunk, ReadOptions
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.formats.row_numbers import NO_ITEM, OUTSIDE, Numbers, RowNumbers, nearest
from catalog_pipeline.masks.defaults import CLASSIFICATIONS
from catalog_pipeline.model.amounts import Amounts, Floats
from catalog_pipeline.model.buffers import Ints, to_arrow
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import NUMERIC, Field, FieldType
from catalog_pipeline.model.paths import DOCUMENT, FieldPath
from catalog_pipeline.model.snapshots import NO_VALUES, Batch

_MOST_ROWS = 4000
_GLANCED = 20  # values


def _may_be_total(node: Field) -> bool:
    """Tell whether a field passes for a code of people only because its numbers differ, as totals do too."""
    return node.verdict.evidence == (OWN_CODES,)


class Sample:
    """The fields of a dataset that have values, and their rows."""

    def __init__(self, dataset: Dataset, batch: Batch, options: ReadOptions, masked: Collection[FieldPath]):
        """`masked` has the fields that some copy masks, besides the personal ones."""
        self._dataset, self._options, self._masked = dataset, options, masked
        self._chunk = _SampleChunk(batch, dataset.fields)
        self.batch = batch
        self.fields = [
            node
            for node in dataset.leaves
            if node.seen and node.path[0] != DOCUMENT and not (node.is_opened or node.get("partition"))
        ]
        self._places = {node.path: place for place, node in enumerate(self.fields)}

    def is_masked(self, node: Field) -> bool:
        is_in_target = any(node.path[: len(path)] == path for path in self._masked)
        return (
            (node.pii and not _may_be_total(node)) or node.get("mask") not in (None, "keep") or is_in_target
        )

    def has_numbers(self, node: Field) -> bool:
        """Tell whether a field holds numbers, perhaps as text with a unit or with leading zeros."""
        if node.type not in (FieldType.STRING, FieldType.MIXED):
            return node.type in NUMERIC
        texts = self.batch.column(node.path).drop_null()[:_MOST_ROWS].unique()[:_GLANCED]
        numbers = Amounts.read(texts, bool(node.get("decimal_comma"))).numbers
        return bool(2 * np.isfinite(numbers).sum() >= len(numbers))

    def is_amount(self, node: Field) -> bool:
        """Tell whether a field holds numbers that count or measure. A key or a postal code does not."""
        is_other = node.classification in CLASSIFICATIONS and node.classification != "SALARY"
        if is_other and not _may_be_total(node):
            return False
        return self.has_numbers(node) and (node.pii or not self.is_key(node))

    def is_key(self, node: Field) -> bool:
        """Tell whether a field names or numbers its records. Small amounts may pass for counters too."""
        if node.get("key") or not node.get("counter"):
            return bool(node.get("key"))
        numbers = np.unique(self.numbers(node))
        steps = np.diff(numbers[~np.isnan(numbers)])
        return bool(not len(steps) or np.median(steps) <= 1)

    def numbers(self, node: Field) -> Floats:
        return Amounts.read(self.batch.column(node.path), bool(node.get("decimal_comma"))).numbers

    def place(self, node: Field) -> int:
        return self._places[node.path]

    def closest(self, node: Field, others: Sequence[Field], most: int) -> list[Field]:
        """Return at most so many of the other fields, those that stand nearest to this one, in order."""
        ranked = sorted(others, key=lambda other: abs(self.place(other) - self.place(node)))
        return sorted([other for other in ranked if other is not node][:most], key=self.place)

    def beside(self, own: Field, others: Sequence[Field], most: int = _MOST_ROWS) -> list[pa.Array]:
        """Return some values of a field, and for each other field its value in the same rows, or null."""
        column, rows = self._numbered(own.path)
        chosen = np.linspace(0, len(column) - 1, min(most, len(column))).round().astype(np.int64)
        columns, rows = [column.take(to_arrow(chosen))], rows.take(chosen)
        for other in others:
            column, theirs = self._numbered(other.path)
            positions = nearest(rows, theirs)
            columns.append(column.take(to_arrow(positions, positions >= 0)))
        return columns

    def _numbered(self, path: FieldPath) -> tuple[pa.Array, RowNumbers]:
        chunk = self._opened if self._dataset.embedded else self._chunk
        chunk = chunk if path in chunk.leaves() else self._chunk
        return chunk.column(path), chunk.rows(path)

    @cached_property
    def _opened(self) -> Chunk:
        try:
            return expanded(self._chunk, self._dataset.embedded, self._options)
        except InputError:  # masking refuses the files that hold such cells
            return self._chunk


class _SampleChunk(Chunk):
    """The numbered chunks of a sample as one chunk, which is only read."""

    def __init__(self, batch: Batch, fields: Mapping[FieldPath, Field]) -> None:
        self.records = sum(part.records for part in batch.parts)
        self._batch, self._fields = batch, fields

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        values = self._batch.column(path)
        spans = (part.spans[path] for part in self._batch.parts if path in part.spans)
        return pa.concat_arrays([NO_VALUES, *(values[span] for span in spans)])

    def rows(self, path: FieldPath) -> RowNumbers:
        found, records, items = [np.zeros((2, 0), np.int64)], 0, 0
        for part in self._batch.parts:
            if path in part.spans:
                flat = np.arange(part.records), np.full(part.records, NO_ITEM)
                own, inside = part.rows.get(path, flat)
                found.append(np.array([np.where(own < 0, OUTSIDE, own + records), _moved(inside, items)]))
            records, items = records + part.records, items + len(part.parents)
        own, inside = np.concatenate(found, axis=1)
        return RowNumbers(own, inside, self._parents)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        raise TypeError("a sample cannot be changed")

    @cached_property
    def _leaves(self) -> dict[FieldPath, Leaf]:
        paths = (path for part in self._batch.parts for path in part.spans if path in self._batch.columns)
        return {path: Leaf(None, self._fields[path].repeated) for path in paths if path in self._fields}

    @cached_property
    def _parents(self) -> Numbers:
        found = np.zeros(0, np.int64)
        for part in self._batch.parts:
            found = np.append(found, _moved(part.parents, len(found)))
        return found


def _moved(items: Ints, count: int) -> Numbers:
    return np.where(items == NO_ITEM, NO_ITEM, items + count)
