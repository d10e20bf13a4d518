"""The transform `mask: personal`, which masks all that is found in the events."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.events.fields import leaves, type_at, without_lists
from catalog_pipeline.events.personal.examination import Examination
from catalog_pipeline.events.personal.tracker import Mark, Tracker
from catalog_pipeline.events.personal.verdicts import ENCRYPTED, nearest
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.transforms.constraints import EventConstraints
from catalog_pipeline.events.transforms.draws import persons_in
from catalog_pipeline.events.transforms.edits import as_list
from catalog_pipeline.events.transforms.masks import mask
from catalog_pipeline.events.transforms.steps import Step, each_value
from catalog_pipeline.formats.arrow.text import from_text, to_text
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.masks.categories import is_category
from catalog_pipeline.masks.schema_rules import SPELLED_OUT
from catalog_pipeline.masks.spans import replace_spans
from catalog_pipeline.model.batches import ValueEvents
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import PERSON, Field, FieldType, Property
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, overlap, show_path
from catalog_pipeline.model.span_table import SpanTable
from catalog_pipeline.model.transform_specs import PERSONAL
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.people.personal_values import MAILBOX
from catalog_pipeline.people.persons import identities
from catalog_pipeline.schemas.conformer import conformer

_REDACT = MaskRule("redact")


def personal_steps(
    options: Any, type: EventType, earlier: Sequence[Step], surroundings: Surroundings, tracker: Tracker
) -> list[Step]:
    """Return the steps. They keep the events' type, except for an enum whose symbols are people.

    Fields that are named beside `personal` are masked first, and so is a field of that very name.
    """
    given = [name for name in as_list(options) if name != PERSONAL or name in type.members]
    cleared = {
        each.path: True for each in tracker.verdicts.decisions if each.name == "pii" and not each.value
    }
    named = {leaf.origin for step in earlier for path, leaf in leaves(step.type) if path in step.masked}
    # The fields that hold the input's own values, and of which nothing else has been said.
    untouched = {
        path: (leaf, leaf.origin.path or (VALUE,))
        for path, leaf in leaves(type)
        if leaf.origin and leaf.is_intact and leaf.origin not in named
        if not (
            tracker.is_kept(path) or tracker.is_kept(leaf.origin.path) or nearest(cleared, leaf.origin.path)
        )
    }
    known = [path for path, (_, source) in untouched.items() if tracker.verdicts.of(source)]
    people = [
        show_path(path)
        for path, (leaf, _) in untouched.items()
        if leaf.kind is Kind.ENUM and not SCREEN.passes_as_symbols([*leaf.symbols])
        if path in known or surroundings.classify({path: (leaf, pa.array(leaf.symbols))})[path].pii
    ]
    keys = [path for path in _encrypted_keys(type, surroundings) if not tracker.is_kept(path)]
    by_name = [*given, *people, *map(show_path, keys)]
    steps = [mask(by_name, type, surroundings)] if by_name else []
    masking = _PersonalMasking(steps[0].type if steps else type, surroundings, tracker)
    return [*steps, Step(masking.type, masking.apply, masked=known)]


def _encrypted_keys(type: EventType, surroundings: Surroundings) -> Iterator[FieldPath]:
    """Yield the keys of the maps under an ENCRYPT rule, which an examination might take for field names."""
    for path in (path for path, _ in leaves(type) if path[-1] == KEY):
        origin = without_lists(type_at(type, path[:-1])).origin
        source = origin and (*(origin.path or (VALUE,)), KEY)
        if source and any(overlap(source, each) for each in surroundings.encrypted):
            yield path


class _PersonalMasking:
    def __init__(self, type: EventType, surroundings: Surroundings, tracker: Tracker) -> None:
        self._surroundings, self._tracker, self._leaves = surroundings, tracker, dict(leaves(type))
        self._masker, self._constraints = surroundings.masker(), EventConstraints(surroundings)
        self.type = _changed(type)
        self._conforming = each_value(self.type, conformer(self.type))

    def apply(self, events: Events, reject: OnReject) -> Events:
        tracker = self._tracker
        examination = tracker.examine(events)
        marks = {path: each for path, each in tracker.marks.items() if each.is_computed or not each.is_stray}
        closed = {path[:depth] for path in marks if not tracker.is_kept(path) for depth in range(len(path))}
        columns = {}
        for path in examination.chunk.leaves():
            node = examination.dataset.fields.get(path)
            if tracker.is_kept(path) or (node and node.is_opened):
                continue
            if node and (mark := nearest(marks, path)):
                columns[path] = self._masked(events, examination, node, self._rule(node, mark))
            elif node is None or (path in closed and node.is_leaf):  # what it holds could not be examined
                columns[path] = self._masked(events, examination, node or Field(path), _REDACT)
        for node in examination.searched():
            is_due = node.path not in columns and not tracker.is_settled(node.path)
            if is_due and (new := self._without_strays(examination, node)) is not None:
                columns[node.path] = new
        examination.chunk.replace(columns)
        tracker.settle(columns)
        return self._conforming.apply(ValueEvents(self.type, examination.records, events.positions), reject)

    def _rule(self, node: Field, mark: Mark) -> MaskRule:
        own = node.get("mask")
        rule = MaskRule.parse(own) if own else self._surroundings.mask_for(node.classification)
        rule = MaskRule() if rule.method == "keep" else rule
        # The mask of another kind could keep what the value was computed from.
        if mark.is_computed and (mark.is_stray or node.classification != mark.source.classification):
            rule = _REDACT
        if node.get(ENCRYPTED) and (rule.method != "default" or node.classification == "FREE_TEXT"):
            rule = _REDACT
        return rule

    def _masked(self, events: Events, examination: Examination, node: Field, rule: MaskRule) -> pa.Array:
        chunk, node, persons = examination.chunk, self._constrained(node), None
        if node.type is FieldType.ENUM and rule.method in (*SPELLED_OUT, "redact", "scrub"):
            rule = MaskRule()  # it stays one of its symbols
        if is_category(node, rule):
            persons = persons_in(events, identities(examination.dataset, node))[chunk.rows(node.path).records]
        values, leaf = chunk.column(node.path), self._leaves.get(node.path)
        # Python holds such numbers in 64 bits, whose digits are not those of their column.
        is_short = leaf is not None and leaf.kind is Kind.FLOAT32
        values = to_text(from_text(values, pa.float32())) if is_short else values
        masked = self._masker.mask(values, node, rule, persons).values
        if masked.null_count > values.null_count:  # to a chunk, a null means "leave as it was"
            raise InputError(f"the mask of {show_path(node.path)} did not give a value for each value")
        return to_text(from_text(masked, pa.float32()).cast(pa.float64())) if is_short else masked

    def _without_strays(self, examination: Examination, node: Field) -> pa.Array | None:
        column, found = examination.strays(node.path)
        if not found:
            return None
        texts = column.texts.take(to_arrow(np.array(list(found), np.int64))).to_pylist()
        spans = [(row, *each[:2], each.origin.kind) for row, own in enumerate(found.values()) for each in own]
        rows, starts, ends, kinds = zip(*spans, strict=True)
        table = SpanTable(np.array(rows), np.array(starts), np.array(ends), np.array(kinds, object))
        new = replace_spans(texts, table, self._masked_as, self._constrained(node))
        return column.rebuilt(dict(zip(found, new, strict=True)))

    def _masked_as(self, kind: str | None, texts: list[str]) -> list[str]:
        kind = "USERNAME" if kind == MAILBOX else kind
        node = Field((), properties={"classification": Property(kind, PERSON)})
        rule = self._surroundings.mask_for(kind)
        rule = MaskRule() if rule.method in ("keep", "scrub") else rule
        return list(self._masker.mask(pa.array(texts, pa.string()), node, rule).values.to_pylist())

    def _constrained(self, node: Field) -> Field:
        leaf = self._leaves.get(node.path)
        return node if leaf is None or leaf.kind is Kind.ANY else self._constraints.applied(node, leaf, leaf)


def _changed(type: EventType) -> EventType:
    """Return the type with nothing intact, so that no writer takes a value from the input."""
    members = {name: _changed(member) for name, member in type.members.items()}
    return replace(type, members=members, item=type.item and _changed(type.item)).replacing(type)
