"""The process that runs jq. It is started as a script, and imports nothing of this package.

A request is a line `[program, seconds, count]` and then `count` lines of input. The reply is a line
`[the compiler's complaint or null, overtime]`, and then a line for each input. Past a limit, the process
ends. `seconds` limits each input, and the overtime of them all.
"""

import contextlib
import functools
import json
import os
import resource
import signal
import sys
import time
from typing import Any

MEMORY_BYTES = 512 << 20
_SPARE_OUTPUT = 256 << 10  # beyond a multiple of the input
# An input may take about ten times what is usual. The rest is overtime.
_SECONDS_PER_INPUT, _SECONDS_PER_BYTE = 2e-3, 2e-6


def _confine() -> None:
    os.environ.clear()
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    limits = {resource.RLIMIT_AS: MEMORY_BYTES, resource.RLIMIT_NOFILE: 0, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with contextlib.suppress(ValueError):  # the limit is lower already, or macOS has none on memory
            resource.setrlimit(kind, (most, most))


def _evaluate(program: Any, inputs: list[bytes], seconds: float) -> tuple[list[str], float]:
    lines, due = [], time.process_time()
    for line in inputs:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        lines.append(program.input_text(line.decode()).first())
        if len(lines[-1]) > _SPARE_OUTPUT + 20 * len(line):
            raise MemoryError
        due += _SECONDS_PER_INPUT + _SECONDS_PER_BYTE * len(line)
        if time.process_time() > due + seconds:
            signal.raise_signal(signal.SIGPROF)
    return lines, max(time.process_time() - due, 0)


def _serve(jq_folder: str) -> None:
    sys.path.append(jq_folder)
    import jq

    _confine()
    compiled = functools.lru_cache(maxsize=256)(jq.compile)
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    print("ready", flush=True)
    while header := requests.readline():
        text, seconds, count = json.loads(header)
        # All is read first and written last, so that the caller is free in between.
        inputs = [requests.readline() for _ in range(count)]
        # The clock counts CPU time, so a busy machine stops no expression.
        signal.setitimer(signal.ITIMER_PROF, max(seconds, 2))
        try:
            program, complaint = compiled(text), None
        except ValueError as error:
            program, complaint, inputs = None, str(error), []
        lines, overtime = _evaluate(program, inputs, seconds)
        signal.setitimer(signal.ITIMER_PROF, 0)
        replies.write("\n".join([json.dumps([complaint, overtime]), *lines, ""]).encode())
        replies.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
