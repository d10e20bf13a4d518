"""The metadata of a masked Arrow table: what readers need, and the rest only if it passes the screen."""

import json
import re
from typing import Any
from zoneinfo import available_timezones

import pyarrow as pa

from catalog_pipeline.formats.arrow.geo import Geo
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.key_values import KEY_VALUES_DROPPED, screened_key_values

# These describe how the original is stored, which the copy's writer decides anew.
_OF_THE_WRITER = (b"ARROW:", b"PARQUET:", b"parquet.", b"writer.", b"pandas", b"PANDAS_ATTRS", b"geo")
_PANDAS_COLUMN = ("name", "field_name", "pandas_type", "numpy_type")
_PANDAS_DETAILS = ("timezone", "ordered", "num_categories", "precision", "scale", "encoding")
_PANDAS_WORDS = (
    *("datetimetz", "timedelta", "halffloat", "int", "uint", "float", "sparse", "tz", "utc", "dec"),
    *("large", "duration", "period", "interval", "category", "dictionary", "indices", "ordered"),
)


class CopyMetadata:
    """Builds the Arrow schema of a masked copy, with the metadata that may be published."""

    def __init__(self, source: pa.Schema, tree: Tree, options: ReadOptions) -> None:
        self.warnings: list[str] = []
        self._source, self._names = source, tree.schema.names
        self._screen = options.screen.knowing(name for node in tree.nodes for name in node.path)
        self.geo = Geo((source.metadata or {}).get(b"geo"), tree, options)
        if self.geo.boxes:
            self.warnings.append("the bounding boxes of a masked geometry are zero in the copy")
        fields = [
            new.with_metadata((new.metadata or {}) | custom)
            if (custom := self._custom(old.metadata))
            else new
            for old, new in zip(source, tree.schema, strict=True)
        ]
        self.schema = pa.schema(fields, self._custom(source.metadata) | self._pandas() | self.geo.metadata)

    def _custom(self, stated: dict[bytes, bytes] | None) -> dict[bytes, bytes]:
        custom = {key: value for key, value in (stated or {}).items() if not key.startswith(_OF_THE_WRITER)}
        kept = screened_key_values(custom, self._screen)
        if kept != custom and KEY_VALUES_DROPPED not in self.warnings:
            self.warnings.append(KEY_VALUES_DROPPED)
        return kept

    def _pandas(self) -> dict[bytes, bytes]:
        """Return what pandas needs to restore its index and dtypes, for the columns that kept their names."""
        try:
            stated = self._source.pandas_metadata
            if not stated:
                return {}
            indexes = list(filter(None, map(self._index, stated["index_columns"])))
            columns = [column for column in stated["columns"] if column["field_name"] in self._names]
            # The levels could not parse new names.
            levels = stated.get("column_indexes", []) if self._source.names == self._names else []
            kept = {
                "index_columns": indexes,
                "columns": list(map(self._column, columns)),
                "column_indexes": list(map(self._column, levels)),
            }
        except (ValueError, LookupError, TypeError, AttributeError):  # not what pandas writes
            return {}
        if len(indexes) < len(stated["index_columns"]):
            self.warnings.append("a pandas index that could hold personal values is not restored by the copy")
        return {b"pandas": json.dumps(kept).encode()}

    def _index(self, index: Any) -> Any:
        if isinstance(index, str):
            return index if index in self._names else None
        # A range is stored in the metadata alone. Unless it just numbers the rows, it may be people's ids.
        if index["start"] not in (0, 1):
            return None
        bounds = {key: int(index[key]) for key in ("start", "stop", "step")}
        return {"kind": "range", "name": self._name(index.get("name")), **bounds}

    def _column(self, column: dict[str, Any]) -> dict[str, Any]:
        name, field_name, pandas_type, numpy_type = map(column.get, _PANDAS_COLUMN)
        field_name = field_name if field_name in self._names else self._name(field_name)
        details = {
            key: value
            for key, value in (column.get("metadata") or {}).items()
            if key in _PANDAS_DETAILS and (isinstance(value, int | None) or self._is_type(value))
        }
        return {
            "name": None if name is None else name if name in self._names else self._name(name) or field_name,
            "field_name": field_name,
            "pandas_type": pandas_type if self._is_type(pandas_type) else "object",
            "numpy_type": numpy_type if self._is_type(numpy_type) else "object",
            "metadata": details or None,
        }

    def _name(self, name: Any) -> Any:
        return name if name is None or self._screen.passes(str(name)) else None

    def _is_type(self, text: Any) -> bool:
        """Return whether the text only spells a dtype or a time zone: `datetime64[ns, Asia/Tokyo]`."""
        zones = re.findall(r"[A-Za-z_]+(?:/[\w+-]+)+", text)
        screen = self._screen.knowing(
            [*_PANDAS_WORDS, *(zone for zone in zones if zone in available_timezones())]
        )
        # A period's frequency, such as `Q-DEC` or `W-SUN`, is no word.
        plain = re.sub(r"^period\[\w{1,5}(?:-[A-Z]{3})?\]$", "period", text)
        return screen.redacted(plain) == plain
