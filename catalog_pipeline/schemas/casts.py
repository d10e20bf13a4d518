"""Casts a column of text in a program's own spelling to a type, if that changes no value."""

from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.arrow_types import arrow_type
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import EPOCH

SURE_DIGITS = {Kind.FLOAT32: 6, Kind.FLOAT64: 15}  # any number of so many comes back from the float
HEAD = 16  # values that are tried first, since failing is slow on a whole column
_FIRST_DAY, _LAST_DAY = (day.toordinal() - EPOCH.toordinal() for day in (date.min, date.max))
_MICROSECONDS_A_DAY = 86_400 * 10**6


def cast_exactly(texts: pa.Array, type: EventType) -> pa.Array | None:
    """Return the column as `arrow_type(type)`, if Arrow's own parser reads all of it and changes nothing."""
    if type.kind is Kind.ENUM:
        known = pc.is_in(texts, pa.array([*type.symbols, None], pa.string()))
        return None if known.false_count else texts
    if type.kind in (Kind.BYTES, Kind.ANY, Kind.TIME) or (type.kind is Kind.DECIMAL and type.scale is None):
        return None
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        texts[:HEAD].cast(arrow_type(type))
        values = texts.cast(arrow_type(type))
        return values if _is_exact(texts, values, type) else None
    return None


def without_empty(texts: pa.Array) -> pa.Array:
    lengths = pc.binary_length(texts)
    return pc.if_else(pc.equal(lengths, 0), None, texts) if pc.min(lengths).as_py() == 0 else texts


def _is_exact(texts: pa.Array, values: pa.Array, type: EventType) -> bool:
    match type.kind:
        case Kind.INT32 | Kind.INT64:  # Arrow also reads hexadecimal, and lets that overflow
            return not pc.ascii_is_decimal(texts).false_count or all_match(texts, r"^-?\d+$")
        case Kind.FLOAT32 | Kind.FLOAT64:
            return _floats_hold(texts, values, type)
        case Kind.DECIMAL:
            whole, scale = values.type.precision - values.type.scale, values.type.scale
            return all_match(texts, rf"^-?0*\d{{0,{whole}}}(\.\d{{0,{scale}}})?$")
        case Kind.DATE | Kind.TIMESTAMP:
            day = 1 if type.kind is Kind.DATE else _MICROSECONDS_A_DAY
            ends = pc.min_max(values.view(f"int{values.type.bit_width}")).as_py().values()
            return all(_FIRST_DAY <= (end or 0) // day <= _LAST_DAY for end in ends)
    return True


def _floats_hold(texts: pa.Array, values: pa.Array, type: EventType) -> bool:
    """Return whether the floats equal their texts. Only long or extreme ones need a closer look."""
    size = pc.abs(values)
    extreme = pc.or_(pc.less(size, 1e-30), pc.greater(size, 10.0 ** SURE_DIGITS[type.kind]))
    doubtful = pc.or_(extreme, pc.greater(pc.binary_length(texts), SURE_DIGITS[type.kind]))
    texts, values = texts.filter(doubtful), values.filter(doubtful)
    conform = conformer(type, text=True)
    try:
        for text in pc.unique(texts.filter(pc.not_equal(texts, values.cast(pa.string())))).to_pylist():
            conform(text)
    except InvalidEventError:
        return False
    return True


def all_match(texts: pa.Array, pattern: str) -> bool:
    return not pc.match_substring_regex(texts, pattern).false_count
