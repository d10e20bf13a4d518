"""The bases of the codecs, such as that of JSON, whose types are inferred or come from a JSON Schema."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.formats.tree.splice import Notation, Splice, splicer
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.envelopes import IS_FOUND
from catalog_pipeline.schemas.inference.trees import Inference

_SAMPLE_BYTES = 1 << 19


class JsonSchemaCodec(ValueCodec):
    """A codec whose events also meet the constraints of their JSON Schema, if they have one."""

    language = Language.JSON
    holds_unlisted = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._constraints = None
        if schema:
            from catalog_pipeline.schemas.constraints import Constraints

            self._constraints = Constraints(schema, type)

    @property
    def _checks(self) -> bool:
        """Return whether the schema demands more of an event than its type does."""
        return bool(self._constraints and self._constraints.quick)

    def valid(self, payload: bytes) -> Any:
        return self._checked(self.parse(payload))

    def _checked(self, given: Any) -> Any:
        value = self.conform(given)
        if self._constraints:
            self._constraints.check(value, given)
        return value

    def _fitted(self, value: Any) -> Any:
        return self._constraints.fitted(value) if self._constraints else value


class DescribedCodec(JsonSchemaCodec, Notation):
    """A codec for a self-describing format. A subclass implements `Notation` in place of `encode`."""

    @classmethod
    @abstractmethod
    def envelope(cls, opener: Opener, options: ReadOptions) -> FieldPath:
        """Return the path of the events in a file that is plainly an envelope around them, or else ()."""

    @classmethod
    def with_layout(cls, opener: Opener, options: ReadOptions) -> ReadOptions:
        if "records" in options.settings:
            return options
        found = {"records": show_path(cls.envelope(opener, options)), IS_FOUND: True}
        return replace(options, settings={**options.settings, **found})

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        return cls.inference(opener, options).type(), None

    @classmethod
    def inference(cls, opener: Opener, options: ReadOptions, most: int | None = None) -> Inference:
        """Return what a file shows of its type. With `most`, it is read only so far past its first values."""
        return cls(EventType(Kind.ANY), None, cls.with_layout(opener, options))._inferred(opener, most)

    def encode(self, value: Any) -> bytes:
        return self._dump(self._fitted(value))

    def rewritten(self, value: Any, original: bytes) -> bytes:
        return original if self.passes_whole else self._splice(self._fitted(value), original)

    @cached_property
    def _dump(self) -> Callable[[Any], bytes]:
        return self.dumper(self.type)

    @cached_property
    def _splice(self) -> Splice:
        return splicer(self.rewrite.type if self.rewrite else self.type, self)

    def _inferred(self, opener: Opener, most: int | None) -> Inference:
        sample, rest, inference = self._sampled(opener, most)
        inference.add(chain(sample, (value for value, _ in self._parsed(rest))))
        return inference

    def _sampled(self, opener: Opener, most: int | None) -> tuple[list[Any], Iterator[bytes], Inference]:
        """Return the first values, the payloads after them, and an empty inference that knows their maps."""
        payloads, sample, held = self.payloads(opener), [], 0
        for value, size in self._parsed(payloads):
            sample.append(value)
            if (held := held + size) >= _SAMPLE_BYTES:
                break
        layout = Layout(self.options)
        find_maps({(): sample}, layout)
        return sample, islice(payloads, most), Inference(lambda path, key: layout.child(path, key) is None)

    def _parsed(self, payloads: Iterable[bytes]) -> Iterator[tuple[Any, int]]:
        """Yield each value with its size. What does not parse is passed over here, and rejected by `read`."""
        for payload in payloads:
            try:
                yield self.parse(payload), len(payload)
            except InvalidEventError:
                continue
