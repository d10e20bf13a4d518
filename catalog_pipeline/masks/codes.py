"""Permutes codes of letters and digits, of any length and script. Known kinds of code stay valid.

Codes are rows of code points, padded with zeros to a width that depends on their own length alone.
"""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import iban
from catalog_pipeline.masks.alphabets import ASCII, Alphabets, digits_and, every_script
from catalog_pipeline.masks.arrays import Numbers, buffers, code_points, groups
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.permutation import permute_rows, walk
from catalog_pipeline.model.buffers import Flags, pieces

_WIDTHS = 16 << np.arange(28)
_DIGITS = string.digits
_HEX = _DIGITS + "ABCDEF"
_VIN_LETTERS = "ABCDEFGHJKLMNPRSTUVWXYZ"
_DNI_LETTERS = "TRWAGMYFPDXBNJZSQVHLCKE"
_NINO_FIRST, _NINO_SECOND = "ABCEGHJKLMNOPRSTWXYZ", "ABCEGHJKLMNPRSTWXYZ"
_NINO_UNUSED = ("BG", "GB", "KN", "NK", "NT", "TN", "ZZ")


@dataclass(frozen=True)
class _Kind:
    lengths: range
    fits: Callable[[Numbers], Flags]
    step: Callable[[Cipher, Numbers], Numbers]


def permute_codes(cipher: Cipher, symbols: pa.Array, alphabets: Alphabets | None = None) -> pa.Array:
    """Permute codes. Those of no known kind keep to `alphabets`, or else to their scripts."""
    data, offsets = buffers(symbols)
    is_ascii = data.max(initial=0) < 0x80
    characters = data.astype("<u4") if is_ascii else code_points(data).copy()
    sizes = pc.utf8_length(symbols).to_numpy()
    starts = np.cumsum(sizes) - sizes
    for width, rows in groups(_WIDTHS[np.searchsorted(_WIDTHS, sizes)]):
        used = np.arange(width) < sizes[rows, None]
        places = (starts[rows, None] + np.arange(width))[used]
        codes = np.zeros(used.shape, np.uint32)
        codes[used] = characters[places]
        characters[places] = _by_kind(cipher, codes, sizes[rows], alphabets)[used]
    return pieces(np.frombuffer(characters.tobytes().decode("utf-32-le").encode(), np.uint8), offsets)


def _by_kind(cipher: Cipher, codes: Numbers, sizes: Numbers, alphabets: Alphabets | None) -> Numbers:
    """Permute each code among those of its kind, since two could otherwise get the same mask."""
    results = np.empty_like(codes)
    for kind, rows in groups(_kinds(codes, sizes)):
        step = _KINDS[kind].step if kind < len(_KINDS) else partial(_scramble, alphabets=alphabets)
        results[rows] = walk(codes[rows], partial(step, cipher), partial(_is_kind, kind, sizes[rows]))
    return results


def _is_kind(kind: int, sizes: Numbers, codes: Numbers, rows: Numbers) -> Flags:
    return np.asarray(_kinds(codes, sizes[rows]) == kind)


def _kinds(codes: Numbers, sizes: Numbers) -> Numbers:
    """Return the index of the first kind that each code fits, or `len(_KINDS)` if it fits none."""
    kinds = np.full(len(codes), len(_KINDS))
    for place, kind in reversed(list(enumerate(_KINDS))):
        if len(rows := np.flatnonzero((sizes >= kind.lengths.start) & (sizes < kind.lengths.stop))):
            kinds[rows[kind.fits(codes[rows])]] = place
    return kinds


def _scramble(
    cipher: Cipher, codes: Numbers, kept: Sequence[int] | Flags = (), alphabets: Alphabets | None = None
) -> Numbers:
    """Change all but the kept places, which are given by number or as a flag for each character."""
    alphabets = alphabets or (ASCII if codes.max() < 0x80 else every_script())
    stays = np.zeros(codes.shape, np.bool_)
    stays[kept if isinstance(kept, np.ndarray) else (slice(None), list(kept))] = True
    digits, radices = alphabets.digit[codes], alphabets.radix[codes]
    digits[stays], radices[stays] = 0, 1
    return np.where(stays, codes, alphabets.spell(permute_rows(cipher, digits, radices), codes))


@cache
def _members(allowed: str) -> Flags:
    return np.isin(np.arange(129), [0, *allowed.encode()])


def _all_in(codes: Numbers, allowed: str) -> Flags:
    return np.asarray(_members(allowed).take(codes, mode="clip").all(axis=1))


def _starts_with(codes: Numbers, pairs: Sequence[str]) -> Flags:
    return np.isin(
        codes[:, 0].astype(np.int64) << 32 | codes[:, 1],
        [ord(pair[0]) << 32 | ord(pair[1]) for pair in pairs],
    )


def _is_iban(codes: Numbers) -> Flags:
    shaped = _all_in(codes[:, 2:4], _DIGITS) & _all_in(codes, _DIGITS + string.ascii_uppercase)
    # A hash may begin with DE or BE too, but the accounts of those countries have no letters.
    shaped &= _all_in(codes[:, 4:], _DIGITS) | ~_all_in(codes, _HEX)
    return shaped & _starts_with(codes, iban.COUNTRIES) if shaped.any() else shaped


def _is_nino(codes: Numbers) -> Flags:
    shaped = _all_in(codes[:, 2:8], _DIGITS) & _all_in(codes[:, 8:], "ABCD")
    prefixed = _all_in(codes[:, :1], _NINO_FIRST) & _all_in(codes[:, 1:2], _NINO_SECOND)
    return shaped & prefixed & ~_starts_with(codes, _NINO_UNUSED) if shaped.any() else shaped


def _dni_letter(codes: Numbers) -> Numbers:
    digits = codes[:, :8].astype(np.int64) - np.where(codes[:, :8] > ord("9"), ord("X"), ord("0"))
    return np.frombuffer(_DNI_LETTERS.encode(), np.uint8)[digits @ 10 ** np.arange(7, -1, -1) % 23]


def _is_dni(codes: Numbers) -> Flags:
    shaped = _all_in(codes[:, :1], _DIGITS + "XYZ") & _all_in(codes[:, 1:8], _DIGITS)
    return np.asarray(shaped & (codes[:, 8] == _dni_letter(codes)))


def _step_dni(cipher: Cipher, codes: Numbers) -> Numbers:
    results = _scramble(cipher, codes, codes > ord("9"))
    results[:, 8] = _dni_letter(results)
    return results


def _is_uuid(codes: Numbers) -> Flags:
    return _all_in(codes, _HEX) & _all_in(codes[:, 12:13], "12345678") & _all_in(codes[:, 16:17], "89AB")


_step_hex = partial(_scramble, alphabets=digits_and("ABCDEF"))
_LONG = 2**31
_KINDS = (
    # A long number, which must not gain a leading zero.
    _Kind(range(20, _LONG), lambda codes: _all_in(codes, _DIGITS) & (codes[:, 0] != ord("0")), _scramble),
    _Kind(range(32, 33), _is_uuid, partial(_step_hex, kept=(12, 16))),
    _Kind(
        range(17, 18),
        partial(_all_in, allowed=_DIGITS + _VIN_LETTERS),
        partial(_scramble, alphabets=digits_and(_VIN_LETTERS)),
    ),
    _Kind(range(15, 35), _is_iban, lambda cipher, codes: iban.step(codes, partial(_scramble, cipher))),
    _Kind(range(12, _LONG), partial(_all_in, allowed=_HEX), _step_hex),
    _Kind(range(9, 10), _is_nino, partial(_scramble, kept=(8,))),
    _Kind(range(9, 10), _is_dni, _step_dni),
)
