"""Masks geometries: a binary point in degrees moves as its coordinates do, and the rest lose their place."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Transform, by_pattern, join, matches, only
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.geometries import MAYBE_GEOMETRY, Geometry, read_geometry

# The systems in degrees are EPSG's block for them and some later ones. Zero means that none is stated.
_GEOGRAPHIC_BLOCK, _OTHER_GEOGRAPHIC = range(4000, 5000), (0, 6318, 6668, 7844)
_LEAST_DEGREES = 1e-6  # Arrow spells smaller numbers with an exponent
_BATCH = 10_000
_WKT = (
    r"(?is)^(?P<srid>\s*(?:SRID=\d+;)?)"
    r"(?P<kind>(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)(?: ?(?:ZM?|M))?)"
    r"(?:(?P<empty> EMPTY)| ?\(.*\d.*\))\s*$"
)


def mask_geometries(values: pa.Array, mask_degrees: Transform) -> pa.Array:
    """Return the mask of each binary geometry, or null for any other value."""

    def in_batches(texts: pa.Array) -> pa.Array:
        starts = range(0, len(texts), _BATCH)
        return pa.concat_arrays([_masked(texts[at : at + _BATCH], mask_degrees) for at in starts])

    return only(matches(values.fill_null(""), MAYBE_GEOMETRY), values, in_batches)


def blank_geometries(values: pa.Array) -> pa.Array:
    """Return each geometry, binary or WKT, without its place, or null for any other value."""

    def blanks(texts: pa.Array) -> pa.Array:
        found = map(read_geometry, texts.to_pylist())
        return pa.array([each and each.blank() for each in found], pa.string())

    def blank_texts(parts: pa.Array) -> pa.Array:
        srid, kind, empty = parts.flatten()
        is_point = matches(join(kind, empty), "(?i)^POINT$")
        return join(srid, kind, pc.if_else(is_point, "(0 0)", " EMPTY"))

    binary = only(matches(values.fill_null(""), MAYBE_GEOMETRY), values, blanks)
    return pc.coalesce(binary, by_pattern(values, _WKT, blank_texts))


def is_blank_geometry(values: pa.Array) -> Flags:
    return to_flags(pc.equal(values, blank_geometries(values)).fill_null(False))


def _masked(texts: pa.Array, mask_degrees: Transform) -> pa.Array:
    geometries = list(map(read_geometry, texts.to_pylist()))
    points = {row: point for row, each in enumerate(geometries) if each and (point := _degrees(each))}
    old = np.fromiter(chain.from_iterable(points.values()), np.float64)
    # A zero stays, as it does in a column of latitudes.
    spelled = only(abs(old) >= _LEAST_DEGREES, pa.array(old).cast(pa.string()), mask_degrees)
    new = spelled.cast(pa.float64()).fill_null(0).to_numpy().reshape(-1, 2).tolist()
    places = dict(zip(points, new, strict=True))
    results = (
        each and (each.moved(*places[row]) if row in places else each.blank())
        for row, each in enumerate(geometries)
    )
    return pa.array(results, pa.string())


def _degrees(geometry: Geometry) -> tuple[float, ...] | None:
    """Return the coordinates of a point, unless they may be metres or feet, which would hardly move."""
    point, srid = geometry.point, geometry.layout.srid
    is_geographic = srid in _GEOGRAPHIC_BLOCK or srid in _OTHER_GEOGRAPHIC
    return point if point and is_geographic and abs(point[0]) <= 180 and abs(point[1]) <= 180 else None
