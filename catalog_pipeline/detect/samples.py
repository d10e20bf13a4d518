"""A small, repeatable spread of a column's distinct values, and the share of it that passes a test."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.checks import WORD_CHECKS
from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.headers import Header
from catalog_pipeline.detect.plain_characters import plain
from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.detect.shapes import Shape, rival
from catalog_pipeline.detect.vocabulary import is_label_word
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import NUMERIC, FieldType
from catalog_pipeline.model.geometries import read_geometry

SIZE = 120
LONGEST_VALUE = 2000
_GLANCE = 30  # values after which a test that all have passed, or none, is decided
_GOLDEN_RATIO = 0.6180339887
_FEW = 3  # fewer distinct values than this may be strays
_LONGEST_CODE_LIST = 12
_HANDFUL = 24
_ZEROS = re.compile(r"0+(?:[-/.:T ]0+){2,}Z?", re.I)  # such as 0000-00-00 and 0.0.0.0
_ZERO_DATE = re.compile(r"0000-00-00|00[./]00[./]0000")
_NUMBERED = re.compile(r"([^\W\d_]{4}\D{0,20}[ #_-])\d+")

# Where there are no values, the declared type stands in for them.
_RIVAL_TYPES = {
    "flag": (FieldType.BOOLEAN,),
    "date": (FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP),
    "decimal": (FieldType.FLOAT, FieldType.DECIMAL),
    "number": NUMERIC,
}
# Numbers of each length, which a year begins, and a fraction.
_ANY_NUMBERS = (*("1980123456789012345"[:length] for length in range(1, 20)), "12.345678")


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
    return text.lower() in _placeholders() or bool(_ZEROS.fullmatch(text))


def _readable(text: str) -> str:
    """Spell a value plainly. Any binary geometry counts as the text of a point of its own."""
    if geometry := read_geometry(text):
        return f"POINT(1.0000 1.{zlib.crc32(geometry.data):010})"
    return plain(text).strip()


def _real(texts: list[str]) -> list[str]:
    return [text for text in map(_readable, texts) if not is_placeholder(text)]


def _pick(distinct: pa.Array) -> list[str]:
    """Pick from distinct values. Numbered filler, such as `Guest 17`, counts as one value."""
    texts = _real(spread(distinct, SIZE))
    stems = Counter(match[1] for match in map(_NUMBERED.fullmatch, texts) if match)
    for stem, count in stems.most_common(1):
        if 2 * count > len(texts) and count > _FEW:
            others = _real(spread(distinct.filter(pc.invert(pc.starts_with(distinct, stem))), SIZE))
            if len(others) >= _FEW:
                return [next(text for text in texts if text.startswith(stem)), *others]
    return texts


def _share(counts: Counter[str], test: Callable[[str], object], least: float, distinct: int) -> float:
    passed = kinds = 0
    may_fail = counts.total() * (1 - least) + 1e-9
    for seen, (text, count) in enumerate(counts.items()):
        if test(text):
            passed += count
            kinds += 1
            if kinds == seen + 1 == _GLANCE:
                return 1
        else:
            may_fail -= count
            if may_fail < 0 or (not passed and seen >= (_GLANCE if least < 0.5 else _GLANCE // 3)):
                return 0
    return passed / counts.total() if kinds >= distinct else 0


def _are_keywords(texts: Collection[str]) -> bool:
    """Return whether the texts are lower-case keywords, at least half of which the rules know."""
    if not all(map(str.islower, texts)):
        return False
    unknown = [text for text in texts if not any(map(is_label_word, words_of(text)))]
    return 2 * len(unknown) <= len(texts) and " " not in "".join(unknown)


class Sample:
    """Some of a column's values. Each distinct one counts once, so that filler cannot outvote the rest.

    `has_rows` is false if the column holds distinct values only, and so does not show which ones repeat.
    """

    def __init__(self, column: Column, header: Header | None = None, has_rows: bool = True) -> None:
        self.type = column.type
        self.rows = column.values
        self.all = column.values.drop_null()
        self.distinct = pc.unique(self.all)
        self.has_rows = has_rows
        # Most patterns describe short values, and would take too long to fail on a long one.
        self._whole = {text[:LONGEST_VALUE]: text for text in _pick(self.distinct)}
        self.counts = Counter(self._whole.keys())
        self.size = len(self.counts)
        rows = Counter(text[:LONGEST_VALUE] for text in _real(spread(self.all, SIZE)))
        self._by_rows = rows if rows.items() != self.counts.items() else Counter()
        self.only_placeholders = not self.size and any(map(str.strip, spread(self.distinct, SIZE)))
        # A code list is not worth loading dictionaries for. But logins are as few and as lower-case,
        # so words count as one only under a name that is about something else, such as `plan`.
        is_impersonal = header is not None and header.meaningful and not header.claims
        self.is_code_list = self.size <= _LONGEST_CODE_LIST and (
            (is_impersonal and _are_keywords(self.counts)) or all(map(rival("flag").matches, self.counts))
        )
        self._shares: dict[Shape, float] = {}

    @property
    def is_handful(self) -> bool:
        """Return whether the column repeats a few values, as far as the sample can show."""
        return self.size <= _HANDFUL and (not self.has_rows or 2 * len(self.distinct) <= len(self.all))

    @property
    def has_one_layout(self) -> bool:
        """Return whether the values differ only in their digits."""
        return len({re.sub(r"\d", "0", text) for text in self.counts}) == 1

    def share(self, test: Callable[[str], object], least: float = 0, distinct: int = 1) -> float:
        """Return the share of values that pass, or 0 if it is under `least` or too few distinct ones do.

        The share of rows counts if it is larger, since dictionaries hold the names that repeat most.
        """
        share = _share(self.counts, test, least, distinct)
        if share == 1 or not self._by_rows:
            return share
        return max(share, _share(self._by_rows, test, least, distinct))

    def may_fit(self, pattern: re.Pattern[str], least: float) -> bool:
        """Return whether this share of the values match. Without any, a number's type may rule that out."""
        if self.size:
            return self.share(pattern.fullmatch, least) > 0
        return self.type not in NUMERIC or any(map(pattern.fullmatch, _ANY_NUMBERS))

    def matching(self, shape: Shape) -> float:
        """Return the share of values that have the shape, or 0 if it is too small to count."""
        if shape not in self._shares:
            self._shares[shape] = self._matching(shape)
        return self._shares[shape]

    def _matching(self, shape: Shape) -> float:
        if self.is_code_list and shape.classification and shape.check in WORD_CHECKS:
            return 0
        # What speaks against a classification has to hold of the distinct values.
        share = self.share if shape.classification else partial(_share, self.counts)
        if shape.any_length:
            return share(partial(self.has_any, [shape]), shape.share, shape.distinct)
        # The pattern goes first, as it is cheap and the check may have a library to load.
        possible = share(shape.regex.fullmatch, shape.share, shape.distinct)
        return possible and share(shape.matches, shape.share, shape.distinct)

    def has_any(self, shapes: Sequence[Shape], text: str) -> bool:
        """Return whether one of the sample's texts has one of the shapes."""
        return any(
            shape.matches(self._whole.get(text, text) if shape.any_length else text) for shape in shapes
        )

    def are_strays(self, shapes: Sequence[Shape], least: float) -> bool:
        """Return whether only a value or two have the shapes, and are not seen in this share of rows."""
        test = partial(self.has_any, shapes)
        passed = len([*islice(filter(test, self.counts), _FEW)])
        if passed in (_FEW, self.size):
            return False
        return not (self.has_rows and _share(self._by_rows or self.counts, test, least, 1))

    def is_mostly(self, kind: str) -> bool:
        if not self.size:
            if kind == "date" and any(map(_ZERO_DATE.match, spread(self.distinct, SIZE))):
                return True
            return self.type in _RIVAL_TYPES.get(kind, ())
        return self.matching(rival(kind)) > 0
