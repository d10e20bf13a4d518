"""Quality metrics for each field, and the rule that they reveal no personal value."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from catalog_pipeline.detect import Detector
from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.formats.encodings import unpack
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.derivations import DERIVED
from catalog_pipeline.model.fields import NUMERIC, PERSON, SCRUBBED, UNCERTAIN, Field
from catalog_pipeline.model.paths import DOCUMENT, FieldPath
from catalog_pipeline.model.remarks import is_remark
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.stats.field_types import reading_of, spelling_of
from catalog_pipeline.stats.profile import Profile, without_values
from catalog_pipeline.stats.value_shapes import value_shapes

KNOWN_VALUES = "known_values"  # the property of a kept field that lists the kinds of known values in it

_DIGEST = re.compile(r"[0-9a-f]{32}", re.I)


class Metrics:
    """Counts, lengths and distributions: of the sample, or of everything."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        found = {node.path: _measured_before(node, snapshot.sample) for node in dataset.leaves}
        if missing := [node for node in dataset.leaves if found[node.path] is None]:
            read_again = snapshot.full and snapshot.sample.records < dataset.rows
            found |= _measure(missing, snapshot.everything() if read_again else [snapshot.sample])
        for node in dataset.leaves:
            node.metrics.update(found[node.path] or {}, scope="sample" if dataset.sampled else "all")
            node.metrics["shapes"] = value_shapes(snapshot.sample.column(node.path))
            if not may_reveal(node) or quotes_a_stray(node.metrics, self._detector):
                withhold_values(node)


def _measured_before(node: Field, sample: Batch) -> dict[str, Any] | None:
    measured = sample.measured.get(node.path)
    if measured and measured.reading == reading_of(node) and (measured.has_values or not may_reveal(node)):
        return measured.metrics
    return None


def _measure(leaves: list[Field], batches: Iterable[Batch]) -> dict[FieldPath, dict[str, Any]]:
    profiles = {node.path: Profile(node.type, spelling_of(node), reveal=may_reveal(node)) for node in leaves}
    for batch in batches:
        for node in leaves:
            profiles[node.path].add(batch.with_absent_as_null(node))
    return {path: profile.metrics() for path, profile in profiles.items()}


def quotes_a_stray(metrics: Mapping[str, Any], detector: Detector) -> bool:
    """Return whether a metric shows a personal value, as the one email in a column of remarks may.

    A digest counts as one, since it may be that of an address which no sample holds.
    """
    if not (shown := with_decoded(shown_values(metrics))):
        return False
    has_digest = any(map(_DIGEST.search, shown))
    return has_digest or bool(find_strays(pa.array(shown)).found) or any(map(detector.spans, shown))


def shown_values(metrics: Mapping[str, Any]) -> list[str]:
    values = (*map(metrics.get, ("min", "max")), *metrics.get("values", ()))
    return [str(value) for value in values if value is not None]


def with_decoded(texts: list[str]) -> list[str]:
    """Return the texts, and after them what is encoded in any."""
    unpacked = unpack(pa.array(texts, pa.string()))
    decoded = unpacked.texts.drop_null().to_pylist() if unpacked else []
    return [*texts, *decoded, *(unquote(text) for text in texts if "%" in text)]


def may_reveal(node: Field) -> bool:
    """Return whether a field's values may be shown: it was examined, and is clearly not personal."""
    if node.pii or "pii" not in node.properties or node.get("embedded") or node.get("strays"):
        return False
    if node.get(KNOWN_VALUES) or node.get(SCRUBBED):
        return False
    if node.get("mask") not in (None, "keep") or node.needs_approval:
        return False
    if node.origin(DERIVED) == DERIVED and node.origin("pii") != PERSON:
        return False
    if PERSON in (node.origin("pii"), node.origin("classification")):
        return True
    is_doubtful = node.classification is None and node.verdict.score >= UNCERTAIN[0]
    return node.type in NUMERIC or not (
        is_doubtful or node.path[0] == DOCUMENT or is_remark(node.path, node.repeated)
    )


def withhold_values(node: Field) -> None:
    node.metrics = without_values(node.metrics)
