"""Turns bits into trees of codes and back. What a code means is left to `codes.py`.

A code is the bytes of a string, data or float, or else an integer. The trees have the shape of events.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.cbc.layout import MAX_MESSAGE_BYTES, Layout, Part
from catalog_pipeline.schemas.conformer import below
from catalog_pipeline.schemas.conversions import refuse

# Turns the code of a leaf into its value, or the value into its code.
Translate = Callable[[Part, Any], Any]

_KEY_BITS = 16
_LONG = 0x80  # from this length, Viasat takes two bytes for it
_TOO_LONG = f"the message has more than {MAX_MESSAGE_BYTES >> 10} KiB"


@dataclass(frozen=True)
class Unpacked:
    message: Part
    value: Any
    payload: bytes
    fault: InvalidEventError | None  # the first error that did not hide where the message ends


def unpack(
    layout: Layout, data: bytes, translate: Translate, start: int = 0, nulls: bool = False
) -> Unpacked:
    """Decode the message at `start`, or raise `InvalidEventError` if its end cannot be found.

    With `nulls`, an absent optional field is given as None.
    """
    reader = _Reader(data, start, layout.dialect.is_maps, translate, nulls)
    message = reader.message(layout)
    value = reader.members(message.parts, ())
    reader.align()
    reader.skip_surplus(layout)
    value = value if layout.chosen else {message.name: value}
    return Unpacked(message, value, data[start : reader.at // 8], reader.fault)


def unpack_file(
    layout: Layout, opener: Opener, translate: Translate, nulls: bool = False
) -> Iterator[Unpacked]:
    """Yield the messages of a file, which follow one another, each padded to a whole byte."""
    with opener() as stream:
        data, at, number, more = b"", 0, 0, True
        while True:
            while more and len(data) - at <= MAX_MESSAGE_BYTES:
                piece = stream.read(4 * MAX_MESSAGE_BYTES)
                data, at, more = data[at:] + piece, 0, bool(piece)
            if at == len(data):
                return
            number += 1
            try:
                found = unpack(layout, data, translate, at, nulls)
            except InvalidEventError as error:
                raise InputError(f"record {number}: {error}") from None
            at += len(found.payload)
            yield found


def pack(layout: Layout, value: Any, translate: Translate) -> bytes:
    writer = _Writer(layout.dialect.is_maps, translate)
    present = (
        [layout.chosen] if layout.chosen else [m for m in layout.messages if value.get(m.name) is not None]
    )
    if len(present) != 1:
        refuse("an event must hold exactly one of the schema's messages")
    (message,) = present
    if message.key is not None:
        writer.number(message.key, _KEY_BITS)
    writer.members(message.parts if layout.chosen else (message,), value)
    writer.align()
    return bytes(writer.done) if len(writer.done) <= MAX_MESSAGE_BYTES else refuse(_TOO_LONG)


def _mirrored(number: int, bits: int) -> int:
    return int(f"{number:0{bits}b}"[::-1], 2)


class _Reader:
    def __init__(self, data: bytes, start: int, is_maps: bool, translate: Translate, nulls: bool) -> None:
        self.data, self.at, self.is_maps, self.translate = data, 8 * start, is_maps, translate
        self.end = 8 * min(len(data), start + MAX_MESSAGE_BYTES)
        self.start, self.nulls = start, nulls
        self.padded_end = 0  # of the last rows, had they been padded on their own
        self.fault: InvalidEventError | None = None

    def bits(self, count: int) -> int:
        start, self.at = self.at, self.at + count
        if self.at > self.end:
            refuse("the message is cut short" if self.end == 8 * len(self.data) else _TOO_LONG)
        return int.from_bytes(self.data[start // 8 : (self.at + 7) // 8]) >> -self.at % 8 & (1 << count) - 1

    def number(self, count: int) -> int:
        return _mirrored(self.bits(count), count) if self.is_maps else self.bits(count)

    def align(self) -> None:
        if self.bits(-self.at % 8):
            self.fault = self.fault or InvalidEventError(
                (), "the padding is not zero, so the layout is another"
            )

    def skip_surplus(self, layout: Layout) -> None:
        """Skip the zero byte that pynimcodec may add to pad an array, unless a message could start so."""
        at = self.at // 8
        if self.padded_end > self.at and self.data[at : at + 1] == b"\0":
            # A message of one byte could be all zero.
            is_last = at + 1 == len(self.data) and at - self.start > 1
            self.at += 8 * (is_last or all((each.key or 0) > 0xFF for each in layout.messages))

    def message(self, layout: Layout) -> Part:
        if layout.chosen and layout.chosen.key is None:
            return layout.chosen
        key = self.number(_KEY_BITS)
        if layout.chosen and layout.chosen.key == key:
            return layout.chosen
        found = [message for message in layout.messages if message.key == key]
        if not layout.chosen and (len(found) > 1 or any(each.key is None for each in layout.messages)):
            refuse("the keys do not tell the schema's messages apart: choose one with 'message'")
        return found[0] if len(found) == 1 else refuse("its key is not that of a message in the schema")

    def members(self, parts: tuple[Part, ...], path: FieldPath) -> dict[str, Any]:
        values = {part.name: self.value(part, (*path, part.name)) for part in parts}
        return values if self.nulls else {name: value for name, value in values.items() if value is not None}

    def value(self, part: Part, path: FieldPath) -> Any:
        try:
            if part.optional and not self.bits(1):
                return None
            if part.parts:
                return self.nested(part, path)
            code = self.code(part)
        except InvalidEventError as error:
            raise (error if error.path else InvalidEventError(path, error.reason)) from None
        try:
            return self.translate(part, code)
        except InvalidEventError as error:
            self.fault = self.fault or InvalidEventError(path, error.reason)
            return code

    def nested(self, part: Part, path: FieldPath) -> Any:
        if part.type == "struct":
            return self.members(part.parts, path)
        if part.type == "array":
            return self.rows(part, [path] * self.length(part))
        if part.type == "list":
            items = [self.value(item, path) for item in part.parts]
            while items and items[-1] is None:
                items.pop()
            return items
        flags = self.number(part.size)
        if flags & ~sum(1 << bit for bit in part.symbols):
            refuse("has a flag that 'enum' does not name")
        names = [name for bit, name in part.symbols.items() if flags >> bit & 1]
        rows = self.rows(part, [(*path, name) for name in names])
        return {name: [row] for name, row in zip(names, rows, strict=True)}

    def rows(self, part: Part, paths: list[FieldPath]) -> list[Any]:
        start, (first, *others) = self.at, part.parts
        rows = [self.members(part.parts, path) if others else self.value(first, path) for path in paths]
        self.padded_end = self.at + (start - self.at) % 8
        return rows

    def code(self, part: Part) -> int | bytes:
        if part.type in ("string", "data", "float"):
            if self.is_maps:
                self.align()
            count = part.size // 8 if part.type == "float" else self.length(part)
            return self.bits(8 * count).to_bytes(count)
        code = self.number(part.size)
        return code - (code >> part.size - 1 << part.size) if part.type == "int" else code

    def length(self, part: Part) -> int:
        length = part.size if part.fixed else self.number(8)
        if length >= _LONG and not (part.fixed or self.is_maps):
            length = length - _LONG << 8 | self.bits(8)
        return length if length <= part.size else refuse(f"its length is above its 'size' of {part.size:,}")


class _Writer:
    def __init__(self, is_maps: bool, translate: Translate) -> None:
        self.is_maps, self.translate = is_maps, translate
        self.done, self.rest, self.pending = bytearray(), 0, 0  # `rest` holds the `pending` bits

    def bits(self, value: int, count: int) -> None:
        value |= self.rest << count
        whole, self.pending = divmod(self.pending + count, 8)
        self.done += (value >> self.pending).to_bytes(whole)
        self.rest = value & (1 << self.pending) - 1

    def number(self, value: int, count: int) -> None:
        value &= (1 << count) - 1  # two's complement
        self.bits(_mirrored(value, count) if self.is_maps else value, count)

    def align(self) -> None:
        self.bits(0, -self.pending % 8)

    def members(self, parts: tuple[Part, ...], values: dict[str, Any]) -> None:
        for part in parts:
            try:
                self.value(part, values.get(part.name))
            except InvalidEventError as error:
                raise below(part.name, error) from None

    def value(self, part: Part, value: Any) -> None:
        if part.optional:
            self.bits(value is not None, 1)
        if value is None:
            if not part.optional:
                refuse("is required, but absent")
        elif part.parts:
            self.nested(part, value)
        else:
            self.code(part, self.translate(part, value))

    def nested(self, part: Part, value: Any) -> None:
        if part.type == "struct":
            self.members(part.parts, value)
        elif part.type == "list":
            if len(value) > len(part.parts):
                refuse(f"has more than {len(part.parts):,} items")
            for index, item in enumerate(part.parts):
                self.value(item, value[index] if index < len(value) else None)
        elif part.type == "array":
            self.length(part, len(value), "rows")
            self.rows(part, value)
        else:
            flagged = {bit: value[name] for bit, name in part.symbols.items() if value.get(name) is not None}
            if any(len(rows) != 1 for rows in flagged.values()):
                refuse("must have exactly one row for each flag")
            self.number(sum(1 << bit for bit in flagged), part.size)
            self.rows(part, [row for (row,) in flagged.values()])

    def rows(self, part: Part, rows: list[Any]) -> None:
        for row in rows:
            if len(part.parts) > 1:
                self.members(part.parts, row)
            else:
                self.value(part.parts[0], row)

    def code(self, part: Part, code: int | bytes) -> None:
        if isinstance(code, int):
            self.number(code, part.size)
            return
        if self.is_maps:
            self.align()
        if part.type != "float":
            self.length(part, len(code), "bytes")
        self.bits(int.from_bytes(code), 8 * len(code))

    def length(self, part: Part, length: int, unit: str) -> None:
        if length > part.size or (part.fixed and length < part.size):
            bound = "exactly" if part.fixed and part.type != "string" else "at most"
            refuse(f"must have {bound} {part.size:,} {unit}")
        if not part.fixed:
            is_long = length >= _LONG and not self.is_maps
            self.number(length | _LONG << 8 if is_long else length, 16 if is_long else 8)
