"""The cells of a column as PHP arrays, or as CBOR or MessagePack items."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import phpserialize
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Cells, ReadOptions
from catalog_pipeline.formats.encodings.binary import open_packed, packed_syntax
from catalog_pipeline.formats.encodings.compression import UnreadableError
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.scalars import python_scalar
from catalog_pipeline.formats.tree.slots import Address
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_MANY_VALUES
from catalog_pipeline.model.paths import FieldPath

_FLOAT = re.compile(rb"d:[-+.\deE]+;")


class Document(NamedTuple):
    value: Any  # dicts, lists and scalars
    dump: Callable[[Any], bytes]


class DocumentCells(TreeChunk, Cells):
    """The arrays and maps in the cells of a column, in "php", "cbor" or "msgpack"."""

    def __init__(self, values: pa.Array, language: str, options: ReadOptions) -> None:
        self._documents: dict[int, Document] = {}
        unparsed = np.zeros(len(values), bool)
        for row, cell in enumerate(values.to_pylist()):
            if cell and (document := _load(parse_bytes(cell), language)):
                self._documents[row] = document
            else:
                unparsed[row] = bool(cell and cell.strip())
        super().__init__([document.value for document in self._documents.values()])
        self.gather(Layout(options), python_scalar if language == "php" else packed_syntax(language).scalar)
        self.records, self.unparsed = len(values), pa.array(unparsed)
        self._changed: set[int] = set()

    def _record_numbers(self) -> dict[Address, int]:
        return {(id(self.values), at): row for at, row in enumerate(self._documents)}

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        for path, new in columns.items():
            differs = pc.not_equal(new, self.column(path)).fill_null(False)
            self._changed.update(self.rows(path).records[differs.to_numpy(zero_copy_only=False)].tolist())
        super().replace(columns)

    def texts(self) -> pa.Array:
        texts: list[str | None] = [None] * self.records
        for (row, document), value in zip(self._documents.items(), self.values, strict=True):
            if row in self._changed:
                texts[row] = show_bytes(document.dump(value))
        return pa.array(texts, pa.string())


def _load(data: bytes, language: str) -> Document | None:
    if language == "php":
        return _load_php(data)
    with suppress(UnreadableError):
        if packed := open_packed(data, (language,)):
            syntax, opening = packed_syntax(language), packed[1]
            return Document(opening.value, lambda value: syntax.dumps(opening.closed(value)))
    return None


def _load_php(data: bytes) -> Document | None:
    """Return a PHP array or object, if the library can write it back as it is."""
    if not data.startswith((b"a:", b"O:")):
        return None
    if data.count(b";") > MAX_RECORD_VALUES:
        raise InputError(f"a document in a cell {TOO_MANY_VALUES}")
    classes: dict[int, tuple[str, dict[Any, Any]]] = {}  # by `id`: an object's class and full member names

    def make_object(name: str, members: dict[Any, Any]) -> dict[Any, Any]:
        # The name of a private member follows that of its class.
        names = {str(key).rpartition("\0")[2]: key for key in members}
        made = {short: members[key] for short, key in names.items()}
        classes[id(made)] = name, names
        return made

    def restored(value: Any) -> Any:
        if type(value) is list:
            return list(map(restored, value))
        if type(value) is not dict:
            return value
        name, names = classes.get(id(value), (None, {}))
        members = {names.get(key, key): restored(member) for key, member in value.items()}
        return phpserialize.phpobject(name, members) if name else members

    def dump(value: Any) -> bytes:
        return bytes(phpserialize.dumps(restored(value)))

    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        options = {"decode_strings": True, "errors": "strict", "object_hook": make_object}
        value = phpserialize.loads(data, array_hook=_array, **options)
        if _FLOAT.sub(b"", dump(value)) == _FLOAT.sub(b"", data):
            return Document(value, dump)
    return None


def _array(entries: list[tuple[Any, Any]]) -> list[Any] | dict[Any, Any]:
    is_list = [key for key, _ in entries] == list(range(len(entries)))
    return [value for _, value in entries] if is_list else dict(entries)
