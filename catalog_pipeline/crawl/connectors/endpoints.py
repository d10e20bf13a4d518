"""The connector for the JSON endpoints of an HTTP API."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from catalog_pipeline.crawl.connectors.files import FileConnector
from catalog_pipeline.formats.base import Opener


class EndpointConnector(FileConnector):
    """Reads each endpoint as a file of JSON Lines, and fetches no more pages than a sample needs."""

    def head_of(self, file: str) -> Opener:
        return partial(self._first_lines, file)

    @contextmanager
    def _first_lines(self, file: str) -> Iterator[BinaryIO]:
        """Cut the file short, as readers take a megabyte at a time, which may be hundreds of pages."""
        with self.open(file) as stream:
            # A sample ends with a whole chunk, and one record more tells that it is not all.
            yield io.BufferedReader(_FirstLines(stream, 2 * self.config.sample_rows))


class _FirstLines(io.RawIOBase):
    def __init__(self, stream: BinaryIO, count: int) -> None:
        self._stream, self._left = stream, count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        line = self._stream.readline(len(buffer)) if self._left else b""
        self._left -= line.endswith(b"\n")
        buffer[: len(line)] = line
        return len(line)
