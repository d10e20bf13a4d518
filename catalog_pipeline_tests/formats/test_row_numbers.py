"""The contract of `Chunk.rows`, over the same records in every format.

Each value spells out where it lies: `3/orders0/lines1=sku` is in record 3, in the second line of its first
order. So a chunk's numbers can be checked against its own text, without knowing the format's paths.
"""

import csv
import io
import json
import random
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import cbor2
import fastavro
import msgpack
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from catalog_pipeline.crawl.batches import to_chunks
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.formats.json import cursor, stream
from catalog_pipeline.formats.registry import get_format, reader_class, scanned_formats
from catalog_pipeline.formats.row_numbers import CONTINUED, NO_ITEM, OUTSIDE
from catalog_pipeline.formats.tree import packed_cutter, packed_stretches
from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.formats.xml.runs import XmlRun
from catalog_pipeline.model.paths import DOCUMENT
from catalog_pipeline_tests.formats.binary import PROTO3, cbc, field, proto
from catalog_pipeline_tests.formats.protos import delimited, message_class
from catalog_pipeline_tests.formats.trees import OPTIONS


def person(number):
    """No list has just one item, which XML cannot tell from a plain member."""
    dice = random.Random(number)

    def places(outer, name):
        return [f"{outer}/{name}{at}" for at in range(dice.choice([0, 2, 3]))]

    def members(place, required, optional):
        own = {required: f"{place}={required}"}
        return own | dice.choice([{}, {optional: None}, {optional: f"{place}={optional}"}])

    def order(place):
        lines = [members(line, "sku", "gift") for line in places(place, "lines")]
        return members(place, "ref", "memo") | {"lines": lines}

    return members(number, "id", "note") | {
        "home": {"city": f"{number}=city"},
        "tags": [f"{place}=tag" for place in places(number, "tags")],
        "orders": [order(place) for place in places(number, "orders")],
        "extra": {f"{place}=key": f"{place}=value" for place in places(number, "extra")},
    }


PEOPLE = [person(number) for number in range(14)]


def texts_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for each in value for text in texts_in(each)]
    return [value] if isinstance(value, str) and "=" in value else []


def check(chunks, data, whole_items=True):
    """Assert that each value of the data is numbered as its text says."""
    first, seen = 0, []
    for chunk in chunks:
        numbered = {path: chunk.rows(path) for path in chunk.leaves()}
        places = {}
        for path, rows in numbered.items():
            texts = chunk.column(path).to_pylist()
            for text, record, item in zip(texts, rows.records, rows.items, strict=True):
                assert (record == OUTSIDE) == (path[0] == DOCUMENT)
                assert record == OUTSIDE or CONTINUED <= record < chunk.records
                if text and "=" in text and text[0].isdigit():
                    seen.append(text)
                    place = text.partition("=")[0]
                    assert str(first + record) == place.partition("/")[0], text
                    while item != NO_ITEM:
                        assert "/" in place, text
                        assert places.setdefault(item, place) == place or not whole_items, text
                        item, place = rows.parents[item], place.rpartition("/")[0]
                    assert "/" not in place or not whole_items, text
        assert len(set(places.values())) == len(places) or not whole_items
        first += chunk.records
    assert sorted(seen) == sorted(texts_in(data))


def with_entries(record):
    """Formats that have no maps hold a list of pairs."""
    return record | {"extra": [{"left": key, "right": value} for key, value in record["extra"].items()]}


def element(tag, value):
    """`sku` and `id` are attributes."""
    made = ElementTree.Element(tag)
    if not isinstance(value, dict):
        made.text = value
        return made
    for key, member in value.items():
        if key in ("sku", "id"):
            made.set(key, member)
        else:
            made.extend(element(key, each) for each in (member if isinstance(member, list) else [member]))
    return made


def xml_text(tag, value):
    return ElementTree.tostring(element(tag, value), encoding="unicode")


def write_xml(records):
    return xml_text("people", {"title": "Export", "person": list(map(with_entries, records))}).encode()


def write_csv(records, document=json.dumps):
    out = io.StringIO()
    rows = [[each["id"], each.get("note"), document(each | {"id": "x", "note": None})] for each in records]
    csv.writer(out).writerows([["Export"], ["id", "note", "rest"], *rows, ["End of export"]])
    return out.getvalue().encode()


def avro_record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def avro_array(items):
    return {"type": "array", "items": items}


AVRO_LINE = avro_record("Line", sku="string", gift=["string", "null"])
AVRO_ORDER = avro_record("Order", ref="string", memo=["null", "int", "string"], lines=avro_array(AVRO_LINE))
AVRO = avro_record(
    "Person",
    id="string",
    note=["null", "string"],
    home=["null", avro_record("Home", city="string")],
    tags=["int", avro_array("string")],
    orders=avro_array(["int", AVRO_ORDER]),
    extra={"type": "map", "values": ["int", "string"]},
)


def write_avro(records, schema=AVRO):
    out = io.BytesIO()
    fastavro.writer(out, schema, records, sync_interval=500)
    return out.getvalue()


def arrow_table(records):
    text = pa.string()
    order = pa.struct({"ref": text, "memo": text, "lines": pa.list_(pa.struct({"sku": text, "gift": text}))})
    types = {"id": text, "note": pa.dictionary(pa.int8(), text), "home": pa.struct({"city": text})}
    types |= {"tags": pa.large_list(text), "orders": pa.list_(order), "extra": pa.map_(text, text)}
    return pa.Table.from_pylist([each | {"tags": each["tags"] or None} for each in records], pa.schema(types))


def write_parquet(records):
    out = io.BytesIO()
    pq.write_table(arrow_table(records), out, row_group_size=5)
    return out.getvalue()


def write_columns(write, records):
    """ORC has no dictionaries, and no large lists."""
    table, out = arrow_table(records), io.BytesIO()
    plain = {"note": pa.string(), "tags": pa.list_(pa.string())}
    write(table.cast(pa.schema({each.name: plain.get(each.name, each.type) for each in table.schema})), out)
    return out.getvalue()


PROTO = (
    PROTO3
    + """
message Person {
  message Home { string city = 1; }
  message Line { string sku = 1; optional string gift = 2; }
  message Order { string ref = 1; oneof aside { string memo = 2; int32 code = 3; } repeated Line lines = 4; }
  string id = 1; optional string note = 2; Home home = 3;
  repeated string tags = 4; repeated Order orders = 5; map<string, string> extra = 6;
}"""
)


def write_protobuf(records, text=PROTO, name="Person"):
    kind = message_class(text, name)
    return delimited(kind(**record) for record in records)


def cbc_text(name, optional=False):
    return field(name, "string", 40, optional=optional)


def cbc_array(name, *fields):
    return field(name, "array", 3, fields=list(fields))


CBC = [
    cbc_text("id"),
    cbc_text("note", optional=True),
    field("home", "struct", fields=[cbc_text("city")]),
    cbc_array("tags", cbc_text("tag")),
    cbc_array(
        "orders",
        cbc_text("ref"),
        cbc_text("memo", optional=True),
        cbc_array("lines", cbc_text("sku"), cbc_text("gift", optional=True)),
    ),
    cbc_array("extra", cbc_text("left"), cbc_text("right")),
]


def cbc_bits(layout, value):
    """Spell out the bits here, since pynimcodec cannot write empty or nested arrays."""
    if value is None:
        return "0"
    bits = "1" if layout.get("optional") else ""
    if isinstance(value, dict):
        return bits + "".join(cbc_bits(each, value.get(each["name"])) for each in layout["fields"])
    if isinstance(value, str):
        return bits + "".join(f"{byte:08b}" for byte in [len(value), *value.encode()])
    return bits + f"{len(value):08b}" + "".join(cbc_bits(layout, item) for item in value)


def write_cbc(records):
    messages = [f"{49152:016b}" + cbc_bits({"fields": CBC}, with_entries(record)) for record in records]
    padded = "".join(bits + "0" * (-len(bits) % 8) for bits in messages)
    return int(padded, 2).to_bytes(len(padded) // 8)


def read(name, data, size=None, schema=None, cells=None, **settings):
    options = replace(OPTIONS, settings=settings, chunk_records=size)
    reader = reader_class(name)(lambda: io.BytesIO(data), options, *filter(None, [schema]))
    return (expanded(chunk, cells or {}, options) for chunk in reader.chunks())


def wrapped(records):
    return {"source": "shop", "people": records, "pages": [1, 2]}


MAPS = {"maps": ["extra"]}
IN_WRAPPER = {"records": "people", **MAPS}
TABLE = {"header": True, "skip_rows": 1, "footer_rows": 1}
FILES = {
    "csv with json": (
        partial(write_csv, document=lambda record: json.dumps(with_entries(record))),
        {"cells": {("rest",): "json"}, **TABLE},
    ),
    "csv with xml": (
        partial(write_csv, document=lambda record: xml_text("person", with_entries(record))),
        {"cells": {("rest",): "xml"}, **TABLE},
    ),
    "json": (lambda records: json.dumps(records).encode(), MAPS),
    "json in a wrapper": (lambda records: json.dumps(wrapped(records), indent=1).encode(), IN_WRAPPER),
    "jsonl": (lambda records: "\n".join(map(json.dumps, records)).encode(), MAPS),
    "xml": (write_xml, {"records": "people.person"}),
    "avro": (write_avro, {}),
    "parquet": (write_parquet, {}),
    "orc": (partial(write_columns, pyarrow.orc.write_table), {}),
    "arrow": (partial(write_columns, pyarrow.feather.write_feather), {}),
    "protobuf": (write_protobuf, {"schema": proto(PROTO)}),
    "cbor": (lambda records: b"".join(map(cbor2.dumps, records)), MAPS),
    "cbor in a wrapper": (lambda records: cbor2.dumps(wrapped(records)), IN_WRAPPER),
    "msgpack": (msgpack.packb, MAPS),
    "cbc": (write_cbc, {"schema": cbc(*CBC, messageKey=49152)}),
}
FLOWS = {
    "dicts": lambda records: list(map(with_entries, records)),
    "arrow": arrow_table,
    "pandas": lambda records: pd.DataFrame(map(with_entries, records)),
}


def test_the_contract_covers_every_format():
    """A container's members have formats of their own, and lines of text or HL7 cannot hold these records."""
    readers = {name for name in scanned_formats() if not get_format(name).container}
    assert {case.split()[0] for case in FILES} == readers - {"log", "text", "hl7"}


@pytest.mark.parametrize("size", [None, 4])
@pytest.mark.parametrize("case", FILES)
def test_values_know_their_records_and_items(case, size):
    write, options = FILES[case]
    chunks = list(read(case.split()[0], write(PEOPLE), size, **options))
    assert size is None or len(chunks) > 3
    check(chunks, PEOPLE)


@pytest.mark.parametrize("case", FILES)
def test_replacing_values_and_keys_changes_no_number(case):
    write, options = FILES[case]
    both = (read(case.split()[0], write(PEOPLE), 9, **options) for _ in range(2))
    for kept, masked in zip(*both, strict=True):
        leaves = [path for path in masked.leaves() if path != ("rest",)]
        masked.replace({path: pa.repeat("x", len(masked.column(path))) for path in leaves})
        for path in leaves:
            assert masked.rows(path).records.tolist() == kept.rows(path).records.tolist()
            assert masked.rows(path).items.tolist() == kept.rows(path).items.tolist()


@pytest.mark.parametrize("case", FLOWS)
def test_the_data_of_a_flow(case):
    check(to_chunks(FLOWS[case](PEOPLE), replace(OPTIONS, chunk_records=4)), PEOPLE)


def test_the_fast_runs_of_xml():
    chunks = list(read("xml", write_xml(PEOPLE), 6, records="people.person"))
    assert any(isinstance(chunk.decoded, XmlRun) for chunk in chunks)
    check(chunks, PEOPLE)


def test_titles_and_footers_lie_outside():
    [chunk] = read("csv", write_csv(PEOPLE), **TABLE)
    for name in ("title", "footer"):
        rows = chunk.rows((DOCUMENT, name))
        assert (rows.records.tolist(), rows.items.tolist()) == ([OUTSIDE], [NO_ITEM])


def test_a_null_is_numbered_and_an_absent_member_has_no_value():
    [chunk] = read("jsonl", b'{"a": 1}\n{"b": [], "c": 2}\n{"a": null, "b": [null]}\n')
    assert chunk.column(("a",)).to_pylist() == ["1", None]
    assert chunk.rows(("a",)).records.tolist() == [0, 2]
    assert (chunk.rows(("b",)).records.tolist(), chunk.rows(("b",)).items.tolist()) == ([2], [0])


def test_lists_of_lists_and_of_mixed_types():
    data = [{"a": [["0/a0/a0=x", "0/a0/a1=x"], [], "0/a2=x", {"b": "0/a3=x"}]}, {"a": "1=x"}]
    check(read("json", json.dumps(data).encode()), data)
    data = [{"a": [["0/a0/a0=x", "0/a0/a1=x"], None, ["0/a2/a0=x"]]}, {"a": None}, {"a": [["2/a0/a0=x"]]}]
    check(to_chunks(pa.Table.from_pylist(data), OPTIONS), data)


def test_rows_that_are_arrays_have_no_items():
    data = [["id", "name"], *([f"{number}=id", f"{number}=name"] for number in range(5))]
    check(read("json", json.dumps(data).encode(), 2), data)


def test_the_entries_of_a_map_may_be_the_records(monkeypatch):
    monkeypatch.setattr(stream, "PIECE_SIZE", 100)
    data = {f"{number}/entry=key": {"id": f"{number}/entry=id"} for number in range(9)}
    check(read("json", json.dumps(data).encode(), records="#value", maps=[]), data)


def staff(place, depth):
    below = {"boss": staff(f"{place}/boss", depth - 1)} if depth else {}
    team = [staff(f"{place}/team{at}", depth - 1) for at in range(2 if depth else 0)]
    return {"mail": f"{place}=mail", "desk": {"room": f"{place}=room"}, "team": team, **below}


def test_each_instance_of_a_recursive_type_is_an_item():
    data = [staff(number, 2) for number in range(3)]
    desk = avro_record("Desk", room="string")
    team = avro_array(["int", "Staff"])
    schema = avro_record("Staff", mail="string", desk=desk, boss=["null", "Staff"], team=team)
    check(read("avro", write_avro(data, schema), 2), data)
    text = PROTO3 + "message Staff { string mail = 1; Desk desk = 2; Staff boss = 3; repeated Staff team = 4;"
    text += " message Desk { string room = 1; } }"
    check(read("protobuf", write_protobuf(data, text, "Staff"), 2, proto(text)), data)


def test_documents_in_list_items_and_in_other_documents():
    def cell(place):
        inner = xml_text("doc", {"a": f"{place}=a", "b": [f"{place}/b0=b", f"{place}/b1=b"]})
        return json.dumps({"xml": inner, "c": [{"d": [f"{place}/c0/d0=d"]}]})

    data = [{"docs": [cell(f"{n}/docs0"), None, f"{n}/docs2=prose", cell(f"{n}/docs3")]} for n in range(3)]
    [chunk] = to_chunks(pa.Table.from_pylist(data), OPTIONS)
    chunk = expanded(chunk, {("docs",): "json", ("docs", "xml"): "xml"}, OPTIONS)
    ends = ["=a", "/b0=b", "/b1=b", "/c0/d0=d"]
    inside = [f"{n}/docs{at}{end}" for n in range(3) for at in (0, 3) for end in ends]
    check([chunk], inside + [f"{n}/docs2=prose" for n in range(3)] * 2)  # as the cell, and as its `#text`


def test_mixed_xml_text_belongs_to_the_element_around_it():
    text = "<r><p><q>0/q0=a<b/><b/>0/q0=b</q><q>0/q1=a</q></p><p>1=a<q/>1=b</p></r>"
    check(read("xml", text.encode(), records="r.p"), ["0/q0=a", "0/q0=b", "0/q1=a", "1=a", "1=b"])


@pytest.mark.parametrize("name", ["json", "cbor", "xml"])
def test_a_record_that_is_larger_than_a_chunk_is_continued(name, monkeypatch):
    monkeypatch.setattr(stream, "PIECE_SIZE", 100)
    monkeypatch.setattr(cursor, "LONG_SIZE", 150)
    monkeypatch.setattr(packed_cutter, "BLOCK_SIZE", 100)
    monkeypatch.setattr(packed_stretches, "BLOCK_SIZE", 100)
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 100)
    data = [{"id": f"{n}=id", "a": [{"b": f"{n}/a{at}=b"} for at in range(90 // (n + 1))]} for n in range(2)]
    content, settings = {
        "json": ("\n".join(map(json.dumps, data)).encode(), {"records": "", "maps": []}),
        "cbor": (b"".join(map(cbor2.dumps, data)), {"maps": []}),
        "xml": (xml_text("r", {"p": data}).encode(), {"records": "r.p"}),
    }[name]
    chunks = list(read(name, content, **settings))
    assert any(CONTINUED in chunk.rows(path).records for chunk in chunks for path in chunk.leaves())
    check(chunks, data, whole_items=name != "xml")
