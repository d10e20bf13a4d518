"""Chunks of Protobuf and CBC files, which are cut cheaply and decoded where they are masked."""

import io
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from catalog_pipeline.crawl import crawler
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.cbc.reader import CbcReader
from catalog_pipeline.formats.protobuf.reader import ProtobufReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.binary import PROTO3, cbc, codec_of, field, proto
from catalog_pipeline_tests.formats.protos import delimited, message_class, read_delimited
from catalog_pipeline_tests.single_threaded import call_with_helpers
from catalog_pipeline_tests.support import mask, places_holding

ORDER = (
    PROTO3
    + """import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
    message Order {
      message Line { string sku = 1; optional sint32 count = 2; }
      string email = 1; Order before = 2; repeated Line lines = 3; repeated uint64 codes = 4;
      map<string, Line> spare = 5; google.protobuf.Timestamp at = 6; google.protobuf.BoolValue paid = 7;
      oneof way { string post = 8; Line pickup = 9; }
    }"""
)
Order = message_class(ORDER, "Order")
UNKNOWN = b"\xfa\x06\x06Brandl"


def reader_of(content, kind=ProtobufReader, schema=None):
    return kind(lambda: io.BytesIO(content), ReadOptions(lambda _: False), schema or proto(ORDER, "Order"))


def rewritten(reader, texts):
    """Return the columns of a file of one chunk, and its copy with one new text in each of some."""
    [chunk], out = reader.chunks(), io.BytesIO()
    columns = {".".join(path): chunk.column(path).to_pylist() for path in chunk.leaves()}
    chunk.replace(
        {tuple(name.split(".")): pa.array([text] * len(columns[name])) for name, text in texts.items()}
    )
    reader.write(iter([chunk]), out)
    return columns, out.getvalue()


def test_a_field_of_each_shape_is_shown_and_replaced_and_an_absent_one_stays_absent():
    def order(sku, count, code, seconds, paid, post):
        line = {"sku": sku, "count": count}
        return Order(
            lines=[line, {"sku": sku}],
            codes=[code],
            spare={"k": line},
            at={"seconds": seconds},
            paid={"value": paid},
            post=post,
        )

    new = {"lines.sku": "b", "lines.count": "0", "codes": "7", "spare.#value.sku": "b", "post": ""}
    new |= {"spare.#value.count": "0", "at": "1970-01-01T00:01:00Z", "paid": "false"}
    other = Order(pickup={"sku": "c"})
    columns, copy = rewritten(reader_of(delimited([order("a", -2, 2**64 - 1, 1, True, "x"), other])), new)
    assert [columns[name] for name in ("lines.count", "codes", "at", "paid", "pickup.sku")] == [
        ["-2", None],
        [str(2**64 - 1)],
        ["1970-01-01T00:00:01Z", None],
        ["true", None],
        ["c"],
    ]
    assert read_delimited(Order, copy) == [order("b", 0, 7, 60, False, ""), other]


@pytest.mark.parametrize("depth", [1, 31, 62, 63, 64, 97])
def test_an_unknown_field_is_left_out_at_any_depth(depth):
    last = first = Order()
    for _ in range(depth):
        last = last.before
    for message in (last, last.at, last.spare["k"]):
        message.MergeFromString(UNKNOWN)
    _, copy = rewritten(reader_of(delimited([first])), {})
    assert (b"Brandl" in copy, len(read_delimited(Order, copy))) == (False, 1)


@pytest.mark.parametrize(
    "text",
    [
        """edition = "2023"; message R { W w = 1; string s = 2; } extend W { string by = 10; } message W {
          int32 value = 1 [json_name = "#value", features.field_presence = IMPLICIT]; extensions 10; }""",
        """syntax = "proto3"; package google.protobuf; message R { Timestamp t = 1; string s = 2; }
          message Timestamp { int64 seconds = 1; int32 nanos = 2; string by = 10; }""",
    ],
    ids=["wrapper", "timestamp"],
)
def test_a_message_that_stands_for_one_value_carries_nothing_else_into_the_copy(text):
    _, copy = rewritten(reader_of(b"\x0c\n\n\x08\1R\6Brandl", schema=proto(text, "R")), {})
    assert copy == b"\4\n\2\x08\1"


def test_no_name_in_a_cbc_layout_becomes_code():
    name = "'\"\\{path}\nraise SystemExit#"
    flags = field(name, "bitmaskarray", 8, enum={"0": name}, fields=[field(name, "uint", 8)])
    columns, copy = rewritten(reader_of(b"\1\7", CbcReader, cbc(flags)), {})
    assert (list(columns.values()), copy) == ([["7"]], b"\1\7")


def test_a_damaged_record_is_reported_before_the_broken_end_that_follows():
    with pytest.raises(InputError, match="record 2: it is cut short or damaged"):
        list(reader_of(delimited([Order(email="a")]) + b"\2\n\x09" + b"\x7f").chunks())


@pytest.mark.parametrize(
    ("scale", "code", "shown", "new", "new_code"),
    [
        ({"encalc": "(v+90)*7.5"}, 3, "-89.6", "0.3", 677),
        ({"encalc": "v*2", "decalc": "round(v/2)"}, 5, "2", "1.25", 2),
        ({"encalc": "v**2", "decalc": "v**0.5"}, 9, "3.0", "5", 25),
        (
            {"encalc": "v/500", "timestamp": True},
            3,
            "1970-01-01T00:00:01.500000+00:00",
            "1970-01-01T00:01",
            120,
        ),
    ],
)
def test_a_scaled_number_is_exact_both_ways(scale, code, shown, new, new_code):
    reader = reader_of(code.to_bytes(2), CbcReader, cbc(field("n", "uint", 16, **scale)))
    assert rewritten(reader, {"n": new}) == ({"n": [shown]}, new_code.to_bytes(2))


@pytest.mark.skipif(sys.platform != "linux", reason="processes share a file on Linux only")
@pytest.mark.slow
def test_helpers_write_the_same_copies_and_give_the_same_warnings(monkeypatch):
    emails = [f"planted{number}@example.org" for number in range(26_000)]
    layout = cbc(field("on", "bool"), field("email", "string", 40, optional=True))
    encode = codec_of(layout).encode
    orders = [Order(email=email) for email in emails] + [Order.FromString(UNKNOWN)]
    files = {"order.proto": ORDER, "order.pb": delimited(orders), "ping.cbc.json": layout.text}
    alone = mask(files | {"ping.cbc": b"".join(encode({"on": True, "email": each}) for each in emails)}, "a")
    monkeypatch.setattr(crawler, "SHARED_BYTES", 0)
    monkeypatch.setattr(helper_processes, "PROCESSES", 3)
    shared = call_with_helpers(mask, {}, "b")
    assert (shared["copies"], shared["warnings"], shared["problems"]) == (
        alone["copies"],
        alone["warnings"],
        [],
    )
    assert "the schema lacks" in str(shared["warnings"])
    for name in ("order.pb", "ping.cbc"):
        assert Path("b", name).read_bytes() == Path("a", name).read_bytes()
    assert not places_holding("planted", "b") + places_holding("Brandl", "b")
