"""Quality metrics for each field, and the rule that they reveal no personal value."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from catalog_pipeline.detect import Detector
from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import NUMERIC, PERSON, UNCERTAIN, Field
from catalog_pipeline.model.paths import DOCUMENT
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.stats.describing import spelling_of
from catalog_pipeline.stats.profile import VALUE_BEARING, Profile


class Metrics:
    """Counts, lengths and distributions: of the sample, or of everything."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        leaves = dataset.leaves
        profiles = [Profile(node.type, spelling_of(node), reveal=may_reveal(node)) for node in leaves]
        read_again = snapshot.full and snapshot.sample.records < dataset.rows
        for batch in snapshot.everything() if read_again else [snapshot.sample]:
            for node, profile in zip(leaves, profiles, strict=True):
                profile.add(with_absent_as_null(node, batch))
        for node, profile in zip(leaves, profiles, strict=True):
            node.metrics.update(profile.metrics(), scope="sample" if dataset.sampled else "all")
            if may_reveal(node) and quotes_a_stray(node.metrics, self._detector):
                withhold_values(node)


def quotes_a_stray(metrics: Mapping[str, Any], detector: Detector) -> bool:
    """One email in a column of remarks may be just the value that a metric shows."""
    shown = [str(value) for value in (*map(metrics.get, ("min", "max")), *metrics.get("values", ()))]
    return bool(find_strays(pa.array(shown)).found) or any(map(detector.spans, shown))


def may_reveal(node: Field) -> bool:
    """Values are shown only of a field that was examined and is clearly not personal."""
    if node.pii or "pii" not in node.properties or node.get("embedded") or node.get("strays"):
        return False
    if node.get("mask") not in (None, "keep") or node.needs_approval:
        return False
    if PERSON in (node.origin("pii"), node.origin("classification")):
        return True
    is_doubtful = node.classification is None and node.verdict.score >= UNCERTAIN[0]
    return node.type in NUMERIC or not (is_doubtful or node.path[0] == DOCUMENT)


def withhold_values(node: Field) -> None:
    node.metrics = {name: value for name, value in node.metrics.items() if name not in VALUE_BEARING}
    if "estimated" in node.metrics:
        node.metrics["estimated"] = [name for name in node.metrics["estimated"] if name not in VALUE_BEARING]


def with_absent_as_null(node: Field, batch: Batch) -> pa.Array:
    values = batch.column(node.path)
    absent = 0 if node.repeated or node.path[0] == DOCUMENT else batch.records - len(values)
    return pa.concat_arrays([values, pa.nulls(absent, pa.string())]) if absent > 0 else values
