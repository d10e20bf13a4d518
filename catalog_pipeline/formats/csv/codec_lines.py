"""Spells events as lines of delimited text that read back as the same events."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.times import time_texts
from catalog_pipeline.formats.csv.codec_columns import any_value, keeps_empty
from catalog_pipeline.model.arrow_types import columns_of
from catalog_pipeline.model.batches import ValueEvents, each_value, tabulated, within_units
from catalog_pipeline.model.buffers import any_of, bytes_of, lengths_of, offsets_of, to_arrow, to_flags
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import SPELLINGS, json_dumper, show_moment

# Readers pass over an empty row. So a row of nulls has `""` in a column where that is null, or else this.
NULL_ROW = "\\N"

_TEXT = EventType(Kind.STRING, nullable=True)
# Also any other separator or quote that a reader might take for this file's, and what looks like a rule.
_SPECIAL = '"\r\n\t,;|^~\x00\x01\x1a\x1f'
_SPECIAL_SHAPES = r"^$|^[ '\x{feff}]| $|---"


class LineWriter:
    def __init__(self, type: EventType, delimiter: str, spells_moments: bool = False) -> None:
        """Set up the columns. With `spells_moments`, times may have more digits than their columns."""
        self._type, self._delimiter, self._columns = type, delimiter, columns_of(type)
        self._spells_moments = spells_moments
        self._special = f"{_SPECIAL_SHAPES}|[{re.escape(_SPECIAL + delimiter)}]"
        # Arrow spells the other columns.
        self._spellers = {name: spell for name, each in self._columns.items() if (spell := _speller(each))}
        if spells_moments:
            moments = (
                name for name, each in self._columns.items() if each.kind in (Kind.TIMESTAMP, Kind.TIME)
            )
            self._spellers |= dict.fromkeys(moments, show_moment)
        members = {**self._columns, **dict.fromkeys(self._spellers, _TEXT)}
        self._flat = EventType(Kind.RECORD, members=members)
        self.header = delimiter.join(self._quoted(pa.array(list(members), pa.string())).to_pylist())
        self._nulls = delimiter * (len(members) - 1)
        at = next((at for at, each in enumerate(self._columns.values()) if not keeps_empty(each)), None)
        self._marked = NULL_ROW + self._nulls if at is None else f'{self._nulls[:at]}""{self._nulls[at:]}'

    def lines(self, events: Events, reject: OnReject) -> pa.Array:
        """Return a line for each event that can be written, without its end."""
        if not self._spells_moments and within_units(events, lambda found: None) is not events:
            return LineWriter(self._type, self._delimiter, spells_moments=True).lines(events, reject)
        if self._spellers or self._type.nullable or not self._columns:
            events = ValueEvents(self._flat, *each_value(events, self._flattened, reject))
        events, table = tabulated(events, reject)
        if not len(events):
            return pa.array([], pa.string())
        cells = [self._cells(table[name].combine_chunks(), name) for name in self._columns]
        lines = pc.binary_join_element_wise(*cells, self._delimiter, null_handling="replace")
        lines = self._without_lookalikes(lines, events, reject)
        return pc.if_else(pc.equal(lines, self._nulls), self._marked, lines)

    def _flattened(self, value: Any) -> dict[str, Any]:
        row = dict(value or ()) if self._type.kind is Kind.RECORD else {VALUE: value}
        if self._type.kind is Kind.RECORD and (value is None or not self._columns):
            refuse("is null, or a record without fields: no row of a table can hold that")
        for name, spell in self._spellers.items():
            if row.get(name) is not None:
                row[name] = spell(row[name])
        return row

    def _cells(self, values: pa.Array, name: str) -> pa.Array:
        if pa.types.is_temporal(values.type):
            texts = time_texts(values)
        elif pa.types.is_floating(values.type):
            texts = _float_texts(values)
        else:
            texts = values.cast(pa.string())
        is_plain = not pa.types.is_string(values.type) and self._delimiter not in ".:+-"
        return texts if is_plain else self._quoted(texts, name)

    def _quoted(self, texts: pa.Array, name: str | None = None) -> pa.Array:
        """Quote the cells that need it, and any that repeats its column's `name`, as a header would."""
        needed = pc.equal(texts, name or "")
        if self._may_be_special(texts):
            needed = pc.or_(needed, pc.match_substring_regex(texts, self._special))
        if not needed.true_count:
            return texts
        enclosed = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        return pc.if_else(needed, enclosed, texts)

    def _may_be_special(self, texts: pa.Array) -> bool:
        """Rule out most columns by their bytes, in a fraction of the time that the pattern takes."""
        codes, offsets = bytes_of(texts := texts.drop_null()), offsets_of(texts)
        rest = codes.tobytes().translate(None, (_SPECIAL + self._delimiter).encode())
        if len(rest) < len(codes) or not lengths_of(texts).all():
            return True
        edges = codes[np.append(offsets[:-1], offsets[1:] - 1) - offsets[0]]  # 0xEF begins a byte order mark
        dashes = codes == ord("-")
        return bool(any_of(edges, " '\xef").any() or (dashes[2:] & dashes[1:-1] & dashes[:-2]).any())

    def _without_lookalikes(self, lines: pa.Array, events: Events, reject: OnReject) -> pa.Array:
        lookalikes = [NULL_ROW + self._nulls, *[self.header] * (len(self._columns) > 1)]
        alike = to_flags(pc.is_in(lines, pa.array(lookalikes)))
        if not alike.any():
            return lines
        error = InvalidEventError(
            tuple(self._columns)[:1], "would be read back as a header or a row of nulls"
        )
        found = events.where(to_arrow(alike))
        for position, value in zip(found.positions, found.values(), strict=True):
            reject(Reject(position, error, value))
        return lines.filter(to_arrow(~alike))


def _speller(type: EventType) -> Callable[[Any], str] | None:
    if type.kind is Kind.BYTES or (type.kind is Kind.DECIMAL and not _is_plain_in_arrow(type)):
        return SPELLINGS[type.kind]
    if type.kind not in (Kind.RECORD, Kind.ARRAY, Kind.MAP, Kind.ANY):
        return None
    dump = json_dumper(type)

    def spell(value: Any) -> str:
        text = dump(value).decode()
        bare = json.loads(text) if text.startswith('"') else None
        return bare if bare and any_value(bare) == bare else text

    return spell


def _is_plain_in_arrow(decimal: EventType) -> bool:
    """Say whether Arrow holds this decimal, and writes it without an exponent."""
    return decimal.scale is not None and decimal.scale <= 6 and 0 < (decimal.precision or 0) <= 38


def _float_texts(values: pa.Array) -> pa.Array:
    """Return the shortest text that gives each float back, and still shows it to be one."""
    texts = values.cast(pa.string())
    if pc.is_finite(values).false_count:
        texts = pc.replace_substring(pc.replace_substring(texts, "nan", "NaN"), "inf", "Infinity")
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
    return pc.if_else(is_whole, pc.binary_join_element_wise(texts, ".0", ""), texts)
