"""Finds fields and datasets. The postings name the datasets that may match, and their rows decide."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice

from sqlalchemy import BindParameter, ColumnElement, Connection, and_, bindparam, or_, select, tuple_

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.serial import field_from_json
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.index_tables import endings, postings, summaries
from catalog_pipeline.store.index_tables import field_entries as entries
from catalog_pipeline.store.index_terms import folded, label, lines
from catalog_pipeline.store.overview import Summaries
from catalog_pipeline.store.query import Query
from catalog_pipeline.store.tables import fields

_STEP = 400  # datasets, or fields, in one statement
_MOST_PARTS = 8
_LONGEST_PHRASE = 4  # words
_MOST_WORDS = 1000  # a part of more words than this narrows nothing down

_KEYS: BindParameter[list[str]] = bindparam("keys", expanding=True)
_POSTED = (
    select(postings.c.dataset)
    .where(postings.c.term.in_(bindparam("terms", expanding=True)), postings.c.dataset > bindparam("after"))
    .order_by(postings.c.dataset)
    .limit(_STEP)
)
_WORDS = (
    select(endings.c.word)
    .where(endings.c.ending >= bindparam("first"), endings.c.ending < bindparam("last"))
    .limit(_MOST_WORDS + 1)
)

Place = tuple[str, int]  # the key of a dataset, and the position of a field
KindsNamed = Callable[[str], Collection[str]]  # gives the classifications that a phrase stands for


class Search:
    def __init__(
        self, connection: Connection, platforms: Collection[str], query: Query, kinds_named: KindsNamed
    ) -> None:
        query.check_size()
        self.kinds: set[str] = set()  # the classifications that are sought, by a filter or in words
        self._connection, self._summaries = connection, Summaries(connection, platforms)
        chosen = [name for name in platforms if query.source in (None, name)]
        self._of_datasets: list[ColumnElement[bool]] = [summaries.c.platform.in_(chosen)]
        self._of_fields = [*self._of_datasets, entries.c.score >= query.min_score]
        self._of_records: list[ColumnElement[bool]] = []  # a record is found only for a tag of its own
        self._choices = [[label(terms.SOURCE, name) for name in chosen]]  # a dataset has one term of each
        self._parts: set[tuple[str, tuple[str, ...]]] = set()  # each with the labels that may stand in for it
        self._seek_verdict(query, kinds_named)  # first, as it is the quickest to test
        for words, kinds in _phrases(folded(query.text).split(), kinds_named):
            self._seek_words(words, kinds)
        if query.owner:
            self._of_datasets.append(_holds(summaries.c.owners, lines([folded(query.owner)])))
            self._of_fields.append(self._of_datasets[-1])
            self._choices.append([label(terms.OWNER, query.owner)])
        if query.tag:
            self._seek_tag(query.tag)
        for key, value in query.custom_tags.items():
            self._seek_custom_tag(key, value)
        self._of_fields.append(or_(entries.c.is_leaf, *([] if query.is_about_fields else self._of_records)))

    def places(self, most: int | None = None, dataset: str | None = None) -> Iterator[Place]:
        """Yield fields by key and position. The cost grows with their number, not with the catalog."""
        query = (
            select(entries.c.dataset, entries.c.position)
            .join(summaries, summaries.c.dataset == entries.c.dataset)
            # On both sides, or PostgreSQL reads all entries.
            .where(summaries.c.dataset.in_(_KEYS), entries.c.dataset.in_(_KEYS), *self._of_fields)
            .order_by(summaries.c.dataset, entries.c.position)
            .limit(most)
        )
        steps = self._candidates() if dataset is None else [[dataset]]
        rows = (row for keys in steps for row in self._connection.execute(query, {"keys": keys}).all())
        return islice(((key, position) for key, position in rows), most)

    def datasets(self, most: int | None = None) -> list[str]:
        """Return the keys of the datasets that match by their own id, owners, tags and documentation."""
        query = select(summaries.c.dataset).where(summaries.c.dataset.in_(_KEYS), *self._of_datasets)
        query = query.order_by(summaries.c.dataset)
        steps = (self._connection.scalars(query, {"keys": keys}).all() for keys in self._candidates())
        return list(islice(chain.from_iterable(steps), most))

    def _candidates(self) -> Iterator[Sequence[str]]:
        """Yield the datasets that may match, a batch at a time, always following the rarest term."""
        choices, after = list(self._choices), ""
        for part, labels in sorted(self._parts, key=lambda each: (-len(each[0]), each))[:_MOST_PARTS]:
            words = self._connection.scalars(_WORDS, {"first": part, "last": part + chr(0x10FFFF)}).all()
            choices += [[*words, *labels]] if len(words) <= _MOST_WORDS else []
        while all(choices):
            furthest: Sequence[str] = []
            for choice in sorted(choices, key=len):
                keys = self._connection.scalars(_POSTED, {"terms": choice, "after": after}).all()
                if len(keys) < _STEP:
                    yield keys
                    return
                if not furthest or keys[-1] > furthest[-1]:
                    furthest = keys
            yield furthest
            after = furthest[-1]

    def _seek_words(self, words: Sequence[str], kinds: Collection[str]) -> None:
        """Require all of the words, or else one of the classifications that they name."""
        self.kinds.update(kinds)
        in_text = (_holds(entries.c.text, word) | _holds(summaries.c.text, word) for word in words)
        self._of_fields.append(or_(and_(*in_text), *map(_has_kind, kinds)))
        self._of_datasets += [_holds(summaries.c.text, word) for word in words]
        self._of_records += [_holds(entries.c.tags, word) for word in words]
        labels = tuple(label(terms.CLASSIFICATION, kind) for kind in sorted(kinds))
        self._parts.update((part, labels) for word in words for part in terms.parts(word))

    def _seek_tag(self, tag: str) -> None:
        """Require a plain tag of this spelling or, for `KEY=VALUE`, that custom tag."""
        key, sign, value = tag.partition("=")
        self._require_tag([folded(tag), *([terms.custom_tag(key, value)] if sign else [])])

    def _seek_custom_tag(self, key: str, value: str) -> None:
        whole = terms.custom_tag(key, value)
        if not value or not self._summaries.is_text(key) or self._summaries.has(label(terms.TAG, whole)):
            self._require_tag([whole])
            return
        self._require_tag([terms.custom_tag(key)])
        for word in set(folded(value).split()):
            pattern = f"\n{re.escape(folded(key))}\t[^\n]*{re.escape(word)}"
            self._require(summaries.c.tags.regexp_match(pattern), entries.c.tags.regexp_match(pattern))
            self._parts.update((part, ()) for part in terms.parts(word))

    def _require_tag(self, spellings: Sequence[str]) -> None:
        """Require one of these tags, whole. A custom tag without a value stands for any value."""
        sought = [lines([each]).replace("\t\n", "\t") for each in spellings]
        on_dataset, on_field = (
            or_(*(_holds(t.c.tags, each) for each in sought)) for t in (summaries, entries)
        )
        self._require(on_dataset, on_field)
        self._choices.append([label(terms.TAG, each) for each in spellings])

    def _require(self, on_dataset: ColumnElement[bool], on_field: ColumnElement[bool]) -> None:
        self._of_datasets.append(on_dataset)
        self._of_fields.append(on_dataset | on_field)
        self._of_records.append(on_field)

    def _seek_verdict(self, query: Query, kinds_named: KindsNamed) -> None:
        if query.classification:
            kinds = kinds_named(query.classification) or [query.classification.upper()]
            self.kinds.update(kinds)
            self._of_fields.append(or_(*map(_has_kind, kinds)))
            self._choices.append([label(terms.CLASSIFICATION, kind) for kind in kinds])
        for kind, value in ((terms.PII, query.pii), (terms.WHY, query.why and terms.storable(query.why))):
            if value not in (None, ""):
                self._of_fields.append(entries.c[kind] == value)
                self._choices.append([label(kind, value)])
        if query.awaits_review:
            self._of_fields.append(entries.c.why.is_not(None))
            self._choices.append([label(terms.WHY)])


def _phrases(
    words: Sequence[str], kinds_named: KindsNamed
) -> Iterator[tuple[Sequence[str], Collection[str]]]:
    """Cut words into the longest runs that name classifications. Any other word stands alone."""
    while words:
        for size in range(min(len(words), _LONGEST_PHRASE), 0, -1):
            if kinds := kinds_named(" ".join(words[:size])):
                break
        yield words[:size], kinds
        words = words[size:]


def _holds(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    return column.contains(text, autoescape=True)


def _has_kind(kind: str) -> ColumnElement[bool]:
    return _holds(entries.c.kinds, lines([folded(kind)]))


def fields_at(catalog: Catalog, places: Sequence[Place]) -> Iterator[tuple[Place, Dataset, Field]]:
    """Yield the fields that lie at these places, each with its dataset, which is without fields."""
    for start in range(0, len(places), _STEP):
        some = places[start : start + _STEP]
        outlines = catalog.datasets_at(list({key for key, _ in some}), with_fields=False)
        place = tuple_(fields.c.dataset, fields.c.position)
        query = select(fields.c.dataset, fields.c.position, fields.c.document)
        rows = catalog.connection.execute(query.where(fields.c.dataset.in_(outlines), place.in_(some)))
        # One may be missing, where its dataset was saved since it was indexed.
        for key, position, document in sorted(rows):
            dataset, node = outlines[key], field_from_json(document)
            if isinstance(dataset, SubjectDataset):
                dataset.overlay(node)
            yield (key, position), dataset, node
