"""Binary geometries are personal where coordinates are, and their masks still load."""

import base64
import json
import random
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from catalog_pipeline_tests.support import fields, mask, rows, scan

CHANCE = random.Random(3)
PLACES = [(round(CHANCE.uniform(-179, 179), 6), round(CHANCE.uniform(-80, 80), 6)) for _ in range(40)]
EMAILS = [f"resident{number}@fernhill.org" for number in range(len(PLACES))]


def wkb(shape, srid=0, **options):
    return shapely.to_wkb(shapely.set_srid(shape, srid), include_srid=bool(srid), **options)


def sql_server_point(data):
    latitude, longitude = struct.unpack("<2d", data[6:])
    return shapely.Point(longitude, latitude)


# How each form writes a point and reads it, and the length of its header.
FORMS = {
    "wkb": (wkb, shapely.from_wkb, 5),
    "big_endian": (lambda point: wkb(point, 4326, byte_order=0), shapely.from_wkb, 9),
    "postgis": (lambda point: wkb(point, 4326), shapely.from_wkb, 9),
    "height": (lambda point: wkb(shapely.force_3d(point, 171.5), flavor="iso"), shapely.from_wkb, 5),
    "mysql": (lambda point: bytes(4) + wkb(point), lambda data: shapely.from_wkb(data[4:]), 9),
    "sql_server": (lambda point: struct.pack("<IBB2d", 4326, 1, 12, point.y, point.x), sql_server_point, 6),
}
SPELLINGS = {
    "upper": (lambda data: data.hex().upper(), bytes.fromhex),
    "0x": (lambda data: "0x" + data.hex().upper(), lambda text: bytes.fromhex(text[2:])),
    "bytea": (lambda data: "\\x" + data.hex(), lambda text: bytes.fromhex(text[2:])),
    "base64": (lambda data: base64.b64encode(data).decode(), base64.b64decode),
}


def csv(**columns):
    return (
        "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]) + "\n"
    )


def parquet(columns, metadata=None):
    out = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata=metadata), out)
    return out.getvalue().to_pybytes()


def people(location):
    longitudes, latitudes = zip(*PLACES, strict=True)
    return {"email": EMAILS, "latitude": latitudes, "longitude": longitudes, "spatiallocation": location}


@pytest.mark.parametrize("form", FORMS)
def test_a_point_moves_with_the_coordinates_beside_it_in_every_spelling(form):
    write, read, header = FORMS[form]
    points = [write(shapely.Point(place)) for place in PLACES]
    files = {f"{name}.csv": csv(**people(map(spell, points))) for name, (spell, _) in SPELLINGS.items()}
    mask(files | {"raw.parquet": parquet(people(points))})
    raw = pq.read_table("out/raw.parquet").to_pylist()
    for row, old, place in zip(raw, points, PLACES, strict=True):
        new = row["spatiallocation"]
        assert (len(new), new[:header]) == (len(old), old[:header])
        assert (read(new).x, read(new).y) == (row["longitude"], row["latitude"])
        assert min(abs(read(new).x - place[0]), abs(read(new).y - place[1])) > 0.049
        assert not read(new).has_z or read(new).z == 0
    for name, (spell, _) in SPELLINGS.items():
        copied = [row["spatiallocation"] for row in rows(Path(f"out/{name}.csv"))]
        assert copied == [spell(row["spatiallocation"]) for row in raw]


def masked_cells(cells):
    mask({"people.csv": csv(email=EMAILS[: len(cells)], location=[cell.hex() for cell in cells])})
    return [bytes.fromhex(row["location"]) for row in rows(Path("out/people.csv"))]


SHAPES = [
    shapely.LineString(PLACES[:2]),
    shapely.Point(PLACES[0]).buffer(0.001, 64),
    shapely.MultiPoint(PLACES),
    shapely.MultiLineString([PLACES[:3]]),
    shapely.MultiPolygon([shapely.Polygon(PLACES[:3])]),
    shapely.GeometryCollection([shapely.Point(PLACES[0])]),
]


def test_other_shapes_and_projected_points_keep_only_their_type_and_srid():
    points = [(shapely.Point(512345.5, 5412345.5), 0), (shapely.Point(17.25, 80.5), 3857)]
    points.append((shapely.Point(0, 0), 4326))
    originals = [*points, *((shape, 4326) for shape in [*SHAPES, shapely.Polygon(), shapely.Point()])]
    copies = shapely.from_wkb(masked_cells([wkb(*each) for each in originals]))
    for (old, srid), new in zip(originals, copies, strict=True):
        assert (new.geom_type, shapely.get_srid(new)) == (old.geom_type, srid)
        assert not shapely.get_coordinates(new).any()
        assert new.is_empty or not old.is_empty


def test_mysql_gets_a_small_shape_at_zero_since_it_takes_no_empty_one():
    srid = struct.pack("<I", 4326)
    for old, cell in zip(SHAPES, masked_cells([srid + wkb(shape) for shape in SHAPES]), strict=True):
        new = shapely.from_wkb(cell[4:])
        assert (cell[:4], new.geom_type, new.is_valid) == (srid, old.geom_type, True)
        assert new.is_empty == (old.geom_type == "GeometryCollection")
        assert set(shapely.get_coordinates(new).ravel()) <= {0, 1}


def test_a_line_of_sql_server_becomes_an_empty_one():
    segment = struct.pack("<IBB4d", 4326, 1, 20, 48.1, 16.1, 48.2, 16.2)
    line = struct.pack(
        "<IBBI6dIBI3iB", 4326, 1, 4, 3, 48.1, 16.1, 48.2, 16.2, 48.3, 16.1, 1, 1, 0, 1, -1, 0, 2
    )
    empty = bytes.fromhex("E61000000104000000000000000001000000FFFFFFFFFFFFFFFF02")
    assert masked_cells([segment, line, empty]) == [empty] * 3


def test_a_cut_off_point_among_whole_ones_does_not_stay():
    cells = [wkb(shapely.Point(place), 4326) for place in PLACES]
    cells[0] = cells[0][:-1]
    assert cells[0][9:17] not in masked_cells(cells)[0]


@pytest.mark.parametrize("name", ["location", "geom", "store_location", "c3"])
def test_a_geometry_is_personal_where_the_text_of_a_point_is(name):
    numbers = range(len(PLACES))
    tables = {
        "customers": {"email": EMAILS},
        "stores": {"store_id": numbers},
        "readings": {"id": numbers, "depth": numbers, "batch": numbers},
    }
    files = {
        f"{kind}/{table}.csv": csv(
            **columns, **{name: [spell(shapely.Point(x, y + shift)) for x, y in PLACES]}
        )
        for shift, (table, columns) in enumerate(tables.items())
        for kind, spell in (("a", str), ("b", lambda point: "0x" + wkb(point).hex()))
    }
    found = [fields(each)[name].get("classification") for each in scan(files)["datasets"]]
    assert found[:3] == found[3:]
    assert found[:3] == [None if name == "store_location" else "LATITUDE", None, None]


@pytest.mark.parametrize("spell", [lambda shape: f'"{shape.wkt}"', lambda shape: wkb(shape).hex()])
def test_whole_columns_of_parcels_and_projected_points_are_copied_without_their_places(spell):
    parcels = [spell(shapely.Point(place).buffer(0.01, 2)) for place in PLACES]
    spots = [spell(shapely.Point(500000 + x, 5400000 + y)) for x, y in PLACES]
    people = csv(email=EMAILS, parcel=parcels, location=spots)
    owners = csv(parcel=parcels, owner_email=EMAILS, rooms=[3] * len(parcels))
    assert mask({"people.csv": people, "owners.csv": owners})["problems"] == []
    for row in rows("out/people.csv"):
        read = shapely.from_wkt if row["parcel"].startswith("P") else shapely.from_wkb
        assert (read(row["parcel"]).wkt, read(row["location"]).wkt) == ("POLYGON EMPTY", "POINT (0 0)")


def test_geoparquet_in_degrees_keeps_its_moved_points():
    column = {"encoding": "WKB", "geometry_types": ["Point"]}
    geo = {"version": "1.1.0", "primary_column": "spatiallocation", "columns": {"spatiallocation": column}}
    points = [wkb(shapely.Point(place)) for place in PLACES]
    mask({"homes.parquet": parquet(people(points), {"geo": json.dumps(geo)})})
    for row, place in zip(pq.read_table("out/homes.parquet").to_pylist(), PLACES, strict=True):
        assert (
            shapely.from_wkb(row["spatiallocation"]).coords[0] == (row["longitude"], row["latitude"]) != place
        )
