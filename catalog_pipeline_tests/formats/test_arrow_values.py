import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from catalog_pipeline.formats.arrow.chunk import ArrowChunk
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline_tests.formats.tables import change, columns_of, options

ID = "0a1b2c3d-0000-4000-8000-00000000ffff"
EPOCH = datetime(1970, 1, 1)

# A type, a value, its text, some texts that do not fit the type, and the placeholder.
CASES = [
    (pa.int8(), -128, "-128", ["128", "x", "1.5", "", "0x10"], 0),
    (pa.uint64(), 2**64 - 1, str(2**64 - 1), ["-1", str(2**64), "9" * 50], 0),
    (pa.float16(), 1.5, "1.5", ["1e9"], 0),
    (pa.float32(), 0.25, "0.25", ["1e40", "x", "."], 0),
    (pa.float64(), 4111111111111111.0, "4111111111111111", ["1e999"], 0),
    (pa.decimal128(5, 2), Decimal("-3.10"), "-3.10", ["1000", "0.001", "x", "."], 0),
    (pa.decimal256(50, 10), Decimal("-1.5E-8"), "-0.0000000150", ["1e3"], 0),
    (pa.decimal32(2, 2), Decimal("0.25"), "0.25", ["1"], 0),
    (pa.bool_(), True, "true", ["x"], False),
    (pa.date32(), date(1888, 2, 29), "1888-02-29", ["2023-02-29", "2023-13-01", "x"], EPOCH.date()),
    (pa.date64(), date(9999, 12, 31), "9999-12-31", ["2023-01-00"], EPOCH.date()),
    (pa.time32("s"), time(1, 2, 3), "01:02:03", ["24:00:00", "01:02:03.5"], time()),
    (pa.time64("us"), time(1, 2, 3, 40), "01:02:03.000040", ["x"], time()),
    (pa.timestamp("ns"), datetime(1960, 7, 4, 1, 2), "1960-07-04T01:02:00", ["9999-01-01"], EPOCH),
    (
        pa.timestamp("ms", "Europe/Vienna"),
        datetime(1988, 7, 4, 1, 2, 3, 4000, UTC),
        "1988-07-04T01:02:03.004Z",
        ["x"],
        EPOCH.replace(tzinfo=UTC),
    ),
    (pa.duration("s"), timedelta(seconds=90), "90", ["x"], timedelta()),
    (pa.binary(3), b"Ivo", "Ivo", ["Iv", "Ivoé"], b"RED"),
    (pa.uuid(), uuid.UUID(ID), ID, ["x"], uuid.UUID(int=0)),
    *(
        (kind, "Zoë", "Zoë", [], None)
        for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.json_())
    ),
    *((kind, b"Ivo", "Ivo", [], None) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
    (pa.dictionary(pa.int8(), pa.string()), "Ivo", "Ivo", [], None),
    (pa.run_end_encoded(pa.int32(), pa.int64()), 7, "7", ["x"], 0),
]


def arrow_fields(schema):
    return Tree(schema, lambda _: False).fields()


def chunk_of(array):
    return ArrowChunk(pa.table({"v": array}), options())


@pytest.mark.parametrize(("kind", "value", "text", "unfit", "blank"), CASES, ids=[str(c[0]) for c in CASES])
def test_text_and_back(kind, value, text, unfit, blank):
    stored = value.bytes if isinstance(value, uuid.UUID) else value
    chunk = chunk_of(pa.array([stored, None, stored, None] + [stored] * len(unfit), kind)[1:])
    assert chunk.column(("v",)).type == pa.string()
    assert chunk.column(("v",)).to_pylist()[:2] == [None, text]
    chunk.replace({("v",): pa.array([text, None, None, *unfit], pa.string())})
    chunk.table.validate(full=True)
    assert chunk.table["v"].type == kind
    assert chunk.table["v"].to_pylist() == [value, value, None] + [blank] * len(unfit)

    empty = change(chunk_of(pa.array([], kind)), {"v": "x"})
    assert empty.table["v"].to_pylist() == []


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (pa.int16(), "+007.0", 7),
        (pa.decimal128(4, 1), "001.500", Decimal("1.5")),
        (pa.date32(), "1988-07-04T10:00:00", date(1988, 7, 4)),
        (pa.timestamp("s"), "1988-07-04", datetime(1988, 7, 4)),
        (pa.timestamp("s", "UTC"), "1988-07-04 23:00:00-01:30", datetime(1988, 7, 5, 0, 30, tzinfo=UTC)),
    ],
)
def test_other_spellings_fit(kind, text, value):
    chunk = chunk_of(pa.nulls(1, kind))
    chunk.replace({("v",): pa.array([text])})
    assert chunk.table["v"].to_pylist() == [value]


def test_odd_values_have_text():
    table = pa.table({"blob": [b"\xffIvo"], "gap": [float("nan")], "none": pa.nulls(1)})
    assert columns_of([ArrowChunk(table, options())]) == {
        "blob": ["\uf7ffIvo"],
        "gap": [None],
        "none": [None],
    }


@pytest.mark.parametrize(
    "make", [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)]
)
def test_lists_of_records(make):
    def rows(mail):
        return [None, [{"mail": mail, "n": 1}, None], [{"mail": None, "n": 2}, {"mail": mail, "n": None}]]

    kind = make(pa.struct({"mail": pa.string(), "n": pa.int8()}))
    chunk = chunk_of(pa.array(rows("old") * 2, kind)[3:])
    assert columns_of([chunk]) == {"v.mail": ["old", None, None, "old"], "v.n": ["1", None, "2", None]}
    assert change(chunk, {"v.mail": "new"}).table["v"].combine_chunks() == pa.array(rows("new"), kind)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        (pa.string(), ["a", "b", "c"]),
        (pa.int8(), [5, 6, 7]),
        (pa.date32(), [date(2000, 1, day) for day in (1, 2, 3)]),
    ],
)
def test_new_map_keys_stay_distinct(kind, keys):
    rows = [None, [(key, at) for at, key in enumerate(keys)], []]
    chunk = change(chunk_of(pa.array(rows * 2, pa.map_(kind, pa.int8()))[3:]), {"v.#key": "REDACTED"})
    absent, entries, empty = chunk.table["v"].to_pylist()
    assert (absent, empty, list(dict(entries).values())) == (None, [], [0, 1, 2])
    assert not dict(entries).keys() & set(keys)


SECRET = "a secret longer than a view"
HIDDEN = pa.array([True, False])


@pytest.mark.parametrize(
    ("array", "path"),
    [
        (pa.array([SECRET, "x"])[1:], "v"),
        (pa.array([SECRET, "x"], pa.string_view())[1:], "v"),
        (pa.array([SECRET, "x"]).dictionary_encode()[1:], "v"),
        (
            pa.Array.from_buffers(
                pa.string(), 2, [pa.py_buffer(b"\2"), *pa.array([SECRET, "x"]).buffers()[1:]]
            ),
            "v",
        ),
        (pa.StructArray.from_arrays([pa.array([SECRET, "x"])], ["a"], mask=HIDDEN), "v.a"),
        (pa.ListArray.from_arrays([0, 1, 2], pa.array([SECRET, "x"]), mask=HIDDEN), "v"),
        (pa.FixedSizeListArray.from_arrays(pa.array([SECRET, "x"]), 1, mask=HIDDEN), "v"),
    ],
)
def test_no_old_value_is_left_in_a_buffer(array, path):
    new = change(chunk_of(array), {path: "new"}).table["v"].chunk(0)
    buffers = (new.dictionary if pa.types.is_dictionary(new.type) else new).buffers()
    content = b"".join(bytes(buffer) for buffer in buffers if buffer)
    assert b"new" in content
    assert b"secret" not in content


def test_field_tree():
    tags = pa.map_(pa.string(), pa.list_(pa.struct({"on": pa.date32()})))
    schema = pa.schema([pa.field("id", pa.int64(), False), ("id", pa.binary()), ("tags", tags)])
    assert [(show_path(f.path), f.type, f.repeated, f.nullable) for f in arrow_fields(schema)] == [
        ("id", "integer", False, False),
        ("id_2", "bytes", False, True),
        ("tags", "map", False, True),
        ("tags.#key", "string", True, False),
        ("tags.#value", "record", True, True),
        ("tags.#value.on", "date", True, True),
    ]


def test_unsupported_and_too_deep_types_are_refused():
    with pytest.raises(InputError, match="field v has the Arrow type dense_union"):
        arrow_fields(pa.schema({"v": pa.dense_union([pa.field("a", pa.int8())])}))
    kind = pa.int8()
    for _ in range(101):
        kind = pa.list_(kind)
    with pytest.raises(InputError, match="nested"):
        arrow_fields(pa.schema({"v": kind}))
