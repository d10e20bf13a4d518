import io
import math
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from lxml import etree

from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.formats.xml.codec import XmlCodec
from catalog_pipeline.formats.xml.reader import XmlReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas import xsd
from catalog_pipeline_tests.formats.trees import OPTIONS
from catalog_pipeline_tests.formats.values import Read, array, of, record, typed_values, written

TEXT, NUMBER = of("string"), of("int32")
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def maybe(type):
    return replace(type, nullable=True)


def read(text, schema=None, type=None, **options):
    data = text.encode() if isinstance(text, str) else text
    return Read(XmlCodec, data, xsd.event_type(schema) if schema else type, schema, **options)


def codec(schema):
    return XmlCodec(xsd.event_type(schema), schema, OPTIONS)


def assert_valid(data, schema):
    etree.XMLSchema(etree.fromstring(schema.text)).assertValid(etree.fromstring(data))


def assert_survives(type, values, edited=False):
    schema = xsd.derive(type, "any")
    # An edited schema is compiled and checked like any other.
    schema = replace(schema, text=schema.text + "\n") if edited else schema
    rejects = []
    data = written(XmlCodec, type, values, schema, rejects)
    assert all("XML cannot hold" in reject.error.reason for reject in rejects)
    kept = [value for at, value in enumerate(values, 1) if at not in {each.position for each in rejects}]
    assert_valid(data, schema)
    assert read(data, schema, type).values == read(data, type=type).values == kept
    single = XmlCodec(type, schema, OPTIONS)
    for value in kept:
        assert_valid(single.encode(value), schema)
        assert single.decode(single.encode(value)) == value
    return kept


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(typed_values())
def test_every_type_survives_with_the_derived_schema(case):
    assert_survives(*case)


@pytest.mark.parametrize("edited", [False, True])
def test_null_empty_absent_and_white_space_stay_apart(edited):
    money = maybe(record(**{"@unit": TEXT, "#text": NUMBER}))
    members = {"@first name": maybe(TEXT), "1st": maybe(TEXT), "tags": maybe(array(maybe(TEXT)))}
    type = record(
        **members, grid=array(array(NUMBER)), pay=money, more=maybe(of("any")), n=maybe(of("float32"))
    )
    values = [
        {"grid": []},
        {"1st": None, "tags": None, "grid": [[]], "pay": None, "more": None},
        {"@first name": "", "1st": "", "tags": [], "grid": [[], [1, 2]], "more": "", "n": -math.inf},
        {"@first name": " a\t\r\n", "1st": " \r\n<&]]> ", "tags": [None, "", " "], "grid": []},
        {"grid": [], "pay": {"@unit": "EUR", "#text": 3}, "more": {"a": [1, "1", b"\0", date(2026, 3, 1)]}},
    ]
    assert assert_survives(type, values, edited) == values


def test_the_fixed_rule():
    type = record(tel=array(TEXT), **{"@id": NUMBER, "a b": maybe(TEXT)}, tags=maybe(array(TEXT)))
    data = written(XmlCodec, type, [{"tags": ["x"], "a b": None, "tel": ["1", "2"], "@id": 7}])
    assert data.decode().splitlines()[1:] == [
        f"<records {XSI}>",
        '<record id="7"><tel>1</tel><tel>2</tel><a_x0020_b xsi:nil="true"/>'
        "<tags><item>x</item></tags></record>",
        "</records>",
    ]
    assert XmlCodec(NUMBER, None, OPTIONS).encode(5) == b"<record>5</record>"
    assert read(written(XmlCodec, type, [])).values == []
    assert list(read('<record id="7"><tags/></record>', type=type).values[0]) == ["@id", "tel", "tags"]


@pytest.mark.parametrize("name", ["note", "@note"])
@pytest.mark.parametrize("text", ["a\x00", "\x1b", "\ufffe", "\ud800"])
def test_a_character_that_xml_cannot_hold_names_the_field(name, text):
    single = XmlCodec(record(inner=record(**{name: TEXT})), None, OPTIONS)
    with pytest.raises(InvalidEventError, match=f"^inner.{name}: has a character that XML cannot hold$"):
        single.encode({"inner": {name: text}})


EXPORT = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<export xmlns="urn:a" xmlns:b="urn:b" {XSI}><header><page>1</page></header><staff>
  <member id="1"><site>00417</site><tel>1</tel><fee unit="EUR">3.10</fee><age> 41 </age><b:age>ö</b:age>
    <born>1988-07-04</born><note><![CDATA[a<b]]><!-- aside --> c</note></member>
  <member id="2"><site>310</site><tel>2</tel><tel>3</tel><fee>4.25</fee><age/>
    <born xsi:nil="true"/><note/></member>
</staff></export>""".encode("latin-1")


def test_without_a_schema_no_value_changes():
    found = read(EXPORT)
    first = {
        "@id": 1,
        "site": "00417",
        "tel": [1],
        "fee": {"@unit": "EUR", "#text": Decimal("3.10")},
        "age": 41,
    }
    second = {"@id": 2, "site": "310", "tel": [2, 3], "fee": {"#text": Decimal("4.25")}, "age": None}
    assert found.values == [
        first | {"b:age": "ö", "born": date(1988, 7, 4), "note": "a<b c"},
        second | {"born": None, "note": ""},
    ]
    assert found.warnings == ["export.header lies outside the records, so it is in no event"]
    assert read(written(XmlCodec, found.type, found.values)).values == found.values


def test_inferred_paths_are_those_of_the_reader():
    def leaves(type, path=()):
        members = (type.item or type).members.items()
        found = {each for name, member in members for each in leaves(member, (*path, name))}
        return found or {path[:-1] if path[1:] and path[-1] == "#text" else path}

    chunks = XmlReader(lambda: io.BytesIO(EXPORT), OPTIONS).chunks()
    assert leaves(read(EXPORT).type) == {p for chunk in chunks for p in chunk.leaves() if p[0] != "#document"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_records_stream_whole_and_late_ones_count_for_the_type(encoding, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 200)
    large = "<row><n>007</n>" + "<more><row>x</row></more>" * 50 + "</row>"
    text = "<rows>\r\n" + "<row><n>1</n></row>\r\n" * 40 + large + "<row><n>2</n></row></rows>"
    found = read(text.encode(encoding), chunk_records=6)
    assert max(map(len, found.batches)) == 6
    assert [position for batch in found.batches for position in batch.positions] == list(range(1, 43))
    assert found.values[-2:] == [{"n": "007", "more": [{"row": "x"}] * 50}, {"n": "2", "more": []}]


def test_mixed_text_is_joined_with_a_warning():
    found = read("<rows><row>a <b>x</b> c</row><row><b>y</b></row></rows>")
    assert found.values == [{"b": "x", "#text": "a  c"}, {"b": "y"}]
    assert "joined into #text" in found.warnings[0]


def test_a_type_from_another_language_reads_ordinary_xml():
    type = record(id=NUMBER, tags=maybe(array(TEXT)), code=maybe(of("any")))
    text = """<p:all xmlns:p="urn:p"><p:one id="1"><tags>a</tags><tags>b</tags><code>3.10</code></p:one>
        <p:one id="x"/><p:one id="3"><fax>5</fax></p:one><p:one><id>4</id><id>5</id></p:one></p:all>"""
    found = read(text, type=type)
    assert found.values == [{"id": 1, "tags": ["a", "b"], "code": "3.10"}]
    assert found.reasons == [
        "2: id: expected int32, found text that is no number",
        "3: fax: is not in the schema, so it would be lost",
        "4: id: occurs more than once, but is no array",
    ]
    assert found.rejects[0].payload == b'<p:one xmlns:p="urn:p" id="x"/>'
    order = "<lines><line><n>1</n></line><line><n>2</n></line></lines>"
    assert read(order, type=record(line=array(record(n=NUMBER)))).values == [{"line": [{"n": 1}, {"n": 2}]}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE r [<!ENTITY e "x">]><r><a>&e;</a></r>', "declares entities"),
        ('<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]><r><a>&e;</a></r>', "declares entities"),
        ("<r>\n<a>1</a>\n<a>", "line 3: unclosed element"),
        ("<a>" * 150 + "</a>" * 150, "100"),
        ("", "empty"),
    ],
)
def test_bad_documents_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
    with pytest.raises(InvalidEventError, match=cause):
        XmlCodec(of("any"), None, OPTIONS).decode(text.encode())


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 200)
    monkeypatch.setattr(pieces, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(InputError, match="a record is larger than"):
        read("<records><record>" + "<a>1</a>" * 500 + "</record></records>")


def staff(form="qualified", page='minOccurs="0"', message=None):
    text = f"""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="urn:hr" targetNamespace="urn:hr"
      elementFormDefault="{form}">
    <xs:element name="staff"><xs:complexType><xs:sequence>
      <xs:element name="page" type="xs:int" {page}/>
      <xs:element name="member" type="Member" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:simpleType name="Mail"><xs:restriction base="xs:token"><xs:pattern value=".+@.+"/></xs:restriction>
    </xs:simpleType>
    <xs:simpleType name="Id"><xs:restriction base="xs:short"><xs:minInclusive value="1"/></xs:restriction>
    </xs:simpleType>
    <xs:complexType name="Member"><xs:sequence>
      <xs:element name="mail" type="Mail" maxOccurs="2"/>
      <xs:element name="seen" type="xs:dateTime" minOccurs="0"/>
      <xs:element name="key" type="xs:hexBinary" minOccurs="0"/>
      <xs:element name="days" minOccurs="0"><xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType>
      </xs:element>
      <xs:element name="extra" minOccurs="0"/>
      <xs:element name="boss" type="Member" minOccurs="0"/>
    </xs:sequence><xs:attribute name="id" type="Id" use="required"/></xs:complexType>
    <xs:complexType name="Chief"><xs:complexContent><xs:extension base="Member"><xs:sequence>
      <xs:element name="floor" type="xs:int"/></xs:sequence></xs:extension></xs:complexContent>
    </xs:complexType></xs:schema>"""
    return Schema(Language.XSD, text, message=message)


@pytest.mark.parametrize("form", ["qualified", "unqualified"])
def test_a_users_schema_is_followed_both_ways(form):
    schema = staff(form)
    boss = {"@id": 2, "@type": "Chief", "mail": ["una@example.org"], "floor": 9}
    value = {"boss": boss, "@id": 1, "mail": ["ivo@example.org"], "seen": datetime(2026, 3, 1, tzinfo=UTC)}
    value |= {"key": b"\xff", "days": [1, 2], "extra": {"@k": "v", "a": ["1", "2"]}}
    data = written(XmlCodec, xsd.event_type(schema), [value, boss], schema)
    assert_valid(data, schema)
    assert read(data, schema).values == [value, boss]
    single = codec(schema)
    assert_valid(single.encode(value), schema)
    assert single.decode(single.encode(value)) == value


def test_a_fault_names_the_field_and_never_the_value():
    mail = "<mail>ivo@example.org</mail>"
    members = [
        '<member id="1"><mail>Ivo Brandl</mail></member>',
        f'<member id="1">{mail}<boss id="-4711">{mail}</boss></member>',
        f'<member id="1">{mail * 3}</member>',
        '<member id="1"/>',
        f'<member id="1"><key>FF</key>{mail}</member>',
        f"<member>{mail}</member>",
        '<member id="1"><mail>\n ivo@example.org\n</mail></member>',
    ]
    found = read(f'<staff xmlns="urn:hr">{"".join(members)}</staff>', staff())
    assert found.values == [{"@id": 1, "mail": ["ivo@example.org"]}]
    assert [reason.partition(";")[0] for reason in found.reasons] == [
        "1: mail: breaks the schema's pattern",
        "2: boss.@id: breaks the schema's minInclusive",
        "3: mail: is not allowed here by the schema",
        "4: mail: is required, or required more often",
        "5: key: is not allowed here by the schema",
        "6: @id: is required, but absent",
    ]
    with pytest.raises(InvalidEventError, match=r"^mail: breaks the schema's pattern$"):
        codec(staff()).encode({"@id": 1, "mail": ["Ivo Brandl"]})
    with pytest.raises(InputError, match="there is no record"):
        read("<other><thing>1</thing></other>", staff())


def test_what_a_schema_requires_outside_the_records_needs_the_root_as_the_event():
    value = {"@id": 1, "mail": ["ivo@example.org"]}
    with pytest.raises(InputError, match=r"requires 'page' outside the records.*'staff'"):
        codec(staff(page="")).encode(value)
    schema, document = staff(page="", message="staff"), {"page": 3, "member": [value]}
    type = xsd.event_type(schema)
    assert_valid(written(XmlCodec, type, [document], schema), schema)
    for count in range(3):
        assert read(written(XmlCodec, type, [document] * count, schema), schema).values == [document] * count
