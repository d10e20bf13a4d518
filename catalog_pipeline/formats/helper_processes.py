"""Shares a large file's chunks among processes.

Threads would take turns at the interpreter's lock thousands of times, and gain little. So each forked
process walks through the whole file, which is the cheap part, and works on the chunks that it reaches
first. Only results cross a pipe.

A process that has threads works alone, because a fork would inherit the locks that they hold.
"""

import fcntl
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

from catalog_pipeline.formats.base import SharedChunk
from catalog_pipeline.model.datasets import Problem
from catalog_pipeline.model.errors import ChangedError, InputError

# Only Linux lists the threads of a process in /proc.
PROCESSES = min(4, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1
_AHEAD = 2  # chunks that a process may finish before earlier ones are written
_PIPE_BYTES = 1 << 20
_THREAD_EXIT_SECONDS = 0.05

Result = TypeVar("Result")


def map_shared(
    work: Callable[[SharedChunk], Result], chunks: Iterator[SharedChunk], read_only: bool = False
) -> Iterator[tuple[SharedChunk, Result]]:
    """Yield each chunk in order, with the result of `work`. `chunks` must not have opened its file yet.

    Of several faults in the file, the first is raised, whichever process is the first to meet one.
    """
    with closing(_Claims()) as claims, ExitStack() as helpers:
        team = _Team(work, chunks, read_only, claims.take)
        for _ in range(PROCESSES - 1 if _is_single_threaded() else 0):
            team.add_helper(helpers)
        yield from team.lead()


def _is_single_threaded() -> bool:
    """Return whether the kernel counts only this thread. Python does not see those of native libraries."""
    deadline = time.monotonic() + _THREAD_EXIT_SECONDS
    with suppress(OSError):
        # A thread that was just joined is still counted for a moment.
        while threading.active_count() == 1 and time.monotonic() < deadline:
            if len([*Path("/proc/self/task").iterdir()]) == 1:
                return True
            time.sleep(0.002)
    return False


class _Claims:
    """Gives each chunk to the first process that asks. The next free number waits in a pipe."""

    def __init__(self) -> None:
        self._out, self._in = os.pipe()
        os.write(self._in, bytes(8))

    def take(self, number: int) -> bool:
        free = int.from_bytes(os.read(self._out, 8))  # the others wait until it is put back
        os.write(self._in, (free + (free == number)).to_bytes(8))
        return free == number

    def close(self) -> None:
        os.close(self._out)
        os.close(self._in)


class _End(NamedTuple):
    """A helper's last message."""

    faults: dict[int, Problem]  # by chunk


class _Team(Generic[Result]):
    def __init__(
        self,
        work: Callable[[SharedChunk], Result],
        chunks: Iterator[SharedChunk],
        read_only: bool,
        claim: Callable[[int], bool],
    ) -> None:
        self._work, self._chunks, self._read_only, self._claim = work, chunks, read_only, claim
        self._pipes: list[BinaryIO] = []
        self._done: dict[int, tuple[Any, Result]] = {}  # by chunk: a helper's changes, and the result
        self._faults: dict[int, Problem] = {}  # by the chunk at which a helper stopped

    def add_helper(self, stack: ExitStack) -> None:
        # Not multiprocessing's pipes, which copy a large message several times.
        ends = os.pipe()
        receiving, sending = os.fdopen(ends[0], "rb"), os.fdopen(ends[1], "wb")
        self._pipes.append(stack.enter_context(receiving))
        with suppress(OSError):  # a smaller pipe is only slower
            fcntl.fcntl(sending.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        with sending:
            helper = os.fork()
            if not helper:
                self._help(sending)
        stack.callback(os.waitpid, helper, 0)
        stack.callback(os.kill, helper, signal.SIGKILL)

    def lead(self) -> Iterator[tuple[SharedChunk, Result]]:
        waiting: deque[tuple[int, SharedChunk]] = deque()
        try:
            for number, chunk in enumerate(self._chunks):
                if self._claim(number):
                    self._done[number] = None, self._work(chunk)
                waiting.append((number, chunk))
                yield from self._finished(waiting, keep=PROCESSES * _AHEAD)
        except InputError:
            yield from self._finished(waiting, keep=0)  # a helper may yet meet an earlier fault
            raise
        yield from self._finished(waiting, keep=0)
        self._raise_fault(up_to=sys.maxsize)

    def _finished(
        self, waiting: deque[tuple[int, SharedChunk]], keep: int
    ) -> Iterator[tuple[SharedChunk, Result]]:
        """Yield the finished chunks that are next in order, and wait while more than `keep` remain."""
        while waiting:
            number, chunk = waiting[0]
            self._raise_fault(up_to=number)
            if number in self._done:
                changes, result = self._done.pop(number)
                if changes is not None:
                    chunk.adopt(changes)
                yield waiting.popleft()[1], result
            elif not self._receive(block=len(waiting) > keep):
                return

    def _raise_fault(self, up_to: int) -> None:
        if self._faults and (first := min(self._faults)) <= up_to:
            raise InputError(self._faults[first].message, self._faults[first].transient)

    def _receive(self, block: bool) -> bool:
        if not self._pipes:
            raise ChangedError
        ready, _, _ = select.select(self._pipes, [], [], None if block else 0)
        for pipe in ready:
            try:
                message = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                raise InputError("a helper process was killed", transient=True) from None
            if isinstance(message, _End):
                self._pipes.remove(pipe)
                self._faults.update(message.faults)
            else:
                self._done.update(message)
        return bool(ready)

    def _help(self, pipe: BinaryIO) -> None:
        try:
            for inherited in self._pipes:
                inherited.close()  # so that sending fails, and this process ends, once the lead has died
            with ThreadPoolExecutor(1) as sender:
                sent: deque[Future[None]] = deque()
                for message in self._messages():
                    sent.append(sender.submit(_send, message, pipe))
                    if len(sent) > _AHEAD:
                        sent.popleft().result()
        finally:
            os._exit(0)  # with none of the lead's clean-up

    def _messages(self) -> Iterator[Any]:
        number = 0
        try:
            for chunk in self._chunks:
                if self._claim(number):
                    result = self._work(chunk)
                    yield {number: (None if self._read_only else chunk.changes(), result)}
                number += 1
            yield _End({})
        except Exception as error:  # noqa: BLE001 - the lead reports it
            yield _End({number: Problem.of("", error)})


def _send(message: Any, pipe: BinaryIO) -> None:
    try:
        pickle.dump(message, pipe, protocol=5)
        pipe.flush()
    except Exception:  # noqa: BLE001
        os._exit(1)  # the lead has died, or would wait for this message for ever
