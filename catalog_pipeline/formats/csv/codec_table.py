"""A file's columns of text, by the names of a type's fields, worked on in several threads."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.base import Chunk, Opener, ReadOptions
from catalog_pipeline.formats.csv.reader import CsvReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.types import EventType

Result = TypeVar("Result")

_THREADS = 2  # more would only wait for the one that finds the rows
_SURVEY_ROWS = 2048


def column_names(chunk: Chunk) -> list[str]:
    return [path[0] for path in chunk.leaves() if len(path) == 1]


def each_chunk(reader: CsvReader, work: Callable[[Chunk], Result]) -> Iterator[Result]:
    """In order. Cells are cut out and converted by numpy and Arrow, which leave the interpreter free."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for chunk in reader.chunks():
            pending.append(threads.submit(work, chunk))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def matched(header: Collection[str], fields: Collection[str]) -> dict[str, str]:
    """The column of each field that has one. Letter case counts only where two differ by nothing else."""
    found = {name: name for name in fields if name in header}
    spare = {name.casefold(): name for name in reversed(list(header)) if name not in found}
    as_read = unique_names([name.replace("\ufeff", "").strip() for name in fields])
    for name, read in zip(fields, as_read, strict=True):
        if name not in found and read.casefold() in spare:
            found[name] = spare.pop(read.casefold())
    return found


class Table:
    """`columns` gives, for each field that the file has, the name that the reader has for its column."""

    def __init__(self, opener: Opener, options: ReadOptions, fields: Mapping[str, EventType]) -> None:
        self._opener = opener
        self._options = self._with_header_on_top(options, fields) or options
        names, self.settings = self._first_look(self._options)
        self.columns = matched(names, fields)
        if not self.settings["header"] and not self.columns:
            self.columns = dict(zip(fields, unique_names([""] * len(fields)), strict=True))
        # Columns without a name show only once they hold a value.
        places = enumerate(fields, 1)
        self.columns = {name: name for at, name in places if name == f"column{at}"} | self.columns
        self.absent = [name for name in fields if name not in self.columns]
        required = [show_path((name,)) for name in self.absent if not fields[name].nullable]
        if fields and not self.columns:
            raise InputError(
                "no cell of the first row names a field; if that row is data, set `header` to false"
            )
        if required:
            raise InputError(f"the header has no column for these required fields: {', '.join(required)}")

    def reader(self) -> CsvReader:
        return CsvReader(self._opener, self._options)

    def survey(self, field: str) -> Iterator[pa.Array]:
        """One column, in small pieces, since the first mostly tells enough."""
        path = (self.columns[field],)
        reader = CsvReader(self._opener, replace(self._options, chunk_records=_SURVEY_ROWS))
        return (chunk.column(path) for chunk in reader.chunks() if path in chunk.leaves())

    def _with_header_on_top(self, options: ReadOptions, fields: Collection[str]) -> ReadOptions | None:
        """A first row that names the fields is the header, however it and the rows below it look."""
        settings = {"header": True, "skip_rows": 0, **options.settings}
        settings |= {"delimiter": ""} if len(fields) == 1 and "delimiter" not in settings else {}
        stated = replace(options, settings=settings, is_personal=lambda _: False)
        with suppress(InputError):
            names, _ = self._first_look(stated)
            if settings["header"] and len(matched(names, fields)) == len(names) > len(fields) / 2:
                return stated
        return None

    def _first_look(self, options: ReadOptions) -> tuple[list[str], Mapping[str, object]]:
        reader = CsvReader(self._opener, replace(options, chunk_records=_SURVEY_ROWS))
        return column_names(next(reader.chunks())), {**options.settings, **reader.copy_settings()}
