"""Runs of records are read without a tree. That must give what a tree gives, errors included."""

import io
import tracemalloc
from contextlib import ExitStack
from random import Random
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from lxml import etree

from catalog_pipeline.formats.base import Selection
from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.formats.xml.codec import XmlCodec
from catalog_pipeline.formats.xml.codec_columns import decode_table
from catalog_pipeline.formats.xml.decoder import Decoder
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.reader import XmlReader
from catalog_pipeline.formats.xml.runs import NotARunError, XmlRun
from catalog_pipeline.formats.xml.stretches import Run
from catalog_pipeline.formats.xml.table import ElementTable
from catalog_pipeline.model.batches import TableEvents
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.schemas.xsd.nodes import conventional
from catalog_pipeline_tests.formats.values import of, record
from catalog_pipeline_tests.formats.xml_documents import (
    OPTIONS,
    XSI,
    converted,
    document,
    masked,
    outcome,
    without_its_end,
)


def trees_only():
    stack = ExitStack()
    stack.enter_context(mock.patch.object(pieces.Pieces, "_next_run", return_value=None))
    stack.enter_context(mock.patch.object(XmlRun, "__init__", side_effect=NotARunError))
    return stack


@pytest.mark.parametrize("seed", range(20))
def test_runs_agree_with_trees(seed, monkeypatch):
    data = document(Random(seed))
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", len(data) // 3)

    def outcomes():
        return outcome(masked, data, Random(seed)), outcome(
            converted, data, data if seed % 3 else without_its_end(data)
        )

    found = outcomes()
    with trees_only():
        assert found == outcomes()


def test_tags_are_found_as_another_parser_finds_them():
    compared = 0
    for seed in range(150):
        data = document(Random(seed))
        markup = Markup(data := data[data.index(b"<r") :])
        try:
            root = ElementTree.fromstring(data)
        except ElementTree.ParseError:
            continue
        names = [
            data[start + 1 : end].rstrip(b"/").split()[0]
            for start, end, step in zip(markup.opens, markup.closes, markup.steps, strict=True)
            if step >= 0
        ]
        assert [name.decode().split(":")[-1] for name in names] == [
            each.tag.split("}")[-1] for each in root.iter()
        ]
        assert markup.count(b"r") == 1
        compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    "element",
    [
        '<c id="1" p:at="2020-01-31" />',
        "\r\n  <c>\r\n    <p:a><b>Zoë</b><b>&#233; &quot;&amp; a > b</b></p:a>\r\n    <e></e>\r\n  </c>",
        '<c xmlns="urn:d"><a xsi:nil="true"/><b k="v">1.5</b></c><c xmlns="urn:d"><a>1</a></c>',
        "<c><a><![CDATA[<c> & </c>]]></a></c>",
    ],
)
def test_usual_records_need_no_tree(element, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 500)
    data = f'<r xmlns:p="urn:p" {XSI}>{element * 100}</r>'.encode()
    with trees_only():
        expected = converted(data, data)
    monkeypatch.delattr(Run, "piece")
    assert converted(data, data) == expected
    chunks = list(XmlReader(lambda: io.BytesIO(data), OPTIONS).chunks())
    assert {type(chunk.decoded) for chunk in chunks[1:-1]} == {XmlRun}
    codec = XmlCodec(XmlCodec.infer(lambda: io.BytesIO(data), OPTIONS)[0], None, OPTIONS)
    batches = list(codec.read(lambda: io.BytesIO(data), pytest.fail))
    assert all(isinstance(batch, TableEvents) for batch in batches[1:-1])


def test_longer_runs_give_the_same_copy(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 200)
    monkeypatch.setattr(pieces, "_RUN_RECORDS", 50)
    data = f"<r>{'<c><a>Zoë</a></c>' * 300}</r>".encode()
    reader, out, sizes = XmlReader(lambda: io.BytesIO(data), OPTIONS), io.BytesIO(), []
    reader.write((sizes.append(chunk.records) or chunk for chunk in reader.chunks()), out)
    assert max(sizes) > 3 * sizes[1]
    assert (out.getvalue(), reader.count_copy(lambda: io.BytesIO(out.getvalue()))) == (data, 300)


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (
            "timestamp",
            ["2020-01-31T10", "2020-01-31", "2020-01-31T10:00+02:00", "2020-01-31T10:00:00.1234567Z"],
        ),
        ("float64", ["nan(1)", "INF", " 1e3 ", "-0", "0.12345678901234567890", "+1", ".5"]),
        ("int32", ["0x10", "007", "+1", "1.0", "2147483648", ""]),
        ("boolean", ["1", "True", "yes"]),
        ("date", ["2020-02-30", "0000-01-01", "20200131"]),
    ],
)
def test_a_declared_type_takes_the_same_spellings_in_a_run(kind, texts, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 60)
    data = f"<r><c/>{''.join(f'<c><a>{text}</a></c>'.ljust(58) for text in texts)}<c/><c/></r>".encode()

    def read():
        codec, rejects = XmlCodec(record(a=of(kind)), None, OPTIONS), []
        values = [
            each for batch in codec.read(lambda: io.BytesIO(data), rejects.append) for each in batch.values()
        ]
        return repr(values), [(each.position, str(each.error)) for each in rejects]

    found = read()
    with trees_only():
        assert found == read()


def records_with(odd, count=60):
    lines = (odd.get(number, "<c><a>Zoë 😀</a></c>") for number in range(2, count))
    return "\n".join(["<r>", *lines, "</r>"]).encode()


@pytest.mark.parametrize("seed", range(8))
def test_a_run_that_another_process_has_cut_is_the_same(seed, monkeypatch):
    data = (
        records_with({30: "<!--c-->", 50: "<c>&</c>" * (seed == 2)}) if seed < 3 else document(Random(seed))
    )
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", len(data) // (7 + seed))
    monkeypatch.setattr("catalog_pipeline.formats.xml.text.MAX_PROLOG", 200 + seed)
    notes, random = SharedNotes(pieces.Extent), Random(seed)
    monkeypatch.setattr("catalog_pipeline.formats.xml.reader.SharedNotes", lambda _: notes)
    expected = outcome(masked, data, Random(seed))
    assert seed > 2 or notes.get(1)
    for number in random.sample(range(12), 4):
        notes.note(number, pieces.Extent(0, 0, 0))
    assert outcome(masked, data, Random(seed)) == expected


@pytest.mark.parametrize("later", ["<c>&</c>", "<c><a></c>"])
def test_the_first_fault_is_named_whichever_is_noticed(later, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 100)
    data = records_with({20: "<c>&x;</c>", 40: later})
    with pytest.raises(InputError, match="line 20: an entity"):
        [chunk.leaves() for chunk in list(XmlReader(lambda: io.BytesIO(data), OPTIONS).chunks())[::-1]]


def test_a_tag_without_its_end_is_a_syntax_error(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 30)
    data = records_with({20: f"<c>{'1' * 20}</c"})
    with trees_only():
        expected = outcome(converted, data, records_with({}))
    assert outcome(converted, data, records_with({})) == expected
    assert "line 2" in expected


def test_a_copy_with_records_left_out_is_counted_by_reading_it(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 100)
    source = XmlReader(lambda: io.BytesIO(records_with({})), OPTIONS)
    chunks = (
        chunk.filter(Selection(lambda _, count: np.arange(count) > 0, 0, chunk.records))
        for chunk in source.chunks()
    )
    source.write(chunks, io.BytesIO())
    assert source.count_copy(lambda: io.BytesIO(b"<r><c/></r>")) == 1


def test_a_rebound_prefix_does_not_make_members_depend_on_the_order_of_runs():
    node = conventional(record(**{"a": of("string"), "p:a": of("string")})).record
    decoder = Decoder({}, lambda _: False)
    late = ElementTable(Markup(b'<c><a>0</a><q:a xmlns:q="urn:p">1</q:a></c>'), {})
    assert decode_table(late, node, decoder) is None
    assert decoder.value(etree.fromstring('<c><p:a xmlns:p="urn:p">1</p:a></c>'), node) == {"p:a": "1"}
    assert decode_table(late, node, decoder).array.to_pylist() == [{"a": "0", "p:a": "1"}]


def test_memory_does_not_multiply_namespaces_by_records(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 40_000)
    declarations = "".join(f' xmlns:p{number}="urn:{number}"' for number in range(1000))
    records = "".join(f'<c xmlns:q="urn:q{number}"><a>1</a></c>' for number in range(2000))
    data = f"<r{declarations}>{records}</r>".encode()
    XmlCodec.infer(lambda: io.BytesIO(records_with({})), OPTIONS)  # imports what inference needs
    tracemalloc.start()
    try:
        type, _ = XmlCodec.infer(lambda: io.BytesIO(data), OPTIONS)
        assert (list(type.members), tracemalloc.get_traced_memory()[1] < 10 << 20) == (["a"], True)
    finally:
        tracemalloc.stop()
