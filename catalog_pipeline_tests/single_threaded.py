"""Calls a function in a new process that is set up like a command, as pytest's own has threads."""

import importlib
import io
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from catalog_pipeline.cli.process_settings import tune_process

# The limits that tests lower so that a small file is shared. The new process takes the test's values.
LIMITS = {
    "crawl.crawler": "SHARED_BYTES",
    "formats.avro.reader": "_CHUNK_BYTES",
    "formats.csv.reader": "BLOCK_BYTES",
    "formats.helper_processes": "PROCESSES",
    "formats.parquet.reader": "CHUNK_BYTES",
    "formats.xml.pieces": "PIECE_CHARACTERS",
    "stats.sketches": "EXACT_UP_TO",
}


class Call(NamedTuple):
    result: Any
    threads_at_forks: list[int]


def call_in_new_process(function, *arguments, thread=None, **options):
    """Return the result, and how many threads ran at each fork. `thread` starts one of that kind first."""
    limits = {module: getattr(_module(module), name) for module, name in LIMITS.items()}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), tune_process) as process:
        return process.submit(_call, limits, thread, function, arguments, options).result()


def call_with_helpers(function, *arguments, **options):
    """Return the result of a call that must fork helpers, and only while it has one thread."""
    result, threads_at_forks = call_in_new_process(function, *arguments, **options)
    assert set(threads_at_forks) == {1} or sys.platform != "linux"
    return result


def _call(limits, thread, function, arguments, options):
    for module, value in limits.items():
        setattr(_module(module), LIMITS[module], value)
    if thread == "python":
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    if thread == "native":
        from pyarrow import csv  # not before `tune_process` has run

        csv.read_csv(io.BytesIO(b"a\n1\n"))  # which starts Arrow's thread pools
    counts = []
    os.register_at_fork(before=lambda: counts.append(len([*Path("/proc/self/task").iterdir()])))
    return Call(function(*arguments, **options), counts)


def _module(name):
    return importlib.import_module(f"catalog_pipeline.{name}")
