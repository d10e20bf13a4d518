"""Avro files, with fastavro's own reader and writer as the other side."""

import io
import json
from datetime import date
from decimal import Decimal

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.avro.container import Header
from catalog_pipeline.formats.avro.reader import AvroReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.trees import read, reader, rewrite

CODECS = ["null", "deflate", "snappy", "bzip2", "xz", "zstandard", "lz4"]


def record(name="Row", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def avro(schema, records, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, records, **options)
    return out.getvalue()


def load(data):
    return list(fastavro.reader(io.BytesIO(data)))


def encoded(data):
    """The bytes of the records, which show union branches too."""
    return b"".join(block.bytes_.getvalue() for block in fastavro.block_reader(io.BytesIO(data)))


STAFF = record("Staff", mail="string", boss=["null", "Staff"])
COLOUR = {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]}
MONEY = logical("bytes", "decimal", precision=5, scale=2)


@pytest.mark.parametrize("codec", CODECS)
def test_the_copy_keeps_schema_and_codec_but_no_custom_metadata(codec):
    schema = record(mail="string", born=logical("int", "date")) | {"doc": "People", "owner": "crm"}
    rows = [{"mail": "old", "born": date(1988, 7, 4)}] * 50
    data = avro(schema, rows, codec=codec, metadata={"by": "canary"}, sync_interval=64)
    copy = rewrite(AvroReader, data, {"mail": "new", "born": "1990-01-02"})
    metadata = fastavro.reader(io.BytesIO(copy)).metadata
    assert (metadata.pop("avro.codec"), json.loads(metadata.pop("avro.schema")), metadata) == (
        codec,
        schema,
        {},
    )
    assert load(copy) == [{"mail": "new", "born": date(1990, 1, 2)}] * 50
    assert reader(AvroReader, copy).count() == 50


@pytest.mark.parametrize(
    ("kind", "raw", "shown"),
    [
        (logical("int", "date"), 6759, "1988-07-04"),
        (logical("int", "date"), 3_000_000, "10183-09-21"),
        (logical("long", "timestamp-millis"), -1, "1969-12-31T23:59:59.999Z"),
        (logical("long", "timestamp-millis"), 2**63 - 1, "292278994-08-17T07:12:55.807Z"),
        (logical("long", "local-timestamp-nanos"), 1, "1970-01-01T00:00:00.000000001"),
        (logical("int", "time-millis"), 34_200_500, "09:30:00.500"),
        (MONEY, b"\xff\xff\x92", "-1.10"),
        (logical("fixed", "uuid", name="Id", size=16), b"\x11" * 16, "11111111-1111-1111-1111-111111111111"),
        (logical("string", "uuid"), "no uuid", "no uuid"),
        (logical("string", "date"), "soon", "soon"),
        ("float", 0.1, "0.1"),
        ("bytes", b"a\xff", "a\uf7ff"),
        ("boolean", True, "true"),
        (COLOUR, "BLUE", "BLUE"),
    ],
)
def test_values_are_shown_as_text_and_copied_exactly(kind, raw, shown):
    base = (
        {key: value for key, value in kind.items() if key != "logicalType"}
        if isinstance(kind, dict)
        else kind
    )
    data = container(record(v=kind), 1, encoded(avro(record(v=base), [{"v": raw}])))
    assert read(AvroReader, data) == {"v": [shown]}
    assert encoded(rewrite(AvroReader, data, {})) == encoded(data)


def container(schema, count, block):
    header, out = Header(json.dumps(schema).encode(), "null", bytes(16)), io.BytesIO()
    header.write(out)
    header.write_block(out, count, block)
    return out.getvalue()


@pytest.mark.parametrize(
    ("kind", "old", "text", "new"),
    [
        (COLOUR, "RED", "BLUE", "BLUE"),
        (COLOUR, "BLUE", "other", "RED"),
        (COLOUR | {"default": "BLUE"}, "RED", "other", "BLUE"),
        ({"type": "fixed", "name": "F", "size": 3}, b"old", "longer", b"lon"),
        ({"type": "fixed", "name": "F", "size": 3}, b"old", "a", b"a\0\0"),
        ("int", 7, str(2**31), 0),
        ("long", 7, str(2**31), 2**31),
        ("float", 7.0, "1e60", 0.0),
        (MONEY, Decimal("1.10"), "-12.3", Decimal("-12.30")),
        (MONEY, Decimal("1.10"), "123456", Decimal(0)),
        (logical("int", "date"), date(1988, 7, 4), "never", date(1970, 1, 1)),
        (logical("long", "timestamp-nanos"), 7, "1970-01-01T01:00:01.000000002+01:00", 1_000_000_002),
    ],
)
def test_a_replacement_fits_its_type(kind, old, text, new):
    data = avro(record(v=["null", kind]), [{"v": old}, {"v": None}])
    assert load(rewrite(AvroReader, data, {"v": text})) == [{"v": new}, {"v": None}]


def test_union_branches_are_kept():
    schema = record(
        v=["int", "long", "float", "double", "string", COLOUR, record("A", n="int"), record("B", n="int")]
    )

    def rows(n):
        numbers = [(name, n) for name in ("long", "int", "double", "float")]
        return [{"v": v} for v in [*numbers, ("Colour", "RED"), ("string", str(n)), ("B", {"n": n})]]

    copy = rewrite(AvroReader, avro(schema, rows(1)), {"v": "2", "v.n": "2"})
    assert encoded(copy) == encoded(avro(schema, rows(2)))


def test_a_recursive_type_is_replaced_at_every_depth():
    def chain(mail):
        staff = None
        for _ in range(60):
            staff = {"mail": mail, "boss": staff}
        return staff

    data = avro(STAFF, [chain("old")])
    assert [field.path for field in reader(AvroReader, data).fields()] == [("mail",), ("boss",)]
    assert read(AvroReader, data) == {"mail": ["old"] * 60}
    assert load(rewrite(AvroReader, data, {"mail": "new"})) == [chain("new")]


def test_endless_nesting_is_refused():
    with pytest.raises(InputError, match="nested more than"):
        read(AvroReader, container(STAFF, 1, b"\x00\x02" * 200_000 + b"\x00\x00"))


def test_maps_and_bare_values():
    data = avro(record(seen={"type": "map", "values": "int"}), [{"seen": {"b": 1, "a": 2}}])
    assert read(AvroReader, data) == {"seen.#key": ["b", "a"], "seen.#value": ["1", "2"]}
    assert load(rewrite(AvroReader, data, {"seen.#key": "x"})) == [{"seen": {"x": 1, "x_2": 2}}]
    assert load(rewrite(AvroReader, avro("string", ["old"]), {"#value": "new"})) == ["new"]


def test_a_file_with_no_records():
    data = avro(STAFF, [])
    assert [chunk.records for chunk in reader(AvroReader, data).chunks()] == [0]
    assert load(rewrite(AvroReader, data, {})) == []


@pytest.mark.parametrize("codec", CODECS)
def test_truncation_and_damage_are_errors(codec):
    data = avro(record(mail="string"), [{"mail": "canary"}] * 70, codec=codec)
    header = len(avro(record(mail="string"), [], codec=codec))
    damaged = data[: header + 4] + b"\xff" * (len(data) - header - 20) + data[-16:]
    for bad in [damaged, *(data[:size] for size in range(len(data)) if size != header)]:
        with pytest.raises(InputError) as raised:
            read(AvroReader, bad)
        assert "canary" not in str(raised.value)


SCHEMA = record(
    mail=["string", "null"],
    n="double",
    tags={"type": "map", "values": ["null", "long", {"type": "array", "items": "bytes"}]},
    kin={"type": "array", "items": ["null", record("Kin", mail="string", age="int")]},
)
KIN = st.none() | st.fixed_dictionaries({"mail": st.text(max_size=3), "age": st.integers(0, 99)})
TAGS = st.none() | st.integers(-(2**63), 2**63 - 1) | st.lists(st.binary(max_size=3), max_size=2)
ROWS = st.fixed_dictionaries(
    {
        "mail": st.none() | st.text(max_size=3),
        "n": st.floats(),
        "tags": st.dictionaries(st.text(max_size=2), TAGS, max_size=3),
        "kin": st.lists(KIN, max_size=3),
    }
)


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(ROWS, max_size=8))
def test_only_what_is_replaced_changes_whatever_the_chunks(rows):
    data, masks = avro(SCHEMA, rows, sync_interval=60), {"mail": "masked", "kin.mail": "masked"}
    (copy,) = {rewrite(AvroReader, data, masks, chunk_records=size) for size in (None, 1, 3)}
    for person in [*rows, *(kin for row in rows for kin in row["kin"] if kin)]:
        person["mail"] = None if person["mail"] is None else "masked"
    assert encoded(copy) == encoded(avro(SCHEMA, rows))
