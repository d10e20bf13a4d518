"""The contract between a format and typed events."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, Self

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject, Originals
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType

# The error of a one-pass codec, after which the file is read twice.
MISFIT = "the type of the first records does not fit all of the file"


@dataclass(frozen=True)
class Rewrite:
    """A conversion of events from input files to an output, which may be of the same format."""

    readers: Sequence["Codec"]  # of the files
    type: EventType  # of the events after all transforms, with the origin of each field
    masks: bool  # a transform masks, so nothing of the input that may quote a value goes along
    is_bound: bool  # the output has a schema of its own: a given one, or one that covers several


class Codec(ABC):
    """A reader and writer of one type of events in one format, as single payloads and as files.

    An event that does not fit raises `InvalidEventError` or, in a file, goes to `reject`. A file that cannot
    be read any further raises `InputError`. No value is ever rounded, cut or dropped to make it fit.
    """

    language: ClassVar[Language | None]  # of the schemas that describe this format
    carries_schema: ClassVar[bool] = False  # a file holds its own
    needs_schema: ClassVar[bool] = False  # its bytes mean nothing without a schema in `language`
    holds_unlisted: ClassVar[bool] = False  # the further members of an open record

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        """Set up the codec for `type`. Without a `schema` in `language`, the format's conventions apply."""
        self.type = type if self.holds_unlisted else type.closed()
        self.schema, self.options = schema, options
        self.warnings: list[str] = []
        self.is_self_described = True  # its type comes from the file, or from a schema in `language`
        self.suffix = ""  # of its file
        self.rewrite: Rewrite | None = None  # for which a reader keeps originals, and a writer uses them

    @classmethod
    def with_layout(cls, opener: Opener, options: ReadOptions) -> ReadOptions:
        """Return the options with what a file that has no schema shows of its layout."""
        return options

    def look_at(self, opener: Opener) -> None:  # noqa: B027
        """Note how the file to be read is stored, for a writer that needs it before the first event."""

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        """Say whether this writer can use the originals that these readers would keep."""
        alike = all(type(reader) is type(self) and reader.is_self_described for reader in rewrite.readers)
        return alike and not rewrite.is_bound and rewrite.type.origin is not None

    def begin_rewrite(self, rewrite: Rewrite) -> None:
        """Start writing each intact field as the readers found it. This may change `schema`."""
        for codec in (self, *rewrite.readers):
            codec.rewrite = rewrite

    def original(self, payload: bytes) -> Any:
        """Return what `prepared` needs to know of a single valid payload."""
        return None

    def prepared(self, events: Events, originals: Originals | None) -> list[Any]:
        """Return the values as `encode` takes them, with what their originals say beyond their type."""
        return events.values()

    @property
    def passes_whole(self) -> bool:
        """Return whether events are copied whole from their originals, so values may be incomplete."""
        return bool(self.rewrite and self.rewrite.type.is_intact and not self.rewrite.is_bound)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        """Return the type that fits all of a self-describing file, and the schema that it carries."""
        raise ConfigError("this format does not describe itself: give a schema")

    @classmethod
    def inferred(cls, opener: Opener, options: ReadOptions) -> Self:
        """Return the codec that reads a self-describing file by the type that it shows."""
        return cls(*cls.infer(opener, options), options)

    @abstractmethod
    def decode(self, payload: bytes) -> Any:
        """Return the valid value of `type` that a payload holds."""

    @abstractmethod
    def encode(self, value: Any) -> bytes:
        """Return the payload for a valid value of `type`."""

    @abstractmethod
    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        """Stream a file in bounded batches."""

    @abstractmethod
    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        """Write a whole file from batches of `type`. `out` stays open."""
