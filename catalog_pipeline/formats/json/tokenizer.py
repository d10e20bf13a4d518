"""Fills a table of tokens from JSON text, with numpy. It accepts exactly what Python's `json` module does."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.json.bitmaps import Strings, after, bits, brackets, opens, positions
from catalog_pipeline.formats.json.scalars import BOOLEAN, FLOAT, INTEGER, JsonTable
from catalog_pipeline.formats.tree.tokens import ARRAY, NOTHING, OBJECT, STRING, TOP, Tokens
from catalog_pipeline.model.buffers import (
    Bytes,
    Flags,
    Ints,
    any_of,
    bytes_of,
    offsets_of,
    pieces,
    spans,
    to_flags,
)

_MOST_DEPTH = 255  # in brackets. A level that `MAX_DEPTH` counts has at most two.
_FIRST_BYTES = {"{": OBJECT, "[": ARRAY, '"': STRING, "n": NOTHING, "t": BOOLEAN, "f": BOOLEAN}
_KINDS = bytes(_FIRST_BYTES.get(chr(byte), INTEGER) for byte in range(256))
_DIGITS_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_BARE = r"^(-?1+(\.1+)?([eE][-+]?1+)?|true|false|null|NaN|-?Infinity)$"
_FLOAT = r"1[.eE]|N|I"


class _InvalidError(Exception):
    pass


def tokenize(data: bytes) -> JsonTable | None:
    """Return the table of some documents, with space or a comma between each two, or None if any is invalid.

    Documents that are far deeper than `MAX_DEPTH` count as invalid.
    """
    try:
        return _table(data)
    except (_InvalidError, pa.ArrowInvalid):
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _InvalidError


def _table(data: bytes) -> JsonTable:
    pieces(data, np.array([0, len(data)])).validate(full=True)  # as UTF-8
    codes = np.frombuffer(data, np.uint8)
    starts, ends = _spans(codes)
    marks = codes.take(starts)
    is_open, is_bracket = opens(marks), brackets(marks)
    rows, is_member = _values(marks, is_open, is_bracket & ~is_open)
    parents, in_object = _parents(marks, np.flatnonzero(is_bracket), rows)
    _require(np.array_equal(is_member.take(rows), in_object))
    _require((parents[rows.searchsorted(_unseparated(marks, is_open, is_bracket))] == TOP).all())
    kinds = np.frombuffer(bytearray(marks.take(rows)).translate(_KINDS), np.uint8)
    values = Tokens(kinds, starts.take(rows), ends.take(rows))
    _check_bare(data, values)
    keys = rows - 2
    strings = np.full(len(rows), STRING, np.uint8)
    return JsonTable(
        data, values, Tokens(strings, starts.take(keys, mode="clip"), ends.take(keys, mode="clip")), parents
    )


def _spans(codes: Bytes) -> tuple[Ints, Ints]:
    """Return where each string, bare word and punctuation mark starts, and where the first two kinds end."""
    quotes, inside, escaped = Strings.of(codes)
    _require(not inside[-1] >> np.uint64(63) and not (bits(codes < ord(" ")) & inside).any())
    if escaped.any():
        _check_escapes(codes, positions(escaped))
    marks = bits(brackets(codes) | any_of(codes, ",:")) & ~inside
    filled = bits(~any_of(codes, " \n\r\t")) | inside
    bare = filled & ~(inside | quotes | marks)
    starts = positions(marks | (quotes & inside) | (bare & ~after(bare)))
    ends = np.append(starts[1:], len(codes))
    gaps = positions(after(filled & ~marks) & ~filled)
    ends[starts.searchsorted(gaps) - 1] = gaps
    return starts, ends


def _check_escapes(codes: Bytes, escaped: Ints) -> None:
    letters = codes.take(escaped, mode="clip")
    _require(any_of(letters, '"\\/bfnrtu').all())
    digits = codes.take(escaped[letters == ord("u")] + np.arange(1, 5)[:, None], mode="clip")
    _require(not digits.tobytes().translate(None, b"0123456789abcdefABCDEF"))


def _values(marks: Bytes, is_open: Flags, is_close: Flags) -> tuple[Ints, Flags]:
    """Check the commas, colons and keys. Return the tokens that start a value, and flag those after a key."""
    is_comma, is_colon = marks == ord(","), marks == ord(":")
    is_separator = is_comma | is_colon
    begins, finishes = ~(is_close | is_separator), ~(is_open | is_separator)
    _require(not (is_separator & ~(_previous(finishes) & _next(begins))).any())
    is_key = _next(is_colon)
    _require(not (is_key & ~((marks == ord('"')) & _previous(is_open | is_comma))).any())
    return np.flatnonzero(begins & ~is_key), _previous(is_colon)


def _unseparated(marks: Bytes, is_open: Flags, is_bracket: Flags) -> Ints:
    """Return the values that directly follow another, as only documents may."""
    is_scalar = ~(is_bracket | any_of(marks, ",:"))
    return np.flatnonzero((is_scalar | is_open) & _previous((is_scalar | is_bracket) & ~is_open))


def _previous(flags: Flags) -> Flags:
    return np.append(False, flags)[:-1]


def _next(flags: Flags) -> Flags:
    return np.append(flags, False)[1:]


def _parents(marks: Bytes, at: Ints, rows: Ints) -> tuple[Ints, Flags]:
    """Match the brackets, which are the tokens `at`. Return each row's container, and whether it is an object."""
    marks = marks.take(at)
    is_open = opens(marks)
    depths = np.cumsum(2 * is_open.view(np.int8) - 1, dtype=np.int32)
    _require(not depths[-1:].any() and depths.min(initial=0) >= 0 and depths.max(initial=0) <= _MOST_DEPTH)
    # After a bracket, the open container is the latest that was opened at that depth.
    order = np.argsort(depths.astype(np.uint8), kind="stable")
    current = np.empty_like(order)
    current[order] = order.take(np.maximum.accumulate(is_open.take(order) * np.arange(len(order))))
    openers = marks.take(current) * (depths > 0)
    _require(
        (is_open[1:] | (marks[1:] == openers[:-1] + 2)).all()
    )  # as } follows { in ASCII, and ] follows [
    passed = rows.searchsorted(at, "right")
    counts = np.diff(passed, prepend=0, append=len(rows))
    containers = np.where(depths > 0, passed.take(current) - 1, TOP)
    return np.append(TOP, containers).repeat(counts), np.append(False, openers == ord("{")).repeat(counts)


def _check_bare(data: bytes, values: Tokens) -> None:
    """Check the numbers and literals by their few distinct shapes, and give the floats their kind."""
    rows = np.flatnonzero((values.kinds == NOTHING) | (values.kinds > STRING))
    if not len(rows):
        return
    texts = spans(data, values.starts.take(rows), values.ends.take(rows))
    codes, offsets = bytes_of(texts), offsets_of(texts)
    firsts = offsets[:-1] + (codes.take(offsets[:-1]) == ord("-"))
    zeros = np.flatnonzero((codes.take(firsts, mode="clip") == ord("0")) & (firsts + 1 < offsets[1:]))
    _require(any_of(codes[firsts[zeros] + 1], ".eE").all())
    shapes = pieces(codes.tobytes().translate(_DIGITS_AS_ONES), offsets).dictionary_encode()
    _require(not pc.match_substring_regex(shapes.dictionary, _BARE).false_count)
    is_float = to_flags(pc.match_substring_regex(shapes.dictionary, _FLOAT))
    values.kinds[rows[is_float.take(np.from_dlpack(shapes.indices))]] = FLOAT
