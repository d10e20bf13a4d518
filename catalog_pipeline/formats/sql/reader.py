"""Scans and masks one table of a dump. Its copy is the same runs, with other values."""

from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, bounded_lists
from catalog_pipeline.formats.sql.chunk import RunChunk
from catalog_pipeline.formats.sql.rows import find_cells
from catalog_pipeline.formats.sql.runs import Run, Style, framed, unframed
from catalog_pipeline.formats.sql.spelling import UTF8

_CHUNK_BYTES = 4 << 20
_CHUNK_RUNS = 1 << 14


class RunReader(Reader):
    parallel = True

    def chunks(self) -> Iterator[Chunk]:
        most = self.options.chunk_records
        with self.opener() as stream:
            for (_, _, encoding), runs in groupby(unframed(stream), _syntax):
                # A sample is measured in rows, which then weigh their share of a chunk.
                sized = (
                    (run, max(len(run.text), run.rows * _CHUNK_BYTES // most if most else 0)) for run in runs
                )
                for batch in bounded_lists(sized, _CHUNK_RUNS, _CHUNK_BYTES):
                    yield RunChunk(batch, self.options, encoding or UTF8)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        runs = (
            run._replace(text=text)
            for chunk in cast(Iterator[RunChunk], chunks)
            for run, text in zip(chunk.runs, chunk.changes(), strict=True)
        )
        for frame in framed(runs):
            out.write(frame)

    def count_copy(self, copy: Opener) -> int:
        """Count the rows by their cells, which shows that no new value has broken out of its own."""
        with copy() as stream:
            return sum(
                len(find_cells(text, layout, rows)[0]) // len(layout.columns)
                for layout, rows, text in unframed(stream)
            )


def _syntax(run: Run) -> tuple[bool, object, str | None]:
    return run.layout.style == Style.COPY, run.layout.dialect, run.layout.encoding
