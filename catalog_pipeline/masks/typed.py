"""Keeps masked text within what the field's type can hold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Transform, are_digits, either, join, matches
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.dates import parse_timestamps
from catalog_pipeline.model.fields import NUMERIC, Field, FieldType

DATES = (FieldType.DATE, FieldType.TIMESTAMP)

_NUMBER = r"^\s*[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?\s*$"
_PATTERNS = {
    FieldType.INTEGER: r"^\s*[-+]?\d+\s*$",
    FieldType.FLOAT: _NUMBER,
    FieldType.DECIMAL: _NUMBER,
    FieldType.BOOLEAN: r"(?i)^(?:true|false)$",
    FieldType.TIME: r"^(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?",
}
_EXPONENT = r"(?:[.,]0+)?[eE][-+]?\d+"


def misfits(results: pa.Array, originals: pa.Array, field: Field) -> Flags:
    """Flag the masks that the field's type cannot hold, unless it could not hold the original either."""
    wrong = ~holds(results, field)
    if wrong.any():
        wrong[wrong] = holds(originals.filter(wrong), field)
    return wrong


def holds(values: pa.Array, field: Field) -> Flags:
    if field.type in DATES:
        return to_flags(parse_timestamps(values, bool(field.get("day_first"))).is_valid())
    if field.type not in _PATTERNS or (field.type in NUMERIC and are_digits(values).all()):
        return np.ones(len(values), np.bool_)
    return matches(values, _PATTERNS[field.type])


def without_endings(values: pa.Array, field: Field, mask: Transform, reads_fractions: bool) -> pa.Array:
    """Mask a float without its exponent or a fraction of zero, so that 417.0 agrees with 417.

    A mask that reads fractions gets that of zero too.
    """
    if field.type not in (FieldType.FLOAT, FieldType.DECIMAL):
        return mask(values)
    zeros = ",0+" if field.get("decimal_comma") else r"\.0+"
    ending = _EXPONENT if reads_fractions else f"{_EXPONENT}|{zeros}"
    pattern = rf"^(?P<number>[-+]?\d[\d.,]*?)(?P<ending>{ending})$"

    def apart(some: pa.Array) -> pa.Array:
        number, end = pc.extract_regex(some, pattern).flatten()
        return join(mask(number), end)

    return either(matches(values, pattern), values, apart, mask)
