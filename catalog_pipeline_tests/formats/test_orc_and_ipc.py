import gzip
import io
import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import orc

from catalog_pipeline.formats.orc.tail import Tail
from catalog_pipeline_tests.support import copies, mask, places_holding, run_command, write

EMAILS = [f"person{n}@example.org" for n in range(60)]
KEPT = {
    "quantity": pa.array([1, None, 3] * 20, pa.int16()),
    "price": pa.array([Decimal("1.50"), None, Decimal("-2.25")] * 20, pa.decimal128(9, 2)),
    "shipped": pa.array([date(2026, 3, 1), None] * 30),
    "loaded_at": pa.array([datetime(2026, 3, 1, 12, tzinfo=UTC)] * 60, pa.timestamp("ns", "UTC")),
    "sizes": pa.array([[1, 2], None, []] * 20),
    "stock": pa.array([[("red", 1)], None] * 30, pa.map_(pa.string(), pa.int32())),
    "box": pa.array([{"is_open": True}, None] * 30),
}
TABLE = pa.table(
    {"email": EMAILS, "contact": [{"email": [each]} for each in EMAILS], **KEPT},
    metadata={"version": "2", "owner": "person7@example.org"},
)


def ipc(table, new=pa.ipc.new_file, rows=25, **options):
    with new(out := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return out.getvalue()


def as_orc(table, **options):
    orc.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def amended(data, amend):
    tail, out = Tail.read(io.BytesIO(data)), io.BytesIO()
    amend(tail.footer)
    out.write(data[: tail.start])
    tail.write(out)
    return out.getvalue()


def check(copy):
    assert copy.schema == TABLE.schema
    assert copy.select([*KEPT]).equals(TABLE.select([*KEPT]))
    assert not {*copy["email"].to_pylist()} & {*EMAILS}
    assert [each["email"][0] for each in copy["contact"].to_pylist()] == copy["email"].to_pylist()


def test_ipc_keeps_its_form_schema_and_compression():
    mask(
        {
            "a.feather": ipc(TABLE, compression="zstd"),
            "b.arrow": ipc(TABLE, pa.ipc.new_stream, compression="lz4"),
            "c.ipc.gz": gzip.compress(ipc(TABLE, rows=1)),
            "d.arrows": ipc(TABLE, pa.ipc.new_stream, use_legacy_format=True),
            "empty.arrow": ipc(TABLE[:0]),
        }
    )
    a, b, c, d, empty = (Path("out", name).read_bytes() for name in copies("out"))
    for reader in (*map(pa.ipc.open_file, (a, gzip.decompress(c))), *map(pa.ipc.open_stream, (b, d))):
        check(reader.read_all())
        assert reader.schema.metadata == {b"version": b"2"}
    assert b"\x28\xb5\x2f\xfd" in a
    assert b"\x04\x22\x4d\x18" in b
    assert pa.ipc.open_file(empty).read_all() == TABLE[:0]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_ipc_copies_hold_nothing_that_no_row_shows(new):
    levels = pa.array(["low", "hidden-entry", "medium", "high"], pa.string_view())
    level = pa.DictionaryArray.from_arrays(
        pa.array([3] * 30 + [0, 2, None] * 10, pa.int8()), levels, ordered=True
    )
    texts, numbers = (
        pa.array(["hidden-text", "open"] * 30),
        pa.array([int.from_bytes(b"hidden-n", "little"), 1] * 30),
    )
    valid = pa.array([False, True] * 30)
    table = pa.table(
        {
            "email": pa.array(EMAILS).dictionary_encode(),
            "level": level,
            "levels": pa.ListArray.from_arrays(range(61), level),
            "status": pa.Array.from_buffers(pa.string(), 60, [valid.buffers()[1], *texts.buffers()[1:]]),
            "quantity": pa.Array.from_buffers(pa.int64(), 60, [valid.buffers()[1], numbers.buffers()[1]]),
            "box": pa.StructArray.from_arrays([texts], ["status"], mask=pa.array([True, False] * 30)),
            "state": pa.array(["open"] * 60 + ["hidden-view-of-some-length"], pa.string_view())[:60],
            "nothing": pa.nulls(60),
            "batch": pa.array([uuid.UUID(int=1).bytes] * 60, pa.uuid()),
        }
    )
    assert not mask({"a.arrow": ipc(table, new)})["problems"]

    read = pa.ipc.open_file if new is pa.ipc.new_file else pa.ipc.open_stream
    copy = read("out/a.arrow").read_all()
    assert copy.schema == table.schema
    assert copy.drop(["email", "batch"]).to_pylist() == table.drop(["email", "batch"]).to_pylist()
    assert copy["level"].chunk(1).dictionary.to_pylist() == ["low", "medium", "high"]
    assert not places_holding("hidden-", "out") + places_holding("person7@", "out")


def test_orc_keeps_its_schema_and_compression():
    names = ["LZ4", "SNAPPY", "UNCOMPRESSED", "ZLIB", "ZSTD"]
    files = {
        f"part-{n}.orc": as_orc(TABLE, compression=name, stripe_size=1, batch_size=25)
        for n, name in enumerate(names)
    }
    mask({**files, "empty.orc": as_orc(TABLE[:0])})

    for file, name in zip(files, names, strict=True):
        copy = orc.ORCFile(f"out/{file}")
        check(copy.read())
        assert copy.compression == name
    assert orc.read_table("out/empty.orc").schema == TABLE.schema
    assert not places_holding("person9@", "out")  # the greatest value, which the statistics held


def test_orc_keeps_varchar_and_harmless_metadata():
    def as_hive(footer):
        footer.types[1].kind, footer.types[1].length = 16, 20
        footer.types[2].kind, footer.types[2].length = 17, 4
        footer.metadata.add(name=b"version", value=b"2")
        footer.metadata.add(name=b"owner", value=b"person7@example.org")

    table = pa.table({"email": EMAILS, "status": ["open"] * 60})
    assert not mask({"a.orc": amended(as_orc(table, compression="zlib"), as_hive)})["problems"]

    copy = orc.ORCFile("out/a.orc")
    with Path("out/a.orc").open("rb") as stream:
        assert [(each.kind, each.length) for each in Tail.read(stream).footer.types[1:]] == [
            (16, 20),
            (17, 4),
        ]
    assert copy.metadata.to_dict() == {b"version": b"2"}
    assert all(len(each) <= 20 and each not in EMAILS for each in copy.read()["email"].to_pylist())


def test_convert_carries_events_through_both(capsys):
    text = '{"id":1,"tags":["a"],"box":{"size":1.5}}\n{"id":2,"tags":[],"box":null}\n'
    write(".", {"a.jsonl": text})
    for source, target in pairwise(["a.jsonl", "b.orc", "c.feather", "d.arrows.zst", "e.orc.gz", "f.jsonl"]):
        assert run_command(capsys, "convert", source, target).code == 0
    events = [*map(json.loads, text.splitlines())]
    assert (
        orc.read_table("b.orc").to_pylist() == pa.ipc.open_file("c.feather").read_all().to_pylist() == events
    )
    assert pa.ipc.open_stream(pa.input_stream("d.arrows.zst")).read_all().to_pylist() == events
    assert [*map(json.loads, Path("f.jsonl").read_text().splitlines())] == events


def test_what_cannot_be_copied_is_refused_with_its_cause():
    def many_rows(footer):
        footer.stripes[0].rows = 10**12

    stream = ipc(TABLE, pa.ipc.new_stream)
    cases = {
        "cut.arrow": (ipc(TABLE)[:-20], "cut short"),
        "short.arrows": (stream[:-50], "cut short"),
        "twice.arrows": (stream * 2, "more data follows"),
        "old.feather": (b"FEA1" + bytes(20), "version 1"),
        "dense.arrow": (
            ipc(pa.table({"a": pa.Array.from_buffers(pa.null(), 10**9, [None])}), rows=None),
            "unpacks to",
        ),
        "torn.orc": (as_orc(TABLE)[:-20], "cut short"),
        "rows.orc": (amended(as_orc(TABLE), many_rows), "unpacks to"),
        "late.orc": (as_orc(pa.table({"until": pa.array([datetime(9999, 1, 1)])})), "1677 to 2262"),
    }
    report = mask({name: data for name, (data, _) in cases.items()})
    found = {each["file"]: each["message"] for each in report["problems"]}
    assert [name for name, (_, cause) in cases.items() if cause not in found.get(name, "")] == []
    assert copies("out") == []
