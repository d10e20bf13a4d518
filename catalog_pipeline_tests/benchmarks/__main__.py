"""Times whole processes against their peers, in one run: `make benchmark ARGS="--help"`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from catalog_pipeline_tests.benchmarks import workload
from catalog_pipeline_tests.benchmarks.console import console
from catalog_pipeline_tests.benchmarks.events import events
from catalog_pipeline_tests.benchmarks.lineage import lineage

OURS = [sys.executable, "-m", "catalog_pipeline"]
PEER = [sys.executable, Path(__file__).with_name("peers.py")]
FAKER_ROWS = 50_000


@dataclass
class Timing:
    seconds: float
    mebibytes: float


def measure(command):
    started = time.perf_counter()
    environment = {**os.environ, "CATALOG_PIPELINE_MASK_KEY": "k" * 32}
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Timing(
        time.perf_counter() - started, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    )


class Bench:
    def __init__(self, folder, rows, repeat):
        self.folder, self.rows, self.repeat = folder, rows, repeat
        self.out = folder / "out"

    def file(self, suffix, rows=None):
        path = self.folder / f"customers_{rows or self.rows}.{suffix}"
        if not path.exists():
            # In a process of its own: a child's peak memory starts at its parent's.
            measure([sys.executable, workload.__file__, path, rows or self.rows])
        return path

    def mask(self, suffix):
        return [*OURS, "mask", self.file(suffix), "--out", self.out]

    def peer(self, name, file):
        return [*PEER, name, file, self.out / f"peer{file.suffix}"]

    def race(self, *commands):
        """Medians, with the commands taking turns so that all meet the same machine."""
        timings = [[] for _ in commands]
        for _ in range(self.repeat):
            for command, found in zip(commands, timings, strict=True):
                shutil.rmtree(self.out, ignore_errors=True)
                self.out.mkdir()
                found.append(measure(command))
        return [
            Timing(statistics.median(t.seconds for t in found), max(t.mebibytes for t in found))
            for found in timings
        ]


def report(case, ours, peer_name, peer):
    print(
        f"| {case} | {ours.seconds:.1f} | {ours.mebibytes:.0f} | {peer_name} | {peer.seconds:.1f} "
        f"| {ours.seconds / peer.seconds:.3g} |",
        flush=True,
    )


def tables(bench):
    few = min(FAKER_ROWS, bench.rows)
    csv, duckdb, parquet, faker = bench.race(
        bench.mask("csv"),
        bench.peer("duckdb", bench.file("csv")),
        bench.mask("parquet"),
        bench.peer("faker", bench.file("csv", few)),
    )
    report("mask CSV", csv, "DuckDB, SHA-256", duckdb)
    report("mask CSV", csv, "pandas and Faker, scaled up", Timing(faker.seconds * bench.rows / few, 0))
    report("mask Parquet", parquet, "our CSV", csv)


def trees(bench):
    for suffix in ("jsonl", "avro", "xml"):
        ours, plain = bench.race(bench.mask(suffix), bench.peer(suffix, bench.file(suffix)))
        report(f"mask {suffix}", ours, "plain rewrite", plain)


def columns(bench):
    counts = (250, 500, 1000, 2000)
    files = [workload.write_wide(bench.folder / f"wide_{count}.csv", count) for count in counts]
    timings = bench.race(*([*OURS, "scan", file] for file in files))
    for count, half, timing in zip(counts[1:], timings, timings[1:], strict=False):
        report(f"scan {count:,} columns", timing, "half as many", half)


def main():
    suites = {suite.__name__: suite for suite in (tables, trees, columns, lineage, events, console)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=suites, action="append")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the workloads here, as customers_<rows>.<format>")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.folder or scratch).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)  # away from any workspace
        print("| Case | Seconds | Peak MiB | Peer | Its seconds | Ratio |\n|---|---|---|---|---|---|")
        for name in arguments.only or suites:
            suites[name](Bench(folder, arguments.rows, arguments.repeat))


if __name__ == "__main__":
    main()
