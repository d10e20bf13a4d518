"""Quality rules. They read all of a dataset: a rule that held for a sample would say little."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.dates import parse_timestamps
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.model.spellings import to_numbers
from catalog_pipeline.stats.field_types import spelling_of
from catalog_pipeline.stats.hashes import hash_values
from catalog_pipeline.workspace.config.rules import DatasetRules, Range


@dataclass
class _Tally:
    """Counts the values of one field that break one rule."""

    rule: str
    node: Field
    fault: str
    count: Callable[[pa.Array], int] | None = None  # None for uniqueness, which needs all values at once
    broken: int = 0
    hashes: bytearray = field(default_factory=bytearray)  # grows and is sorted in place: 8 bytes a value

    def add(self, batch: Batch) -> None:
        values = batch.with_absent_as_null(self.node)
        if self.count:
            self.broken += self.count(values)
        else:
            self.hashes += hash_values(values).tobytes()

    def check(self) -> Check:
        if self.hashes:
            hashes = np.frombuffer(self.hashes, np.uint64)
            hashes.sort()
            self.broken = int((hashes[1:] == hashes[:-1]).sum())
        return Check(self.rule, not self.broken, f"{self.broken:,} values {self.fault}")


@dataclass
class Rules:
    """Checks the quality rules of catalog.yaml."""

    rules_of: Callable[[Dataset], DatasetRules]

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        rules = self.rules_of(dataset)
        planned = list(_tallies(dataset, rules))
        tallies = [item for item in planned if isinstance(item, _Tally)]
        rows = 0
        if tallies or rules.row_count:
            has_all = not dataset.sampled and snapshot.sample.records == dataset.rows
            for batch in [snapshot.sample] if has_all else snapshot.everything():
                rows += batch.records
                for tally in tallies:
                    tally.add(batch)
        dataset.checks += [item.check() if isinstance(item, _Tally) else item for item in planned]
        if bounds := rules.row_count:
            fits = rows >= bounds.min and (bounds.max is None or rows <= bounds.max)
            dataset.checks.append(Check("row_count", fits, f"{rows:,} rows"))

    def conclude(self, datasets: Sequence[Dataset], _memories: object) -> None:
        """Check freshness for every dataset, unchanged ones too, since files age without changing."""
        for dataset in datasets:
            if (hours := self.rules_of(dataset).freshness_hours) is not None:
                dataset.checks.append(_freshness(dataset, hours))


def _tallies(dataset: Dataset, rules: DatasetRules) -> Iterator[_Tally | Check]:
    for kind in ("required", "unique", "range", "pattern", "allowed"):
        for path in getattr(rules, kind):
            name = f"{kind} {path}"
            node = dataset.fields.get(parse_path(path))
            if node is None or not node.is_leaf:
                yield Check(name, False, "the dataset has no such field")
            else:
                yield _Tally(name, node, *_test(kind, path, node, rules))


def _test(
    kind: str, path: str, node: Field, rules: DatasetRules
) -> tuple[str, Callable[[pa.Array], int] | None]:
    match kind:
        case "required":
            return "are missing", lambda values: len(values) - len(_filled(values))
        case "range":
            return "are out of range", lambda values: _outside(_filled(values), node, rules.range[path])
        case "pattern":
            whole = f"^(?:{rules.pattern[path]})$"
            return "do not match", lambda values: pc.match_substring_regex(_filled(values), whole).false_count
        case "allowed":
            allowed = pa.array(rules.allowed[path], pa.string())
            return "are not allowed", lambda values: pc.is_in(_filled(values), allowed).false_count
    return "repeat an earlier one", None


def _filled(values: pa.Array) -> pa.Array:
    return values.filter(pc.not_equal(pc.utf8_trim_whitespace(values), ""))


def _outside(values: pa.Array, node: Field, bounds: Range) -> int:
    """Count the values outside the range. One that is no number, or no date, counts as outside."""
    inside = pc.is_valid(values)
    for bound, compare in ((bounds.min, pc.greater_equal), (bounds.max, pc.less_equal)):
        if isinstance(bound, str):
            dates = parse_timestamps(values, bool(node.get("day_first")))
            inside = pc.and_(inside, compare(dates, parse_timestamps(pa.array([bound]))[0]))
        elif bound is not None:
            inside = pc.and_(inside, compare(to_numbers(values, spelling_of(node)), bound))
    return len(values) - int(inside.true_count)


def _freshness(dataset: Dataset, most_hours: float) -> Check:
    if dataset.modified is None:
        return Check("freshness", False, "no file has a known time")
    hours = (time.time() - dataset.modified) / 3600
    return Check("freshness", hours <= most_hours, f"the newest file is {hours:,.0f} hours old")
