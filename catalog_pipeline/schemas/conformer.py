"""Compiles a type into a function that checks a value and gives it in the form that `Kind` describes."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import ANYTHING, EventType, Kind
from catalog_pipeline.schemas.conversions import CONVERSIONS, INTEGERS, Mode, mismatch, refuse
from catalog_pipeline.schemas.json_values import KINDS, TOO_DEEP, Convert, json_dumper, parse_json

# Any value of these classes is valid as it is.
_PLAIN: Mapping[Kind, type] = {
    Kind.STRING: str,
    Kind.BOOLEAN: bool,
    Kind.FLOAT64: float,
    Kind.BYTES: bytes,
    Kind.DATE: date,
}
_ALWAYS_VALID = {str, bool, float, bytes, date, type(None)}
# A key of any other shape may be someone's name, address or number.
_FIELD_NAME = re.compile(r"[@#$]?(?!.*\d{4})[^\W\d][\w-]{0,63}")


def conformer(
    type: EventType,
    *,
    text: bool = False,
    convert: bool = False,
    is_data: Callable[[str], bool] = lambda key: False,
) -> Convert:
    """Return a function that checks a value against a type and returns it in that type's form.

    The function raises `InvalidEventError` for a value that does not fit, and never changes its input. It
    always reads JSON's conventions: base64, ISO 8601 or epoch milliseconds, `"NaN"`, a decimal as text. With
    `text`, numbers and booleans may be spelled out, arrays and objects may be JSON text, and empty text is
    null where it can be nothing else. With `convert`, the value may be of any type that loses nothing on the
    way. `is_data` tells the keys that an error must not name.
    """
    mode = Mode.CONVERTED if convert else Mode.TEXT if text else Mode.DECODED
    return _Compiler(mode, is_data).compile(type, 0)


def below(name: str, error: InvalidEventError) -> InvalidEventError:
    return InvalidEventError((name, *error.path), error.reason)


@dataclass(frozen=True)
class _Compiler:
    """Builds the checking functions. Each tries the usual case first, and leaves the rest to `_general`."""

    mode: Mode
    is_data: Callable[[str], bool]

    def compile(self, wanted: EventType, depth: int) -> Convert:
        kind = wanted.kind
        if kind is Kind.ANY:
            return lambda value: _any(value, depth)
        if kind is Kind.RECORD:
            return self._record(wanted, depth)
        if kind in (Kind.ARRAY, Kind.MAP):
            return self._collection(wanted, depth)
        general = self._general(wanted, CONVERSIONS[kind])
        if kind in INTEGERS:
            low, high = INTEGERS[kind].start, INTEGERS[kind].stop
            return lambda value: value if type(value) is int and low <= value < high else general(value)
        if kind is Kind.ENUM:
            symbols = frozenset(wanted.symbols)
            return lambda value: value if type(value) is str and value in symbols else general(value)
        if plain := _PLAIN.get(kind):
            return lambda value: value if type(value) is plain else general(value)
        return general

    def _general(self, wanted: EventType, convert: Callable[[Any, EventType, Mode], Any]) -> Convert:
        mode = self.mode
        empty_is_null = mode is Mode.TEXT and wanted.kind not in (Kind.STRING, Kind.BYTES)
        dump = json_dumper(ANYTHING) if mode is Mode.CONVERTED and wanted.kind is Kind.STRING else None

        def general(value: Any) -> Any:
            if value is None or (empty_is_null and type(value) is str and not value.strip()):
                return None if wanted.nullable else refuse("is required, but null")
            if dump and type(value) in (dict, list):
                return dump(value).decode()
            return convert(value, wanted, mode)

        return general

    def _collection(self, wanted: EventType, depth: int) -> Convert:
        item = self.compile(wanted.item or ANYTHING, depth + 1)
        general = self._general(wanted, _container)

        def array(value: Any) -> Any:
            if type(value) is not list and (value := general(value)) is None:
                return None
            return list(map(item, value))

        def mapping(value: Any) -> Any:
            if type(value) is not dict and (value := general(value)) is None:
                return None
            return _entries(value, item)

        return array if wanted.kind is Kind.ARRAY else mapping

    def _record(self, wanted: EventType, depth: int) -> Convert:
        members = wanted.members.items()
        checks = {name: (_PLAIN.get(each.kind), self.compile(each, depth + 1)) for name, each in members}
        required = {name for name, each in members if not each.nullable}
        defaults = _valid_defaults(wanted)
        further = (None, self.compile(ANYTHING, depth + 1)) if wanted.is_open else None
        general = self._general(wanted, _container)

        def record(value: Any) -> Any:
            if type(value) is not dict and (value := general(value)) is None:
                return None
            made = value.copy()
            try:
                for name, member in value.items():
                    plain, check = (
                        checks.get(name, further) if further and type(name) is str else checks[name]
                    )
                    if type(member) is not plain:
                        made[name] = check(member)
            except KeyError:
                raise self._unlisted(name) from None
            except InvalidEventError as error:
                raise below(name if name in checks else VALUE, error) from None
            if defaults:
                made |= {name: default for name, default in defaults.items() if name not in made}
            if (further or len(made) < len(checks)) and not made.keys() >= required:
                absent = next(name for name in checks if name in required and name not in made)
                raise InvalidEventError((absent,), "is required, but absent")
            return made

        def in_order(value: Any) -> Any:
            made = record(value)
            return made and {name: made[name] for name in checks if name in made} | (made if further else {})

        return in_order if self.mode is Mode.CONVERTED else record

    def _unlisted(self, key: Any) -> InvalidEventError:
        if type(key) is str and _FIELD_NAME.fullmatch(key) and not self.is_data(key):
            return InvalidEventError((key,), "is not in the schema, so it would be lost")
        return InvalidEventError((), "has a member that is not in the schema; its name may be personal")


def _valid_defaults(record: EventType) -> dict[str, Any]:
    """Return the defaults that fit their types. Real schemas often have wrong ones that are never needed."""
    valid = {}
    for name, default in record.defaults.items():
        with suppress(InvalidEventError, KeyError):
            valid[name] = conformer(record.members[name])(default)
    return valid


def _container(value: Any, wanted: EventType, mode: Mode) -> Any:
    parsed = parse_json(value) if type(value) is str and mode is not Mode.DECODED else value
    if wanted.kind is Kind.ARRAY:
        return list(parsed) if isinstance(parsed, list | tuple) else mismatch(value, wanted)
    return dict(parsed) if isinstance(parsed, Mapping) else mismatch(value, wanted)


def _entries(value: Mapping[Any, Any], item: Convert) -> dict[str, Any]:
    if not all(type(key) is str for key in value):
        refuse("has a key that is not text")
    try:
        return {key: item(each) for key, each in value.items()}
    except InvalidEventError as error:
        # Below a value of no known type, each level would add another.
        raise (error if error.reason == TOO_DEEP else below(VALUE, error)) from None


def _any(value: Any, depth: int) -> Any:
    if type(value) in _ALWAYS_VALID or (type(value) is int and value in INTEGERS[Kind.INT64]):
        return value
    if isinstance(value, dict | list | tuple):
        if depth >= MAX_DEPTH:
            refuse(TOO_DEEP)
        if isinstance(value, dict):
            return _entries(value, lambda each: _any(each, depth + 1))
        return [_any(each, depth + 1) for each in value] if type(value) in (list, tuple) else _other(value)
    return _other(value)


def _other(value: Any) -> Any:
    if isinstance(value, datetime):
        wanted = EventType(Kind.TIMESTAMP, zoned=value.tzinfo is not None)
    else:
        kind = Kind.DECIMAL if type(value) is int else KINDS.get(type(value), Kind.STRING)
        wanted = EventType(Kind.BYTES if type(value) is bytearray else kind)
    return CONVERSIONS[wanted.kind](value, wanted, Mode.DECODED)
