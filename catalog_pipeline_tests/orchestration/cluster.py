"""PostgreSQL, Redis and workers, each worker in a folder of its own."""

import os
import signal
import subprocess
import textwrap
from contextlib import ExitStack, suppress

import yaml

from catalog_pipeline.workspace.starter.scaffold import template
from catalog_pipeline_tests.servers.processes import wait_until
from catalog_pipeline_tests.support import COMMAND, KEY

# The mask waits at `stop` while the file `hold` is there. The plugin is as loud as some libraries.
OWN = """
    import os, pathlib, sys, time

    def mask(values, field, key):
        gate = pathlib.Path(os.environ["GATE"])
        if "stop" in values.to_pylist() and (gate / "hold").exists():
            (gate / f"held-{os.getpgid(0)}").touch()
            while (gate / "hold").exists():
                time.sleep(0.05)
        if "die" in values.to_pylist():
            os.kill(os.getpid(), 9)
        return ["masked"] * len(values)

    def plugin(dataset, snapshot):
        print(snapshot.sample.columns)
        print(snapshot.sample.columns, file=sys.stderr)
        if dataset.name == "fails":
            raise ValueError(repr(snapshot.sample.columns))
"""


def dagster_yaml():
    settings = yaml.safe_load(template("dagster.yaml"))
    return yaml.safe_dump(settings | {"storage": {"postgres": {"postgres_url": {"env": "DAGSTER_URL"}}}})


class Cluster(ExitStack):
    def __init__(self, root, postgres, redis):
        super().__init__()
        self.root, self.postgres, self.gate = root, postgres, root / "gate"
        self.store, self.history = postgres.new_database(), postgres.new_database(migrated=False)
        self.variables = {
            "STORE_URL": self.store,
            "DAGSTER_URL": self.history.replace("postgresql:", "postgresql+psycopg2:"),
            "BROKER_URL": redis.new_database(),
            "CATALOG_PIPELINE_MASK_KEY": KEY,
            "GATE": str(self.gate),
        }
        self.folders = [root / name for name in ("runner", "first", "second")]
        self.workers = {}
        self.gate.mkdir()
        for folder in self.folders:
            folder.mkdir()
            (folder / "dagster.yaml").write_text(dagster_yaml())
            (folder / "own_code.py").write_text(textwrap.dedent(OWN))

    def config(self, source, **top):
        """Of a source of this name, whose files are in a folder of this name."""
        fields = {"*": {"fields": {"gate": {"mask": {"method": "custom", "use": "own_code.mask"}}}}}
        plugins = ["embedded", "classification", "pii", "metrics", "rules", "references", "own_code.plugin"]
        return {
            "store": "${STORE_URL}",
            "execution": {"broker": "${BROKER_URL}", "batch_files": 2},
            "sources": {source: {"path": str(self.root / source), "datasets": fields}},
            "plugins": plugins,
            "masking": {"targets": {"test": {"path": str(self.root / "masked")}}},
        } | top

    def configure(self, source, **top):
        for folder in self.folders:
            (folder / "catalog.yaml").write_text(yaml.safe_dump(self.config(source, **top)))

    def start(self, name, *arguments):
        """The command, in the folder of this name, with its children in a group of their own."""
        with (self.root / name / "log").open("a") as log:
            process = subprocess.Popen(
                [*COMMAND, *arguments],
                cwd=self.root / name,
                env=os.environ | self.variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.callback(kill, process)
        return process

    def start_workers(self, *names):
        for name in names:
            if name not in self.workers or self.workers[name].poll() is not None:
                (self.root / name / "log").write_text("")
                self.workers[name] = self.start(name, "worker", "--processes", "1", "--name", name)
        for name in names:
            wait_until(lambda name=name: "takes" in self.log(name) or self.workers[name].poll(), "a worker")
            assert "takes batches" in self.log(name), self.log(name)

    def log(self, name):
        return (self.root / name / "log").read_text()

    def hold(self):
        for earlier in self.gate.iterdir():
            earlier.unlink()
        (self.gate / "hold").touch()

    def wait_until_held(self, workers):
        wait_until(lambda: len(list(self.gate.glob("held-*"))) == workers, "the workers to reach the gate")

    def release(self):
        (self.gate / "hold").unlink(missing_ok=True)

    def shared_rows(self):
        return self.postgres.execute("SELECT sealed FROM spool", self.store)


def kill(process):
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
