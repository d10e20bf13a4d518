"""The rows, terms and counts that one dataset adds to the index."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, shown_path
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.documents import serialized
from catalog_pipeline.store.index_terms import folded, label, lines
from catalog_pipeline.store.inserts import Row

Tally = tuple[str, str, str]  # kind, platform and value
Tags = Mapping[str, str]

_PII_LABELS = {pii: label(terms.PII, pii) for pii in (True, False)}
_NO_LINES = lines([])


class Digest(NamedTuple):
    """A dataset with the summary and totals that the index is to hold of it."""

    dataset: Dataset
    document: Json  # is given back as it is
    totals: Mapping[str, int]  # are summed by platform; among them `fields`, `personal_fields` and `issues`
    reasons: Mapping[FieldPath, str]  # for which fields await review


class IndexEntry:
    def __init__(self, digest: Digest) -> None:
        dataset, totals = digest.dataset, digest.totals
        self.key, self._platform = dataset.key, dataset.platform
        self.terms = {label(terms.ISSUES)} if totals["issues"] else set()
        self.tallies = defaultdict(
            int, {(terms.TOTAL, dataset.platform, name): n for name, n in totals.items()}
        )
        # A plugin may give a dataset of files properties of these names, in any shape.
        is_subject = isinstance(dataset, SubjectDataset)
        own = dataset if is_subject else Dataset("", "", "", "")
        owners, tags, custom = own.get("owners", []), own.get("tags", []), own.get("custom_tags", {})
        size = totals["fields"] or 1  # a dataset without fields is itself a match
        for kind, values in ((terms.SOURCE, [dataset.platform]), (terms.OWNER, owners), (terms.TAG, tags)):
            for value in set(values):
                self._add(kind, value, size)
        nodes = [(node, node.get("tags", {}) if is_subject else {}) for node in dataset.fields.values()]
        spelled = self._add_custom_tags(custom, size, nodes)
        text = folded(" ".join([dataset.id, *owners, *tags, *custom.values(), own.get("documentation", "")]))
        self._texts = [text]
        self.summary: Row = (
            self.key,
            dataset.platform,
            totals["personal_fields"],
            totals["issues"],
            lines(map(folded, owners)),
            lines([*map(folded, tags), *map(spelled, custom.items())]),
            text,
            serialized(digest.document),
        )
        self.fields = [
            self._field(
                position, node, own_tags, lines(map(spelled, own_tags.items())), digest.reasons.get(node.path)
            )
            for position, (node, own_tags) in enumerate(nodes)
            if own_tags or node.is_leaf
        ]
        self.terms.update(terms.words(" ".join(self._texts)))

    def _field(self, position: int, node: Field, tags: Tags, spelled: str, reason: str | None) -> Row:
        verdict, pii = node.verdict, node.pii
        kinds = [verdict.value, *node.kinds_inside] if verdict.value else node.kinds_inside
        self.terms.add(_PII_LABELS[pii])
        for kind in kinds:
            self._add(terms.CLASSIFICATION, kind)
        if reason:
            self.terms.add(label(terms.WHY))
            self._add(terms.WHY, reason)
        if pii and verdict.value:
            self._tally(terms.PERSONAL, verdict.value)
        if target := node.get("references"):
            self.terms.add(label(terms.REFERS, target["dataset"]))
        text = folded(" ".join([shown_path(node.path), str(node.get("description") or ""), *tags.values()]))
        self._texts.append(text)
        listed = lines(map(folded, kinds)) if kinds else _NO_LINES
        return self.key, position, text, spelled, listed, node.is_leaf, pii, float(verdict.score), reason

    def _add_custom_tags(
        self, own: Tags, size: int, nodes: Sequence[tuple[Field, Tags]]
    ) -> Callable[[tuple[str, str]], str]:
        """Label and count each distinct tag of the dataset and its fields. Return what folds one."""
        uses = Counter(chain.from_iterable(tags.items() for _, tags in nodes))
        for tag in own.items():  # the dataset's tag is counted for every leaf, so the leaves' own are not
            records = (tags for node, tags in nodes if not node.is_leaf) if tag in uses else ()
            uses[tag] = 1 + sum(tag in tags.items() for tags in records)
        spelled, tallies, platform = {}, self.tallies, self._platform
        for tag, count in uses.items():
            key, value = tag
            known, fields = _custom_key(key), count + size - 1 if own.get(key) == value else count
            text = folded(value)
            spelled[tag] = f"{known.name}\t{text}"
            self.terms.update((known.label, (known.label + text)[: terms.LONGEST_LABEL]))
            if terms.is_listable(known.name):
                tallies[terms.PROSE if terms.is_prose(value) else terms.BRIEF, platform, known.name] += count
            if known.listed is not None:
                tallies[terms.CUSTOM_TAG, platform, known.listed] += fields
                self._tally(known.values, value, fields)
        return spelled.__getitem__

    def _add(self, kind: str, value: str, fields: int = 1) -> None:
        self.terms.add(label(kind, value))
        self._tally(kind, value, fields)

    def _tally(self, kind: str, value: str, amount: int = 1) -> None:
        if terms.is_listable(value):
            self.tallies[kind, self._platform, terms.storable(value)] += amount


class _CustomKey(NamedTuple):
    name: str  # in folded form
    listed: str | None  # as tallies have it, unless it is too long
    label: str  # of the key alone, and the start of those of its tags
    values: str  # the kind of the tallies of its values


@lru_cache(maxsize=1000)
def _custom_key(key: str) -> _CustomKey:
    listed = terms.storable(key) if terms.is_listable(key) else None
    return _CustomKey(folded(key), listed, label(terms.TAG, terms.custom_tag(key)), terms.values_of(key))
