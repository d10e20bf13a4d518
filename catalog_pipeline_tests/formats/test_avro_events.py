import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_pipeline.formats.avro.codec import AvroCodec
from catalog_pipeline.formats.avro.container import encode_long
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.avro import event_type
from catalog_pipeline_tests.formats.table_events import (
    SEEDED,
    inferred,
    maybe,
    options,
    read,
    record,
    sifted,
    written,
)


def schema_of(name="Row", /, **fields):
    fields = [
        {
            "name": key,
            **(kind if isinstance(kind, dict) and {"default", "aliases"} & {*kind} else {"type": kind}),
        }
        for key, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": fields}


def logical(base, name, /, **details):
    return {"type": base, "logicalType": name, **details}


def codec_of(document, **references):
    others = {name: Schema(Language.AVRO, json.dumps(each)) for name, each in references.items()}
    schema = Schema(Language.AVRO, json.dumps(document), others)
    return AvroCodec(event_type(schema), schema, options())


def container(document, records, **how):
    out = io.BytesIO()
    fastavro.writer(out, document, records, **how)
    return out.getvalue()


MOMENT = datetime(1969, 7, 20, 20, 17, 40, 123000, UTC)
MILLIS = logical("long", "timestamp-millis")
STAFF = schema_of("Staff", hired=MILLIS, boss=["null", "Staff"])
RICH = schema_of(
    n="long",
    text="string",
    ratio="float",
    at=MILLIS,
    local=logical("long", "local-timestamp-micros"),
    day=logical("int", "date"),
    clock=logical("int", "time-millis"),
    fee=logical("bytes", "decimal", precision=5, scale=2),
    wide=logical("fixed", "decimal", name="Wide", size=16, precision=38, scale=0),
    state={"type": "enum", "name": "State", "symbols": ["ON", "OFF"]},
    either={"type": "array", "items": ["int", "string", "null", "double", "boolean", "bytes"]},
    tags={"type": "map", "values": ["string", "null"]},
    staff=STAFF,
)
VALUE = {
    "n": -(2**63),
    "text": "é" * 200,
    "ratio": 0.5,
    "at": MOMENT,
    "local": datetime(2026, 3, 29, 2, 30, 0, 1),
    "day": date(1, 1, 1),
    "clock": time(23, 59, 59, 999000),
    "fee": Decimal("-1.28"),
    "wide": Decimal(1 - 10**38),
    "state": "OFF",
    "either": [1, "1", None, 1.5, True, b"1"],
    "tags": {"a": None, "": "b"},
    "staff": {"hired": MOMENT, "boss": {"hired": MOMENT, "boss": None}},
}


@pytest.mark.parametrize("compression", ["null", "deflate", "snappy", "zstandard"])
def test_reads_what_fastavro_writes(compression):
    content = container(RICH, [VALUE] * 30, codec=compression, sync_interval=1000)
    assert read(inferred(AvroCodec, content), content) == [VALUE] * 30


def test_fastavro_reads_our_files_and_payloads():
    codec = codec_of(RICH)
    assert list(fastavro.reader(io.BytesIO(written(codec, [VALUE] * 300)))) == [VALUE] * 300
    assert fastavro.schemaless_reader(io.BytesIO(codec.encode(VALUE)), RICH) == VALUE


def test_a_header_spells_out_the_types_of_other_schemas():
    codec = codec_of(schema_of(a="hr.Staff", b="hr.Staff"), **{"hr.Staff": STAFF | {"namespace": "hr"}})
    value = {"a": VALUE["staff"], "b": VALUE["staff"]}
    assert list(fastavro.reader(io.BytesIO(written(codec, [value])))) == [value]


def test_names_that_avro_refuses_come_back():
    value = {"first name": "Una", "größe": 3, "2nd": None}
    type = record(**{"first name": "string", "größe": "int32", "2nd": maybe("string")})
    content = written(AvroCodec(type, None, options()), [value])
    assert list(next(fastavro.reader(io.BytesIO(content)))) == ["first_name", "gro_e", "_2nd"]
    assert read(inferred(AvroCodec, content), content) == [value]


def test_a_union_takes_the_branch_that_changes_nothing():
    cat, dog = schema_of("Cat", name="string", lives=["null", "int"]), schema_of("Dog", name="string")
    uuid = logical("fixed", "uuid", name="Id", size=16)
    micros = logical("long", "timestamp-micros")
    for branches, value in [
        (["float", "double"], 0.1),
        (["int", "double", "long"], 2**53 + 1),
        ([cat, dog], {"name": "Rex"}),
        ([logical("int", "date"), micros], MOMENT),
        (["null", uuid], str(UUID(int=7))),
    ]:
        codec = codec_of(branches)
        assert repr(codec.decode(codec.encode(value))) == repr(value)


def test_records_that_differ_only_at_their_end_may_nest_deeply():
    b = schema_of("B", inner=["null", "A", "B"], tag="string")
    codec, value = codec_of(schema_of("A", inner=["null", "A", b], tag="int")), None
    for _ in range(60):
        value = {"inner": value, "tag": "b"}
    assert codec.decode(codec.encode({"inner": value, "tag": 1}))["inner"] == value


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        (MILLIS, MOMENT.replace(microsecond=123456), "beyond milliseconds"),
        (logical("int", "time-millis"), time(1, 2, 3, 4), "beyond milliseconds"),
        (logical("long", "timestamp-nanos"), MOMENT.replace(year=2300), "range"),
        (["null", "float", "string"], 0.123456789012, "more digits"),
        (["int", "string"], 2**31, "range"),
        (["double", "string"], 2**53 + 1, "more digits"),
        (["int", "string"], True, "no branch"),
        ({"type": "fixed", "name": "Pair", "size": 2}, b"abc", "exactly 2 bytes"),
        (logical("bytes", "decimal", precision=4, scale=2), Decimal("1.234"), "after the point"),
        (logical("bytes", "decimal", precision=4, scale=2), Decimal("123"), "before the point"),
        (["int", schema_of("Inner", a="int")], {"a": 1, "b": 2}, "would be lost"),
    ],
)
def test_a_value_that_would_change_is_refused_by_its_field(kind, value, reason):
    with pytest.raises(InvalidEventError, match=rf"^outer\.inner: .*{reason}"):
        codec_of(schema_of(outer=schema_of("Outer", inner=kind))).encode({"outer": {"inner": value}})


@pytest.mark.parametrize(
    ("kind", "payload", "reason"),
    [
        ("int", b"\2\0", "follow the end"),
        ("int", encode_long(2**31), "^x: .*32 bits"),
        ("long", b"\xff" * 1000, "^x: .*64 bits"),
        ("string", encode_long(2**40) + b"ab", "^x: .*ends too early"),
        ("string", encode_long(-1), "^x: .*ends too early"),
        ("string", b"\x06ab", "ends too early"),
        ("string", b"\2\xff", "^x: .*UTF-8"),
        ("boolean", b"\7", "^x: "),
        (["null", "int"], encode_long(-1) + b"\2", "^x: .*branch"),
        (["null", "int", "string"], encode_long(-1) + b"\0", "^x: .*branch"),
        ({"type": "enum", "name": "E", "symbols": ["A"]}, encode_long(-1), "^x: .*symbols"),
        ({"type": "array", "items": "null"}, encode_long(2**60), "^x: holds more than 2,000,000 values"),
        ({"type": "map", "values": "null"}, b"\4\2a\2a\0", "^x: .*same key"),
        (STAFF, b"\0\2" * 100_000, "nested more than 100"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_payload_is_refused(kind, payload, reason):
    with pytest.raises(InvalidEventError, match=reason):
        codec_of(schema_of(x=kind)).decode(payload)


RICH_CODEC = codec_of(RICH)
PAYLOAD = RICH_CODEC.encode(VALUE)


def test_every_truncation_is_noticed():
    for size in range(len(PAYLOAD)):
        with pytest.raises(InvalidEventError):
            RICH_CODEC.decode(PAYLOAD[:size])


@SEEDED
@given(st.integers(410, len(PAYLOAD)), st.binary(min_size=1, max_size=3))
def test_a_damaged_payload_is_refused_or_valid(at, noise):
    try:
        value = RICH_CODEC.decode(PAYLOAD[:at] + noise + PAYLOAD[at + len(noise) :])
    except InvalidEventError:
        return
    assert repr(RICH_CODEC.decode(RICH_CODEC.encode(value))) == repr(value)


def test_one_unfit_record_does_not_take_its_block_along():
    content = container(schema_of(at=logical("long", "timestamp-micros")), [{"at": n} for n in (0, 2**62, 1)])
    values, rejects = sifted(inferred(AvroCodec, content), content)
    assert [each["at"].microsecond for each in values] == [0, 1]
    assert rejects == [(2, "at: lies outside the years 1 to 9999")]


def test_a_damaged_file_is_an_error():
    content = container(schema_of(name="string"), [{"name": "Una"}, {"name": "Ivo"}], codec="null")
    with pytest.raises(InputError, match="ends too early"):
        read(inferred(AvroCodec, content), content[:-3])
    with pytest.raises(InputError, match="record 2 cannot be read"):
        read(inferred(AvroCodec, content), content.replace(b"\x06Ivo", b"\x60Ivo"))


def test_another_avro_schema_is_resolved_by_avros_rules():
    def state(*symbols, **more):
        return {"type": "enum", "name": "State", "symbols": symbols, **more}

    old = schema_of(n="int", mail="string", raw="string", gone="int", state=state("A", "B"), at=MILLIS)
    new = schema_of(
        email={"type": ["null", "string"], "aliases": ["mail"]},
        n="double",
        raw="bytes",
        state={"type": state("A", "OTHER", default="OTHER"), "aliases": []},
        at=logical("long", "timestamp-micros"),
        since={"type": logical("int", "date"), "default": 1},
    )
    content = container(old, [{"n": 3, "mail": "m", "raw": "é", "gone": 1, "state": "B", "at": MOMENT}])
    codec = codec_of(new)
    assert read(codec, content) == [
        {
            "email": "m",
            "n": 3.0,
            "raw": "é".encode(),
            "state": "OTHER",
            "at": MOMENT,
            "since": date(1970, 1, 2),
        }
    ]
    assert codec.warnings == ["the schema lacks these fields of the file, so they are left out: gone"]
    with pytest.raises(InputError, match=r"^extra: the file has no such field"):
        read(codec_of(schema_of(extra="int")), content)


def test_a_type_from_another_language_checks_each_event():
    content = container(schema_of(n="long"), [{"n": 1}, {"n": 2**40}])
    values, rejects = sifted(AvroCodec(record(n="int32"), None, options()), content)
    assert (values, rejects) == ([{"n": 1}], [(2, "n: is out of the range of int32")])
