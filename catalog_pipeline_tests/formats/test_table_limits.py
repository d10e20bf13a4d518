"""Parquet and Avro files that stand for far more than their size are refused, or read in bounded pieces."""

import io
import json
import re
import zlib
from functools import reduce
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline.formats.avro import decoder
from catalog_pipeline.formats.avro import reader as avro_reader
from catalog_pipeline.formats.avro.container import Header, encode_long
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.parquet import file
from catalog_pipeline.formats.parquet import limits as parquet_limits
from catalog_pipeline.formats.parquet import reader as parquet_reader
from catalog_pipeline.model import limits
from catalog_pipeline_tests.support import copies, mask, run_command, scan

SYNC = b"s" * 16


def parquet(columns, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, compression="zstd", store_schema=False, **options)
    return out.getvalue()


def repeats(entries, picks):
    return pa.DictionaryArray.from_arrays(pa.array(picks, pa.int32()), entries)


def avro(types, count, data, blocks=1):
    fields = [{"name": f"f{at}", "type": kind} for at, kind in enumerate(types)]
    out, packed = io.BytesIO(), zlib.compress(data, wbits=-15)
    Header(json.dumps({"type": "record", "name": "R", "fields": fields}).encode(), "deflate", SYNC).write(out)
    return out.getvalue() + (encode_long(count) + encode_long(len(packed)) + packed + SYNC) * blocks


def array_of(items):
    return {"type": "array", "items": items}


def nested(wrap, inner, depth):
    return reduce(lambda kind, _: wrap(kind), range(depth), inner)


def in_one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


LATE_REPEATS = [0] * 100 + [1] * 100_000
EMPTY_RECORD = {
    "type": "record",
    "name": "E",
    "fields": [{"name": f"n{n}", "type": "null"} for n in range(500)],
}
REFUSED = {
    "long.parquet": (lambda: parquet({"a": ["x" * (2 << 20)]}), "a row .* is larger"),
    "dense.parquet": (lambda: parquet({"a": ["x" * 10_000] * 500}, use_dictionary=False), "unpacks to more"),
    "rows.parquet": (lambda: parquet({"a": pa.nulls(5_000_000, pa.int8())}), "unpacks to more"),
    "repeats.parquet": (lambda: parquet({"a": repeats(["x", "x" * 2**20], LATE_REPEATS)}), "unpacks to more"),
    "inner.parquet": (
        lambda: parquet(
            {"a": pa.StructArray.from_arrays([repeats(["x", "x" * 2**20], LATE_REPEATS)], ["b"])}
        ),
        "unpacks to more",
    ),
    "items.parquet": (lambda: parquet({"a": in_one_list(np.zeros(2_100_000, bool))}), "2,000,000 values"),
    "wide.parquet": (lambda: parquet({f"c{n}": pa.nulls(0) for n in range(10_001)}), "10,000 fields"),
    "deep.parquet": (lambda: parquet({"a": pa.nulls(1, nested(pa.list_, pa.int8(), 120))}), "nested more"),
    "records.parquet": (
        lambda: parquet({"a": pa.nulls(1, nested(lambda kind: pa.struct({"a": kind}), pa.int8(), 120))}),
        "nested more",
    ),
    "block.avro": (lambda: avro(["string"], 1, bytes(65 << 20)), "larger than 64 MiB"),
    "dense.avro": (lambda: avro(["bytes"], 1, encode_long(2**20) + bytes(2**20), 5), "unpacks to more"),
    "length.avro": (lambda: avro(["string"], 1, encode_long(2**50)), "does not fit"),
    "count.avro": (lambda: avro([array_of("long")], 1, encode_long(2**50)), "does not fit|2,000,000 values"),
    "nulls.avro": (lambda: avro([array_of("null")], 1, encode_long(2**50)), "2,000,000 values"),
    "hollow.avro": (lambda: avro([array_of(EMPTY_RECORD)], 1, encode_long(10**6)), "2,000,000 values"),
    "items.avro": (
        lambda: avro([array_of("long")], 1, encode_long(3 * 10**6) + bytes(3 * 10**6 + 1)),
        "2,000,000 values",
    ),
    "free.avro": (
        lambda: avro([array_of("null")], 1, encode_long(1_500_000) + b"\0", 9),
        "200 for each byte",
    ),
    "header.avro": (lambda: b"Obj\x01" + encode_long(2**40) + bytes(100_000), "10,000 entries"),
    "wide.avro": (lambda: avro(["int"] * 10_001, 0, b""), "10,000 fields"),
    "deep.avro": (lambda: avro([nested(array_of, "int", 120)], 1, b"\2" * 121 + bytes(120)), "nested more"),
}


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.slow
def test_a_file_past_a_limit_is_refused_by_every_command(name, monkeypatch, capsys):
    monkeypatch.setattr(limits, "UNPACKED_FLOOR", 4 << 20)
    monkeypatch.setattr(file, "_MOST_BATCH_BYTES", 8 << 20)
    monkeypatch.setattr(parquet_limits, "MAX_RECORD_BYTES", 3 << 19)
    make, reason = REFUSED[name]
    found = [*scan({name: make()}, full=True)["problems"], *mask({}, "out")["problems"]]
    converted = run_command(capsys, "convert", f"in/{name}", "out/converted.jsonl")
    messages = [problem["message"] for problem in found] + [" ".join(converted.err.split())]
    assert [bool(re.search(reason, message)) for message in messages] == [True] * 3, messages
    assert (converted.code, copies("out")) == (1, [])


def test_long_values_that_start_late_are_read_and_copied_in_small_pieces(monkeypatch):
    monkeypatch.setattr(file, "_MOST_BATCH_BYTES", 100_000)
    monkeypatch.setattr(parquet_reader, "GROUP_BYTES", 200_000)
    picks = [0] * 100 + [1] * 2000
    data = parquet({"a": repeats(["x", "y" * 2000], picks)})
    reader = parquet_reader.ParquetReader(lambda: io.BytesIO(data), ReadOptions(lambda _: False))
    assert max(chunk.column(("a",)).nbytes for chunk in reader.chunks()) < 400_000
    reader.write(reader.chunks(), out := io.BytesIO())
    copy = pq.ParquetFile(out)
    assert copy.read() == pq.read_table(io.BytesIO(data))
    assert max(file.group_sizes(copy.metadata)) < 700


@pytest.mark.parametrize("types", [["long"], ["long", "null"]])
def test_a_huge_avro_block_is_cut_and_loses_nothing(types, monkeypatch):
    monkeypatch.setattr(avro_reader, "MAX_RECORD_VALUES", 5000)
    monkeypatch.setattr(decoder, "_RUN_VALUES", 1000)
    data = avro(types, 6000, b"".join(map(encode_long, range(6000))))
    assert mask({"numbers.avro": data})["problems"] == []
    blocks = list(fastavro.block_reader(io.BytesIO(Path("out/numbers.avro").read_bytes())))
    assert [record["f0"] for block in blocks for record in block] == list(range(6000))
    assert max(block.num_records for block in blocks) < 1000
