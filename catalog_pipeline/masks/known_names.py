"""Tells from a fixed list whether a word is a given name, a surname, either, or no name at all."""

import tomllib
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, buffers
from catalog_pipeline.model.buffers import Bytes, Flags, windows

LONGEST = 12  # letters of a known name
_SLOT_BITS = 19
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)
_FIRST_BYTES = (np.tri(17, 16, -1, np.uint8) * np.uint8(0xFF)).view("<u8")  # a mask for each count


class Use(IntEnum):
    """What a word is used as. Each but the first names a list in `known_names.toml`."""

    UNKNOWN = 0
    GIVEN = 1
    SURNAME = 2
    EITHER = GIVEN | SURNAME
    NO_NAME = 4


def uses_of(words: pa.Array) -> Numbers:
    """Return the use of each word, which is in lower case and has no accents."""
    return uses_at(*_spans(words))


def uses_at(data: Bytes, starts: Numbers, sizes: Numbers) -> Numbers:
    """Return the use of the word in each span of some bytes."""
    known, uses, is_taken = _known()
    hashes = _hashes(data, starts, sizes)
    rows = np.flatnonzero(is_taken.take(_slots(hashes)))  # most unknown words need no search
    places = np.searchsorted(known[:-1], hashes[rows])
    found = np.zeros(len(hashes), np.uint8)
    found[rows] = uses[places] * (known[places] == hashes[rows])
    return found


def _spans(words: pa.Array) -> tuple[Bytes, Numbers, Numbers]:
    data, offsets = buffers(words)
    return data, offsets[:-1], np.diff(offsets)


def _hashes(data: Bytes, starts: Numbers, sizes: Numbers) -> Numbers:
    """Hash the first 16 bytes of each span, since numbers are much quicker to look up than texts."""
    halves = windows(np.append(data, np.zeros(16, np.uint8)), 16)[starts].view("<u8").reshape(-1, 2)
    halves &= _FIRST_BYTES.take(sizes, axis=0, mode="clip")
    return np.asarray((halves[:, 0] + halves[:, 1] * _MIXER) * _MIXER)


def _slots(hashes: Numbers) -> Numbers:
    return (hashes >> np.uint64(64 - _SLOT_BITS)).view(np.int64)


@cache
def _known() -> tuple[Numbers, Numbers, Flags]:
    """Return the hashes of the words in order, their uses, and the slots that they fall into."""
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    words = pc.ascii_split_whitespace(pa.array([text.strip() for text in lists.values()]))
    uses = np.array([Use[name.upper()] for name in lists], np.uint8).repeat(np.diff(words.offsets))
    hashes = _hashes(*_spans(words.flatten()))
    order, is_taken = hashes.argsort(), np.zeros(1 << _SLOT_BITS, bool)
    is_taken[_slots(hashes)] = True
    return hashes[order], uses[order], is_taken
