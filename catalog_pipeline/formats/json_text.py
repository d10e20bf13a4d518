"""A stretch of JSON text as a chunk. New values are spliced in, so every other byte stays as it was."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray

from catalog_pipeline.formats.tree import TreeChunk
from catalog_pipeline.formats.tree_layout import Layout
from catalog_pipeline.formats.tree_scalars import Scalar, parse_boolean, show_boolean
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import FieldPath

# No JSON text holds this character, so it can keep documents apart.
SEPARATOR = "\0"

_IS_TOKEN = bytes(byte not in b"[]{}:, \t\r\n" + SEPARATOR.encode() for byte in range(256))
_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class _Integer(str):
    """A number as it is spelled."""

    __slots__ = ()


class _Float(str):
    __slots__ = ()


class _RepeatedKey(str):
    """A key that its object has had before. It equals no plain string, so a dict keeps both."""

    turn: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _RepeatedKey) and (str(self), self.turn) == (str(other), other.turn)

    def __hash__(self) -> int:
        return hash((str(self), self.turn))


def object_of(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict that keeps every pair, even where keys repeat."""
    members: dict[str, Any] = {}
    turns: Counter[str] = Counter()
    for key, value in pairs:
        if key in members:
            turns[key] += 1
            again = _RepeatedKey(key)
            again.turn = turns[key]
            key = again
        members[key] = value
    return members


DECODER = json.JSONDecoder(parse_int=_Integer, parse_float=_Float, parse_constant=_Float)
# Slower, but it keeps repeated keys.
CAREFUL_DECODER = json.JSONDecoder(
    parse_int=_Integer, parse_float=_Float, parse_constant=_Float, object_pairs_hook=object_of
)


def _number(text: str) -> bytes:
    if not (found := _NUMBER.fullmatch(text)):
        raise ValueError("not a number")
    return "".join(found.groups("")).encode()


# A replacement goes into the tree as the bytes of its JSON text, which nothing parsed is.
_STRING = Scalar(FieldType.STRING, None, orjson.dumps)
_SCALARS: Mapping[type, Scalar] = {
    str: _STRING,
    _RepeatedKey: _STRING,
    _Integer: Scalar(FieldType.INTEGER, None, _number),
    _Float: Scalar(FieldType.FLOAT, None, _number),
    bool: Scalar(FieldType.BOOLEAN, show_boolean, lambda text: orjson.dumps(parse_boolean(text))),
}


@dataclass
class Piece:
    """Some text, and the values whose keys and scalars it spells out, in the same order."""

    root: FieldPath = ()  # () for records, else the path of what lies outside them
    text: str = ""
    values: list[Any] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # of each record, in the text
    line: int = 1


class JsonChunk(TreeChunk):
    def __init__(self, piece: Piece, layout: Layout) -> None:
        super().__init__(piece.values)
        self.records = len(piece.starts)
        self._data = piece.text.encode()
        self._tokens = _tokens(self._data)
        self._replaced = False
        if self.gather(layout, _SCALARS.__getitem__, piece.root) == len(self._tokens):
            return
        # The text holds more than the values do: a repeated key hid an earlier one.
        self.values = [CAREFUL_DECODER.raw_decode(piece.text, start)[0] for start in piece.starts]
        if self.gather(layout, _SCALARS.__getitem__, piece.root) != len(self._tokens):
            raise InputError(
                f"line {piece.line} or later: not valid JSON: two values have no space between them"
            )

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        super().replace(columns)
        self._replaced = bool(columns)

    def data(self, ascii_only: bool = False) -> bytes:
        """The text as UTF-8, with its replacements; `ascii_only` escapes what they hold beyond ASCII."""
        numbers: list[int] = []
        news: list[bytes] = []
        if self._replaced:
            _find_replacements(self.values, 0, numbers, news)
        if not news:
            return self._data
        if ascii_only and not all(map(bytes.isascii, news)):
            news = [new if new.isascii() else escaped(new.decode()).encode() for new in news]
        return _spliced(self._data, self._tokens[np.array(numbers)], news)


def escaped(text: str) -> str:
    """JSON text in ASCII alone."""
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)


def _tokens(data: bytes) -> NDArray[np.intp]:
    """The start and end of each key and scalar in valid JSON text, a row for each."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    data = b" " + data + b" "
    in_string = np.logical_xor.accumulate(np.frombuffer(data, np.uint8) == ord('"'))
    in_token = in_string | np.frombuffer(data.translate(_IS_TOKEN), np.bool_)
    return np.flatnonzero(in_token[1:] != in_token[:-1]).reshape(-1, 2)


def _find_replacements(container: Any, number: int, numbers: list[int], news: list[bytes]) -> int:
    """Number the keys and scalars in the order of the text, noting the new ones. Returns the next number."""
    for value in chain.from_iterable(container.items()) if type(container) is dict else container:
        kind = type(value)
        if kind is str:
            number += 1
        elif kind is bytes:
            numbers.append(number)
            news.append(value)
            number += 1
        elif kind is dict or kind is list:
            number = _find_replacements(value, number, numbers, news)
        else:
            number += 1
    return number


def _spliced(data: bytes, spans: NDArray[np.intp], news: Sequence[bytes]) -> bytes:
    """Cut the data at the spans into kept, old, kept, ... and take the new pieces in place of the old."""
    cuts = np.concatenate([[0], spans.ravel(), [len(data)]], dtype=np.int64)
    count = len(cuts) - 1
    pieces = pa.Array.from_buffers(pa.large_binary(), count, [None, pa.py_buffer(cuts), pa.py_buffer(data)])
    order = np.arange(count)
    order[1::2] = np.arange(count, count + len(news))
    result = pa.concat_arrays([pieces, pa.array(news, pa.large_binary())]).take(order)
    _, offsets, content = result.buffers()
    return bytes(content[: np.frombuffer(offsets, np.int64)[count]])
