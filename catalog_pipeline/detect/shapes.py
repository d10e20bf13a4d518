"""The shapes of values that values.toml describes."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from catalog_pipeline.detect.checks import find_check
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import entries, rules

_FLAGS = re.I | re.X | re.S
_NATIONAL_SCORE = 0.89  # just short of overruling a name that says otherwise


@dataclass(frozen=True, eq=False)
class Shape:
    classification: str = ""
    what: str = ""
    pattern: str = ".*"
    words: str = ""
    whole: bool = False  # a value is one of the words, rather than holding one
    check: str = "any"
    score: float = 0
    share: float = 0.8
    distinct: int = 1
    in_text: bool = False
    any_length: bool = False
    under: str = ""

    def matches(self, value: str) -> bool:
        if not self.regex.fullmatch(value) or (self.words and not self._words.search(fold(value))):
            return False
        return find_check(self.check)(value)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self._expanded, _FLAGS)

    @cached_property
    def within_text(self) -> re.Pattern[str]:
        """Return a pattern that finds the shape where it is not part of a longer word, number or code."""
        return re.compile(rf"(?<![^\W_])(?<!\d[.-])(?:{self._expanded})(?![^\W_]|[.-]\d)", _FLAGS | re.A)

    @property
    def _expanded(self) -> str:
        return re.sub(
            r"\{([a-z_]+)\}", lambda name: f"(?:{rules('values')['patterns'][name[1]]})", self.pattern
        )

    @cached_property
    def _words(self) -> re.Pattern[str]:
        words = "|".join(map(re.escape, entries(self.words)))
        return re.compile(rf"^(?:{words})$" if self.whole else rf"\b(?:{words})\b")


@cache
def shapes() -> dict[str, list[Shape]]:
    """Return the shapes of each classification, the highest score first."""
    values = rules("values")
    found = {name: [Shape(name, **keys) for keys in group] for name, group in values["shapes"].items()}
    for name, what, pattern, check, distinct in values["national"]["numbers"]:
        keys = {"check": check, "score": _NATIONAL_SCORE, "distinct": distinct, "in_text": distinct == 1}
        found.setdefault(name, []).append(Shape(name, f"valid {what} numbers", pattern, **keys))
    return {name: sorted(group, key=lambda shape: -shape.score) for name, group in found.items()}


@cache
def self_evident() -> list[Shape]:
    """Return the shapes that a single value proves."""
    return [shape for group in shapes().values() for shape in group if shape.in_text]


@cache
def rival(name: str) -> Shape:
    return Shape(what=name, **rules("values")["rivals"][name])
