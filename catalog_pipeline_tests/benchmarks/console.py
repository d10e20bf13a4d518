"""The console's pages over HTTP, for a large catalog against a small one. Half are files, half subjects.

Run as a script, this file fills one catalog.
"""

import csv
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from catalog_pipeline_tests.benchmarks import lineage
from catalog_pipeline_tests.benchmarks.timing import OURS, Timing, measure, report

LARGE, SMALL = 10_000, 100
REQUESTS = 100  # the seconds are those of so many, at the median

_KINDS_OF_FILE = 10
_ROUNDS = 7  # for each of --repeat

PAGES = {
    "search for a common word": "/search?q=email",
    "search for a rare word": "/search?q=zeppelin",
    "search for a word inside a name": "/search?q=voice",
    "search with no match": "/search?q=nowhere",
    "search by owner": "/search?owner=team-4@example.org",
    "search by custom tag": "/search?tag.Domain 1=depot",
    "search by a tag that is text": "/search?tag.Meaning 1=parcel",
    "search for PII": "/search?pii=yes",
    "page of a dataset of files": "/dataset?id=drop/main/table7.csv",
    "page of a subject": "/dataset?id=events/topic-7-value",
    "overview": "/",
    "review queue": "/review",
}


def console(bench):
    count = max(SMALL, min(LARGE, bench.rows))
    folders = bench.folder / "console-large", bench.folder / "console-small"
    for folder, size in zip(folders, (count, SMALL), strict=True):
        shutil.rmtree(folder, ignore_errors=True)
        measure([sys.executable, __file__, folder, size])
    with _signed_in(folders[0]) as large, _signed_in(folders[1]) as small:
        for case, path in PAGES.items():
            rounds = [(large(path), small(path)) for _ in range(_ROUNDS * bench.repeat)]
            ours, peer = (Timing(statistics.median(s) * REQUESTS, 0) for s in zip(*rounds, strict=True))
            report(f"{case}, {count:,} datasets, {REQUESTS} times", ours, f"{SMALL} datasets", peer)


@contextmanager
def _signed_in(folder):
    """Gives a function that fetches a page from a server of its own, and says how long that took."""
    from catalog_pipeline_tests.web.serving import Client

    def fetch(path):
        started = time.perf_counter()
        answer = client.get(path)
        seconds = time.perf_counter() - started
        assert answer.status_code == 200, path
        assert ("?id=" in answer.text) != ("nowhere" in path), f"{path} links to the wrong number of datasets"
        return seconds

    command = [*OURS, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            client = Client(re.search(r"http://[\d.:]+", server.stderr.readline())[0])
            form = dict(re.findall(r'name="(\w+)" value="([^"]*)"', client.get("/sign-in").text))
            client.post("/sign-in", data={**form, "token": (folder / "token").read_text()})
            yield fetch
        finally:
            server.terminate()


def _fill(folder, count):
    from catalog_pipeline.access.tokens import create_token
    from catalog_pipeline.lineage.sync import evaluate
    from catalog_pipeline.views.index import update_index
    from catalog_pipeline.workspace.workspace import Workspace
    from catalog_pipeline_tests.registries.server import RegistryServer

    (folder / "drop").mkdir(parents=True)
    (folder / "mapping.json").write_text(json.dumps(lineage._mapping(1)))
    with RegistryServer() as server:
        for number in range(count // 2):
            server.register(f"topic-{number}-value", json.dumps(lineage._schema(number)))
        registry = {"type": "confluent", "url": server.url, "mappings": {"avro": "mapping.json"}}
        config = {
            "sources": {"drop": {"path": "drop", "settle_seconds": 0}},
            "registries": {"events": registry},
        }
        (folder / "catalog.yaml").write_text(json.dumps(config))
        workspace = Workspace(folder / "catalog.yaml")
        evaluate(workspace, "events", turn=0)
    _add_files(workspace, count // 2)
    update_index(workspace, ["drop", "events"])
    (folder / "token").write_text(create_token(workspace, "bench", ["admin"], (), None)[0])


def _add_files(workspace, count):
    """A few are crawled and masked. The others are stored as their likes, each with a column of its own."""
    from catalog_pipeline.catalog.outcomes import masking_job
    from catalog_pipeline.crawl.plan import plan_crawl
    from catalog_pipeline.crawl.platform import Platform
    from catalog_pipeline.masking.batches import mask_platform
    from catalog_pipeline.model.fields import Property
    from catalog_pipeline.model.progress import Progress
    from catalog_pipeline.runs.crawls import commit_crawl

    for number in range(_KINDS_OF_FILE):
        _write_table(workspace.root / "drop" / f"kind{chr(97 + number)}.csv", number)
    platform = Platform(workspace, "drop")
    _, kinds = commit_crawl(platform, plan_crawl(platform, Progress()), [], Progress())
    outcome = mask_platform(platform, "test", Progress())
    with workspace.store.changing("benchmark", "more datasets") as catalog:
        for number in range(count - len(kinds)):
            kind = kinds[number % len(kinds)]
            *nodes, last = kind.fields.values()
            name = "zeppelin_bay" if number == 20 else f"extra{random.Random(number).getrandbits(24):x}"
            own = replace(last, path=(name,), properties={**last.properties, "new": Property(True, "crawl")})
            dataset = replace(kind, name=f"table{number}", fields={node.path: node for node in (*nodes, own)})
            catalog.save(dataset, None)
            outcome["copies"].append({**outcome["copies"][number % len(kinds)], "dataset": dataset.id})
        catalog.record_outcome("drop", masking_job("test"), outcome)


def _write_table(path, number):
    names = [field["name"] for field in lineage._schema(number)["fields"]]
    chance = random.Random(number)
    with path.open("w", newline="") as stream:
        rows = [
            [f"u{row}@example.org" if n == "email" else chance.randrange(500) for n in names]
            for row in range(40)
        ]
        csv.writer(stream).writerows([names, *rows])


if __name__ == "__main__":
    _fill(Path(sys.argv[1]), int(sys.argv[2]))
