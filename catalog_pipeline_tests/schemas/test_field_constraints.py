"""Each schema language gives its fields their constraints, and none of them names a person."""

import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline.model.constraints import Bound, Constraints
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import load_schema, parse
from catalog_pipeline_tests.support import fields, scan


def tree(language, text):
    text = text if isinstance(text, str) else json.dumps(text)
    return {show_path(node.path): node for node in parse(Schema(language, text)).fields}


def assert_parts(node, valid, invalid):
    flags = Constraints.of(node).holds(pa.array([*valid, *invalid]))
    assert flags.tolist() == [True] * len(valid) + [False] * len(invalid)


def xsd(content, rest=""):
    return f"""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="people">
      <xs:complexType><xs:sequence><xs:element name="person" maxOccurs="unbounded">
      <xs:complexType>{content}</xs:complexType></xs:element></xs:sequence></xs:complexType>{rest}
      </xs:element></xs:schema>"""


def restricted(base, **facets):
    inner = "".join(f'<xs:{name} value="{value}"/>' for name, value in facets.items())
    return f'<xs:restriction base="xs:{base}">{inner}</xs:restriction>'


def test_both_and_either():
    adult = Constraints(minimum=Bound("18"), maximum=Bound("65"), multiple_of="0.5", patterns=("^[1-6]",))
    young = Constraints(minimum=Bound("18", True), maximum=Bound("30"), multiple_of="0.2", patterns=("^2",))
    values = pa.array(["18", "20", "20.5", "64", "66", None])
    assert (adult & young).holds(values).tolist() == [False, True, False, False, False, True]
    assert (adult | young).holds(values).tolist() == [True, True, True, True, False, True]
    assert Constraints.from_json(json.loads(json.dumps(young.to_json()))) == young


@pytest.mark.parametrize(
    ("subschema", "valid", "invalid"),
    [
        ({"allOf": [{"$ref": "#/$defs/short"}, {"minLength": 2}]}, ["ab", "äöü"], ["a", "abcd"]),
        ({"anyOf": [{"$ref": "#/$defs/short"}, {"type": "null"}]}, ["abc"], ["abcd"]),
        ({"type": "array", "items": {"type": "string", "pattern": r"^\p{Lu}\d$"}}, ["É1"], ["é1", "E٣"]),
        ({"oneOf": [{"const": "F"}, {"const": "M"}]}, ["F", "M"], ["X"]),
        ({"anyOf": [{"pattern": "^a"}, {"pattern": "^(?<x>b)"}]}, ["a", "b"], ["c"]),
        ({"type": "integer", "minimum": 18, "exclusiveMaximum": 21}, ["18", "20"], ["17", "21"]),
        (
            {"type": "number", "minimum": 0, "exclusiveMinimum": True, "multipleOf": 0.01},
            ["19.99"],
            ["0", ".001"],
        ),
        ({"type": "integer", "enum": [1, 2]}, ["1"], ["3"]),
        ({"type": "string", "format": "email"}, ["a@b.test"], ["ab"]),
    ],
)
def test_json_schema(subschema, valid, invalid):
    properties = {"own": subschema, "map": {"additionalProperties": subschema}}
    found = tree(Language.JSON, {"properties": properties, "$defs": {"short": {"maxLength": 3}}})
    assert_parts(found["own"], valid, invalid)
    assert_parts(found["map.#value"], valid, invalid)


@pytest.mark.parametrize(
    ("simple", "valid", "invalid"),
    [
        (restricted("string", pattern=r"[A-C]\d|x", maxLength=2), ["A1", "x"], ["A12", "ax"]),
        (restricted("unsignedByte", minExclusive=17), ["18", "255"], ["17", "256"]),
        (restricted("decimal", totalDigits=4, fractionDigits=1), ["123.4", "1234"], ["1.23", "12345"]),
        (restricted("date", minInclusive="1950-01-01"), ["1950-01-01"], ["1949-12-31"]),
        (restricted("ID"), ["a1"], ["1a", "a b"]),
        (restricted("hexBinary", length=2), ["0aF1"], ["0a", "0aFG"]),
        ('<xs:list itemType="xs:int"/>', ["1 -2"], ["1,2"]),
        (
            f"<xs:list><xs:simpleType>{restricted('token', maxLength=2)}</xs:simpleType></xs:list>",
            ["ab c"],
            ["abc"],
        ),
        ('<xs:union memberTypes="xs:byte xs:unsignedByte"/>', ["-128", "255"], ["256"]),
    ],
)
def test_xsd(simple, valid, invalid):
    inner = f"<xs:simpleType>{simple}</xs:simpleType>"
    element = f'<xs:sequence><xs:element name="a">{inner}</xs:element></xs:sequence>'
    found = tree(Language.XSD, xsd(f'{element}<xs:attribute name="b">{inner}</xs:attribute>'))
    assert_parts(found["a"], valid, invalid)
    assert_parts(found["@b"], valid, invalid)


def test_keys_and_fixed_values_of_an_xsd():
    content = """<xs:sequence><xs:element name="name" type="xs:string"/>
      <xs:element name="boss" type="xs:string"/>
      <xs:element name="land" type="xs:string" fixed="NO"/></xs:sequence>
      <xs:attribute name="id" type="xs:ID"/><xs:attribute name="friends" type="xs:IDREFS"/>"""
    keys = """<xs:key name="k"><xs:selector xpath=".//person"/><xs:field xpath="name"/></xs:key>
      <xs:keyref name="r" refer="k"><xs:selector xpath="person/boss"/><xs:field xpath="."/></xs:keyref>"""
    found = tree(Language.XSD, xsd(content, keys))
    assert {name for name, node in found.items() if node.get("unique")} == {"name", "@id"}
    assert (found["boss"].get("key_of_schema"), found["@friends"].get("key_of_schema")) == (["name"], ["@id"])
    assert_parts(found["land"], ["NO"], ["SE"])


@pytest.mark.parametrize(
    ("field", "valid", "invalid"),
    [
        ({"type": ["null", "int"]}, ["2147483647"], ["2147483648"]),
        ({"type": {"type": "int", "connect.type": "int8"}}, ["127"], ["128"]),
        ({"type": {"type": "fixed", "name": "F", "size": 2}}, ["ab", "é"], ["a", "éé"]),
        (
            {"type": {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 1}},
            ["99.9"],
            ["100"],
        ),
        ({"type": ["null", {"type": "string", "maxLength": 2}]}, ["ab"], ["abc"]),
        ({"type": ["null", "string"], "sqlType": "VARCHAR(2)"}, ["ab"], ["abc"]),
    ],
)
def test_avro(field, valid, invalid):
    schema = {"type": "record", "name": "R", "fields": [{"name": "a", **field}]}
    assert_parts(tree(Language.AVRO, schema)["a"], valid, invalid)


def test_protobuf_with_rules():
    files = {
        "rules.proto": b"""syntax = "proto2"; package buf.validate; import "google/protobuf/descriptor.proto";
          message Text { optional uint64 max_len = 1; optional string prefix = 2; }
          message Number { optional uint32 gte = 1; }
          message Rules { optional Text string = 1; optional Number uint32 = 2; }
          extend google.protobuf.FieldOptions { optional Rules field = 1159; }""",
        "a.proto": b"""syntax = "proto3"; import "rules.proto"; message A {
          uint32 age = 1 [(buf.validate.field).uint32.gte = 18];
          string code = 2 [(buf.validate.field).string = {max_len: 3, prefix: "C"}]; }""",
    }
    age, code = parse(load_schema("a.proto", files.get)).fields
    assert_parts(age, ["18", "4294967295"], ["17", "4294967296"])
    assert_parts(code, ["C12"], ["C123", "D1"])


def test_parquet_and_its_sidecar():
    table = pa.table({"age": pa.array([30], pa.uint8()), "pay": pa.array([Decimal(1)], pa.decimal128(4, 2))})
    pq.write_table(table, content := io.BytesIO())
    schema = {"properties": {"age": {"type": "integer", "minimum": 18}}}
    [dataset] = scan({"staff.parquet": content.getvalue(), "staff.schema.json": json.dumps(schema)})[
        "datasets"
    ]
    found = {name: each["properties"]["constraints"] for name, each in fields(dataset).items()}
    assert (found["age"]["minimum"], found["age"]["maximum"]) == (["18", False], ["255", False])
    assert (found["pay"]["maximum"], found["pay"]["fraction_digits"]) == (["99.99", False], 2)


def test_the_catalog_shows_no_constraint_that_could_be_a_person():
    properties = {
        "a": {"enum": ["Ivo Brandl", "Una Keel"]},
        "b": {"pattern": "^(Brandl|Osei)$"},
        "c": {"pattern": r"^maria\.[a-z]+$"},
        "d": {"type": "integer", "maximum": 219099998},
        "e": {"pattern": "^CUST-[0-9]{6}$", "maxLength": 11},
    }
    report = scan({"a.schema.json": json.dumps({"properties": properties})})
    found = {
        name: each["properties"].get("constraints") for name, each in fields(report["datasets"][0]).items()
    }
    assert found == dict.fromkeys("abcd") | {"e": {"max_length": 11, "patterns": ["^CUST-[0-9]{6}$"]}}
