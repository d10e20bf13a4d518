import io
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline.formats.parquet.codec import ParquetCodec
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline_tests.formats.table_events import (
    EVERYTHING,
    inferred,
    maybe,
    of,
    options,
    read,
    record,
    sifted,
    written,
)


def file_of(table, **how):
    out = io.BytesIO()
    pq.write_table(table, out, **how)
    return out.getvalue()


@pytest.mark.parametrize(
    ("kind", "stored", "value"),
    [
        (pa.int8(), -8, -8),
        (pa.uint32(), 2**32 - 1, 2**32 - 1),
        (pa.uint64(), 2**64 - 1, Decimal(2**64 - 1)),
        (pa.float16(), 0.5, 0.5),
        (pa.large_string(), "é", "é"),
        (pa.string_view(), "é", "é"),
        (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
        (pa.binary(2), b"ab", b"ab"),
        (pa.uuid(), UUID(int=5).bytes, str(UUID(int=5))),
        (pa.json_(), "[1]", "[1]"),
        (pa.null(), None, None),
        (pa.date64(), date(9999, 12, 31), date(9999, 12, 31)),
        (pa.time32("ms"), 1500, time(0, 0, 1, 500000)),
        (pa.time64("ns"), 1000, time(0, 0, 0, 1)),
        (pa.timestamp("ns"), -1000, datetime(1969, 12, 31, 23, 59, 59, 999999)),
        (pa.timestamp("ms", "Asia/Tokyo"), 0, datetime(1970, 1, 1, tzinfo=UTC)),
        (pa.duration("ms"), 90, 90),
        (pa.decimal32(5, 2), Decimal("3.10"), Decimal("3.10")),
        (pa.decimal256(60, 2), Decimal("3.10"), Decimal("3.10")),
        (pa.list_(pa.int16(), 2), [1, None], [1, None]),
        (pa.large_list(pa.struct({"n": pa.uint64()})), [{"n": 1}, None], [{"n": Decimal(1)}, None]),
        (pa.map_(pa.string(), pa.int8()), [("a", 1)], {"a": 1}),
        (pa.map_(pa.int8(), pa.string()), [(1, "a")], [{"key": 1, "value": "a"}]),
    ],
    ids=str,
)
def test_arrows_types_are_read(kind, stored, value):
    content = file_of(pa.table({"x": pa.array([stored, None, stored], kind)}))
    assert repr(read(inferred(ParquetCodec, content), content)) == repr(
        [{"x": value}, {"x": None}, {"x": value}]
    )


@pytest.mark.parametrize(
    ("kind", "good", "bad", "message"),
    [
        (
            pa.list_(pa.struct({"t": pa.date32()})),
            [{"t": 0}, None],
            [{"t": 0}, {"t": 2**30}],
            "x.t: lies outside",
        ),
        (pa.timestamp("ms"), 0, 2**60, "x: lies outside the years"),
        (pa.date32(), 0, 2**30, "x: lies outside the years"),
        (pa.map_(pa.string(), pa.int8()), [("a", 1)], [("a", 1), ("a", 2)], "x: has the same key twice"),
    ],
)
def test_a_value_that_would_change_is_rejected_whole(kind, good, bad, message):
    table = pa.table({"x": pa.array([good, good, good, bad, good], kind)})
    content, rejects = file_of(table, row_group_size=2), []
    assert len(read(inferred(ParquetCodec, content), content, rejects.append)) == 4
    ((position, error, payload),) = [(each.position, each.error, each.payload) for each in rejects]
    assert position == 4
    assert str(error).startswith(message)
    assert pq.read_table(io.BytesIO(payload))["x"].cast(kind) == table["x"][3:4]


def test_the_type_comes_back_and_others_read_the_file(tmp_path):
    type = record(**EVERYTHING.members, extra=maybe("any"))
    value = dict.fromkeys(type.members) | {
        "id": 1,
        "state": "on hold",
        "extra": [1, b"x"],
        "counts": {"a": [2]},
    }
    content = written(ParquetCodec(type, None, options()), [value])
    codec = inferred(ParquetCodec, content)
    assert (codec.type, read(codec, content)) == (type, [value])
    (tmp_path / "out.parquet").write_bytes(content)
    found = duckdb.read_parquet(str(tmp_path / "out.parquet")).project("id, state, counts").fetchall()
    assert found == [(1, "on hold", {"a": [2]})]


def test_a_stated_type_is_not_trusted_after_another_program_changed_the_file():
    type = record(state=of("enum", symbols=("ON",)), extra="any")
    ours = pq.read_schema(io.BytesIO(written(ParquetCodec(type, None, options()), [])))
    content = file_of(pa.table([["ON", "OFF", "ON"], ["1", "1", "{"]], ours))
    values, rejects = sifted(inferred(ParquetCodec, content), content)
    assert values == [{"state": "ON", "extra": 1}]
    assert [message.partition(":")[0] for _, message in rejects] == ["state", "extra"]
    content = file_of(pa.table({"state": [1]}, metadata=ours.metadata))
    assert inferred(ParquetCodec, content).type == record(state=maybe("int64"))


def test_a_given_type_checks_each_event():
    content = file_of(pa.table({"n": [1, None, 2**40]}))
    values, rejects = sifted(ParquetCodec(record(n="int32"), None, options()), content)
    assert (values, [position for position, _ in rejects]) == ([{"n": 1}], [2, 3])


def test_what_parquet_cannot_be_is_an_error():
    codec = ParquetCodec(record(n="int64"), None, options())
    with pytest.raises(InvalidEventError, match="one row"):
        codec.decode(file_of(pa.table({"n": [1, 2]})))
    with pytest.raises(InvalidEventError, match="cut short"):
        codec.decode(codec.encode({"n": 1})[:-9])
    with pytest.raises(InputError, match=r"^prefs: .*without fields"):
        ParquetCodec(record(prefs=record()), None, options()).encode({"prefs": {}})
