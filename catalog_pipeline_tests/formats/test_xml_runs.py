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
    "record",
    [
        '<c id="1" p:at="2020-01-31" />',
        "\r\n  <c>\r\n    <p:a><b>Zoë</b><b>&#233; &quot;&amp; a > b</b></p:a>\r\n    <e></e>\r\n  </c>",
        '<c xmlns="urn:d"><a xsi:nil="true"/><b k="v">1.5</b></c><c xmlns="urn:d"><a>1</a></c>',
        "<c><a><![CDATA[<c> & </c>]]></a></c>",
    ],
)
def test_usual_records_need_no_tree(record, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 500)
    monkeypatch.setattr(pieces, "SAMPLE_ROWS", 10)
    data = f'<r xmlns:p="urn:p" {XSI}>{record * 100}</r>'.encode()
    with trees_only():
        expected = converted(data, data)
    monkeypatch.delattr(Run, "piece")
    assert converted(data, data) == expected
    chunks = list(XmlReader(lambda: io.BytesIO(data), OPTIONS).chunks())
    assert {type(chunk.decoded) for chunk in chunks[1:-1]} == {XmlRun}
    assert max(chunk.records for chunk in chunks[:-1]) > 3 * chunks[1].records
    codec = XmlCodec(XmlCodec.infer(lambda: io.BytesIO(data), OPTIONS)[0], None, OPTIONS)
    batches = list(codec.read(lambda: io.BytesIO(data), pytest.fail))
    assert all(isinstance(batch, TableEvents) for batch in batches[1:-1])
