"""Turns trees in the shape of events into bits, by functions that are generated from the layout."""

from functools import cache
from typing import Any

from catalog_pipeline.formats.cbc.bits import KEY_BITS, LONG, OF_BYTES, TOO_LONG, Translate, mirrored
from catalog_pipeline.formats.generated import Scope, indented
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.cbc.layout import MAX_MESSAGE_BYTES, Layout, Part
from catalog_pipeline.schemas.conformer import below
from catalog_pipeline.schemas.conversions import refuse

# Each piece appends `value` to `held`, a number of `size` bits. Shifting a long number is slow, so its
# whole bytes are moved to `done` now and then.
_FLUSH = "if size > 2048: held, size = flush(done, held, size)\n"
_APPEND = "held = held << {bits} | {number}\nsize += {bits}\n"
_BYTES = "bits = 8 * len(code)\n" + _APPEND.format(bits="bits", number="from_bytes(code)") + _FLUSH
_ALIGN = "held <<= -size % 8\nsize += -size % 8\n"
_MEMBER = """\
value = whole.get({name})
try:
{piece}except InvalidEventError as error: raise below({name}, error) from None
"""
_FLAGGED = """\
flagged = {{bit: whole[name] for bit, name in {symbols}.items() if whole.get(name) is not None}}
if any(len(rows) != 1 for rows in flagged.values()): refuse("must have exactly one row for each flag")
flags, whole = sum(1 << bit for bit in flagged), [row for (row,) in flagged.values()]
"""


class Encoder:
    def __init__(self, layout: Layout, translate: Translate | None = None) -> None:
        """Without `translate`, the leaves of the trees are codes."""
        self._layout, self._translate, self._is_maps = layout, translate, layout.dialect.is_maps
        self._scope = Scope(_RUNTIME)
        self._writer = cache(self._message)

    def pack(self, value: Any) -> bytes:
        chosen, messages = self._layout.chosen, self._layout.messages
        present = [chosen.name] if chosen else [m.name for m in messages if value.get(m.name) is not None]
        if len(present) != 1:
            refuse("an event must hold exactly one of the schema's messages")
        done = bytearray()
        _flush(done, *self._writer(present[0])(value, done, 0, 0))
        return bytes(done) if len(done) <= MAX_MESSAGE_BYTES else refuse(TOO_LONG)

    def _message(self, name: str) -> Any:
        message = next(each for each in self._layout.messages if each.name == name)
        key = "" if message.key is None else self._number(str(message.key), KEY_BITS)
        members = self._members(message.parts if self._layout.chosen else (message,))
        return self._scope.names[self._function(key + members + _ALIGN)]

    def _function(self, body: str) -> str:
        return self._scope.function("whole, done, held, size", f"{body}return held, size")

    def _call(self, body: str) -> str:
        return f"held, size = {self._function(body)}(value, done, held, size)\n"

    def _members(self, parts: tuple[Part, ...]) -> str:
        return "".join(
            _MEMBER.format(name=self._scope.constant(part.name), piece=indented(self._value(part)))
            for part in parts
        )

    def _value(self, part: Part) -> str:
        piece = self._call(self._nested(part)) if part.parts else self._leaf(part)
        if not part.optional:
            return f"if value is None: refuse('is required, but absent')\n{piece}"
        flag = _APPEND.format(bits=1, number="(value is not None)")
        return f"{flag}if value is not None:\n{indented(piece)}"

    def _nested(self, part: Part) -> str:
        if part.type == "struct":
            return self._members(part.parts)
        if part.type == "list":
            most = len(part.parts)
            items = (f"value = next(items, None)\n{self._value(item)}" for item in part.parts)
            check = f"if len(whole) > {most}: refuse('has more than {most:,} items')\n"
            return f"{check}items = iter(whole)\n{''.join(items)}"
        if part.type == "array":
            head = self._length(part, "whole", "rows")
        else:
            symbols = self._scope.constant(part.symbols)
            head = _FLAGGED.format(symbols=symbols) + self._number("flags", part.size)
        row = self._call(self._members(part.parts)) if len(part.parts) > 1 else self._value(part.parts[0])
        return f"{head}for value in whole:\n{indented(row + _FLUSH)}"

    def _leaf(self, part: Part) -> str:
        translate = self._scope.constant(self._translate(part)) if self._translate else ""
        code = f"code = {translate}(value)\n"
        if part.type not in OF_BYTES:
            return code + self._number("code", part.size)
        length = "" if part.type == "float" else self._length(part, "code", "bytes")
        return code + _ALIGN * self._is_maps + length + _BYTES

    def _length(self, part: Part, of: str, unit: str) -> str:
        bound = "exactly" if part.fixed and part.type != "string" else "at most"
        check = f"length = len({of})\nif length {'!=' if part.fixed else '>'} {part.size}: "
        check += f"refuse('must have {bound} {part.size:,} {unit}')\n"
        if part.fixed:
            return check
        short, long = self._number("length", 8), self._number(f"(length | {LONG << 8})", 16)
        if self._is_maps or part.size < LONG:
            return check + short
        return f"{check}if length < {LONG}:\n{indented(short)}else:\n{indented(long)}"

    def _number(self, number: str, size: int) -> str:
        number = f"{number} & {(1 << size) - 1}"  # two's complement
        return _APPEND.format(bits=size, number=f"mirrored({number}, {size})" if self._is_maps else number)


def _flush(done: bytearray, held: int, size: int) -> tuple[int, int]:
    """Move the whole bytes to `done`, and return the bits that are left, with their number."""
    whole, left = divmod(size, 8)
    done += (held >> left).to_bytes(whole)
    return held & (1 << left) - 1, left


_RUNTIME = {
    "InvalidEventError": InvalidEventError,
    "below": below,
    "flush": _flush,
    "from_bytes": int.from_bytes,
    "mirrored": mirrored,
    "refuse": refuse,
}
