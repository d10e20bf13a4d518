"""A large file masked by several processes."""

import io
import json
import os
import sys
import time
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline.crawl import crawler
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.avro import reader as avro_reader
from catalog_pipeline.formats.csv import reader as csv_reader
from catalog_pipeline.formats.json import stream as json_stream
from catalog_pipeline.formats.parquet import reader as parquet_reader
from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.single_threaded import call_in_new_process, call_with_helpers
from catalog_pipeline_tests.support import copies, mask, places_holding

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes share a file on Linux only")

ROWS = 25_000
COLUMNS = {
    "email": [f"planted{n}@example.org" for n in range(ROWS)],
    "status": ["done"] * (ROWS - 1) + ["ask planted@example.org"],
    "late": [None] * (ROWS - 1) + ["Una Brandl"],
}


def content(suffix):
    rows = [[value or "" for value in row] for row in zip(*COLUMNS.values(), strict=True)]
    if suffix == "csv":
        return "\n".join(map(",".join, [COLUMNS, *rows]))
    if suffix in ("json", "jsonl"):
        records = list(map(json.dumps, pa.table(COLUMNS).to_pylist()))
        return "\n".join(records) if suffix == "jsonl" else f'{{"data": [{", ".join(records)}]}}'
    if suffix == "xml":
        row = "<row><email>{}</email><status>{}</status><late>{}</late></row>"
        return f"<rows>{''.join(row.format(*values) for values in rows)}</rows>"
    out = io.BytesIO()
    if suffix == "avro":
        fields = [{"name": name, "type": ["null", "string"]} for name in COLUMNS]
        fastavro.writer(
            out, {"type": "record", "name": "Row", "fields": fields}, pa.table(COLUMNS).to_pylist()
        )
    else:
        pq.write_table(pa.table(COLUMNS), out, row_group_size=1000 if suffix == "pq" else ROWS)
    return out.getvalue()


@pytest.fixture
def share(monkeypatch):
    def turn_on():
        monkeypatch.setattr(crawler, "SHARED_BYTES", 0)
        monkeypatch.setattr(helper_processes, "PROCESSES", 3)
        monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 40_000)
        monkeypatch.setattr(parquet_reader, "CHUNK_BYTES", 40_000)
        monkeypatch.setattr(json_stream, "PIECE_SIZE", 80_000)
        monkeypatch.setattr(avro_reader, "_CHUNK_BYTES", 40_000)
        monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 80_000)

    return turn_on


@pytest.mark.parametrize("suffix", ["csv", "parquet", "pq", "xml", "avro", "json", "jsonl"])
@pytest.mark.slow
def test_the_copy_depends_on_neither_processes_nor_chunk_size(share, suffix):
    name = f"people.{suffix}"
    alone = mask({name: content(suffix)}, "alone")
    share()
    shared = call_with_helpers(mask, {}, "shared")
    assert (shared["copies"], shared["problems"]) == (alone["copies"], [])
    assert shared["copies"][0]["strays"] == {"status": 1}
    assert Path("shared", name).read_bytes() == Path("alone", name).read_bytes()
    assert not places_holding("planted", "shared") + places_holding("Brandl", "shared")


@pytest.mark.parametrize("thread", ["python", "native"])
@pytest.mark.slow
def test_a_process_with_threads_does_not_fork_and_writes_the_same_copy(share, thread):
    mask({"people.csv": content("csv")}, "expected")
    share()
    report, threads_at_forks = call_in_new_process(mask, {}, thread=thread)
    assert (report["problems"], threads_at_forks) == ([], [])
    assert Path("out/people.csv").read_bytes() == Path("expected/people.csv").read_bytes()


@pytest.mark.parametrize(
    ("fault", "message"),
    [("os._exit(1)", "a helper process was killed"), ("raise ValueError(values)", "custom mask")],
)
@pytest.mark.slow
def test_a_helper_that_fails_fails_the_file(project, share, fault, message):
    failing = f"""
        import os, time

        def fail(values, field, key):
            if os.getppid() != {os.getpid()}:
                {fault}
            time.sleep(0.05)  # so that a helper gets a chunk
            return ["x"] * len(values)
    """
    project.write_module("failing", failing)
    project.configure(masking={"masks": {"EMAIL": {"method": "custom", "use": "failing.fail"}}})
    share()
    [problem] = call_with_helpers(mask, {"people.csv": content("csv")}, config=project.file)["problems"]
    assert (message in problem["message"], "planted" in problem["message"]) == (True, False)
    assert copies("out") == []


def first_fault(slow_in_lead):
    """Share numbers that all fail, the first of them last, and return the error."""
    lead = os.getpid()

    def work(number):
        time.sleep(0.2 * (number == 0))
        raise InputError(f"chunk {number}")

    def numbers():
        time.sleep(0.1 * ((os.getpid() == lead) == slow_in_lead))  # so that another process gets the first
        yield from range(2)
        raise InputError("the end")

    with pytest.raises(InputError) as raised:
        list(helper_processes.map_shared(work, numbers(), read_only=True))
    return str(raised.value)


@pytest.mark.parametrize("slow_in_lead", [False, True])
def test_the_first_fault_is_raised_whichever_process_meets_it(share, slow_in_lead):
    share()
    assert call_with_helpers(first_fault, slow_in_lead) == "chunk 0"
