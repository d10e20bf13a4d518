"""Geometries as databases export them: WKB, PostGIS's EWKB, and the forms of MySQL and SQL Server."""

import base64
import math
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from catalog_pipeline.model.byte_text import parse_bytes, show_bytes

# Each form has a zero among its first five bytes. This is a pattern for both Python and Arrow.
MAYBE_GEOMETRY = r"^(?:(?:\\{1,2}[xX]|0[xX])?(?:[0-9a-fA-F]{2}){0,4}00|[\w+/]{0,5}AA|(?s:.{0,4})\x00)"

_MAYBE_GEOMETRY = re.compile(MAYBE_GEOMETRY)
_HEX = re.compile(r"(\\{1,2}[xX]|0[xX]|)([0-9a-fA-F]+)")
_POINT, _LINE, _POLYGON, _COLLECTION, _CIRCULAR_STRING, _TRIANGLE = 1, 2, 3, 7, 8, 17
_EWKB_Z, _EWKB_M, _EWKB_SRID = 1 << 31, 1 << 30, 1 << 29
_SQL_Z, _SQL_M, _SQL_VALID, _SQL_POINT, _SQL_SEGMENT = 1, 2, 4, 8, 16
_LAST_SRID = 999_999


@dataclass(frozen=True, slots=True)
class Layout:
    srid: int  # 0 if none is stated
    # The same type and SRID at no place: a point at zero, or else an empty geometry.
    blank: bytes
    start: int = 0  # of the coordinates, if it is a point
    order: str = "<"


@dataclass(frozen=True, slots=True)
class Geometry:
    data: bytes
    layout: Layout
    spell: Callable[[bytes], str]

    @property
    def point(self) -> tuple[float, ...] | None:
        """Return the first two coordinates of a point. SQL Server's geography has the latitude first."""
        start = self.layout.start
        return struct.unpack_from(f"{self.layout.order}2d", self.data, start) if start else None

    def moved(self, first: float, second: float) -> str:
        """Return this point at another place, with any height and measure at zero."""
        head = self.data[: self.layout.start] + struct.pack(f"{self.layout.order}2d", first, second)
        return self.spell(head.ljust(len(self.data), b"\0"))

    def blank(self) -> str:
        return self.spell(self.layout.blank)


def read_geometry(text: str) -> Geometry | None:
    """Return the geometry that a whole text spells as bytes, hex or base64."""
    if not _MAYBE_GEOMETRY.match(text):
        return None
    with suppress(ValueError):
        data, spell = _decoded(text)
        for read in (_wkb, _sql_server, _mysql):
            with suppress(ValueError, LookupError, struct.error, RecursionError):
                layout = read(data)
                if layout.srid <= _LAST_SRID:
                    return Geometry(data, layout, spell)
    return None


def _decoded(text: str) -> tuple[bytes, Callable[[bytes], str]]:
    if found := _HEX.fullmatch(text):
        prefix, digits = found.groups()
        case = str.upper if digits.isupper() else str.lower
        return bytes.fromhex(digits), lambda data: prefix + case(data.hex())
    if "\0" in text:
        return parse_bytes(text), show_bytes
    return base64.b64decode(text, validate=True), lambda data: base64.b64encode(data).decode()


def _wkb(data: bytes) -> Layout:
    if _wkb_end(data, 0) != len(data):
        raise ValueError
    order, kind, _, start = _wkb_header(data, 0)
    srid = struct.unpack_from(f"{order}I", data, 5)[0] if start > 5 else 0
    if kind == _POINT:
        is_empty = all(math.isnan(axis) for [axis] in struct.iter_unpack(f"{order}d", data[start:]))
        return Layout(srid, data if is_empty else data[:start].ljust(len(data), b"\0"), start, order)
    return Layout(srid, data[:start] + bytes(4))


def _wkb_header(data: bytes, at: int) -> tuple[str, int, int, int]:
    """Return the byte order, the type, the size of a vertex, and where the header ends."""
    order = "><"[data[at]]
    [code] = struct.unpack_from(f"{order}I", data, at + 1)
    iso_axes, kind = divmod(code & (_EWKB_SRID - 1), 1000)
    if not _POINT <= kind <= _TRIANGLE:
        raise ValueError
    axes = (2, 3, 3, 4)[iso_axes] + (code & (_EWKB_Z | _EWKB_M)).bit_count()
    return order, kind, 8 * axes, at + (9 if code & _EWKB_SRID else 5)


def _wkb_end(data: bytes, at: int) -> int:
    order, kind, vertex, at = _wkb_header(data, at)
    if kind == _POINT:
        return at + vertex
    if kind in (_LINE, _CIRCULAR_STRING):
        return _list_end(data, at, vertex, order)
    [parts] = struct.unpack_from(f"{order}I", data, at)
    at += 4
    for _ in range(parts):
        at = _list_end(data, at, vertex, order) if kind in (_POLYGON, _TRIANGLE) else _wkb_end(data, at)
    return at


def _list_end(data: bytes, at: int, item_size: int, order: str = "<") -> int:
    """Return where a count and its items end."""
    count: int = struct.unpack_from(f"{order}I", data, at)[0]
    return at + 4 + count * item_size


def _mysql(data: bytes) -> Layout:
    """Read an SRID and then WKB."""
    srid, order, kind = struct.unpack_from("<IBI", data)
    if order != 1 or kind > _COLLECTION:
        raise ValueError
    inner = _wkb(data[4:])
    blank = inner.blank
    if _POINT < kind < _COLLECTION and len(data) >= 4 + len(unit := _unit_shape(kind)):
        blank = unit
    return Layout(srid, data[:4] + blank, inner.start and 4 + inner.start)


def _unit_shape(kind: int) -> bytes:
    """Return the least WKB of a type, at zero, since MySQL takes nothing empty but a collection."""
    header = struct.pack("<BI", 1, kind)
    if kind == _POINT:
        return header + bytes(16)
    if kind == _LINE:
        return header + struct.pack("<I4d", 2, 0, 0, 1, 0)
    if kind == _POLYGON:
        return header + struct.pack("<2I8d", 1, 4, 0, 0, 1, 0, 0, 1, 0, 0)
    return header + struct.pack("<I", 1) + _unit_shape(kind - _POLYGON)


def _sql_server(data: bytes) -> Layout:
    """Read an SRID, a version and flags, and then a point, a segment, or lists as MS-SSCLRT has them."""
    srid, version, flags = struct.unpack_from("<IBB", data)
    vertex = 8 * (2 + (flags & (_SQL_Z | _SQL_M)).bit_count())
    if flags & _SQL_POINT:
        kind, end = _POINT, 6 + vertex
    elif flags & _SQL_SEGMENT:
        kind, end = _LINE, 6 + 2 * vertex
    else:
        shapes = _list_end(data, _list_end(data, 6, vertex), 5)
        kind, end = data[shapes + 12], _list_end(data, shapes, 9)
        if version == 2 and end < len(data):
            end = _list_end(data, end, 1)  # the segments of curves
    if version not in (1, 2) or flags >= 64 or end != len(data):
        raise ValueError
    if flags & _SQL_POINT:
        return Layout(srid, data[:6].ljust(end, b"\0"), 6)
    return Layout(srid, data[:5] + struct.pack("<B5iB", _SQL_VALID, 0, 0, 1, -1, -1, kind))
