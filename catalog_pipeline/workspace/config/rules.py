"""A dataset's `rules`: what its values must be like."""

from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, BaseModel, BeforeValidator

from catalog_pipeline.model.dates import parse_timestamps


def _valid_pattern(pattern: str) -> str:
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise ValueError(f"not an RE2 pattern: {error}") from None
    return pattern


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _valid_bound(bound: object) -> object:
    if isinstance(bound, int | float):
        return bound
    if parse_timestamps(pa.array([str(bound)])).null_count:
        raise ValueError("give a number or a date")
    return str(bound)


Bound = Annotated[float | str, BeforeValidator(_valid_bound)]


class _Rules(BaseModel, extra="forbid", defer_build=True):
    pass


class Range(_Rules):
    min: Bound | None = None
    max: Bound | None = None


class RowCount(_Rules):
    min: int = 0
    max: int | None = None


class DatasetRules(_Rules):
    row_count: RowCount | None = None
    freshness_hours: float | None = None
    required: list[str] = []
    unique: list[str] = []
    range: dict[str, Range] = {}
    pattern: dict[str, Annotated[str, AfterValidator(_valid_pattern)]] = {}
    allowed: dict[str, list[Annotated[str, BeforeValidator(_as_text)]]] = {}
