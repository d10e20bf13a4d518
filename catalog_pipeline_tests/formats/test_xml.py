import csv
import io
import os
from pathlib import Path
from xml.dom import minidom
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.xml import pieces as xml_pieces
from catalog_pipeline.formats.xml.reader import XmlCells, XmlReader
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.paths import show_path

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def is_personal(text):
    return "@" in text or "ivo.brandl" in text


def opener(data):
    return lambda: io.BytesIO(data.encode() if isinstance(data, str) else data)


def reader(data, chunk_records=None, **found):
    return XmlReader(opener(data), ReadOptions(is_personal, found, chunk_records=chunk_records))


def probe(*files):
    return XmlReader.probe([opener(data) for data in files], ReadOptions(is_personal))


def columns(source):
    found = {}
    for chunk in source.chunks():
        for path in chunk.leaves():
            found.setdefault(show_path(path), []).extend(chunk.column(path).to_pylist())
    return found


def copy(source, change=lambda path, value: None):
    def changed():
        for chunk in source.chunks():
            new = {
                path: [change(show_path(path), value) for value in chunk.column(path).to_pylist()]
                for path in chunk.leaves()
            }
            chunk.replace({path: pa.array(values, pa.string()) for path, values in new.items()})
            yield chunk

    out = io.BytesIO()
    source.write(changed(), out)
    return out.getvalue()


def hide_emails(path, value):
    return "hidden" if value and "@" in value else None


CUSTOMER = "<customer><name>Una</name><city>Graz</city></customer>"
LINE = "<line><sku>1</sku><qty>2</qty><price>3</price></line>"


@pytest.mark.parametrize(
    ("text", "records"),
    [
        (f"<customers>{CUSTOMER}</customers>", "customers.customer"),
        (f"<x>{CUSTOMER * 2}</x>", "x.customer"),
        (f"<x><header><a>1</a></header><customers>{CUSTOMER}</customers></x>", "x.customers.customer"),
        (f"<x><title>t</title><link>l</link>{CUSTOMER * 30}</x>", "x.customer"),
        ('<data><row id="1"/></data>', "data.row"),
        ("<emails><email>a</email><email>b</email></emails>", "emails.email"),
        (f"<invoice><no>1</no><buyer><name>Una</name></buyer><lines>{LINE * 3}</lines></invoice>", "invoice"),
        (f"<D><Msg><Hdr><Party><Nm>Una</Nm></Party></Hdr><Pay><Id>1</Id>{LINE * 99}</Pay></Msg></D>", "D"),
        ("<person><name>Una</name><tel>1</tel><tel>2</tel></person>", "person"),
    ],
)  # fmt: skip
def test_the_record_element_is_found(text, records):
    assert probe(text) == {"records": records}


def test_a_file_with_one_record_has_the_paths_of_its_siblings():
    one, two = "<r><c><tel>1</tel></c></r>", "<r><c><tel>2</tel><tel>3</tel></c><c/></r>"
    found = probe(one, "<broken", "<r/>", two)
    assert columns(reader(one, **found)) == {"tel": ["1"]}
    assert columns(reader(two, **found)) == {"tel": ["2", "3"]}
    assert [next(reader(text, **found).chunks()).leaves()[("tel",)].repeated for text in (one, two)] == [
        False,
        True,
    ]
    assert [reader(text, **found).count() for text in (one, two, "<r/>")] == [1, 2, 0]
    assert probe("<broken") == {}


@pytest.mark.parametrize("size", [1, 2, None])
def test_paths_depend_on_no_sibling(size):
    text = (
        f'<r v="1" {XSI}><head><by>Ivo</by></head><c id="7">own<a>x</a></c><c><a k="v">y</a></c>'
        '<c><a><b>z</b></a></c><c><a xsi:nil="true"/><a/></c><sum>4</sum></r>'
    )
    assert columns(reader(text, size, records="r.c")) == {
        "#document.@v": ["1"],
        "#document.head.by": ["Ivo"],
        "#document.sum": ["4"],
        "#text": ["own"],
        "@id": ["7"],
        "a": ["x", "y", None, None],
        "a.@k": ["v"],
        "a.b": ["z"],
    }
    masked = copy(reader(text, size, records="r.c"), lambda path, value: "m" if path == "a" else None)
    assert b'<a xsi:nil="true"/><a/>' in masked


def test_declarations_are_no_fields_and_survive():
    text = '<r xmlns:acct="urn:a"><acct><acct:no>7</acct:no></acct></r>'
    assert columns(reader(text)) == {"acct.no": ["7"]}
    assert copy(reader(text)) == text.encode()


@pytest.mark.parametrize("found", [{}, {"records": "r.c"}], ids=["probed", "met late"])
def test_only_clashing_names_keep_their_prefix(found):
    text = '<r xmlns:h="urn:h">' + '<c id="1" h:id="2"><no>3</no><h:no>4</h:no><h:x>5</h:x></c>' * 2 + "</r>"
    assert list(columns(reader(text, 1, **found))) == ["@id", "@h:id", "no", "h:no", "x"]


@pytest.mark.parametrize("size", [1, None])
@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-8-sig"), ("ISO-8859-1", "latin-1"), ("UTF-16", "utf-16"), ("utf-16", "utf-8")],
)
def test_a_copy_differs_only_where_it_was_replaced(declared, encoding, size):
    record = '  <p:c xmlns:q="urn:p" k="ä">\r\n    <q:a><![CDATA[<p:c> & Ö]]></q:a>'
    record += "<b><![CDATA[old]]></b>\r\n  </p:c>\r\n"
    text = (
        f'<?xml version="1.0" encoding="{declared}"?>\r\n<!DOCTYPE r SYSTEM "r.dtd">\r\n'
        f'<r xmlns="urn:d" xmlns:p="urn:p">\r\n<cs xmlns="">\r\n{record * 3}</cs></r>\r\n'
    )
    source = reader(text.encode(encoding), size)
    masked = copy(source, lambda path, value: "new" if path == "b" else None)
    assert masked == text.replace("old", "new").encode(encoding)
    assert source.warnings == []


def test_text_that_xml_or_the_encoding_cannot_hold():
    data = b'<?xml version="1.0" encoding="ascii"?><r><a><![CDATA[x]]></a><b>x</b><c>x</c></r>'
    new = {"a": "Łukasz ]]>", "b": "\0", "c": "<&>"}
    root = ElementTree.fromstring(copy(reader(data), lambda path, value: new[path]))
    assert [child.text for child in root] == ["Łukasz ]]>", "X", "<&>"]


@pytest.mark.parametrize("size", [1, None])
def test_no_corner_of_a_document_keeps_an_email(size):
    text = """<!-- a@example.org --><?app b@example.org?>
    <!DOCTYPE r [<!ENTITY who "c@example.org"><!ATTLIST c by CDATA "d@example.org"><!-- e@example.org ]> -->]>
    <r>f@example.org<c><!-- <c> g@example.org --><m>&who;</m>h@example.org<n><![CDATA[i@example.org]]></n></c>
    j@example.org<c><?app <c> k@example.org?><m>l@exa<?cut here?>mple.org</m></c></r><!-- m@example.org -->"""
    source = reader(text, size, records="r.c")
    assert columns(source)["m"] == ["c@example.org", "l@example.org"]
    masked = copy(source, hide_emails)
    assert b"example" not in masked
    assert [c.get("by") for c in ElementTree.fromstring(masked)] == ["hidden", "hidden"]
    assert len(source.warnings) == 2


@pytest.mark.parametrize("aside", ["<!-- x -->", "<?app x?>"])
@pytest.mark.parametrize("layout", ["{}<r>1</r>", "<r>1{}</r>", "<r>1</r>{}"])
def test_dropping_a_comment_is_reported(layout, aside):
    source = reader(layout.format(aside))
    assert copy(source) == b"<r>1</r>"
    assert "comments" in source.warnings[0]


@pytest.mark.parametrize(
    ("doctype", "body"),
    [
        ('[<!ENTITY x SYSTEM "{text}">]', "&x;"),
        ('[<!ENTITY % p SYSTEM "{dtd}"> %p;]', ""),
        ("""[<!ENTITY % p "<!ENTITY x &#83;YSTEM '{text}'>"> %p;]""", "&x;"),
        ('SYSTEM "{dtd}"', "&x;"),
        ('SYSTEM "{dtd}"', ""),
    ],
)
def test_nothing_outside_the_file_is_read(tmp_path, doctype, body):
    (tmp_path / "t").write_text("OUTSIDE")
    (tmp_path / "d").write_text('<!ENTITY x "OUTSIDE"><!ATTLIST a k CDATA "OUTSIDE">')
    doctype = doctype.format(text=(tmp_path / "t").as_uri(), dtd=(tmp_path / "d").as_uri())
    text = f"<!DOCTYPE r {doctype}><r><a>1{body}</a></r>"
    try:
        result = repr((columns(reader(text)), copy(reader(text))))
    except InputError as error:
        result = str(error)
    assert "OUTSIDE" not in result
    assert "{'a': ['1']}" in result or "entity" in result


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("<r>\n<c><a>1</a></c>\n<c><a>1</a></c>\n<c><secret>1</c>\n</r>", "line 4: unclosed element"),
        ("<!DOCTYPE r [\n<!ENTITY a 'b'>\n]>\n<r>\n<c/>\n<c>secret", "line 6: unclosed element"),
        ("<r>\n<c>secret & co</c></r>", "line 2: .*'&'"),
        ("<r><c/></r>\n<r><c/><c/></r>", "line 2: more follows"),
        ("<r><c><secret:a/></c><c/></r>", "prefix"),
        (b"<r>\n<c>secret\xe4</c></r>", "line 2: the text is not utf-8"),
        (b'<?xml version="1.0" encoding="secret"?><r>Jos\xe9</r>', "must name its encoding"),
        ("", "empty"),
        ("secret,b\n1,2", "not XML"),
        (f'<!DOCTYPE r [<!ENTITY e0 "secret">{BOMB}]><r>&e10;</r>', "entities expand"),
        ("<r>" + "<a>" * 150 + "</a>" * 150 + "</r>", "more than 100 levels deep"),
        ("<r>" + "<a>" * 9000 + "</a>" * 9000 + "</r>", "more than 100 levels deep"),
        ("<r><c>" + "".join(f"<a{n}/>" for n in range(10_001)) + "</c></r>", "more than 10,000"),
        ("<r><c><ivo.brandl>1</ivo.brandl></c></r>", "named for a personal value"),
        ('<r><c ivo.brandl="1"/></r>', "named for a personal value"),
        ("<ivo.brandl><c/></ivo.brandl>", "named for a personal value"),
        ('<r xmlns:a="mailto:secret@example.org"/>', "namespace declaration"),
    ],
    ids=lambda value: repr(value[:24]),
)
@pytest.mark.parametrize("size", [1, None])
def test_bad_input_is_refused_without_quoting_it(data, message, size):
    with pytest.raises(InputError, match=message) as caught:
        columns(reader(data, size, records="r.c"))
    assert "secret" not in str(caught.value)
    assert "brandl" not in str(caught.value) + repr(probe(data))


def test_a_wrong_records_setting_is_reported():
    source = reader(f"<customers>{CUSTOMER}</customers>", records="customers.client")
    assert list(columns(source)) == ["#document.customer.name", "#document.customer.city"]
    assert "`records`" in source.warnings[0]
    with pytest.raises(ConfigError, match="element names"):
        reader("<r/>", records="/r/c").count()


@pytest.mark.parametrize(("records", "count"), [("r", 1), ("r.cs.c", 3000), ("r.cs", 1)])
def test_a_document_of_any_shape_streams(monkeypatch, records, count):
    monkeypatch.setattr(xml_pieces, "PIECE_CHARACTERS", 2000)
    text = "<r><cs>" + "<c><m>a@example.org</m></c>" * 3000 + "</cs><end>" + "x" * 9000 + "</end></r>"
    chunks = list(reader(text, records=records).chunks())
    assert max(len(chunk.column(path)) for chunk in chunks for path in chunk.leaves()) < 200
    assert sum(chunk.records for chunk in chunks) == reader(text, records=records).count() == count
    assert copy(reader(text, records=records), hide_emails).decode() == text.replace(
        "a@example.org", "hidden"
    )


def test_a_record_stays_whole_though_it_holds_its_own_name():
    chunks = reader("<r>" + "<c><c><c>1</c></c><c><c>2</c></c></c>" * 3 + "</r>", 1, records="r.c").chunks()
    assert [(chunk.records, len(chunk.column(("c", "c")))) for chunk in chunks] == [(1, 2)] * 3


def test_text_around_children_is_one_repeated_field():
    (chunk,) = reader("<r><note>Ask <b>Una</b> or Ivo</note></r>").chunks()
    assert chunk.column(("note",)).to_pylist() == ["Ask ", " or Ivo"]
    assert [leaf.repeated for leaf in chunk.leaves().values()] == [True, False]


@pytest.mark.parametrize(
    "odd",
    [
        "",
        "<c/>",
        "<c><c>1</c></c>",
        "<x><c>1</c></x>",
        "</cs><cs>",
        '<p:c xmlns:p="urn:p">1</p:c>',
        "<!--<c></c>-->",
    ],
)
def test_counting_agrees_with_reading(monkeypatch, odd):
    monkeypatch.setattr(xml_pieces, "PIECE_CHARACTERS", 100)
    text = "<r><cs>" + ("<c>1</c>\n" * 30 + odd) * 5 + "</cs></r>"
    assert reader(text, records="r.cs.c").count() == len(ElementTree.fromstring(text).findall("cs/{*}c"))
    with pytest.raises(InputError, match="line 61"):
        reader("<r>" + "<c>1</c>\n" * 60 + "<c><a></c>" + "<c>1</c>" * 60 + "</r>", records="r.c").count()


TEXTS = st.sampled_from(
    ["", "\n ", "SECRET", "a &amp; é", "<![CDATA[SECRET <c>]]>", "<![CDATA[</c>]]>", "<!--<c>-->"]
)
NAMES = st.sampled_from(["a", "c", "p:a"])
ATTRIBUTES = st.sampled_from(["", ' k="SECRET"', ' p:k="1/>"', ' xmlns="urn:d"', ' xmlns:p="urn:other"'])


def elements(content):
    return st.builds("<{0}{1}>{2}</{0}>".format, NAMES, ATTRIBUTES, content)


CONTENT = st.recursive(TEXTS, lambda inner: st.lists(elements(inner) | TEXTS, max_size=5).map("".join))


def flattened(data):
    def hidden(text):
        return "hidden" if text and "SECRET" in text else text or None

    return [
        (e.tag, len(e), hidden(e.text), hidden(e.tail), [(name, hidden(text)) for name, text in e.items()])
        for e in ElementTree.fromstring(data).iter()
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(elements(CONTENT) | TEXTS, max_size=6), st.sampled_from(["r", "r.c", "r.a.c"]))
def test_only_what_is_replaced_changes_whatever_the_chunk_size(parts, records):
    text = f'<r xmlns:p="urn:p">{"".join(parts)}</r>'
    copies = set()
    for size, characters in [(None, 1 << 20), (1, 1 << 20), (2, 60), (None, 16)]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(xml_pieces, "PIECE_CHARACTERS", characters)
            source = reader(text, size, records=records)
            copies.add(copy(source, lambda path, value: "hidden" if "SECRET" in (value or "") else None))
            below = "/".join("{*}" + name for name in records.split(".")[1:]) or "."
            assert source.count() == len(ElementTree.fromstring(text).findall(below))
    (masked,) = copies
    assert b"SECRET" not in masked
    assert flattened(masked) == flattened(text)
    assert masked.count(b"xmlns") == text.count("xmlns")


def test_documents_in_cells():
    texts = [
        '<?xml version="1.0" encoding="UTF-16"?>\n<p id="1"><m>a@example.org</m><!-- b@example.org --></p>',
        None,
        " ",
        "<p id='2'><m/></p>",
        "<p>unclosed",
        "<p><ivo.brandl/></p>",
        "<!DOCTYPE p [<!ENTITY a 'c@example.org'>]><p/>",
        "<p><?app d@example.org?></p>",
        "<p/><!-- e@example.org -->",
        "<q>f@example.org</q>",
    ]
    cells = XmlCells(pa.array(texts), ReadOptions(is_personal))
    assert cells.unparsed.to_pylist() == [False] * 4 + [True] * 5 + [False]
    assert [show_path(path) for path in cells.leaves()] == ["p.@id", "p.m", "p.#comment", "q"]
    cells.replace({("p", "m"): pa.array(["x", "y"]), ("p", "#comment"): pa.array(["--"])})
    first, *others = cells.texts().to_pylist()
    assert others == [None] * 9
    assert first == '<?xml version="1.0" encoding="UTF-16"?>\n<p id="1"><m>x</m><!--- - --></p>'
    assert minidom.parseString(first).documentElement.tagName == "p"


@pytest.mark.skipif("CATALOG_PIPELINE_SHARED" not in os.environ, reason="needs the labelled files")
def test_real_messages_have_their_labelled_paths():
    folder = Path(os.environ["CATALOG_PIPELINE_SHARED"]) / "pii-columns"
    labels = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    files = sorted((folder / "files").glob("*.xml"))
    assert files
    for file in files:
        assert set(columns(reader(file.read_bytes()))) == {
            r["field"] for r in labels if r["file"] == file.name
        }
