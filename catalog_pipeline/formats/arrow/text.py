"""Converts typed Arrow arrays to text, and text back to the exact type."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from catalog_pipeline.formats.arrow.times import parse_times, time_texts
from catalog_pipeline.formats.arrow.tree import field_type
from catalog_pipeline.model.buffers import any_of, bytes_of, pieces, to_arrow, to_flags
from catalog_pipeline.model.byte_text import ESCAPED_BYTE, parse_bytes, show_bytes
from catalog_pipeline.model.fields import FieldType, placeholder

_TIMES = (FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP)
_FLOAT = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_UUID = r"^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}$"
_UUID_DIGITS = [at for at in range(36) if at not in (8, 13, 18, 23)]


def to_text(values: pa.Array) -> pa.Array:
    kind = field_type(values.type)
    if kind in _TIMES:
        return time_texts(values)
    if kind == FieldType.FLOAT:
        return _float_texts(values)
    if kind == FieldType.DECIMAL:
        return _decimal_texts(values)
    if kind == FieldType.BYTES:
        return _decoded(values.cast(pa.large_binary()))
    if isinstance(values.type, pa.UuidType):
        return _uuid_texts(values.storage)
    return values.cast(pa.string())


def from_text(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """Parse non-null texts as values of `kind`. A text that does not fit becomes the placeholder."""
    if types.is_null(kind):
        return pa.nulls(len(texts))
    if isinstance(kind, pa.UuidType):
        digits = pc.replace_substring(_matching(texts, _UUID, "0" * 32), "-", "")
        data = pa.py_buffer(bytes.fromhex(bytes_of(digits).tobytes().decode()))
        return pa.Array.from_buffers(kind, len(texts), [None, data])
    if types.is_fixed_size_binary(kind):
        filler = placeholder(FieldType.BYTES).encode().ljust(kind.byte_width)[: kind.byte_width]
        data = _encoded(texts)
        return pc.if_else(pc.equal(pc.binary_length(data), kind.byte_width), data, filler).cast(kind)
    found = field_type(kind)
    if found == FieldType.BYTES:
        return _encoded(texts).cast(kind)
    if found in _TIMES:
        return parse_times(texts, kind)
    parsers = {
        FieldType.INTEGER: _integers,
        FieldType.FLOAT: _floats,
        FieldType.DECIMAL: _decimals,
        FieldType.BOOLEAN: _booleans,
    }
    return parsers[found](texts, kind) if found in parsers else texts.cast(kind)


def _float_texts(values: pa.Array) -> pa.Array:
    """Return floats as text, with null for NaN, which stands for a missing value."""
    values = values.cast(pa.float32()) if types.is_float16(values.type) else values
    texts = values.cast(pa.string())
    if not any_of(bytes_of(texts), "en").any():
        return texts
    # Card and phone numbers end up as floats in a column with gaps, and need all their digits.
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e18))
    digits = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
    long = pc.and_(whole, pc.match_substring(texts, "e"))
    return pc.if_else(pc.is_nan(values), None, pc.if_else(long, digits, texts))


def _decimal_texts(values: pa.Array) -> pa.Array:
    texts, scale = values.cast(pa.string()), values.type.scale
    if scale <= 0 or not any_of(bytes_of(texts), "E").any():
        return texts
    # Arrow gives small values an exponent: 0E-8, 1.5E-7.
    digits = pc.replace_substring_regex(texts, r"E.*|[-.]", "")
    plain = pc.binary_join_element_wise(
        pc.if_else(pc.starts_with(texts, "-"), "-0", "0"), pc.ascii_lpad(digits, scale, "0"), "."
    )
    return pc.if_else(pc.match_substring(texts, "E"), plain, texts)


def _decoded(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        texts = [value if value is None else show_bytes(value) for value in values.to_pylist()]
        return pa.array(texts, pa.string())


def _encoded(texts: pa.Array) -> pa.Array:
    if not pc.match_substring_regex(texts, ESCAPED_BYTE).true_count:
        return texts.cast(pa.binary())
    return pa.array(map(parse_bytes, texts.to_pylist()), pa.binary())


def _uuid_texts(values: pa.Array) -> pa.Array:
    data = bytes(values.buffers()[1] or b"")[16 * values.offset : 16 * (values.offset + len(values))]
    letters = np.full((len(values), 36), ord("-"), np.uint8)
    letters[:, _UUID_DIGITS] = np.frombuffer(data.hex().encode(), np.uint8).reshape(-1, 32)
    at = np.arange(len(values) + 1)
    return pieces(letters.ravel(), 36 * at).take(to_arrow(at[:-1], to_flags(values.is_valid())))


def _matching(texts: pa.Array, pattern: str, otherwise: str = "0") -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, otherwise)


def _integers(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    stored = pa.int64() if types.is_duration(kind) else kind
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        with suppress(pa.ArrowInvalid):  # overflow
            return texts.cast(stored).view(kind)
    wide = _decimals(texts, pa.decimal128(20, 0))
    limits = np.iinfo(str(stored))
    low, high = (pa.scalar(Decimal(limit), wide.type) for limit in (limits.min, limits.max))
    fits = pc.and_(pc.greater_equal(wide, low), pc.less_equal(wide, high))
    return pc.if_else(fits, wide, pa.scalar(0, wide.type)).cast(stored).view(kind)


def _floats(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    values = _matching(texts, _FLOAT).cast(pa.float64())
    largest = float(np.finfo(f"float{kind.bit_width}").max)
    return pc.if_else(pc.less_equal(pc.abs(values), largest), values, 0.0).cast(kind)


def _decimals(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    precision, scale = kind.precision, kind.scale
    whole = rf"\d{{0,{max(precision - scale, 0)}}}" if scale >= 0 else rf"\d{{0,{precision}}}0{{{-scale}}}"
    # Zeros at either end take no room, so they are dropped.
    pattern = rf"^(?:\+|(-))?0*({whole})(?:\.(\d{{0,{max(scale, 0)}}})0*)?$"
    return pc.replace_substring_regex(_matching(texts, pattern), pattern, r"\10\2.\3").cast(kind)


def _booleans(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    return pc.match_substring_regex(texts, "^(true|1)$", ignore_case=True)
