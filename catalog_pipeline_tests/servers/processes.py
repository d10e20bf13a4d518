"""Finds and runs the servers that tests talk to, on 127.0.0.1."""

import atexit
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

_INSTALLED = Path(__file__).parents[2] / ".servers"
_FOLDERS = [
    _INSTALLED / "minio" / "bin",
    _INSTALLED / "node_modules" / ".bin",
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    Path("/usr/sbin"),
]
_PATIENCE_SECONDS = 120
_PORTS = range(11_000, 16_000)  # below those that the system hands to any socket that names none

_claims = ExitStack()
atexit.register(_claims.close)


def program(name):
    """Its path. Without it, the test is skipped."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, _FOLDERS), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed: see .ci/install-servers")


def free_port():
    """One that stays free until its server starts, however late: no other test gets it, in any process."""
    for port in _PORTS:
        with suppress(OSError), ExitStack() as claiming:
            # Holding the UDP port of that number is a lock among processes, and leaves the TCP port open.
            claiming.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _claims.push(claiming.pop_all())
            return port
    pytest.fail(f"no port is free in {_PORTS}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what, seconds=_PATIENCE_SECONDS):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


@contextmanager
def running(command, port, log, **options):
    """The process, once it listens on the port. What it prints goes to the file `log`."""
    with (
        Path(log).open("ab") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options) as process,
    ):
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None, command[0])
            assert process.poll() is None, Path(log).read_text()
            yield process
        finally:
            process.kill()
