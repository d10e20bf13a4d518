"""Brings the index up to date with the datasets that were saved."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, select

from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.index_entry import Tally
from catalog_pipeline.store.index_rows import IndexRows
from catalog_pipeline.store.index_tables import endings, field_entries, postings, shares, summaries, tallies
from catalog_pipeline.store.inserts import SKIP_KNOWN, Row, insert_all
from catalog_pipeline.store.tables import unindexed

_ADD_AMOUNT = "ON CONFLICT (kind, platform, value) DO UPDATE SET amount = tallies.amount + excluded.amount"


class Index:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def behind(self, platforms: Collection[str]) -> list[str]:
        """Return the keys of the datasets that were saved since they were indexed."""
        query = select(unindexed.c.dataset).where(unindexed.c.platform.in_(platforms))
        return sorted(self._connection.scalars(query))

    def claim(self, keys: Sequence[str]) -> list[str]:
        """Unmark and return those of the keys that are still behind.

        The caller indexes them in this transaction.
        """
        statement = delete(unindexed).where(unindexed.c.dataset.in_(keys)).returning(unindexed.c.dataset)
        return list(self._connection.scalars(statement))

    def put(self, keys: Sequence[str], rows: IndexRows) -> None:
        """Replace these datasets' rows in the index. A key that has no rows leaves the index."""
        before = self._connection.execute(select(shares).where(shares.c.dataset.in_(keys))).all()
        for table, own in ((summaries, rows.summaries), (field_entries, rows.fields), (shares, rows.shares)):
            if before:
                self._connection.execute(delete(table).where(table.c.dataset.in_(keys)))
            insert_all(self._connection, table, own)
        self._post(rows.postings, {(term, row.dataset) for row in before for term in row.terms})
        moves = defaultdict(int, rows.tallies)
        for row in before:
            for kind, platform, value, amount in row.tallies:
                moves[kind, platform, value] -= amount
        self._count(moves)

    def _post(self, keys_of: Mapping[str, list[str]], old: set[tuple[str, str]]) -> None:
        """Write the difference between the new postings and the old, in the order of the table."""
        added = [(term, key) for term in sorted(keys_of) for key in keys_of[term]]
        removed = sorted(old.difference(added)) if old else []
        added = [posting for posting in added if posting not in old] if old else added
        insert_all(self._connection, postings, added)
        self._delete(postings, removed)
        insert_all(self._connection, endings, _endings(added), SKIP_KNOWN)
        self._delete(endings, _endings(removed), ~exists().where(postings.c.term == bindparam("word")))

    def _count(self, moves: Mapping[Tally, int]) -> None:
        rows = sorted((*tally, amount) for tally, amount in moves.items() if amount)
        insert_all(self._connection, tallies, rows, _ADD_AMOUNT)
        self._delete(tallies, [row[:-1] for row in rows if row[-1] < 0], tallies.c.amount == 0)

    def _delete(self, table: Table, keys: Sequence[Row], *conditions: ColumnElement[bool]) -> None:
        """Delete those of the rows with these primary keys that meet the conditions."""
        if keys:
            names = [column.name for column in table.primary_key]
            statement = delete(table).where(
                *(table.c[name] == bindparam(name) for name in names), *conditions
            )
            self._connection.execute(statement, [dict(zip(names, key, strict=True)) for key in keys])


def _endings(posted: Iterable[tuple[str, str]]) -> list[Row]:
    words = filter(terms.is_word, {term for term, _ in posted})
    return sorted((ending, word) for word in words for ending in terms.endings_of(word))
