"""Classifies each field by its name, values and neighbours, and notes the kinds of values inside it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice

import pyarrow as pa

from catalog_pipeline.detect import Detector, Verdict
from catalog_pipeline.detect.counters import is_counter
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import UNCERTAIN, FieldType, Property
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.snapshots import Batch, Snapshot

EXCLUSION = "exclusion"

_EXCLUDED = Verdict(None, 0.0, ("excluded in catalog.yaml",))
_OPENED = Verdict(None, 0.0, ("the fields inside its cells are classified",))

_FILES_ALONE = 10  # the newest
_TELLING_VALUES = 3
_TELLING = re.compile(r"[^\W\d_]{2}|^\+|\d[ )]\d{3}|\d-\d{4}")


@dataclass
class Classification:
    """Classifies fields by name, values and neighbours."""

    detector: Detector
    exclude: Sequence[str] = ()

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        columns = [
            Column(node.path, node.type, snapshot.sample.column(node.path), node.get("label") or "")
            for node in dataset.leaves
            if not node.is_opened
        ]
        verdicts = self.detector.classify(columns, dataset.name)
        undecided = [column for column in columns if verdicts[column.path].classification is None]
        verdicts |= self._file_by_file(undecided, snapshot.sample)
        verdicts |= {node.path: _EXCLUDED for node in dataset.leaves if self._is_excluded(node.path)}
        for node in dataset.leaves:
            verdict = verdicts.get(node.path, _OPENED)
            origin = EXCLUSION if verdict is _EXCLUDED else "classification"
            found = Property(verdict.classification, origin, verdict.score, verdict.evidence)
            node.set("classification", found)
        for column in columns:
            if kinds := self.detector.contents(column, verdicts[column.path]):
                dataset.fields[column.path].set("contains", Property(kinds, "classification"))
            if verdicts[column.path].classification is None and _counts_rows(column, snapshot.sample):
                dataset.fields[column.path].set("counter", Property(True, "classification"))

    def _file_by_file(self, columns: list[Column], sample: Batch) -> dict[FieldPath, Verdict]:
        """Classify each of the newest files alone, since the others' values could outvote its names."""
        found = {}
        for stretches in sample.files[-_FILES_ALONE:] if len(sample.files) > 1 else ():
            own = (
                Column(column.path, FieldType.STRING, column.values[stretches[column.path]])
                for column in columns
                if column.path in stretches and column.path not in found
            )
            for path, verdict in self.detector.classify([c for c in own if _is_telling(c.values)]).items():
                if verdict.classification and verdict.score >= UNCERTAIN[1]:
                    found[path] = replace(verdict, evidence=("in one of the files", *verdict.evidence))
        return found

    def _is_excluded(self, path: FieldPath) -> bool:
        return any(fnmatchcase(show_path(path).casefold(), pattern.casefold()) for pattern in self.exclude)


def _counts_rows(column: Column, sample: Batch) -> bool:
    if column.type != FieldType.INTEGER:
        return False
    present = column.values.drop_null()
    # A sample without records holds distinct values, and hides the repeats.
    return is_counter(column, has_repeats=not sample.records or len(present.unique()) < len(present))


def _is_telling(values: pa.Array) -> bool:
    """Return whether the values can be judged alone. Plain numbers, dates and a value or two cannot."""
    # In Python: RE2 takes longer to compile a class of letters than this takes to search.
    telling = filter(_TELLING.search, values[:200].unique().drop_null().to_pylist())
    return len([*islice(telling, _TELLING_VALUES)]) == _TELLING_VALUES
