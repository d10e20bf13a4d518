"""The cells of a column as PHP arrays, CBOR or MessagePack items, or literals of PostgreSQL or Python."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import phpserialize
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Cells, ReadOptions
from catalog_pipeline.formats.encodings.binary import PACKED, open_packed, packed_syntax
from catalog_pipeline.formats.encodings.compression import UnreadableError
from catalog_pipeline.formats.encodings.items import Parser, texts_in
from catalog_pipeline.formats.encodings.literals import parse_literal
from catalog_pipeline.formats.encodings.postgresql import parse_array, parse_composite, parse_hstore
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.scalars import python_scalar
from catalog_pipeline.formats.tree.slots import Address
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_MANY_VALUES
from catalog_pipeline.model.paths import FieldPath

_FLOAT = re.compile(rb"d:[-+.\deE]+;")
_LITERALS: dict[str, Parser] = {
    "array": parse_array,
    "composite": parse_composite,
    "hstore": parse_hstore,
    "python": parse_literal,
}


class Document(NamedTuple):
    value: Any  # dicts, lists and scalars
    dump: Callable[[Any], str]


class DocumentCells(TreeChunk, Cells):
    """The arrays and maps in the cells of a column, in "php", "cbor", "msgpack" or one of `_LITERALS`."""

    def __init__(self, values: pa.Array, language: str, options: ReadOptions) -> None:
        self._documents: dict[int, Document] = {}
        unparsed = np.zeros(len(values), bool)
        for row, cell in enumerate(values.to_pylist()):
            if cell and (document := _load(cell, language)):
                self._documents[row] = document
            else:
                unparsed[row] = bool(cell and cell.strip())
        super().__init__([document.value for document in self._documents.values()])
        self.gather(Layout(options), packed_syntax(language).scalar if language in PACKED else python_scalar)
        self._is_typed = language not in _LITERALS
        self.records, self.unparsed = len(values), pa.array(unparsed)
        self._changed: set[int] = set()

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        found = super().leaves()
        return found if self._is_typed else {path: Leaf(None, leaf.repeated) for path, leaf in found.items()}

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
                texts[row] = document.dump(value)
        return pa.array(texts, pa.string())


def _load(cell: str, language: str) -> Document | None:
    if language in _LITERALS:
        return _load_literal(cell, language)
    data = parse_bytes(cell)
    if language == "php":
        return _load_php(data)
    with suppress(UnreadableError):
        if packed := open_packed(data, (language,)):
            syntax, opening = packed_syntax(language), packed[1]
            return Document(opening.value, lambda value: show_bytes(syntax.dumps(opening.closed(value))))
    return None


def _load_literal(cell: str, language: str) -> Document | None:
    shape = _LITERALS[language](cell)
    if shape is None or shape.tree is None:
        return None
    if language == "composite":  # its members go by their places, as in a table without a header
        members = {f"column{place}": member for place, member in enumerate(shape.tree, 1)}
        return Document(members, lambda value: shape.filled([*texts_in(list(value.values()))]))
    return Document(shape.tree, lambda value: shape.filled([*texts_in(value)]))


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
            return Document(value, lambda new: show_bytes(dump(new)))
    return None


def _array(entries: list[tuple[Any, Any]]) -> list[Any] | dict[Any, Any]:
    is_list = [key for key, _ in entries] == list(range(len(entries)))
    return [value for _, value in entries] if is_list else dict(entries)
