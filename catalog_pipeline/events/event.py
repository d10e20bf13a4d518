"""One typed event, for Python callers."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from catalog_pipeline.events.fields import found_at, type_name, value_at
from catalog_pipeline.events.transforms.edits import path_in
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import EventType, Kind, as_record
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import EPOCH

_as_instant = conformer(EventType(Kind.TIMESTAMP, nullable=True), convert=True)


@dataclass(frozen=True, repr=False)
class Event:
    """One event and its type. A path is names joined by dots, and an unknown one raises `ConfigError`."""

    value: Any  # dicts, lists and scalars; timestamps are datetimes in UTC
    type: EventType
    position: int = 1  # in its file

    def get(self, path: str) -> Any:
        """Return the value at a path, or None if it is null or absent. A path through lists gives a list."""
        record = as_record(self.type)
        value = self.value if self.type.kind == Kind.RECORD else {VALUE: self.value}
        return value_at(record, path_in(record, path))(value)

    def type_of(self, path: str) -> str:
        """Return the name of the type at a path, such as `int64`, `timestamp` or `array<string>`."""
        record = as_record(self.type)
        return type_name(found_at(record, path_in(record, path)))

    def epoch_millis(self, path: str) -> int | None:
        """Return a timestamp, date, ISO 8601 text or number as epoch milliseconds. No zone means UTC."""
        moment = _as_instant(self.get(path))
        return None if moment is None else int((moment - EPOCH) // timedelta(milliseconds=1))

    def __repr__(self) -> str:
        """Describe the event without its values, since this may end up in a log."""
        return f"Event(position={self.position}, fields={list(as_record(self.type).members)})"
