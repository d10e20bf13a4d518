"""A small, repeatable spread of a column's values, and the share of it that passes a test."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.checks import WORD_CHECKS
from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.headers import Header
from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.detect.shapes import Shape, rival
from catalog_pipeline.detect.vocabulary import is_label_word
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import NUMERIC, FieldType

SIZE = 120
LONGEST_VALUE = 2000
_GLANCE = 30  # values after which a test that all have passed, or none, is decided
_GOLDEN_RATIO = 0.6180339887

# Where there are no values, the declared type stands in for them.
_RIVAL_TYPES = {
    "flag": (FieldType.BOOLEAN,),
    "date": (FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP),
    "decimal": (FieldType.FLOAT, FieldType.DECIMAL),
    "number": NUMERIC,
}


def spread(values: pa.Array, size: int) -> list[str]:
    """Pick up to `size` values at golden-ratio steps, which cover a column evenly and follow no period."""
    count = len(values)
    if count <= size:
        texts = values.to_pylist()
        return [texts[row] for row in _shuffled(count)]
    return [values[int(step * _GOLDEN_RATIO % 1 * count)].as_py() for step in range(size)]


@cache
def _shuffled(count: int) -> list[int]:
    return sorted(range(count), key=lambda row: row * _GOLDEN_RATIO % 1)


@cache
def _placeholders() -> frozenset[str]:
    return frozenset(["", *rules("values")["placeholders"]])


def is_placeholder(text: str) -> bool:
    return text.lower() in _placeholders()


def _real(texts: list[str]) -> list[str]:
    stripped = (text[:LONGEST_VALUE].replace("\xa0", " ").strip() for text in texts)
    return [text for text in stripped if not is_placeholder(text)]


def _are_keywords(texts: Collection[str]) -> bool:
    """Return whether the texts are lower-case keywords, at least half of which the rules know."""
    if not all(map(str.islower, texts)):
        return False
    unknown = [text for text in texts if not any(map(is_label_word, words_of(text)))]
    return 2 * len(unknown) <= len(texts) and " " not in "".join(unknown)


class Sample:
    def __init__(self, column: Column, header: Header | None = None) -> None:
        self.type = column.type
        self.rows = column.values
        self.all = column.values.drop_null()
        texts = _real(spread(self.all, SIZE))
        if len(texts) < SIZE // 4 and len(self.all) > SIZE:
            # Mostly blanks and placeholders: look at what else there is.
            texts += _real(spread(pc.unique(self.all), SIZE))
        self.counts = Counter(texts)
        self.size = len(texts)
        self.only_placeholders = not texts and any(map(str.strip, spread(self.all, SIZE)))
        # A code list is not worth loading dictionaries for. But logins are as few, repeated and lower-case,
        # so words count as one only under a name that is about something else, such as `plan`.
        is_impersonal = header is not None and header.meaningful and not header.claims
        self.is_code_list = len(self.counts) * 10 <= self.size and (
            (is_impersonal and _are_keywords(self.counts)) or all(map(rival("flag").matches, self.counts))
        )
        self._shares: dict[Shape, float] = {}

    def without_repeats(self) -> "Sample":
        return Sample(Column((), self.type, pc.unique(self.all)))

    def share(self, test: Callable[[str], object], least: float = 0, distinct: int = 1) -> float:
        """Return the share of values that pass, or 0 if it is under `least` or too few distinct ones do."""
        passed = kinds = 0
        may_fail = self.size * (1 - least) + 1e-9
        for seen, (text, count) in enumerate(self.counts.items()):
            if test(text):
                passed += count
                kinds += 1
                if kinds == seen + 1 == _GLANCE:
                    return 1
            else:
                may_fail -= count
                if may_fail < 0 or (not passed and seen >= (_GLANCE if least < 0.5 else _GLANCE // 3)):
                    return 0
        return passed / self.size if kinds >= distinct else 0

    def matching(self, shape: Shape) -> float:
        if shape not in self._shares:
            skipped = self.is_code_list and shape.classification and shape.check in WORD_CHECKS
            # The pattern goes first, as it is cheap and the check may have a library to load.
            possible = not skipped and self.share(shape.regex.fullmatch, shape.share, shape.distinct)
            self._shares[shape] = possible and self.share(shape.matches, shape.share, shape.distinct)
        return self._shares[shape]

    def is_mostly(self, kind: str) -> bool:
        if not self.size:
            return self.type in _RIVAL_TYPES.get(kind, ())
        return self.matching(rival(kind)) > 0
