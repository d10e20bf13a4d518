"""Groups events into sliding windows by count or by time, for statistics."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catalog_pipeline.model.errors import ConfigError, InputError

MAX_HELD = 1_000_000  # events in one sliding window
SLACK = 100_000  # events by which one may come out of order

_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_SPAN = re.compile(rf"([1-9][0-9]{{0,8}}) ?({'|'.join(_MILLISECONDS)})?")
_STEPS = 10  # in a window, unless the user says

Ticks = NDArray[np.int64]


@dataclass(frozen=True)
class Span:
    size: int
    is_time: bool  # milliseconds, or else events

    @classmethod
    def parse(cls, given: int | str) -> "Span":
        found = _SPAN.fullmatch(str(given).strip())
        if not found:
            raise ConfigError("give a number of events, or a duration such as 500ms, 30s, 5m, 1h or 7d")
        return cls(int(found[1]) * _MILLISECONDS.get(found[2], 1), bool(found[2]))


@dataclass(frozen=True)
class Window:
    table: pa.Table
    label: dict[str, Any]


class CountWindows:
    """The last `size` events, after every `step` events and after the last one."""

    late = 0

    def __init__(self, size: int, step: int | None) -> None:
        if size > MAX_HELD:
            raise ConfigError(f"a window holds at most {MAX_HELD:,} events")
        self._size, self._step = size, step or max(size // _STEPS, 1)
        self._held: pa.Table | None = None
        self._seen = 0

    def add(self, table: pa.Table, _ticks: Ticks | None) -> Iterator[Window]:
        self._held = table if self._held is None else pa.concat_tables([self._held, table])
        before, self._seen = self._seen, self._seen + len(table)
        yield from map(
            self._ending_at, range((before // self._step + 1) * self._step, self._seen + 1, self._step)
        )
        self._held = self._held.slice(max(len(self._held) - self._size, 0))

    def finish(self) -> Iterator[Window]:
        if self._seen % self._step:
            yield self._ending_at(self._seen)

    def _ending_at(self, last: int) -> Window:
        assert self._held is not None
        start = max(last - self._size, 0)
        table = self._held.slice(start - (self._seen - len(self._held)), last - start)
        return Window(table, {"first": start + 1, "last": last})


class TimeWindows:
    """The events of the `size` milliseconds before each multiple of `step`. Empty windows are left out."""

    def __init__(self, size: int, step: int | None) -> None:
        self._size, self._step = size, step or max(size // _STEPS, 1)
        self._held: pa.Table | None = None
        self._ticks: Ticks = np.empty(0, np.int64)  # of the held events, in order
        self._closed: int | None = None  # the end of the last window that was given
        self.late = 0  # events that came after a window of theirs was given

    def add(self, table: pa.Table, ticks: Ticks | None) -> Iterator[Window]:
        assert ticks is not None
        self.late += 0 if self._closed is None else int((ticks < self._closed).sum())
        ticks = np.concatenate([self._ticks, ticks])
        order = np.argsort(ticks, kind="stable")
        held = table if self._held is None else pa.concat_tables([self._held, table])
        self._held, self._ticks = held.take(order), ticks[order]
        if len(order) > SLACK:
            yield from self._ending_by(int(self._ticks[-SLACK]))
        if len(self._ticks) > MAX_HELD + SLACK:
            raise InputError(f"a window holds more than {MAX_HELD:,} events: choose a shorter one")

    def finish(self) -> Iterator[Window]:
        if len(self._ticks):
            yield from self._ending_by(self._end_after(int(self._ticks[-1])))

    def _ending_by(self, limit: int) -> Iterator[Window]:
        while self._held is not None and len(self._ticks):
            end = self._end_after(
                int(self._ticks[0]) if self._closed is None else max(int(self._ticks[0]), self._closed)
            )
            if end > limit:
                return
            first, stop = np.searchsorted(self._ticks, [end - self._size, end]).tolist()
            if first < stop:
                label = {"start": _shown(end - self._size), "end": _shown(end)}
                yield Window(self._held.slice(first, stop - first), label)
            self._closed = end
            done = int(np.searchsorted(self._ticks, min(end + self._step - self._size, end)))
            self._held, self._ticks = self._held.slice(done), self._ticks[done:]

    def _end_after(self, tick: int) -> int:
        return (tick // self._step + 1) * self._step


def _shown(tick: int) -> str:
    return str(np.datetime_as_string(np.datetime64(tick, "ms"), timezone="UTC")).replace(".000Z", "Z")
