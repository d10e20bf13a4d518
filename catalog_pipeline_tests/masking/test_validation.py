"""A copy is valid by its schema wherever its original was, or else it is not published."""

import gzip
import io
import json
from decimal import Decimal
from pathlib import Path

import fastavro
import jsonschema
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lxml import etree

import catalog_pipeline
from catalog_pipeline_tests.support import KEY, copies, mask, places_holding, rows, write

RECORD = {
    "type": "object",
    "required": ["passport"],
    "properties": {
        "passport": {"type": "string", "pattern": "^[CK][0-9]{8}$"},
        "age": {"type": "integer", "minimum": 18, "maximum": 21},
        "religion": {"enum": ["Jain", "Bahai", "Druze"]},
    },
}
PEOPLE = [{"passport": f"C{10_000_019 + n}", "age": 18 + n % 4, "religion": "Druze"} for n in range(20)]
# No mask knows of `not`, so only the validation of the whole copy can catch this one.
ONLY_ORIGINALS = {"properties": {"ssn": {"type": "string", "not": {"not": {"pattern": "^219-09"}}}}}
SSNS = [{"ssn": f"219-09-99{n:02}"} for n in range(10, 30)]
XSD = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:include schemaLocation="types.xsd"/>
  <xs:element name="people"><xs:complexType><xs:sequence><xs:element name="person" maxOccurs="unbounded">
  <xs:complexType><xs:sequence><xs:element name="ssn" type="Code"/></xs:sequence></xs:complexType>
  </xs:element></xs:sequence></xs:complexType></xs:element></xs:schema>"""
PATTERN = r'<xs:restriction base="xs:string"><xs:pattern value="219-\d\d-\d{4}"/></xs:restriction>'
UNION = f'<xs:union memberTypes="xs:boolean"><xs:simpleType>{PATTERN}</xs:simpleType></xs:union>'


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def copied(name):
    data = Path("out", name).read_bytes()
    return list(map(json.loads, (gzip.decompress(data) if name.endswith(".gz") else data).splitlines()))


def messages(result):
    return [problem["message"] for problem in result["problems"]]


def xml_files(simple, ssns):
    types = f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:simpleType name="Code">{simple}'
    body = "".join(f"<person><ssn>{each['ssn']}</ssn></person>" for each in ssns)
    files = {"people.xsd": XSD, "types.xsd": types + "</xs:simpleType></xs:schema>"}
    return files | {"people.xml": f"<people>{body}</people>"}


@pytest.mark.parametrize("name", ["people.json.gz", "people_2026-01-01.jsonl"])
@pytest.mark.parametrize("is_single", [False, True])
def test_the_schema_beside_a_file_is_found_and_met(name, is_single):
    content = gzip.compress(lines(PEOPLE).encode()) if name.endswith(".gz") else lines(PEOPLE)
    folder = write("in", {name: content, "people.schema.json": json.dumps(RECORD)})
    assert messages(catalog_pipeline.mask(folder / name if is_single else folder, "out", key=KEY)) == []
    jsonschema.validate(copied(name), {"items": RECORD})
    assert not places_holding(PEOPLE[0]["passport"], "out")


def test_one_record_draws_from_an_enum_that_the_catalog_withholds():
    result = mask({"people.jsonl": lines(PEOPLE[:1]), "people.schema.json": json.dumps(RECORD)})
    jsonschema.validate(copied("people.jsonl")[0], RECORD)
    assert "Bahai" not in json.dumps(result)


def test_a_table_meets_the_json_schema_beside_it():
    table = "passport,age\n" + "".join(f"{each['passport']},{each['age']}\n" for each in PEOPLE)
    mask({"people.csv": table, "people.schema.json": json.dumps(RECORD)})
    jsonschema.validate([row | {"age": int(row["age"])} for row in rows("out/people.csv")], {"items": RECORD})


def test_an_invalid_original_is_copied_and_its_valid_records_stay_valid():
    records = [{"age": 90}, *PEOPLE, {"passport": "X123456789012", "age": 19}]
    assert messages(mask({"people.jsonl": lines(records), "people.schema.json": json.dumps(RECORD)})) == []
    jsonschema.validate(copied("people.jsonl")[1:-1], {"items": RECORD})
    assert not places_holding("X123456789012", "out")


@pytest.mark.parametrize(
    ("name", "content", "schema", "field"),
    [
        ("a.jsonl", lines([{"ssn": "078-05-1120"}, *SSNS]), ONLY_ORIGINALS, "ssn"),
        ("a.json", json.dumps(SSNS), {"type": "array", "items": ONLY_ORIGINALS}, "ssn"),
        (
            "a.json",
            json.dumps({"staff": SSNS}),
            {"properties": {"staff": {"items": ONLY_ORIGINALS}}},
            "staff.ssn",
        ),
    ],
    ids=["lines", "array", "document"],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_a_copy_that_breaks_its_json_schema_is_not_published(
    name, content, schema, field, is_large, monkeypatch
):
    monkeypatch.setattr("catalog_pipeline.formats.json.validator._WHOLE_BYTES", 99 if is_large else 1 << 20)
    [message] = messages(mask({name: content, "a.schema.json": json.dumps(schema)}))
    assert message.startswith(f"the masked values of {field} would break the schema's 'not'")
    assert copies("out") == []


@pytest.mark.parametrize("invalid", [[], [{"ssn": "078-05-1120"}]])
def test_an_xsd_in_two_files_is_met(invalid):
    assert messages(mask(xml_files(UNION, invalid + SSNS))) == []
    schema = etree.XMLSchema(etree.parse("in/people.xsd"))
    schema.validate(etree.parse("out/people.xml"))
    assert len(schema.error_log) == len(invalid)


@pytest.mark.parametrize("invalid", [[], [{"ssn": "078-05-1120"}]])
def test_a_copy_that_breaks_its_xsd_is_not_published(invalid, project):
    project.configure({"datasets": {"people": {"fields": {"ssn": {"mask": "partial"}}}}})
    project.write(xml_files('<xs:restriction base="xs:duration"/>', [*invalid, {"ssn": "P219099910D"}]))
    [message] = messages(catalog_pipeline.mask(project.input, "out", key=KEY, config=project.file))
    assert message.startswith("the mask 'partial' of ssn would break the schema's 'type'")
    assert copies("out") == []


def test_a_mask_of_the_user_that_breaks_the_schema_is_named(project):
    project.configure({"datasets": {"people": {"fields": {"passport": {"mask": "partial"}}}}})
    project.run({"people.jsonl": lines(PEOPLE), "people.schema.json": json.dumps(RECORD)})
    result = catalog_pipeline.mask(project.input, "out", key=KEY, config=project.file)
    assert messages(result) == [
        "the mask 'partial' of passport would break the schema's 'pattern': "
        "choose another, such as 'default', or change the schema"
    ]
    assert copies(project.masked) == []


def test_a_changed_schema_remakes_the_copy_and_an_unchanged_one_does_not(project):
    project.run({"people.jsonl": lines(PEOPLE), "people.schema.json": json.dumps(RECORD)})
    copy = project.masked / "people.jsonl"
    first = copy.stat().st_mtime_ns
    project.run()
    assert copy.stat().st_mtime_ns == first
    project.run({"people.schema.json": json.dumps(RECORD | {"maxProperties": 3})})
    assert copy.stat().st_mtime_ns != first


def test_an_enum_of_people_gives_no_copy_and_no_name():
    names = ["Ivo Brandl", "Maria Osei"]
    schema = {"properties": {"full_name": {"enum": names}}}
    result = mask(
        {"a.jsonl": lines({"full_name": each} for each in names), "a.schema.json": json.dumps(schema)}
    )
    assert "full_name would break the schema's 'enum'" in messages(result)[0]
    assert "Brandl" not in json.dumps(result)
    assert not places_holding("Brandl", "out")


def test_a_kept_text_whose_email_grows_is_cut_to_its_length():
    records = [{"status": "open"}] * 30 + [{"status": "see i@b.org"}]
    schema = {"properties": {"status": {"type": "string", "maxLength": 12}}}
    assert messages(mask({"a.jsonl": lines(records), "a.schema.json": json.dumps(schema)})) == []
    jsonschema.validate(copied("a.jsonl"), {"items": schema})
    assert not places_holding("i@b.org", "out")


def test_narrow_types_do_not_collapse_into_a_placeholder():
    records = [
        {"person_id": 100 + n, "salary": Decimal(99_900 + n), "ssn": f"2190999{n:02}".encode()}
        for n in range(28)
    ]
    types = {"person_id": pa.int8(), "salary": pa.decimal128(7, 2), "ssn": pa.binary(9)}
    pq.write_table(pa.Table.from_pylist(records, pa.schema(types)), parquet := io.BytesIO())
    types = {
        "person_id": {"type": "int", "connect.type": "int8"},
        "salary": {"type": "bytes", "logicalType": "decimal", "precision": 7, "scale": 2},
        "ssn": {"type": "fixed", "name": "Ssn", "size": 9},
    }
    schema = {"type": "record", "name": "R", "fields": [{"name": n, "type": t} for n, t in types.items()]}
    fastavro.writer(avro := io.BytesIO(), schema, records)
    assert messages(mask({"a.parquet": parquet.getvalue(), "b.avro": avro.getvalue()})) == []
    from_avro = list(fastavro.reader(io.BytesIO(Path("out/b.avro").read_bytes())))
    for copy in (pq.read_table("out/a.parquet").to_pylist(), from_avro):
        assert len({each["ssn"] for each in copy}) == len({each["person_id"] for each in copy}) == 28
        assert len({each["salary"] for each in copy}) > 14
        assert max(each["person_id"] for each in copy) <= 127
