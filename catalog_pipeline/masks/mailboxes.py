"""Finds the given name and the surname in the mailbox of an email address."""

from functools import cache, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, buffers, matches
from catalog_pipeline.masks.known_names import LONGEST, Use, uses_at, uses_of
from catalog_pipeline.model.buffers import Bytes, Flags, any_of, lengths_of, spans, windows

_READ = 52  # bytes of an address, which makes their flags fit a float
_INITIAL = len(Use)  # the use of one letter, or of none
_KNOWN = (Use.GIVEN, Use.SURNAME, Use.EITHER)
_FIRST, _LAST, _NEITHER = range(3)
_CONSONANTS = "bcdfgjkmnpqstvwxz"
_ONSETS = "cz dj dz kn kw mb mc ng nj pf sc sk sm sn sp st sv sw sz ts zw"
_ONE = np.uint64(1)


class MailboxNames(NamedTuple):
    words: pa.Array  # distinct
    given: Numbers  # for each address, an index into the words, or -1
    surname: Numbers


def names_in(addresses: pa.Array) -> MailboxNames:
    """Find the names in addresses that are in lower case and have no accents."""
    data, offsets = buffers(addresses)
    bounds = _outer_words(data, offsets[:-1].astype(np.intp))
    if len(lone := np.flatnonzero(bounds[2] == bounds[3])):
        bounds[:, lone] = _split(data, bounds[0, lone], bounds[1, lone])
    both = pa.chunked_array([spans(data, *bounds[:2]), spans(data, *bounds[2:])])
    first, last = both.dictionary_encode().chunks
    words, first, last = last.dictionary, np.asarray(first.indices), np.asarray(last.indices)
    uses = _uses(words)
    choices = _choices().take(uses.take(first) * np.uint8(_INITIAL + 1) + uses.take(last), axis=1)
    return MailboxNames(words, *((choices == _FIRST) * (first + 1) + (choices == _LAST) * (last + 1) - 1))


def _outer_words(data: Bytes, starts: Numbers) -> Numbers:
    """Return the starts and ends of the first and last runs of letters before `@` or `+`, as four rows.

    The last run is empty if there is only one.
    """
    at_byte, at_bit = starts >> 3, (starts & 7).view(np.uint64)

    def bits(flags: Flags) -> Numbers:
        """Return an integer for each address, whose lowest bit is the flag of its first byte."""
        packed = np.append(np.packbits(flags, bitorder="little"), np.zeros(8, np.uint8))
        return np.asarray(windows(packed, 8)[at_byte].view("<u8") >> at_bit)

    letters = bits(data.view(np.int8) >= ord("a"))
    letters &= _before_lowest(bits(any_of(data, "@+")) | _ONE << np.uint64(_READ))
    heads, tails = letters & ~(letters << _ONE), letters << _ONE & ~letters
    first_end = np.bitwise_count(_before_lowest(tails)) % 64
    first_start = np.bitwise_count(_before_lowest(heads)) % 64
    last_start = np.maximum(_highest(heads), first_end)
    return np.asarray(np.array([first_start, first_end, last_start, _highest(tails)]) + starts)


def _before_lowest(bits: Numbers) -> Numbers:
    return np.asarray((bits - _ONE) & ~bits)


def _highest(bits: Numbers) -> Numbers:
    """Return the place of each number's highest bit, which is its exponent as a float."""
    floats = (bits | _ONE).view(np.int64).astype(np.float64)
    return np.asarray((floats.view(np.int64) >> 52) - 1023).astype(np.uint8)


def _uses(words: pa.Array) -> Numbers:
    uses = uses_of(words)
    if (unknown := uses == Use.UNKNOWN).any():
        has_vowel = matches(words.filter(unknown), "^[a-z]*[aeiouy][a-z]*$")
        uses[unknown] = np.where(has_vowel, Use.UNKNOWN, Use.NO_NAME)
    return np.where(lengths_of(words) < 2, np.uint8(_INITIAL), uses)


def _split(data: Bytes, starts: Numbers, ends: Numbers) -> Numbers:
    """Cut each word where it best reads as one or two names. Both parts are empty if it reads as none."""
    sizes = (ends - starts).astype(np.uint8)
    left = np.minimum(np.arange(1, LONGEST + 1, dtype=np.uint8)[:, None], sizes)  # a row for each cut
    right = sizes - left
    first_two = data.take(starts + 1, mode="clip").astype(np.intp) << 8 | data.take(starts)
    parts = np.concatenate([np.broadcast_to(starts, left.shape), starts + left], axis=None)
    uses = uses_at(data, parts, np.append(left, right)).reshape(2, *left.shape)
    is_given, is_surname = (uses & np.uint8(use) > 0 for use in (Use.GIVEN, Use.SURNAME))
    readings = [  # from the least likely to the likeliest
        is_given[0] & (left > 2) & (right > 3),  # a given name, and a surname that is not known
        is_surname[1] & (right > 4),
        (left == 1) & (right > 3) & _begins_no_name().take(first_two),  # jzwetschke
        is_given[0] & (left > 3) & (right > 3),
        is_surname[0] & (left > 2) & (is_given[1] & (right > 2) | (right == 1)),  # smithjohn, smithj
        is_given[0] & (left > 2) & (right == 1),  # johnd
        is_given[0] & is_surname[1] & (sizes > 4),  # johnsmith
        (left == 1) & is_surname[1] & (right > 2),  # jsmith
        (uses[0] > 0) & (right == 0),  # smith, info
    ]
    ranks = reduce(np.maximum, (holds * np.uint8(rank) for rank, holds in enumerate(readings, 1)))
    # Among equals, the cut that leaves the longer known name wins.
    scores = ranks << 4 | np.maximum(left * is_given[0], right * is_surname[1])
    cuts = np.minimum(starts + scores.argmax(axis=0) + 1, ends)
    return np.where(ranks.any(axis=0), [starts, cuts, cuts, ends], starts)


@cache
def _begins_no_name() -> Flags:
    """Flag the pairs of letters, as 16-bit numbers, that must be an initial and the start of a name."""
    pairs = {first + second for first in _CONSONANTS + "hlr" for second in _CONSONANTS} - set(_ONSETS.split())
    return np.isin(np.arange(1 << 16), np.frombuffer("".join(pairs).encode(), "<u2"))


@cache
def _choices() -> Numbers:
    """Return which word is the given name and which the surname, for each pair of uses."""
    return np.array([_choice(*pair) for pair in product(range(_INITIAL + 1), repeat=2)], np.uint8).T.copy()


def _choice(first: int, last: int) -> tuple[int, int]:
    """The given name comes first, unless the list says otherwise. An initial has no mask that would agree."""

    def is_name(use: int, other: int) -> bool:
        return use in _KNOWN or (use == Use.UNKNOWN and other != Use.NO_NAME)

    given, surname = _FIRST if is_name(first, last) else _NEITHER, _LAST if is_name(last, first) else _NEITHER
    is_inverted = (first == Use.SURNAME and last not in (Use.SURNAME, Use.UNKNOWN)) or (
        last == Use.GIVEN and first in (Use.UNKNOWN, Use.NO_NAME)
    )
    return (surname, given) if is_inverted else (given, surname)
