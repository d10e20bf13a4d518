"""Passes arrays between numpy and Arrow with no copy, and without pyarrow's import of pandas."""

import mmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def to_arrow(values: NDArray[Any], valid: Flags | None = None) -> pa.Array:
    validity = None if valid is None or valid.all() else _bitmap(valid)
    data = _bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def to_flags(flags: pa.Array | pa.ChunkedArray) -> Flags:
    """Return a boolean Arrow array as a numpy one, with false for null."""
    if not len(flags):
        return np.zeros(0, bool)
    if isinstance(flags, pa.ChunkedArray):
        flags = flags.combine_chunks()
    validity, data = flags.buffers()
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little").view(bool)
    found = bits[flags.offset : flags.offset + len(flags)]
    return found if validity is None else found & to_flags(flags.is_valid())


def pieces(data: bytes | Bytes, offsets: Ints) -> pa.Array:
    """Return an array of the text between each offset and the next."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def spans(data: bytes | Bytes, starts: Ints, ends: Ints, valid: Flags | None = None) -> pa.Array:
    """Copy the text from each start to its end into an array. The spans must be in order and not overlap."""
    if (width := common_width(ends - starts)) and (valid is None or valid.all()):
        offsets = np.arange(len(starts) + 1, dtype=np.int32) * width
        return pieces(windows(data, width)[starts].view(np.uint8), offsets)
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, ends
    picks = to_arrow(np.arange(1, len(offsets), 2, dtype=np.int32), valid)
    return pc.take(pieces(data, offsets), picks, boundscheck=False)


def common_width(widths: Ints) -> int:
    """Return the width that all values share, or 0 if they differ."""
    return int(widths[0]) if len(widths) and (widths == widths[0]).all() else 0


def windows(data: bytes | Bytes, width: int) -> NDArray[np.void]:
    """Return a view with an item of this width at each byte, so that indexing can copy whole values."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))


def offsets_of(texts: pa.Array) -> Ints:
    if not len(texts):
        return np.zeros(1, np.int32)
    width = np.dtype(np.int64 if pa.types.is_large_string(texts.type) else np.int32)
    return np.frombuffer(texts.buffers()[1], width, len(texts) + 1, width.itemsize * texts.offset)


def lengths_of(texts: pa.Array) -> Ints:
    offsets = offsets_of(texts)
    return offsets[1:] - offsets[:-1]


def bytes_of(texts: pa.Array) -> Bytes:
    """Return the bytes of all the texts, end to end, without copying them."""
    offsets = offsets_of(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def any_of(data: Bytes, characters: str) -> Flags:
    """Flag the bytes that are one of a few ASCII characters. This is much faster than `np.isin`."""
    if not characters:
        return np.zeros(len(data), bool)
    found: Flags = data == ord(characters[0])
    for character in characters[1:]:
        found |= data == ord(character)
    return found


def shared_zeros(count: int) -> NDArray[np.uint64]:
    """Return an array of zeros in memory that forked processes share."""
    return np.frombuffer(mmap.mmap(-1, 8 * max(count, 1)), np.uint64, count)


def _bitmap(flags: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
