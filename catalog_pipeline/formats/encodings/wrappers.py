"""The encodings that wrap a whole cell, such as base64 around gzip around a document."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Cells
from catalog_pipeline.formats.encodings.binary import binary_layer, is_binary
from catalog_pipeline.formats.encodings.compression import Inflater, UnreadableError
from catalog_pipeline.formats.encodings.escapes import find_percent_encoded
from catalog_pipeline.formats.encodings.radix import decode_base64, encode_base64, encode_hex
from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.formats.row_numbers import RowNumbers
from catalog_pipeline.model.byte_text import NOT_TEXT, show_bytes
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.paths import VALUE, FieldPath

_HEX = re.compile(r"(\\x|0[xX])?((?:[0-9a-fA-F]{2})++)")


def unwrap(text: str, encoding: str, inflater: Inflater) -> Run | None:
    """Return the content of a whole text that is valid in an encoding."""
    if encoding == "hex":
        if not (found := _HEX.fullmatch(text)):
            return None
        prefix, digits = found.groups("")
        content = show_bytes(bytes.fromhex(digits))
        return Run(0, len(text), encoding, content, lambda new: prefix + encode_hex(digits, new))
    if encoding == "base64":
        data = decode_base64(text)
        return Run(0, len(text), encoding, show_bytes(data), partial(encode_base64, text)) if data else None
    try:
        if encoding == "percent":
            run = next(find_percent_encoded(text), None)
        else:
            run = binary_layer(text, inflater) if is_binary(text) else None
    except UnreadableError:
        return None
    return run if run and (run.start, run.end, run.encoding) == (0, len(text), encoding) else None


class WrappedCells(Cells):
    """The documents inside cells that have the same encodings around them. Other cells count as unparsed."""

    def __init__(
        self, values: pa.Array, encodings: Sequence[str], open_inside: Callable[[pa.Array], Cells]
    ) -> None:
        inflater = Inflater(values.nbytes)
        self._layers = [_layers(text, encodings, inflater) for text in values.to_pylist()]
        contents = pa.array([layers[-1].content if layers else None for layers in self._layers], pa.string())
        if contents.nbytes > max(MAX_RECORD_BYTES, values.nbytes):
            raise InputError(f"the content of a batch of compressed cells {TOO_LONG}")
        self._inside = open_inside(contents)
        self.records = len(values)
        is_filled = pc.match_substring_regex(values, r"\S").fill_null(False)
        self.unparsed = pc.or_(self._inside.unparsed, pc.and_(is_filled, contents.is_null()))

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._inside.leaves()

    def column(self, path: FieldPath) -> pa.Array:
        return self._inside.column(path)

    def rows(self, path: FieldPath) -> RowNumbers:
        return self._inside.rows(path)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        self._inside.replace(columns)

    def texts(self) -> pa.Array:
        return pa.array(map(_wrapped, self._inside.texts().to_pylist(), self._layers), pa.string())


def _layers(text: str | None, encodings: Sequence[str], inflater: Inflater) -> list[Run]:
    layers = []
    for encoding in encodings:
        if not text or not (run := unwrap(text, encoding, inflater)):
            return []
        layers.append(run)
        text = run.content
    return layers


def _wrapped(text: str | None, layers: list[Run]) -> str | None:
    if text is None or not layers or text == layers[-1].content:
        return None
    for run in reversed(layers):
        text = run.encode(text)
    return text


class ValueCells(Cells):
    """Cells that each hold one plain text, which is the leaf `#value`."""

    def __init__(self, values: pa.Array) -> None:
        self.records = len(values)
        self.unparsed = pc.match_substring_regex(values, NOT_TEXT).fill_null(False)
        self._values = pc.if_else(self.unparsed, None, values)
        self._texts = pa.nulls(len(values), pa.string())

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return {(VALUE,): Leaf(None)}

    def column(self, path: FieldPath) -> pa.Array:
        return self._values

    def rows(self, path: FieldPath) -> RowNumbers:
        return RowNumbers.flat(np.arange(self.records))

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        if (VALUE,) in columns:
            self._texts = pc.if_else(self._values.is_valid(), columns[(VALUE,)], None)

    def texts(self) -> pa.Array:
        return self._texts
