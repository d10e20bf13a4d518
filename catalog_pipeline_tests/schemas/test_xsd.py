import io
import socket

import pyarrow as pa
import pytest

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.xml.reader import XmlReader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.schemas.xsd import xsd_fields


def schema(body, attributes=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>{body}</xs:schema>'.encode()


def holding(name, content, attributes=""):
    return (
        f'<xs:element name="{name}" {attributes}><xs:complexType><xs:sequence>{content}</xs:sequence>'
        "</xs:complexType></xs:element>"
    )


def by_path(tree):
    return {show_path(field.path): field for field in tree.fields}


def reader(tree, text):
    options = ReadOptions(lambda name: False, tree.settings, tree.fields)
    return XmlReader(lambda: io.BytesIO(text.encode()), options)


MEMBERS = '<xs:element name="member" type="Member" maxOccurs="unbounded"/>'
HEADER = holding("header", '<xs:element name="at" type="xs:dateTime"/>')
STAFF = schema(
    holding("export", HEADER + holding("staff", MEMBERS))
    + """<xs:complexType name="Member"><xs:sequence>
      <xs:element name="mail" type="xs:string" maxOccurs="2">
        <xs:annotation><xs:documentation>Work
          address</xs:documentation></xs:annotation></xs:element>
      <xs:element name="born" type="xs:date" nillable="true"/>
      <xs:element name="pay"><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
        <xs:attribute name="unit"><xs:simpleType><xs:restriction base="xs:token">
          <xs:enumeration value="EUR"/><xs:enumeration value="CHF"/>
        </xs:restriction></xs:simpleType></xs:attribute>
      </xs:extension></xs:simpleContent></xs:complexType></xs:element>
      <xs:element name="boss" type="Member" minOccurs="0"/>
    </xs:sequence>
    <xs:attribute name="id" type="xs:unsignedInt" use="required" c:pii="true"/></xs:complexType>""",
    'xmlns:c="urn:catalog"',
)


def test_types_and_properties():
    tree = xsd_fields(STAFF)
    fields = by_path(tree)
    assert tree.settings == {"records": "export.staff.member"}
    assert {path: (f.type, f.repeated, f.nullable) for path, f in fields.items()} == {
        "@id": ("integer", False, False),
        "mail": ("string", True, False),
        "born": ("date", False, True),
        "pay": ("decimal", False, False),
        "pay.@unit": ("enum", False, True),
        "boss": ("record", False, True),
        "#document": ("record", False, True),
        "#document.header": ("record", False, False),
        "#document.header.at": ("timestamp", False, False),
    }
    assert fields["mail"].get("description") == "Work address"
    assert fields["pay.@unit"].get("symbols") == ["EUR", "CHF"]
    assert fields["@id"].get("annotations") == {"pii": "true"}
    assert fields["boss"].get("recursive") == ""


def test_data_gets_the_declared_paths_and_is_masked_at_every_depth():
    tree = xsd_fields(STAFF)
    own = '<mail>a@example.org</mail><born>1990-01-02</born><pay unit="EUR">1</pay>'
    member = f'<member id="1">{own}' + f"<boss>{own}" * 150 + "</boss>" * 150 + "</member>"
    source = reader(tree, f"<export><header><at>x</at></header><staff>{member}</staff></export>")
    (chunk,) = source.chunks()
    assert set(chunk.leaves()) == {field.path for field in tree.fields if field.is_leaf}
    chunk.replace({("mail",): pa.array(["hidden"] * 151)})
    out = io.BytesIO()
    source.write(iter([chunk]), out)
    assert (chunk.records, out.getvalue().count(b"<mail>hidden<")) == (1, 151)


def test_substitutes_and_derived_types_are_fields():
    body = holding("order", '<xs:element name="party" type="Party"/><xs:element ref="contact"/>') + (
        '<xs:element name="contact" type="xs:string" abstract="true"/>'
        '<xs:element name="tel" type="xs:string" substitutionGroup="contact"/>'
        '<xs:complexType name="Party"><xs:attribute name="id"/></xs:complexType>'
        '<xs:complexType name="Person"><xs:complexContent><xs:extension base="Party"><xs:sequence>'
        '<xs:element name="born" type="xs:date"/></xs:sequence>'
        "</xs:extension></xs:complexContent></xs:complexType>"
    )
    assert list(by_path(xsd_fields(schema(body)))) == ["party", "party.@id", "party.born", "tel"]


def test_siblings_are_included_and_clashing_names_keep_their_prefix():
    files = {
        "parts/a.xsd": schema('<xs:include schemaLocation="../../b.xsd"/>', 'targetNamespace="urn:h"'),
        "../b.xsd": schema('<xs:element name="no" type="xs:int"/>', 'targetNamespace="urn:h"'),
    }
    body = '<xs:import namespace="urn:h" schemaLocation="parts/a.xsd"/>' + holding(
        "r", '<xs:element name="no" type="xs:string"/><xs:element ref="h:no"/>'
    )
    tree = xsd_fields(schema(body, 'xmlns:h="urn:h"'), files.__getitem__)
    assert list(by_path(tree)) == ["no", "h:no"]
    (chunk,) = reader(tree, '<r xmlns:other="urn:h"><other:no>1</other:no></r>').chunks()
    assert list(chunk.leaves()) == [("h:no",)]


def test_only_resolve_opens_files(tmp_path):
    part = tmp_path / "part.xsd"
    part.write_bytes(schema('<xs:element name="a" type="xs:int"/>'))
    for location in (part.as_uri(), str(part), "part.xsd"):
        with pytest.raises(InputError, match="not beside it"):
            xsd_fields(schema(f'<xs:include schemaLocation="{location}"/>'), {}.__getitem__)


def test_an_import_by_url_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/h.xsd"
        body = f'<xs:import namespace="urn:h" schemaLocation="{url}"/><xs:element name="a" type="h:T"/>'
        with pytest.raises(InputError, match="nothing is downloaded"):
            xsd_fields(schema(body, 'xmlns:h="urn:h"'), {}.__getitem__)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_xml_namespace_needs_no_file():
    body = (
        '<xs:import namespace="http://www.w3.org/XML/1998/namespace"/><xs:element name="note">'
        '<xs:complexType mixed="true"><xs:attribute ref="xml:lang"/></xs:complexType></xs:element>'
    )
    assert list(by_path(xsd_fields(schema(body)))) == ["#text", "@lang"]


DOUBLING = "".join(
    f'<xs:complexType name="T{n}"><xs:sequence><xs:element name="a" type="T{n + 1}"/>'
    f'<xs:element name="b" type="T{n + 1}"/></xs:sequence></xs:complexType>'
    for n in range(30)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "not a valid"),
        (b"<a", "not a valid"),
        (b"<a/>", "not a valid"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]>' + schema(""), "entities"),
        (schema(""), "no global element"),
        (schema('<xs:element name="a" type="Missing"/>'), "Missing"),
        (schema(f'<xs:element name="r" type="T0"/>{DOUBLING}<xs:complexType name="T30"/>'), "more than"),
    ],
    ids=range(7),
)
def test_a_bad_schema_is_an_input_error(text, message):
    with pytest.raises(InputError, match=message):
        xsd_fields(text)
