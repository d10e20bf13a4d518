"""Finds documents and encoded values inside cells, and adds what they hold as nested fields."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import Detector, looks_personal
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.embedded import CellLeaves
from catalog_pipeline.formats.encodings.languages import ENOUGH, LITERALS, languages_of
from catalog_pipeline.masks.defaults import MASKS
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.secrets import mask_secret
from catalog_pipeline.model.columns import Column, Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import CATEGORIES, SCRUBBED, Field, FieldType, Property
from catalog_pipeline.model.limits import MAX_RECORD_VALUES
from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.model.snapshots import Snapshot
from catalog_pipeline.stats.field_types import describe_fields


@dataclass
class Embedded:
    """Opens documents and encoded values in cells as nested fields."""

    detector: Detector

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        pending = dataset.leaves
        for node in pending:
            # A field that a person masks or keeps as a whole stays closed.
            is_closed = node.pii or node.get("mask") or node.get(SCRUBBED)
            if node.type in (FieldType.STRING, FieldType.BYTES) and not is_closed:
                pending += self._open(dataset, node, snapshot)

    def _open(self, dataset: Dataset, node: Field, snapshot: Snapshot) -> list[Field]:
        """Add the fields inside a column's documents, and return their leaves, which may hold more."""
        values = snapshot.sample.column(node.path)
        try:
            languages = languages_of(values)
        except InputError:  # masking refuses the files that hold such cells
            return []
        for language in languages:
            if "+" in language and self._is_masked_whole(node, values):
                break
            if language in LITERALS and self._is_named_as_sensitive(node):
                break
            if (leaves := self._open_as(language, dataset, node, snapshot)) is not None:
                return leaves
        return []

    def _is_masked_whole(self, node: Field, values: pa.Array) -> bool:
        """Return whether encoded values are secrets or identifiers as they stand, whatever they spell."""
        column = Column(node.path, node.type, values, node.get("label") or "")
        name = self.detector.classify([column])[node.path].classification
        return name is not None and MASKS.get(name, mask_identifier) in (mask_identifier, mask_secret)

    def _is_named_as_sensitive(self, node: Field) -> bool:
        """Return whether even the keys and codes in a column may be personal, as in `diagnoses`."""
        column = Column(node.path, node.type, pa.array([], pa.string()), node.get("label") or "")
        name = self.detector.classify([column])[node.path].classification
        return name in CATEGORIES or MASKS.get(name or "") is mask_secret

    def _open_as(
        self, language: str, dataset: Dataset, node: Field, snapshot: Snapshot
    ) -> list[Field] | None:
        """Open a column, or return None if too few of its cells are in this language."""
        values = _within_limit(snapshot.sample.column(node.path), language)
        found = Property(language, "embedded", evidence=(f"the cells hold {language.upper()}",))
        try:
            cells = CellLeaves(values, language, ReadOptions(snapshot.is_personal or looks_personal))
        except InputError:  # past a limit, so masking refuses the files that hold such a cell
            node.set("embedded", found)
            return []
        unparsed, filled = cells.column((TEXT,)), pc.greater(pc.binary_length(values), 0).true_count
        if len(unparsed) - unparsed.null_count > (1 - ENOUGH) * filled:
            return None
        node.set("embedded", found)
        gathered = {
            node.path + path: [(Leaf(leaf.type, leaf.repeated or node.repeated), cells.column(path))]
            for path, leaf in cells.leaves.items()
        }
        columns, _ = describe_fields(dataset, gathered)
        snapshot.sample.columns |= columns
        return [dataset.fields[path] for path in columns if path[-1] != TEXT]


def _within_limit(values: pa.Array, language: str) -> pa.Array:
    """Return the cells that can be opened together. The others become null, and masking examines them."""
    if values.nbytes <= MAX_RECORD_VALUES:
        return values
    counts = pc.binary_length(values)
    if language in ("json", "xml"):
        counts = pc.add(pc.count_substring(values, ","), pc.count_substring(values, "<"))
    fits = pc.less_equal(pc.cumulative_sum(counts.fill_null(0)), MAX_RECORD_VALUES)
    return pc.if_else(fits, values, None)
