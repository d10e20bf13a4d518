"""A quick 64-bit hash of text, the same in every process. It has no key, so it hides nothing."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import bytes_of, offsets_of

Hashes = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(8)], np.uint64)
_BATCH = 8192  # values at a time, so that the work stays in the processor's cache


def hash_values(values: pa.Array) -> Hashes:
    """One hash for each value that is not null, in order."""
    values = values.drop_null()
    batches = [_hash(values.slice(start, _BATCH)) for start in range(0, len(values), _BATCH)]
    return np.concatenate(batches) if batches else np.empty(0, np.uint64)


def _hash(values: pa.Array) -> Hashes:
    """Each 8-byte word is mixed with its position, and a value's words are summed: no loop over lengths."""
    offsets = offsets_of(values).astype(np.int64)
    padded = bytes_of(values).tobytes() + bytes(8)
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))

    lengths = np.diff(offsets)
    counts = (lengths >> 3) + 1
    ends = np.cumsum(counts)
    firsts = ends - counts
    positions = np.arange(ends[-1]) - np.repeat(firsts, counts)
    words = word_at[np.repeat(offsets[:-1] - offsets[0], counts) + (positions << 3)]
    words[ends - 1] &= _FIRST_BYTES[lengths & 7]
    words += (positions + 1).view(np.uint64) * _GOLDEN
    return _mix(np.add.reduceat(_mix(words), firsts) + lengths.view(np.uint64))


def _mix(words: Hashes) -> Hashes:
    """SplitMix64's finaliser, in place."""
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words
