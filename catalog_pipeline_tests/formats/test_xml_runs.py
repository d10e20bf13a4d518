"""Runs of records are read without a tree. That must give what a tree gives, errors included."""

import io
from contextlib import ExitStack
from random import Random
from unittest import mock
from xml.etree import ElementTree

import pytest

from catalog_pipeline.formats.xml import pieces
from catalog_pipeline.formats.xml.codec import XmlCodec
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.reader import XmlReader
from catalog_pipeline.formats.xml.runs import NotARunError, XmlRun
from catalog_pipeline.formats.xml.stretches import Run
from catalog_pipeline.model.batches import TableEvents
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
