"""A full scan reads a file once, and finds the same whatever its chunks and however many processes."""

import json
import pickle
import statistics
import sys
import tracemalloc
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from catalog_pipeline.crawl import crawler
from catalog_pipeline.crawl.sampler import Head
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.csv import reader as csv_reader
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.rules import Rules
from catalog_pipeline.stats import sketches
from catalog_pipeline.stats.profile import Profile
from catalog_pipeline.workspace.config.rules import DatasetRules
from catalog_pipeline_tests.single_threaded import call_with_helpers
from catalog_pipeline_tests.support import fields, scan

ROWS = 30_000
AMOUNTS = [n * n % 9973 / 4 for n in range(ROWS)]


def table(last="ok,"):
    """`late` has no value, and so no type, until far past the sample."""
    lines = [f"planted{n}@example.org,{AMOUNTS[n]},ok,{n if n > 29_000 else ''}" for n in range(ROWS - 1)]
    return "\n".join(["email,amount,state,late", *lines, f"last@example.org,{AMOUNTS[-1]},{last}\n"])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 100_000)
    monkeypatch.setattr(crawler, "SHARED_BYTES", 0)


def measured(report):
    [dataset] = report["datasets"]
    return {path: field["metrics"] for path, field in fields(dataset).items()}


@pytest.mark.skipif(sys.platform != "linux", reason="processes share a file on Linux only")
def test_the_report_depends_on_neither_processes_nor_chunks(monkeypatch):
    monkeypatch.setattr(helper_processes, "PROCESSES", 1)
    alone = scan({"t.csv": table()}, full=True)
    monkeypatch.setattr(helper_processes, "PROCESSES", 3)
    assert call_with_helpers(scan, {}, full=True) == alone
    assert "planted" not in json.dumps(alone)

    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", 4 << 20)  # the sample is now all of the file
    found, whole = measured(alone), measured(scan({}, full=True))
    for metrics in (found, whole):
        assert metrics["amount"].pop("mean") == pytest.approx(statistics.mean(AMOUNTS), rel=1e-12)
        assert metrics["amount"].pop("stddev") == pytest.approx(statistics.stdev(AMOUNTS), rel=1e-12)
        assert [metrics["late"].pop(name) for name in ("mean", "stddev")] == pytest.approx(
            [29_499.5, 288.242]
        )
    assert found == whole
    assert (found["late"]["min"], found["late"]["nulls"]) == (29_001, 29_002)


@pytest.mark.parametrize("processes", [1, 3] if sys.platform == "linux" else [1])
def test_an_estimate_of_distinct_values_is_that_of_one_batch(monkeypatch, processes):
    monkeypatch.setattr(helper_processes, "PROCESSES", processes)
    monkeypatch.setattr(sketches, "EXACT_UP_TO", 500)
    whole = Profile(FieldType.STRING, {})
    whole.add(pa.array([line.partition(",")[0] for line in table().splitlines()[1:]]))
    run = partial(call_with_helpers, scan) if processes > 1 else scan
    found = measured(run({"t.csv": table()}, full=True))["email"]
    assert "distinct" in found["estimated"]
    assert found["distinct"] == whole.metrics()["distinct"]


def test_no_second_pass_is_needed_where_the_sample_tells_the_types(monkeypatch):
    monkeypatch.setattr(crawler.Crawler, "everything", lambda *_: pytest.fail("read again"))
    found = measured(scan({"t.csv": "state,n\n" + "ok,1\n" * 99_999 + "odd,3\n"}, full=True))
    assert (found["state"]["values"], found["n"]["max"]) == ({"ok": 99_999, "odd": 1}, 3)


def test_a_file_that_breaks_at_its_end_counts_for_nothing():
    broken = table(last="too,many,cells").replace(",ok,", ",lost,")
    report = scan({"t_1.csv": broken, "t_2.csv": table()}, full=True)
    assert [(problem["file"], problem["message"][:10]) for problem in report["problems"]] == [
        ("t_1.csv", "line 30001")
    ]
    assert (report["datasets"][0]["rows"], measured(report)["state"]["values"]) == (ROWS, {"ok": ROWS})


def test_a_field_that_stays_empty_adds_nothing_chunk_after_chunk():
    head = Head()
    for _ in range(1000):
        head.add_rare([(("empty",), Leaf(None), pa.nulls(0, pa.string()))])
    assert len(pickle.dumps(head)) < 1000


def test_a_uniqueness_rule_holds_little_more_than_a_hash_for_each_value():
    dataset = Dataset("files", "main", "t", "csv", sampled=True)
    dataset.field_at(("id",))
    batch = Batch(10_000, {("id",): pa.array(np.arange(10_000)).cast(pa.string())})
    tracemalloc.start()
    Rules(lambda _: DatasetRules(unique=["id"])).run(dataset, Snapshot(Batch(), lambda: iter([batch] * 100)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "990,000" in repr(dataset.checks)
    assert peak < 12 * 1_000_000
