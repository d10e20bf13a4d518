"""The quick ways to read JSON agree with Python's own parser, on valid and on damaged text."""

import io
import json
import pickle
import random
import re

import pyarrow as pa
import pytest

from catalog_pipeline.formats.json import cursor, cutter, stream, uniform
from catalog_pipeline.formats.json.lines import JsonLinesReader
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.json.tokenizer import tokenize
from catalog_pipeline.formats.tree.tokens import ARRAY, OBJECT, TOP
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.trees import columns, mask, reader, rewrite

KEYS = ['"a"', '"mail"', '"m\\u0061il"', '"é:"', '"q\\""', '"ivo@example.org"', '""']
SCALARS = [
    *(
        '"x"',
        '""',
        '"a\\\\"',
        '"\\\\\\"{["',
        '"é😀"',
        '"\\u00e9\\ud83d\\ude00"',
        '"a\\nb\\/"',
        '"}, {\\"a\\": 1"',
    ),
    *("0", "-0", "12", "1.50", "-2e5", "0.1E-3", "true", "false", "null", "NaN", "-Infinity"),
]
DAMAGE = [b"", b"", b'","a":"', *(bytes([byte]) for byte in b'"\\{}[],:0e.-+ \n\x01\xffut')]


def shape(rng, depth=0):
    """Return an object or an array, with a `?` in the place of each scalar."""
    space, size = rng.choice(["", "", " ", "\r\n\t"]), rng.randrange(1 - bool(depth), 4)
    values = ["?" if depth > 2 or rng.random() < 0.7 else shape(rng, depth + 1) for _ in range(size)]
    if depth and rng.random() < 0.3:
        return f"[{space}{f'{space},'.join(values)}]"
    return "{" + ",".join(f"{space}{rng.choice(KEYS)}{space}:{space}{each}{space}" for each in values) + "}"


def records(rng, count):
    """Return records that all have one shape, or else each its own."""
    shapes = [shape(rng)] * count if rng.random() < 0.6 else [shape(rng) for _ in range(count)]
    return [re.sub(r"\?", lambda _: rng.choice(SCALARS), each) for each in shapes]


def damaged(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + rng.choice(DAMAGE) + data[at + rng.randrange(2) :] if rng.random() < 0.6 else data


def parsed(data):
    """Return the documents, with objects as tuples of pairs and numbers as text, or None if invalid."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str)
    try:
        text, found = data.decode().strip(" \t\r\n"), []
        while text:
            document, end = decoder.raw_decode(text)
            if re.fullmatch(r'[^"\[\]{}][^"\[\]{},\s]', text[end - 1 : end + 1]):
                return None  # `truefalse`
            text, found = re.sub(r"^[ \t\r\n]*(,[ \t\r\n]*(?=.))?", "", text[end:]), [*found, document]
    except ValueError:
        return None
    return found


def rebuilt(table, row=TOP):
    inside = (table.parents == row).nonzero()[0]
    if row == TOP or table.values.kinds[row] == ARRAY:
        return [rebuilt(table, each) for each in inside]
    if table.values.kinds[row] == OBJECT:
        return tuple((table.texts(table.keys[[each]])[0].as_py(), rebuilt(table, each)) for each in inside)
    text = table.texts(table.values[[row]])[0].as_py()
    return (
        {"true": True, "false": False}.get(text, text) if table.data[table.values.starts[row]] != 34 else text
    )


def same(first, second):
    """Compare parsed values. A lone surrogate equals the character that replaces it."""
    return re.sub(r"\\ud[89a-f]..", "\ufffd", repr(first)) == repr(second)


@pytest.mark.parametrize("seed", range(2))
def test_the_tokenizers_take_what_the_parser_takes(monkeypatch, seed):
    monkeypatch.setattr(uniform, "FEWEST_RECORDS", 2)
    rng, outcomes = random.Random(seed), set()
    for _ in range(150):
        data = damaged(rng, rng.choice(["\n", ", "]).join(records(rng, 3)).encode())
        expected = parsed(data)
        for table in (tokenize(data), uniform.tokenize_records(data, 3)):
            assert same(expected, table and rebuilt(table)), data
            outcomes.add(type(table))
    assert len(outcomes) == 3


def outcome(kind, data, settings):
    try:
        found = columns(*reader(kind, data, settings=settings).chunks())
        masks = {path: 'né"' for path in found if path.endswith(("mail", "#key"))}
        values = {path: sorted(filter(None, each)) for path, each in found.items() if any(each)}
        texts = list(reader(kind, data, settings=settings).texts())
        return values, rewrite(kind, data, masks, settings=settings), texts
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    ("kind", "frame", "separator"),
    [
        (JsonLinesReader, "%s\n", "\r\n"),
        (JsonReader, "[%s]", ",\n "),
        (JsonReader, '{"data":[%s],"n":1}', ","),
    ],
)
def test_blocks_that_are_cut_off_give_the_copy_and_the_error_of_parsed_ones(
    monkeypatch, kind, frame, separator
):
    monkeypatch.setattr(uniform, "FEWEST_RECORDS", 2)
    rng, settings = random.Random(frame), {"records": "data" if "data" in frame else "", "maps": []}
    for _ in range(12):
        data = damaged(rng, (frame % separator.join(records(rng, 20))).encode())
        expected = outcome(kind, data, settings)
        with monkeypatch.context() as patch:
            patch.setattr(stream, "PIECE_SIZE", 4000)
            assert outcome(kind, data, settings) == expected, data


@pytest.mark.parametrize("line", [b"[1,1,1,1,1,1,1,1,1,1]\n", b"[[[[[]]]]]\n"])
def test_a_chunk_of_dense_text_holds_a_bounded_number_of_values(monkeypatch, line):
    monkeypatch.setattr(cutter, "_MOST_MARKS", 10_000)
    monkeypatch.setattr(stream, "PIECE_SIZE", 100_000)
    chunks = reader(JsonLinesReader, line * 20_000, settings={"records": "", "maps": []}).chunks()
    assert sum(records := [chunk.records for chunk in chunks]) == 20_000
    assert max(records) < 2000


def test_a_record_is_measured_although_it_lies_within_a_block(monkeypatch):
    monkeypatch.setattr(cursor, "LONG_SIZE", 100)
    monkeypatch.setattr(cursor, "MAX_RECORD_VALUES", 200)
    monkeypatch.setattr(stream, "PIECE_SIZE", 10_000)
    lines = b'{"a":1}\n' * 1500
    data = lines + json.dumps({"a": [1] * 300}).encode() + b"\n" + lines
    with pytest.raises(InputError, match="line 1501: a record holds more than"):
        reader(JsonLinesReader, data, settings={"records": "", "maps": []}).count()


def test_a_label_with_half_a_character_stays_a_value():
    pairs = [{"name": "city", "value": "Graz"}, {"name": "Ivo Brandl\ud83d", "value": "yes"}]
    settings = {"records": "", "maps": [], "labelled": ["pairs"]}
    chunks = reader(JsonReader, json.dumps({"pairs": pairs}).encode(), settings=settings).chunks()
    assert columns(*chunks) == {
        "pairs.name": ["Ivo Brandl\ufffd"],
        "pairs.value.city": ["Graz"],
        "pairs.value": ["yes"],
    }


def test_keys_stay_distinct_when_processes_share_the_parts_of_a_map(monkeypatch):
    monkeypatch.setattr(cursor, "LONG_SIZE", 100)
    data = json.dumps({f"user{number}@example.org": number for number in range(20)}).encode()
    settings, out = {"records": "#value", "maps": []}, io.BytesIO()
    lead = reader(JsonReader, data, settings=settings)
    chunks = list(lead.chunks())
    for number, chunk in enumerate(chunks):
        helped = list(reader(JsonReader, data, settings=settings).chunks())[number]
        chunk.adopt(pickle.loads(pickle.dumps(mask(helped, {"#key": "k"}).changes())))
    lead.write(iter(chunks), out)
    assert len(chunks) > 3
    assert json.loads(out.getvalue()) == {"k": 0} | {f"k_{number + 1}": number for number in range(1, 20)}


def test_a_copy_that_gained_a_bracket_is_counted_by_reading_it(monkeypatch):
    def copied(source):
        source.write((mask(chunk, {"a": "7"}) for chunk in source.chunks()), out := io.BytesIO())
        return out.getvalue()

    source = reader(JsonLinesReader, b'{"a":"x"}\n' * 3)
    assert copied(source) == b'{"a":"7"}\n' * 3
    assert source.count_copy(pytest.fail) == 3
    monkeypatch.setattr(uniform.JsonTable, "fit", lambda *_: pa.array(['"}{"b":"'] * 3))
    monkeypatch.setattr(uniform.JsonTable, "_escaped", lambda _, texts: texts)
    copy = copied(source)
    assert source.count_copy(lambda: io.BytesIO(copy)) == 6
