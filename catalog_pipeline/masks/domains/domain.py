"""The values that meet a field's constraints and that its type can hold."""

from dataclasses import replace
from decimal import Decimal
from functools import cached_property, lru_cache, partial

import numpy as np
import pyarrow as pa
import regex

from catalog_pipeline.masks import typed
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.domains import scales
from catalog_pipeline.masks.domains.automaton import Automaton, automaton_of
from catalog_pipeline.masks.domains.formats import FORMATS
from catalog_pipeline.masks.domains.language import MOST_LISTED, Language
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import NUMERIC, SCHEMA, Field, FieldType, Property

# In a domain this small, a mask that was never its original would give it away.
TINY = 2

_LISTED_LENGTHS = range(1, 65)
_NUMERAL = r"^[-+0-9.,]*$"
_FINEST_DECIMALS = 20
_MOST_SECONDS = 2


class Domain:
    def __init__(self, constraints: Constraints, kind: FieldType, day_first: bool) -> None:
        self.constraints, self.kind = constraints, kind
        self.has_scale, self.is_dated = scales.has_scale(constraints), scales.is_dated(constraints)
        self._field = Field((), kind, properties={"day_first": Property(day_first, SCHEMA)})
        self._rest = replace(constraints, patterns=(), format=None)
        self.patterns = constraints.patterns
        if self.patterns and kind in NUMERIC:
            self.patterns = (_NUMERAL, *self.patterns)
        if constraints.format in FORMATS:
            self.patterns = (FORMATS[constraints.format].pattern, *self.patterns)

    @property
    def automaton(self) -> Automaton:
        return automaton_of(self.patterns)

    @cached_property
    def language(self) -> Language:
        return self.language_with()

    def language_with(self, *patterns: str) -> Language:
        limits = (self.constraints.max_length, self.constraints.max_bytes)
        longest = min((limit for limit in limits if limit is not None), default=None)
        return Language(automaton_of((*self.patterns, *patterns)), self.constraints.min_length or 0, longest)

    def admits(self, values: pa.Array) -> Flags:
        found = self.automaton.accepts(values) if self.patterns else np.ones(len(values), np.bool_)
        if self.patterns and not self.automaton.is_exact:
            found[found] = _have_patterns(values.filter(found), self.patterns)
        if found.any():
            left = values if found.all() else values.filter(found)
            found[found] = self._rest.holds(left) & typed.holds(left, self._field)
        return found

    def among(self, texts: list[str]) -> list[str]:
        """Return the texts that are admitted, and that no reader takes for a blank."""
        values = pa.array(texts, pa.string())
        return list(values.filter(self.admits(values) & has_content(values)).to_pylist()) if texts else []

    @cached_property
    def listed(self) -> list[str]:
        """Return the members of each length that has few, shortest first. An enum is listed whole."""
        if self.constraints.enum is not None:
            found = [*{*self.constraints.enum}]
        else:
            lengths = [length for length in _LISTED_LENGTHS if 0 < self.size(length) <= MOST_LISTED]
            found = [text for length in lengths for text in self._texts(length)]
        return sorted(self.among(found), key=lambda text: (len(text), len(text.encode()), text))

    @cached_property
    def few(self) -> list[str]:
        """Return all members if the domain is tiny, and else none."""
        if self.constraints.enum is None and self.has_scale and not self._is_whole:
            return self._few_on_scale()
        if self.constraints.enum is None and any(self.size(n) > MOST_LISTED for n in _LISTED_LENGTHS):
            return []
        is_open = not self.has_scale and self.constraints.enum is None and self._has_long_texts()
        return self.listed if not is_open and len(self.listed) <= TINY else []

    @property
    def _is_whole(self) -> bool:
        step = Decimal(self.constraints.multiple_of or "0.1")
        whole = self.kind == FieldType.INTEGER or self.constraints.fraction_digits == 0
        return not self.is_dated and (whole or step == step.to_integral())

    def _few_on_scale(self) -> list[str]:
        if not self.constraints.minimum:
            return []
        point = scales.point_of(self.constraints.minimum.text, self.constraints, _FINEST_DECIMALS)
        if not point or point.high - point.low >= TINY or self.kind == FieldType.TIMESTAMP:
            return []
        texts = map(point.spell, range(point.low, point.high + 1))
        return self.among([text if self.is_dated else text.rstrip("0").rstrip(".") for text in texts])

    def _has_long_texts(self) -> bool:
        return any(
            length not in _LISTED_LENGTHS for length in self.language.lengths_near(_LISTED_LENGTHS[-1])
        )

    def size(self, length: int) -> int:
        """Return at least the number of members of a length, or else some number above `MOST_LISTED`."""
        if not self.has_scale:
            return self.language.size(length)
        numbers = 0 if self.is_dated else sum(map(scales.size, scales.integers(self.constraints, length)))
        return min(numbers, self.language.size(length)) if self.patterns else numbers

    def _texts(self, length: int) -> list[str]:
        if not self.has_scale or (self.patterns and self.language.size(length) <= MOST_LISTED):
            return self.language.texts(length)
        return [str(number) for numbers in scales.integers(self.constraints, length) for number in numbers]


def _have_patterns(values: pa.Array, patterns: tuple[str, ...]) -> list[bool]:
    """Search by backtracking, which `regex` can cut short and `re` cannot."""
    searches = [partial(regex.compile(pattern).search, timeout=_MOST_SECONDS) for pattern in patterns]
    try:
        return [all(search(text) for search in searches) for text in values.to_pylist()]
    except TimeoutError:
        raise InputError("a pattern in its schema takes too long to match; simplify the pattern") from None


domain_of = lru_cache(maxsize=256)(Domain)
