"""Scans and masks one table of a dump. Its copy is the same runs, with other values."""

from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader
from catalog_pipeline.formats.sql.chunk import RunChunk
from catalog_pipeline.formats.sql.runs import Run, Style, framed, unframed

_CHUNK_BYTES = 4 << 20
_CHUNK_RECORDS = 1 << 17
_RUN_BYTES = 128  # the least that a run counts for


class RunReader(Reader):
    parallel = True

    def chunks(self) -> Iterator[Chunk]:
        row_bytes = _CHUNK_BYTES // (self.options.chunk_records or _CHUNK_RECORDS)
        with self.opener() as stream:
            for _, runs in groupby(unframed(stream), _syntax):
                batch: list[Run] = []
                size = 0
                for run in runs:
                    if size >= _CHUNK_BYTES and run.rows:
                        yield RunChunk(batch, self.options.screen)
                        batch, size = [], 0
                    batch.append(run)
                    size += max(len(run.text), run.rows * row_bytes, _RUN_BYTES)
                yield RunChunk(batch, self.options.screen)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        runs = (
            run._replace(text=text)
            for chunk in cast(Iterator[RunChunk], chunks)
            for run, text in zip(chunk.runs, chunk.changes(), strict=True)
        )
        for frame in framed(runs):
            out.write(frame)

    def count_copy(self, copy: Opener) -> int:
        """Count the rows once their cells are found, which shows that no new value has broken its row."""
        chunks = cast(Iterator[RunChunk], RunReader(copy, self.options).chunks())
        return sum(chunk.records for chunk in chunks if chunk.cells)


def _syntax(run: Run) -> tuple[bool, object, str]:
    return run.layout.style == Style.COPY, run.layout.dialect, run.layout.encoding
