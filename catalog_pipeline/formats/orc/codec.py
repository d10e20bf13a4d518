"""Typed events in ORC."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from catalog_pipeline.formats.arrow.batch_codec import BatchCodec
from catalog_pipeline.formats.orc.reader import OrcReader, write_orc
from catalog_pipeline.model.errors import InputError


class OrcCodec(BatchCodec):
    reader = OrcReader

    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None:
        for field in schema:
            if not _is_storable(field.type):
                raise InputError(f"{field.name}: ORC has no type for {field.type}")
        write_orc(tables, schema, out, compression="zlib")


def _is_storable(kind: pa.DataType) -> bool:
    if pa.types.is_nested(kind):
        return all(_is_storable(kind.field(at).type) for at in range(kind.num_fields))
    lacking = (pa.types.is_null, pa.types.is_time, pa.types.is_unsigned_integer, pa.types.is_decimal256)
    return not (isinstance(kind, pa.BaseExtensionType) or any(test(kind) for test in lacking))
