"""Converts one file to another through a pipeline, for `convert`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from catalog_pipeline.events.dead_letters import DeadLetters, usual_place
from catalog_pipeline.events.inputs import Described, describe
from catalog_pipeline.events.outputs import file_target, output_codec
from catalog_pipeline.events.pipeline import Pipeline
from catalog_pipeline.events.sources import Source
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.targets import check_outputs
from catalog_pipeline.formats.codecs import type_of
from catalog_pipeline.model.errors import CatalogError, ConfigError, InputError
from catalog_pipeline.model.events import Events, Reject
from catalog_pipeline.model.nanoseconds import TOO_FINE
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.types import EventType
from catalog_pipeline.sources.files.format_choice import choose_format
from catalog_pipeline.sources.files.paths import writable

Transforms = str | Path | Sequence[Any] | None  # a YAML or JSON file, or what it would hold

_HAVE_MESSAGES = (Language.PROTOBUF, Language.CBC, Language.XSD)


def convert(
    input: str | Path,
    output: str | Path,
    *,
    schema: str | Path | None = None,
    topic: str | None = None,
    to_schema: str | Path | None = None,
    where: str | None = None,
    transform: Transforms = None,
    from_format: str | None = None,
    to_format: str | None = None,
    message: str | None = None,
    to_message: str | None = None,
    read: Mapping[str, Any] | None = None,
    dead_letters: str | Path | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
) -> Json:
    """Convert a file of events. Return what `catalog-pipeline convert --json` prints.

    A value that the output cannot hold raises `InputError`, and nothing is written.
    """
    surroundings = Surroundings(config)
    file, out = surroundings.place(input), writable(surroundings.place(output))
    format, suffix = choose_format(out, to_format, "--to")
    described = describe(surroundings, schema, topic, from_format, message, read)
    described.refuse_structure(format, bool(transform or to_schema))
    wanted = surroundings.schema(to_schema, to_message) if to_schema else None
    if wanted and message and not to_message:
        is_inputs = bool(described.schema and described.schema.language in _HAVE_MESSAGES)
        wanted = _with_message(wanted, message, is_inputs)
    surroundings.aim_at(wanted)
    if wanted and not transform:
        described = replace(described, goal=type_of(wanted))

    def attempt(source: Source, fine: list[FieldPath]) -> Json:
        surroundings.folder = folder
        pipeline = build_pipeline(described, source.type, surroundings, where, transform)
        letters = DeadLetters(surroundings.place(dead_letters or usual_place(out, Path())))
        check_outputs([out, letters.path], surroundings.files)
        codec = output_codec(pipeline, source.schema, wanted, format, suffix, [source.codec], fine)
        target = file_target(out, format, codec, pipeline, wanted, surroundings.files)
        with letters.collecting():
            target.write(pipeline(counted(source.read(letters), progress), letters), _stop)
        return {
            "input": source.summary(),
            "output": target.summary(),
            **counts(pipeline, letters, target.written),
            "warnings": [
                *([f"{described.why_raw}: the payload is RAW"] if topic and described.why_raw else []),
                *dict.fromkeys([*source.codec.warnings, *codec.warnings, *target.warnings]),
            ],
        }

    def run(source: Source) -> Json:
        """Start over with a finer unit for each field whose nanoseconds only its values show."""
        fine: list[FieldPath] = []
        while True:
            try:
                return attempt(source, fine)
            except _NanosecondsError as error:
                if wanted or error.path in fine:
                    raise
                fine.append(error.path)

    folder = surroundings.folder  # a file of transforms changes it
    # Transforms take far longer than inference, so a guess would save little and risk doing them twice.
    source = described.open(file, surroundings, may_guess=not transform)
    if source.guessed:
        with suppress(CatalogError):  # any failure may come from the guess, and it leaves nothing behind
            return run(source)
        source = described.open(file, surroundings)
    return run(source)


def build_pipeline(
    described: Described,
    type: EventType,
    surroundings: Surroundings,
    where: str | None,
    transform: Transforms,
) -> Pipeline:
    if isinstance(transform, str | Path):
        from catalog_pipeline.events.transform_files import read_transforms

        file = surroundings.path(transform)
        surroundings.folder, transform = file.parent, read_transforms(file)
    return Pipeline(type, surroundings, where, transform or (), raw=bool(described.why_raw))


def counted(batches: Iterable[Events], progress: Progress | None) -> Iterator[Events]:
    progress = progress or Progress()
    progress.start("Reading", 1)
    for batch in batches:
        progress.advance(records=len(batch))
        yield batch
    progress.advance(steps=1)


def counts(pipeline: Pipeline, letters: DeadLetters, passed: int) -> Json:
    return {
        "read": passed + pipeline.filtered + letters.count,
        "filtered": pipeline.filtered,
        "passed": passed,
        "rejected": letters.count,
        "dead_letters": str(letters.path) if letters.path and letters.count else None,
        "reasons": letters.reasons(),
    }


def _with_message(wanted: Schema, message: str, is_inputs: bool) -> Schema:
    """Root the output's schema at `message`, unless it lacks one and `is_inputs` says the input has it."""
    named = replace(wanted, message=message) if wanted.language in _HAVE_MESSAGES else wanted
    try:
        type_of(named)
    except ConfigError:
        return wanted if is_inputs else named
    return named


class _NanosecondsError(InputError):
    def __init__(self, message: str, path: FieldPath) -> None:
        super().__init__(message)
        self.path = path


def _stop(reject: Reject) -> None:
    message = f"event {reject.position:,} would not survive, so nothing was written: {reject.error}"
    raise (
        _NanosecondsError(message, reject.error.path)
        if reject.error.reason == TOO_FINE
        else InputError(message)
    )
