"""Runs jq programs where they see no environment and no file, and can be stopped."""

import importlib.util
import json
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from catalog_pipeline.model.errors import CatalogError, ConfigError

SECONDS = 2.0  # of CPU time, for one input


class LimitError(CatalogError):
    """A program took too much time or memory."""


class Sandbox:
    """A confined jq process. `send` returns at once, so the caller can work until it calls `receive`."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._expected = 0
        self.overtime = 0.0  # seconds that the last reply took, beyond what inputs of that size may take

    def run(self, program: str, inputs: Sequence[bytes], seconds: float = SECONDS) -> list[bytes]:
        self.send(program, inputs, seconds)
        return self.receive()

    def send(self, program: str, inputs: Sequence[bytes], seconds: float = SECONDS) -> None:
        """Start a program on lines of JSON. It must give a string of one line for each."""
        process = self._process = self._process or _start()
        assert process.stdin
        self._expected = len(inputs)
        header = json.dumps([program, seconds, len(inputs)]).encode()
        with suppress(BrokenPipeError):  # `receive` reports a worker that has died
            process.stdin.write(b"\n".join([header, *inputs, b""]))
            process.stdin.flush()

    def receive(self) -> list[bytes]:
        """Return the outputs. Raise `ConfigError` for a compile error, and `LimitError` at a limit."""
        complaint, self.overtime = json.loads(self._line())
        if complaint:
            raise ConfigError(complaint)
        return [self._line() for _ in range(self._expected)]

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _line(self) -> bytes:
        process = self._process
        assert process
        assert process.stdout
        line = process.stdout.readline()
        if line.endswith(b"\n"):
            return line
        status = process.wait()
        self.close()
        raise LimitError(f"it ran out of {'time' if status == -signal.SIGPROF else 'memory'}")


def _start() -> subprocess.Popen[bytes]:
    library = importlib.util.find_spec("jq")
    assert library
    folder = Path(str(library.origin)).parent
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("worker.py")), str(folder)]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env={})
    assert process.stdout
    # A worker that cannot start must not be taken for an expression that fails.
    if not process.stdout.readline():
        with process:
            raise CatalogError("the process that runs mapping expressions did not start")
    return process
