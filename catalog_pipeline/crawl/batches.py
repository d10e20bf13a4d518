"""Turns what a connector gives (a DataFrame, Arrow, dicts, or a stream of these) into chunks, and back."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, TypeVar, cast

import pyarrow as pa

from catalog_pipeline.formats.base import Chunk, Reader, ReadOptions, SharedChunk
from catalog_pipeline.formats.helper_processes import map_shared
from catalog_pipeline.model.errors import InputError

_CHUNK_RECORDS = 10_000

NEEDS_GAPS = (
    "its flow cannot leave records out of a copy, which a subset or an erasure needs: write only what `mask` "
    "returns, or call `mask(records, gaps=True)` and skip each record for which it gives None"
)

Result = TypeVar("Result")

# Masks chunks in place and gives them back in order; the flag lets processes share them.
ChunkMask = Callable[[Iterator[Chunk], bool], Iterator[Chunk]]


class Shareable(Iterator[Chunk]):
    """The chunks of a file that is not open yet, so that forked processes may share them."""

    def __init__(self, chunks: Iterator[Chunk], warnings: list[str], warn: Callable[[str], None]) -> None:
        """Take the chunks, the list to which their reader adds warnings, and what reports one."""
        self._chunks, self._warnings, self._warn = chunks, warnings, warn

    def __next__(self) -> Chunk:
        return next(self._chunks)

    def map(self, work: Callable[[Chunk], Result]) -> Iterator[Result]:
        """Yield the result of `work` on each chunk, and report the warnings of every process."""
        chunks = cast(Iterator[SharedChunk], self)
        done = map_shared(lambda chunk: (work(chunk), [*self._warnings]), chunks, read_only=True)
        for _, (result, warnings) in done:
            for warning in warnings:
                self._warn(warning)
            yield result


def to_chunks(data: Any, options: ReadOptions) -> Iterator[Chunk]:
    step = options.chunk_records or _CHUNK_RECORDS
    for are_records, items in groupby(_items(data), key=lambda item: isinstance(item, Mapping)):
        if are_records:
            yield from _record_chunks(items, options)
            continue
        for item in items:
            if isinstance(item, Chunk):
                yield item
            elif _is_table(item):
                table = _to_arrow(item)
                for start in range(0, max(table.num_rows, 1), step):
                    yield _arrow_chunk(table.slice(start, step), options)
            else:
                yield from to_chunks(item, options)


def map_data(
    data: Any, work: Callable[[Chunk], Result], options: ReadOptions, shared: bool
) -> Iterator[Result]:
    """Yield the result of `work` on each chunk, in order. With `shared`, other processes may help."""
    if shared and isinstance(data, Shareable):
        return data.map(work)
    return map(work, to_chunks(data, options))


def masked(data: Any, mask: ChunkMask, options: ReadOptions, shared: bool = False, gaps: bool = False) -> Any:
    """Return the data in the same shape with its fields masked. It is the `mask` that a connector gets.

    The records that a copy leaves out are missing. With `gaps`, None stands for each dict among them.
    """
    if isinstance(data, Reader):
        return mask(data.chunks(), shared and data.parallel)
    if isinstance(data, Chunk):
        [chunk] = mask(iter([data]), False)
        return chunk
    if _is_table(data):
        return _masked_table(data, mask, options)
    if isinstance(data, Mapping):
        [record] = _masked_items([data], mask, options, gaps=True)
        if record is None and not gaps:
            raise InputError(NEEDS_GAPS)
        return record
    items = _masked_items(_items(data), mask, options, gaps)
    return list(items) if isinstance(data, list | tuple) else items


def _masked_items(items: Iterable[Any], mask: ChunkMask, options: ReadOptions, gaps: bool) -> Iterator[Any]:
    for are_records, group in groupby(items, key=lambda item: isinstance(item, Mapping)):
        if are_records:
            chunk: Any
            for chunk in mask(_record_chunks(group, options), False):
                yield from chunk.with_gaps() if gaps else chunk.values
        else:
            yield from (masked(item, mask, options, gaps=gaps) for item in group)


def _masked_table(data: Any, mask: ChunkMask, options: ReadOptions) -> Any:
    chunk = masked(_arrow_chunk(_to_arrow(data), options), mask, options)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return chunk.table
    # Only changed columns make the trip through Arrow, so the others stay exact.
    data, original = data.iloc[chunk.kept], chunk.source
    frame = data.reset_index() if any(data.index.names) else data.copy()
    for position, column in enumerate(chunk.table.columns):
        if not column.equals(original.column(position)):
            values = column.to_pandas(integer_object_nulls=True).set_axis(frame.index)
            frame.isetitem(position, values.astype(frame.dtypes.iloc[position].name))
    return frame.set_index(list(frame.columns[: data.index.nlevels])) if any(data.index.names) else frame


def _items(data: Any) -> Iterable[Any]:
    if _is_table(data) or isinstance(data, Mapping):
        return [data]
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError(f"a flow gave a {type(data).__name__}, not a DataFrame, Arrow data or dicts")
    return data


def _is_table(data: Any) -> bool:
    pandas = sys.modules.get("pandas")  # whoever gives a DataFrame has imported it
    return isinstance(data, pa.Table | pa.RecordBatch) or bool(pandas and isinstance(data, pandas.DataFrame))


def _to_arrow(data: Any) -> Any:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data
    # A named index is data, such as a column of emails.
    frame = data.reset_index() if any(data.index.names) else data
    try:
        return pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError):
        raise InputError("the DataFrame has a column of mixed types or a repeated name; give dicts") from None


def _arrow_chunk(table: Any, options: ReadOptions) -> Chunk:
    from catalog_pipeline.formats.arrow.chunk import ArrowChunk

    return ArrowChunk(table, options)


def _record_chunks(records: Iterator[Any], options: ReadOptions) -> Iterator[Chunk]:
    from catalog_pipeline.formats.tree.chunk import RecordsChunk

    while batch := [dict(record) for record in islice(records, options.chunk_records or _CHUNK_RECORDS)]:
        yield RecordsChunk(batch, options)
