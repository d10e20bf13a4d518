"""The kinds that hold some values without changing any, and the choice of a type among them."""

from dataclasses import dataclass, replace

from catalog_pipeline.model.types import EventType, Kind

MOST_DIGITS = 76  # of a decimal column in Arrow and Parquet
_MOST_DIGITS_OF_TEXT = 38  # most engines stop here, and a longer number is sooner a code


@dataclass(frozen=True)
class Fit:
    """The kinds that can hold some values. `a & b` gives those that can hold the values of both."""

    kinds: frozenset[Kind] | None = None  # None before any value
    zoned: frozenset[bool] = frozenset()  # whether timestamps have a zone
    scales: frozenset[int] = frozenset()  # the numbers of digits after a point
    whole: int = 0  # the most digits before it

    def __and__(self, other: "Fit") -> "Fit":
        if self.kinds is None or other.kinds is None:
            return other if self.kinds is None else self
        kinds, whole = self.kinds & other.kinds, max(self.whole, other.whole)
        return Fit(kinds, self.zoned | other.zoned, self.scales | other.scales, whole)

    @property
    def is_mixed(self) -> bool:
        """Return whether no single kind holds the values, whatever others may follow."""
        return self.kinds is not None and not self.kinds

    def value_type(self) -> EventType:
        """Return the narrowest type of parsed values. It is `any` if they are mixed, and string if absent."""
        if self.kinds is None:
            return EventType(Kind.STRING)
        if not self.kinds or len(self.zoned) > 1:
            return EventType(Kind.ANY)
        kind = next((each for each in (Kind.INT64, Kind.FLOAT64) if each in self.kinds), min(self.kinds))
        if kind is not Kind.DECIMAL:
            return EventType(kind, zoned=False not in self.zoned)
        scale = max(self.scales, default=0)
        if (precision := max(self.whole, 1) + scale) > MOST_DIGITS:
            return EventType(kind, scale=None if self.scales else 0)
        return EventType(kind, precision=precision, scale=scale)

    def text_type(self) -> EventType:
        """Return the type of texts, which stay text where a value would be spelled differently.

        3.10 is a decimal beside 4.25. Beside 3.9 it stays text, as that would become 3.90.
        """
        found = self.value_type()
        is_respelled = len(self.scales) != 1 or self.whole + max(self.scales) > _MOST_DIGITS_OF_TEXT
        if found.kind is Kind.ANY or (found.kind is Kind.DECIMAL and is_respelled):
            return EventType(Kind.STRING, nullable=True)
        return replace(found, nullable=True)


MIXED = Fit(frozenset())
