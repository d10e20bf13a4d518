"""A JSON copy differs from its original only where a value was replaced."""

import json
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.json import stream as json_stream
from catalog_pipeline.formats.json.cells import JsonCells
from catalog_pipeline.formats.json.lines import JsonLinesReader
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.formats.trees import OPTIONS, columns, mask, read, reader, rewrite


def test_spelling_and_layout_survive():
    data = (
        b'[ {"n" : [1.10, 1e5,12345678901234567890, -0, NaN, -Infinity],\r\n'
        b'\t"url":"a\\/b\\u00E9\\\\", "q":"\\"{,", "mail" :"old"} ]'
    )
    assert read(JsonReader, data)["n"] == ["1.10", "1e5", "12345678901234567890", "-0", "NaN", "-Infinity"]
    assert rewrite(JsonReader, data, {"mail": "new"}) == data.replace(b"old", b"new")


def test_null_empty_and_absent_stay_so():
    data = b'[{"alias":null},{"alias":""},{},{"prefs":{}},{"alias":"old"}]'
    assert read(JsonReader, data) == {"alias": [None, "", "old"]}
    assert rewrite(JsonReader, data, {"alias": lambda old: "new" if old else None}) == data.replace(
        b"old", b"new"
    )
    assert rewrite(JsonReader, b'{"alias":null}', {"alias": "new"}) == b'{"alias":null}'


def test_leaves_take_their_types_from_the_json_kinds():
    data = b'[{"s":"1","i":1,"f":1,"b":true,"m":1,"z":null,"l":[1]},{"f":1.5,"m":"x"}]'
    (chunk,) = reader(JsonReader, data).chunks()
    assert list(chunk.leaves().values()) == [
        *(Leaf(FieldType(name)) for name in ("string", "integer", "float", "boolean", "mixed")),
        Leaf(None),
        Leaf(FieldType.INTEGER, repeated=True),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0042", '[42, 42, false, "0042"]'),
        ("-0.50", '[-0.50, -0.50, false, "-0.50"]'),
        ("true", '[0, 0, true, "true"]'),
        ('a"\n', '[0, 0, false, "a\\"\\n"]'),
    ],
)
def test_a_slot_keeps_its_kind(text, expected):
    assert rewrite(JsonReader, b'{"v": [7, 7.5, true, "x"]}', {"v": text}).decode() == f'{{"v": {expected}}}'


def test_an_ascii_file_stays_ascii():
    assert rewrite(JsonReader, b'{"a": "\\u00e9"}', {"a": "ü😀"}) == json.dumps({"a": "ü😀"}).encode()
    assert rewrite(JsonReader, '{"a": "é"}'.encode(), {"a": "ü"}).decode() == '{"a": "ü"}'


@pytest.mark.parametrize(
    "data",
    [
        b'{"a":"old","a":"old","a":"old"}\n' * 4,
        b'{"meta":{"a":"old","a":"old"},"users":[{"a":"old","b":1,"a":"old"}],"users":[{"a":"old"}]}',
    ],
)
def test_repeated_keys_are_all_examined_and_kept(data):
    assert sum(values.count("old") for values in read(JsonReader, data).values()) == data.count(b"old")
    assert rewrite(JsonReader, data, {"a": "new", "#document.meta.a": "new"}) == data.replace(b"old", b"new")


def test_lone_surrogates():
    data = b'{"a":"x\\ud83d","\\udc00":"old"}'
    assert read(JsonReader, data) == {"a": ["x\ufffd"], "\ufffd": ["old"]}
    assert rewrite(JsonReader, data, {"\ufffd": "new"}) == data.replace(b"old", b"new")


def test_documents_in_cells():
    texts = [' {"mail": "old", "n": 1.0}', None, " ", "prose", '{"cut', "7", '["old"]', '{"n": 2}']
    cells = JsonCells(pa.array(texts), OPTIONS)
    assert columns(cells) == {"mail": ["old"], "n": ["1.0", "2"], "#value": ["old"]}
    assert cells.unparsed.to_pylist() == [False, False, False, True, True, True, False, False]
    mask(cells, {"mail": "new", "#value": "né"})
    assert cells.texts().to_pylist() == [' {"mail": "new", "n": 1.0}', *[None] * 5, '["né"]', None]


@pytest.mark.parametrize("texts", [['{"mail":"old', '["},{"mail":"old"}'], ["[[1]", "[2]],[3]"]])
def test_broken_cells_stay_text_although_they_would_parse_if_joined(texts):
    cells = JsonCells(pa.array(texts), OPTIONS)
    assert (columns(cells), cells.unparsed.to_pylist()) == ({}, [True, True])


def test_cells_with_no_document():
    cells = JsonCells(pa.array(["prose", None]), OPTIONS)
    assert columns(mask(cells, {})) == {}
    assert cells.texts().to_pylist() == [None, None]


TEXTS = st.text('ab"\\{}[],: \né😀', max_size=5)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
KEYS = st.sampled_from(["mail", "b", 'q"', "Ivo Brandl"])
NESTED = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)
FLAT = st.fixed_dictionaries({"b": SCALARS, "mail": SCALARS})
RECORDS = st.lists(st.dictionaries(KEYS, NESTED), max_size=5) | st.lists(
    FLAT | FLAT.map(lambda r: dict(sorted(r.items(), reverse=True))), max_size=6
)


def masked(value, inside=False):
    """What the copy should hold, worked out one value at a time."""
    if isinstance(value, dict):
        return {key.replace("Ivo", "Ada"): masked(each, key == "mail") for key, each in value.items()}
    if isinstance(value, list):
        return [masked(each, inside) for each in value]
    return {str: "9", bool: False, int: 9, float: 9}[type(value)] if inside and value is not None else value


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(RECORDS, st.sampled_from(["lines", "array", "wrapper"]), st.sampled_from([None, 2]), st.booleans())
def test_only_what_is_replaced_changes_whatever_the_chunks(records, shape, indent, ensure_ascii):
    def spell(records):
        if shape == "lines":
            return "".join(json.dumps(each, ensure_ascii=ensure_ascii) + "\n" for each in records).encode()
        document = records if shape == "array" else {"n": 1, "users": records, "last": [2]}
        return json.dumps(document, indent=indent, ensure_ascii=ensure_ascii).encode()

    kind = JsonLinesReader if shape == "lines" else JsonReader
    data, fixed = spell(records), {"records": "users" if shape == "wrapper" else "", "maps": []}
    paths = read(kind, data, settings=fixed)
    masks = {path: "9" for path in paths if path.endswith("mail")}
    masks |= {path: "Ada Brandl" for path in paths if path.endswith("#key")}
    for chunk_records, piece_size in [(None, 1 << 20), (1, 1 << 20), (None, 112), (3, 1440)]:
        with patch.object(json_stream, "PIECE_SIZE", piece_size):
            assert rewrite(kind, data, masks, settings=fixed, chunk_records=chunk_records) == spell(
                masked(records)
            )
            assert reader(kind, data, settings=fixed).count() == len(records)
