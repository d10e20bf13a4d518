"""A killed process and a full disk."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from catalog_pipeline_tests.support import COMMAND, PEOPLE, copies, mask, places_holding, run_process, write

pytestmark = pytest.mark.usefixtures("key")


def people(rows):
    return "id,email\n" + "".join(f"{n},planted{n}@example.org\n" for n in range(rows))


@pytest.mark.slow
def test_a_kill_leaves_no_partial_or_unmasked_file_and_the_next_run_completes():
    mask({f"people_{n}.csv": people(40_000) for n in range(12)}, out="expected")
    draw, staging, killed = random.Random(4), Path("out/_receipts/.staging"), 0
    for _ in range(6):
        leftovers = set(staging.glob("*"))
        process = subprocess.Popen([*COMMAND, "mask", "in", "--out", "out"], stdout=subprocess.DEVNULL)
        while process.poll() is None and not any(path not in leftovers for path in staging.glob("*")):
            time.sleep(0.002)
        time.sleep(draw.uniform(0, 0.15))
        process.kill()
        killed += process.wait() != 0
        for name in copies("out"):
            assert Path("out", name).read_bytes() == Path("expected", name).read_bytes()
        assert not places_holding("planted", "out")
    assert killed
    assert run_process("mask", "in", "--out", "out").returncode == 0
    assert (copies("out"), list(staging.iterdir())) == (copies("expected"), [])


@pytest.fixture
def on_a_small_disk():
    """Runs a script in which `disk` is a file system of 200 kB that nobody else sees, and "$@" is `mask`."""
    private = ["unshare", "--map-root-user", "--mount"]
    mount = "mount -t tmpfs -o size=200k tmpfs disk"
    Path("disk").mkdir()
    if not shutil.which("unshare") or subprocess.run([*private, "sh", "-c", mount]).returncode:
        pytest.skip("a file system cannot be mounted here")
    command = [*COMMAND, "mask", "in", "--out", "disk"]
    return lambda script: subprocess.run(
        [*private, "sh", "-c", f"{mount}\n{script}", "sh", *command], capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ["large.csv", "large.jsonl"])
@pytest.mark.slow
def test_a_full_disk_fails_that_file_alone_and_the_next_run_completes(on_a_small_disk, name):
    large = people(20_000) if name.endswith("csv") else '{"email": "planted@example.org"}\n' * 20_000
    write("in", {name: large, "small.csv": PEOPLE})
    done = on_a_small_disk(
        """
        "$@"; echo "exit $?" >&2; cp -r disk when_full
        mount -o remount,size=20m tmpfs disk
        "$@" && cp -r disk afterwards
        """
    )
    assert f"problem: {name}: No space left on device\nexit 1\n" in done.stderr
    assert (copies("when_full"), list(Path("when_full/_receipts/.staging").iterdir())) == (["small.csv"], [])
    assert (done.returncode, copies("afterwards")) == (0, [name, "small.csv"])
