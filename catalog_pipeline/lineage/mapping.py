"""The mapping document: how to read a team's annotations out of its schemas."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.serial import Json

TAGS, OWNERSHIP, DOCUMENTATION, RESOURCES = OPERATIONS = (
    "add_tags",
    "add_ownership",
    "add_documentation",
    "add_resources",
)
MAX_BYTES = 256 << 10
MAX_ENTRIES = 100

_OPS, _CUSTOM, _COLUMN = "mappings.ops", "mappings.custom_tags", "column_mappings.custom_tags"


@dataclass(frozen=True)
class Entry:
    place: str  # in the document
    name: str  # an operation, or the key of a custom tag
    expression: str
    is_required: bool

    @property
    def operation(self) -> str | None:
        return self.name if self.place.startswith(_OPS) else None

    @property
    def is_for_columns(self) -> bool:
        return self.place.startswith(_COLUMN)

    @property
    def title(self) -> str:
        return self.operation or f"{'column' if self.is_for_columns else 'custom'} tag {self.name}"


@dataclass(frozen=True)
class Mapping:
    """The expressions of a mapping. Equality ignores the document's layout and spelled-out defaults."""

    entries: tuple[Entry, ...] = ()

    @classmethod
    def parse(cls, text: bytes | str) -> "Mapping":
        """Parse a document without compiling it. Raise `ConfigError` with a mistake's place and cause."""
        if len(text) > MAX_BYTES:
            raise ConfigError(f"a mapping has at most {MAX_BYTES >> 10} KiB")
        try:
            document = json.loads(text, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            raise ConfigError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise ConfigError("not JSON text that can be read") from None
        # A script whose look-up failed gives `null`, which must not empty the mapping in force.
        if not isinstance(document, dict):
            raise ConfigError("the document: must be an object with mappings, column_mappings")
        return cls.from_json(document)

    @classmethod
    def from_json(cls, document: Any) -> "Mapping":
        top = _object(document, "the document", ("mappings", "column_mappings"))
        own = _object(top.get("mappings"), "mappings", ("ops", "custom_tags"))
        columns = _object(top.get("column_mappings"), "column_mappings", ("custom_tags",))
        ops = _object(own.get("ops"), _OPS, OPERATIONS, "operation")
        entries = (
            *(_entry(ops[name], f"{_OPS}.{name}", name) for name in OPERATIONS if _is_given(ops.get(name))),
            *_tags(own.get("custom_tags"), _CUSTOM),
            *_tags(columns.get("custom_tags"), _COLUMN),
        )
        if len(entries) > MAX_ENTRIES:
            raise ConfigError(f"a mapping has at most {MAX_ENTRIES} expressions")
        return cls(entries)

    def to_json(self) -> Json:
        ops: Json = {}
        own: list[Json] = []
        columns: list[Json] = []
        for entry in self.entries:
            body = {"expression": entry.expression, "is_required": entry.is_required}
            if entry.operation:
                ops[entry.name] = body
            else:
                (columns if entry.is_for_columns else own).append({"key": entry.name, **body})
        return {"mappings": {"ops": ops, "custom_tags": own}, "column_mappings": {"custom_tags": columns}}


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    for key, uses in Counter(key for key, _ in pairs).items():
        if uses > 1:
            raise ConfigError(f"'{key}' is given twice in one object")
    return dict(pairs)


def _is_given(part: Any) -> bool:
    return part not in (None, {}, [])


def _object(part: Any, place: str, keys: Collection[str], kind: str = "key") -> Json:
    if not _is_given(part):
        return {}
    if not isinstance(part, dict):
        raise ConfigError(f"{place}: must be an object with {', '.join(keys)}")
    try:
        return {check_choice(kind, key, keys): value for key, value in part.items()}
    except ConfigError as error:
        raise ConfigError(f"{place}: {error}") from None


def _tags(part: Any, place: str) -> Iterator[Entry]:
    if _is_given(part) and not isinstance(part, list):
        raise ConfigError(f"{place}: must be a list")
    seen = set()
    for position, item in enumerate(part or ()):
        entry = _entry(item, f"{place}[{position}]", None)
        if entry.name in seen:
            raise ConfigError(f"{entry.place}.key: '{entry.name}' is given twice")
        seen.add(entry.name)
        yield entry


def _entry(part: Any, place: str, operation: str | None) -> Entry:
    given = _object(part, place, ["key"] * (not operation) + ["expression", "is_required"])
    is_required = given.get("is_required")
    if not isinstance(is_required, bool | None):
        raise ConfigError(f"{place}.is_required: must be true or false")
    name = operation or _text(given, "key", place)
    return Entry(place, name, _text(given, "expression", place), bool(is_required))


def _text(given: Json, key: str, place: str) -> str:
    text = given.get(key)
    if not isinstance(text, str) or not text.strip():
        raise ConfigError(f"{place}.{key}: must be a text that is not empty")
    return text.strip().encode(errors="replace").decode()
