"""The rows, terms and counts that one dataset adds to the index."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, shown_path
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.index_terms import folded, label, lines

Tally = tuple[str, str, str]  # kind, platform and value


class Digest(NamedTuple):
    """A dataset with the summary and totals that the index is to hold of it."""

    dataset: Dataset
    document: Json  # is given back as it is
    totals: Mapping[str, int]  # are summed by platform; among them `personal_fields` and `issues`


class IndexEntry:
    def __init__(self, digest: Digest, why: Callable[[Field], str | None]) -> None:
        dataset, totals = digest.dataset, digest.totals
        self.key, self._platform = dataset.key, dataset.platform
        self.terms = {label(terms.ISSUES)} if totals["issues"] else set()
        self.tallies = Counter({(terms.TOTAL, dataset.platform, name): n for name, n in totals.items()})
        # A plugin may give a dataset of files properties of these names, in any shape.
        self._is_subject = isinstance(dataset, SubjectDataset)
        own = dataset if self._is_subject else Dataset("", "", "", "")
        owners, tags, custom = own.get("owners", []), own.get("tags", []), own.get("custom_tags", {})
        self._custom: dict[str, str] = custom
        size = len(dataset.leaves) or 1  # a dataset without fields is itself a match
        for kind, values in ((terms.SOURCE, [dataset.platform]), (terms.OWNER, owners), (terms.TAG, tags)):
            for value in set(values):
                self._add(kind, value, size)
        self._count_custom_tags(custom, size)
        texts = [dataset.id, *owners, *tags, *custom.values(), own.get("documentation", "")]
        self.summary: Json = {
            "dataset": self.key,
            "platform": dataset.platform,
            "personal_fields": totals["personal_fields"],
            "issues": totals["issues"],
            "owners": lines(map(folded, owners)),
            "tags": lines([*map(folded, tags), *self._post_custom_tags(custom)]),
            "text": folded(" ".join(texts)),
            "document": digest.document,
        }
        self.fields = [
            self._field(position, node, why(node) if node.is_leaf else None)
            for position, node in enumerate(dataset.fields.values())
            if node.is_leaf or self._tags_of(node)
        ]
        self.terms.update(terms.words(" ".join(row["text"] for row in (self.summary, *self.fields))))

    @property
    def share(self) -> Json:
        counted = [[*tally, amount] for tally, amount in self.tallies.items()]
        return {"dataset": self.key, "terms": sorted(self.terms), "tallies": counted}

    def _field(self, position: int, node: Field, why: str | None) -> Json:
        tags, classification, pii = self._tags_of(node), node.classification, node.pii
        kinds = [*filter(None, [classification]), *node.kinds_inside]
        self.terms.add(label(terms.PII, pii))
        for kind in kinds:
            self._add(terms.CLASSIFICATION, kind)
        if why:
            self.terms.add(label(terms.WHY))
            self._add(terms.WHY, why)
        if pii and classification:
            self._tally(terms.PERSONAL, classification)
        if target := node.get("references"):
            self.terms.add(label(terms.REFERS, target["dataset"]))
        counted = self._custom if node.is_leaf else {}
        self._count_custom_tags({key: value for key, value in tags.items() if counted.get(key) != value}, 1)
        texts = [shown_path(node.path), str(node.get("description") or ""), *tags.values()]
        return {
            "dataset": self.key,
            "position": position,
            "text": folded(" ".join(texts)),
            "tags": lines(self._post_custom_tags(tags)),
            "kinds": lines(map(folded, kinds)),
            "is_leaf": node.is_leaf,
            "pii": pii,
            "score": node.verdict.score,
            "why": why,
        }

    def _tags_of(self, node: Field) -> dict[str, str]:
        tags: dict[str, str] = node.get("tags", {}) if self._is_subject else {}
        return tags

    def _post_custom_tags(self, tags: Mapping[str, str]) -> list[str]:
        """Add a label for each tag and one for its key alone, and return the tags in folded form."""
        spelled = [terms.custom_tag(key, value) for key, value in tags.items()]
        self.terms.update(label(terms.TAG, each) for each in (*spelled, *map(terms.custom_tag, tags)))
        return spelled

    def _count_custom_tags(self, tags: Mapping[str, str], fields: int) -> None:
        for key, value in tags.items():
            self._tally(terms.CUSTOM_TAG, key, fields)
            self._tally(terms.PROSE if terms.is_prose(value) else terms.BRIEF, folded(key))
            if terms.is_listable(key):
                self._tally(terms.values_of(key), value, fields)

    def _add(self, kind: str, value: str, fields: int = 1) -> None:
        self.terms.add(label(kind, value))
        self._tally(kind, value, fields)

    def _tally(self, kind: str, value: str, amount: int = 1) -> None:
        if terms.is_listable(value):
            self.tallies[kind, self._platform, terms.storable(value)] += amount
