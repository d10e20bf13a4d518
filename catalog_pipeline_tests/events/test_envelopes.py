"""A document is one event, unless it is plainly an envelope around a list of them."""

import json
from pathlib import Path

import cbor2
import msgpack
import pytest
from lxml import etree

from catalog_pipeline import convert
from catalog_pipeline.events.payloads import read_events

ITEMS = [{"sku": "a", "qty": 1}, {"sku": "b", "qty": 2}]
DOCUMENTS = [
    {"order": 7, "depot": "North"},
    {"depot": "North", "count": 2},
    {"id": 7, "status": "ok"},
    {"status": "shipped"},
    {"total": 59.9},
    {"date": "Monday"},
    {"header": {"number": 7, "currency": "EUR"}},
    {"status": "complete", "created_at": "Monday", "total": 60},
    {"status": "failed"},
    {"total": 60},
    {"count": 3, "status": "ok"},
    {"limit": 5000},
    {"done": False},
    {"exported": 60},
    {"from": 1, "to": 2},
    {"source": "pump-7", "timestamp": 1772000000, "status": "ok"},
    {"request": {"customer": "C7", "depot": "North"}},
    {"page": {"title": "Home"}},
    {"page": 1, "meta": {"paging": {"depot": "North"}}},
    {"version": 3, "code": "INV-77"},
    {"total_金額": 2},
    {"errors": {"code": 5}},
]
ENVELOPES = [
    {},
    {"status": "ok"},
    {"total_count": 2, "page": 1, "nextPageToken": "x"},
    {"meta": {"request_id": "r1", "generated_at": "2026-03-01"}, "paging": {"cursors": {"after": "x"}}},
    {"total": 2},
    {"exported": "2026-03-01"},
    {"totalSize": 2, "done": True},
    {"code": 200, "message": "OK"},
    {"meta": {"current_page": 1, "from": 1, "to": 2, "total": 2}},
    {"offset": 0, "limit": 2, "total": 60},
    {"total_count": 60, "incomplete_results": False},
    {"totalSize": 60, "done": False, "nextRecordsUrl": "/query/01g-2000"},
    {"Count": 2, "ScannedCount": 9, "LastEvaluatedKey": {"sku": {"S": "b"}}},
    {
        "pageable": {"pageNumber": 0, "sort": {"sorted": False}},
        "totalElements": 60,
        "last": False,
        "number": 0,
    },
    {"object": "list", "url": "/v1/parts", "has_more": True, "error": ""},
]


def as_xml(document):
    def add(parent, name, value):
        for each in value if isinstance(value, list) else [value]:
            child = etree.SubElement(parent, name)
            for key, member in each.items() if isinstance(each, dict) else ():
                add(child, key, member)
            child.text = None if isinstance(each, dict) else str(each)

    add(holder := etree.Element("holder"), "root", document)
    return etree.tostring(holder[0], encoding="utf-8")


WRITERS = {
    "json": lambda value: json.dumps(value).encode(),
    "cbor": cbor2.dumps,
    "msgpack": msgpack.packb,
    "xml": as_xml,
}


@pytest.fixture(params=WRITERS)
def write(request):
    def written(*documents):
        Path(name := f"in.{request.param}").write_bytes(b"".join(map(WRITERS[request.param], documents)))
        return name

    return written


def values(name, **options):
    return [event.value for event in read_events(name, **options)]


def test_a_document_is_one_event(write):
    for beside in DOCUMENTS:
        assert values(write(document := {**beside, "items": ITEMS})) == [document]


def test_a_document_with_an_empty_list_is_an_event_too(write):
    (event,) = values(write({"order": 7, "depot": "North", "items": []}))
    assert (event["order"], event["depot"], event.get("items", [])) == (7, "North", [])


@pytest.mark.parametrize("write", ["json", "cbor", "msgpack"], indirect=True)
def test_an_empty_list_gives_no_event_only_in_an_envelope(write):
    assert values(write({"status": "ok", "total": 0, "items": []})) == []
    for beside in ({"status": "failed", "code": "A-1077", "total": 60}, {"total": 60}):
        assert values(write(document := {**beside, "items": []})) == [document]


def test_an_envelope_is_unwrapped(write):
    for beside in ENVELOPES:
        assert values(write({**beside, "items": ITEMS})) == ITEMS


def test_what_follows_a_long_list_decides_too(write):
    items = [{"sku": "a" * 6000, "qty": qty} for qty in range(200)]
    assert values(write({"page": 1, "items": items, "count": 200})) == items
    assert values(write({"items": items, "count": 200})) == items
    for document in ({"page": 1, "items": items, "depot": "North"}, {"items": items, "count": 201}):
        assert values(write(document)) == [document]


def test_the_setting_unwraps_any_document(write):
    name = write({**DOCUMENTS[0], "items": ITEMS})
    read = {"records": "root.items" if name.endswith("xml") else "items"}
    assert values(name, read=read) == ITEMS
    (warning, *_) = convert(name, f"out/{name}", read=read)["warnings"]
    assert "outside" in warning
    assert b"North" not in Path("out", name).read_bytes()
    assert values(f"out/{name}") == ITEMS


def test_an_envelope_stays_around_its_events_in_the_same_format(write):
    name = write({"status": "ok", "items": ITEMS, "page": 3})
    assert convert(name, f"out/{name}", where="qty = 2")["warnings"] == []
    assert values(f"out/{name}") == ITEMS[1:]
    expected = Path(write({"status": "ok", "items": ITEMS[1:], "page": 3})).read_bytes()
    assert Path("out", name).read_bytes().endswith(expected)


@pytest.mark.parametrize("write", ["json", "cbor", "msgpack"], indirect=True)
def test_pages_in_a_row_are_unwrapped_only_if_all_are_envelopes(write):
    pages = [{"page": page, "items": [item]} for page, item in enumerate(ITEMS)]
    convert(name := write(*pages), f"out/{name}")
    assert values(name) == values(f"out/{name}") == ITEMS
    pages.append({"page": 2, "items": ITEMS, "depot": "North"})
    assert values(write(*pages)) == pages


def test_an_xsd_of_a_document_gives_one_event():
    Path("in.xsd").write_text("""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
      <xs:element name="root"><xs:complexType><xs:sequence>
        <xs:element name="items" maxOccurs="unbounded"><xs:complexType><xs:sequence>
          <xs:element name="sku" type="xs:string"/><xs:element name="qty" type="xs:int"/>
        </xs:sequence></xs:complexType></xs:element>
      </xs:sequence><xs:attribute name="depot" type="xs:string"/>
      </xs:complexType></xs:element></xs:schema>""")
    Path("in.xml").write_bytes(as_xml({"items": ITEMS}).replace(b"<root", b'<root depot="North"'))
    assert values("in.xml") == [{"@depot": "North", "items": ITEMS}]
    assert values("in.xml", read={"records": "root.items"}) == ITEMS
