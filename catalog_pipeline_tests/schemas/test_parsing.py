import json
from dataclasses import replace

import pytest

from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import event_type, load_schema, parse

MAIL = {"name": "mail", "type": ["null", "string"], "catalog": {"pii": True}}
TEXT = {"type": "string"}


def avro(document, **references):
    return Schema(Language.AVRO, json.dumps(document), references)


def json_schema(document, references=None):
    return Schema(Language.JSON, json.dumps(document), references or {})


def xsd_text(body):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:c="urn:c">{body}</xs:schema>'


def xsd_event(content):
    return xsd_text(f'<xs:element name="event"><xs:complexType>{content}</xs:complexType></xs:element>')


def record(name, *fields, **types):
    members = [*fields, *({"name": own, "type": type} for own, type in types.items())]
    return {"type": "record", "name": name, "fields": members}


def obj(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def nodes(schema):
    return {show_path(path): node for path, node in parse(schema).nodes.items()}


def load(files):
    """The first of some files."""
    contents = {
        name: each if isinstance(each, bytes) else json.dumps(each).encode() for name, each in files.items()
    }
    return load_schema(next(iter(files)), contents.get)


def shown(type):
    inner = ",".join(f"{name}:{shown(each)}" for name, each in type.members.items())
    inner = shown(type.item) if type.item else inner or ",".join(type.symbols)
    inner = f"{type.precision},{type.scale}" if type.kind is Kind.DECIMAL else inner
    return "local-" * (not type.zoned) + type.kind + (inner and f"<{inner}>") + "?" * type.nullable


def test_avro_nodes_reach_nested_reused_and_recursive_types():
    document = record(
        "a.Order",
        buyer=record("Person", MAIL),
        seller=["null", "Person"],
        others={"type": "array", "items": "Person"},
        by_role={"type": "map", "values": "a.Person"},
        parent=["null", "Order"],
    )
    found = nodes(avro(document))
    mails = {f"{owner}.mail": MAIL for owner in ("buyer", "seller", "others", "by_role.#value")}
    assert found == {each["name"]: each for each in document["fields"]} | mails
    assert parse(avro(document)).document == document


@pytest.mark.parametrize("schema", [avro("long"), avro({"type": "long"}), json_schema({"type": "integer"})])
def test_a_bare_primitive_is_one_field(schema):
    parsed = parse(schema)
    assert [(field.path, field.type) for field in parsed.fields] == [(("#value",), "integer")]
    assert (parsed.nodes, event_type(schema)) == ({}, EventType(Kind.INT64))


@pytest.mark.parametrize("spelled_out", [False, True])
def test_avro_references_may_form_a_diamond(spelled_out):
    person = record("c.Person", MAIL)
    sides = {
        name: avro(record(name, who=person))
        if spelled_out
        else avro(record(name, who="c.Person"), **{"c.Person": avro(person)})
        for name in ("a.Left", "b.Right")
    }
    found = nodes(avro(record("a.Top", early="c.Person", left="Left", right="b.Right"), **sides))
    assert found["early.mail"] == found["left.who.mail"] == found["right.who.mail"] == MAIL


def test_avro_files_find_their_neighbours():
    schema = load(
        {
            "s/order.avsc": b"\xef\xbb\xbf" + json.dumps(record("a.Order", buyer="Person")).encode(),
            "s/Person.avsc": record("a.Person", home="b.Home", last=["null", "Order"]),
            "s/b.Home.avsc": record("b.Home", MAIL),
        }
    )
    assert list(schema.references) == ["a.Person", "b.Home"]
    assert shown(event_type(schema)) == "record<buyer:record<home:record<mail:string?>,last:any?>>"


def test_json_nodes_take_in_what_they_refer_to_and_the_place_of_use_wins():
    mail = {"$ref": "#/$defs/mail"}
    document = obj(
        plain=mail,
        shared={"allOf": [mail], "catalog": {"pii": False, "owner": "shop"}},
        optional={"oneOf": [{"type": "null", "title": "Not included"}, mail]},
        people={"type": "array", "items": obj(mail=mail)},
        by_role={"additionalProperties": obj(mail=mail)},
    ) | {"$defs": {"mail": TEXT | {"catalog": {"pii": True, "owner": "crm"}}}}
    found = nodes(json_schema(document))
    for path in ("plain", "optional", "people.mail", "by_role.#value.mail"):
        assert (found[path]["type"], found[path]["catalog"]) == ("string", {"pii": True, "owner": "crm"})
    assert found["shared"]["catalog"] == {"pii": True, "owner": "shop"}  # but a yes outweighs its no
    assert "title" not in found["optional"]
    assert not {"by_role.#key", "by_role.#value"} & found.keys()
    assert parse(json_schema(document)).document == document


@pytest.mark.parametrize("identity", [{}, {"$id": "https://example.org/top.json"}, {"$id": "urn:top"}])
@pytest.mark.parametrize(
    "name", ["mail.json", "../mail box.json", "https://example.org/mail.json", "urn:mail"]
)
def test_json_references_are_found_by_their_text(identity, name):
    mail = json_schema({"definitions": {"it": TEXT | {"pii": True}}})
    side = json_schema(obj(mail={"$ref": f"{name}#/definitions/it"}), {name: mail})
    top = obj(left={"$ref": "left.json"}, right={"$ref": "deep/right"}) | identity
    found = nodes(json_schema(top, {"left.json": side, "deep/right": side}))
    assert found["left.mail"]["pii"] is found["right.mail"]["pii"] is True


def test_json_files_find_their_neighbours():
    top = obj(home={"$ref": "parts/my%20home.json"}, far={"$ref": "https://example.org/far.json"})
    home = obj(zip={"$ref": "zip.json"}, top={"$ref": "../top.json"})
    files = {"s/top.json": top, "s/parts/my home.json": home, "s/parts/zip.json": TEXT}
    assert shown(event_type(load(files))) == "record<home:record<zip:string,top:any>,far:any?>"


def test_xsd_files_find_their_neighbours_in_any_encoding():
    part = xsd_text('<xs:simpleType name="Größe"><xs:restriction base="xs:int"/></xs:simpleType>')
    top = xsd_event('<xs:attribute name="n" type="Größe" c:pii="true"/>').replace(
        "<xs:element", '<xs:include schemaLocation="../part.xsd"/><xs:element'
    )
    latin = b'<?xml version="1.0" encoding="ISO-8859-1"?>' + part.encode("latin-1")
    schema = load({"s/top.xsd": top.encode("utf-16"), "part.xsd": latin})
    assert shown(event_type(schema)) == "record<@n:int32?>"
    assert nodes(schema)["@n"]["pii"] == "true"
    with pytest.raises(ConfigError, match="choose from: event"):
        event_type(replace(schema, message="other"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.avsc": b'{\n"type": }'}, "line 2, column 9: not valid JSON"),
        ({"a.avsc": record("A", b="B")}, r"the type 'B' is not defined \(at A.b\)"),
        ({"a.avsc": record("A", b="B"), "B.avsc": b"{"}, "B.avsc, line 1"),
        ({"a.avsc": b" " * (9 << 20)}, "at most 8 MiB"),
        ({"a.json": b"\n\xff"}, "line 2: the text is not UTF-8"),
        ({"a.json": b"[" * 100_000}, "nested more than"),
        ({"a.json": obj(b={"type": "text"})}, r"a type is none of .* \(at #/properties/b\)"),
        ({"a.json": obj(b={"$ref": "#/no"})}, r"'#/no' leads nowhere \(at #/properties/b\)"),
        ({"a.json": obj(b={"$ref": "b.json"})}, "'b.json', which is not beside it"),
        ({"a.xsd": xsd_text("\n<xs:element>").encode()}, "not well-formed.*line 2"),
        ({"a.xsd": xsd_text('<xs:element name="a" type="B"/>').encode()}, r"'B'.*\(at 'a'\)"),
        ({"a.xsd": xsd_text('<xs:include schemaLocation="b.xsd"/>').encode()}, "not beside it"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_fault_gives_its_place_and_cause(files, message):
    with pytest.raises(InputError, match=message):
        load(files)


@pytest.mark.parametrize(
    ("type", "expected"),
    [
        (["int", "null"], "int32?"),
        (["null", {"type": "float"}], "float32?"),
        ({"type": "long", "logicalType": "timestamp-millis"}, "timestamp"),
        ({"type": "long", "logicalType": "local-timestamp-nanos"}, "local-timestamp"),
        ({"type": "int", "logicalType": "time-millis"}, "time"),
        ({"type": "int", "logicalType": "unheard-of"}, "int32"),
        ({"type": "fixed", "name": "F", "size": 4, "logicalType": "decimal", "precision": 5}, "decimal<5,0>"),
        (["int", "string"], "any"),
        (["null", "R"], "any?"),
        ({"type": "array", "items": "R"}, "array<any>"),
    ],
)
def test_avro_types(type, expected):
    assert shown(event_type(avro(record("R", v=type))).members["v"]) == expected


BASE = {"$ref": "#/$defs/base"}


@pytest.mark.parametrize(
    ("subschema", "expected"),
    [
        ({"type": ["null", "integer"]}, "int64?"),
        ({"type": "integer", "format": "int32", "nullable": True}, "int32?"),
        ({"allOf": [{"type": "number"}, {"type": "integer"}]}, "int64"),
        ({"allOf": [TEXT, {"format": "date"}]}, "date"),
        ({"anyOf": [TEXT | {"format": "time"}, {"type": "null"}]}, "time?"),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, "enum<a,b>"),
        ({"enum": ["a", None]}, "enum<a>?"),
        ({"enum": ["a", 1]}, "any"),
        ({"type": ["string", "array"]}, "any"),
        ({"type": "object"}, "map<any?>"),
        ({"patternProperties": {"^a": TEXT}, "additionalProperties": False}, "map<string>"),
        ({"type": "array"}, "array<any?>"),
        ({"prefixItems": [TEXT, {"type": "integer"}]}, "array<any>"),
        ({"properties": {"a": TEXT}}, "record<a:string?>"),
        (obj(a=TEXT) | {"if": obj(a={"const": "x"}), "then": obj(b=TEXT)}, "record<a:string,b:string?>"),
        ({"allOf": [BASE, obj(part=BASE)]}, "record<id:string,part:record<id:string>>"),
        ({"oneOf": [{"$ref": "#"}, {"type": "null"}]}, "any?"),
        (True, "any?"),
    ],
)
def test_json_types(subschema, expected):
    schema = json_schema(obj(v=subschema) | {"$defs": {"base": obj(id=TEXT)}})
    assert shown(event_type(schema).members["v"]) == expected


def test_the_records_of_a_root_array_are_the_events():
    assert shown(event_type(json_schema({"type": "array", "items": obj(a=TEXT)}))) == "record<a:string>"
    assert shown(event_type(json_schema({"type": "array", "items": TEXT}))) == "array<string>"


def test_xsd_types():
    built_in = {"byte": "int32", "unsignedShort": "int32", "unsignedInt": "int64", "positiveInteger": "int64"}
    built_in |= {"unsignedLong": "decimal<20,0>", "float": "float32", "gYear": "string", "anyType": "any"}
    elements = "".join(f'<xs:element name="{name}" type="xs:{name}"/>' for name in built_in)
    content = f"""<xs:sequence>{elements}
      <xs:element name="tel" type="xs:string" maxOccurs="3" nillable="true"/>
      <xs:choice><xs:element name="day" type="xs:date"/><xs:element name="at" type="xs:dateTime"/></xs:choice>
      <xs:element name="either"><xs:simpleType><xs:union memberTypes="xs:int xs:date"/></xs:simpleType>
      </xs:element>
      <xs:element name="pay" minOccurs="0"><xs:complexType><xs:simpleContent><xs:extension base="xs:double">
        <xs:attribute name="unit" use="required"/>
      </xs:extension></xs:simpleContent></xs:complexType></xs:element>
    </xs:sequence>"""
    members = event_type(Schema(Language.XSD, xsd_event(content))).members
    assert {name: shown(each) for name, each in members.items()} == built_in | {
        "tel": "array<string?>",
        "day": "date?",
        "at": "timestamp?",
        "either": "any",
        "pay": "record<@unit:string,#text:float64>?",
    }


def test_a_schema_that_doubles_at_each_level_is_refused():
    document = "int"
    for level in range(40):
        document = record(f"R{level}", a=document, b=f"R{level - 1}" if level else "int")
    for view in (parse, event_type):
        with pytest.raises(InputError, match="more than 10,000 fields"):
            view(avro(document))
