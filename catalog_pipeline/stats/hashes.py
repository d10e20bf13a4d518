"""A quick 64-bit hash of text, the same in every process. It has no key, so it hides nothing.

It is multilinear: each 8-byte word, and its upper half, are multiplied by random numbers for the word's
place, and the products are summed. Zeros add nothing, so short values may be padded.
"""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Bytes, Ints, bytes_of, offsets_of, windows

Hashes = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 32_768  # values at a time, so that the work stays in the processor's cache
_SHORT = 64  # bytes
# By a word's place and its value's length: which bits of the word belong to the value.
_KEPT = np.where(np.arange(_SHORT) < np.arange(_SHORT)[:, None], 255, 0).astype(np.uint8).view("<u8").T.copy()


def hash_values(values: pa.Array) -> Hashes:
    """Return a hash for each value that is not null, in order."""
    values = values.drop_null()
    batches = [_hash(values.slice(start, _BATCH)) for start in range(0, len(values), _BATCH)]
    return np.concatenate(batches) if batches else np.empty(0, np.uint64)


def _hash(values: pa.Array) -> Hashes:
    offsets = offsets_of(values)
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets).astype(np.int64)
    padded = np.concatenate([bytes_of(values), np.zeros(_SHORT, np.uint8)])
    sums = (_sums_of_short if lengths.max() < _SHORT else _sums)(padded, starts, lengths)
    return _mix(sums + lengths.view(np.uint64))


def _sums_of_short(padded: Bytes, starts: Ints, lengths: Ints) -> Hashes:
    """Compute `_sums` much faster for short values, by taking all first words at once, and so on."""
    shortest, longest = int(lengths.min()), int(lengths.max())
    places = (longest + 7) // 8 or 1
    if shortest == longest:
        words = np.ndarray((len(starts), places), "<u8", padded, strides=(longest, 8))
    else:
        words = windows(padded, 8 * places)[starts].view("<u8").reshape(-1, places)
    sums = np.zeros(len(starts), np.uint64)
    for place, factors in enumerate(_short_factors()[:places]):
        is_even = shortest == longest or shortest >= 8 * place + 8
        sums += _products(words[:, place] & _KEPT[place].take(shortest if is_even else lengths), *factors)
    return sums


def _sums(padded: Bytes, starts: Ints, lengths: Ints) -> Hashes:
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    counts = (lengths >> 3) + 1
    ends = np.cumsum(counts)
    firsts = ends - counts
    places = np.arange(ends[-1]) - np.repeat(firsts, counts)
    words = word_at[np.repeat(starts, counts) + (places << 3)]
    words[ends - 1] &= _KEPT[0][lengths & 7]
    whole, upper = (factors.take(places) for factors in _factors(int(counts.max())).T)
    return np.add.reduceat(_products(words, whole, upper), firsts)


def _products(words: Hashes, whole: Hashes, upper: Hashes) -> Hashes:
    """Multiply each word and its upper half in place, so that its last bytes reach the low bits too."""
    halves = words >> np.uint64(32)
    halves *= upper
    words *= whole
    words += halves
    return words


def _factors(places: int) -> Hashes:
    return _mix(np.arange(1, 2 * places + 1, dtype=np.uint64) * _GOLDEN).reshape(places, 2)


@cache
def _short_factors() -> Hashes:
    return _factors(_SHORT // 8)


def _mix(words: Hashes) -> Hashes:
    """Apply SplitMix64's finaliser in place."""
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words
