"""The shapes of the postal codes that have letters, and a permutation within each."""

import math
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, buffers, groups
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.permutation import permute, walk
from catalog_pipeline.model.buffers import pieces

# The choices at each place of a code. All choices at one place have letters and digits in the same order.
_Places = Sequence[Sequence[str]]

_DIGIT, _NON_ZERO, _LETTER = string.digits, string.digits[1:], string.ascii_uppercase
_BRITISH_AREAS = """
AB AL BA BB BD BH BL BN BR BS BT CA CB CF CH CM CO CR CT CV CW DA DD DE DG DH DL DN DT DY EC EH EN EX FK FY
GL GU HA HD HG HP HR HS HU HX IG IP IV KA KT KW KY LA LD LE LL LN LS LU ME MK ML NE NG NN NP NR NW OL OX PA
PE PH PL PO PR RG RH RM SA SE SG SK SL SM SN SO SP SR SS ST SW SY TA TD TF TN TQ TR TS TW UB WA WC WD WF WN
WR WS WV YO ZE
"""


def _shapes() -> Iterator[_Places]:
    """Yield the shapes of codes. A code belongs to the first that it fits, so the stricter come first."""
    first, later = "ABCEGHJKLMNPRSTVXY", "ABCEGHJKLMNPRSTVWXYZ"
    yield first, _DIGIT, later  # Canada
    yield first, _DIGIT, later, _DIGIT, later, _DIGIT

    inward = (_DIGIT, *["ABDEFGHJLNPQRSTUWXYZ"] * 2)  # the United Kingdom
    first, second = "ABCDEFGHIJKLMNOPRSTUWYZ", "ABCDEFGHKLMNOPQRSTUVWXY"
    areas: list[tuple[_Places, _Places, str]] = [
        (["BEGLMNSW"], [_BRITISH_AREAS.split()], _NON_ZERO),  # those in use
        ([first], [first, second], _DIGIT),
    ]
    for short, long, digit in areas:
        outwards = [(*area, digit, *more) for area in (short, long) for more in ((), [_DIGIT])]
        for outward in (*outwards, (*short, digit, "ABCDEFGHJKPSTUW"), (*long, digit, "ABEHMNPRVWXY")):
            yield outward
            yield *outward, *inward

    pairs = [a + b for a, b in product(_LETTER, repeat=2) if a + b not in ("SA", "SD", "SS")]
    yield _NON_ZERO, _DIGIT, _DIGIT, _DIGIT, pairs  # the Netherlands

    letter = "ACDEFHKNPRTVWXY"  # Ireland; a code that ends in six digits counts as one with a prefix
    for unique in product((letter, _DIGIT), repeat=4):
        yield ["D6W"], *unique
        if letter in unique:
            yield letter, _DIGIT, _DIGIT, *unique

    yield "ABCDEFGHJKLMNPQRSTUVWXYZ", _NON_ZERO, *[_DIGIT] * 3, *[_LETTER] * 3  # Argentina


class Shape:
    """Numbers the codes that have one of some choices at each place. A code is a row of ASCII bytes."""

    def __init__(self, places: _Places) -> None:
        self._choices = [np.array(sorted(choices), "S") for choices in places]
        self._size = math.prod(map(len, places))

    def numbers(self, codes: Numbers) -> Numbers:
        """Return the number of each code, or -1 if it has another shape."""
        numbers, fits, start = np.zeros(len(codes), np.int64), np.ones(len(codes), bool), 0
        for choices in self._choices:
            parts = np.ascontiguousarray(codes[:, start : start + choices.itemsize]).view(choices.dtype)[:, 0]
            found = np.searchsorted(choices, parts) % len(choices)
            fits &= choices[found] == parts
            numbers = numbers * len(choices) + found
            start += choices.itemsize
        return np.where(fits, numbers, -1)

    def step(self, cipher: Cipher, codes: Numbers) -> Numbers:
        numbers = permute(cipher, self.numbers(codes).astype(np.uint64), 0, self._size).astype(np.int64)
        found = np.unravel_index(numbers, [len(choices) for choices in self._choices])
        parts = (
            choices[some, None].view(np.uint8) for choices, some in zip(self._choices, found, strict=True)
        )
        return np.hstack(list(parts))


@cache
def shapes_by_order() -> dict[str, list[Shape]]:
    """Return the shapes for each order of letters and digits. The last takes the codes that are invalid."""
    table = defaultdict(list)
    for places in _shapes():
        example = "".join(choices[0] for choices in places)
        table[orders_of(pa.array([example]))[0].as_py()].append(Shape(places))
    return {
        order: [*shapes, Shape([_LETTER if kind == "A" else _DIGIT for kind in order])]
        for order, shapes in table.items()
    }


def orders_of(symbols: pa.Array) -> pa.Array:
    """Return each code with A for its capitals and 9 for its digits. Any other byte becomes a dot."""
    data, offsets = buffers(symbols)
    kinds = np.frombuffer(b"9A.", np.uint8)
    return pieces(kinds[np.searchsorted([ord("A"), 0x80], data, side="right")], offsets)


def permute_by_shape(cipher: Cipher, shapes: list[Shape], codes: Numbers) -> Numbers:
    """Permute each code among those that belong to its shape."""

    def belonging(some: Numbers) -> Numbers:
        return np.asarray(np.argmax([shape.numbers(some) >= 0 for shape in shapes], axis=0))

    def permuted(some: Numbers, place: int) -> Numbers:
        return walk(some, partial(shapes[place].step, cipher), lambda new, _: belonging(new) == place)

    results = np.empty_like(codes)
    for place, rows in groups(belonging(codes)):
        results[rows] = permuted(codes[rows], place)
    return results
