"""Files, workspaces and commands for tests."""

import csv
import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import yaml

import catalog_pipeline
from catalog_pipeline.cli import main
from catalog_pipeline.crawl.plan import plan_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.batches import mask_platform
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.runs.crawls import commit_crawl
from catalog_pipeline.store.transfer import all_tables
from catalog_pipeline.workspace.workspace import Workspace

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "catalog_pipeline"]
KEY = "a key for tests, and for nothing else"
PEOPLE = "id,email,plan\n1,ivo@example.org,free\n2,una@example.org,plus\n"


def write(folder, files):
    """Files that were finished a while ago, so that no crawl waits for them."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (time.time() - 60,) * 2)
    return Path(folder)


def scan(files, **options):
    return catalog_pipeline.scan(write("in", files), **options)


def mask(files, out="out", **options):
    return catalog_pipeline.mask(write("in", files), out, **{"key": KEY, **options})


def fields(dataset):
    return {field["path"]: field for field in dataset["fields"]}


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def copies(folder):
    found = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in found if "_receipts" not in path.parts)


def places_holding(text, *folders):
    """The files whose name or bytes hold the text."""
    paths = [path for folder in folders for path in Path(folder).rglob("*")]
    needles = [text.lower().encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    return [
        str(path)
        for path in paths
        if text.lower() in path.name.lower()
        or (path.is_file() and any(needle in path.read_bytes().lower() for needle in needles))
    ]


def run_process(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_command(capsys, *arguments):
    capsys.readouterr()
    with mock.patch.object(sys, "argv", ["", *map(str, arguments)]), pytest.raises(SystemExit) as stop:
        main()
    return Result(stop.value.code, *capsys.readouterr())


class Project:
    def __init__(self, root, capsys, store=None):
        self.root, self._capsys = root, capsys
        self.file = root / "catalog.yaml"
        self.input, self.masked = root / "in", root / "masked" / "partners"
        self.input.mkdir(parents=True)
        self.store = store
        self.configure()

    def configure(self, source=None, **top):
        config = {"sources": {"partners": {"path": "in", **(source or {})}}, **top}
        config |= {"store": self.store} if self.store else {}
        self.file.write_text(yaml.safe_dump(config, sort_keys=False))

    def write(self, files):
        write(self.input, files)

    def write_module(self, name, code):
        (self.root / f"{name}.py").write_text(textwrap.dedent(code))

    @property
    def workspace(self):
        return Workspace(self.file)

    @property
    def platform(self):
        return Platform(self.workspace, "partners")

    def crawl(self, files=None, refresh=False):
        self.write(files or {})
        platform = self.platform
        return commit_crawl(platform, plan_crawl(platform, Progress(), refresh), [], Progress())[0]

    def mask(self, target="test"):
        return mask_platform(self.platform, target, Progress())

    def run(self, files=None):
        """Discovery and masking, without Dagster."""
        self.crawl(files)
        return self.mask()

    def datasets(self):
        with self.workspace.store.reading() as catalog:
            return {dataset.name: dataset for dataset in catalog.datasets().values()}

    def stored(self):
        """Every row of the catalog, as text."""
        with self.workspace.store.reading() as catalog:
            tables = all_tables().sorted_tables
            return sorted(
                f"{each.name} {[*row]}"
                for each in tables
                for row in catalog.connection.execute(each.select())
            )

    def field(self, dataset, *path):
        return self.datasets()[dataset].fields[path]

    def command(self, *arguments):
        return run_command(self._capsys, *arguments, "--config", self.file)
