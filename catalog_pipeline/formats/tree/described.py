"""What the codecs of JSON, CBOR and MessagePack share: files describe themselves, or a JSON Schema does."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.inferring import infer_type

_SAMPLE_BYTES = 1 << 19


class DescribedCodec(ValueCodec):
    """A subclass gives `dump` in place of `encode`."""

    language = Language.JSON
    holds_unlisted = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._constraints = None
        if schema:
            from catalog_pipeline.schemas.constraints import Constraints

            self._constraints = Constraints(schema, type)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        values = cls(EventType(Kind.ANY), None, options)._parsed(opener)
        sample, held = [], 0
        for value, size in values:
            sample.append(value)
            if (held := held + size) >= _SAMPLE_BYTES:
                break
        layout = Layout(options)
        find_maps({(): sample}, layout)
        everything = chain(sample, (value for value, _ in values))
        return infer_type(everything, lambda path, key: layout.child(path, key) is None), None

    @abstractmethod
    def dump(self, value: Any) -> bytes: ...

    def valid(self, payload: bytes) -> Any:
        value = self.conform(given := self.parse(payload))
        if self._constraints:
            self._constraints.check(value, given)
        return value

    def encode(self, value: Any) -> bytes:
        return self.dump(self._constraints.fitted(value) if self._constraints else value)

    def _parsed(self, opener: Opener) -> Iterator[tuple[Any, int]]:
        """What does not parse has no say in the type; reading rejects it."""
        for payload in self.payloads(opener):
            try:
                yield self.parse(payload), len(payload)
            except InvalidEventError:
                continue
