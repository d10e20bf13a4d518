"""The contract between a format and typed events."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, ClassVar

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType


class Codec(ABC):
    """Events of one type in one format, as single payloads and as files.

    One event that does not fit raises `InvalidEventError` or, in a file, goes to `reject`. A file that
    cannot be read on raises `InputError`. No value is ever rounded, cut or dropped to make it fit.
    """

    language: ClassVar[Language | None]  # of the schemas that describe this format
    carries_schema: ClassVar[bool] = False  # a file holds its own
    needs_schema: ClassVar[bool] = False  # its bytes mean nothing without a schema in `language`
    holds_unlisted: ClassVar[bool] = False  # the further members of an open record

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        """`schema` is in `language` and gives `type`. Without one, the format's conventions apply."""
        self.type = type if self.holds_unlisted else type.closed()
        self.schema, self.options = schema, options
        self.warnings: list[str] = []

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        """The type that fits all of a self-describing file, and the schema that it carries."""
        raise ConfigError("this format does not describe itself: give a schema")

    @abstractmethod
    def decode(self, payload: bytes) -> Any:
        """A valid value of `type`."""

    @abstractmethod
    def encode(self, value: Any) -> bytes:
        """From a valid value of `type`."""

    @abstractmethod
    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        """Stream a file in bounded batches."""

    @abstractmethod
    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        """Write a whole file from batches of `type`. Leaves `out` open."""
