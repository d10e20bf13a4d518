import io
from datetime import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.parquet import reader as parquet
from catalog_pipeline.formats.parquet.reader import ParquetReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.tables import columns_of, open_reader, rewrite


def saved(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **{"compression": "NONE"} | options)
    return out.getvalue()


def copy_of(data, changes, **options):
    return rewrite(open_reader(ParquetReader, data, **options), changes)


def opened(data, **options):
    return pq.ParquetFile(io.BytesIO(data), **options)


def test_schema_and_compression_are_kept():
    person = pa.struct([pa.field("mail", pa.string(), False, {"PARQUET:field_id": "7"})])
    columns = {
        "id": pa.array([1, 2], pa.uint32()),
        "fee": pa.array([Decimal("3.10"), None], pa.decimal128(5, 2)),
        "who": pa.array([{"mail": "old"}, None], person),
        "tags": pa.array([["old"], None], pa.large_list(pa.string())),
        "at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
        "view": pa.array(["old", None], pa.string_view()),
        "key": pa.array([b"0" * 16, None], pa.uuid()),
        "none": pa.nulls(2),
    }
    codecs = {"id": "ZSTD", "fee": "GZIP", "who.mail": "LZ4", "tags.list.item": "BROTLI", "at": "SNAPPY"}
    data = saved(
        pa.table(columns), compression=codecs, store_decimal_as_integer=True, use_compliant_nested_type=False
    )
    changes = {"fee": "1.5", "who.mail": "new", "tags": "new", "view": "new", "none": "new"}
    source, copy = opened(data), opened(copy_of(data, changes))
    assert copy.schema.equals(source.schema)
    assert copy.schema_arrow.equals(source.schema_arrow, check_metadata=True)
    old, new = (file.metadata.row_group(0).to_dict()["columns"] for file in (source, copy))
    assert [column["compression"] for column in new] == [column["compression"] for column in old]
    assert copy.read()["who"].to_pylist() == [{"mail": "new"}, None]


def test_no_original_is_left_in_statistics_metadata_or_dictionaries():
    unused = pa.DictionaryArray.from_arrays([2, 0], ["low", "secret", "high"], ordered=True)
    item = pa.field("element", pa.string(), metadata={"example": "secret"})
    columns = {"name": ["secret", "secret2"], "level": unused, "tags": pa.array([["a"], []], pa.list_(item))}
    data = saved(pa.table(columns, metadata={"author": "secret"}))
    copy = copy_of(data, {"name": "new"})
    file = opened(copy)
    assert b"secret" not in copy + file.schema_arrow.serialize().to_pybytes()
    assert file.metadata.row_group(0).column(0).statistics.max == "new"
    assert file.read()["level"].chunk(0).dictionary.to_pylist() == ["low", "high"]


def test_personal_field_names_reach_neither_paths_nor_the_copy():
    data = saved(pa.table({"ivo@example.org": [1], "seen": [[{"una@example.org": "a", "n": 2}]]}))
    reader = open_reader(ParquetReader, data)
    assert columns_of(reader.chunks()) == {"column1": ["1"], "seen.column1": ["a"], "seen.n": ["2"]}
    assert "@" not in repr(reader.fields())
    copy = opened(rewrite(reader, {"seen.n": "3"})).read()
    assert copy.to_pylist() == [{"column1": 1, "seen": [{"column1": "a", "n": 3}]}]


def test_pandas_gets_its_index_and_dtypes_back():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int16"),
            "plan": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
        },
        pd.Index(["x", "y"], name="key"),
    )
    frame.attrs["owner"] = "secret"
    copy = copy_of(frame.to_parquet(), {"key": str.upper})
    restored = pd.read_parquet(io.BytesIO(copy))
    pd.testing.assert_frame_equal(restored, frame.rename(str.upper))
    assert not restored.attrs


def test_a_range_of_ids_is_not_copied():
    reader = open_reader(ParquetReader, pd.DataFrame({"n": [1, 2]}, pd.RangeIndex(70001, 70003)).to_parquet())
    assert list(pd.read_parquet(io.BytesIO(rewrite(reader, {}))).index) == [0, 1]
    assert "pandas index" in reader.warnings[0]


@pytest.mark.parametrize(
    ("unit", "values"), [("ns", [1_000_000_001, -5 * 10**17 + 1]), ("us", [datetime.max, datetime.min])]
)
def test_int96_is_exact(unit, values):
    table = pa.table({"at": pa.array(values, pa.timestamp(unit))})
    data = saved(table, use_deprecated_int96_timestamps=True, store_schema=False)
    for changes in ({}, {"at": str}):
        copy = opened(copy_of(data, changes), coerce_int96_timestamp_unit=unit)
        assert copy.schema.column(0).physical_type == "INT96"
        assert copy.read() == table


def test_duplicate_names_are_separate_columns():
    data = saved(pa.table([["a"], ["b"]], names=["v", "v"]))
    copy = opened(copy_of(data, {"v_2": "c"})).read()
    assert (copy.column_names, [column.to_pylist() for column in copy.columns]) == (
        ["v", "v"],
        [["a"], ["c"]],
    )


def test_a_huge_row_group_is_streamed(monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_BYTES", 100_000)
    monkeypatch.setattr(parquet, "GROUP_BYTES", 400_000)
    data = saved(pa.table({"text": ["x" * 1000] * 2000}))
    assert max(chunk.records for chunk in open_reader(ParquetReader, data).chunks()) <= 100
    copy = opened(copy_of(data, {})).metadata
    assert (copy.num_rows, copy.num_row_groups) == (2000, 6)


def test_duckdb_files_both_ways(tmp_path):
    source, copy = tmp_path / "source.parquet", tmp_path / "copy.parquet"
    row = """SELECT {{'mails': ['{0}']}} AS who, MAP {{'{0}': 1}} AS seen, 3.10::DECIMAL(9, 2) AS fee,
        TIME '01:02:03' AS t, '{1}'::UUID AS id, '"{0}"'::JSON AS doc"""
    duckdb.sql(row.format("old", "1" * 32)).write_parquet(str(source))
    changes = {"who.mails": "new", "seen.#key": "new", "id": "2" * 32, "doc": '"new"'}
    copy.write_bytes(copy_of(source.read_bytes(), changes))
    found, expected = duckdb.read_parquet(str(copy)), duckdb.sql(row.format("new", "2" * 32))
    assert (found.types, found.fetchall()) == (expected.types, expected.fetchall())


GOOD = saved(pa.table({"name": [f"secret{n}" for n in range(500)]}), use_dictionary=False)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"name\nsecret\n",
        GOOD[:-20],
        GOOD[:4] + b"\xff" * 50 + GOOD[54:],
        GOOD.replace(b"t77", b"t\xff7"),
    ],
    ids=["empty", "text", "cut short", "bad page", "bad text"],
)
def test_damaged_files(data):
    with pytest.raises(InputError, match="damaged") as error:
        copy_of(data, {})
    assert "secret" not in str(error.value)


CODE = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    {
        "n": pa.int64(),
        "name": CODE,
        "plan": CODE,
        "kin": pa.list_(pa.struct({"name": CODE, "plan": pa.string()})),
        "seen": pa.map_(pa.string(), pa.list_(pa.string())),
    }
)
old = st.none() | st.sampled_from(["secret1", "secret2", "secret3"])
kept = st.none() | st.text("abé", max_size=2)
record = st.fixed_dictionaries(
    {
        "n": st.none() | st.integers(-(2**63), 2**63 - 1),
        "name": old,
        "plan": kept,
        "kin": st.none()
        | st.lists(st.none() | st.fixed_dictionaries({"name": old, "plan": kept}), max_size=3),
        "seen": st.none() | st.dictionaries(old.filter(bool), st.none() | st.lists(old, max_size=2)),
    }
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(record, max_size=12), st.integers(1, 12), st.integers(1, 5))
def test_copies_hold_the_new_values_and_the_other_old_ones(rows, group, chunk_records):
    table = pa.Table.from_pylist(rows, SCHEMA)
    data = saved(table, row_group_size=group)
    paths = ["name", "kin.name", "seen.#key", "seen.#value"]
    changes = dict.fromkeys(paths, lambda text: text.replace("secret", "new"))
    copy = copy_of(data, changes)
    file = opened(copy)
    found = [row for at in range(file.num_row_groups) for row in file.read_row_group(at).to_pylist()]
    assert repr(found) == repr(table.to_pylist()).replace("secret", "new")
    assert b"secret" not in copy
    assert open_reader(ParquetReader, copy).count() == len(rows)
    assert copy_of(data, changes, chunk_records=chunk_records) == copy
