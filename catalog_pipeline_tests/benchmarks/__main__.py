"""Times whole processes against their peers, and scores masked copies: `make benchmark ARGS="--help"`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from catalog_pipeline_tests.benchmarks import bulk_workload, workload
from catalog_pipeline_tests.benchmarks.console import console
from catalog_pipeline_tests.benchmarks.exports.suite import HEADINGS as EXPORT_HEADINGS
from catalog_pipeline_tests.benchmarks.exports.suite import exports
from catalog_pipeline_tests.benchmarks.growth import TASKS, growth
from catalog_pipeline_tests.benchmarks.headline import further, headline
from catalog_pipeline_tests.benchmarks.lineage import lineage
from catalog_pipeline_tests.benchmarks.people import people
from catalog_pipeline_tests.benchmarks.release import release
from catalog_pipeline_tests.benchmarks.rows import COMMANDS, HEADINGS, rows
from catalog_pipeline_tests.benchmarks.timing import OURS, measure, report, typical

PEER_HEADINGS = "Case | Seconds | Peak MiB | Peer | Its seconds | Ratio"
SCRUB_HEADINGS = "Language | Personal words removed | Other words kept | Sentences a second"
OWN_HEADINGS = {"rows": HEADINGS, "exports": EXPORT_HEADINGS, "scrub": SCRUB_HEADINGS}


class Bench:
    def __init__(self, folder, options):
        self.folder, self.options, self.rows, self.repeat = folder, options, options.rows, options.repeat
        self.out = folder / "out"

    def file(self, name, rows):
        """`name` is a shape of the workload and a suffix."""
        path = self.folder / name.replace(".", f"_{rows}.")
        if not path.exists():
            # In a process of its own: a child's peak memory starts at its parent's.
            measure([sys.executable, workload.__file__, path, rows])
        return path

    def race(self, *commands):
        """Medians, with the commands taking turns so that all meet the same machine."""
        timings = [[] for _ in commands]
        for _ in range(self.repeat):
            for command, found in zip(commands, timings, strict=True):
                self.clear()
                found.append(measure(command))
        return list(map(typical, timings))

    def clear(self):
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()


def columns(bench):
    counts = (250, 500, 1000, 2000)
    files = [workload.write_wide(bench.folder / f"wide_{count}.csv", count) for count in counts]
    timings = bench.race(*([*OURS, "scan", file] for file in files))
    for count, half, timing in zip(counts[1:], timings, timings[1:], strict=False):
        report(f"scan {count:,} columns", timing, "half as many", half)


def scrub(bench):
    # In a process of its own, as the word lists would add to the peak memory of later children.
    subprocess.run([sys.executable, Path(__file__).with_name("scrub.py")], check=True)


def main():
    every = (headline, further, release, columns, lineage, console, rows, growth, exports, scrub, people)
    suites = {suite.__name__: suite for suite in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=suites, action="append", help="headline by default")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the workloads here")
    parser.add_argument("--plot", type=os.path.abspath, help="draw the headline ratios in this PNG file")
    of_growth = parser.add_argument_group("the suite `growth`")
    of_growth.add_argument("--few-files", type=int, default=1000, help="compared with ten times as many")
    of_growth.add_argument("--task", choices=TASKS, action="append")
    of_rows = parser.add_argument_group("the suite `rows`")
    of_rows.add_argument("--few-rows", type=int, default=500_000, help="compared with ten times as many")
    of_rows.add_argument("--format", choices=bulk_workload.LAYOUTS, action="append")
    of_rows.add_argument("--command", choices=COMMANDS, action="append")
    of_rows.add_argument("--in-turns", action="store_true", help="run both sizes in alternating slices")
    of_rows.add_argument("--to", help="the suffix to convert to; by default parquet, and csv from Parquet")
    of_people = parser.add_argument_group("the suite `people`")
    of_people.add_argument("--people", type=int, default=1_000_000, help="each has ten records")
    of_exports = parser.add_argument_group("the suite `exports`")
    of_exports.add_argument("--seed", type=int, action="append", help="1 by default")
    of_exports.add_argument("--faults", action="store_true", help="list the columns that have faults")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.folder or scratch).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)  # away from any workspace
        shown = None
        for name in arguments.only or ["headline"]:
            if (headings := OWN_HEADINGS.get(name, PEER_HEADINGS)) != shown:
                print(
                    "\n" * bool(shown) + f"| {headings} |\n|" + "---|" * len(headings.split("|")), flush=True
                )
                shown = headings
            suites[name](Bench(folder, arguments))


if __name__ == "__main__":
    main()
