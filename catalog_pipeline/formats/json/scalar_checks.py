"""Checks the strings, numbers and literals in JSON text, all at once."""

import re

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.bits import bits, few_positions
from catalog_pipeline.formats.json.bitmaps import Strings
from catalog_pipeline.formats.json.scalars import BOOLEAN, FLOAT, INTEGER
from catalog_pipeline.formats.tree.tokens import ARRAY, NOTHING, OBJECT, STRING, coded
from catalog_pipeline.model.buffers import Bytes, Ints, any_of, bytes_of, offsets_of, pieces, spans

_FIRST_BYTES = {"{": OBJECT, "[": ARRAY, '"': STRING, "n": NOTHING, "t": BOOLEAN, "f": BOOLEAN}
_KINDS = bytes(_FIRST_BYTES.get(chr(byte), INTEGER) for byte in range(256))
_DIGITS_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_SHAPE = re.compile(r"-?1+|true|false|null|(?P<float>-?1+(\.1+)?([eE][-+]?1+)?|NaN|-?Infinity)")


class MismatchError(Exception):
    """The text is not what a tokenizer takes."""


def require(condition: object) -> None:
    if not condition:
        raise MismatchError


def checked_strings(codes: Bytes, strings: Strings | None = None) -> Strings:
    """Find the strings, which must be closed, and hold valid UTF-8 and escapes but no control characters."""
    try:
        pieces(codes, np.array([0, len(codes)])).validate(full=True)
    except pa.ArrowInvalid:
        raise MismatchError from None
    _, inside, escaped = strings = strings or Strings.of(codes)
    controls = bits(codes < ord(" "))
    require(not strings.is_open and not (controls & inside | escaped & ~inside).any())
    require(not codes.take(few_positions(controls)).tobytes().translate(None, b"\t\n\r"))
    if escaped.any():
        letters = codes.take(at := few_positions(escaped))
        digits = codes.take(at[letters == ord("u")] + np.arange(1, 5)[:, None], mode="clip")
        require(not letters.tobytes().translate(None, b'"\\/bfnrtu'))
        require(not digits.tobytes().translate(None, b"0123456789abcdefABCDEF"))
    return strings


def checked_kinds(codes: Bytes, starts: Ints, ends: Ints) -> Bytes:
    """Return the kinds of some values. Numbers and literals are checked by their few distinct shapes."""
    kinds = np.frombuffer(bytearray(codes.take(starts).data).translate(_KINDS), np.uint8)
    (rows,) = ((kinds == NOTHING) | (kinds > STRING)).nonzero()
    if not len(rows):
        return kinds
    texts = spans(codes, starts.take(rows), ends.take(rows))
    codes, offsets = bytes_of(texts), offsets_of(texts)
    firsts = offsets[:-1] + (codes.take(offsets[:-1]) == ord("-"))
    (zeros,) = ((codes.take(firsts, mode="clip") == ord("0")) & (firsts + 1 < offsets[1:])).nonzero()
    require(any_of(codes[firsts[zeros] + 1], ".eE").all())
    numbers, shapes = coded(pieces(codes.tobytes().translate(_DIGITS_AS_ONES), offsets))
    is_float = np.array(list(map(_is_float, shapes.to_pylist())))
    kinds[rows.compress(is_float.take(numbers))] = FLOAT
    return kinds


def _is_float(shape: str) -> bool:
    if not (found := _SHAPE.fullmatch(shape)):
        raise MismatchError
    return bool(found["float"])
