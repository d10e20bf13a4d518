"""The files that a pipeline reads."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path

from wcmatch.glob import GLOBSTAR, globmatch

from catalog_pipeline.events.dead_letters import DeadLetters
from catalog_pipeline.events.inputs import describe
from catalog_pipeline.events.pipelines.feed import Feed
from catalog_pipeline.events.pipelines.run import Run
from catalog_pipeline.events.sources import Source
from catalog_pipeline.events.transforms.translation import translation, widened
from catalog_pipeline.formats.codecs import type_of
from catalog_pipeline.formats.registry import split_name
from catalog_pipeline.model.errors import (
    InputError,
    StorageError,
    UnusableSchemaError,
    root_cause,
    safe_message,
)
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.languages import SUFFIXES
from catalog_pipeline.sources.files.path_names import PathNames
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath, as_file

_NOT_EVENTS = (*(suffix for suffix in SUFFIXES if suffix != ".json"), ".schema.json", ".dead-letters.jsonl")


class InputFiles:
    """Lists and opens a run's files, and notes in its outcome those that cannot be read."""

    def __init__(self, run: Run) -> None:
        self._run, workspace, given = run, run.workspace, run.config.input
        self._names = PathNames(workspace.detector, workspace.config.classification.personal)
        self._described = describe(
            run.surroundings, given.schema_, given.topic, given.format, given.message, given.read
        )
        if run.wanted and not run.config.transforms:
            self._described = replace(self._described, goal=type_of(run.wanted))
        run.surroundings.dataset = split_name(Path(given.place).name)[0].strip("*_-") or run.name

    def paths(self) -> list[AnyPath]:
        """List the files by name. A wildcard finds no schema, and none of the pipeline's own outputs."""
        workspace, given = self._run.workspace, self._run.config.input
        place = workspace.place(given.path, given.storage, f"pipelines.{self._run.name}.input")
        place = place if given.storage else workspace.reach(place)
        if isinstance(place, Path):
            place = workspace.root / Path(given.path).expanduser()  # a link keeps its own name
        if (file := as_file(place)).is_file():
            return [file]
        found = (
            _matching(place) if isinstance(place, RemotePath) else _matching_here(workspace.root, given.path)
        )
        own = self._run.files.values()
        return [path for path in found if path.resolve() not in own and _may_hold_events(path.name)]

    def open(self, path: AnyPath) -> Source | None:
        """Return the file with its type, or None if it cannot be read."""
        try:
            return self._described.open(path, self._run.surroundings)
        except (InputError, OSError) as error:
            self.note_problem(path, error)
            return None

    def feed(self, sources: list[Source], events: Iterator[Events], letters: DeadLetters) -> Feed:
        """Describe events that have the `common_type` of the sources."""
        shared = sources[0].schema if all(each.schema == sources[0].schema for each in sources) else None
        described, readers = replace(self._described, schema=shared), [each.codec for each in sources]
        return Feed(described, common_type(sources), events, letters, readers=readers)

    def note_problem(self, path: AnyPath, error: Exception) -> None:
        """Record why a file cannot be read, or raise the error if the store or the schema is at fault."""
        if isinstance(cause := root_cause(error), StorageError | UnusableSchemaError):
            raise cause from None  # or a part of the events would replace the last whole output
        self._run.outcome["problems"].append({"file": self.shown(path), "message": safe_message(error)})

    def note_warnings(self, source: Source) -> None:
        self._run.warnings += [f"{self.shown(source.path)}: {line}" for line in source.codec.warnings]

    def shown(self, path: AnyPath) -> str:
        """Return the path with any personal value replaced."""
        if isinstance(path, RemotePath):
            return f"{path.site}/{self._names.show(path.path[1:])}"
        root = self._run.workspace.root
        return self._names.show((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())


def common_type(sources: list[Source]) -> EventType:
    return reduce(widened, (source.type for source in sources))


def widen(batches: Iterable[Events], source: Source, type: EventType, reject: OnReject) -> Iterator[Events]:
    """Give the batches of one file the type that all files share."""
    widening = translation(source.type, type)
    for batch in batches:
        wider = widening.apply(batch, reject)
        wider.originals = batch.originals
        yield wider


def _matching_here(root: Path, pattern: str) -> list[Path]:
    names = glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207
    return sorted(filter(Path.is_file, (root / name for name in names)))


def _matching(pattern: RemotePath) -> list[RemotePath]:
    folder = replace(pattern, path=re.split(r"[*?[]", pattern.path)[0]).parent
    below = pattern.path.removeprefix(folder.path).lstrip("/")
    names = (name for name, _ in folder.site.volume.files(folder.path))
    return [folder / name for name in sorted(names) if globmatch(name, below, flags=GLOBSTAR)]


def _may_hold_events(name: str) -> bool:
    return not name.lower().endswith(_NOT_EVENTS) and not (name.startswith("_") and "." not in name)
