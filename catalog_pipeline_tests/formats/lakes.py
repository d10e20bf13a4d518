"""Rows and deletion vectors for the tests of lake tables."""

import zlib
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
from pyroaring import BitMap64

EMAILS = [f"{name}.quenzith{n}@post.test" for n, name in enumerate(["ivo", "una", "edda"] * 4)]
PEOPLE = pa.table({"n": range(12), "email": EMAILS, "shelf": ["a/b c", "50%", None] * 4})
TYPED = pa.table(
    {
        "n": [0, 1, 2],
        "day": [date(2026, 3, 1), date(1969, 12, 31), None],
        "loaded_at": [datetime(2026, 3, 1, 6, 30, 0, 5, UTC), datetime(9999, 12, 31, tzinfo=UTC), None],
        "due_at": [datetime(2026, 3, 1, 6, 30), None, None],
        "price": pa.array([Decimal("1.50"), Decimal("-0.01"), None], pa.decimal128(9, 2)),
        "is_open": [True, False, None],
        "box": [{"sizes": [1, None], "parts": [{"count": 2}]}, None, {"sizes": None, "parts": []}],
        "spot": pa.array([{"rack": 1}, None, None], pa.struct([pa.field("rack", pa.int64(), False)])),
        "stock": pa.array([[("red", 1)], None, []], pa.map_(pa.string(), pa.int64())),
    }
)


def vector(*positions):
    return (1681511377).to_bytes(4, "little") + BitMap64(positions).serialize()


def framed(data):
    return len(data).to_bytes(4) + data + zlib.crc32(data).to_bytes(4)


def in_order(table):
    return sorted(pa.table(table).to_pylist(), key=lambda row: row["n"])


def numbers(table):
    return [row["n"] for row in in_order(table)]


def messages(report):
    return " ".join(problem["message"] for problem in report["problems"])
