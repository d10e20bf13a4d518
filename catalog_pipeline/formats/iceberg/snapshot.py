"""The rows of an Iceberg table's current snapshot, without those that its delete files name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

import pyarrow as pa
from pyiceberg.manifest import DataFileContent
from pyiceberg.schema import prune_columns
from pyiceberg.transforms import IdentityTransform, VoidTransform
from pyroaring import BitMap64

from catalog_pipeline.formats.container import Original
from catalog_pipeline.formats.iceberg.manifests import Entry, live_entries, plain
from catalog_pipeline.formats.iceberg.metadata import current_metadata, places_of
from catalog_pipeline.formats.iceberg.schema import column_of, leaf_of
from catalog_pipeline.formats.lake.columns import Column, read_columns
from catalog_pipeline.formats.lake.files import TableFiles
from catalog_pipeline.formats.lake.positions import stored_vector, without
from catalog_pipeline.model.errors import InputError

# By the ids of the fields that are compared: each deleted key, with the latest sequence number to delete it.
_Keys = dict[tuple[int, ...], dict[tuple[Any, ...], int]]

_MOST_KEYS = 2_000_000
_POSITIONS = [
    Column(pa.field("file_path", pa.string()), stored_as=["file_path"]),
    Column(pa.field("pos", pa.int64()), stored_as=["pos"]),
]


class IcebergSnapshot:
    def __init__(self, original: Original) -> None:
        self.metadata = metadata = current_metadata(original.files)
        self.description: str | None = metadata.properties.get("comment")
        self._mapping = [*(metadata.name_mapping() or ())]
        self.columns: Sequence[Column] = [column_of(each, self._mapping) for each in metadata.schema().fields]
        self._files = TableFiles(original.files, [original.url, *places_of(metadata)])
        self._specs, self._schema = metadata.specs(), metadata.schema()
        self._data: dict[Any, list[Entry]] = defaultdict(list)  # by partition, as are the next
        self._equality_deletes: dict[Any, list[Entry]] = defaultdict(list)
        self._position_deletes: dict[Any, list[Entry]] = defaultdict(list)
        snapshot = metadata.current_snapshot()
        if not snapshot and (metadata.current_snapshot_id is not None or "main" in metadata.refs):
            raise InputError("its metadata lacks its current snapshot")
        by_content = {
            DataFileContent.DATA: self._data,
            DataFileContent.EQUALITY_DELETES: self._equality_deletes,
            DataFileContent.POSITION_DELETES: self._position_deletes,
        }
        entries = live_entries(snapshot, self._files) if snapshot else ()
        for entry in sorted(entries, key=lambda each: each.sequence):
            by_content[entry.content][self._partition_of(entry)].append(entry)
        if any(sum(each.rows for each in files) > _MOST_KEYS for files in self._equality_deletes.values()):
            raise InputError(f"a partition has more than {_MOST_KEYS:,} equality deletes; compact the table")

    def batches(self) -> Iterator[pa.RecordBatch]:
        everywhere, positions = self._deleted_keys(None), self._deleted_positions()
        for partition, entries in self._data.items():
            keys = [*everywhere.items(), *(self._deleted_keys(partition).items() if partition else ())]
            compared = sorted({field_id for ids, _ in keys for field_id in ids})
            columns, width = [*self.columns, *map(self._key_column, compared)], len(self.columns)
            for entry in entries:
                rows = read_columns(entry.open, columns, partial(self._absent, entry), entry.rows)
                for batch in without(positions.get(entry.name, BitMap64()), rows):
                    for ids, deleted in keys:
                        own = _keys([batch.column(width + compared.index(each)) for each in ids])
                        kept = [deleted.get(key, 0) <= entry.sequence for key in own]
                        batch = batch.filter(pa.array(kept, pa.bool_()))
                    yield batch.select(range(width))

    def _partition_of(self, entry: Entry) -> tuple[int, str] | None:
        """Return what a partition's files share, or None for a file that is not partitioned."""
        if all(isinstance(field.transform, VoidTransform) for field in self._specs[entry.spec_id].fields):
            return None
        return entry.spec_id, repr(entry.partition)

    def _absent(self, entry: Entry, column: Column) -> Any:
        """Return the value of a column that a data file lacks: its partition's, or else its default."""
        for field, value in zip(self._specs[entry.spec_id].fields, entry.partition, strict=True):
            if field.source_id == column.id and isinstance(field.transform, IdentityTransform):
                return value
        if column.id not in self._schema.field_ids:
            return None
        return plain(self._schema.find_field(column.id).initial_default)

    def _deleted_positions(self) -> dict[str | None, BitMap64]:
        """Return the positions that are deleted in each data file, by its name."""
        sequences = {entry.name: entry.sequence for entries in self._data.values() for entry in entries}
        deleted: dict[str | None, BitMap64] = defaultdict(BitMap64)
        for entry in (each for entries in self._position_deletes.values() for each in entries):
            for name, positions in self._positions_in(entry):
                if name is None:
                    raise InputError("a delete file names a data file outside the table's folder")
                if name in sequences and sequences[name] <= entry.sequence:
                    deleted[name] |= positions
        return deleted

    def _positions_in(self, entry: Entry) -> Iterator[tuple[str | None, BitMap64]]:
        if entry.vector_offset is not None:
            yield entry.referenced, stored_vector(entry.open, entry.vector_offset)
            return
        for batch in read_columns(entry.open, _POSITIONS, _lacking, entry.rows):
            grouped = pa.table(batch).group_by("file_path", use_threads=False).aggregate([("pos", "list")])
            for path, positions in zip(grouped["file_path"], grouped["pos_list"], strict=True):
                yield self._files.name_of(path.as_py()), BitMap64(positions.values.to_pylist())

    def _deleted_keys(self, partition: Any) -> _Keys:
        deleted: _Keys = defaultdict(dict)
        for entry in self._equality_deletes.get(partition, ()):
            columns = [*map(self._key_column, entry.equality_ids)]
            for batch in read_columns(entry.open, columns, _lacking, entry.rows):
                deleted[entry.equality_ids] |= dict.fromkeys(_keys(batch.columns), entry.sequence)
        return deleted

    def _key_column(self, field_id: int) -> Column:
        """Return a column that holds only this field, which may since have been dropped."""
        schemas = (self._schema, *reversed(self.metadata.schemas))
        schema = next(each for each in schemas if field_id in each.field_ids)
        return column_of(prune_columns(schema, {field_id}, select_full_types=False).fields[0], self._mapping)


def _keys(arrays: Sequence[pa.Array]) -> Iterator[tuple[Any, ...]]:
    return zip(*(_only_leaf(array).to_pylist() for array in arrays), strict=True)


def _only_leaf(array: pa.Array) -> pa.Array:
    return _only_leaf(array.flatten()[0]) if pa.types.is_struct(array.type) else leaf_of(array, ())


def _lacking(column: Column) -> NoReturn:
    raise InputError("a delete file lacks a column, so it cannot be told which rows are deleted")
