"""Reads the index's counts and summaries, and the parts of outcomes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import Connection, Select, delete, func, insert, select

from catalog_pipeline.model.serial import Json
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.index_tables import outcome_parts, postings, summaries, tallies
from catalog_pipeline.store.index_terms import folded
from catalog_pipeline.store.tables import outcomes

MOST_TAG_VALUES = 100
WHOLE = ""  # the part of an outcome that sums it up


class Summaries:
    """Reads the counts and summaries of some platforms' current datasets, in the order of their keys."""

    def __init__(self, connection: Connection, platforms: Collection[str]) -> None:
        self._connection, self._platforms = connection, platforms
        self._documents = select(summaries.c.document).where(summaries.c.platform.in_(platforms))

    def totals(self) -> defaultdict[str, Counter[str]]:
        """Return the sums by platform, then by the name of what was summed."""
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in self._connection.execute(self._tallies(terms.TOTAL)):
            found[row.platform][row.value] = row.amount
        return found

    def counts(self, kind: str, most: int) -> dict[str, int]:
        """Return the number of fields with each value of a kind, the most frequent first."""
        amount = func.sum(tallies.c.amount)
        query = self._tallies(kind).with_only_columns(tallies.c.value, amount).group_by(tallies.c.value)
        rows = self._connection.execute(query.order_by(amount.desc(), tallies.c.value).limit(most))
        return dict(rows.all())

    def is_text(self, key: str) -> bool:
        """Return whether at least half of a custom tag's values are sentences."""
        prose, brief = (
            sum(
                row.amount
                for row in self._connection.execute(self._tallies(kind).filter_by(value=folded(key)))
            )
            for kind in (terms.PROSE, terms.BRIEF)
        )
        return prose >= max(brief, 1)

    def tag_values(self, key: str) -> Counter[str]:
        """Return the number of fields for each value of a custom tag, unless it has too many values."""
        found: Counter[str] = Counter()
        query = self._tallies(terms.values_of(key)).limit(MOST_TAG_VALUES * len(self._platforms) + 1)
        for row in self._connection.execute(query):
            found[row.value] += row.amount
        return found if len(found) <= MOST_TAG_VALUES else Counter()

    def has(self, term: str) -> bool:
        return bool(self._list(self._labelled(term).limit(1)))

    def at(self, keys: Collection[str]) -> list[Json]:
        return self._list(self._documents.where(summaries.c.dataset.in_(keys)).order_by(summaries.c.dataset))

    def page(self, offset: int, limit: int) -> list[Json]:
        return self._list(self._documents.order_by(summaries.c.dataset).offset(offset).limit(limit))

    def most_personal(self, most: int) -> list[Json]:
        order = summaries.c.personal_fields.desc(), summaries.c.dataset.desc()
        return self._list(self._documents.where(summaries.c.personal_fields > 0).order_by(*order).limit(most))

    def referring_to(self, id: str, most: int) -> list[Json]:
        return self._list(self._labelled(terms.label(terms.REFERS, id)).limit(most))

    def with_issues(self, most: int) -> dict[str, int]:
        """Return the number of issues of each dataset that has any, by key."""
        query = self._labelled(terms.label(terms.ISSUES)).limit(most)
        rows = self._connection.execute(query.with_only_columns(summaries.c.dataset, summaries.c.issues))
        return dict(rows.all())

    def _labelled(self, term: str) -> Select[tuple[Json]]:
        query = self._documents.join(postings, postings.c.dataset == summaries.c.dataset)
        return query.where(postings.c.term == term).order_by(postings.c.dataset)

    def _tallies(self, kind: str) -> Select[tuple[str, str, str, int]]:
        return select(tallies).where(tallies.c.kind == kind, tallies.c.platform.in_(self._platforms))

    def _list(self, query: Select[tuple[Json]]) -> list[Json]:
        return list(self._connection.scalars(query))


class OutcomeParts:
    """Stores an outcome in parts, so that a page about one dataset need not read it all."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def times(self, platform: str) -> dict[str, datetime]:
        """Return when each of a platform's jobs last ended."""
        rows = self._connection.execute(select(outcomes.c.job, outcomes.c.at).filter_by(platform=platform))
        return dict(sorted(rows.all()))

    def behind(self, platforms: Collection[str], jobs: Collection[str]) -> list[tuple[str, str]]:
        """Return the platform and job of each outcome that has not been stored in parts."""
        same = (outcome_parts.c[name] == outcomes.c[name] for name in ("platform", "job", "at"))
        is_done = select(outcome_parts.c.part).where(outcome_parts.c.part == WHOLE, *same).exists()
        query = select(outcomes.c.platform, outcomes.c.job).where(
            outcomes.c.platform.in_(platforms), outcomes.c.job.in_(jobs), ~is_done
        )
        return [(platform, job) for platform, job in self._connection.execute(query)]

    def put(self, platform: str, job: str, parts: Mapping[str, Json]) -> None:
        place = {"platform": platform, "job": job}
        at = self._connection.scalar(select(outcomes.c.at).filter_by(**place))
        self._connection.execute(delete(outcome_parts).filter_by(**place))
        rows = [{**place, "part": part, "at": at, "document": document} for part, document in parts.items()]
        self._connection.execute(insert(outcome_parts), rows)

    def get(self, platform: str, job: str, part: str, at: datetime | None) -> Json:
        """Return one part of the outcome of that time, or an empty one if there is none."""
        query = select(outcome_parts.c.document).filter_by(platform=platform, job=job, part=part)
        return (at and self._connection.scalar(query.filter_by(at=at))) or {}
