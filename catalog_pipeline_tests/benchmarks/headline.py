"""Masks, scans and converts the common formats, each beside the fastest peer."""

import sys
from pathlib import Path
from typing import NamedTuple

from catalog_pipeline_tests.benchmarks.timing import OURS, report

PEER_NAMES = {
    "hash_columns": "DuckDB, SHA-256",
    "summarize": "DuckDB, SUMMARIZE",
    "convert": "DuckDB, COPY",
    "rewrite_xml": "lxml, plain rewrite",
    "rewrite_avro": "fastavro, plain rewrite",
}


class Case(NamedTuple):
    name: str  # starts with our command
    file: str
    peer: str
    target: float | None = None  # our time over the peer's
    size: int = 1  # times `--rows`


CASES = (
    Case("mask CSV", "customers.csv", "hash_columns", 0.55, size=2),
    Case("mask CSV with short texts", "texts.csv", "hash_columns"),
    Case("mask Parquet", "customers.parquet", "hash_columns", 0.7),
    Case("mask JSON Lines", "customers.jsonl", "hash_columns", 1.25),
    Case("mask JSON Lines, nested", "nested.jsonl", "hash_columns"),
    Case("mask a JSON array", "customers.json", "hash_columns", 1.25),
    Case("mask XML", "customers.xml", "rewrite_xml", 1),
    Case("scan --full CSV", "customers.csv", "summarize", 0.9, size=2),
    Case("scan --full JSON Lines", "customers.jsonl", "summarize", 2),
    Case("convert CSV to Parquet", "customers.csv", "convert", 1.1, size=2),
    Case("convert JSON Lines to Parquet", "customers.jsonl", "convert", 2),
)
FURTHER = (
    Case("mask Avro", "customers.avro", "rewrite_avro"),
    Case("scan --full JSON Lines, nested", "nested.jsonl", "summarize"),
    Case("convert JSON Lines to Parquet, nested", "nested.jsonl", "convert"),
)


def headline(bench):
    ratios = {case: _race(bench, case) for case in CASES}
    if bench.options.plot:
        from catalog_pipeline_tests.benchmarks.plot import plot

        plot(ratios, bench.options.plot)


def further(bench):
    for case in FURTHER:
        _race(bench, case)


def _race(bench, case):
    file, command = bench.file(case.file, case.size * bench.rows), case.name.split()[0]
    options = {"mask": ["--out", bench.out], "scan": ["--full"], "convert": [bench.out / "ours.parquet"]}
    ours, peer = bench.race(
        [*OURS, command, file, *options[command]],
        [sys.executable, Path(__file__).with_name("peers.py"), case.peer, file, bench.out / file.name],
    )
    report(case.name, ours, PEER_NAMES[case.peer], peer)
    return ours.seconds / peer.seconds
