"""The defaults in a masked Avro copy's schema. A default is a value of its field, and may be personal."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from catalog_pipeline.formats.avro.coder import Coder
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.fields import FieldType, placeholder
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.screen import Screen
from catalog_pipeline.schemas.avro import AvroType

_JSON_TYPES = {
    **dict.fromkeys(("string", "bytes", "fixed", "enum"), (str,)),
    **dict.fromkeys(("int", "long"), (int,)),
    **dict.fromkeys(("float", "double"), (int, float)),
    **dict.fromkeys(("record", "map"), (dict,)),
    "array": (list,),
    "boolean": (bool,),
}
_NO_NUMBER = (0, -1, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63))
_NO_TEXT = ("", "-", "n/a", "na", "none", "null", "unknown", "nan", "infinity", "-infinity")
_MOST_DIGITS = 6  # A longer number may be a phone or an account.
_LONGEST_FIXED = 1 << 16
_MISFIT = object()


class Defaults:
    """Keeps the defaults that cannot be personal, and replaces the others with valid placeholders."""

    def __init__(
        self, coder: Coder, options: ReadOptions, screen: Screen, hidden: Mapping[AvroType, Mapping[str, str]]
    ) -> None:
        self._coder, self._options, self._screen, self._hidden = coder, options, screen, hidden

    def of(self, value: Any, avro: AvroType, paths: set[FieldPath], depth: int = 0) -> Any:
        """Return the copy's default for a type that is used at these paths."""
        if value is None or avro.kind == "null" or depth > MAX_DEPTH:
            return None
        if avro.kind == "union":
            branch = next((each for each in avro.inner if _fits(value, each)), None)
            if branch is None:
                return self.of(_MISFIT, avro.inner[0], paths, depth + 1) if avro.inner else None
            return self.of(value, branch, paths, depth + 1)
        if avro.kind == "enum":
            return self.symbol(value, avro)
        if avro.kind == "record":
            return self._record(value if isinstance(value, dict) else {}, avro, paths, depth + 1)
        if _fits(value, avro) and self._may_stay(value, avro, paths, depth + 1):
            return value
        return _placeholder(avro)

    def symbol(self, value: Any, enum: AvroType) -> str | None:
        """Return the symbol if the copy shows it, or else one that it does show."""
        hidden, symbols = self._hidden.get(enum, {}), enum.definition["symbols"]
        shown = [symbol for symbol in symbols if symbol not in hidden] or list(hidden.values())
        return value if value in shown else next(iter(shown), None)

    def _record(self, given: dict[str, Any], avro: AvroType, paths: set[FieldPath], depth: int) -> Any:
        optional = {each["name"] for each in avro.definition["fields"] if "default" in each}
        return {
            name: self.of(given.get(name, _MISFIT), member, self._below(paths, name), depth)
            for name, member in avro.fields.items()
            if name in given or name not in optional
        }

    def _may_stay(self, value: Any, avro: AvroType, paths: set[FieldPath], depth: int) -> bool:
        if avro.kind == "array":
            return all(self.of(item, avro.inner[0], paths, depth) == item for item in value)
        if avro.kind == "map":
            below = self._below(paths, VALUE)
            return all(
                self._screen.passes(key) and self.of(item, avro.inner[0], below, depth) == item
                for key, item in value.items()
            )
        is_kept = all(map(self._options.is_kept, paths))
        if isinstance(value, str):
            says_nothing = value.strip("\0").lower() in _NO_TEXT
            return says_nothing or (is_kept and self._screen.passes(value))
        is_short = sum(map(str.isdigit, str(value))) <= _MOST_DIGITS
        return isinstance(value, bool) or value in _NO_NUMBER or (is_kept and is_short)

    def _below(self, paths: set[FieldPath], name: str) -> set[FieldPath]:
        return {self._coder.child(path, name) for path in paths}


def _fits(value: Any, avro: AvroType) -> bool:
    if avro.kind == "enum":
        return value in avro.definition["symbols"]
    return type(value) in _JSON_TYPES.get(avro.kind, ())


def _placeholder(avro: AvroType) -> Any:
    match avro.kind:
        case "string":
            return str(UUID(int=0)) if avro.logical else placeholder(FieldType.STRING)
        case "bytes":
            return "\0" if avro.logical else ""
        case "fixed":
            return "\0" * min(avro.definition["size"], _LONGEST_FIXED)
    return _JSON_TYPES[avro.kind][-1]()
