import subprocess
import sys

from catalog_pipeline_tests.support import REPOSITORY


def test_the_benchmark_command_gives_a_ratio_for_each_case():
    command = [sys.executable, "-m", "catalog_pipeline_tests.benchmarks", "--only", "tables", "--rows", "200"]
    done = subprocess.run(
        [*command, "--repeat", "1"], cwd=REPOSITORY, capture_output=True, text=True, check=True
    )
    ratios = [float(line.split("|")[-2]) for line in done.stdout.splitlines()[2:]]
    assert len(ratios) == 3
    assert min(ratios) > 0
