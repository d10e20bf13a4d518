"""Classifies fields by values that lie past the crawl's sample."""

from contextlib import redirect_stderr, redirect_stdout
from copy import deepcopy
from dataclasses import replace
from io import StringIO

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.columns import Gathered
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf
from catalog_pipeline.model.fields import EARLIER, UNCERTAIN, Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.loader import MEASURING_PLUGINS
from catalog_pipeline.stats.field_types import describe_fields
from catalog_pipeline.stats.value_shapes import value_shapes

ORIGIN = "masking"

_TEXT_TYPES = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)
_PAST_THE_SAMPLE = "among the distinct values of a whole file"


def examine(
    platform: Platform, decisions_of: DecisionsOf, known: Dataset, late: Gathered
) -> tuple[Dataset, list[FieldPath]]:
    """Run a dataset's own plugins on these values. Return a copy of it, and the fields that they showed."""
    dataset = deepcopy(known)
    sample = Batch(columns=describe_fields(dataset, late)[0])
    for step in platform.steps_of(dataset):
        if step.name not in MEASURING_PLUGINS:
            step.run(
                dataset, Snapshot(sample, lambda: iter([sample]), is_personal=platform.names.is_personal)
            )
    for node in (dataset.fields[path] for path in sample.columns):
        node.metrics["shapes"] = value_shapes(sample.columns[node.path])
        node.set("late", Property(True, ORIGIN))
        # A few values say little about text. A known column of dates or numbers needs no approval.
        is_seen = node.path in known.fields and known.fields[node.path].seen
        if not is_seen and (node.path not in known.fields or node.type in _TEXT_TYPES):
            node.set("new", Property(True, ORIGIN))
    platform.apply_decisions(dataset, decisions_of(dataset))
    return dataset, list(sample.columns)


def judge_again(
    platform: Platform, decisions_of: DecisionsOf, known: Dataset, distinct: Gathered
) -> dict[FieldPath, Field]:
    """Return the fields in which a whole file's distinct values show more than the sample did."""
    # This runs in the process whose output Dagster stores, and a user's plugin may print its sample.
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        dataset, _ = examine(platform, decisions_of, known, distinct)
    found = {}
    for node in (dataset.fields[path] for path in distinct):
        before = known.fields.get(node.path)
        if before is None or not before.seen:
            if node.pii or node.is_opened:
                found[node.path] = node
        elif not before.pii and (revised := _revised(before, node)):
            found[node.path] = revised
    return found


def _revised(before: Field, node: Field) -> Field | None:
    """Return a field of the sample with what was found later. Any file may decide, so it must be sure."""
    if node.pii and node.verdict.score >= UNCERTAIN[1]:
        why = (_PAST_THE_SAMPLE, *node.verdict.evidence)
        node.properties["classification"] = replace(node.verdict, origin=EARLIER, evidence=why)
        return node
    gained = {name: node.properties[name] for name in ("embedded", "holds_names") if node.get(name)}
    if all(map(before.get, gained)):
        return None
    later = {name: replace(found, origin=EARLIER) for name, found in gained.items()}
    return replace(before, properties=before.properties | later | {"late": node.properties["late"]})
