"""Values of the type `any` as JSON text that gives them back exactly.

What JSON lacks is an object of one key, such as `{"$date": "2026-03-01"}`.
"""

import json
import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from catalog_pipeline.model.nanoseconds import NanoDatetime, NanoTime, nanosecond_in, with_nanosecond

_TAGS = {datetime: "$timestamp", date: "$date", time: "$time", NanoDatetime: "$timestamp", NanoTime: "$time"}
_READERS: dict[str, Callable[[Any], Any]] = {
    "$timestamp": lambda text: with_nanosecond(datetime.fromisoformat(text), nanosecond_in(text)),
    "$date": date.fromisoformat,
    "$time": lambda text: with_nanosecond(time.fromisoformat(text), nanosecond_in(text)),
    "$bytes": b64decode,
    "$decimal": Decimal,
    "$float": float,
    "$entry": lambda entry: dict([entry]),  # an object that only looks like one of these
}


def dump_any(value: Any) -> str:
    return _encode(_tagged(value))


def _tagged(value: Any) -> Any:
    match value:
        case dict():
            members = {name: _tagged(member) for name, member in value.items()}
            return {"$entry": members.popitem()} if _is_tag(members) else members
        case list():
            return [_tagged(item) for item in value]
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case bytes():
            return {"$bytes": b64encode(value).decode()}
        case Decimal():
            return {"$decimal": str(value)}
        case date() | time():
            return {_TAGS[type(value)]: value.isoformat()}
    return value


def _untagged(members: dict[str, Any]) -> Any:
    if not _is_tag(members):
        return members
    tag, content = members.popitem()
    return _READERS[tag](content)


def _is_tag(members: dict[str, Any]) -> bool:
    return len(members) == 1 and next(iter(members)) in _READERS


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
load_any = json.JSONDecoder(object_hook=_untagged).decode
