"""Blocks of CSV text, each of which is scanned at once and, where possible, by only one process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.base import NULL
from catalog_pipeline.formats.csv.cells import CsvChunk
from catalog_pipeline.formats.csv.rows import Dialect, Rows
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.model.buffers import Bytes

FOOTER_BYTES = 16 << 10  # the largest size of a footer


@dataclass
class Block:
    text: bytes
    dialect: Dialect
    offset: int  # in the file's text
    body_start: int  # of the table, in the file's text
    last: bool

    @cached_property
    def rows(self) -> Rows:
        text = self.text + b"\n" if self.last else self.text
        return Rows(text, self.dialect, max(self.body_start - self.offset, 0))

    @cached_property
    def size(self) -> int:
        """Return how many bytes belong to this block. Rows that could be a footer are left to the next."""
        if self.last:
            return len(self.text)
        rows = self.rows
        held = np.searchsorted(rows.starts, len(self.text) - FOOTER_BYTES)
        size = min(int(rows.starts[held]), rows.size) if held < len(rows) else rows.size
        return size if self.offset + size >= self.body_start else 0


class Extent(NamedTuple):
    """What other processes need in order to skip a block that makes a single chunk."""

    length: int  # of the text, of which the first `size` bytes belong to the block
    size: int
    records: int
    line_ends: int


class UnscannedChunk(LazyChunk[CsvChunk, Bytes]):
    """The chunk of a block that another process has scanned, and will most likely mask."""

    null = NULL

    def __init__(self, records: int, scan: Callable[[], CsvChunk]) -> None:
        self.records = records
        self._scan = scan

    def _decode(self) -> CsvChunk:
        return self._scan()

    def _encode(self) -> Bytes:
        return self.decoded.changes()
