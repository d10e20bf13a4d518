"""The reader and codec of a format that is given as two functions, `read` and `write`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from io import BytesIO
from itertools import chain
from typing import Any, BinaryIO, ClassVar, Self, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, bounded_lists, probe_files
from catalog_pipeline.formats.format import Format
from catalog_pipeline.formats.tree.chunk import RecordsChunk
from catalog_pipeline.formats.tree.described import JsonSchemaCodec
from catalog_pipeline.formats.tree.layout import Layout, find_maps, probe_layout
from catalog_pipeline.model.batches import each_value
from catalog_pipeline.model.errors import CatalogError, ConfigError, InputError, safe_message
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.inference.trees import infer_type

Record = dict[str, Any]

_BATCH_RECORDS = 4096
_BATCH_BYTES = 1 << 20


class _BorrowedStream:
    """A stream that stays open when a format closes it, as a discarded `io.TextIOWrapper` does."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._stream.readline, b"")

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = close


class _Functions:
    """Calls a format's functions with their settings, and keeps values out of the errors that they raise."""

    def __init__(self, format: Format, options: ReadOptions) -> None:
        assert format.read
        assert format.write
        self._name, self._read, self._write, self._options = format.name, format.read, format.write, options
        self._settings = {key: value for key, value in options.settings.items() if key in format.settings}

    def read(self, opener: Opener) -> Iterator[tuple[Record, int]]:
        """Yield each record with its rough size in bytes."""
        with opener() as stream, self._guarded("read the file"):
            for number, record in enumerate(self._read(_BorrowedStream(stream), **self._settings), 1):
                if not isinstance(record, Mapping):
                    raise InputError(f"record {number}: the {self._name} format did not give a dict")
                yield dict(record), len(repr(record))

    def batches(self, opener: Opener) -> Iterator[list[Record]]:
        """Yield the records in bounded lists. A file without records gives one empty list."""
        return bounded_lists(self.read(opener), self._options.chunk_records or _BATCH_RECORDS, _BATCH_BYTES)

    def write(self, records: Iterable[Record], out: BinaryIO) -> None:
        is_complete = False

        def counted() -> Iterator[Record]:
            nonlocal is_complete
            yield from records
            is_complete = True

        with self._guarded("write the records"):
            self._write(counted(), _BorrowedStream(out), **self._settings)
        if not is_complete:
            raise InputError(f"the {self._name} format did not write all of the records")

    @contextmanager
    def _guarded(self, task: str) -> Iterator[None]:
        try:
            yield
        except (CatalogError, OSError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 - another package may raise anything
            raise InputError(f"the {self._name} format cannot {task}: {safe_message(error)}") from None


class RecordReader(Reader):
    format: ClassVar[Format]

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = probe_files(files, lambda opener: next(_Functions(cls.format, options).batches(opener)))
        return probe_layout([{(): head} for head in heads], options) if heads else {}

    def chunks(self) -> Iterator[Chunk]:
        for batch in _Functions(self.format, self.options).batches(self.opener):
            yield RecordsChunk(batch, self.options)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        records = chain.from_iterable(cast(RecordsChunk, chunk).values for chunk in chunks)
        _Functions(self.format, self.options).write(records, out)

    def count(self) -> int:
        return sum(1 for _ in _Functions(self.format, self.options).read(self.opener))


class RecordCodec(JsonSchemaCodec):
    """A codec that writes an event only if it reads back unchanged. A payload is a one-record file."""

    format: ClassVar[Format]
    spells_values = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        if type.kind not in (Kind.RECORD, Kind.MAP, Kind.ANY):
            raise ConfigError(f"the {self.format.name} format holds only records, and these events are not")
        super().__init__(type, schema, options)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        batches, layout = _Functions(cls.format, options).batches(opener), Layout(options)
        find_maps({(): (first := next(batches))}, layout)
        records = chain(first, chain.from_iterable(batches))
        return infer_type(records, lambda path, key: layout.child(path, key) is None), None

    def parse(self, payload: bytes) -> Any:
        records = self._parse_all(payload)
        return records[0] if len(records) == 1 else refuse("a payload must hold exactly one record")

    def encode(self, value: Any) -> bytes:
        return self._encode_all([self._fitted(value)])

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        return self.batches(self._functions.read(opener), self._checked, reject)

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        self._functions.write(chain.from_iterable(self._writable(batch, reject) for batch in batches), out)

    @cached_property
    def _functions(self) -> _Functions:
        """Return the format's functions. An output in its input's format gets the input's settings."""
        codec = self if not self.rewrite or self in self.rewrite.readers else self.rewrite.readers[0]
        return _Functions(self.format, codec.options)

    def _writable(self, batch: Events, reject: OnReject) -> list[Any]:
        """Return the events that survive the format. They are tried one by one only if some do not."""
        with suppress(InvalidEventError):
            self._encode_all(values := list(map(self._fitted, batch.values())))
            return values
        return each_value(batch, self._survivor, reject)[0]

    def _survivor(self, value: Any) -> Any:
        self._encode_all([fitted := self._fitted(value)])
        return fitted

    def _encode_all(self, values: list[Any]) -> bytes:
        """Return a file of these values, or refuse them if it would not give them back."""
        file = BytesIO()
        with _refusing():
            self._functions.write(map(dict, values), file)
        records = self._parse_all(file.getvalue())
        if len(records) != len(values):
            refuse(f"the {self.format.name} format would not read it back as one record")
        for value, back in zip(values, map(self.conform, records), strict=True):
            for key in () if value == back else {**value, **back}:
                # NaN is unequal to itself, but it is spelled the same.
                if value.get(key) != back.get(key) and repr(value.get(key)) != repr(back.get(key)):
                    path = (key,) if key in self.type.members else ()
                    raise InvalidEventError(path, f"the {self.format.name} format would change it")
        return file.getvalue()

    def _parse_all(self, data: bytes) -> list[Record]:
        with _refusing():
            return [record for record, _ in self._functions.read(lambda: nullcontext(BytesIO(data)))]


@contextmanager
def _refusing() -> Iterator[None]:
    """Turn the failure of a file in memory into the fault of the events that it holds."""
    try:
        yield
    except InputError as error:
        refuse(str(error))
