"""The record, in the catalog's database, of the files that a pipeline has sent to a topic."""

import hashlib
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from catalog_pipeline.events.pipelines.checkpoints import Checkpoint, Content
from catalog_pipeline.model.serial import Json
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath, locate
from catalog_pipeline.store.catalog import Store

_LISTING = "listing"
_MOST_GONE = 1000
_CLOCK_SECONDS = 2  # a file that is written twice within this time may keep its stamp


class Listed(NamedTuple):
    """A version of a file that a run has met."""

    name_hint: str  # see `name_hint`
    checkpoint: Checkpoint


class Ledger:
    """Holds a checkpoint for each content ever sent, and a listing of the files that were met lately.

    The listing spares a run the reading of unchanged files, and has the versions that a file may continue.
    Both are rows among the outcomes. The caller holds the pipeline's lock.
    """

    def __init__(self, store: Store, pipeline: str, destination: str) -> None:
        self._store, self._name = store, f"{pipeline} to {destination}"  # no source can have this name
        with store.reading() as catalog:
            stored = catalog.outcome(self._name, _LISTING) or {}
        self.listing = {key: Listed(hint, _from_json(found)) for key, (hint, found) in stored.items()}

    def find(self, content: Content) -> Checkpoint | None:
        with self._store.reading() as catalog:
            found = catalog.outcome(self._name, content.digest)
        return _from_json(found) if found else None

    def record(self, sent: Mapping[str, Listed], superseded: Collection[str]) -> None:
        """List files under their keys, in place of the versions that they supersede."""
        if not (sent or superseded):
            return
        self.listing = {key: each for key, each in self.listing.items() if key not in superseded} | dict(sent)
        document = {key: [hint, _to_json(checkpoint)] for key, (hint, checkpoint) in self.listing.items()}
        with self._store.changing("pipeline", "files sent") as catalog:
            catalog.record_outcome(self._name, _LISTING, document)
            for _, checkpoint in sent.values():
                if checkpoint.content.digest:
                    catalog.record_outcome(self._name, checkpoint.content.digest, _to_json(checkpoint))

    def prune(self, present: Collection[str]) -> None:
        """Drop the oldest of the absent versions from the listing. Their contents stay known."""
        self.record({}, set([key for key in self.listing if key not in present][:-_MOST_GONE]))


def stamp_of(path: AnyPath) -> str | None:
    """Return a text that differs once the file is written again, or None if nothing tells for sure."""
    volume, place = locate(path)
    entry = volume.stat(place)
    is_young = entry.modified is not None and abs(time.time() - entry.modified) < _CLOCK_SECONDS
    return None if is_young and not entry.checksum else entry.stamp


def version_key(path: AnyPath, version: str) -> str:
    """Hash a path with its stamp or digest, without which a guess at the name cannot be checked."""
    place = path.identity if isinstance(path, RemotePath) else str(path)
    return hashlib.sha256(ascii((place, version)).encode()).hexdigest()[:32]


def name_hint(path: AnyPath) -> str:
    """Return 16 bits of a hash of the path: enough to find a file's earlier versions, but not its name."""
    return version_key(path, "")[:4]


def _to_json(checkpoint: Checkpoint) -> Json:
    return vars(checkpoint) | {"content": list(checkpoint.content)}


def _from_json(document: Json) -> Checkpoint:
    fields: Json = document | {"content": Content(*document["content"])}
    return Checkpoint(**fields)
