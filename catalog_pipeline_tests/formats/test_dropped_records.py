"""A copy that loses records is the file that its writer would have made of the others."""

import io
import json
from dataclasses import replace
from functools import cache, partial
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

from catalog_pipeline.crawl.batches import masked
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.base import NULL, Chunk
from catalog_pipeline.formats.csv import reader as csv_reader
from catalog_pipeline.formats.json import cursor, stream
from catalog_pipeline.formats.record_filter import RecordFilter
from catalog_pipeline.formats.registry import reader_class
from catalog_pipeline.formats.stated_counts import restated
from catalog_pipeline.formats.tree import packed_cutter, packed_stretches
from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.binary import PROTO3, cbc, field, proto
from catalog_pipeline_tests.formats.dropping import CHOICES, COUNT, keeping, kept, thinned
from catalog_pipeline_tests.formats.protos import delimited, message_class
from catalog_pipeline_tests.formats.trees import OPTIONS, mask

RECORDS = [{"id": f"k{n:02}", "name": f"name{n:02}"} for n in range(COUNT)]
PROTO = PROTO3 + "message Person { string id = 1; string name = 2; }"
TEXTS = pa.schema({"id": pa.string(), "name": pa.string()})
MAP = {"records": "#value", "maps": []}


def text(template, head="", between="", tail="", encoding="utf-8"):
    return lambda records: (head + between.join(template % each for each in records) + tail).encode(encoding)


def dumped(shape=list, **options):
    return lambda records: json.dumps(shape(records), **options).encode()


def wrapped(records):
    return {"source": "shop", "people": records, "pages": [1, 2]}


def hl7(records):
    message = text("MSH|^~\\&|A|B|C|D|20260101||ADT^A01|1|P|2.5\rZID|%(id)s\rZNA|%(name)s\r")
    return b"BHS|^~\\&|A\r" + message(records) + b"BTS|%d\r" % len(records)


def arrow(write, schema=TEXTS, **options):
    def written(records):
        write(pa.Table.from_pylist(records, TEXTS).cast(schema), out := io.BytesIO(), **options)
        return out.getvalue()

    return written


def avro(records):
    fields = [{"name": name, "type": ["null", "string"]} for name in TEXTS.names]
    schema = {"type": "record", "name": "Person", "fields": fields}
    fastavro.writer(out := io.BytesIO(), schema, records, sync_interval=30)
    return out.getvalue()


@cache
def person_class():
    return message_class(PROTO, "Person")


def rows_by(read):
    return lambda data: read(io.BytesIO(data)).to_pylist()


def elements(data):
    return [
        (each.tag, each.attrib, (each.text or "").strip()) for each in ElementTree.fromstring(data).iter()
    ]


LINE = '{"id": "%(id)s", "name": "%(name)s"}'
VIEWS = pa.schema({"id": pa.string_view(), "name": pa.dictionary(pa.int8(), pa.string())})
CODED = pa.schema({"id": pa.dictionary(pa.int8(), pa.string()), "name": pa.string()})
PERSON = '\n  <a:person id="%(id)s"><name>%(name)s</name></a:person>'
# Each has its writer, a reader unless the very bytes must agree, the masked field, and the settings.
FILES = {
    "csv": (text("%(id)s,%(name)s\n", "id,name\n"), bytes, "name", {}),
    "csv with notes": (
        text(
            '"%(id)s\r\nx";%(name)s\r\n',
            'A 5" title\r\n\r\nid;name\r\n',
            tail="\r\nEnd\r\n",
            encoding="utf-16",
        ),
        bytes,
        "name",
        {"skip_rows": 2, "footer_rows": 1, "header": True, "delimiter": ";"},
    ),
    "csv without a last line end": (text("\n%(id)s,%(name)s", "id,name"), bytes.split, "name", {}),
    "json": (dumped(), bytes, "name", {}),
    "json with indents": (dumped(wrapped, indent=2), json.loads, "name", {"records": "people"}),
    "json as a map": (dumped(lambda rows: {each["id"]: each for each in rows}), bytes, "#value.name", MAP),
    "json as rows": (
        dumped(lambda rows: [["id", "name"], *([*e.values()] for e in rows)]),
        bytes,
        "name",
        {},
    ),
    "jsonl": (text(LINE + "\n"), bytes, "name", {}),
    "jsonl with separators": (text("\x1e" + LINE + "\r\n"), bytes, "name", {}),
    "xml": (
        text(PERSON, '<all xmlns:a="urn:a"><title>Export</title>', tail="\n<end/></all>"),
        elements,
        "name",
        {"records": "all.person"},
    ),
    "log": (text("%(id)s saw %(name)s\r\n"), bytes, None, {}),
    "hl7": (hl7, bytes, None, {}),
    "avro": (avro, lambda data: list(fastavro.reader(io.BytesIO(data))), "name", {}),
    "parquet": (arrow(pq.write_table, CODED, row_group_size=4), rows_by(pq.read_table), "name", {}),
    "orc": (arrow(pyarrow.orc.write_table), rows_by(pyarrow.orc.read_table), "name", {}),
    "arrow": (
        arrow(pyarrow.feather.write_feather, VIEWS, compression="uncompressed"),
        rows_by(pyarrow.feather.read_table),
        "name",
        {},
    ),
    "protobuf": (
        lambda records: delimited(person_class()(**each) for each in records),
        bytes,
        "name",
        {"schema": proto(PROTO)},
    ),
    "cbc": (
        text("\xc0\0\3%(id)s\6%(name)s", encoding="latin-1"),
        bytes,
        "name",
        {"schema": cbc(field("id", "string", 9), field("name", "string", 9), messageKey=49152)},
    ),
    "cbor": (lambda records: b"".join(map(cbor2.dumps, records)), bytes, "name", {}),
    "cbor in a wrapper": (
        lambda records: cbor2.dumps(wrapped(records)),
        bytes,
        "name",
        {"records": "people"},
    ),
    "msgpack": (msgpack.packb, bytes, "name", {}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_copy_holds_exactly_the_other_records(name):
    write, read, path, settings = FILES[name]
    news = [each | {"name": each["name"].upper()} for each in RECORDS] if path else RECORDS
    for size in (None, 1, 4):
        for dropped in CHOICES.values():
            copy = thinned(name.split()[0], write(RECORDS), dropped, {path: str.upper}, size, **settings)
            assert read(copy) == read(write(kept(news, dropped))), (size, dropped)
            assert not [n for n in dropped if b"k%02d" % n in copy or b"name%02d" % n in copy]


@pytest.mark.parametrize("name", ["csv", "json", "avro", "parquet", "arrow", "cbor"])
def test_a_value_can_become_a_null(name):
    write, read, path, _ = FILES[name]
    copy = thinned(name, write(RECORDS), {0}, {path: lambda old: NULL if old == "name03" else old})
    expected = [each | {"name": None} if each["id"] == "k03" else each for each in RECORDS[1:]]
    assert read(copy) == read(write(expected).replace(b",None", b","))


LONG = [each | {"notes": {"list": [f"{each['id']} {n}" for n in range(40)]}} for each in RECORDS[:3]]


def long_xml(records):
    notes = ("".join(f"<note>{note}</note>" for note in each["notes"]["list"]) for each in records)
    return "".join(["<all>", *(f"<one><list>{each}</list></one>" for each in notes), "</all>"]).encode()


@pytest.mark.parametrize("dropped", [{0}, {1}, {2}, {0, 1}, {0, 1, 2}])
@pytest.mark.parametrize(
    ("name", "write", "read", "settings"),
    [
        (
            "json",
            lambda rows: "\n".join(map(json.dumps, rows)).encode() or b"[]",
            bytes.split,
            {"records": ""},
        ),
        ("cbor", lambda rows: b"".join(map(cbor2.dumps, rows)), bytes, {}),
        ("xml", long_xml, elements, {"records": "all.one"}),
    ],
)
def test_a_record_that_spans_chunks_goes_whole(name, write, read, settings, dropped, monkeypatch):
    for module, limit in [(cursor, "LONG_SIZE"), (stream, "PIECE_SIZE"), (pieces, "PIECE_CHARACTERS")]:
        monkeypatch.setattr(module, limit, 100)
    for module in (packed_cutter, packed_stretches):
        monkeypatch.setattr(module, "BLOCK_SIZE", 100)
    assert read(thinned(name, write(LONG), dropped, **settings)) == read(write(kept(LONG, dropped)))


@pytest.mark.parametrize(
    ("name", "data", "settings", "expected"),
    [
        ("json", b'{"name": "Una"}', {"records": ""}, b"[]\n"),
        ("json", b'{"people": {"name": "Una"}, "n": 2}', {"records": "people"}, b'{"people": [], "n": 2}'),
        ("xml", b'<one id="7"><name>Una</name></one>', {"records": "one"}, b"<one></one>"),
    ],
)
def test_a_document_that_loses_its_only_record_is_still_one(name, data, settings, expected):
    assert thinned(name, data, {0}, **settings) == expected


def test_processes_share_the_chunks_of_a_file_that_loses_records(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 40_000)
    monkeypatch.setattr(helper_processes, "PROCESSES", 3)
    monkeypatch.setattr(helper_processes, "_is_single_threaded", lambda: True)
    write, dropped = FILES["csv"][0], {n for n in range(30_000) if n % 7 or 9000 < n < 20_000}
    records = [{"id": n, "name": f"name{n}"} for n in range(30_000)]
    reader, out = reader_class("csv")(partial(io.BytesIO, write(records)), OPTIONS), io.BytesIO()
    chunks = RecordFilter(keeping(dropped))(reader.chunks())
    done = helper_processes.map_shared(lambda chunk: mask(chunk, {"name": str.upper}).records, chunks)
    reader.write((chunk for chunk, _ in done), out)
    assert out.getvalue() == write([each | {"name": each["name"].upper()} for each in kept(records, dropped)])


@pytest.mark.parametrize(
    ("name", "write", "settings"),
    [
        (
            "json",
            dumped(lambda rows: {"page_size": 14, "meta": {"total": len(rows)}, "people": rows}),
            "people",
        ),
        (
            "xml",
            lambda rows: text('<p id="%(id)s"/>', f'<all count="{len(rows)}">', tail="</all>")(rows),
            "all.p",
        ),
        ("csv", lambda rows: FILES["csv"][0](rows) + b"\nTotal rows on 2026-01-14: %05d\n" % len(rows), None),
    ],
)
def test_a_stated_count_is_that_of_the_copy(name, write, settings):
    options = replace(OPTIONS, settings={"records": settings} if settings else {})
    reader, out = reader_class(name)(partial(io.BytesIO, write(RECORDS)), options), io.BytesIO()
    chunks = list(RecordFilter(keeping(range(5)))(reader.chunks()))
    for chunk in chunks:
        chunk.replace(restated(chunk, {}, COUNT, COUNT - 5))
    reader.write(iter(chunks), out)
    assert out.getvalue() == write(RECORDS[5:])


def flow_mask(dropped):
    sieve = RecordFilter(keeping(dropped))
    upper = partial(mask, masks={"name": str.upper})
    return partial(masked, mask=lambda chunks, _: map(upper, sieve(chunks)), options=OPTIONS)


@pytest.mark.parametrize("dropped", CHOICES.values(), ids=CHOICES)
def test_a_flow_gets_back_only_the_kept_records(dropped):
    news = [each | {"name": each["name"].upper()} for each in RECORDS]
    frames = flow_mask(dropped)([pd.DataFrame(RECORDS[:5]), pd.DataFrame(RECORDS[5:])])
    assert [each for frame in frames for each in frame.to_dict("records")] == kept(news, dropped)
    assert flow_mask(dropped)(pa.Table.from_pylist(RECORDS)).to_pylist() == kept(news, dropped)
    assert list(flow_mask(dropped)(iter(RECORDS))) == kept(news, dropped)
    assert flow_mask(dropped)(RECORDS, gaps=True) == [None if n in dropped else e for n, e in enumerate(news)]


def test_what_cannot_lose_records_refuses():
    class Foreign(Chunk):
        records, leaves, column, rows, replace = 2, None, None, None, None

    assert len(list(RecordFilter(keeping({5}))([Foreign()]))) == 1
    with pytest.raises(InputError, match="cannot leave records out"):
        list(RecordFilter(keeping({1}))([Foreign()]))
    with pytest.raises(InputError, match="gaps=True"):
        flow_mask({0})(RECORDS[0])
