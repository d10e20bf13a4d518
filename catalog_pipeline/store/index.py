"""Brings the index up to date with the datasets that were saved."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Table, bindparam, delete, exists, insert, select

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, shown_path
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.database import upsert
from catalog_pipeline.store.index_tables import endings, leaves, postings, shares, summaries, tallies
from catalog_pipeline.store.index_terms import folded, label, lines
from catalog_pipeline.store.tables import unindexed

Tally = tuple[str, str, str]  # kind, platform and value


class Digest(NamedTuple):
    """What the caller makes of a dataset."""

    dataset: Dataset
    document: Json  # is given back as it is
    totals: Mapping[str, int]  # are summed by platform; among them `personal_fields` and `issues`


class Index:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def behind(self, platforms: Collection[str]) -> list[str]:
        """The keys of the datasets that were saved since they were indexed."""
        query = select(unindexed.c.dataset).where(unindexed.c.platform.in_(platforms))
        return sorted(self._connection.scalars(query))

    def claim(self, keys: Sequence[str]) -> list[str]:
        """Those that are still behind. The caller puts them in this transaction."""
        statement = delete(unindexed).where(unindexed.c.dataset.in_(keys)).returning(unindexed.c.dataset)
        return list(self._connection.scalars(statement))

    def put(self, keys: Sequence[str], digests: Iterable[Digest], why: Callable[[Field], str | None]) -> None:
        """A key without a digest leaves the index."""
        entries = [_Entry(digest, why) for digest in digests]
        before = self._connection.execute(select(shares).where(shares.c.dataset.in_(keys))).all()
        for table, rows in (
            (summaries, [entry.summary for entry in entries]),
            (leaves, [leaf for entry in entries for leaf in entry.leaves]),
            (shares, [entry.share for entry in entries]),
        ):
            self._connection.execute(delete(table).where(table.c.dataset.in_(keys)))
            self._run(insert(table), rows)
        old = {(term, row.dataset) for row in before for term in row.terms}
        new = {(term, entry.key) for entry in entries for term in entry.terms}
        self._post(sorted(new - old), sorted(old - new))
        moves: Counter[Tally] = Counter()
        for entry in entries:
            moves.update(entry.tallies)
        for row in before:
            moves.subtract({(kind, platform, value): amount for kind, platform, value, amount in row.tallies})
        self._count(moves)

    def _post(self, added: list[tuple[str, str]], removed: list[tuple[str, str]]) -> None:
        self._run(insert(postings), [{"term": term, "dataset": key} for term, key in added])
        self._run(_delete_one(postings), [{"term": term, "dataset": key} for term, key in removed])
        self._run(upsert(self._connection, endings).on_conflict_do_nothing(), _endings(added))
        is_used = exists().where(postings.c.term == bindparam("word"))
        self._run(_delete_one(endings).where(~is_used), _endings(removed))

    def _count(self, moves: Mapping[Tally, int]) -> None:
        rows: list[Json] = [
            {"kind": kind, "platform": platform, "value": value, "amount": amount}
            for (kind, platform, value), amount in moves.items()
            if amount
        ]
        statement = upsert(self._connection, tallies)
        summed = {"amount": tallies.c.amount + statement.excluded.amount}
        self._run(statement.on_conflict_do_update(index_elements=tallies.primary_key, set_=summed), rows)
        self._run(_delete_one(tallies).where(tallies.c.amount == 0), [r for r in rows if r["amount"] < 0])

    def _run(self, statement: Executable, rows: Sequence[Json]) -> None:
        if rows:
            self._connection.execute(statement, rows)


class _Entry:
    """The rows of one dataset."""

    def __init__(self, digest: Digest, why: Callable[[Field], str | None]) -> None:
        dataset, totals = digest.dataset, digest.totals
        self.key, self._platform = dataset.key, dataset.platform
        self.terms = {label(terms.SOURCE, dataset.platform), *[label(terms.ISSUES)] * bool(totals["issues"])}
        self.tallies = Counter({(terms.TOTAL, dataset.platform, name): n for name, n in totals.items()})
        # A plugin may give a dataset of files properties of these names, in any shape.
        self._is_subject = isinstance(dataset, SubjectDataset)
        own = dataset if self._is_subject else Dataset("", "", "", "")
        owners, tags, custom = own.get("owners", []), own.get("tags", []), own.get("custom_tags", {})
        self._custom: dict[str, str] = custom
        self.summary: Json = {
            "dataset": self.key,
            "platform": dataset.platform,
            "personal_fields": totals["personal_fields"],
            "issues": totals["issues"],
            "owners": lines(owners),
            "tags": lines(_spelled(dict.fromkeys(tags, "true") | custom)),
            "text": folded(
                " ".join([dataset.id, *owners, *tags, *custom.values(), own.get("documentation", "")])
            ),
            "document": digest.document,
        }
        nodes = enumerate(dataset.fields.values())
        self.leaves = [self._leaf(position, node, why(node)) for position, node in nodes if node.is_leaf]
        self._add_tags(custom, len(self.leaves))
        for kind, values in ((terms.SOURCE, [dataset.platform]), (terms.OWNER, owners), (terms.TAG, tags)):
            for value in set(values):
                self._tally(kind, value, len(self.leaves))
        rows = [self.summary, *self.leaves]
        spelled = set("".join(row["tags"] for row in rows).split("\n"))
        self.terms.update(label(terms.TAG, tag) for tag in spelled if tag and not terms.is_prose(tag))
        self.terms.update(terms.words(" ".join([*(row["text"] for row in rows), *spelled])))

    @property
    def share(self) -> Json:
        counted = [[*tally, amount] for tally, amount in self.tallies.items()]
        return {"dataset": self.key, "terms": sorted(self.terms), "tallies": counted}

    def _leaf(self, position: int, node: Field, why: str | None) -> Json:
        tags = node.get("tags", {}) if self._is_subject else {}
        classification, pii = node.classification, node.pii
        self.terms.add(label(terms.PII, pii))
        for kind, value in ((terms.CLASSIFICATION, classification), (terms.WHY, why)):
            if value:
                self.terms.update((label(kind), label(kind, value)))
                self._tally(kind, value)
        if pii and classification:
            self._tally(terms.PERSONAL, classification)
        if target := node.get("references"):
            self.terms.add(label(terms.REFERS, target["dataset"]))
        self._add_tags({key: value for key, value in tags.items() if self._custom.get(key) != value}, 1)
        return {
            "dataset": self.key,
            "position": position,
            "text": folded(
                " ".join([shown_path(node.path), str(node.get("description") or ""), *tags.values()])
            ),
            "tags": lines(_spelled(tags)),
            "classification": classification,
            "pii": pii,
            "score": node.verdict.score,
            "why": why,
        }

    def _add_tags(self, tags: Mapping[str, str], fields: int) -> None:
        for key, value in tags.items():
            self._tally(terms.CUSTOM_TAG, key, fields)
            if terms.is_prose(value):
                self._tally(terms.PROSE, key, fields)
            elif terms.is_listable(key):
                self._tally(terms.values_of(terms.storable(key)), value, fields)

    def _tally(self, kind: str, value: str, amount: int = 1) -> None:
        if terms.is_listable(value):
            self.tallies[kind, self._platform, terms.storable(value)] += amount


def _spelled(tags: Mapping[str, str]) -> Iterator[str]:
    for key, value in tags.items():
        yield key
        yield f"{key}={value}"


def _endings(posted: Iterable[tuple[str, str]]) -> list[Json]:
    words = filter(terms.is_word, {term for term, _ in posted})
    return [{"ending": ending, "word": word} for word in words for ending in terms.endings_of(word)]


def _delete_one(table: Table) -> Any:
    return delete(table).where(*(column == bindparam(column.name) for column in table.primary_key))
