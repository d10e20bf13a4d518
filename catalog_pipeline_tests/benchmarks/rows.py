"""How time and memory grow with ten times the rows, for each command in each format."""

import statistics
import sys
from dataclasses import astuple

from catalog_pipeline_tests.benchmarks import bulk_workload
from catalog_pipeline_tests.benchmarks.timing import OURS, Timing, measure, measure_in_turns, typical

COMMANDS = ("mask", "scan", "convert")
MOST_TIMES_AS_LONG, MOST_TIMES_AS_HIGH, MOST_MEBIBYTES = 11, 1.5, 1024
HEADINGS = (
    "Command | Format | Seconds | At ten times | Ratio | CPU ratio | Peak MiB | At ten times | Ratio | Within"
)


def rows(bench):
    counts = bench.options.few_rows, 10 * bench.options.few_rows
    for layout in bench.options.format or bulk_workload.LAYOUTS:
        files = [_file(bench.folder, layout, count) for count in counts]
        for name in bench.options.command or COMMANDS:
            short, long = ([*OURS, *arguments(name, file, bench)] for file in files)
            few, many = (_in_turns if bench.options.in_turns else _one_by_one)(bench, short, long)
            longer, higher = many.seconds / few.seconds, many.mebibytes / few.mebibytes
            within = longer <= MOST_TIMES_AS_LONG and higher <= MOST_TIMES_AS_HIGH
            print(
                f"| {name} | {layout} | {few.seconds:.1f} | {many.seconds:.1f} | {longer:.1f} "
                f"| {many.cpu_seconds / few.cpu_seconds:.1f} | {few.mebibytes:.0f} | {many.mebibytes:.0f} "
                f"| {higher:.2f} | {'yes' if within and many.mebibytes < MOST_MEBIBYTES else 'NO'} |",
                flush=True,
            )


def _one_by_one(bench, short, long):
    """The short case goes before and after the long one, during which the host's load may change."""
    before, many, after = bench.race(short, long, short)
    return Timing(*map(statistics.mean, zip(astuple(before), astuple(after), strict=True))), many


def _in_turns(bench, short, long):
    rounds = []
    for _ in range(bench.repeat):
        bench.clear()
        rounds.append(measure_in_turns(short, long))
    return map(typical, zip(*rounds, strict=True))


def _file(folder, layout, count):
    path = bulk_workload.path_of(folder, layout, count)
    if not path.exists():
        measure([sys.executable, bulk_workload.__file__, folder, layout, count])
    return path


def arguments(command, file, bench):
    return [command, file, *_options(command, file, bench)]


def _options(command, file, bench):
    if command == "convert":
        target = bench.options.to or ("csv" if file.suffix == ".parquet" else "parquet")
        suffix = bulk_workload.SCHEMA_SUFFIXES.get(file.suffix)
        schema = ["--schema", file.with_suffix(suffix)] if suffix else []
        return [bench.out / f"{file.parent.name}.{target}", *schema]
    return ["--full"] if command == "scan" else ["--out", bench.out / file.parent.name]
