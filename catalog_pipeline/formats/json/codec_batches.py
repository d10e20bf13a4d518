"""Reads JSON records a batch at a time: with Arrow where that is exact, and otherwise one by one."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, repeat, takewhile
from math import ceil

import pyarrow as pa

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.json.codec_arrow import ParsedEvents, is_plain, parse_table
from catalog_pipeline.formats.json.codec_texts import Texts, UntidyError
from catalog_pipeline.formats.threads import map_ahead
from catalog_pipeline.formats.tree.codec import BATCH_BYTES, BATCH_EVENTS
from catalog_pipeline.formats.tree.described import DescribedCodec
from catalog_pipeline.model.batches import TableEvents
from catalog_pipeline.model.events import Events, OnReject, Originals
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.inference.trees import Inference

Parsed = tuple[Texts, pa.Table | None]  # a batch, with its table if Arrow can make one


class BatchCodec(DescribedCodec):
    """The reading half of a codec whose payloads are JSON."""

    @abstractmethod
    def tidy_batches(self, opener: Opener, most: int, most_bytes: int) -> Iterator[Texts]:
        """Yield what `payloads` does, in batches and unchecked, or raise `UntidyError` where that ends."""

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        """Parse tidy batches in threads. From the first that Arrow leaves, the reader cuts the records."""
        if not is_plain(self.type) or self._checks:
            yield from super().read(opener, reject)
            return
        done, batches = 0, self.tidy_batches(opener, self._most, BATCH_BYTES)
        with suppress(UntidyError):
            for texts, table in _with_tables(batches, lambda: self.type):
                if table is None:
                    raise UntidyError
                yield self._events(texts, table, done)
                done += len(texts)
            return
        yield from self._read_rest(islice(self.payloads(opener), done, None), done, reject)

    def _read_rest(self, rest: Iterator[bytes], done: int, reject: OnReject) -> Iterator[Events]:
        """Read the records after the first `done`. A batch with rejects is filled up from the next ones."""
        while texts := self._next_batch(rest):
            events: Events | None
            if (table := parse_table(texts, self.type)) is not None:
                events = self._events(texts, table, done)
            else:
                sized = ((text, len(text)) for text in chain(texts.each, rest))
                if not (events := next(self.batches(sized, self.valid, reject, done + 1), None)):
                    return
            done = events.positions[-1]
            yield events

    def _events(self, texts: Texts, table: pa.Table, done: int) -> Events:
        positions = range(done + 1, done + 1 + len(texts))
        events = ParsedEvents(TableEvents(self.type, table, positions), lambda: texts.each, self.conform)
        events.originals = Originals(positions, texts.each) if self.rewrite else None
        return events

    def _inferred(self, opener: Opener, most: int | None) -> Inference:
        """Let Arrow take each batch that holds no new field or kind, as long as the type is plain."""
        sample, _, inference = self._sampled(opener, most)
        inference.add(sample)
        if not is_plain(type := _lenient(inference.type())) or inference.has_entries:
            return super()._inferred(opener, most)
        for texts, table in self._tables(opener, lambda: type, most):
            if table is not None:
                inference.add_table(table)
                continue
            inference.add(value for value, _ in self._parsed(texts.each))
            if not is_plain(type := _lenient(inference.type())) or inference.has_entries:
                return super()._inferred(opener, most)
        return inference

    def _tables(self, opener: Opener, type: Callable[[], EventType], most: int | None) -> Iterator[Parsed]:
        """Yield the batches that hold the first `most` records."""
        done, batches = 0, self.tidy_batches(opener, self._most, BATCH_BYTES)
        with suppress(UntidyError):
            for texts, table in _with_tables(islice(batches, most and ceil(most / self._most)), type):
                if table is None and not texts.are_valid():
                    raise UntidyError
                yield texts, table
                done += len(texts)
            return
        rest = islice(self.payloads(opener), done, most)
        yield from _with_tables(takewhile(len, map(self._next_batch, repeat(rest))), type)

    @property
    def _most(self) -> int:
        return self.options.chunk_records or BATCH_EVENTS

    def _next_batch(self, payloads: Iterator[bytes]) -> Texts:
        texts, held = [], 0
        for text in islice(payloads, self._most):
            texts.append(text)
            if (held := held + len(text)) >= BATCH_BYTES:
                break
        return Texts.of(texts)


def _with_tables(batches: Iterator[Texts], type: Callable[[], EventType]) -> Iterator[Parsed]:
    """Parse batches ahead in threads, and again any whose type has changed in the meantime."""

    def parse(texts: Texts) -> tuple[Texts, EventType, pa.Table | None]:
        return texts, (tried := type()), parse_table(texts, tried)

    for texts, tried, table in map_ahead(parse, batches):
        yield texts, table if tried == type() else parse_table(texts, type())


def _lenient(type: EventType) -> EventType:
    """Return a type in which every value may be null."""
    members = {name: _lenient(member) for name, member in type.members.items()}
    return replace(type, nullable=True, members=members, item=type.item and _lenient(type.item))
