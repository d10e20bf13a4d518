"""Finds values whose field names are themselves data: key/value pairs, change logs, rows under a header."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.candidates import candidates
from catalog_pipeline.detect.findings import Verdict
from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.neighbours import Subject, weigh_neighbours
from catalog_pipeline.detect.rulebook import BUILT_IN, entries, rules
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.detect.shapes import shapes
from catalog_pipeline.detect.vocabulary import Claim, known_words, split_name
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

_MOST_LABELS, _LONGEST_LABEL = 1000, 80
_FIRST_CELLS = 40  # where a list's own labels are looked for
_TELLING_SHAPE = 0.35
_SCORE = 0.8


def judge_pairs(subjects: Sequence[Subject], dataset: str) -> dict[FieldPath, Verdict]:
    """Return a verdict for each column whose labels show that it holds personal values."""
    kinds: dict[FieldPath, set[str]] = defaultdict(set)
    for labels, values in _partners(subjects):
        kinds[values.path].update(_kinds_beside(labels, values, subjects, dataset))
    for subject in subjects:
        if not (subject.found or kinds[subject.path] or _is_called("labels", subject.path[-1:])):
            kinds[subject.path].update(_kinds_within(subject.sample))
    return {
        path: Verdict("FREE_TEXT", _SCORE, (f"its labels name values of {', '.join(sorted(found))}",))
        for path, found in kinds.items()
        if found
    }


@cache
def _words(part: str) -> frozenset[str]:
    return frozenset(entries(rules("context")["pairs"][part]))


@lru_cache(maxsize=20_000)
def _is_called(part: str, names: FieldPath) -> bool:
    """Return whether a path's end names "labels", as `meta_key` does, or "values", as `value.int` does."""
    words = [word for name in names for word in split_name(name)]
    if part == "values" and words[:1] == ["value"] and len(names) == 1:  # FHIR's `valueDate`
        return words[-1] not in _words("labels") and words[-1] != "count"
    while len(words) > 1 and words[-1] not in _words(part) and words[-1] in _words("endings"):
        words.pop()
    return bool(words) and words[-1] in _words(part) and (len(names) == 1 or _is_called(part, names[:1]))


def _partners(subjects: Sequence[Subject]) -> Iterator[tuple[Subject, Subject]]:
    """Pair each column of labels with each column of values in its record, or with its element's own text."""
    labels: dict[FieldPath, list[Subject]] = defaultdict(list)
    for subject in subjects:
        path = subject.path[1:] if subject.path[:1] == (DOCUMENT,) else subject.path
        for depth in range(len(path)):
            if subject.sample.size and _is_called("labels", path[depth:]):
                labels[path[:depth]].append(subject)
    for subject in subjects if labels else ():
        path = subject.path
        for depth in range(len(path) + 1):
            if path[:depth] in labels and (depth == len(path) or _is_called("values", path[depth:])):
                yield from ((found, subject) for found in labels[path[:depth]] if found is not subject)


def _kinds_beside(labels: Subject, values: Subject, subjects: Sequence[Subject], dataset: str) -> set[str]:
    """Classify each label's values as a column of that name, or the label alone if rows do not line up."""
    keys, cells = labels.sample.rows, values.sample.rows
    lined_up = len(keys) == len(cells)
    columns = []
    for label in pc.unique(labels.sample.all)[:_MOST_LABELS].to_pylist():
        if _claimed(label, Claim.MAYBE if lined_up else Claim.QUALIFIED):
            own = Sample(Column((), FieldType.STRING, _where(keys, label, cells) if lined_up else cells[:0]))
            header = read_name(label)
            if own.size or not lined_up:
                columns.append(Subject((*labels.path[:-1], label), header, own, candidates(header, own)))
    if columns:
        # Copies, as weighing changes the scores.
        others = [replace(s, candidates=[replace(c, evidence=[]) for c in s.candidates]) for s in subjects]
        weigh_neighbours([s for s in others if s.path != labels.path] + columns, dataset)
    found = ((column.found.rule.name, column.sample) for column in columns if column.found)
    return {name for name, own in found if not lined_up or own.share(partial(_could_be, name))}


def _could_be(name: str, text: str) -> bool:
    """Return whether a text fits a classification, and is not a caption such as `Password` that names it."""
    is_caption = _is_plain_label(text) and name in _claimed(text, Claim.SURE)
    return not is_caption and bool(BUILT_IN[name].fitting.fullmatch(text))


def _kinds_within(sample: Sample) -> Iterator[str]:
    """Yield the classifications in a column where values follow their labels, as in `[["Cookie", "…"]]`."""
    for label in filter(_is_plain_label, dict.fromkeys(sample.all[:_FIRST_CELLS].to_pylist())):
        for name in _claimed(label, Claim.MAYBE):
            rule = BUILT_IN[name]
            if rule.faint:
                continue
            following = Sample(Column((), FieldType.STRING, _where(sample.all[:-1], label, sample.all[1:])))
            fitting = [
                text for text in following.counts if _has_digit(text) and rule.typically.fullmatch(text)
            ]
            if len(fitting) > following.size / 2 or _shown_by_values(name, label, sample):
                yield name


def _shown_by_values(name: str, label: str, sample: Sample) -> bool:
    if name not in _claimed(label, Claim.SURE):
        return False
    telling = [shape for shape in shapes().get(name, ()) if shape.score >= _TELLING_SHAPE]
    texts = (text for text in sample.counts if not _is_plain_label(text))
    return sum(any(shape.matches(text) for shape in telling) for text in texts) > 1


def _claimed(label: str, least: Claim) -> list[str]:
    """Return the classifications that a label claims. `wp_last_name` claims one, and `Birthday cake` none."""
    if len(label) > _LONGEST_LABEL:
        return []
    vague = (Claim.QUALIFIED,) if " " in label and not label.endswith("?") else ()
    claims = read_name(label).claims.items()
    return [name for name, (claim, _) in claims if claim >= least and claim not in vague]


def _is_plain_label(text: str) -> bool:
    """Return whether a text has no digits and only known words. It runs on every column, so it is quick."""
    if len(text) > _LONGEST_LABEL or _has_digit(text):
        return False
    vocabulary = known_words()
    return all(
        word in vocabulary.words or word in vocabulary.terms or not word[1:] for word in words_of(text)
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _where(keys: pa.Array, label: str, cells: pa.Array) -> pa.Array:
    return cells.filter(pc.equal(keys, label))
