"""The dead-letter file, which holds each rejected event unmasked, with its place and reason."""

import base64
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date, time
from pathlib import Path
from typing import Any, TextIO

from catalog_pipeline.model.events import Reject
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.sources.files.atomic_files import published
from catalog_pipeline.sources.files.paths import AnyPath

SUFFIX = ".dead-letters.jsonl"

_MOST_REASONS = 10


class DeadLetters:
    """An `OnReject` that writes rejected events to a file. Without a path, it only counts them."""

    def __init__(self, path: AnyPath | None, append: bool = False) -> None:
        """Prepare to write to `path`. With `append`, the dead letters of earlier runs stay in the file."""
        self.path, self._append = path, append
        self.origin: dict[str, Any] = {}  # where the events now come from; it is added to each letter
        self.count = 0
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first: dict[tuple[str, str], int] = {}
        self._stack = ExitStack()
        self._stream: TextIO | None = None

    def __call__(self, reject: Reject) -> None:
        self.count += 1
        field, reason = cause = show_path(reject.error.path), reject.error.reason
        if cause in self._first or len(self._first) < _MOST_REASONS:
            self._first.setdefault(cause, reject.position)
            self._counts[cause] += 1
        if self.path is None:
            return
        if self._stream is None:
            temporary = self._stack.enter_context(published(self.path, private=True, append=self._append))
            self._stream = self._stack.enter_context(temporary.open("a", encoding="ascii"))
        letter = {**self.origin, "position": reject.position, "field": field or None, "reason": reason}
        self._stream.write(json.dumps(letter | shown_payload(reject.payload)) + "\n")

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Collect dead letters. On success, publish the file or, with none, remove an earlier run's."""
        with self._stack:
            yield
        if self.path and not (self.count or self._append):
            self.path.unlink(missing_ok=True)

    def reasons(self) -> list[dict[str, Any]]:
        """Return the first few distinct reasons with their counts. They quote no value."""
        return [
            {"field": field or None, "reason": reason, "count": self._counts[field, reason], "first": first}
            for (field, reason), first in self._first.items()
        ]


def usual_place(output: AnyPath, folder: Path) -> Path:
    """Return the default path: beside a local output, or in `folder`, away from a remote one's readers."""
    return (output.parent if isinstance(output, Path) else folder) / (output.name + SUFFIX)


def shown_payload(payload: Any) -> dict[str, Any]:
    """Return a payload as JSON data. Bytes become text if they are UTF-8, and otherwise base64."""
    if not isinstance(payload, bytes):
        return {"payload": _plain(payload, 0)}
    try:
        return {"payload": payload.decode()}
    except UnicodeDecodeError:
        return {"payload": _plain(payload, 0), "encoding": "base64"}


def _plain(value: Any, depth: int) -> Any:
    """Convert any value that a format's library returns to JSON data."""
    if depth > 2 * MAX_DEPTH:
        return "..."
    if isinstance(value, Mapping):
        return {str(_plain(key, depth + 1)): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    is_json = value is None or isinstance(value, str | int) or (type(value) is float and math.isfinite(value))
    return value if is_json else str(value)
