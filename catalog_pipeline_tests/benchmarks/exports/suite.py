"""Masks two invented exports with default settings, and scores their copies value by value."""

import json
import os
import shutil
import subprocess

from catalog_pipeline_tests.benchmarks.timing import OURS

HEADINGS = "Export | Seed | Files copied | Planted | removed | words_kept | untouched | in_catalog"


def exports(bench):
    # These load Faker and Arrow, which would add to the peak memory of the other suites' processes.
    from catalog_pipeline_tests.benchmarks.exports.clinic import clinic
    from catalog_pipeline_tests.benchmarks.exports.scores import MEASURES, in_catalog, score_copy
    from catalog_pipeline_tests.benchmarks.exports.shop import shop

    faults = []
    for make in (clinic, shop):
        for seed in bench.options.seed or [1]:
            export, folder = make(seed), bench.folder / f"{make.__name__}_{seed}"
            shutil.rmtree(folder, ignore_errors=True)
            export.write(folder / "files")
            # A file that is refused fails the command, and is scored as missing.
            _run(folder, "mask", "files", "--out", "copies")
            scores = score_copy(export, folder / "copies")
            shown = in_catalog(export, json.loads(_run(folder, "scan", "files", "--json")))
            shares = " | ".join(f"{scores.share(measure):.4f}" for measure in MEASURES)
            copied = f"{len(export.tables) - len(scores.missing)} of {len(export.tables)}"
            planted = scores.total("removed")
            print(
                f"| {make.__name__} | {seed} | {copied} | {planted} | {shares} | {len(shown)} |", flush=True
            )
            faults += [f"{folder.name}: {line}" for line in _fault_lines(scores, shown)]
    if bench.options.faults:
        print("", *faults, sep="\n")


def _run(folder, *arguments):
    environment = {**os.environ, "CATALOG_PIPELINE_MASK_KEY": "k" * 32}
    done = subprocess.run([*OURS, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(f"{arguments[0]} failed in {folder}:\n{done.stderr}")
    return done.stdout


def _fault_lines(scores, shown):
    yield from (f"no copy: {file}" for file in scores.missing)
    for (measure, file, column), count in sorted((+scores.faults).items()):
        yield f"{measure}: {file}, {column}: {count} of {scores.checks[measure, file, column]} fail"
    yield from (f"in_catalog: {value}" for value in shown)
