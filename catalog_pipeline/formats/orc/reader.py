"""ORC, read stripe by stripe. The copy has its original's types and compression, and new statistics."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import orc

from catalog_pipeline.formats.arrow.batch_reader import BatchReader, damage_as
from catalog_pipeline.formats.arrow.tree import Route
from catalog_pipeline.formats.orc.tail import DAMAGED, Tail
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.limits import BATCH_TOO_LARGE, MAX_BATCH_BYTES, TOO_DENSE, most_unpacked
from catalog_pipeline.model.paths import show_path

# ORC's numbers for its types.
_LIST, _DECIMAL, _VARCHAR, _CHAR = 10, 14, 16, 17
_STRIPE_BYTES = 16 << 20


class OrcReader(BatchReader):
    def schema(self) -> pa.Schema:
        with self._open() as file:
            schema = file.schema
        # pyarrow reads `char(n)` as `n` bytes or as text, depending on its version.
        if "fixed_size_binary" in str(schema.types):
            raise InputError("this version of pyarrow misreads the ORC type char; upgrade it")
        return schema.with_metadata({item.name: item.value for item in self._tail.footer.metadata})

    def fields(self) -> list[Field]:
        fields, types = super().fields(), dict(_types(self._tail.footer))
        for field, node in zip(fields, self.tree.nodes, strict=True):
            if (kind := types[node.route]).kind in (_VARCHAR, _CHAR) and kind.length:
                Constraints(max_length=kind.length).put_on(field)
        return fields

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            for at in range(file.nstripes):
                try:
                    batch = file.read_stripe(at)
                except pa.ArrowInvalid as error:
                    if "out of range for nanosecond" not in str(error):
                        raise
                    raise InputError(
                        "it has a timestamp outside 1677 to 2262, which pyarrow cannot read"
                    ) from None
                batch.validate(full=True)
                yield batch

    def count(self) -> int:
        return sum(stripe.rows for stripe in self._tail.footer.stripes)

    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None:
        with self._open() as file:
            compression, version = file.compression, "0.11" if file.file_version == "0.11" else "0.12"
        with tempfile.TemporaryFile() as written:  # as the footer must be amended
            write_orc(tables, schema, written, compression=compression, file_version=version)
            tail = Tail.read(written)
            self._amend(tail.footer, schema)
            written.truncate(tail.start)
            written.seek(0)
            shutil.copyfileobj(written, out)
        tail.write(out)

    def _amend(self, footer: Any, schema: pa.Schema) -> None:
        """State what pyarrow cannot. `char` and `varchar` are stored as `string` is."""
        paths = {node.route: node.path for node in self.tree.nodes}
        for (route, old), (_, new) in zip(_types(self._tail.footer), _types(footer), strict=True):
            if old.kind in (_VARCHAR, _CHAR):
                new.kind, new.length = old.kind, old.length
            has_digits = old.kind != _DECIMAL or (old.precision, old.scale) == (new.precision, new.scale)
            if old.kind != new.kind or not has_digits:
                raise InputError(
                    f"pyarrow cannot write the ORC type of {show_path(paths[route])} back exactly"
                )
        if self._tail.footer.calendar:
            footer.calendar = self._tail.footer.calendar
        for name, value in (schema.metadata or {}).items():
            footer.metadata.add(name=name, value=value)

    @contextmanager
    def _open(self) -> Iterator[orc.ORCFile]:
        _check(self._tail)
        with damage_as(f"{DAMAGED}, or that pyarrow cannot read"), self.opener() as stream:
            yield orc.ORCFile(stream)

    @cached_property
    def _tail(self) -> Tail:
        with self.opener() as stream:
            return Tail.read(stream)


def write_orc(tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO, **options: str) -> None:
    with orc.ORCWriter(
        out, stripe_size=_STRIPE_BYTES, dictionary_key_size_threshold=0.8, **options
    ) as writer:
        writer.write(pa.Table.from_batches([], schema))
        for table in tables:
            writer.write(table)


def _check(tail: Tail) -> None:
    """Refuse a file by what its footer states, before any stripe is unpacked."""
    footer = tail.footer
    if footer.encryption:
        raise InputError("it has encrypted columns, which are not read")
    rows = sum(stripe.rows for stripe in footer.stripes)
    values = max(rows * len(footer.types), sum(each.values for each in footer.statistics))
    texts = sum(max(each.text.size, each.binary.size, 0) for each in footer.statistics)
    if max(rows, texts, *(each.values for each in footer.statistics), 0) > most_unpacked(tail.start):
        raise InputError(f"the ORC data {TOO_DENSE}")
    largest = max((stripe.rows for stripe in footer.stripes), default=0)
    if (4 * values + texts) * largest > MAX_BATCH_BYTES * rows:
        raise InputError(f"a stripe {BATCH_TOO_LARGE}")


def _types(footer: Any, at: int = 0, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    """Yield each type with the route of its field. A list's items come after it, with the same route."""
    kind = footer.types[at]
    yield route, kind
    for place, child in enumerate(kind.subtypes):
        yield from _types(footer, child, route if kind.kind == _LIST else (*route, place))
