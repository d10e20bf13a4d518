import gzip
import io
import json

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline_tests.support import fields, mask, scan

RECORDS = [{"id": n, "policy": {"holders": [{"mail": f"p{n}@example.org"}]}} for n in range(1, 4)]
HOLDER = {"type": "record", "name": "Holder", "fields": [{"name": "mail", "type": "string"}]}
POLICY = {
    "type": "record",
    "name": "Policy",
    "fields": [{"name": "holders", "type": {"type": "array", "items": HOLDER}}],
}
AVRO = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": "id", "type": "long"}, {"name": "policy", "type": POLICY}],
}


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def xml(record):
    mails = f"<holders><mail>{record['policy']['holders'][0]['mail']}</mail></holders>" * 2
    return f"<row><id>{record['id']}</id><policy>{mails}</policy></row>"


NESTED = {
    "array.json": json.dumps(RECORDS).encode(),
    "wrapper.json": json.dumps({"data": RECORDS}).encode(),
    "lines.jsonl": "".join(json.dumps(record) + "\n" for record in RECORDS).encode(),
    "rows.xml": f"<rows>{''.join(map(xml, RECORDS))}</rows>".encode(),
    "rows.avro": written(lambda out: fastavro.writer(out, AVRO, RECORDS, codec="snappy")),
    "rows.parquet": written(lambda out: pq.write_table(pa.Table.from_pylist(RECORDS), out)),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", NESTED)
def test_every_format_gives_the_same_fields_and_a_copy_that_reads_the_same(name, packed, tmp_path):
    file, content = (f"{name}.gz", gzip.compress(NESTED[name])) if packed else (name, NESTED[name])
    report = mask({file: content})
    [dataset] = report["datasets"]
    assert (dataset["rows"], dataset["sampled"], report["problems"]) == (3, False, [])
    assert [(f["path"], f["type"], f["repeated"], f["classification"]) for f in dataset["fields"]] == [
        ("id", "integer", False, None),
        ("policy.holders.mail", "string", True, "EMAIL"),
    ]
    copy = (tmp_path / "out" / file).read_bytes()
    copy = gzip.decompress(copy) if packed else copy
    if name.endswith(("avro", "parquet")):
        read = fastavro.reader if name.endswith("avro") else lambda data: pq.read_table(data).to_pylist()
        copy = json.dumps(list(read(io.BytesIO(copy)))).encode()
    assert b"p1@example.org" not in copy
    assert copy.count(b"@example.") == (6 if name.endswith("xml") else 3)


def test_the_sample_is_bounded_repeatable_and_spread_over_the_files(project):
    project.configure({"sample_rows": 300})
    project.write({f"parts_{n}.csv": "batch\n" + f"{n}\n" * 1000 for n in (1, 2, 3)})
    first, second = (project.command("scan", project.input, "--json").json for _ in range(2))
    assert first == second
    [dataset] = first["datasets"]
    assert (dataset["rows"], dataset["sampled"]) == (300, True)
    metrics = fields(dataset)["batch"]["metrics"]
    assert (metrics["min"], metrics["mean"], metrics["max"], metrics["scope"]) == (1, 2, 3, "sample")


def test_of_many_files_the_first_and_the_last_are_sampled():
    [dataset] = scan({f"day_{n:03}.csv": f"n\n{n}\n" for n in range(130)})["datasets"]
    metrics = fields(dataset)["n"]["metrics"]
    assert (len(dataset["files"]), dataset["sampled"], metrics["min"], metrics["max"]) == (130, True, 0, 129)
    assert metrics["count"] <= 100


def test_a_full_scan_measures_everything_and_classifies_late_fields():
    lines = [{"n": n} for n in range(120_000)] + [{"n": 0, "x9": "ivo@example.org"}]
    files = {"events.jsonl": "".join(json.dumps(line) + "\n" for line in lines)}
    assert "x9" not in fields(scan(files)["datasets"][0])
    [dataset] = scan(files, full=True)["datasets"]
    assert (dataset["rows"], dataset["sampled"]) == (120_001, False)
    assert (fields(dataset)["n"]["metrics"]["max"], fields(dataset)["n"]["metrics"]["scope"]) == (
        119_999,
        "all",
    )
    assert (fields(dataset)["x9"]["classification"], fields(dataset)["x9"]["metrics"]["nulls"]) == (
        "EMAIL",
        120_000,
    )


SCHEMA_FILES = {
    "staff.avsc": json.dumps(
        {
            "type": "record",
            "name": "Staff",
            "fields": [{"name": "email", "type": "string"}, {"name": "n", "type": "int"}],
        }
    ),
    "staff.json": json.dumps(
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "properties": {"email": {"type": "string"}, "n": {"type": ["null", "integer"]}},
        }
    ),
    "staff.xsd": """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
        <xs:element name="staff"><xs:complexType><xs:sequence>
        <xs:element name="email" type="xs:string"/><xs:element name="n" type="xs:int"/>
        </xs:sequence></xs:complexType></xs:element></xs:schema>""",
}


@pytest.mark.parametrize("name", SCHEMA_FILES)
def test_a_schema_file_alone_gives_a_dataset(name):
    report = mask({name: SCHEMA_FILES[name]})
    [dataset] = report["datasets"]
    assert (dataset["name"], dataset["files"], report["problems"]) == ("staff", [], [])
    found = [(field["path"], field["type"], field["pii"]) for field in dataset["fields"]]
    assert found == [("email", "string", True), ("n", "integer", False)]


def test_a_schema_and_files_of_one_name_are_one_dataset():
    declared = [
        {"name": "code", "type": "string", "doc": "The depot", "pii": True},
        {"name": "email", "type": "string", "pii": False},
        {"name": "unused", "type": "long"},
    ]
    schema = json.dumps({"type": "record", "name": "Staff", "fields": declared})
    [dataset] = scan(
        {"schemas/staff.avsc": schema, "staff_1.csv": "code,email,extra\n310,ivo@example.org,2\n"}
    )["datasets"]
    found = fields(dataset)
    assert (list(found), dataset["format"]) == (["code", "email", "unused", "extra"], "csv")
    assert (found["code"]["type"], found["code"]["properties"]["description"]) == ("string", "The depot")
    assert (found["code"]["pii"], found["email"]["pii"]) == (True, True)


def test_a_broken_schema_file_is_reported():
    assert scan({"staff.avsc": '{"type": '})["problems"][0]["message"].startswith(
        "line 1, column 10: not valid JSON"
    )
