"""Masks that leave a part of each value in the clear, on purpose."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays, birth_dates, network, quantities
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import is_symbol, running_count, starts_character
from catalog_pipeline.model.buffers import pieces
from catalog_pipeline.model.fields import NUMERIC, Field, FieldType

_STEPS = {"AGE": 10, "SALARY": 10_000}
_BY_CLASSIFICATION = {
    "DATE_OF_BIRTH": birth_dates.generalise_date,
    "IP_ADDRESS": network.generalise_ip,
    "LATITUDE": quantities.round_coordinate,
    "LONGITUDE": quantities.round_coordinate,
}
_NAMES = ("FULL_NAME", "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME")


def keep_last(values: pa.Array, field: Field, keep: int) -> pa.Array:
    """Hide all but the end of each value, and at least half. Numbers get ones in place of stars."""
    return _cover(values, keep, from_end=True, digit="1" if field.type in NUMERIC else "*")


def generalise(values: pa.Array, context: Context, field: Field, options: Mapping[str, Any]) -> pa.Array:
    """Replace each value by a less exact one, or by null if it does not fit its classification."""
    name = field.classification or ""
    if "keep" in options:
        return _cover(values, options["keep"], from_end=False, digit="0")
    if "step" in options or name in _STEPS:
        return quantities.round_down(values, context, options.get("step") or _STEPS[name])
    if field.type in (FieldType.DATE, FieldType.TIMESTAMP):
        return birth_dates.generalise_date(values, context)
    if name in _BY_CLASSIFICATION:
        return _BY_CLASSIFICATION[name](values, context)
    if name == "EMAIL":
        pattern = r"^\s*[^@\s]+(?P<domain>@[^@\s]+)\s*$"
        return arrays.by_pattern(values, pattern, lambda parts: arrays.join("someone", parts.field("domain")))
    if name in _NAMES:
        initials = pc.replace_substring_regex(values, r"([\pL\pN])\S*", r"\1.")
        return arrays.null_unless(arrays.matches(values, r"\pL\pL"), initials)
    return _cover(values, 3, from_end=False, digit="0")


def _cover(values: pa.Array, keep: int, from_end: bool, digit: str) -> pa.Array:
    """Cover all but some letters and digits at one end. At most half stay, rounded up at the start."""
    data, offsets = arrays.buffers(values)
    in_symbol, first_byte = is_symbol(data), starts_character(data)
    counts, sizes = running_count(in_symbol & first_byte), np.diff(offsets)
    before, total = counts[offsets[:-1]], np.diff(counts[offsets])
    kept = np.minimum(
        min(keep, len(data)), total // 2 if from_end else np.minimum((total + 1) // 2, total - 1)
    )
    if from_end:
        covered = in_symbol & (counts[1:] <= np.repeat(before + total - kept, sizes))
    else:
        covered = in_symbol & (counts[1:] > np.repeat(before + kept, sizes))
    covers = np.where((data >= ord("0")) & (data <= ord("9")), np.uint8(ord(digit)), np.uint8(ord("*")))
    stays = ~covered | first_byte
    return pieces(np.where(covered, covers, data)[stays], running_count(stays)[offsets])
