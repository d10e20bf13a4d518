"""Across formats, nanoseconds are kept where the target holds them, and never cut."""

import json
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline import convert
from catalog_pipeline.model.errors import InputError

TICKS = [1_700_000_000_123_456_789, -1, 1_700_000_000_000_000_000]
AT = pa.array(TICKS, pa.timestamp("ns", "UTC"))


@pytest.fixture(autouse=True)
def source():
    pq.write_table(pa.table({"at": AT, "inner": pa.array([[{"at": each}] for each in AT])}), "in.parquet")


@pytest.mark.parametrize("suffix", ["avro", "cbor", "csv", "json", "jsonl", "msgpack", "pb", "xml"])
def test_they_come_back_from_every_format(suffix):
    convert("in.parquet", f"between.{suffix}")
    convert(f"between.{suffix}", "out.parquet", where='"at" IS NOT NULL')
    table = pq.read_table("out.parquet")
    assert table["at"].combine_chunks() == AT
    assert table["inner"].combine_chunks().flatten().field("at") == AT


def test_other_programs_read_them():
    convert("in.parquet", "between.pb")
    for name in ("in.parquet", "between.pb"):
        convert(name, "out.avro")
        with Path("out.avro").open("rb") as stream:
            assert [each["at"] for each in fastavro.reader(stream)] == TICKS
        convert(name, "out.csv")
        assert Path("out.csv").read_text().splitlines()[1].startswith("2023-11-14T22:13:20.123456789Z,")


def test_a_time_of_day_keeps_them_or_is_refused():
    times = pa.table({"t": pa.array([1, 86_399_999_999_999], pa.time64("ns"))})
    pq.write_table(times, "times.parquet")
    convert("times.parquet", "times.jsonl")
    convert("times.jsonl", "back.parquet")
    assert pq.read_table("back.parquet")["t"] == times["t"]
    with pytest.raises(InputError, match="t: has digits beyond microseconds"):
        convert("times.parquet", "times.avro")


def test_a_target_with_a_coarser_unit_refuses_them():
    fields = [{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}]
    Path("s.avsc").write_text(json.dumps({"type": "record", "name": "R", "fields": fields}))
    for out in ("out.avro", "out.parquet"):
        with pytest.raises(InputError, match="at: has digits beyond microseconds"):
            convert("in.parquet", out, to_schema="s.avsc", transform=[{"drop": "inner"}])


@pytest.mark.parametrize(
    ("condition", "passed"),
    [
        ("= '2023-11-14T22:13:20.123456789Z'", 1),
        ("= '2023-11-14T22:13:20.123456788Z'", 0),
        ("> '2023-11-14T22:13:20.123456Z'", 1),
        ("< '9999-12-31'", 3),
        ("< 1000", 1),
    ],
)
def test_a_filter_sees_them(condition, passed):
    result = convert("in.parquet", "out.jsonl", where=f'"at" {condition}')
    assert (result["passed"], result["rejected"]) == (passed, 0)


def test_an_expression_keeps_them_or_is_refused():
    copy = [{"enrich": {"expressions": {"copy": '"at"'}}}]
    convert("in.parquet", "out.parquet", transform=copy)
    assert pq.read_table("out.parquet")["copy"].combine_chunks() == AT
    convert("in.parquet", "between.pb")
    assert convert("between.pb", "out.jsonl", transform=copy)["rejected"] == 2
