"""Brings a file's Arrow columns into the form that events have, and finds the values that would change."""

from datetime import date
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from catalog_pipeline.formats.arrow.nested_arrays import as_list, list_lengths
from catalog_pipeline.model.any_json import load_any
from catalog_pipeline.model.arrow_types import arrow_type, item_of
from catalog_pipeline.model.buffers import Flags, Ints, to_arrow, to_flags
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import EPOCH

_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_FIRST_DAY, _LAST_DAY = (day.toordinal() - EPOCH.toordinal() for day in (date.min, date.max))
_NO_EVENT = -1


class Fitter:
    """Converts the arrays of one batch. Each comes with `rows`, the event that each value belongs to."""

    def __init__(self, any_value: bool = False) -> None:
        """Start a batch. With `any_value`, refuse nothing, since only a filter will see the columns."""
        self._any_value = any_value
        self.errors: dict[int, InvalidEventError] = {}  # by row

    def fit(self, array: pa.Array, type: EventType, path: FieldPath, rows: Ints) -> pa.Array:
        if array.type == pa.uuid():
            return pa.array([raw and str(UUID(bytes=raw)) for raw in array.storage.to_pylist()], pa.string())
        if isinstance(array, pa.ExtensionArray):
            return self.fit(array.storage, type, path, rows)
        if types.is_dictionary(array.type):
            return self.fit(array.dictionary_decode(), type, path, rows)
        if array.null_count and not type.nullable:
            self._refuse(rows[to_flags(array.is_null())], path, "is required, but null")
        match type.kind:
            case Kind.RECORD:
                return self._record(array, type, path, rows)
            case Kind.ARRAY | Kind.MAP:
                return self._collection(array, type, path, rows)
            case Kind.TIMESTAMP | Kind.DATE | Kind.TIME:
                self._check_moments(array, type, path, rows)
                return array.cast(arrow_type(type), safe=False)
        array = array.cast(arrow_type(type))
        if type.kind is Kind.ENUM:
            known = to_flags(pc.is_in(array, pa.array([*type.symbols, None], pa.string())))
            self._refuse(rows[~known], path, "is none of the enum's symbols")
        if type.kind is Kind.ANY:
            self._refuse(rows[~_are_values(array, type)], path, "is not the JSON text of a value")
        return array

    def _record(self, array: pa.Array, type: EventType, path: FieldPath, rows: Ints) -> pa.Array:
        rows = np.where(to_flags(array.is_valid()), rows, _NO_EVENT)
        members = zip(array.flatten(), type.members.items(), strict=True)
        fitted = [self.fit(values, member, (*path, name), rows) for values, (name, member) in members]
        return pa.StructArray.from_arrays(fitted, list(type.members), mask=array.is_null())

    def _collection(self, array: pa.Array, type: EventType, path: FieldPath, rows: Ints) -> pa.Array:
        lengths = list_lengths(array)
        offsets = to_arrow(np.concatenate(([0], np.cumsum(lengths))).astype(np.int32))
        items, rows = as_list(array).flatten(), np.repeat(rows, lengths)
        if type.kind is Kind.ARRAY:
            items = self.fit(items, item_of(type), path, rows)
            return pa.ListArray.from_arrays(offsets, items, mask=array.is_null())
        keys = self.fit(items.field(0), EventType(Kind.STRING), path, rows)
        self._refuse(rows[_repeated(keys, lengths)], path, "has the same key twice")
        values = self.fit(items.field(1), item_of(type), (*path, VALUE), rows)
        return pa.MapArray.from_arrays(offsets, keys, values, mask=array.is_null())

    def _check_moments(self, array: pa.Array, type: EventType, path: FieldPath, rows: Ints) -> None:
        ticks = array.view(f"int{array.type.bit_width}").fill_null(0).to_numpy().astype(np.int64)
        unit = "ms" if types.is_date64(array.type) else getattr(array.type, "unit", "")
        days = ticks // _PER_DAY.get(unit, 1)
        if type.kind is Kind.TIME:
            self._refuse(rows[days != 0], path, "is not a time of day")
        else:
            self._refuse(
                rows[(days < _FIRST_DAY) | (days > _LAST_DAY)], path, "lies outside the years 1 to 9999"
            )

    def _refuse(self, rows: Ints, path: FieldPath, reason: str) -> None:
        for row in () if self._any_value else rows[rows != _NO_EVENT].tolist():
            self.errors.setdefault(row, InvalidEventError(path, reason))


def _repeated(keys: pa.Array, lengths: Ints) -> Ints:
    """Return the indexes of the entries that repeat an earlier key of the same map."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    codes = keys.dictionary_encode().indices.to_numpy() + owners * len(keys)
    order = np.argsort(codes, kind="stable")
    repeated: Ints = order[1:][np.diff(codes[order]) == 0]
    return repeated


def _are_values(texts: pa.Array, type: EventType) -> Flags:
    conform = conformer(type)

    def is_value(text: str | None) -> bool:
        try:
            conform(text and load_any(text))
        except (InputError, ValueError, TypeError, ArithmeticError, RecursionError):
            return False
        return text != ""

    return np.array([is_value(text) for text in texts.to_pylist()], bool)
