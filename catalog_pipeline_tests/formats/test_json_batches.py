"""JSON that is read or written in batches gives what going record by record does."""

import io
import json
import random
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given, settings

from catalog_pipeline.formats.json import codec_batches, codec_one_pass, codec_texts
from catalog_pipeline.formats.json.codec import JsonCodec, JsonLinesCodec
from catalog_pipeline.formats.json.codec_arrow import ParsedEvents
from catalog_pipeline.formats.json.codec_one_pass import GuessingJsonCodec, GuessingJsonLinesCodec
from catalog_pipeline.formats.tree import described
from catalog_pipeline.model.batches import TableEvents, ValueEvents, raise_error, tabulated
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.trees import OPTIONS
from catalog_pipeline_tests.formats.values import Read, record, typed_values, written

USUAL = [
    ["0", "-7", "12", "9007199254740992"],
    ["1.5", "3", "0.0", "-0.0", "2.50", "1e-7", "1E3", "0.30000000000000004", "1.2345678901234567e-05"],
    ['"Zoë 夏"', '""', '"2024-03-01"', r'"a\"}, {\\"', r'"\ud83d\ude00\n\u0000"', '"}{"', '"no. 1e-400"'],
    ["true", "false"],
    ["null"],
    ["{}", "{ }"],
]
ODD = [
    *["null", "7", "0.5", '"7"', "true", "{}", "[]", "[null]", "[[]]", '{"new":1}', '{"a":1,"a":1}'],
    *['{"ann@example.com":1}', "-0", "9007199254740993", "9223372036854775808", "-9223372036854775808"],
    *["0.10000000000000001", "1.0000000000000001e2", "12345678901234567891e-10", "1e-400", "1E400", "1e22"],
    *["1.2345e-322", "NaN", "Infinity", "-Inf", "01", "1.", "0x10", r'"\ud800"', r'"\udc00"', '"a\tb"'],
    *['"\udcff"', "[1,]", "[\n1]", '"', "}", "{", "1} {", "[" * 1010 + "]" * 1010],
]
SEAMS = ["", " ", "\n\n", " \n ", ",", ",,", "\n\ufeff", "\r", "]\n[", "\nnull\n", ",3,", "\0"]


def shape(pick, depth=0):
    kind = pick.choice(["scalar", "scalar", "scalar", "list", "record"] if depth < 3 else ["scalar"])
    if kind == "record" or not depth:
        return {
            name: shape(pick, depth + 1) for name in pick.sample(["a", "b", "é", "d e"], pick.randint(1, 4))
        }
    return [shape(pick, depth + 1)] if kind == "list" else tuple(pick.choice(USUAL))


def spelled(pick, form, odds, gaps):
    if pick.random() < odds:
        return pick.choice(ODD)
    if isinstance(form, tuple):
        return pick.choice(form)
    if isinstance(form, list):
        return f"[{','.join(spelled(pick, form[0], odds, gaps) for _ in range(pick.randrange(3)))}]"
    names = [name for name in pick.sample(list(form), len(form)) if pick.random() >= gaps]
    return "{" + ", ".join(f"{json.dumps(n)}: {spelled(pick, form[n], odds, gaps)}" for n in names) + "}"


def sample_file(seed, is_array):
    pick = random.Random(seed)
    form, odds, gaps = shape(pick), pick.choice([0, 0.005, 0.01, 0.04]), pick.choice([0, 0.02, 0.4])
    usual = pick.choice([",", ",\r\n  "] if is_array else ["\n", "\r\n"])
    text = spelled(pick, form, 0, 0)
    for _ in range(pick.randrange(30)):
        text += (pick.choice(SEAMS) if pick.random() < odds else usual) + spelled(pick, form, odds, gaps)
    text = f"[\n{text}{pick.choice([']', ']', ' ]', ' ]', ']', '', ',]', ']x'])}" if is_array else text
    return (text + pick.choice(["", "\n"])).encode(errors="surrogateescape")


def outcome(kind, data, type=None):
    opener, options, rejects = partial(io.BytesIO, data), replace(OPTIONS, chunk_records=4), []
    try:
        codec = kind(type, None, options) if type else kind.inferred(opener, options)
        batches = list(codec.read(opener, rejects.append))
    except InputError as error:
        return str(error)
    tables = [tabulated(batch, rejects.append)[1] for batch in batches]
    return {
        "type": repr(codec.type),
        "values": repr([batch.values() for batch in batches]),
        "rows": repr([row for table in tables for row in table.to_pylist()]),
        "columns": {table.schema.to_string() for table in tables},
        "positions": [list(batch.positions) for batch in batches],
        "rejects": [(each.position, str(each.error), repr(each.payload)) for each in rejects],
    }


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(described, "_SAMPLE_BYTES", 40)
    monkeypatch.setattr(codec_texts, "_BLOCK", 700)
    monkeypatch.setattr(codec_one_pass, "_FIRST_RECORDS", 8)


def compare(seed, monkeypatch):
    kind, guessing = [(JsonLinesCodec, GuessingJsonLinesCodec), (JsonCodec, GuessingJsonCodec)][seed % 2]
    data = sample_file(seed, kind is JsonCodec)
    with monkeypatch.context() as patch:
        patch.setattr(codec_batches, "is_plain", lambda type: False)
        expected = outcome(kind, data)
    assert outcome(kind, data) == expected, seed
    guessed = outcome(guessing, data)
    assert guessed == expected or isinstance(guessed, str), seed
    return guessed == expected


@pytest.mark.usefixtures("small_steps")
def test_batches_give_the_type_values_and_rejects_of_single_records(monkeypatch):
    assert 30 < sum(compare(seed, monkeypatch) for seed in range(100)) < 100


@pytest.mark.usefixtures("small_steps")
def test_a_batch_that_was_parsed_ahead_by_an_outdated_type_does_not_narrow_a_decimal():
    numbers = [1] * 11 + [0.5] + [1 << 60] * 4 + [1] * 16 + [1.25e-30]
    data = "".join(f'{{"v":{number}}}\n' for number in numbers).encode()
    values = Read(JsonLinesCodec, data, chunk_records=4).values
    assert [value["v"] for value in values] == [Decimal(str(number)) for number in numbers]


@pytest.mark.usefixtures("small_steps")
def test_blank_lines_do_not_pile_up_in_a_batch():
    stream = io.BytesIO((b'{"v":1}' + b"\n" * 300) * 100)
    with pytest.raises(codec_texts.UntidyError):
        next(codec_texts.cut_batches(stream, has_lines=True, most=100, most_bytes=1000))
    assert stream.tell() < 4000
    assert Read(JsonLinesCodec, stream.getvalue()).values == [{"v": 1}] * 100


@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_no_odd_value_slips_through_a_given_type(odd, monkeypatch):
    first = '{"i":1,"f":0.5,"s":"a","l":[0.5],"r":{"a":1}}\n'
    type = Read(JsonLinesCodec, first.encode()).type
    lines = [first.replace(old, odd, 1) for old in ("1", "0.5", '"a"', "[0.5]", '{"a":1}')]
    data = "".join(first * 3 + line for line in lines).encode(errors="surrogateescape")
    found = outcome(JsonLinesCodec, data, type)
    monkeypatch.setattr(codec_batches, "is_plain", lambda type: False)
    assert found == outcome(JsonLinesCodec, data, type)


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        (JsonLinesCodec, lambda rows: "\r\n".join(map(json.dumps, rows))),
        (JsonCodec, lambda rows: json.dumps(rows, indent=2, ensure_ascii=False)),
        (JsonCodec, lambda rows: json.dumps({"data": rows})),
    ],
)
def test_ordinary_records_are_read_as_tables(kind, spell):
    rows = [
        {"id": 1 << 60, "at": {"lat": n / 7, "tiny": 1e-9 / (n + 3)}, "tags": ['"}', "夏"][: n % 3]}
        | ({"note": None, "extra": [{}, None]} if n % 2 else {})
        for n in range(30)
    ]
    read = Read(kind, spell(rows).encode(), chunk_records=8)
    assert read.values == rows
    assert [(type(batch), len(batch)) for batch in read.batches] == [(ParsedEvents, n) for n in (8, 8, 8, 6)]


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(typed_values())
def test_a_table_is_spelled_as_its_values_are(typed):
    type = record(**{'a "b"': typed[0], "c": typed[0]})
    rows = [{'a "b"': value, "c": value} for value in typed[1] * 2]
    table = tabulated(ValueEvents(type, rows, range(len(rows))), lambda found: None)[1][1:]
    events = TableEvents(type, table, range(len(table)))
    for kind in (JsonCodec, JsonLinesCodec):
        kind(type, None, OPTIONS).write([events], out := io.BytesIO(), raise_error)
        assert out.getvalue() == written(kind, type, events.values())
