"""Sends the events of a pipeline's files to a topic, each once."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from catalog_pipeline.events.dead_letters import DeadLetters
from catalog_pipeline.events.pipelines.checkpoints import (
    Checkpoint,
    Content,
    Cursor,
    content_of,
    continued_by_bytes,
    continued_by_events,
    prefix_digests,
)
from catalog_pipeline.events.pipelines.input_files import InputFiles, common_type, widen
from catalog_pipeline.events.pipelines.ledger import Ledger, Listed, name_hint, stamp_of, version_key
from catalog_pipeline.events.pipelines.run import Run
from catalog_pipeline.events.sources import Source
from catalog_pipeline.formats.base import bounded_lists
from catalog_pipeline.model.errors import InputError, StorageError, UnusableSchemaError
from catalog_pipeline.model.events import Events
from catalog_pipeline.model.types import EventType
from catalog_pipeline.sources.files.paths import AnyPath

BATCH_BYTES = 64 << 20


class _File(NamedTuple):
    path: AnyPath
    stamp: str | None
    key: str  # in the ledger's listing
    content: Content
    checkpoint: Checkpoint | None  # None for a content that the ledger does not know


_Batch = list[tuple[_File, Source]]


class Delivery:
    """One run from files to a topic. A batch of files is recorded once the brokers have confirmed it."""

    def __init__(self, run: Run, destination: str, resend: Sequence[str]) -> None:
        """Prepare a run. Files that match a pattern in `resend` are sent whole, whatever the ledger says."""
        self._run, self._resend = run, resend
        self._inputs = InputFiles(run)
        self._ledger = Ledger(run.workspace.store, run.name, destination)
        self._gone: dict[str, Listed] = {}  # the versions that a new file may continue
        self._reached: dict[str, Listed] = {}  # by the batch that is under way
        self._continued: set[str] = set()
        self._failure: Exception | None = None

    def process(self) -> None:
        run, paths = self._run, self._inputs.paths()
        if not paths:
            run.warnings.append("no file matches the input")
        elif not all(any(_matches(path, pattern) for path in paths) for pattern in self._resend):
            run.warnings.append("a pattern of files to resend matches none of the input")
        run.surroundings.files |= {path.resolve() for path in paths}  # so that no output replaces one
        files = list(filter(None, map(self._identify, paths)))
        self._record_moves(files)
        sent = [file for file in files if self._is_sent(file)]
        due = self._open([file for file in files if not self._is_sent(file)])
        inputs = [self._inputs.shown(file.path) for file, _ in due]
        run.outcome |= {"inputs": inputs, "already_sent": len(sent), "batches": []}
        sources = [*self._examples(sent), *(source for _, source in due)] if due else []
        sized = (((file, source), file.content.size) for file, source in due)
        for batch in filter(None, bounded_lists(sized, math.inf, BATCH_BYTES)):
            self._send(batch, sources)
        self._ledger.prune({file.key for file in files})
        if (letters := run.files["dead_letters"]).exists():
            run.outcome["dead_letters"] = str(letters)

    def _identify(self, path: AnyPath) -> _File | None:
        """Look a file up in the ledger. Its bytes are read only if its stamp is new."""
        try:
            stamp = stamp_of(path)
            listed = self._ledger.listing.get(version_key(path, stamp)) if stamp else None
            content = listed.checkpoint.content if listed else Content()
            content = content if content.digest else content_of(path)
        except (InputError, OSError) as error:
            self._inputs.note_problem(path, error)
            return None
        checkpoint = listed.checkpoint if listed else self._ledger.find(content)
        return _File(path, stamp, version_key(path, stamp or content.digest), content, checkpoint)

    def _record_moves(self, files: list[_File]) -> None:
        """List the files that were touched, renamed or copied, and find the versions that are gone."""
        listing, present = self._ledger.listing, {file.key for file in files}
        moved = {
            file.key: Listed(name_hint(file.path), file.checkpoint)
            for file in files
            if file.checkpoint and file.key not in listing
        }
        contents = {each.checkpoint.content for each in moved.values()}
        changed = {name_hint(file.path) for file in files if not file.checkpoint}
        superseded = {
            key
            for key, (hint, checkpoint) in listing.items()
            if key not in present and checkpoint.content in contents and hint not in changed
        }
        self._ledger.record(moved, superseded)
        self._gone = {key: each for key, each in self._ledger.listing.items() if key not in present}

    def _is_sent(self, file: _File) -> bool:
        return bool(file.checkpoint and file.checkpoint.is_complete) and not self._is_resent(file)

    def _is_resent(self, file: _File) -> bool:
        return any(_matches(file.path, pattern) for pattern in self._resend)

    def _open(self, files: list[_File]) -> _Batch:
        """Open the files that can be read. Of several with the same bytes, the first stands for all."""
        opened: dict[Content, tuple[_File, Source]] = {}
        for file in files:
            if file.content not in opened and (source := self._inputs.open(file.path)):
                opened[file.content] = file, source
        return list(opened.values())

    def _examples(self, sent: list[_File]) -> list[Source]:
        """Open one sent file of each type, so that a field which the new files lack stays known."""
        paths = {file.checkpoint.type_digest: file.path for file in sent if file.checkpoint}
        return list(filter(None, map(self._inputs.open, paths.values())))

    def _send(self, batch: _Batch, sources: list[Source]) -> None:
        run, letters = self._run, DeadLetters(self._run.files["dead_letters"], append=True)
        self._reached, self._continued = {}, set()
        feed = self._inputs.feed(sources, self._read(batch, common_type(sources), letters), letters)
        run.process_batch(feed, run.files, letters, append=True)
        self._ledger.record(self._reached, self._continued)
        if self._failure:
            raise self._failure

    def _read(self, batch: _Batch, type: EventType, letters: DeadLetters) -> Iterator[Events]:
        """Yield the unsent events. A failure ends the batch early, so that what was sent is recorded."""
        try:
            for file, source in batch:
                letters.origin = {"file": self._inputs.shown(file.path)}
                yield from self._read_file(file, source, type, letters)
        except (StorageError, UnusableSchemaError) as error:
            self._failure = error

    def _read_file(
        self, file: _File, source: Source, type: EventType, letters: DeadLetters
    ) -> Iterator[Events]:
        cursor = None
        try:
            cursor = Cursor(source, file.content, self._start(file, source))
            yield from widen(cursor.read(letters), source, type, letters)
        except (InputError, OSError) as error:
            self._inputs.note_problem(file.path, error)
        finally:
            self._inputs.note_warnings(source)
            if cursor:
                self._reached[file.key] = Listed(name_hint(file.path), _verified(file, cursor.reached))

    def _start(self, file: _File, source: Source) -> Checkpoint:
        """Return where to go on: after what was sent of this content, or of a version that it continues."""
        if self._is_resent(file):
            return Checkpoint(file.content)
        if file.checkpoint:
            return file.checkpoint
        gone, hint = self._gone.values(), name_hint(file.path)
        found = continued_by_bytes(file.path, file.content.size, [each.checkpoint for each in gone])
        found = found or continued_by_events(
            source, [each.checkpoint for each in gone if each.name_hint == hint]
        )
        for key in [key for key, each in self._gone.items() if each.checkpoint is found]:
            self._continued.add(key)
            del self._gone[key]
        return found or Checkpoint(file.content)


def _verified(file: _File, reached: Checkpoint) -> Checkpoint:
    """Return the checkpoint, without its content if the file was replaced between hashing and reading."""
    with suppress(InputError, OSError):
        if file.stamp and stamp_of(file.path) == file.stamp:
            return reached
        if file.content.digest in prefix_digests(file.path, [file.content.size]):
            return reached
    return replace(reached, content=Content(), is_complete=False)


def _matches(path: AnyPath, pattern: str) -> bool:
    """Return whether a pattern matches the whole path, or its end from a slash on."""
    return any(fnmatchcase(path.as_posix(), each) for each in (pattern, f"*/{pattern}"))
