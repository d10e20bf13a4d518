"""A file of events."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from catalog_pipeline.events.beside import find_beside, read_schema
from catalog_pipeline.events.codecs import decoder
from catalog_pipeline.events.formats import RAW, options_for
from catalog_pipeline.files.compression import decompressed
from catalog_pipeline.formats.registry import codec_class
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind

GUESS_BYTES = 16 << 20  # a smaller file is as soon read twice


class Source:
    """Its schema is the given one, else the one beside it, else what the file itself shows."""

    def __init__(
        self,
        path: Path,
        format: str,
        suffix: str,
        schema: Schema | None = None,
        message: str | None = None,
        goal: EventType | None = None,
        may_guess: bool = False,
    ) -> None:
        """`goal` is the type that events are headed for. A caller that can start over `may_guess` it."""
        if not path.is_file():
            raise ConfigError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}")
        self.path, self.format = path, format
        self.guessed = False
        codec = codec_class(format)
        self.schema_file = None if schema or codec.carries_schema else find_beside(path, codec.language)
        if self.schema_file:
            schema = read_schema(self.schema_file, message)
        if schema or format == RAW:
            self.codec = decoder(format, schema, options_for(suffix))
        elif codec.needs_schema:
            raise ConfigError(f"{format} does not describe itself, and no schema lies beside it: give one")
        else:
            options = options_for()  # without a schema, the separator is worked out too
            if may_guess and format == "csv" and not goal and path.stat().st_size > GUESS_BYTES:
                from catalog_pipeline.formats.csv.codec_guessing import GuessingCsvCodec

                codec, self.guessed = GuessingCsvCodec, True
            type, schema = codec.infer(self._open, options)
            self.codec = codec(_with_texts(type, goal) if goal and format == "csv" else type, schema, options)
        self.schema = schema
        self.type = self.codec.type

    def summary(self) -> dict[str, str | None]:
        schema = self.schema_file
        return {"file": str(self.path), "format": self.format, "schema": str(schema) if schema else None}

    def read(self, reject: OnReject) -> Iterator[Events]:
        return self.codec.read(self._open, reject)

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as stream, decompressed(stream, self.path.name) as plain:
            yield plain


def _with_texts(inferred: EventType, goal: EventType) -> EventType:
    """A cell that is to end as text is read as text, and keeps its spelling: `TRUE`, `4.0`, or nothing."""
    texts = {name: member for name, member in goal.members.items() if member.kind == Kind.STRING}
    return replace(inferred, members={name: texts.get(name, each) for name, each in inferred.members.items()})
