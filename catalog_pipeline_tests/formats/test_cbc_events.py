import json
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pynimcodec.cbc import create_message

from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline_tests.formats.binary import cbc, codec_of, field, read_all

SEEDED = settings(derandomize=True, deadline=None, database=None)
MILLI = {"encalc": "v*1000", "decalc": "v/1000"}
ABC = {"0": "A", "1": "B", "2": "C"}
BYTE = field("x", "uint", 8)
LOC = field(
    "loc",
    "struct",
    optional=True,
    fields=[field("lat", "int", 18, **MILLI), field("lon", "int", 19, encalc="v*1000")],
)
VECTORS = [
    ([field("a", "uint", 4), field("b", "int", 12)], None, {"a": 1, "b": -2}, "1ffe", "87ff"),
    (
        [field("secOfDay", "uint", 17), LOC, field("counter", "uint", 16, optional=True)],
        49152,
        {"secOfDay": 86399, "loc": {"lat": 51.5, "lon": -0.125}},
        "c000a8bfcc92cfff06",
        "0003fe8acd24cc1ffe",
    ),
    (
        [
            field("mode", "enum", 2, enum={"0": "OFF", "1": "ON", "2": "AUTO"}),
            field("name", "string", 10, fixed=False),
        ],
        None,
        {"mode": "AUTO", "name": "Hi"},
        "80921a40",
        "40404869",
    ),
    (
        [field("code", "string", 4, fixed=True), field("n", "uint", 8)],
        None,
        {"code": "AB", "n": 1},
        "4142202001",
        "4142000080",
    ),
    (
        [
            field("ok", "bool"),
            field("flags", "bitmask", 3, enum=ABC),
            field("blob", "data", 4),
            field("xs", "array", 5, fields=[BYTE]),
        ],
        None,
        {"ok": True, "flags": ["A", "B"], "blob": b"\xde\xad", "xs": [1, 2, 3]},
        "b02dead030102030",
        None,
    ),
]
EVERY_TYPE = [
    field("ok", "bool", optional=True),
    field("n", "int", 37),
    field("f", "float", 32),
    field("mode", "enum", 2, enum=ABC),
    field("flags", "bitmask", 5, enum=ABC),
    field("text", "string", 300),
    field("by", "bitmaskarray", 3, enum=ABC, fields=[BYTE, field("y", "int", 3)]),
    field("rows", "array", 3, fields=[BYTE, field("y", "uint", 2, optional=True)]),
]
ROW = st.fixed_dictionaries({"x": st.integers(0, 255), "y": st.integers(0, 3)})
TWO = {
    "messages": [
        {"name": "Up", "messageKey": 1, "fields": [BYTE]},
        {"name": "Down", "messageKey": 2, "fields": [field("s", "string", 9)]},
    ]
}


@pytest.mark.parametrize(
    ("fields", "key", "value", "dialect", "wire"),
    [
        (*each[:3], *pair)
        for each in VECTORS
        for pair in zip(("viasat", "maps"), each[3:], strict=True)
        if pair[1]
    ],
)
def test_known_bytes(fields, key, value, dialect, wire):
    codec = codec_of(cbc(*fields, dialect=dialect, messageKey=key))
    assert codec.encode(value).hex() == wire
    assert read_all(codec, bytes.fromhex(wire) * 3) == ([value] * 3, [])


@settings(SEEDED, max_examples=50)
@given(
    st.fixed_dictionaries(
        {
            "n": st.integers(-(2**36), 2**36 - 1),
            "f": st.integers(-999, 999).map(lambda n: n / 8),
            "mode": st.sampled_from("ABC"),
            "flags": st.sets(st.sampled_from("ABC")).map(sorted),
            "text": st.integers(1, 300).map(lambda n: "x" * n),
            "by": st.fixed_dictionaries(
                {"A": st.tuples(ROW).map(list)}, optional={"C": st.tuples(ROW).map(list)}
            ),
            "rows": st.lists(ROW | st.just({"x": 7}), min_size=1, max_size=3),
        },
        optional={"ok": st.booleans()},
    )
)
def test_pynimcodec_agrees(value):
    oracle = create_message(
        {"name": "Ping", "direction": "UPLINK", "messageKey": 49152, "fields": deepcopy(EVERY_TYPE)}
    )
    codec = codec_of(cbc(*EVERY_TYPE, messageKey=49152))
    value["by"] = dict(sorted(value["by"].items()))  # it writes the rows in the order given
    theirs = oracle.encode({"name": "Ping", "value": value}, nim=True)
    assert codec.decode(theirs) == value
    assert read_all(codec, theirs * 2 + codec.encode(value) * 2) == ([value] * 4, [])
    assert oracle.decode(codec.encode(value), nim=True)["value"] == value


def test_what_the_peers_get_wrong_survives():
    codec = codec_of(
        cbc(field("xs", "array", 4, fields=[BYTE]), field("s", "string", 4), field("big", "uint", 64))
    )
    for value in ({"xs": [], "s": "éé", "big": 2**64 - 1}, {"xs": [1, 2], "s": "", "big": 0}):
        assert codec.decode(codec.encode(value)) == value


def test_maps_has_lists_aligned_data_and_named_numbers():
    items = [field(f"a{n}", "uint", 4) for n in range(2)]
    fields = [field("xs", "struct", fields=items), field("m", "bitmask", 2), field("e", "uint", 2, enum=ABC)]
    codec = codec_of(cbc(*fields, field("d", "data", 16), dialect="maps", messageKey=0))
    value = {"xs": [1, 2], "m": 1, "e": "C", "d": b"\x01\x02"}
    assert (codec.encode(value).hex(), codec.decode(bytes.fromhex("84900102"))) == ("84900102", value)


@pytest.mark.parametrize(
    ("definition", "value", "reason"),
    [
        (field("f", "uint", 4), 16, "must be 0 to 15"),
        (field("f", "int", 4), -9, "must be -8 to 7"),
        (field("f", "int", 8, min=-3, max=3), 4, "must be -3 to 3"),
        (field("f", "int", 18, **MILLI), 200.0, "once scaled"),
        (field("f", "int", 18, **MILLI), 51.5004, "between two steps"),
        (field("f", "int", 18, **MILLI), float("nan"), "not a finite number"),
        (field("f", "uint", 32, encalc="v/1000"), 1_772_346_600_001, "between two steps"),
        (field("f", "string", 3), "éé", "at most 3 bytes"),
        (field("f", "string", 3, fixed=True), "a ", "would be lost"),
        (field("f", "data", 3, fixed=True), b"a", "exactly 3 bytes"),
        (field("f", "array", 1, fields=[BYTE]), [1, 2], "at most 1 rows"),
        (field("f", "bitmask", 3, enum=ABC), ["A", "A"], "same flag twice"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_field(definition, value, reason):
    with pytest.raises(InvalidEventError, match=rf"^in\.f: .*{reason}"):
        codec_of(cbc(field("in", "struct", fields=[definition]))).encode({"in": {"f": value}})


@pytest.mark.parametrize(
    ("encalc", "value", "back"),
    [
        ("v*1000", 1.005, 1.005),
        ("v*10", 0.1 + 0.2, 0.3),
        ("v*10", 51.29999923706055, 51.3),
        ("round(v*10)", 1.26, 1.3),
        ("v*3", 1 / 3, 1 / 3),
    ],
)
def test_only_float_noise_is_rounded_unless_the_schema_says_so(encalc, value, back):
    codec = codec_of(cbc(field("f", "int", 16, encalc=encalc)))
    assert codec.decode(codec.encode({"f": value})) == {"f": back}


def test_a_timestamp_is_a_scaled_epoch():
    seconds = field("at", "uint", 32, encalc="v/1000", decalc="v*1000")
    payload = (1_772_346_600).to_bytes(4)
    assert codec_of(cbc(seconds)).decode(payload) == {"at": 1_772_346_600_000}
    codec, value = (
        codec_of(cbc(seconds | {"timestamp": True})),
        {"at": datetime(2026, 3, 1, 6, 30, tzinfo=UTC)},
    )
    assert (codec.decode(payload), codec.encode(value)) == (value, payload)


def test_several_messages_are_told_apart_by_key():
    schema, content = Schema(Language.CBC, json.dumps(TWO)), bytes.fromhex("000107 00020141 000108")
    with pytest.raises(ConfigError, match="from Up, Down"):
        codec_of(schema)
    values, [reject] = read_all(codec_of(replace(schema, message="Up")), content)
    assert (values, reject.position, reject.payload.hex()) == ([{"x": 7}, {"x": 8}], 2, "00020141")
    every = codec_of(replace(schema, message="*"))
    values, _ = read_all(every, content)
    assert values[1] == {"Down": {"s": "A"}}
    assert b"".join(map(every.encode, values)) == content
    with pytest.raises(InputError, match="record 4: its key is not"):
        read_all(every, content + b"\0\3")


@pytest.mark.parametrize(
    ("wire", "message"),
    [
        ("", "e: the message is cut short"),
        ("0080", "s: the message is cut short"),
        ("3fffff", "s: its length is above"),
        ("000000", "bytes follow"),
        ("0001", "the padding"),
        ("c000", "e: has a number"),
    ],
)
def test_a_bad_payload_names_its_fault(wire, message):
    with pytest.raises(InvalidEventError, match=f"^{message}"):
        codec_of(cbc(field("e", "enum", 2, enum=ABC), field("s", "string", 4))).decode(bytes.fromhex(wire))


def test_a_long_file_is_streamed_and_an_endless_message_refused():
    blob = field("d", "data", 30_000, fixed=True)
    assert len(read_all(codec_of(cbc(blob)), bytes(30_000 * 100))[0]) == 100
    with pytest.raises(InputError, match="record 1: xs: the message has more than 256 KiB"):
        read_all(codec_of(cbc(field("xs", "array", 100, fixed=True, fields=[blob]))), bytes(30_000 * 100))


@settings(SEEDED, max_examples=150)
@given(
    st.sampled_from([each[0] for each in VECTORS[:4]]),
    st.sampled_from(["viasat", "maps"]),
    st.binary(max_size=12),
)
def test_any_bytes_are_refused_or_encode_back_the_same(fields, dialect, content):
    codec = codec_of(cbc(*fields, dialect=dialect))
    try:
        values, rejects = read_all(codec, content)
    except InputError:
        return
    assert [codec.decode(codec.encode(value)) for value in values] == values
    assert rejects or b"".join(map(codec.encode, values)) == content


@SEEDED
@given(st.binary(min_size=10, max_size=40).map(lambda raw: raw[:13] + bytes(2) + raw[13:]))
def test_any_bytes_of_every_type_give_events_or_a_clear_error(content):
    codec = codec_of(cbc(*EVERY_TYPE))
    try:
        values, rejects = read_all(codec, content)
    except InputError as error:
        values, rejects = [], [error]
    assert values or rejects
