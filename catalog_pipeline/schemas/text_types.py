"""Columns of text in a program's own spelling: the type that loses nothing of them, and their values."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.arrow_types import arrow_type
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import EPOCH

_FIXED = r"^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d+)$"
# With an exponent only as programs write it: 12E45 is a code.
_FLOAT = rf"{_FIXED}|^-?[1-9](\.\d+[eE][-+]?|[eE][-+])\d{{1,3}}$"
_DATE = r"^\d{4}-\d\d-\d\d$"
_TIMESTAMP = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_SURE_DIGITS = {Kind.FLOAT32: 6, Kind.FLOAT64: 15}  # any number of so many comes back from the float
_MOST_DIGITS = 38
_HEAD = 16  # values that are tried first, since failing is slow on a whole column
_FIRST_DAY, _LAST_DAY = (day.toordinal() - EPOCH.toordinal() for day in (date.min, date.max))
_MICROSECONDS_A_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class Fit:
    """The types that hold some texts. `a & b` is that of both together."""

    kinds: frozenset[Kind] | None = None  # None before any value; empty where only text will do
    zoned: frozenset[bool] = frozenset()
    scales: frozenset[int] = frozenset()  # the numbers of digits after a point
    whole: int = 0  # the most digits before it

    def __and__(self, other: "Fit") -> "Fit":
        if self.kinds is None or other.kinds is None:
            return other if self.kinds is None else self
        kinds, whole = self.kinds & other.kinds, max(self.whole, other.whole)
        return Fit(kinds, self.zoned | other.zoned, self.scales | other.scales, whole)

    @property
    def is_text(self) -> bool:
        """Whatever may follow."""
        return self.kinds is not None and not self.kinds

    def type(self) -> EventType:
        """3.10 is a decimal beside 4.25. Beside 3.9 it stays text, as that would become 3.90."""
        kinds = self.kinds or frozenset()
        for kind in (Kind.BOOLEAN, Kind.INT64, Kind.FLOAT64, Kind.DATE, Kind.TIMESTAMP):
            if kind in kinds and len(self.zoned) < 2 and (kind is not Kind.FLOAT64 or self.scales):
                return EventType(kind, nullable=True, zoned=False not in self.zoned)
        if Kind.DECIMAL in kinds and len(self.scales) == 1:
            (scale,) = self.scales
            if self.whole + scale <= _MOST_DIGITS:
                return EventType(Kind.DECIMAL, nullable=True, precision=self.whole + scale, scale=scale)
        return EventType(Kind.STRING, nullable=True)


_TEXT = Fit(frozenset())


def fit_of(texts: pa.Array) -> Fit:
    """Empty text has no say. Codes such as 00417, +1555 or an id of 20 digits fit no number."""
    texts = without_empty(texts).drop_null()
    if not len(texts):
        return Fit()
    head = texts[:_HEAD]
    if _all_match(head, _FLOAT):
        return _number_fit(texts)
    if _all_match(head, "(?i)^(true|false)$"):
        fits = _all_match(pc.unique(texts), "(?i)^(true|false)$")
        return Fit(frozenset([Kind.BOOLEAN])) if fits else _TEXT
    if _all_match(head, _DATE):
        return _TEXT if cast_exactly(texts, EventType(Kind.DATE)) is None else Fit(frozenset([Kind.DATE]))
    for zoned, zone in ((False, "$"), (True, r"(Z|\+00(:?00)?)$")):  # any other offset would be lost
        if _all_match(head, _TIMESTAMP + zone) and _all_match(texts, _TIMESTAMP + zone):
            fits = cast_exactly(texts, EventType(Kind.TIMESTAMP, zoned=zoned)) is not None
            return Fit(frozenset([Kind.TIMESTAMP]), frozenset([zoned])) if fits else _TEXT
    return _TEXT


def cast_exactly(texts: pa.Array, type: EventType) -> pa.Array | None:
    """The column as `arrow_type(type)`, if Arrow's own parser reads all of it and changes nothing."""
    if type.kind is Kind.ENUM:
        known = pc.is_in(texts, pa.array([*type.symbols, None], pa.string()))
        return None if known.false_count else texts
    if type.kind in (Kind.BYTES, Kind.ANY, Kind.TIME) or (type.kind is Kind.DECIMAL and type.scale is None):
        return None
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        texts[:_HEAD].cast(arrow_type(type))
        values = texts.cast(arrow_type(type))
        return values if _is_exact(texts, values, type) else None
    return None


def without_empty(texts: pa.Array) -> pa.Array:
    lengths = pc.binary_length(texts)
    return pc.if_else(pc.equal(lengths, 0), None, texts) if pc.min(lengths).as_py() == 0 else texts


def _number_fit(texts: pa.Array) -> Fit:
    lengths = pc.binary_length(texts)
    longest = pc.max(lengths).as_py()
    if not pc.ascii_is_decimal(texts).false_count:  # most columns of numbers, and no pattern is needed
        padded = pc.and_(pc.starts_with(texts, "0"), pc.greater(lengths, 1)).true_count
        return _TEXT if padded else _integer_fit(texts, longest)
    fixed = _all_match(texts, _FIXED)
    if not fixed and not _all_match(texts, _FLOAT):
        return _TEXT
    points = pc.find_substring(texts, ".")
    pointed = pc.greater(points, 0)
    if fixed and not pointed.true_count:
        return _integer_fit(texts, longest)
    scales = pc.subtract(pc.subtract(lengths, points), 1).filter(pointed)
    ends_in_zero = texts.filter(pc.ends_with(texts, "0"))
    padded = pc.match_substring_regex(ends_in_zero, r"\.\d+0$").true_count  # a float forgets that of 3.10
    is_short = fixed and longest <= _SURE_DIGITS[Kind.FLOAT64]
    is_float = not padded and (is_short or _fits(texts, Kind.FLOAT64))
    kinds = [Kind.FLOAT64] * is_float + [Kind.DECIMAL] * fixed
    whole = pc.max(pc.if_else(pointed, points, lengths)).as_py()
    return Fit(frozenset(kinds), scales=frozenset(pc.unique(scales).to_pylist() or [0]), whole=whole)


def _integer_fit(texts: pa.Array, longest: int) -> Fit:
    kinds = {Kind.DECIMAL}  # should others have a fraction
    if longest < len(str(1 << 63)) or _fits(texts, Kind.INT64):
        kinds.add(Kind.INT64)
    if longest <= _SURE_DIGITS[Kind.FLOAT64]:
        kinds.add(Kind.FLOAT64)
    return Fit(frozenset(kinds), whole=longest)


def _fits(texts: pa.Array, kind: Kind) -> bool:
    return cast_exactly(texts, EventType(kind)) is not None


def _is_exact(texts: pa.Array, values: pa.Array, type: EventType) -> bool:
    match type.kind:
        case Kind.INT32 | Kind.INT64:  # Arrow also reads hexadecimal, and lets that overflow
            return not pc.ascii_is_decimal(texts).false_count or _all_match(texts, r"^-?\d+$")
        case Kind.FLOAT32 | Kind.FLOAT64:
            return _floats_hold(texts, values, type)
        case Kind.DECIMAL:
            whole, scale = values.type.precision - values.type.scale, values.type.scale
            return _all_match(texts, rf"^-?0*\d{{0,{whole}}}(\.\d{{0,{scale}}})?$")
        case Kind.DATE | Kind.TIMESTAMP:
            day = 1 if type.kind is Kind.DATE else _MICROSECONDS_A_DAY
            ends = pc.min_max(values.view(f"int{values.type.bit_width}")).as_py().values()
            return all(_FIRST_DAY <= (end or 0) // day <= _LAST_DAY for end in ends)
    return True


def _floats_hold(texts: pa.Array, values: pa.Array, type: EventType) -> bool:
    """Only a text that is long or extreme, and not the float's shortest spelling, needs a closer look."""
    size = pc.abs(values)
    extreme = pc.or_(pc.less(size, 1e-30), pc.greater(size, 10.0 ** _SURE_DIGITS[type.kind]))
    doubtful = pc.or_(extreme, pc.greater(pc.binary_length(texts), _SURE_DIGITS[type.kind]))
    texts, values = texts.filter(doubtful), values.filter(doubtful)
    conform = conformer(type, text=True)
    try:
        for text in pc.unique(texts.filter(pc.not_equal(texts, values.cast(pa.string())))).to_pylist():
            conform(text)
    except InvalidEventError:
        return False
    return True


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return not pc.match_substring_regex(texts, pattern).false_count
