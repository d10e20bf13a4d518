"""Times the work that has no peer against our own release 0.1, which it takes from the clone's history."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

from catalog_pipeline_tests.benchmarks import workload
from catalog_pipeline_tests.benchmarks.bulk_workload import SCHEMA_SUFFIXES, write_schema
from catalog_pipeline_tests.benchmarks.growth import write_workspace
from catalog_pipeline_tests.benchmarks.rows import arguments
from catalog_pipeline_tests.benchmarks.timing import OURS, measure, report

COMMIT, NAME = "eafbfe8", "release 0.1"
CASES = {
    "convert XML to Parquet": "xml",
    "mask CBC": "cbc",
    "mask Protobuf": "pb",
    "mask CBOR": "cbor",
    "mask MessagePack": "msgpack",
}


def release(bench):
    released = ["env", f"PYTHONPATH={_exported(bench)}", *OURS]
    for name, suffix in CASES.items():
        work = arguments(name.split()[0], _file(bench, suffix), bench)
        ours, theirs = bench.race([*OURS, *work], [*released, *work])
        report(name, ours, NAME, theirs)
    files = 10 * bench.options.few_files
    root = write_workspace(bench.folder, files, max(files // 100, 1))
    report(f"a first run over {files:,} files", _first_run(OURS, root), NAME, _first_run(released, root))


def _file(bench, suffix):
    if suffix == "xml":
        return bench.file("customers.xml", bench.rows)
    path = bench.folder / f"{suffix}-{bench.rows}" / f"customers.{suffix}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        command = [*OURS, "convert", bench.file("customers.jsonl", bench.rows), path]
        if path.suffix in SCHEMA_SUFFIXES:
            command += ["--to-schema", write_schema(path, next(workload.customers(1)))]
        measure(command)
    return path


def _exported(bench):
    folder = bench.folder / COMMIT
    command = ["git", "archive", COMMIT, "catalog_pipeline"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    measure([OURS[0], "-m", "compileall", "-q", folder])
    return folder


def _first_run(program, root):
    for made in (".catalog", "masked"):
        shutil.rmtree(root / made, ignore_errors=True)
    return measure([*program, "run", "--config", root / "catalog.yaml"])
