"""Turns bits into trees in the shape of events, by functions that are generated from the layout."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.cbc.bits import KEY_BITS, LONG, OF_BYTES, TOO_LONG, Translate, mirrored, windows
from catalog_pipeline.formats.generated import Scope, indented
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.cbc.layout import MAX_MESSAGE_BYTES, Layout, Part
from catalog_pipeline.schemas.conversions import refuse

# Each piece reads from the windows `bits` at the bit `at`, and moves `at` on, at most to `end`.
# It leaves its value in the variable that `v` names. `path` is an expression for the field's path.
_PARAMETERS = "block, bits, at, end, path"
_STEP = "start = at\nat += {bits}\nif at > end: block.refuse_end(end)\n"
_ALIGNED = "at = block.aligned(at)\n"
_LOCATED = """\
try:
{piece}except InvalidEventError as error:
    raise (error if error.path else InvalidEventError({path}, error.reason)) from None
"""
_TRANSLATED = """\
try: {v} = {translate}(code)
except InvalidEventError as error:
    {v}, block.fault = code, block.fault or InvalidEventError({path}, error.reason)
"""
_ROWS = """\
first, rows = at, []
for path in {paths}:
{piece}    rows.append(row)
block.padded_end = at + (first - at) % 8
"""
_FLAGS = """\
if code & {unnamed:d}: refuse("has a flag that 'enum' does not name")
names = [name for bit, name in {symbols}.items() if code >> bit & 1]
"""


class Unpacked(NamedTuple):
    message: Part
    value: Any
    payload: bytes
    fault: InvalidEventError | None  # the first error that did not hide where the message ends


class Block:
    """Some bytes, and what has been noticed in the message that is being read from them."""

    def __init__(self, data: bytes) -> None:
        self.data, self.bits = data, windows(data)
        self.fault: InvalidEventError | None = None
        self.padded_end = 0  # of the last rows, had they been padded on their own

    def aligned(self, at: int) -> int:
        if at % 8 and self.bits[at] >> at % 8:
            self.fault = self.fault or InvalidEventError(
                (), "the padding is not zero, so the layout is another"
            )
        return at + -at % 8

    def refuse_end(self, end: int) -> None:
        refuse("the message is cut short" if end == len(self.bits) else TOO_LONG)


class Decoder:
    def __init__(self, layout: Layout, translate: Translate | None = None, nulls: bool = False) -> None:
        """Without `translate`, only find where messages end. With `nulls`, give an absent field as None."""
        self._layout, self._translate, self._nulls = layout, translate, nulls
        self._is_maps = layout.dialect.is_maps
        self._scope = Scope(_RUNTIME)
        self._key = self._scope.names[self._function(self._number(KEY_BITS) + "return code, at")]
        self._keyed = cache(self._message)

    def unpack(self, block: Block, start: int = 0) -> Unpacked:
        """Decode the message at the byte `start`, or raise `InvalidEventError` if its end cannot be found."""
        chosen, bits, key, at = self._layout.chosen, block.bits, None, 8 * start
        end = min(len(bits), at + 8 * MAX_MESSAGE_BYTES)
        block.fault, block.padded_end = None, 0
        if not chosen or chosen.key is not None:
            key, at = self._key(block, bits, at, end, ())
        message, read = self._keyed(key)
        value, at = read(block, bits, at, end, ())
        stop = block.aligned(at) // 8
        if block.padded_end > 8 * stop:
            stop += self._has_surplus(block.data, start, stop)
        return Unpacked(
            message, value if chosen else {message.name: value}, block.data[start:stop], block.fault
        )

    def unpack_file(self, opener: Opener) -> Iterator[Unpacked]:
        """Yield the messages of a file, which follow one another, each padded to a whole byte."""
        with opener() as stream:
            data, at, number, more = b"", 0, 0, True
            while True:
                while more and len(data) - at <= MAX_MESSAGE_BYTES:
                    piece = stream.read(4 * MAX_MESSAGE_BYTES)
                    data, at, more = data[at:] + piece, 0, bool(piece)
                block, last = Block(data), len(data) - MAX_MESSAGE_BYTES * more
                while at < last:
                    number += 1
                    try:
                        found = self.unpack(block, at)
                    except InvalidEventError as error:
                        raise InputError(f"record {number}: {error}") from None
                    at += len(found.payload)
                    yield found
                if not more:
                    return

    def _has_surplus(self, data: bytes, start: int, at: int) -> bool:
        """Look for the zero byte that pynimcodec may add to pad an array, unless a message could start so."""
        is_last = at + 1 == len(data) and at - start > 1  # a message of one byte could be all zero
        has_high_keys = all((each.key or 0) > 0xFF for each in self._layout.messages)
        return data[at : at + 1] == b"\0" and (is_last or has_high_keys)

    def _message(self, key: int | None) -> tuple[Part, Any]:
        """Return the message of a key, and the function that reads its fields."""
        chosen, messages = self._layout.chosen, self._layout.messages
        found = [chosen] if chosen and chosen.key == key else [each for each in messages if each.key == key]
        if not chosen and (len(found) > 1 or any(each.key is None for each in messages)):
            refuse("the keys do not tell the schema's messages apart: choose one with 'message'")
        if len(found) != 1:
            refuse("its key is not that of a message in the schema")
        return found[0], self._scope.names[self._function(self._members(found[0].parts))]

    def _function(self, body: str) -> str:
        return self._scope.function(_PARAMETERS, body)

    def _call(self, body: str, v: str, path: str) -> str:
        return f"{v}, at = {self._function(body)}(block, bits, at, end, {path})\n"

    def _members(self, parts: tuple[Part, ...]) -> str:
        names = {f"v{number}": self._scope.constant(part.name) for number, part in enumerate(parts)}
        body = "".join(
            self._value(part, v, f"(*path, {name})")
            for part, (v, name) in zip(parts, names.items(), strict=True)
        )
        if not self._translate:
            return body + "return None, at"
        found = "{" + ", ".join(f"{name}: {v}" for v, name in names.items()) + "}"
        if not self._nulls and any(part.optional for part in parts):
            found = f"{{name: value for name, value in {found}.items() if value is not None}}"
        return body + f"return {found}, at"

    def _value(self, part: Part, v: str, path: str) -> str:
        piece = self._call(self._nested(part), v, path) if part.parts else self._leaf(part, v, path)
        if part.optional:
            piece = _STEP.format(bits=1) + f"if bits[start] < 0x80: {v} = None\nelse:\n{indented(piece)}"
        return _LOCATED.format(piece=indented(piece), path=path)

    def _nested(self, part: Part) -> str:
        if part.type == "struct":
            return self._members(part.parts)
        if part.type == "list":
            items = "".join(self._value(item, "row", "path") + "rows.append(row)\n" for item in part.parts)
            return (
                f"row, rows = None, []\n{items}while rows and rows[-1] is None: rows.pop()\nreturn rows, at"
            )
        first, *others = part.parts
        if others:
            row = self._call(self._members(part.parts), "row", "path")
        else:
            row = self._value(first, "row", "path")
        if part.type == "array":
            rows = _ROWS.format(paths="[path] * code", piece=indented(row))
            return f"row = None\n{self._length(part)}{rows}return rows, at"
        unnamed = ~sum(1 << bit for bit in part.symbols)
        symbols = self._scope.constant(part.symbols)
        flags = self._number(part.size) + _FLAGS.format(unnamed=unnamed, symbols=symbols)
        rows = _ROWS.format(paths="[(*path, name) for name in names]", piece=indented(row))
        return f"row = None\n{flags}{rows}return {{name: [row] for name, row in zip(names, rows)}}, at"

    def _leaf(self, part: Part, v: str, path: str) -> str:
        if part.type == "float":
            steps, code = _STEP.format(bits=part.size), "code = bits[start:at:8]\n"
        elif part.type in OF_BYTES:
            steps = _ALIGNED * self._is_maps + self._length(part) + _STEP.format(bits="8 * code")
            code = "code = bits[start:at:8]\n"
        else:
            steps, code = _STEP.format(bits=part.size), self._unsigned(part.size)
            code += f"code -= code >> {part.size - 1} << {part.size}\n" * (part.type == "int")
        if not self._translate:
            return steps
        translate = self._scope.constant(self._translate(part))
        return steps + code + _TRANSLATED.format(v=v, translate=translate, path=path)

    def _length(self, part: Part) -> str:
        if part.fixed:
            return f"code = {part.size}\n"
        second = indented(_STEP.format(bits=8) + f"code = code - {LONG} << 8 | bits[start]\n")
        above = self._scope.constant(f"its length is above its 'size' of {part.size:,}")
        longer = "" if self._is_maps else f"if code >= {LONG}:\n{second}"
        return f"{self._number(8)}{longer}if code > {part.size}: refuse({above})\n"

    def _number(self, size: int) -> str:
        return _STEP.format(bits=size) + self._unsigned(size)

    def _unsigned(self, size: int) -> str:
        """Return the piece that reads the bits of the last step into `code`."""
        number = "bits[start]" if size <= 8 else "from_bytes(bits[start:at:8])"
        number += f" >> {-size % 8}" if size % 8 else ""
        return f"code = mirrored({number}, {size})\n" if self._is_maps else f"code = {number}\n"


_RUNTIME = {
    "InvalidEventError": InvalidEventError,
    "from_bytes": int.from_bytes,
    "mirrored": mirrored,
    "refuse": refuse,
}
