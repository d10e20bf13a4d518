import subprocess
import sys

import pytest

from catalog_pipeline_tests.benchmarks.headline import CASES
from catalog_pipeline_tests.support import REPOSITORY


def table(options):
    command = [sys.executable, "-m", "catalog_pipeline_tests.benchmarks", "--repeat", "1", *options.split()]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True)
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]


def test_the_benchmark_command_gives_a_ratio_for_each_case_and_a_plot(tmp_path):
    rows = table(f"--rows 100 --plot {tmp_path / 'ratios.png'}")
    assert [row[0] for row in rows] == [case.name for case in CASES]
    assert min(float(row[-1]) for row in rows) > 0
    assert (tmp_path / "ratios.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["", "--in-turns"])
def test_growth_is_given_for_the_chosen_command_and_format(method):
    [row] = table(f"--only rows --few-rows 20 --command scan --format msgpack-array {method}")
    assert row[:2] == ["scan", "msgpack-array"]
    assert min(map(float, row[2:-1])) > 0
