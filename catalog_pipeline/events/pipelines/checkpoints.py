"""How much of a file a pipeline has sent, and how the file is recognised when it comes again."""

import hashlib
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.events.sources import Source
from catalog_pipeline.model.events import Events, OnReject, Reject
from catalog_pipeline.sources.files.compression import decompressed
from catalog_pipeline.sources.files.paths import AnyPath

_BLOCK_BYTES = 2 << 20


class Content(NamedTuple):
    """Identifies the unpacked bytes of a file, or of its beginning."""

    size: int = 0
    digest: str = ""
    ends_line: bool = False


@dataclass(frozen=True)
class Checkpoint:
    """What has been sent of one content. Its digests are of whole files, so none gives a value away."""

    content: Content
    last_event: int = 0  # the position of the last valid event
    last_reject: int = 0  # the position of the last one that could not be decoded
    events_digest: str = ""  # of the valid events
    type_digest: str = ""
    may_be_cut: bool = False  # the file has grown since the last record was read
    is_complete: bool = False  # the file was read to its end


def content_of(path: AnyPath) -> Content:
    digest, size, tail = hashlib.sha256(), 0, b""
    with path.open("rb") as packed, decompressed(packed, path.name) as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
            size, tail = size + len(block), block[-1:]
    return Content(size, digest.hexdigest(), tail == b"\n")


def prefix_digests(path: AnyPath, sizes: Collection[int]) -> set[str]:
    """Return the digests of a file's beginnings of these sizes."""
    digest, done, found = hashlib.sha256(), 0, set[str]()
    if not sizes:
        return found
    with path.open("rb") as packed, decompressed(packed, path.name) as stream:
        for size in sorted(sizes):
            while done < size and (block := stream.read(min(_BLOCK_BYTES, size - done))):
                digest.update(block)
                done += len(block)
            found.add(digest.hexdigest())
    return found


def continued_by_bytes(path: AnyPath, size: int, earlier: Collection[Checkpoint]) -> Checkpoint | None:
    """Return the longest of the earlier contents with which a file begins."""
    digests = prefix_digests(path, {each.content.size for each in earlier if 0 < each.content.size < size})
    found = (each for each in earlier if each.content.digest in digests)
    return max(found, key=lambda each: each.content.size, default=None)


def continued_by_events(source: Source, earlier: Collection[Checkpoint]) -> Checkpoint | None:
    """Return the longest of the earlier contents with whose events a file begins.

    Formats such as Parquet, XML and JSON arrays are written anew to take more events, so their bytes differ.
    """
    wanted = {(each.last_event, each.events_digest): each for each in earlier if each.last_event}
    if not wanted:
        return None
    ends, digest, found = {position for position, _ in wanted}, hashlib.sha256(), None
    for batch in source.read(lambda _: None):
        for position, value in zip(batch.positions, batch.values(), strict=True):
            digest.update(_spelled([value]))
            if position in ends:
                found = wanted.get((position, digest.hexdigest()), found)
        if batch.positions and batch.positions[-1] >= max(ends):
            break
    return found


class Cursor:
    """Reads the events of a file that lie past a checkpoint, and keeps the checkpoint that it reaches."""

    def __init__(self, source: Source, content: Content, start: Checkpoint) -> None:
        self._source, self._start = source, start
        self._digest = hashlib.sha256()
        # A file may have been read in the middle of its last record, and a RAW file is one record.
        was_open = not start.content.ends_line or start.last_event == 1
        self._may_be_cut = start.may_be_cut or (was_open and content != start.content)
        type_digest = hashlib.sha256(repr(source.type).encode()).hexdigest()[:16]
        self.reached = replace(
            start, content=content, type_digest=type_digest, may_be_cut=self._may_be_cut, is_complete=False
        )

    def read(self, reject: OnReject) -> Iterator[Events]:
        """Yield the unsent events. A batch counts as reached only once the caller asks for the next."""
        for batch in self._source.read(lambda found: self._reject(found, reject)):
            if unsent := self._unsent(batch):
                unsent.originals = batch.originals
                yield unsent
            if batch and (last := batch.positions[-1]) >= self._start.last_event:
                digest = self._digest.hexdigest()
                self.reached = replace(self.reached, last_event=last, events_digest=digest, may_be_cut=False)
        self.reached = replace(self.reached, may_be_cut=False, is_complete=True)

    def _unsent(self, batch: Events) -> Events:
        start, values = self._start, batch.values()
        sent = bisect_right(batch.positions, start.last_event)
        self._digest.update(_spelled(values[:sent]))
        ends_here = sent and batch.positions[sent - 1] == start.last_event
        was_cut = ends_here and self._may_be_cut and self._digest.hexdigest() != start.events_digest
        self._digest.update(_spelled(values[sent:]))
        skipped = sent - 1 if was_cut else sent
        return batch.where(pa.array(np.arange(len(batch)) >= skipped)) if skipped else batch

    def _reject(self, found: Reject, reject: OnReject) -> None:
        last = max(self._start.last_event, self._start.last_reject)
        if found.position > last or (found.position == last and self._may_be_cut):
            reject(found)
        if found.position > self.reached.last_reject:
            self.reached = replace(self.reached, last_reject=found.position)


def _spelled(values: list[Any]) -> bytes:
    return "".join(map(repr, values)).encode()
