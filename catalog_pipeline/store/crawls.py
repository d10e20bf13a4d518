"""The order of a source's crawls, and the scan cache that each leaves for the next."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, bindparam, delete, select, update

from catalog_pipeline.store.columns import Text
from catalog_pipeline.store.database import upsert
from catalog_pipeline.store.tables import metadata

# Crawls are numbered here, as the clocks of two machines may disagree.
crawls = Table(
    "crawls",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("begun", BigInteger, nullable=False),
    Column("stored", BigInteger, nullable=False),
)

# See `crawl.scan_cache`. Deleting a row only makes the next crawl read or learn it again.
scan_cache = Table(
    "memos",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)


@dataclass
class Crawls:
    connection: Connection
    platform: str

    def begin(self) -> int:
        """Return a number for a new crawl, above those of all earlier crawls."""
        first = upsert(self.connection, crawls).values(platform=self.platform, begun=1, stored=0)
        counted = first.on_conflict_do_update(index_elements=["platform"], set_={"begun": crawls.c.begun + 1})
        number: int = self.connection.scalar(counted.returning(crawls.c.begun))
        return number

    def claim(self, number: int) -> bool:
        """Mark a crawl as the last one stored. Return False if one that began later is stored already."""
        newest = update(crawls).where(crawls.c.platform == self.platform, crawls.c.stored <= number)
        return bool(self.connection.execute(newest.values(stored=number)).rowcount)

    def cache_entries(self) -> Iterator[tuple[str, bytes]]:
        query = select(scan_cache.c.name, scan_cache.c.sealed).filter_by(platform=self.platform)
        return ((row.name, row.sealed) for row in self.connection.execute(query))

    def cache_entry(self, name: str) -> bytes | None:
        query = select(scan_cache.c.sealed).filter_by(platform=self.platform, name=name)
        sealed: bytes | None = self.connection.scalar(query)
        return sealed

    def put(self, name: str, sealed: bytes) -> None:
        self.connection.execute(delete(scan_cache).filter_by(platform=self.platform, name=name))
        self.connection.execute(scan_cache.insert().values(platform=self.platform, name=name, sealed=sealed))

    def remember(self, new: Mapping[str, bytes], kept: Collection[str]) -> None:
        """Store the new entries of the scan cache, and delete all others but the kept ones."""
        names = self.connection.scalars(select(scan_cache.c.name).filter_by(platform=self.platform))
        if gone := [{"old": name} for name in names if name not in kept or name in new]:
            one = delete(scan_cache).where(
                scan_cache.c.platform == self.platform, scan_cache.c.name == bindparam("old")
            )
            self.connection.execute(one, gone)
        if rows := [{"platform": self.platform, "name": name, "sealed": new[name]} for name in new]:
            self.connection.execute(scan_cache.insert(), rows)
