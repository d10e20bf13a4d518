from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import derive
from catalog_pipeline_tests.formats.binary import PROTO3, codec_of, proto, read_all
from catalog_pipeline_tests.formats.protos import delimited, message_class, read_delimited
from catalog_pipeline_tests.support import run_command, write

SEEDED = settings(derandomize=True, deadline=None, database=None)
AT = datetime(1969, 3, 1, 6, 30, 0, 250_000, UTC)
TEXT = EventType(Kind.STRING)
VAN = (
    PROTO3
    + """import "google/protobuf/timestamp.proto"; import "google/protobuf/struct.proto";
    message Van {
      enum State { PARKED = 0; MOVING = 1; }
      string plate = 1; uint32 load = 2; State state = 3; optional int64 seen = 4; repeated sint32 legs = 5;
      google.protobuf.Timestamp at = 6; map<int32, string> stops = 7; Van towed = 8; uint64 serial = 9;
      oneof fuel { float litres = 10; bytes cell = 11; }
      google.protobuf.Value extra = 12;
    }"""
)
DEFAULTS = {"plate": "", "load": 0, "state": "PARKED", "legs": [], "stops": {}, "serial": 0}
Van = message_class(VAN, "Van")


def record(**members):
    return EventType(Kind.RECORD, members=members)


def array(item, nullable=False):
    return EventType(Kind.ARRAY, nullable, item=item)


def derived(type):
    return codec_of(derive(type, Language.PROTOBUF, "Event"))


@pytest.fixture
def codec():
    return codec_of(proto(VAN))


def test_googles_library_and_ours_read_each_other(codec):
    theirs = Van(
        plate="K-1", state=1, seen=0, legs=[-1], at=AT, stops={7: "x"}, serial=2**64 - 1, cell=b"\xff"
    )
    theirs.towed.at = AT
    theirs.extra.struct_value["a"] = [1, None, "x"]
    ours = {"plate": "K-1", "load": 0, "state": "MOVING", "seen": 0, "legs": [-1], "at": AT}
    ours |= {
        "stops": {"7": "x"},
        "towed": DEFAULTS | {"at": AT},
        "serial": Decimal(2**64 - 1),
        "cell": b"\xff",
    }
    ours |= {"extra": {"a": [1, None, "x"]}}
    assert codec.decode(theirs.SerializeToString()) == ours
    assert Van.FromString(codec.encode(ours)) == theirs


def test_defaults_are_values_and_a_timestamp_fits_an_int64(codec):
    assert codec.decode(b"") == DEFAULTS
    assert Van.FromString(codec.encode({"seen": AT})).seen == AT.timestamp() * 1000


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"load": -1}, "load: is out of the range of uint32"),
        ({"plate": None}, "plate: is null"),
        ({"plate": "\ud800"}, "plate: "),
        ({"legs": None}, "legs: is null"),
        ({"legs": [1, None]}, "legs: has a null item"),
        ({"stops": {"07": "x"}}, "stops.#key: is no int32"),
        ({"litres": 1.0, "cell": b""}, "cell: cannot be set together with litres"),
        ({"towed": {"towed": {"load": "7"}}}, "towed.towed.load: expected int64"),
        ({"towed": {"wheels": 4}}, "towed: must be an object with only the fields of Van"),
        ({"extra": 2**53 + 1}, "extra: holds a value"),
    ],
)
def test_what_protobuf_cannot_hold_is_refused_by_field(codec, value, message):
    with pytest.raises(InvalidEventError, match=f"^{message}"):
        codec.encode(value)


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        (b"\x42\x03\xf8\x06\x01", "towed: has the field number 111"),
        (b"\x18\x09", "state: has a number that its enum lacks"),
        (b"\x08\x01", "plate: has a value of another type"),
        (Van(at={"nanos": -1}).SerializeToString(), "at: is no valid Timestamp"),
        (b"\x0a\x05ab", "it is cut short"),
        (b"\x0a\x01\xff", "a string is not valid UTF-8"),
    ],
)
def test_nothing_in_a_payload_is_dropped_silently(codec, payload, message):
    with pytest.raises(InvalidEventError, match=f"^{message}"):
        codec.decode(payload)


def test_proto2_has_required_fields_and_extensions():
    text = "message A { required int32 n = 1; extensions 9; } extend A { optional string note = 9; }"
    codec = codec_of(proto('syntax = "proto2";' + text))
    assert codec.decode(codec.encode({"n": 0, "[note]": "x"})) == {"n": 0, "[note]": "x"}
    with pytest.raises(InvalidEventError, match="n: is required"):
        codec.decode(b"")


def test_deep_nesting_is_refused_both_ways(codec):
    value = {}
    for _ in range(150):
        value = {"towed": value}
    payload = b""
    for _ in range(5000):
        payload = b"\x42" + codec.frame([payload])
    for attempt in (lambda: codec.encode(value), lambda: codec.decode(payload)):
        with pytest.raises(InvalidEventError, match="nested more than 100"):
            attempt()


def test_a_bad_message_in_a_file_costs_only_itself(codec):
    values, [reject] = read_all(codec, delimited([Van(plate="a" * 200), Van(state=9), Van()]))
    assert values == [DEFAULTS | {"plate": "a" * 200}, DEFAULTS]
    assert (reject.position, reject.payload) == (2, b"\x18\x09")


@pytest.mark.parametrize(
    ("tail", "cause"), [(b"\x09ab", "cut short"), (b"\x80", "cut short"), (b"\xff" * 9, "64 MiB")]
)
def test_a_file_that_cannot_be_read_on_names_the_record(codec, tail, cause):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        read_all(codec, delimited([Van(load=1)]) + tail)


def test_a_file_of_one_bare_message_is_read_as_that(codec):
    assert read_all(codec, Van(plate="K-1", load=3).SerializeToString())[0] == [
        DEFAULTS | {"plate": "K-1", "load": 3}
    ]
    assert "read as one message" in codec.warnings[0]


@SEEDED
@given(content=st.binary(max_size=30))
def test_any_bytes_give_events_or_a_clear_error(content):
    codec = codec_of(proto(VAN))
    try:
        values, _ = read_all(codec, content)
    except InputError:
        return
    assert [repr(codec.decode(codec.encode(value))) for value in values] == list(map(repr, values))


def test_the_eleven_types_survive_a_derived_schema():
    values = {"string": "é", "int32": -(2**31), "int64": 2**63 - 1, "float32": 0.5, "float64": 0.1}
    values |= {"boolean": False, "bytes": b"\0", "timestamp": AT}
    members = {name: EventType(Kind(name)) for name in values}
    members |= {
        "enum": EventType(Kind.ENUM, symbols=("ON", "OFF")),
        "array": array(TEXT),
        "record": record(a=TEXT),
    }
    values |= {"enum": "OFF", "array": ["", "x"], "record": {"a": ""}}
    codec = derived(record(**members))
    assert codec.decode(codec.encode(values)) == values
    assert [each.kind for each in codec.type.members.values()] == [each.kind for each in members.values()]
    optional = derived(record(**{name: replace(each, nullable=True) for name, each in members.items()}))
    assert optional.decode(optional.encode(values)) == values
    assert optional.decode(optional.encode(dict.fromkeys(values))) == {}


@pytest.mark.parametrize(
    ("type", "value"),
    [
        (record(a=array(TEXT, nullable=True)), {"a": []}),
        (record(a=array(array(TEXT))), {"a": [[], ["x"]]}),
        (record(a=EventType(Kind.MAP, item=array(record(b=TEXT)))), {"a": {"k": [{"b": "x"}], "": []}}),
        (record(a=EventType(Kind.ENUM, symbols=("in progress", "a", "A"))), {"a": "in progress"}),
        (record(Event=record(), A=record(A=record())), {"Event": {}, "A": {"A": {}}}),
        (record(a=EventType(Kind.ANY, True)), {"a": [1, 1.5, "x", None, {"b": True}]}),
        (array(TEXT), ["x"]),
        (replace(TEXT, nullable=True), None),
    ],
)
def test_shapes_that_protobuf_lacks_survive_too(type, value):
    codec = derived(type)
    assert codec.decode(codec.encode(value)) == value


@settings(SEEDED, max_examples=40)
@given(
    st.sets(st.text('aA_ 1é"\\#\n', min_size=1, max_size=3) | st.sampled_from(["message", "map"]), max_size=8)
)
def test_any_names_come_back_as_they_were(names):
    value = {name: {name: name} for name in sorted(names)}
    codec = derived(record(**{name: record(**{name: TEXT}) for name in value}))
    assert codec.decode(codec.encode(value)) == value


def test_convert_writes_a_file_and_schema_that_googles_library_reads(capsys):
    write(".", {"in.jsonl": '{"first name": "Ada", "n": 0, "tags": ["a"]}\n{"first name": "", "tags": []}\n'})
    assert run_command(capsys, "convert", "in.jsonl", "out.pb").code == 0
    kind = message_class(Path("out.proto").read_text(), "Event")
    assert read_delimited(kind, Path("out.pb").read_bytes()) == [
        kind(first_name="Ada", n=0, tags=["a"]),
        kind(),
    ]
    assert run_command(capsys, "convert", "out.pb", "back.jsonl", "--schema", "out.proto").code == 0
    assert (
        Path("back.jsonl").read_text()
        == '{"first name":"Ada","n":0,"tags":["a"]}\n{"first name":"","tags":[]}\n'
    )
