"""Turns the data of an Avro block into records and back, without losing anything."""

import re
from collections.abc import Collection
from typing import Any

from catalog_pipeline.formats.avro.branches import all_types
from catalog_pipeline.formats.avro.compiler import Form
from catalog_pipeline.formats.avro.decoder import Decoder
from catalog_pipeline.formats.avro.encoder import encoder
from catalog_pipeline.formats.tree.layout import folds
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.avro import AvroType, avro_fields, parse_avro

MISFIT = "the file is damaged: a block does not fit the schema"
_SYMBOL = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Coder:
    """The decoder, encoder and field tree that one file's chunks share. Records are in `Form.STORED`."""

    def __init__(self, schema: Any) -> None:
        self.root = parse_avro(schema)
        self.fields = avro_fields(schema)
        self.folds = folds(self.fields)
        self.paths = {field.path for field in self.fields}
        self.leaves = {field.path: field.type for field in self.fields if field.is_leaf}
        self.narrowed: dict[AvroType, AvroType] = {}  # enums, with only the symbols that a mask may give
        types = all_types(self.root)
        for symbols in (avro.definition["symbols"] for avro in types if avro.kind == "enum"):
            if len(set(filter(_SYMBOL.fullmatch, symbols))) < len(symbols):
                raise InputError("not a valid Avro schema: an enum's symbols are not distinct names")
        # Such values take no bytes, so a few bytes may stand for any number of them.
        held = [
            each for avro in types if avro.kind != "union" for each in (*avro.inner, *avro.fields.values())
        ]
        self.has_free_values = any(map(_is_free, [self.root, *held]))
        self.decoder = Decoder(self.root, Form.STORED)
        self._encode = encoder(self.root, as_stored=True)

    def decode(self, count: int, data: bytes) -> list[Any]:
        values: list[Any] = []
        at = 0
        while len(values) < count:
            records, at, _, error = self.decoder.run(data, at, count - len(values))
            if error:
                raise error
            values += records
        if at < len(data):
            raise InputError(MISFIT)
        return values

    def encode(self, values: list[Any]) -> bytes:
        return b"".join(map(self._encode, values))

    def child(self, path: FieldPath, name: str) -> FieldPath:
        """Return the path of a member. Below a recursive type, it is that of the outermost one."""
        if (*path, name) not in self.paths:
            path = self.folds.get(path, path)
        return (*path, name)

    def avoid_symbols(self, enum: AvroType, hidden: Collection[str]) -> None:
        """Make masked values take one of the enum's other symbols, if it has any."""
        if shown := [symbol for symbol in enum.definition["symbols"] if symbol not in hidden]:
            self.narrowed[enum] = AvroType("enum", enum.definition | {"symbols": shown})


def _is_free(avro: AvroType) -> bool:
    is_empty = (avro.kind == "record" and not avro.fields) or avro.definition.get("size") == 0
    return is_empty or avro.kind == "null"
