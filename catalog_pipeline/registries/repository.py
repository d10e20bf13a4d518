"""Our own schema repository as a registry."""

from collections.abc import Iterator, Mapping

from catalog_pipeline.registries.base import Difference, Registry, Stamp, Subject
from catalog_pipeline.store.catalog import Store
from catalog_pipeline.store.repository import StoredSchemas


class RepositoryRegistry(Registry):
    """A registry with a subject for each name in the repository whose latest version has a schema."""

    type = "repository"

    def __init__(self, store: Store) -> None:
        self._store = store

    def differences(self, known: Mapping[str, Stamp], turn: int) -> Iterator[Difference]:
        with self._store.reading() as catalog:
            stored = StoredSchemas(catalog.connection)
            latest = {name: summary for name, summary in stored.latest().items() if summary.format != "raw"}
            for name, summary in latest.items():
                stamp = Stamp(summary.version, str(summary.id))
                if stamp != known.get(name) and (entry := stored.find(id=summary.id)) and entry.schema:
                    yield name, Subject(name, stamp, entry.schema.language, entry.schema)
        yield from ((name, None) for name in known if name not in latest)
