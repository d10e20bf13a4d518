"""Picks out the cells that may hold something encoded, without looking at each one in Python."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from catalog_pipeline.formats.encodings.binary import PACKED_START, UTF16_BE, UTF16_LE
from catalog_pipeline.formats.encodings.compression import MAGIC
from catalog_pipeline.formats.encodings.entities import ENTITY
from catalog_pipeline.formats.encodings.escapes import JSON_ESCAPE, PERCENT, PLUSES
from catalog_pipeline.formats.encodings.php import PHP_VALUE
from catalog_pipeline.formats.encodings.radix import SHORTEST_DECIMAL_HEX, SHORTEST_HEX, UNLIKE_A_WORD
from catalog_pipeline.model.buffers import (
    Bytes,
    Flags,
    Ints,
    bytes_of,
    lengths_of,
    offsets_of,
    to_arrow,
    to_flags,
)

# Patterns for bytes, which Arrow compiles far sooner than those for text.
_MARKED = rf"{PERCENT}|{PLUSES}|{ENTITY}|{JSON_ESCAPE}|{PHP_VALUE}|[\x00-\x08\x0e-\x1f]|\xef[\x9e\x9f]"
_MAYBE_HEX = (
    rf"[0-9a-fA-F]{{{SHORTEST_DECIMAL_HEX}}}|[\\0][xX][0-9a-fA-F]{{{SHORTEST_HEX}}}"
    r"|(?:^|[^A-Za-z0-9])(?:[2-7c-dC-D][0-9a-fA-F]|[89abAB][0-9a-fA-F]|00){3,}(?:$|[^A-Za-z0-9-])"
)
_CHARACTER = r"(?:[\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|\xf0[\x80-\xbf]{3})"
_READABLE = "|".join(
    [
        rf"^(?:[\w .,:@'+/-]|[\xc3-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{{2}}){{2,}}$|^{_CHARACTER}{{8}}",
        f"^(?:{b'|'.join([MAGIC, UTF16_LE, UTF16_BE]).decode()})",
        rf"^(?:{PACKED_START.decode()})[\x00-\xff]*[\x64-\x78\xa4-\xbf](?:[A-Za-z_][a-z_]{{3}}|\d{{4}})",
        r"^[A-Za-z ]+[\xc0-\xff][A-Za-z ]{2}",  # Latin-1
        r"[A-Za-z][a-z]{4}|[\w .,@-]{8}",  # words among opaque bytes
    ]
)
_HEAD = 48  # the characters of a run that are decoded to judge it
_LONGEST_HASH = 66 * 8  # in bits; a longer run is always examined
_OTHER = 255
_BATCH = 1 << 15  # runs


def _digit_values(*alphabets: str) -> Bytes:
    table = np.full(256, _OTHER, np.uint8)
    for alphabet in alphabets:
        table[list(alphabet.encode())] = np.arange(len(alphabet))
    return table


_ALPHANUMERIC = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_SEGMENTS = _digit_values(_ALPHANUMERIC)
_BASE64 = _digit_values(_ALPHANUMERIC + "+/", _ALPHANUMERIC + "-_")
_HEX = _digit_values("0123456789abcdef", "0123456789ABCDEF")


def candidates(values: pa.Array) -> Ints:
    """Return the rows whose cells are worth a closer look."""
    if _are_numbers(values):
        return np.zeros(0, np.int64)
    cells = values.view(pa.large_binary() if pa.types.is_large_string(values.type) else pa.binary())
    rows = np.flatnonzero(_matches(cells, f"{_MARKED}|{UNLIKE_A_WORD}|{_MAYBE_HEX}"))
    if not len(rows):
        return rows
    cells = cells.take(to_arrow(rows))
    found = _matches(cells, _MARKED)
    for pattern, bits, tables in ((UNLIKE_A_WORD, 6, (_SEGMENTS, _BASE64)), (_MAYBE_HEX, 4, (_HEX,))):
        maybe = _matches(cells, pattern)
        for table in tables:
            if len(rest := np.flatnonzero(maybe & ~found)):
                found[rest[_decode_readably(cells.take(to_arrow(rest)), table, bits)]] = True
    return rows[found]


def _are_numbers(values: pa.Array) -> bool:
    """Return whether all cells are short, and have only digits and such signs as dates have."""
    data = bytes_of(values)
    if len(data) and (data.max() > ord("9") or data.min() < ord(" ") or (data == ord("%")).any()):
        return False
    return bool(lengths_of(values).max(initial=0) < SHORTEST_DECIMAL_HEX)


def _matches(cells: pa.Array, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(cells, pattern))


def _decode_readably(cells: pa.Array, table: Bytes, bits: int) -> Ints:
    """Return the cells with a run of digits, each worth so many bits, whose head decodes to something."""
    spaced = pc.binary_replace_slice(cells.cast(pa.binary()), 0, 0, b" ")
    data = np.concatenate([bytes_of(spaced), np.zeros(_HEAD, np.uint8)])
    digits = table[data]
    is_digit = digits != _OTHER
    edges = np.flatnonzero(is_digit[1:] != is_digit[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    if table is _BASE64:  # a value may start after any slash of a path
        inner = np.flatnonzero(is_digit[:-1] & (digits[:-1] >= len(_ALPHANUMERIC))) + 1
        starts, ends = np.append(starts, inner), np.append(ends, ends[np.searchsorted(ends, inner)])
    long_enough = (ends - starts) * bits >= 24
    starts, lengths = starts[long_enough], (ends - starts)[long_enough]
    found = lengths * bits > _LONGEST_HASH
    heads = sliding_window_view(digits, _HEAD)
    for at in range(0, len(starts), _BATCH):
        batch = slice(at, at + _BATCH)
        found[batch] |= _matches(_decoded(heads[starts[batch]], lengths[batch], bits), _READABLE)
    return np.searchsorted(offsets_of(spaced), starts[found], "right") - 1


def _decoded(heads: Bytes, lengths: Ints, bits: int) -> pa.Array:
    """Return the bytes that each row of digits spells, up to its length."""
    if bits == 4:
        data = heads[:, ::2] << 4 | heads[:, 1::2]
    else:
        a, b, c, d = (heads[:, at::4] for at in range(4))
        data = np.stack([a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d], axis=2).reshape(len(heads), -1)
    sizes = np.minimum(lengths, _HEAD) * bits // 8
    offsets = np.append(0, np.cumsum(sizes)).astype(np.int32)
    kept = data[np.arange(data.shape[1]) < sizes[:, None]]
    return pa.Array.from_buffers(pa.binary(), len(heads), [None, pa.py_buffer(offsets), pa.py_buffer(kept)])
