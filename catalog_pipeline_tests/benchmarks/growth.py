"""Ten times the files, ten times the datasets, and a crawl in which nothing has changed."""

import os
import random
import shutil
import sys
import time

from catalog_pipeline_tests.benchmarks.timing import OURS, measure, report, typical

FILES_PER_DATASET = 10
ROWS = 100
_FIRST = ("Ivo", "Una", "Mara", "Tomas", "Lena", "Oskar", "Nadia", "Felix")
_LAST = ("Brandl", "Keller", "Novak", "Lind", "Moreau", "Santos", "Weber")
# What the job `discovery` does, without Dagster.
_DISCOVER = """
import sys
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.runs.crawls import commit_crawl
from catalog_pipeline.crawl.plan import plan_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.workspace.workspace import Workspace

platform = Platform(Workspace.find(sys.argv[1]), "partners")
commit_crawl(platform, plan_crawl(platform, Progress()), [], Progress())
"""
TASKS = {
    "scan": lambda root: [*OURS, "scan", root / "in"],
    "discovery": lambda root: [sys.executable, "-c", _DISCOVER, root / "catalog.yaml"],
    "run": lambda root: [*OURS, "run", "--config", root / "catalog.yaml"],
}


def growth(bench):
    files = bench.options.few_files
    datasets = files // FILES_PER_DATASET
    sizes = [(files, datasets), (10 * files, datasets), (files, 10 * datasets), (10 * files, 10 * datasets)]
    names = [f"{files:,} files in {datasets:,} datasets" for files, datasets in sizes]
    workspaces = [write_workspace(bench.folder, *size) for size in sizes]
    for task in bench.options.task or TASKS:
        command = TASKS[task]
        timings = [_first_and_again(root, command(root), bench.repeat, task != "scan") for root in workspaces]
        for name, (first, *_) in zip(names[1:], timings[1:], strict=True):
            report(f"{task}, {name}", first, names[0], timings[0][0])
        for name, (first, *again) in zip(names, timings, strict=True):
            for unchanged in again:
                report(f"{task} unchanged, {name}", unchanged, "the first", first)


def write_workspace(folder, files, datasets):
    """Every tenth dataset holds customers, and the nine after it their orders."""
    root, long_ago = folder / f"growth_{files}_{datasets}", time.time() - 3600
    if (root / "catalog.yaml").exists():
        return root
    for number in range(files):
        day, dataset = divmod(number, datasets)
        path = root / "in" / _word(dataset // 10) / _name(dataset) / f"{_name(dataset)}_{day:04}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_table(dataset, day, random.Random(number)))
        os.utime(path, (long_ago, long_ago))
    (root / "catalog.yaml").write_text("sources:\n  partners: {path: in}\n")
    return root


def _first_and_again(root, command, repeat, again):
    rounds = []
    for _ in range(repeat):
        for made in (".catalog", "masked"):
            shutil.rmtree(root / made, ignore_errors=True)
        rounds.append([measure(command) for _ in range(1 + again)])
    return list(map(typical, zip(*rounds, strict=True)))


def _table(dataset, day, chance):
    first_id = 10_000_000 + dataset // 10 * 100_000
    if dataset % 10:
        lines = ["order_id,customer_id,ordered_on,total,status,sku"] + [
            f"{day * ROWS + row},{first_id + chance.randrange(ROWS)},2026-03-{chance.randint(1, 28):02},"
            f"{chance.uniform(1, 500):.2f},{chance.choice(('open', 'shipped'))},K-{chance.randrange(999)}"
            for row in range(ROWS)
        ]
    else:
        lines = ["id,full_name,email,phone,plan,joined_on"] + [
            f"{id},{chance.choice(_FIRST)} {chance.choice(_LAST)},c{id}@example.org,"
            f"+1 202 555 {chance.randrange(10_000):04},{chance.choice(('free', 'plus'))},2025-01-01"
            for id in range(first_id + day * ROWS, first_id + (day + 1) * ROWS)
        ]
    return "\n".join(lines) + "\n"


def _name(dataset):
    return f"{_word(dataset % 10)}_orders" if dataset % 10 else "customers"


def _word(number):
    """In letters: a number at the end of a name would only count files."""
    return "shop" + str(number).translate(str.maketrans("0123456789", "abcdefghij"))
