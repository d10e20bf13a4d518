"""GeoParquet's metadata and geometries in a masked copy."""

import json
import math
import struct
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.nested_arrays import rebuilt
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.byte_text import show_bytes
from catalog_pipeline.model.geometries import read_geometry
from catalog_pipeline.model.screen import Screen

_EMPTY_POINT = struct.pack("<BIdd", 1, 1, math.nan, math.nan)  # in WKB
_SETTINGS = ("encoding", "geometry_types", "edges", "orientation")
_BOX = ("xmin", "ymin", "zmin", "xmax", "ymax", "zmax")
_WORDS = (
    "point linestring polygon multipoint multilinestring multipolygon geometrycollection planar spherical "
    "counterclockwise multi collection projjson proj datum ensemble ellipsoid meridian geodetic cartesian "
    "ellipsoidal inverse flattening semi abbreviation easting northing east north south west transverse "
    "mercator world greenwich unity epsg esri ignf bbox remarks "
    "frame radius anchor meaning geoid deformation lon"
)
_AUTHORITIES = ("EPSG", "OGC", "ESRI", "IGNF", "IAU")


class Geo:
    """Keeps what a reader needs to decode the geometries, and nothing that tells where masked ones lay."""

    def __init__(self, stated: bytes | None, tree: Tree, options: ReadOptions) -> None:
        self.metadata: dict[bytes, bytes] = {}
        self._tree, self._options = tree, options
        self._screen = options.screen.knowing([*tree.schema.names, *_WORDS.split()])
        # The places of the WKB columns that are not kept, and whether each is in degrees.
        self._masked: dict[int, bool] = {}
        self.boxes: set[int] = set()  # the places of the columns that bound a masked geometry row by row
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # not GeoParquet
            self.metadata = {b"geo": json.dumps(self._file(json.loads(stated or b""))).encode()}

    def loadable(self, table: pa.Table) -> pa.Table:
        """Make each masked geometry an empty point, unless it is WKB in degrees, and zero its box."""
        for at, in_degrees in self._masked.items():
            column = table.column(at)
            points = pc.if_else(column.is_valid(), pa.scalar(_EMPTY_POINT), None)
            points = points.cast(column.type)
            if in_degrees:
                loads = [bool(each and read_geometry(show_bytes(each))) for each in column.to_pylist()]
                points = pc.if_else(pa.array(loads, pa.bool_()), column, points)
            table = table.set_column(at, table.field(at), points)
        for at in self.boxes:
            zeros = pa.repeat("0", len(table))
            edits = {route[1:]: zeros for route in self._tree.routes.values() if route[0] == at}
            table = table.set_column(at, table.field(at), rebuilt(table.column(at).combine_chunks(), edits))
        return table

    def _file(self, stated: dict[str, Any]) -> dict[str, Any]:
        names = self._tree.schema.names
        columns = {
            name: self._column(name, each) for name, each in stated["columns"].items() if name in names
        }
        primary = stated["primary_column"] if stated["primary_column"] in columns else min(columns)
        version = stated.get("version", "1.0.0")
        is_known = self._screen.attributes({"version": version.partition("-")[0]})
        version = version.partition("-")[0] if is_known else "1.0.0"
        return {"version": version, "primary_column": primary, "columns": columns}

    def _column(self, name: str, stated: dict[str, Any]) -> dict[str, Any]:
        kept = self._screen.attributes({key: stated[key] for key in _SETTINGS if key in stated})
        kept.setdefault("geometry_types", [])
        if "crs" in stated:
            kept["crs"] = _crs(stated["crs"], self._screen, is_registered=False)
        if isinstance(stated.get("epoch"), int | float):
            kept["epoch"] = stated["epoch"]
        covering = stated.get("covering", {}).get("bbox", {})
        box = {key: path for key in _BOX if tuple(path := covering.get(key, ())) in self._tree.routes}
        if box:
            kept["covering"] = {"bbox": box}
        at = self._tree.schema.names.index(name)
        if all(self._options.is_kept(path) for path, route in self._tree.routes.items() if route[0] == at):
            return kept | ({"bbox": list(map(float, stated["bbox"]))} if stated.get("bbox") else {})
        self.boxes |= {self._tree.routes[tuple(path)][0] for path in box.values()}
        if self._tree.schema.field(at).type in (pa.binary(), pa.large_binary()):
            crs = stated.get("crs", {"type": "GeographicCRS"})  # the default is WGS 84
            self._masked[at] = isinstance(crs, dict) and crs.get("type") == "GeographicCRS"
            kept["geometry_types"] = []
        return kept


def _crs(stated: Any, screen: Screen, is_registered: bool) -> Any:
    """Redact the free text of a CRS, but keep the names that an authority registered, as `Gauss-Kruger`."""
    if isinstance(stated, list):
        return [_crs(each, screen, is_registered) for each in stated]
    if isinstance(stated, str):
        return stated if is_registered else screen.redacted(stated)
    if not isinstance(stated, dict):
        return stated
    is_registered |= isinstance(stated.get("id"), dict) and stated["id"].get("authority") in _AUTHORITIES
    return {
        key: _crs(value, screen, is_registered and key != "remarks")
        for key, value in stated.items()
        if screen.passes(key)
    }
