"""A MariaDB server for the session, with a database for each test."""

import getpass
import itertools
import subprocess
import tempfile
from pathlib import Path

import pytest

from catalog_pipeline_tests.servers.processes import free_port, program, running, wait_until

PASSWORD = "walnut-Kestrel-4471"
_SETTINGS = [
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=0",
    "--character-set-server=utf8mb4",
    "--max-allowed-packet=64M",
]


class MariaDB:
    password = PASSWORD

    def __init__(self, port):
        self.port, self._numbers = port, itertools.count()

    def url(self, database):
        return f"mysql://catalog:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Its name."""
        self.execute(f"CREATE DATABASE {(name := f'test_{next(self._numbers)}')}")
        return name

    def execute(self, script, database=None):
        """The rows that a script prints, as lists of texts."""
        options = ["--batch", "--skip-column-names", "--binary-mode", "--default-character-set=utf8mb4"]
        script = script if isinstance(script, bytes) else script.encode()
        printed = self._run("mariadb", *options, *filter(None, [database]), input=script)
        return [line.split("\t") for line in printed.decode(errors="replace").split("\n")[:-1]]

    def dump(self, *arguments):
        return self._run("mariadb-dump", *arguments)

    def is_ready(self):
        return not subprocess.run(self._command("mariadb-admin", "status"), capture_output=True).returncode

    def _command(self, name, *arguments):
        login = ["--host=127.0.0.1", f"--port={self.port}", "--user=catalog", f"--password={PASSWORD}"]
        return [program(name), "--no-defaults", *login, *arguments]

    def _run(self, *arguments, **options):
        done = subprocess.run(self._command(*arguments), capture_output=True, **options)
        assert not done.returncode, done.stderr.decode(errors="replace")[-1000:]
        return done.stdout


@pytest.fixture(scope="session")
def mariadb():
    with tempfile.TemporaryDirectory(prefix="mariadb-") as name:
        folder, server = Path(name), MariaDB(free_port())
        (folder / "data").mkdir()
        (folder / "user.sql").write_text(
            f"GRANT ALL ON *.* TO catalog@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", *_SETTINGS]
        install = [program("mariadb-install-db"), *options, "--skip-test-db", "--skip-name-resolve"]
        subprocess.run(install, check=True, capture_output=True)
        options += ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket"]
        options += ["--skip-name-resolve", f"--init-file={folder}/user.sql"]
        with running([program("mariadbd"), *options], server.port, folder / "log"):
            wait_until(server.is_ready, "MariaDB")
            yield server
