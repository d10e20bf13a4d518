"""A file that events are written to, with its schema beside it."""

from collections.abc import Iterable, Iterator

from catalog_pipeline.events.schema_files import Beside, can_lie_beside
from catalog_pipeline.events.transforms.translation import translation
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.formats.codecs import ROOT_NAME
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject, Reject
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.languages import derive
from catalog_pipeline.sources.files.atomic_files import open_staged, published
from catalog_pipeline.sources.files.compression import compressed
from catalog_pipeline.sources.files.paths import AnyPath, writable


class Target:
    def __init__(
        self, path: AnyPath, format: str, codec: Codec, type: EventType, describe: bool, inputs: set[AnyPath]
    ) -> None:
        """Prepare to write events of `type`. With `describe`, the schema is written beside the file."""
        self.path, self.format, self.codec = path, format, codec
        self.written = 0
        self.warnings: list[str] = []
        self._translation = translation(type, codec.type)
        schema = codec.schema if describe and not codec.carries_schema else None
        if schema and schema.references and not codec.needs_schema:
            schema = derive(codec.type, schema.language, ROOT_NAME)
        if schema and not can_lie_beside(schema):
            self.warnings.append("no schema is written beside the output: give the same one to read it")
            schema = None
        self.beside = Beside.plan(path, None if codec.carries_schema else codec.language, schema, inputs)

    def summary(self) -> dict[str, str | None]:
        schema = self.beside.path
        return {"file": str(self.path), "format": self.format, "schema": str(schema) if schema else None}

    def write(self, batches: Iterable[Events], reject: OnReject) -> None:
        """Write the events, and reject those that would not survive. An error leaves no file behind."""

        def translated() -> Iterator[Events]:
            for batch in batches:
                if fitting := self._translation.apply(batch, reject):
                    self.written += len(fitting)
                    fitting.originals = batch.originals
                    yield fitting

        def unwritten(found: Reject) -> None:
            self.written -= 1
            reject(found)

        with published(self.path) as temporary:
            with open_staged(temporary) as stream, compressed(stream, self.path.name) as out:
                self.codec.write(translated(), out, unwritten)
            self.beside.apply()


def check_outputs(outputs: Iterable[AnyPath | None], inputs: set[AnyPath]) -> None:
    taken = set(inputs)
    for path in map(writable, filter(None, outputs)):
        if path.resolve() in taken:
            raise ConfigError(f"{path} is an input or another output: each output needs a file of its own")
        if path.is_dir() or (path.exists() and not path.is_file()):
            raise ConfigError(f"{path} is not a regular file")
        taken.add(path.resolve())
