"""A person in a file's schema text, metadata or comments reaches neither its copy nor the catalog."""

import io
import json
import struct
from xml.etree import ElementTree

import cbor2
import duckdb
import fastavro
import msgpack
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from avro.datafile import DataFileReader
from avro.io import DatumReader
from avro.schema import parse as parse_schema

from catalog_pipeline_tests.support import copies, fields, mask, places_holding
from catalog_pipeline_tests.web.console import sign_in
from catalog_pipeline_tests.web.serving import serving

WHO = "Quenzith"  # in no row and no dictionary
HONEST = "The customer's billing address"
ROWS = [{"id": number, "plan": "free"} for number in range(30)]
TABLE = "id,plan,amount\n" + "".join(f"{number},free,{3 * number}\n" for number in range(30))
ELEMENTS = "".join(f"<row><id>{number}</id></row>" for number in range(30))
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def record(name, *members, **more):
    return {"type": "record", "name": name, "fields": list(members), **more}


def member(name, kind, **more):
    return {"name": name, "type": kind, **more}


def enum(name, *symbols, **more):
    return {"type": "enum", "name": name, "symbols": list(symbols), **more}


def avro(schema, rows, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, rows, **options)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out, compression="none")
    return out.getvalue()


def avro_copy(folder, schema, rows, **options):
    """Return the copy's schema, and its records as the original's schema resolves them."""
    assert mask({"rows.avro": avro(schema, rows, **options)})["problems"] == []
    data = (folder / "out/rows.avro").read_bytes()
    written = json.loads(fastavro.reader(io.BytesIO(data)).metadata["avro.schema"])
    return written, data


def planted_avro():
    place = record("Place", member("street", "string", doc=f"As for {WHO}"), aliases=[WHO], doc=WHO)
    schema = record(
        "Row",
        member("id", {"type": "long", "note": WHO}, doc=f"Type inferred from '{WHO}'", aliases=[WHO]),
        member("plan", "string", doc=HONEST, default=WHO, **{WHO: True, "notes": {"by": [WHO]}}),
        member("place", [place, "null"], default={"street": WHO}),
        member("places", {"type": "array", "items": "Place", "doc": WHO}, default=[{"street": WHO}]),
        member("labels", {"type": "map", "values": "string"}, default={WHO: "none"}),
        member("raw", "bytes", default=WHO),
        member("code", {"type": "fixed", "name": "Code", "size": len(WHO)}, default=WHO),
        member("last_name", enum("Family", WHO, "UNKNOWN", default=WHO), default=WHO),
        doc=f"Exported for {WHO}",
    )
    rest = {"place": None, "places": [], "labels": {}, "raw": b"", "code": b"0" * 8, "last_name": WHO}
    return schema, [row | rest for row in ROWS]


def planted_parquet():
    frame = pd.DataFrame(ROWS).astype({"plan": pd.CategoricalDtype(["free", WHO])})
    frame.index.name = frame.columns.name = frame.attrs["by"] = WHO
    table = pa.Table.from_pandas(frame)
    spark = {"type": "struct", "fields": [member("id", "long", metadata={"comment": f"Ask {WHO}"})]}
    stated = {
        "org.apache.spark.sql.parquet.row.metadata": json.dumps(spark),
        "parquet.avro.schema": json.dumps(planted_avro()[0]),
        WHO: "true",
    }
    schema = table.schema.set(0, table.field(0).with_metadata({"comment": WHO}))
    return parquet(pa.Table.from_arrays(table.columns, schema=schema.with_metadata(schema.metadata | stated)))


def planted_files():
    envelope = {"$schema": f"file:///home/{WHO.lower()}/rows.json", "$comment": f"Ask {WHO}"}
    envelope["meta"] = {"generatedBy": WHO, "description": f"For {WHO}", "via": "Una"}
    plan = {"description": f"Chosen by {WHO}", "enum": ["free", WHO], "default": WHO, "x-contact": WHO}
    layout = member("id", "uint", size=8, description=f"Ask {WHO}", contact=WHO)
    return {
        "titled.csv": f"# Checked by {WHO}\nExport for {WHO}\n\n{TABLE}\nPrepared with {WHO}\n",
        "commented.csv": TABLE.replace("\n9,", f"\n# Checked with {WHO}\n9,"),
        "asked.csv": TABLE.replace("\n", f"\nnumber,Did {WHO} help you?,EUR\n", 1),
        "wrapped.json": json.dumps(envelope | {"data": ROWS}),
        "lines.jsonl": "".join(json.dumps(row | {"$comment": f"Ask {WHO}"}) + "\n" for row in ROWS),
        "lines.schema.json": json.dumps({"title": WHO, "type": "object", "properties": {"plan": plan}}),
        "rows.xml": f"""<?xml version="1.0" author="{WHO}"?><?app {WHO}?>
            <!DOCTYPE rows SYSTEM "C:/Users/{WHO}/rows.dtd" [<!ENTITY who "{WHO}">]><!-- {WHO} -->
            <rows {XSI} xsi:schemaLocation="urn:rows /home/{WHO}/rows.xsd">{WHO}{ELEMENTS}</rows>""",
        "declared.xsd": f"""<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:a="urn:a">
            <element name="row"><complexType><sequence><element name="plan" default="{WHO}" a:by="{WHO}">
            <annotation><documentation>Ask {WHO}</documentation></annotation>
            <simpleType><restriction base="string"><enumeration value="{WHO}"/></restriction></simpleType>
            </element></sequence></complexType></element></schema>""",
        "records.avro": avro(*planted_avro(), metadata={"by": WHO, "avro.note": WHO}),
        "alone.avsc": json.dumps(planted_avro()[0]),
        "table.parquet": planted_parquet(),
        "tagged.cbor": b"".join(cbor2.dumps(cbor2.CBORTag(999, row | {"$comment": WHO})) for row in ROWS),
        "packed.msgpack": b"".join(msgpack.packb(row | {"$comment": WHO}) for row in ROWS),
        "pings.proto": f"""syntax = "proto2";\n// For {WHO}\nmessage Ping {{
            optional int32 id = 1; // Ask {WHO}
            optional string plan = 2 [default = "{WHO}"];\n}}""",
        "pings.pb": b"\x0c\x08\x01\x4a\x08" + WHO.encode(),  # with a field that the schema lacks
        "bits.cbc.json": json.dumps({"messages": [{"name": "Bit", "description": WHO, "fields": [layout]}]}),
        "bits.cbc": b"\x01\x02",
    }


def test_no_format_lets_a_person_through_beside_its_records(project):
    crawl, masking = project.crawl(planted_files()), project.mask()
    assert crawl["problems"] == masking["problems"] == []
    assert len({name.rpartition(".")[2] for name in copies(project.masked)}) == 10
    shown = [*project.stored(), project.command("scan", project.input, "--json").out]
    with serving(project) as server:
        api, console = server.client(), sign_in(server)
        for dataset in project.datasets().values():
            for client, route in ((api, "/api/v1/dataset/details"), (console, "/dataset")):
                page = client.get(route, params={"id": dataset.id})
                assert page.status_code == 200
                shown.append(page.text)
    shown.append(str(pq.read_schema(project.masked / "table.parquet").metadata))
    shown.append(str(pq.read_schema(project.masked / "table.parquet").serialize().to_pybytes()))
    assert WHO.lower() not in "".join(shown).lower()
    assert [path for path in places_holding(WHO, project.root) if str(project.input) not in path] == []
    assert "Una" not in (project.masked / "wrapped.json").read_text()
    assert project.field("records", "plan").get("description") == HONEST
    assert len(ElementTree.parse(project.masked / "rows.xml").getroot()) == 30
    assert pd.read_parquet(project.masked / "table.parquet")["plan"].dtype == "category"


def test_an_avro_copy_resolves_against_the_original_and_keeps_its_defaults(tmp_path):
    schema, rows = planted_avro()
    written, data = avro_copy(tmp_path, schema, rows)
    assert ["default" in each for each in written["fields"]] == [
        "default" in each for each in schema["fields"]
    ]
    resolved = list(DataFileReader(io.BytesIO(data), DatumReader(None, parse_schema(json.dumps(schema)))))
    assert resolved == list(fastavro.reader(io.BytesIO(data), schema))
    assert [(row["id"], row["last_name"]) for row in resolved] == [(row["id"], "UNKNOWN") for row in rows]
    older = avro(record("Row", member("id", "long")), [{"id": 1}])
    [filled] = fastavro.reader(io.BytesIO(older), written)
    assert (filled["plan"], filled["place"], filled["places"]) == ("REDACTED", {"street": "REDACTED"}, [])


def test_a_harmless_avro_header_is_copied_whole(tmp_path):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    text = {"type": "string", "avro.java.string": "String"}
    schema = record(
        "Order",
        member("id", "long", doc="Unique identifier of the order", **{"field-id": 1001}),
        member("currency", text, default="EUR", aliases=["currency_code"], order="ignore"),
        member("timeout", "int", default=3600),
        member("total", ["null", money], default=None),
        member("state", enum("State", "OPEN", "KOMMISSIONIERT", "VERSANDT"), default="VERSANDT"),
        doc="One row for each order.",
    )
    rows = [{"id": n, "currency": "EUR", "timeout": 5, "total": None, "state": "OPEN"} for n in range(30)]
    written, data = avro_copy(tmp_path, schema, rows, metadata={"source": "billing"})
    assert (written, fastavro.reader(io.BytesIO(data)).metadata["source"]) == (schema, "billing")


def test_a_masked_number_loses_its_default_and_a_shared_enum_keeps_what_kept_rows_use(tmp_path):
    schema = record(
        "Row",
        member("email", "string"),
        member("salary", "int", default=51234),
        member("last_name", enum("Word", WHO, "Zorbix")),
        member("product", "Word"),
    )
    rows = [
        {"email": f"u{n}@post.test", "salary": 40000 + n, "last_name": WHO, "product": "Zorbix"}
        for n in range(30)
    ]
    written, data = avro_copy(tmp_path, schema, rows)
    assert (written["fields"][1]["default"], WHO.encode() in data) == (0, False)
    assert {row["product"] for row in fastavro.reader(io.BytesIO(data))} == {"Zorbix"}


def test_an_avro_field_that_is_named_for_a_person_is_renamed(tmp_path):
    schema = record("Row", member("week", "int"), member("anna_schmidt", "int"))
    _, data = avro_copy(tmp_path, schema, [{"week": 1, "anna_schmidt": 7}])
    assert list(fastavro.reader(io.BytesIO(data))) == [{"week": 1, "column2": 7}]


def test_a_dropped_annotation_still_marks_its_field_personal():
    schema = record("Row", member("code", "string", **{WHO: {"pii": True}}))
    [dataset] = mask({"rows.avro": avro(schema, [{"code": "a"}])})["datasets"]
    assert fields(dataset)["code"]["properties"]["annotations"] == {"pii": True}


def test_geoparquet_loads_and_a_masked_geometry_leaves_no_bounds(project):
    crs = {"type": "ProjectedCRS", "name": "DHDN / Gauss-Kruger", "id": {"authority": "EPSG", "code": 31467}}
    column = {"encoding": "WKB", "geometry_types": ["Point"], "crs": crs, "bbox": [16.25, 48.5, 16.25, 48.5]}
    covering = {"bbox": {key: ["box", key] for key in ("xmin", "ymin", "xmax", "ymax")}}
    home = column | {"covering": covering, "crs": crs | {"remarks": WHO}, "note": WHO}
    geo = {"version": "1.1.0", "primary_column": "spot", "columns": {"depot": column, "spot": home}}
    point, box = (
        struct.pack("<BIdd", 1, 1, 16.25, 48.5),
        dict(zip(covering["bbox"], column["bbox"], strict=True)),
    )
    table = pa.table(
        {"depot": [point] * 2, "spot": [point, None], "box": [box, None]}, metadata={"geo": json.dumps(geo)}
    )
    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"map": {"spot": "redact"}}}}}
    )
    assert project.run({"map.parquet": parquet(table)})["problems"] == []
    copy = pq.read_table(project.masked / "map.parquet")
    assert json.loads(copy.schema.metadata[b"geo"])["columns"] == {
        "depot": column,
        "spot": {
            "encoding": "WKB",
            "geometry_types": [],
            "crs": crs | {"remarks": "REDACTED"},
            "covering": covering,
        },
    }
    assert copy["box"].to_pylist() == [dict.fromkeys(box, 0), None]
    shapes = duckdb.read_parquet(str(project.masked / "map.parquet")).select("depot::VARCHAR, spot::VARCHAR")
    assert shapes.fetchall() == [("POINT (16.25 48.5)", "POINT EMPTY"), ("POINT (16.25 48.5)", None)]


def test_harmless_parquet_metadata_and_pandas_types_are_kept(tmp_path):
    frame = pd.DataFrame({"at": pd.date_range("2026-01-01", periods=2, tz="America/Sao_Paulo")})
    frame = frame.assign(quarter=pd.period_range("2026", periods=2, freq="Q"), wait=pd.to_timedelta([1, 2]))
    frame = frame.assign(share=pd.array([0.5, None], "Float32"), size=pd.array([1, 2], "uint8[pyarrow]"))
    table = pa.Table.from_pandas(frame)
    spark = {
        "type": "struct",
        "fields": [member("at", "timestamp", metadata={"comment": "Time of the order"})],
    }
    stated = {b"org.apache.spark.sql.parquet.row.metadata": json.dumps(spark).encode()}
    stated[b"org.apache.spark.version"] = b"3.5.1"
    schema = table.schema.set(0, table.field(0).with_metadata({"comment": HONEST}))
    data = parquet(pa.Table.from_arrays(table.columns, schema=schema.with_metadata(schema.metadata | stated)))
    mask({"times.parquet": data})
    copy = pq.read_schema(tmp_path / "out/times.parquet")
    assert (stated.items() <= copy.metadata.items(), copy.field(0).metadata) == (
        True,
        schema.field(0).metadata,
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out/times.parquet"), frame)


def test_harmless_titles_envelopes_and_locations_are_copied_exactly(tmp_path):
    envelope = {"$schema": "https://zorbix.example/schemas/feed.json", "status": "ok", "depot": "Hamburg"}
    location = "http://www.topografix.com/GPX/1/1"
    files = {
        "titled.csv": f"Monthly Sales Report, Q3 2026\n\n{TABLE}\nTotal,,1305\n",
        "wrapped.json": json.dumps(envelope | {"description": "All open orders", "data": ROWS}),
        "rows.xml": '<!DOCTYPE rows SYSTEM "rows.dtd">'
        f'<rows {XSI} xsi:schemaLocation="{location} {location}/gpx.xsd">'
        f"{ELEMENTS}</rows>",
    }
    assert mask(files)["problems"] == []
    assert {name: (tmp_path / "out" / name).read_text() for name in files} == files


def test_names_in_any_text_beside_the_records_are_redacted(tmp_path):
    beside = {"query": WHO, "user": "dokafor", "path": f"/home/{WHO.lower()}/export.json", "for": "Okafor"}
    beside |= {"label": "sent to lindqvist", "$schema": "https://lindqvist.example/feed.json"}
    kept = {"depot": "Hamburg", "etag": "7ada-91f3", "next": "/api/v1/orders?page=2", "sort": "zorbix"}
    files = {
        "found.json": json.dumps(beside | kept | {"count": 30, "data": ROWS}),
        "own.json": json.dumps({"$schema": f"https://zorbix.example/~{WHO.lower()}/a.json", "data": ROWS}),
        "rows.xml": rf'<r by="{WHO}" file="C:\Users\lindqvist\x.xls">{ELEMENTS}</r>',
    }
    assert mask(files)["problems"] == []
    copied = "".join((tmp_path / "out" / name).read_text() for name in files).lower()
    assert [name for name in (WHO.lower(), "okafor", "lindqvist") if name in copied] == []
    assert kept.items() <= json.loads((tmp_path / "out/found.json").read_text()).items()


def test_public_schemas_and_the_names_of_months_and_weekdays_stay(tmp_path):
    urls = [
        "https://vega.github.io/schema/vega-lite/v5.json",
        "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
        "https://raw.githubusercontent.com/oasis-tcs/sarif-spec/master/Schemata/sarif-schema-2.1.0.json",
        "https://json.schemastore.org/tsconfig",
        "https://turbo.build/schema.json",
    ]
    dates = ["März 2026", "Freitag, 3. April", "août", "1 de julio de 2026", "Março 2026", "lunedì"]
    beside = [{"$schema": url} for url in urls] + [{"title": f"Report: {date}"} for date in dates]
    files = {
        f"{name}.json": json.dumps(each | {"data": ROWS})
        for name, each in zip("abcdefghijk", beside, strict=True)
    }
    files["sales.csv"] = f"Sales Report März 2026\n\n{TABLE}"
    people = json.dumps({"title": "Report for April and Julio, with Marco 2026", "data": ROWS})
    assert mask(files | {"people.json": people})["problems"] == []
    assert {name: (tmp_path / "out" / name).read_text() for name in files} == files
    assert [
        name for name in ("April", "Julio", "Marco") if name in (tmp_path / "out/people.json").read_text()
    ] == []


def test_text_that_an_earlier_release_stored_is_purged_from_every_version(project, monkeypatch):
    def files(doc):
        schema = record(
            "Row", member("id", "long", doc=doc, example=WHO), member("plan", "string", doc=HONEST)
        )
        return {"rows.avro": avro(schema, ROWS), "gone.avsc": json.dumps(schema)}

    with monkeypatch.context() as earlier:
        earlier.setattr("catalog_pipeline.model.schema_text._RULES", {})
        earlier.setattr("catalog_pipeline.catalog.schema_text_purge._DONE", ("", "not yet"))
        project.crawl(files(f"Ask {WHO}"))
        project.crawl(files(f"The number of the row. Ask {WHO}."))
        (project.input / "gone.avsc").unlink()
        project.crawl()
        project.command("review", "set", "rows", "id", "--description", "Ask Ada")
        assert project.command("search", WHO).code == 0
    assert WHO in "".join(project.stored())
    assert WHO in project.command("outbox", "show", "--json").out
    project.crawl(refresh=True)  # as a new release does
    assert WHO.lower() not in project.command("search", "row", "--json").out.lower()
    assert WHO not in project.command("outbox", "show", "--json").out
    assert places_holding(WHO, project.root / ".catalog") == []
    assert [node.get("description") for node in project.datasets()["rows"].leaves] == ["Ask Ada", HONEST]
