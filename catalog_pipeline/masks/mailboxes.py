"""Finds the given name and the surname in the mailbox of an email address."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, buffers, matches
from catalog_pipeline.masks.known_names import Use, uses_of
from catalog_pipeline.model.buffers import Flags, any_of, lengths_of, spans, windows

_READ = 52  # bytes of an address, which makes their flags fit a float
_LONGEST = 12  # letters of a known name
_INITIAL = len(Use)  # the use of one letter, or of none
_KNOWN = (Use.GIVEN, Use.SURNAME, Use.EITHER)
_FIRST, _LAST, _NEITHER = range(3)
_ONE = np.uint64(1)


class MailboxNames(NamedTuple):
    words: pa.Array  # distinct
    given: Numbers  # for each address, an index into the words, or -1
    surname: Numbers


def names_in(addresses: pa.Array) -> MailboxNames:
    """Find the names in addresses that are in lower case and have no accents."""
    words, outer = _encoded(*_outer_words(addresses))
    if (is_lone := (lengths_of(words) == 0).take(outer[1])).any():
        lone, places = np.unique(outer[0, is_lone], return_inverse=True)
        words, numbers = _encoded(pa.concat_arrays([words, *_split(words.take(lone))]))
        outer[:, is_lone] = numbers[0, -2 * len(lone) :].reshape(2, -1).take(places, axis=1)
    uses = _uses(words).take(outer)
    given, surname = _choices().take(uses[0] * np.intp(_INITIAL + 1) + uses[1], axis=1)

    def chosen(choice: Numbers) -> Numbers:
        return np.where(choice == _FIRST, outer[0], np.where(choice == _LAST, outer[1], -1))

    return MailboxNames(words, chosen(given), chosen(surname))


def _encoded(*columns: pa.Array) -> tuple[pa.Array, Numbers]:
    """Return the distinct words of some columns, and a row of indexes for each column."""
    encoded = pa.chunked_array(columns).dictionary_encode().chunks
    return encoded[-1].dictionary, np.array([np.asarray(each.indices) for each in encoded], np.intp)


def _outer_words(addresses: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the first and the last run of letters before `@` or `+`. The last is empty if there is one."""
    data, offsets = buffers(addresses)
    starts = offsets[:-1].astype(np.intp)

    def bits(flags: Flags) -> Numbers:
        """Return an integer for each address, whose lowest bit is the flag of its first byte."""
        packed = np.append(np.packbits(flags, bitorder="little"), np.zeros(8, np.uint8))
        return np.asarray(windows(packed, 8)[starts >> 3].view("<u8") >> (starts & 7).astype(np.uint64))

    letters = bits(data >= ord("a")) & bits(data <= ord("z"))
    letters &= _before_lowest(bits(any_of(data, "@+")) | _ONE << np.uint64(_READ))
    heads, tails = letters & ~(letters << _ONE), letters << _ONE & ~letters
    first_end = np.bitwise_count(_before_lowest(tails) * (letters > 0))
    first_start = np.minimum(np.bitwise_count(_before_lowest(heads)), first_end)
    last_end = np.maximum(np.frexp(tails)[1] - 1, 0)
    last_start = np.where(last_end == first_end, last_end, np.frexp(heads)[1] - 1)
    return (
        spans(data.data, starts + first_start, starts + first_end),
        spans(data.data, starts + last_start, starts + last_end),
    )


def _before_lowest(bits: Numbers) -> Numbers:
    return np.asarray((bits - _ONE) & ~bits)


def _uses(words: pa.Array) -> Numbers:
    uses = uses_of(words)
    if (unknown := uses == Use.UNKNOWN).any():
        uses[unknown] = np.where(matches(words.filter(unknown), "[aeiouy]"), Use.UNKNOWN, Use.NO_NAME)
    return np.where(lengths_of(words) < 2, np.uint8(_INITIAL), uses)


def _split(words: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Cut each word where it best reads as one or two names. Both parts are empty if it reads as none."""
    cuts = range(1, _LONGEST + 1)
    raw = words.view(pa.binary())
    slices = [pc.binary_slice(raw, 0, cut) for cut in cuts] + [
        pc.binary_slice(raw, cut, _READ) for cut in cuts
    ]
    parts = pa.concat_arrays(slices).view(pa.string())
    uses, sizes = (each.reshape(2, _LONGEST, -1) for each in (uses_of(parts), lengths_of(parts)))
    is_given, is_surname = (((uses == use) | (uses == Use.EITHER)) for use in (Use.GIVEN, Use.SURNAME))
    left, right = sizes
    readings = [  # the likeliest first
        (uses[0] != Use.UNKNOWN) & (right == 0),  # smith, info
        (left == 1) & is_surname[1] & (right > 2),  # jsmith
        is_given[0] & is_surname[1] & (left + right > 4),  # johnsmith
        is_given[0] & (left > 2) & (right == 1),  # johns
        is_surname[0] & (left > 2) & (is_given[1] & (right > 2) | (right == 1)),  # smithjohn, smithj
        is_given[0] & (left > 3) & (right > 3),  # a given name, and a surname that is not known
        is_surname[1] & (right > 4),
        is_given[0] & (left > 2) & (right > 3),
    ]
    # Among equals, the cut that leaves the longer known name wins.
    known = np.maximum(left * is_given[0], right * is_surname[1])
    scores = np.select(readings, [_READ * rank + known for rank in range(len(readings), 0, -1)])
    best, found = scores.argmax(axis=0) * len(words) + np.arange(len(words)), scores.any(axis=0)
    first, last = (pc.if_else(found, parts.take(best + start), "") for start in (0, len(parts) // 2))
    return first, last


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
