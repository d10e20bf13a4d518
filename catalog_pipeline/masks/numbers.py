"""Permutes numbers of up to 19 digits. Each keeps its length and passes the checks that it passed."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from catalog_pipeline.masks import checksums
from catalog_pipeline.masks.arrays import Numbers, by_label, by_range, remainder
from catalog_pipeline.masks.checksums import LUHN, Checksum
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.permutation import permute, walk
from catalog_pipeline.model.buffers import Flags

MAX_DIGITS = 19
_LENGTH_CUTS = (0, *(10**length for length in range(1, MAX_DIGITS + 1)))

# By a number's length without leading zeros. The one that fewest numbers pass comes first. Two at most:
# a number that passes three by chance would take hundreds of steps to find another like it.
_CHECKSUMS: dict[int, Sequence[Checksum]] = {
    10: (checksums.CPF, checksums.NHS),
    11: (checksums.CPF, checksums.PESEL),
    12: (checksums.AADHAAR,),
    13: (checksums.CNPJ, LUHN),
    14: (checksums.CNPJ, LUHN),
    15: (checksums.NIR, LUHN),
    **dict.fromkeys(range(16, 20), (LUHN,)),
}
_NINE_DIGITS = range(7, 10)  # with up to two leading zeros
_CARD_DIGITS = range(13, 20)
# The first four digits at which one card network's numbers end or another's begin.
_NETWORKS = (
    *(2221, 2721, 3000, 3060, 3400, 3500, 3528, 3590, 3600, 3700, 3800),
    *(4000, 5000, 5100, 5600, 6011, 6012, 6200, 6300, 6440, 6600),
)
_INTEGER_LIMITS = (2**31, 2**63)
# The first two digits of a routing number are 00 to 12, 21 to 32, 61 to 72 or 80.
_ROUTING_PREFIXES = (13, 21, 33, 61, 73, 80, 81)

_SERIALS = 9999
_GOOD_TAILS = 99 * _SERIALS  # the last six digits of an SSN: neither group nor serial is zero
_TAILS = 1_000_000


def permute_numbers(cipher: Cipher, numbers: Numbers, nine_digits: Checksum | None = None) -> Numbers:
    """Permute numbers within their length. Nine digits count as an SSN, unless given a checksum."""

    def of_one_length(some: Numbers, low: int, high: int) -> Numbers:
        length = len(str(low))
        if length not in _NINE_DIGITS:
            return _checked(cipher, some, low, high, _CHECKSUMS.get(length, ()))
        if nine_digits:
            return _checked(cipher, some, low, high, (nine_digits,))
        return _social_security(cipher, some, low, high)

    return by_range(_LENGTH_CUTS, numbers, of_one_length)


def _checked(cipher: Cipher, numbers: Numbers, low: int, high: int, checks: Sequence[Checksum]) -> Numbers:
    def passing(some: Numbers, passed: int) -> Numbers:
        cuts = _cuts(low, high, [check for place, check in enumerate(checks) if passed >> place & 1])
        return by_range(cuts, some, partial(_alike, cipher, checks=checks, passed=passed))

    return by_label(_passed(numbers, checks), numbers, passing)


def _cuts(low: int, high: int, passed: Sequence[Checksum]) -> list[int]:
    """Return the bounds that a masked number must not cross, such as those between card networks."""
    cuts = list(_INTEGER_LIMITS)
    if LUHN in passed and len(str(low)) in _CARD_DIGITS:
        cuts += [prefix * high // 10_000 for prefix in _NETWORKS]
    if checksums.AADHAAR in passed:
        cuts.append(2 * low)  # none begins with 1
    if checksums.ABA in passed:
        cuts += [prefix * 10**7 for prefix in _ROUTING_PREFIXES]
    return [low, *sorted(cut for cut in cuts if low < cut < high), high]


def _passed(numbers: Numbers, checks: Sequence[Checksum]) -> Numbers:
    """Return a bit set for each number that says which of the checksums it passes."""
    bits = np.zeros(len(numbers), np.uint8)
    for place, check in enumerate(checks):
        bits += check.passes(numbers) * np.uint8(1 << place)
    return bits


def _alike(
    cipher: Cipher, numbers: Numbers, low: int, high: int, checks: Sequence[Checksum], passed: int
) -> Numbers:
    """Permute the numbers of a range that pass exactly the same checks."""
    if not passed:
        return walk(
            numbers, lambda some: permute(cipher, some, low, high), lambda new, _: _passed(new, checks) == 0
        )
    # Computing the rarest check leaves only the others to be met by repeating.
    place = (passed & -passed).bit_length() - 1
    rarest, others = checks[place], [*checks[:place], *checks[place + 1 :]]
    scale, wanted = rarest.scale, passed >> (place + 1) << place
    results = np.empty_like(numbers)

    def accept(bodies: Numbers, rows: Numbers) -> Flags:
        check = rarest.check(bodies)
        results[rows] = whole = bodies * scale + check
        return np.asarray(
            (check < scale) & (whole >= low) & (whole < high) & (_passed(whole, others) == wanted)
        )

    walk(numbers // scale, lambda some: permute(cipher, some, low // scale, -(-high // scale)), accept)
    return results


def _social_security(cipher: Cipher, numbers: Numbers, low: int, high: int) -> Numbers:
    """Permute valid SSNs among themselves by their rank, and invalid ones among themselves."""
    numbers = numbers.astype(np.uint32)  # which is wide enough, and twice as fast
    areas, group, serial = numbers // _TAILS, remainder(numbers // 10_000, 100), remainder(numbers, 10_000)
    good_tail = (group > 0) & (serial > 0)
    good_areas = np.arange(low // _TAILS, min(high // _TAILS, 900), dtype=np.uint32)
    good_areas = good_areas[good_areas != 666]
    area_ranks = areas - good_areas[0] - (areas > 666)
    good_area = (areas != 666) & (areas < 900)
    results = np.empty(len(numbers), np.uint64)

    def permute_ranks(rows: Numbers, tail_ranks: Numbers, tails: int) -> tuple[Numbers, Numbers]:
        ranks = (area_ranks * tails + tail_ranks).take(rows).astype(np.uint64)
        ranks = permute(cipher, ranks, 0, len(good_areas) * tails).astype(np.uint32)
        return good_areas.take(ranks // tails) * _TAILS, remainder(ranks, tails)

    if len(rows := np.flatnonzero(good_area & good_tail)):
        start, rank = permute_ranks(rows, (group - 1) * _SERIALS + serial - 1, _GOOD_TAILS)
        results[rows] = start + 10_001 + rank + rank // _SERIALS
    if len(rows := np.flatnonzero(good_area & ~good_tail)):
        ranks = np.where(group == 0, serial, _SERIALS + group)
        start, rank = permute_ranks(rows, ranks, _TAILS - _GOOD_TAILS)
        results[rows] = start + np.where(rank <= _SERIALS, rank, (rank - _SERIALS) * 10_000)
    if not good_area.all():
        rows = np.flatnonzero(~good_area)
        cuts = [area * _TAILS for area in (666, 667, 900, 1000)]
        results[rows] = permute_between(cipher, numbers[rows].astype(np.uint64), cuts)
    return results


def permute_between(cipher: Cipher, numbers: Numbers, cuts: Sequence[int]) -> Numbers:
    """Permute numbers so that each stays between the same two cuts."""
    return by_range(cuts, numbers, partial(permute, cipher))
