"""Measures the events that leave a pipeline, with the profiles of the quality metrics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.events.fields import column, field_type, found_at, leaves, text_columns
from catalog_pipeline.events.raw import TEXT_TYPE, RawText
from catalog_pipeline.events.secrecy import Secrecy
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.transforms.edits import path_in
from catalog_pipeline.events.transforms.steps import Step, placed
from catalog_pipeline.events.windows import CountWindows, Span, Ticks, TimeWindows, Window
from catalog_pipeline.model.batches import tabulated
from catalog_pipeline.model.dates import parse_timestamps
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind, as_record
from catalog_pipeline.stats.profile import MAX_VALUES, Profile, without_values

MOST_FREQUENCIES = 1000  # a text field with more distinct values has none

_CLOCKS = (Kind.TIMESTAMP, Kind.DATE, Kind.INT64, Kind.STRING)

Report = dict[str, Any]


@dataclass(frozen=True)
class Measuring:
    """What to measure, and how often. With neither `every` nor `window`, one report covers everything."""

    fields: Sequence[str] = ()  # else all
    every: int | str | None = None
    window: int | str | None = None
    time: str | None = None  # the field that durations go by


class Statistics:
    def __init__(
        self,
        measuring: Measuring,
        type: EventType,
        steps: Sequence[Step],
        surroundings: Surroundings,
        emit: Callable[[Report], None],
        raw: bool = False,
    ) -> None:
        """Prepare to measure the events of `type` that `steps` produce, passing each report to `emit`."""
        self._type, self._raw, self._emit = as_record(TEXT_TYPE if raw else type), raw, emit
        self._secrecy = Secrecy(steps, surroundings)
        chosen = [path_in(self._type, name) for name in measuring.fields] or [()]
        self._leaves = {
            leaf: found
            for leaf, found in leaves(self._type)
            if any(leaf[: len(path)] == path for path in chosen)
        }
        if not self._leaves and measuring.fields:
            raise ConfigError("these fields have no values of their own to measure")
        tops = {path[0] for path in self._leaves}
        self._measured = replace(
            self._type, members={n: m for n, m in self._type.members.items() if n in tops}
        )
        self._every, self._windows = _plan(measuring)
        self._clock = self._clock_field(measuring.time)
        self._profiles = self._new_profiles()
        self._untimed = self._gathered = self.measured = self.reports = 0

    @property
    def warnings(self) -> list[str]:
        late = self._windows.late if self._windows else 0
        counts = {"have no time, so they are in no window": self._untimed, "came too late for a window": late}
        return [f"{count:,} events {what}" for what, count in counts.items() if count]

    def classify_input(self, events: Events) -> None:
        seen, table = tabulated(RawText(events) if self._raw else events, lambda _: None)
        self._secrecy.classify_input(seen.type, table)

    def add(self, events: Events, reject: OnReject) -> Events:
        """Measure a batch, and return the events that could be measured."""
        measurable, table = tabulated(RawText(events) if self._raw else events, reject)
        self._secrecy.classify_output(self._type, table)
        if self._windows is None:
            self._gather(table)
        else:
            timed, ticks = self._timed(table)
            self._report_windows(self._windows.add(timed.select(list(self._measured.members)), ticks))
            self.measured += len(table)
        return events if self._raw else measurable

    def finish(self) -> None:
        if self._windows:
            self._report_windows(self._windows.finish())
        elif self._gathered or not self._every:
            self._report_gathered()

    def _gather(self, table: pa.Table) -> None:
        """Measure a table for reports that do not overlap, so that no event need be held."""
        while len(table):
            part = table.slice(0, self._every - self._gathered if self._every else None)
            self._measure(part)
            self._gathered, self.measured = self._gathered + len(part), self.measured + len(part)
            table = table.slice(len(part))
            if self._gathered == self._every:
                self._report_gathered()

    def _report_gathered(self) -> None:
        label = {"first": self.measured - self._gathered + 1, "last": self.measured}
        self._report(label if self._every else {}, self._gathered)
        self._gathered = 0

    def _report_windows(self, windows: Iterable[Window]) -> None:
        for window in windows:
            self._measure(window.table)
            # A window's bounds tell of the times in it.
            hide = self._clock and not self._secrecy.may_show(self._clock, {})
            self._report(dict.fromkeys(window.label) if hide else window.label, len(window.table))

    def _measure(self, table: pa.Table) -> None:
        for path, (_, texts) in text_columns(self._measured, table).items():
            if path in self._profiles:
                self._profiles[path].add(texts)

    def _report(self, label: Report, events: int) -> None:
        fields = []
        for path, profile in self._profiles.items():
            metrics = profile.metrics()
            withheld = metrics["count"] > metrics["nulls"] and not self._secrecy.may_show(path, metrics)
            if withheld:
                metrics = without_values(metrics)
            kind = self._leaves[path].kind.value
            fields.append({"path": show_path(path), "type": kind, "withheld": withheld, "metrics": metrics})
        self._emit({**label, "events": events, "fields": fields})
        self._profiles = self._new_profiles()
        self.reports += 1

    def _new_profiles(self) -> dict[FieldPath, Profile]:
        types = {path: field_type(leaf) for path, leaf in self._leaves.items()}
        most = dict.fromkeys((FieldType.STRING, FieldType.ENUM), MOST_FREQUENCIES)
        return {
            path: Profile(type, {}, most_values=most.get(type, MAX_VALUES)) for path, type in types.items()
        }

    def _clock_field(self, name: str | None) -> FieldPath | None:
        if not isinstance(self._windows, TimeWindows):
            if name:
                raise ConfigError("a time field is for a window or step that is a duration, such as 5m")
            return None
        found = [path for path, _ in leaves(self._type) if found_at(self._type, path).kind == Kind.TIMESTAMP]
        if name is None and len(found) != 1:
            raise ConfigError("a duration needs a time field: name one")
        path = path_in(self._type, name) if name else found[0]
        if found_at(self._type, path).kind not in _CLOCKS or path not in dict(leaves(self._type)):
            raise ConfigError(f"{show_path(path)} is no timestamp, date, ISO 8601 text or epoch milliseconds")
        return path

    def _timed(self, table: pa.Table) -> tuple[pa.Table, Ticks | None]:
        if self._clock is None:
            return table, None
        times = column(table, self._clock)
        times = parse_timestamps(times, False) if pa.types.is_string(times.type) else times
        self._untimed += times.null_count
        ticks = times.drop_null().to_numpy(zero_copy_only=False).astype("datetime64[ms]").astype(np.int64)
        return table.filter(times.is_valid()), ticks


def _plan(measuring: Measuring) -> tuple[int | None, CountWindows | TimeWindows | None]:
    """Return the number of events in each report if reports do not overlap, or else the windows."""
    with placed("every"):
        every = None if measuring.every is None else Span.parse(measuring.every)
    with placed("window"):
        window = None if measuring.window is None else Span.parse(measuring.window)
    if every and window and every.is_time != window.is_time:
        raise ConfigError("`every` and `window` are both numbers of events, or both durations")
    step = every.size if every else None
    if (size := window or every) and size.is_time:
        return None, TimeWindows(size.size, step)
    return (None, CountWindows(window.size, step)) if window else (step, None)
