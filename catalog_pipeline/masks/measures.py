"""Makes believable readings for a health measure, such as a BMI, whose own values are too rare to draw."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, groups
from catalog_pipeline.masks.categories import Shares
from catalog_pipeline.model.buffers import lengths_of
from catalog_pipeline.model.constraints import Constraints

_NUMBER = r"(-?\d{1,9})(?:([.,])(\d{1,20}))?"
_READING = rf"(?a){_NUMBER}(?:/{_NUMBER})?( ?[^\d\s]\S{{0,9}})?"  # such as `120/80 mmHg`
_MIDDLE = 0.25, 0.75
_STEPS = 200
_MOST_DECIMALS = 6


class Measure(NamedTuple):
    """The readings that may be drawn. A later rank serves only where no earlier one is short enough."""

    values: pa.Array
    ranks: Numbers

    def draw(self, words: Numbers, originals: pa.Array) -> pa.Array:
        """Return a reading for each pseudorandom word, no longer than its original if any is."""
        lengths, places = lengths_of(self.values), np.zeros(len(words), np.int64)
        for room, rows in groups(lengths_of(originals.fill_null(""))):
            fits = lengths <= max(room, lengths.min())
            among = fits & (self.ranks == self.ranks[fits].min())
            places[rows] = Shares.even(self.values).draw(words[rows], among)
        return self.values.take(places)


def measure_of(people: Mapping[str, int], constraints: Constraints) -> Measure | None:
    """Return even steps through the middle half of some readings, given how many people have each."""
    found = [
        each for text, count in people.items() for each in [re.fullmatch(_READING, text)] * count if each
    ]
    layouts = Counter((bool(each[4]), each[7] or "") for each in found)
    if 2 * max(layouts.values(), default=0) <= sum(people.values()):
        return None
    is_pair, unit = layout = layouts.most_common(1)[0][0]
    found = [each for each in found if (bool(each[4]), each[7] or "") == layout]
    parts = [_spellings([each.group(at, at + 1, at + 2) for each in found]) for at in (1, 4)[: 1 + is_pair]]
    ranks: dict[str, int] = {}
    for rank, numbers in enumerate(zip(*parts, strict=True)):
        for reading in zip(*numbers, strict=True):
            ranks.setdefault("/".join(reading) + unit, rank)
    values = pa.array(list(ranks), pa.string())
    fits = constraints.holds(values)
    return Measure(values.filter(fits), np.array(list(ranks.values()))[fits]) if fits.any() else None


def _spellings(numbers: list[tuple[str | None, ...]]) -> list[list[str]]:
    """Return the steps as most numbers are spelled, then without a fraction, then with ever fewer digits."""
    low, high = np.quantile([float(f"{whole}.{fraction or 0}") for whole, _, fraction in numbers], _MIDDLE)
    decimals = min(int(np.median([len(fraction or "") for _, _, fraction in numbers])), _MOST_DECIMALS)
    point = next((point for _, point, _ in numbers if point), ".")
    steps = np.linspace(low, high, _STEPS)
    shorter = (np.clip(steps, -(most // 10), most) for most in (10**9, 999, 99, 9))
    return [
        [f"{step:z.{decimals}f}".replace(".", point) for step in steps],
        *([f"{step:z.0f}" for step in some] for some in shorter),
    ]
