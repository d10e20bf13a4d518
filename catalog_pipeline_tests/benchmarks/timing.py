"""Runs a whole process, and tells its time and memory."""

import math
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

import psutil

OURS = [sys.executable, "-m", "catalog_pipeline"]
_WATCH_SECONDS = 0.2
_SHORT_TURN, _LONG_TURN = 0.2, 2  # seconds


@dataclass
class Timing:
    seconds: float
    mebibytes: float
    cpu_seconds: float = 0


def typical(timings):
    """The median times, and the highest peak."""
    return Timing(
        statistics.median(timing.seconds for timing in timings),
        max(timing.mebibytes for timing in timings),
        statistics.median(timing.cpu_seconds for timing in timings),
    )


def measure(command):
    run = _Run(command)
    run.go(math.inf)
    return run.timing


def measure_in_turns(short, long):
    """Each is paused while the other runs, so that both meet the same changes of the host's load."""
    runs = {_Run(short): _SHORT_TURN, _Run(long): _LONG_TURN}
    try:
        while going := [run for run in runs if not run.has_ended]:
            for run in going:
                run.go(runs[run])
    finally:
        for run in runs:
            run.to_family(psutil.Process.kill)  # or a failure would leave the other paused
    return [run.timing for run in runs]


class _Run:
    def __init__(self, command):
        self._command = list(map(str, command))
        self._process = self._end = None
        self.timing, self.has_ended = Timing(0, 0), False

    def go(self, seconds):
        """Start or resume it, and pause it after so long."""
        started = time.perf_counter()
        if self._process:
            self.to_family(psutil.Process.resume)
        else:
            environment = {**os.environ, "CATALOG_PIPELINE_MASK_KEY": "k" * 32}
            self._process = psutil.Popen(self._command, stdout=subprocess.DEVNULL, env=environment)
            self._end = ThreadPoolExecutor(1).submit(os.wait4, self._process.pid, 0)
        while time.perf_counter() - started < seconds and wait([self._end], _WATCH_SECONDS).not_done:
            # Pages that processes share count once for each, so this errs high.
            resident = sum(self.to_family(lambda each: each.memory_info().rss))
            self.timing.mebibytes = max(self.timing.mebibytes, resident / (1 << 20))
        self.to_family(psutil.Process.suspend)
        self.timing.seconds += time.perf_counter() - started
        if self._end.done():
            self._finish(*self._end.result()[1:])

    def to_family(self, action):
        """The process and all its children, as far as they are still there."""
        results = []
        with suppress(psutil.NoSuchProcess):
            if self._process and not self._end.done():
                for each in [self._process, *self._process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        results.append(action(each))
        return results

    def _finish(self, status, usage):
        if status:
            raise SystemExit(f"failed: {self._command}")
        largest = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
        self.timing.mebibytes = max(self.timing.mebibytes, largest)
        self.timing.cpu_seconds, self.has_ended = usage.ru_utime + usage.ru_stime, True


def report(case, ours, peer_name, peer):
    print(
        f"| {case} | {ours.seconds:.1f} | {ours.mebibytes:.0f} | {peer_name} | {peer.seconds:.1f} "
        f"| {ours.seconds / peer.seconds:.3g} |",
        flush=True,
    )
