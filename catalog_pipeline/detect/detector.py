"""Classifies a dataset's columns, and finds personal values in text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from catalog_pipeline.detect.candidates import Candidate, candidates
from catalog_pipeline.detect.contents import kinds_in_text, kinds_of_strays, thinned
from catalog_pipeline.detect.counters import is_count
from catalog_pipeline.detect.custom import CustomClassification, CustomRule
from catalog_pipeline.detect.findings import Span, Verdict, without_overlaps
from catalog_pipeline.detect.headers import read_column
from catalog_pipeline.detect.neighbours import Subject, weigh_neighbours
from catalog_pipeline.detect.opaque_bytes import weigh_opaque_bytes
from catalog_pipeline.detect.ordinary_words import weigh_ordinary_words
from catalog_pipeline.detect.pairs import judge_pairs
from catalog_pipeline.detect.person_codes import weigh_codes
from catalog_pipeline.detect.prose import Table
from catalog_pipeline.detect.rare_names import judge_rare_names
from catalog_pipeline.detect.recognizers import LanguageModel
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.detect.text_columns import is_around_table, judge_text
from catalog_pipeline.detect.text_search import find_values
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import TEMPORAL, FieldType, Wording
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import NO_VALUES
from catalog_pipeline.model.span_table import SpanTable

_NOTHING = Verdict(None, 0.0, ())
_HOLD_NOTHING = (*TEMPORAL, FieldType.BOOLEAN, FieldType.FLOAT)


class Detector:
    def __init__(
        self,
        custom: Sequence[CustomClassification] = (),
        threshold: float = 0.5,
        spacy_model: str | None = None,
    ) -> None:
        self._custom = [CustomRule(given) for given in custom]
        self._threshold = threshold
        self._model = LanguageModel(spacy_model) if spacy_model else None

    def classify(
        self, columns: Sequence[Column], dataset: str = "", has_rows: bool = True
    ) -> dict[FieldPath, Verdict]:
        """Return a verdict for each column of a dataset. Pass them all in order, since neighbours count.

        `has_rows` is false if each column holds only its distinct values.
        """
        subjects = [
            _subject(each, has_rows) if len(each.values) else _empty(each, has_rows) for each in columns
        ]
        has_values = any(len(column.values) for column in columns)  # a schema alone has none
        labelled = judge_pairs(subjects) if has_values else {}
        if has_values:
            weigh_ordinary_words(subjects, dataset)
        weigh_neighbours(subjects, dataset)
        if has_values:
            weigh_opaque_bytes(subjects, dataset)
        if has_rows:
            weigh_codes(subjects, dataset)
        table = Table(subjects, dataset)
        return {each.path: self._verdict(each, table, labelled.get(each.path)) for each in subjects}

    def contents(self, column: Column, verdict: Verdict) -> list[str]:
        """Return the kinds of personal values inside a column's cells, beside its own classification."""
        if column.type in _HOLD_NOTHING or column.values.null_count == len(column.values):
            return []
        if verdict.classification == "FREE_TEXT":
            kinds = kinds_in_text(column.values.drop_null(), self._custom)
        else:
            kinds = kinds_of_strays(thinned(column.values) if verdict.classification else column.values)
        return sorted(kind for kind in kinds | verdict.contains if kind != verdict.classification)

    def spans(self, text: str) -> list[Span]:
        """Return the values in a text that are surely personal, in order."""
        return without_overlaps(find_values(text))

    def scrub_spans(self, texts: Sequence[str], wording: Wording = Wording.PROSE) -> SpanTable:
        """Return all of the texts that cannot be vouched for, and what the user's rules and model find."""
        from catalog_pipeline.detect.scrub_spans import (  # its patterns are slow to compile
            Finder,
            scrub_spans,
        )

        finders: list[Finder] = [rule.spans for rule in self._custom]
        finders += [self._model.names] if self._model else []
        if wording == Wording.PROSE:
            return scrub_spans(texts, finders)
        from catalog_pipeline.detect.log_spans import log_spans

        return log_spans(texts, finders)

    def _verdict(self, subject: Subject, table: Table, labelled: Verdict | None) -> Verdict:
        has_signs = subject.candidates or labelled or len(subject.sample.rows) or is_around_table(subject)
        if not (has_signs or self._custom):
            return _NOTHING  # as for most fields of a schema
        custom = list(filter(None, (rule.verdict(subject.path, subject.sample) for rule in self._custom)))
        verdicts = custom or self._built_in(subject, table, labelled)
        best = max(verdicts, key=lambda verdict: verdict.score)
        if contained := [verdict.contains for verdict in verdicts if verdict.contains]:
            best = replace(best, contains=frozenset().union(*contained))
        if best.classification is None or best.score >= self._threshold:
            return best
        return replace(
            best, classification=None, evidence=(f"possibly {best.classification}", *best.evidence)
        )

    def _built_in(self, subject: Subject, table: Table, labelled: Verdict | None) -> list[Verdict]:
        verdicts = [_NOTHING]
        if best := subject.best:
            verdicts.append(Verdict(best.rule.name, round(best.score, 2), tuple(best.evidence)))
        # A shop's address was judged as an address, and is not judged again as text.
        judged = best and (subject.found or (best.rule.place and best.by_values >= 0.5 and table.has_sites))
        judged = judged or subject.sample.is_mostly("user_agent")
        if labelled and not subject.found:
            verdicts.append(labelled)
        elif not judged and (text := judge_text(subject, table, self._model) or judge_rare_names(subject)):
            verdicts.append(text)
        return verdicts


def _subject(column: Column, has_rows: bool) -> Subject:
    header = read_column(column.path, column.label)
    header = header.as_count() if is_count(column) else header
    sample = Sample(column, header, has_rows) if len(column.values) else _no_values(column.type, has_rows)
    return Subject(column.path, header, sample, candidates(header, sample))


def _empty(column: Column, has_rows: bool) -> Subject:
    """Return the subject of a column without values. Its candidates are copies, as neighbours change them."""
    known = _by_name(column.path, column.type, column.label, has_rows)
    own = list(map(Candidate.copy, known.candidates))
    return Subject(known.path, known.header, known.sample, own)


@cache
def _no_values(kind: FieldType, has_rows: bool) -> Sample:
    return Sample(Column((), kind, NO_VALUES), has_rows=has_rows)


@lru_cache(maxsize=10_000)  # the schemas of a registry share most of their fields' names
def _by_name(path: FieldPath, kind: FieldType, label: str, has_rows: bool) -> Subject:
    return _subject(Column(path, kind, NO_VALUES, label), has_rows)
