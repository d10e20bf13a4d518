"""Finds JSON and XML inside text cells, and adds what they hold as nested fields."""

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import looks_personal
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.embedded import CellLeaves
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.limits import MAX_RECORD_VALUES
from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.stats.field_types import describe_fields

_OPENINGS = {"json": r"^\s*[\[{]", "xml": r"^\s*<"}
_ENOUGH = 0.1  # of the cells that hold text


class Embedded:
    """Opens JSON or XML in text cells as nested fields."""

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        pending = dataset.leaves
        for node in pending:
            # A field that a person masks or keeps as a whole stays closed.
            if node.type in (FieldType.STRING, FieldType.BYTES) and not node.pii and not node.get("mask"):
                pending += self._open(dataset, node, snapshot.sample)

    def _open(self, dataset: Dataset, node: Field, sample: Batch) -> list[Field]:
        """Add the fields inside a column's documents, and return their leaves, which may hold more."""
        values = sample.column(node.path)
        filled = pc.greater(pc.binary_length(values), 0).true_count
        language = _language(values, filled)
        if language is None:
            return []
        found = Property(language, "embedded", evidence=(f"the cells hold {language.upper()}",))
        try:
            cells = CellLeaves(_within_limit(values), language, ReadOptions(looks_personal))
        except InputError:  # past a limit, so masking refuses the files that hold such a cell
            node.set("embedded", found)
            return []
        unparsed = cells.column((TEXT,))
        if len(unparsed) - unparsed.null_count > (1 - _ENOUGH) * filled:
            return []
        node.set("embedded", found)
        gathered = {
            node.path + path: [(Leaf(leaf.type, leaf.repeated or node.repeated), cells.column(path))]
            for path, leaf in cells.leaves.items()
        }
        columns, _ = describe_fields(dataset, gathered)
        sample.columns |= columns
        return [dataset.fields[path] for path in columns if path[-1] != TEXT]


def _within_limit(values: pa.Array) -> pa.Array:
    """Return the cells that can be opened together. The others become null, and masking examines them."""
    if values.nbytes <= MAX_RECORD_VALUES:
        return values
    counts = pc.add(pc.count_substring(values, ","), pc.count_substring(values, "<")).fill_null(0)
    fits = pc.less_equal(pc.cumulative_sum(counts), MAX_RECORD_VALUES)
    return pc.if_else(fits, values, None)


def _language(values: pa.Array, filled: int) -> str | None:
    for language, opening in _OPENINGS.items():
        if filled and pc.match_substring_regex(values, opening).true_count >= _ENOUGH * filled:
            return language
    return None
