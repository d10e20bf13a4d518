"""Writes Arrow IPC. It stores whole buffers, so they are first rid of all that no row shows."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.nested_arrays import Recode, only_visible, unviewed, used_entries
from catalog_pipeline.formats.arrow.tree import Route
from catalog_pipeline.model.errors import InputError


def write_stream(
    tables: Iterable[pa.Table], schema: pa.Schema, out: BinaryIO, options: pa.ipc.IpcWriteOptions
) -> None:
    with pa.ipc.new_stream(out, schema, options=options) as writer:
        for batch in _visible(tables, schema, used_entries):
            writer.write_batch(batch)


def write_file(
    tables: Iterable[pa.Table], schema: pa.Schema, out: BinaryIO, options: pa.ipc.IpcWriteOptions
) -> None:
    with pa.ipc.new_file(out, schema, options=options) as writer:
        has_dictionary = any("dictionary<" in str(kind) for kind in schema.types)
        for batch in _with_one_dictionary(tables, schema) if has_dictionary else _visible(tables, schema):
            writer.write_batch(batch)


def _visible(
    tables: Iterable[pa.Table], schema: pa.Schema, recode: Recode = used_entries
) -> Iterator[pa.RecordBatch]:
    for table in tables:
        columns = (each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns)
        arrays = [only_visible(column, recode, (at,)) for at, column in enumerate(columns)]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def _with_one_dictionary(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Yield batches that share each field's dictionary, as a file must. The masked rows wait on disk."""
    dictionaries: dict[Route, _Dictionary] = defaultdict(_Dictionary)
    with tempfile.TemporaryFile() as waiting:
        with pa.ipc.new_stream(waiting, schema) as writer:
            for batch in _visible(tables, schema, lambda array, route: dictionaries[route].note(array)):
                writer.write_batch(batch)
        waiting.seek(0)
        noted = (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(waiting))
        yield from _visible(noted, schema, lambda array, route: dictionaries[route].recode(array))


class _Dictionary:
    """The entries that a field uses in any batch, in the order in which its dictionaries list them."""

    def __init__(self) -> None:
        self._listed: list[pa.Array] = []
        self._used: list[pa.Array] = []
        self._latest: pa.Array | None = None
        self._entries: pa.Array | None = None

    def note(self, array: pa.Array) -> pa.Array:
        pruned = used_entries(array)
        if self._latest is None or not self._latest.equals(array.dictionary):
            self._latest = array.dictionary
            _gather(self._listed, unviewed(array.dictionary))
        _gather(self._used, unviewed(pruned.dictionary))
        return pruned

    def recode(self, array: pa.Array) -> pa.Array:
        kind = array.type
        if self._entries is None:
            listed = pc.unique(pa.concat_arrays(self._listed))
            self._entries = listed.filter(pc.is_in(listed, pa.concat_arrays(self._used)))
            if len(self._entries) > np.iinfo(str(kind.index_type)).max + 1:
                raise InputError(
                    f"a dictionary column has more distinct values than {kind.index_type} can index"
                )
        places = pc.index_in(unviewed(array.dictionary), self._entries).cast(kind.index_type)
        entries = self._entries.cast(kind.value_type)
        return pa.DictionaryArray.from_arrays(places.take(array.indices), entries, ordered=kind.ordered)


def _gather(arrays: list[pa.Array], new: pa.Array) -> None:
    """Append an array, and drop the repeated values whenever their number may have doubled."""
    arrays.append(new)
    if sum(map(len, arrays)) > 2 * len(arrays[0]):
        arrays[:] = [pc.unique(pa.concat_arrays(arrays))]
