"""The syntax and reader of CBOR."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from ipaddress import ip_address
from typing import Any
from uuid import UUID

import cbor2
from cbor2 import CBORSimpleValue, CBORTag

from catalog_pipeline.formats.tree import packed_heads as heads
from catalog_pipeline.formats.tree.packed import TRUNCATED, Head, Opened, Raw, Syntax
from catalog_pipeline.formats.tree.packed_heads import Form, Forms
from catalog_pipeline.formats.tree.packed_nesting import item_ends
from catalog_pipeline.formats.tree.packed_reader import PackedReader
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_DEEP
from catalog_pipeline.schemas.conversions import EPOCH, refuse
from catalog_pipeline.schemas.json_values import REPEATED_KEY, show_moment

# Tags that say nothing of a value: self-described CBOR, and scopes for references.
_FRAMES = {55799, 28, 256}
_REFERENCES = {25, 29}
_EMBEDDED = 24
_CONTAINER = re.compile(rb"(?:\xd9\xd9\xf7|\xd8\x1c|\xd9\x01\x00){0,3}([\x80-\x9b\x9f-\xbb\xbf])")
_ARRAY, _MAP, _TAG = range(4, 7)  # major types
_MAJOR_KINDS = heads.UNSIGNED, heads.NEGATIVE, heads.BYTES, heads.TEXT, heads.ARRAY, heads.MAP, heads.TAG
_OTHER_KINDS = {
    0x5F: heads.ENDLESS_STRING,
    0x7F: heads.ENDLESS_STRING,
    0x9F: heads.ENDLESS_ARRAY,
    0xBF: heads.ENDLESS_MAP,
    0xF4: heads.BOOLEAN,
    0xF5: heads.BOOLEAN,
    0xF6: heads.NIL,
    0xF9: heads.FLOAT16,
    0xFA: heads.FLOAT32,
    0xFB: heads.FLOAT64,
    0xFF: heads.BREAK,
}
_FINER = re.compile(r"\.\d{6}(\d+)")
_MOST_BYTES = 400  # of a big number
_MOST_EXPONENT = 1000


class _KeepTags(dict[int, Any]):
    """A table of decoders that keep each tag and its exact content, which the library's own would lose."""

    def __missing__(self, tag: int) -> Callable[[Any, bool], CBORTag]:
        return lambda content, immutable: CBORTag(tag, content)


_OPTIONS: dict[str, Any] = {"semantic_decoders": _KeepTags(), "max_depth": 2 * MAX_DEPTH}


def _form(first: int) -> Form:
    major, number = divmod(first, 32)
    if number > 27:
        return Form(_OTHER_KINDS.get(first, heads.INVALID))
    kind = _MAJOR_KINDS[major] if major <= _TAG else _OTHER_KINDS.get(first, heads.WRAPPED)
    form = Form(kind, number=number) if number < 24 else Form(kind, width=1 << number - 24)
    return form._replace(is_sized=kind in (heads.BYTES, heads.TEXT))


class _Cbor(Syntax):
    INVALID, forms = "not valid CBOR", Forms(list(map(_form, range(256))), run_up=384)
    EMPTY_ARRAY, ARRAY_OF_ONE, MAP_OF_ONE, FLOAT32, FLOAT64 = b"\x80", b"\x81", b"\xa1", b"\xfa", b"\xfb"

    def ends(self, data: bytes, start: int) -> Iterator[int]:
        stream = io.BytesIO(data)
        stream.seek(start)
        decode = cbor2.CBORDecoder(stream, str_errors="replace", read_size=256, **_OPTIONS).decode
        try:
            while True:
                decode()
                yield stream.tell()
        except cbor2.CBORDecodeEOF:
            return
        except cbor2.CBORDecodeError as error:
            refuse(_reason(error))

    def skim(self, data: bytes, start: int) -> Iterator[int]:
        """The library can only find an item's end by decoding it, so it gets just what the heads leave."""
        if self.forms.suits_lanes(rest := data[start:]):
            yield from (ends := (item_ends(self.forms.heads(rest)) + start).tolist())
            start = ends[-1] if ends else start
        yield from self.ends(data, start)

    def container(self, data: bytes) -> Head | None:
        if not (found := _CONTAINER.match(data)):
            return None
        (end, items), is_map = self.step(data, found.start(1)), found[1][0] >> 5 == _MAP
        return Head(end, None if items < 0 else items >> is_map, is_map) if end <= len(data) else None

    def head(self, items: int, is_map: bool) -> bytes:
        first, *rest = cbor2.dumps(items)  # a count is spelled as an integer of another major type
        return bytes([first | (_MAP if is_map else _ARRAY) << 5, *rest])

    def tags(self, item: bytes) -> bytes:
        end = 0
        while item[end] >> 5 == _TAG:
            end, _ = self.step(item, end)
        return item[:end]

    def reads_array(self, tag: int) -> bool:
        return tag in _KNOWN or tag in _REFERENCES

    def loads(self, item: bytes) -> Any:
        try:
            return cbor2.loads(item, allow_duplicate_keys=False, **_OPTIONS)
        except cbor2.CBORDecodeError as error:
            refuse(_reason(error))

    def dumps(self, value: Any) -> bytes:
        return cbor2.dumps(value, default=_write_raw)

    def open(self, thing: Any) -> Opened:
        if type(thing) is CBORSimpleValue:
            return Opened(thing.value, lambda new: new, "a simple value")
        if type(thing) is not CBORTag:
            return Opened(None, lambda new: thing, "`undefined`")
        tag, content = thing.tag, thing.value
        if tag in _REFERENCES:
            # A few bytes of them can stand for gigabytes, or for a circle.
            refuse("holds a reference to a shared value or string; write the file without them")
        if tag in _KNOWN:
            with suppress(AttributeError, ArithmeticError, TypeError, ValueError):
                return _KNOWN[tag](tag, content)
        lost = None if tag in _FRAMES else f"the tag {tag}" if tag < 1 << 16 else "a private tag"
        may_embed = tag == _EMBEDDED and type(content) is bytes
        return Opened(content, lambda new: CBORTag(tag, new), lost, may_embed=may_embed)


def _reason(error: Exception) -> str:
    """Return the cause of the library's error, whose own text may quote a key."""
    if isinstance(error, cbor2.CBORDecodeEOF):
        return TRUNCATED
    if isinstance(error.__cause__, UnicodeError):
        return "the text is not valid UTF-8"
    if "Duplicate map key" in str(error):
        return REPEATED_KEY
    return TOO_DEEP if "nesting depth" in str(error) else _Cbor.INVALID


def _write_raw(encoder: cbor2.CBOREncoder, raw: Raw) -> None:
    encoder.write(raw.data)


def _spelled_time(tag: int, text: str) -> Opened:
    moment = datetime.fromisoformat(text.upper())
    finer = float(f"0.{found[1]}e3") if (found := _FINER.search(text)) else 0
    return Opened(moment, lambda new: CBORTag(tag, show_moment(new)), nanoseconds=finer)


def _epoch_time(tag: int, seconds: float) -> Opened:
    """Open an epoch timestamp to the nearest microsecond, since a float holds no finer time today."""

    def close(new: datetime) -> CBORTag:
        since = (new.replace(tzinfo=new.tzinfo or UTC) - EPOCH).total_seconds()
        return CBORTag(tag, type(seconds)(since))

    return Opened(EPOCH + timedelta(seconds=seconds), close)


def _big_integer(tag: int, data: bytes) -> Opened:
    if type(data) is not bytes or len(data) > _MOST_BYTES:
        refuse("a big number is malformed, or has too many digits")
    number = int.from_bytes(data)
    return Opened(number if tag == 2 else -1 - number, lambda new: new)


def _decimal(tag: int, parts: list[Any]) -> Opened:
    exponent, digits = parts
    if type(digits) is CBORTag and digits.tag in (2, 3):
        digits = _big_integer(digits.tag, digits.value).content
    if type(exponent) is not int or type(digits) is not int or abs(exponent) > _MOST_EXPONENT:
        refuse("a decimal is malformed, or has too many digits")
    return Opened(Decimal(f"{digits}E{exponent}"), lambda new: new)


def _address(tag: int, data: bytes) -> Opened:
    """Open an IP address as text, so that it is recognised."""

    def close(new: str) -> CBORTag:
        with suppress(ValueError):
            if len(packed := ip_address(new).packed) == len(data):
                return CBORTag(tag, packed)
        return CBORTag(tag, bytes(len(data)))

    return Opened(str(ip_address(b"" + data)), close)


def _epoch_date(tag: int, days: int) -> Opened:
    first = EPOCH.date()
    return Opened(date.fromordinal(first.toordinal() + days), lambda new: CBORTag(tag, (new - first).days))


# Each raises for content that its tag does not allow, which is then scanned as it is.
_KNOWN: Mapping[int, Callable[[int, Any], Opened]] = {
    0: _spelled_time,
    1: _epoch_time,
    2: _big_integer,
    3: _big_integer,
    4: _decimal,
    37: lambda tag, data: Opened(UUID(bytes=b"" + data), lambda new: new),
    52: _address,
    54: _address,
    100: _epoch_date,
    260: _address,
    1004: lambda tag, text: Opened(date.fromisoformat(text), lambda new: new),
}


class CborReader(PackedReader):
    syntax = _Cbor()
