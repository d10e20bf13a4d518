"""Typed events in JSON, JSON Lines, CBOR, MessagePack, Native and RAW."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from unittest.mock import patch

import cbor2
import msgpack
import pytest
from cbor2 import CBORTag
from hypothesis import given, settings

from catalog_pipeline.formats.cbor.codec import CborCodec
from catalog_pipeline.formats.json import lines
from catalog_pipeline.formats.json.codec import JsonCodec, JsonLinesCodec
from catalog_pipeline.formats.msgpack.codec import MessagePackCodec
from catalog_pipeline.formats.native.codec import NativeCodec
from catalog_pipeline.formats.raw.codec import RAW, RawCodec
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import derive, event_type, load_schema
from catalog_pipeline_tests.formats.trees import OPTIONS
from catalog_pipeline_tests.formats.values import Read, array, of, record, typed_values, written

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ROWS = [{"id": 1, "name": "Zoë"}, {"id": 2}]
LINES = '{"id":1,"name":"Zoë"}\n{"id":2}\n'


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(typed_values())
def test_every_type_comes_back(typed):
    type, values = typed
    for kind in (JsonCodec, JsonLinesCodec, CborCodec, MessagePackCodec):
        assert Read(kind, written(kind, type, values), type).values == values
        codec = kind(type, derive(type, Language.JSON, "event"), OPTIONS)
        assert [codec.decode(codec.encode(value)) for value in values] == values


def test_each_library_reads_what_is_written():
    type = record(at=of("timestamp"), f=of("float32"), b=array(of("bytes")), n=of("decimal"), d=of("date"))
    value = {"at": NOON, "f": 0.5, "b": [b"hi"], "n": Decimal("3.10"), "d": date(2026, 3, 1)}
    spelled = {"at": "2026-03-01T12:00:00Z", "f": 0.5, "b": ["aGk="], "n": 3.1, "d": "2026-03-01"}
    assert json.loads(written(JsonCodec, type, [value, value])) == [spelled, spelled]
    assert json.loads(written(JsonCodec, type, [])) == []
    assert cbor2.loads(written(CborCodec, type, [value])) == value
    unpacker = msgpack.Unpacker(io.BytesIO(written(MessagePackCodec, type, [value, value])), timestamp=3)
    assert list(unpacker) == [value | {"n": "3.10", "d": "2026-03-01"}] * 2


def test_without_a_schema_json_stays_as_it_is():
    data = (
        b'{"at":"2026-03-01T14:00:00.500+02:00","id":12345678901234567890,"pi":3.14159265358979323846}\n'
        b'{"pi":1.5,"m":[1,"1",{"a":null},123456789012345678901],"id":7,"e":{}}\n'
    )
    read = Read(JsonLinesCodec, data)
    assert written(JsonLinesCodec, read.type, read.values) == data
    again = Read(CborCodec, written(CborCodec, read.type, read.values))
    assert written(JsonLinesCodec, again.type, again.values) == data


def test_numbers_that_json_lacks_are_written_as_text():
    read = Read(JsonLinesCodec, b'{"v":NaN}\n{"v":-Infinity}')
    assert written(JsonLinesCodec, read.type, read.values) == b'{"v":"NaN"}\n{"v":"-Infinity"}\n'


@pytest.mark.parametrize("kind", [JsonCodec, JsonLinesCodec])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\r\n" + LINES.replace("\n", " \r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", ""),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
)
def test_layouts_of_json(kind, encoding, text):
    read = Read(kind, text.encode(encoding))
    assert (read.values, read.rejects, read.warnings) == (ROWS, [], [])


@pytest.mark.parametrize("kind", [JsonCodec, JsonLinesCodec])
def test_batches_are_bounded_and_know_their_positions(kind):
    data = b"".join(b'{"n":%d}\n' % (2**40 if n == 3 else n) for n in range(1, 2001))
    read = Read(kind, data, record(n=of("int32")), chunk_records=900)
    assert [len(batch) for batch in read.batches] == [900, 900, 199]
    assert [at for batch in read.batches for at in batch.positions] == [each["n"] for each in read.values]
    assert read.reasons == ["3: n: is out of the range of int32"]


def test_a_bad_line_is_one_reject():
    bad = [b'{"id": 1, "name": "Iv', b'{"id":1,"id":2}', b'{"id":1,"name":"\xe9"}', b"[" * 5000]
    read = Read(JsonLinesCodec, b"\n".join([*bad[:2], LINES.encode(), *bad[2:]]))
    assert read.values == ROWS
    assert [(each.position, each.payload) for each in read.rejects] == list(
        zip([1, 2, 5, 6], bad, strict=True)
    )


def test_a_repeated_key_in_an_array_is_one_reject():
    read = Read(JsonCodec, b'[{"id": 1}, {"id": 2, "id": 3} ]')
    assert (read.values, read.rejects[0].payload) == ([{"id": 1}], b'{"id": 2, "id": 3}')


@pytest.mark.parametrize(
    ("data", "message"), [(b" ", "empty"), (b'[{"id":1},\n{"id"', "line 2: .* too early")]
)
def test_a_broken_document_stops_the_reading(data, message):
    with pytest.raises(InputError, match=message):
        Read(JsonCodec, data)


def test_a_line_that_is_too_long():
    with (
        patch.object(lines, "MAX_RECORD_BYTES", 20),
        pytest.raises(InputError, match="line 2: a record is larger"),
    ):
        Read(JsonLinesCodec, b'{}\n{"a":"%b"}\n' % (b"x" * 20))


def test_a_wrapper_is_opened_unless_the_type_describes_it():
    document = {"meta": {"page": 1}, "users": ROWS}
    data = json.dumps(document).encode()
    read = Read(JsonCodec, data)
    assert read.values == ROWS
    assert "the records are at 'users', and what lies outside them is left out" in read.warnings[0]
    assert Read(JsonCodec, json.dumps({"users": ROWS}).encode()).warnings == []
    whole = Read(JsonCodec, data, settings={"records": ""})
    assert whole.values == Read(JsonCodec, data, whole.type).values == [document]


def test_keys_that_are_data_stay_out_of_the_type():
    rows = [{"by": {f"u{number}00": 1}, "to": {"Ivo Brandl": "x"}} for number in range(9)]
    read = Read(CborCodec, cbor2.dumps(rows))
    assert read.type == record(by=of("map", item=of("int64")), to=of("map", item=of("string")))
    assert read.values == rows


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (CborCodec, b"".join(map(cbor2.dumps, ROWS))),
        (CborCodec, b"\xd9\xd9\xf7" + cbor2.dumps(ROWS)),
        (CborCodec, cbor2.dumps(ROWS, indefinite_containers=True)),
        (CborCodec, cbor2.dumps(ROWS, value_sharing=True)),
        (MessagePackCodec, b"".join(map(msgpack.packb, ROWS))),
        (MessagePackCodec, msgpack.packb(ROWS)),
        (MessagePackCodec, msgpack.packb(ROWS[:1]) + msgpack.packb(ROWS[1:])),
    ],
)
def test_layouts_of_binary_files(kind, data):
    read = Read(kind, data)
    assert (read.values, read.rejects, read.warnings) == (ROWS, [], [])


@pytest.mark.parametrize("kind", [CborCodec, MessagePackCodec])
@pytest.mark.parametrize("values", [[[1, 2]], [[{}], None], [[[{}]], [1]], [[], [1]], [[[1]]]])
def test_an_event_that_is_an_array_is_not_taken_for_the_records(kind, values):
    for type in (of("any", nullable=True), of("array", item=of("any"), nullable=True)):
        assert Read(kind, written(kind, type, values), type).values == values


def test_timestamps_compare_alike():
    type = record(at=of("timestamp"))
    spellings = [CBORTag(0, "2026-03-01T13:00:00+01:00"), CBORTag(1, 1772366400), CBORTag(1, 1772366400.0)]
    for at in [*spellings, "2026-03-01T12:00:00Z", 1772366400000]:
        assert repr(CborCodec(type, None, OPTIONS).decode(cbor2.dumps({"at": at}))) == repr({"at": NOON})
    stamps = [msgpack.packb({"at": msgpack.Timestamp(1772366400, nanos)}) for nanos in (0, 1)]
    read = Read(MessagePackCodec, b"".join(stamps))
    assert (read.type, read.values[0], read.reasons) == (type, {"at": NOON}, [])
    assert read.values[1]["at"].isoformat() == "2026-03-01T12:00:00.000000001+00:00"


def test_what_events_lack_is_kept_with_a_warning():
    read = Read(CborCodec, cbor2.dumps({-2: CBORTag(999, ["x"]), b"u": cbor2.undefined}))
    assert read.values == [{"-2": ["x"], "u": None}]
    assert [each.split(" has ")[0] for each in read.warnings[1:]] == ["the tag 999", "`undefined`"]
    assert "keys of a map" in read.warnings[0]
    read = Read(MessagePackCodec, msgpack.packb({"e": msgpack.ExtType(5, b"\x90")}))
    assert (read.values, read.warnings[0][:15]) == ([{"e": b"\x90"}], "the extension 5")


@pytest.mark.parametrize(
    ("kind", "payload", "reason"),
    [
        (CborCodec, "", "ends too early"),
        (CborCodec, "a1616163ff", "ends too early"),
        (CborCodec, "9b00ffffffffffffff01", "declares a length"),
        (CborCodec, "5b00ffffffffffffff01", "declares a length"),
        (CborCodec, "0101", "more bytes after its end"),
        (CborCodec, "81" * 101 + "01", "nested more than"),
        (CborCodec, "81" * 100_000, "nested more than"),
        (CborCodec, "c6" * 150 + "01", "nested more than"),
        (CborCodec, "d81c81d81d00", "a reference to a shared value"),
        (CborCodec, "a2616101616102", "the same key twice"),
        (CborCodec, "a20101613102", "the same key twice"),
        (CborCodec, "a1810101", "an array or a map as a key"),
        (CborCodec, "c4821b00000000ffffffff01", "too many digits"),
        (CborCodec, "62fffe", "not valid UTF-8"),
        (CborCodec, "ff", "not valid CBOR"),
        (MessagePackCodec, "ddffffffff01", "declares a length"),
        (MessagePackCodec, "db7fffffff00", "declares a length"),
        (MessagePackCodec, "0101", "more bytes after its end"),
        (MessagePackCodec, "91" * 101 + "01", "nested more than"),
        (MessagePackCodec, "91" * 100_000, "nested more than"),
        (MessagePackCodec, "82a16101a16102", "the same key twice"),
        (MessagePackCodec, "81910101", "an array or a map as a key"),
        (MessagePackCodec, "a2fffe", "not valid UTF-8"),
        (MessagePackCodec, "c1", "not valid MessagePack"),
    ],
    ids=lambda each: str(each)[-20:],
)
def test_bad_payloads(kind, payload, reason):
    with pytest.raises(InvalidEventError, match=reason):
        kind(of("any"), None, OPTIONS).decode(bytes.fromhex(payload))


def native(name):
    schema = load_schema("reading.native", lambda path: f"\ufeff{name.lower()}\r\n".encode())
    return event_type(schema), schema


@pytest.mark.parametrize(
    ("name", "value", "payload"),
    [
        ("STRING", "é", "c3a9"),
        ("NUMERIC_STRING", Decimal("-3.10"), "2d332e3130"),
        ("INT8", -2, "fe"),
        ("INT16", 258, "0201"),
        ("INT32", 258, "02010000"),
        ("INT64", 258, "0201000000000000"),
        ("FLOAT", 1.5, "0000c03f"),
        ("DOUBLE", 1.5, "000000000000f83f"),
    ],
)
def test_native_types(name, value, payload):
    type, schema = native(name)
    codec = NativeCodec(type, schema, OPTIONS)
    assert (codec.encode(value).hex(), codec.decode(bytes.fromhex(payload))) == (payload, value)
    assert (
        Read(NativeCodec, written(NativeCodec, type, [value] * 3, schema), type, schema).values == [value] * 3
    )


def test_what_does_not_fit_a_native_type():
    assert Read(NativeCodec, b"\1\0\2", *native("INT16")).reasons == [
        "2: INT16 takes 2 bytes, and there are 1"
    ]
    assert "no number" in Read(NativeCodec, b"1\r\n\r\nIvo", *native("NUMERIC_STRING")).reasons[0]
    for name, values, data in [("INT8", [128, 1], b"\1"), ("STRING", ["a\nb", ""], b"\n")]:
        (type, schema), rejects = native(name), []
        assert written(NativeCodec, type, values, schema, rejects) == data
        assert [each.payload for each in rejects] == values[:1]
    with pytest.raises(InputError, match="must be one of STRING"):
        event_type(Schema(Language.NATIVE, "INT128"))
    with pytest.raises(InputError, match="one text or number"):
        derive(record(), Language.NATIVE, "event")


def test_raw_passes_whole():
    read = Read(RawCodec, b"\xde\xad\n\xbe\xef")
    view = written(JsonLinesCodec, RAW, read.values)
    assert view == b'{"payload":"3q0Kvu8="}\n'
    back = Read(JsonLinesCodec, view)
    assert written(RawCodec, back.type, back.values) == b"\xde\xad\n\xbe\xef"
    with pytest.raises(ConfigError, match="RAW has no structure"):
        RawCodec(record(id=of("int64")), None, OPTIONS)
