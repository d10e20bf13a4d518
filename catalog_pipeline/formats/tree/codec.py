"""The base of the codecs that go value by value."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.codec import Codec, Rewrite
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.model.batches import ValueEvents, each_value
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Originals, Reject
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.envelopes import IS_FOUND

BATCH_EVENTS = 4096
BATCH_BYTES = 4 << 20
_MOST_WARNINGS = 20


class ValueCodec(Codec):
    """A codec that handles batches and rejects for a subclass with `parse`, `encode` and `payloads`."""

    spells_values: ClassVar[bool] = False  # numbers and booleans arrive as text

    @abstractmethod
    def parse(self, payload: bytes) -> Any:
        """Return the value as the format's library gives it, or raise `InvalidEventError`."""

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        """Yield each event of a file, as `parse` takes it. A subclass with its own `read` needs none."""
        raise NotImplementedError

    def frame(self, payloads: list[bytes]) -> bytes:
        """Return some encoded events as they stand in a file."""
        return b"".join(payloads)

    @cached_property
    def conform(self) -> Callable[[Any], Any]:
        return conformer(self.type, text=self.spells_values, is_data=Layout(self.options).is_data)

    def decode(self, payload: bytes) -> Any:
        if len(payload) > MAX_RECORD_BYTES:
            raise InvalidEventError((), TOO_LONG)
        return self.valid(payload)

    def valid(self, payload: bytes) -> Any:
        """Return the event in a payload that is known to be whole, and within the limit."""
        return self.conform(self.parse(payload))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        return self.batches(((each, len(each)) for each in self.payloads(opener)), self.valid, reject)

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        for batch in batches:
            if payloads := self.encoded(batch, reject):
                out.write(self.frame(payloads))

    def batches(
        self,
        records: Iterable[tuple[Any, int]],
        decode: Callable[[Any], Any],
        reject: OnReject,
        first: int = 1,
    ) -> Iterator[Events]:
        """Decode records into batches. Each comes with about its size in bytes, and `first` is a position."""
        most = self.options.chunk_records or BATCH_EVENTS
        values: list[Any] = []
        positions: list[int] = []
        originals: list[Any] = []
        held = 0

        def batch() -> Events:
            events = ValueEvents(self.type, values, positions)
            events.originals = Originals(positions, originals) if self.rewrite else None
            return events

        for position, (record, size) in enumerate(records, first):
            try:
                values.append(decode(record))
            except InvalidEventError as error:
                reject(Reject(position, error, record))
                continue
            positions.append(position)
            if self.rewrite:
                originals.append(record)
            held += size
            if held >= BATCH_BYTES or len(values) >= most:
                yield batch()
                values, positions, originals, held = [], [], [], 0
        if values:
            yield batch()

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        has_layout = not self.needs_schema or len({reader.schema for reader in rewrite.readers}) == 1
        return super().can_rewrite(rewrite) and has_layout

    def keeps_frame(self, wrapper: FieldPath) -> bool:
        """Say whether the output has around its events what this reader's file has around them."""
        settings, rewrite = self.options.settings, self.rewrite
        if not rewrite or len(rewrite.readers) > 1:
            return False
        return not (wrapper and (rewrite.masks or (settings.get("records") and IS_FOUND not in settings)))

    def rewritten(self, value: Any, original: Any) -> bytes:
        """Encode an event that came from this format. `original` is what `batches` was given for it."""
        return bytes(original) if self.passes_whole else self.encode(value)

    def encoded(
        self, batch: Events, reject: OnReject, finish: Callable[[bytes], bytes] = bytes
    ) -> list[bytes]:
        """Return the payload of each event that can be written, as `finish` makes it."""
        if not (self.rewrite and batch.originals):
            return each_value(batch, lambda value: finish(self.encode(value)), reject)[0]
        originals = iter(batch.originals.at(batch.positions))
        return each_value(batch, lambda value: finish(self.rewritten(value, next(originals))), reject)[0]
