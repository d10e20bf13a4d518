"""Converts Arrow's dates, times and timestamps to ISO 8601 and back. Zoned timestamps are shown in UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from catalog_pipeline.model.buffers import Flags, Ints, to_arrow, to_flags

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_DAY = 86_400
_ISO = (
    r"^(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
    r"(?:[T ](?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.(?P<part>\d{1,9}))?)?"
    r"(?:Z|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)


def time_texts(values: pa.Array) -> pa.Array:
    kind = values.type
    if types.is_date(kind):
        return values.cast(pa.string())
    stamp = types.is_timestamp(kind)
    texts = (values.view(pa.timestamp(kind.unit)) if stamp else values).cast(pa.string())
    texts = pc.replace_substring(texts, "." + "0" * _DIGITS[kind.unit], "")
    if stamp:
        texts = pc.replace_substring(texts, " ", "T", max_replacements=1)
    return pc.binary_join_element_wise(texts, "Z", "") if stamp and kind.tz else texts


def parse_times(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """Parse ISO 8601 texts as `kind`. A text that does not fit becomes zero, the type's placeholder."""
    if types.is_date(kind):
        with suppress(pa.ArrowInvalid):  # Arrow's own parser is faster, but takes all or nothing
            return texts.cast(kind)
    if types.is_time(kind):
        texts = pc.binary_join_element_wise("1970-01-01T", texts, "")
    days, seconds, nanoseconds, fits = _parse(texts)
    if types.is_date(kind):
        return to_arrow(np.where(fits, days, 0).astype(np.int32)).view(pa.date32()).cast(kind)

    per_second = 10 ** _DIGITS[kind.unit]
    seconds = seconds % _DAY if types.is_time(kind) else seconds + days * _DAY
    ticks, lost = np.divmod(nanoseconds, 10**9 // per_second)
    fits &= (lost == 0) & (np.abs(seconds) < (2**63 - 1) // per_second)
    values = np.where(fits, seconds * per_second + ticks, 0)
    return to_arrow(values.astype(f"int{kind.bit_width}")).view(kind)


def _parse(texts: pa.Array) -> tuple[Ints, Ints, Ints, Flags]:
    """Return days since 1970, seconds since that midnight in UTC, nanoseconds, and which texts are valid."""
    parts = pc.extract_regex(texts, _ISO)

    def number(name: str, digits: int = 1) -> Ints:
        found: Ints = pc.ascii_rpad(parts.field(name), digits, "0").cast(pa.int64()).fill_null(0).to_numpy()
        return found

    month, day = number("month"), number("day")
    months = ((number("year") - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = to_flags(parts.is_valid()) & (month >= 1) & (month <= 12) & (dates.astype(months.dtype) == months)
    zone = number("zone_hour") * 60 + number("zone_minute")
    zone = np.where(to_flags(pc.equal(parts.field("sign"), "-")), -zone, zone)
    seconds = (number("hour") * 60 + number("minute") - zone) * 60 + number("second")
    return dates.astype(np.int64), seconds, number("part", 9), valid
