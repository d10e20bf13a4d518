"""Compiles an Avro type into Python functions that read its values.

fastavro's reader takes a negative index for the last branch, loops on a made-up count, crashes on deep
nesting and cannot name a field. These check all of that, and are faster as no schema is walked per value.
No text of a schema becomes code: names and symbols are passed in as constants.
"""

import struct
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from catalog_pipeline.formats.avro.branches import Branch, optional_branch
from catalog_pipeline.formats.avro.resolver import Resolved
from catalog_pipeline.formats.generated import Scope, indented
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_MANY_VALUES
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.schemas.avro import AvroType
from catalog_pipeline.schemas.avro.logical import logical_of
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import TOO_DEEP

TRUNCATED = "the data ends too early, or does not fit the schema"

# Given data, a position, a depth and how many more values may come: a value and the position after it.
Read = Callable[[bytes, int, int, list[int]], tuple[Any, int]]

# Each piece reads from `data` at `at` into `{v}`, and moves `at` on.
_LONG = """\
{v} = SMALL[data[at]]
at += 1
if {v} is None: {v}, at = long(data, at - 1, {bits})
"""
_SIZE = """\
size = SIZES[data[at]]
start = at + 1
if size is None: size, start = length(data, at)
at = start + size
"""
_PIECES = {
    "null": "{v} = None\n",
    "boolean": "{v} = BOOLEANS[data[at]]\nat += 1\n",
    "int": _LONG.replace("{bits}", "32"),
    "long": _LONG.replace("{bits}", "64"),
    "float": "{v}, = unpack_float(data, at)\nat += 4\n",
    "double": "{v}, = unpack_double(data, at)\nat += 8\n",
    "bytes": _SIZE + "{v} = data[start:at]\n",
    "string": _SIZE + "{v} = data[start:at].decode()\n",
}
_NULLABLE = """\
branch = data[at]
at += 1
if branch == {other}:
{piece}elif branch == {null}: {v} = None
else: raise KeyError
"""
_UNION = """\
branch, at = long(data, at, 64)
value, at = globals()[{names}[branch]](data, at, depth, left)
return {result}, at"""
_NAMED = "try:\n{piece}except FAULTS as error: raise located({name}, error) from None\n"
_BLOCKS = """\
found = {empty}
while True:
    count, at = items(data, at, left)
    if not count: return found, at
    for _ in range(count):
{piece}"""


class Form(Enum):
    """The form in which values are read."""

    TYPED = auto()  # as events hold them, with logical types converted
    NAMED = auto()  # the same, with each value that is not null in a `Branch`
    # As they are written, so that they encode to the same again. A union gives `{index: value}`, unless it
    # has an `optional_branch`.
    STORED = auto()
    SKIPPED = auto()  # unchecked, only to find where they end


# What is read as another type, which has the same encoding and fewer checks.
_LENIENT = {(Form.STORED, "int"): "long", (Form.SKIPPED, "int"): "long", (Form.SKIPPED, "string"): "bytes"}


class Compiler:
    def __init__(self, form: Form) -> None:
        self._form = form
        self._converts, self._names_types = form in (Form.TYPED, Form.NAMED), form is Form.NAMED
        self._scope = Scope(_RUNTIME)
        self._functions: dict[AvroType, str] = {}
        self._pending: list[AvroType] = []

    def compile(self, root: AvroType) -> Read:
        # A type is named, and a union with null is opened, by the piece of code that holds it.
        is_plain = root.kind == "record" and not self._names_types
        name = self._function(root if is_plain else AvroType("holder", inner=[root]))
        while self._pending:
            avro = self._pending.pop()
            head = f"def {self._functions[avro]}(data, at, depth, left):\n"
            exec(head + indented(self._body(avro)), self._scope.names)
        read: Read = self._scope.names[name]
        return read

    def _function(self, avro: AvroType) -> str:
        if avro not in self._functions:
            self._functions[avro] = f"read{len(self._functions)}"
            self._pending.append(avro)
        return self._functions[avro]

    def _body(self, avro: AvroType) -> str:
        if avro.kind == "holder":
            return self._piece(avro.inner[0], "value") + "return value, at"
        if avro.kind == "union":
            branches = [AvroType("holder", inner=[each]) for each in avro.inner]
            names = self._scope.constant(dict(enumerate(map(self._function, branches))))
            return _UNION.format(
                names=names, result="{branch: value}" if self._form is Form.STORED else "value"
            )
        deeper = f"if depth >= {MAX_DEPTH}: raise RecursionError\ndepth += 1\n"
        return deeper + (self._record(avro) if avro.kind == "record" else self._collection(avro))

    def _names(self, avro: AvroType) -> dict[str, str]:
        return {name: name for name in avro.own_names} if self._form is Form.STORED else avro.own_names

    def _record(self, avro: AvroType) -> str:
        own, pieces, members = self._names(avro), [], []
        for number, (field, member) in enumerate(avro.fields.items()):
            name = self._scope.constant(own.get(field, field))
            pieces.append(_NAMED.format(piece=indented(self._piece(member, f"v{number}")), name=name))
            members += [f"{name}: v{number}"] * (field in own)
        if isinstance(avro, Resolved):
            members.append(f"**{self._scope.constant(avro.defaults)}")
        counted = f"left[0] -= {len(avro.fields)}\nif left[0] < 0: refuse(TOO_MANY_VALUES)\n"
        return counted + "".join(pieces) + f"return {{{', '.join(members)}}}, at"

    def _collection(self, avro: AvroType) -> str:
        item = self._piece(avro.inner[0], "item")
        if avro.kind == "array":
            return _BLOCKS.format(empty="[]", piece=indented(item + "found.append(item)", 2))
        key = self._bare_piece(AvroType("string"), "key")
        unique = "if key in found: refuse('has the same key twice')\n" * self._converts
        item = _NAMED.format(piece=indented(item), name=self._scope.constant(VALUE))
        return _BLOCKS.format(empty="{}", piece=indented(key + unique + item + "found[key] = item", 2))

    def _piece(self, avro: AvroType, v: str) -> str:
        is_named = self._names_types and avro.kind not in ("union", "null")
        return self._bare_piece(avro, v) + (
            f"{v} = Branch({self._scope.constant(avro)}, {v})\n" if is_named else ""
        )

    def _bare_piece(self, avro: AvroType, v: str) -> str:
        is_checked = self._form is not Form.SKIPPED
        if only := optional_branch(avro):
            other = 2 * avro.inner.index(only)
            return _NULLABLE.format(v=v, piece=indented(self._piece(only, v)), null=2 - other, other=other)
        if avro.kind == "enum":
            symbols = self._scope.constant(dict(enumerate(self._names(avro).values())))
            unknown = 'refuse("is none of the enum\'s symbols")' if is_checked else "None"
            return _PIECES["long"].format(v=v) + f"{v} = {symbols}[{v}] if {v} in {symbols} else {unknown}\n"
        if avro.kind == "fixed":
            piece = f"start = at\nat += {avro.definition['size']:d}\n{v} = data[start:at]\n"
        elif avro.kind in _PIECES:
            piece = _PIECES[_LENIENT.get((self._form, avro.kind), avro.kind)].format(v=v)
        else:
            return f"{v}, at = {self._function(avro)}(data, at, depth, left)\n"
        logical = logical_of(avro) if self._converts else None
        return piece + (f"{v} = {self._scope.constant(logical.read)}({v})\n" if logical else "")


def _long(data: bytes, at: int, bits: int) -> tuple[int, int]:
    number = shift = 0
    while (byte := data[at]) > 0x7F and shift < 70:
        number |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    number |= byte << shift
    if number >> bits:
        refuse(f"is a number of more than {bits} bits")
    return (number >> 1) ^ -(number & 1), at + 1


def _length(data: bytes, at: int) -> tuple[int, int]:
    size, at = _long(data, at, 64)
    return (size, at) if 0 <= size <= len(data) - at else refuse(TRUNCATED)


def _items(data: bytes, at: int, left: list[int]) -> tuple[int, int]:
    """Return the number of items in the next block of an array or map, and where they start."""
    count, at = _long(data, at, 64)
    if count < 0:
        _, at = _length(data, at)
    left[0] -= abs(count)
    return (abs(count), at) if left[0] >= 0 else refuse(TOO_MANY_VALUES)


def located(name: str | None, error: Exception) -> InvalidEventError:
    path = () if name is None else (name,)
    if isinstance(error, InvalidEventError):
        return InvalidEventError(path if error.reason == TOO_DEEP else path + error.path, error.reason)
    reasons = {
        UnicodeDecodeError: "the text is not valid UTF-8",
        RecursionError: TOO_DEEP,
        KeyError: "takes a branch that its union does not have; is the schema the right one?",
    }
    return InvalidEventError(path, reasons.get(type(error), TRUNCATED))


FAULTS = (InvalidEventError, LookupError, UnicodeDecodeError, RecursionError, OverflowError, struct.error)
_RUNTIME = {
    # What a first byte means, where it is the whole number.
    "SMALL": [(byte >> 1) ^ -(byte & 1) if byte < 0x80 else None for byte in range(256)],
    "SIZES": [None if byte & 0x81 else byte >> 1 for byte in range(256)],
    "BOOLEANS": (False, True),
    "Branch": Branch,
    "FAULTS": FAULTS,
    "TOO_MANY_VALUES": TOO_MANY_VALUES,
    "unpack_float": struct.Struct("<f").unpack_from,
    "unpack_double": struct.Struct("<d").unpack_from,
    "long": _long,
    "length": _length,
    "items": _items,
    "located": located,
    "refuse": refuse,
}
