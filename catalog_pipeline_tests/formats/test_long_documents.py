"""A document that is too long for one chunk is read in parts, and shows what it would show whole."""

import io
import json
from dataclasses import replace

import cbor2
import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.cbor.codec import CborCodec
from catalog_pipeline.formats.cbor.syntax import CborReader
from catalog_pipeline.formats.json import cursor, probe, stream, structure
from catalog_pipeline.formats.json.codec import JsonCodec
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.msgpack.codec import MessagePackCodec
from catalog_pipeline.formats.msgpack.syntax import MessagePackReader
from catalog_pipeline.formats.tree import packed_cutter
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.trees import OPTIONS, read, reader, rewrite

FORMATS = {
    "json": (JsonReader, JsonCodec, lambda value: json.dumps(value, indent=1).encode(), json.loads),
    "cbor": (CborReader, CborCodec, cbor2.dumps, cbor2.loads),
    "endless": (
        CborReader,
        CborCodec,
        lambda value: cbor2.dumps(value, indefinite_containers=True),
        cbor2.loads,
    ),
    "msgpack": (MessagePackReader, MessagePackCodec, msgpack.packb, msgpack.unpackb),
}
EACH = pytest.mark.parametrize(("kind", "codec", "dumps", "loads"), FORMATS.values(), ids=FORMATS)
USERS = [{"mail": f"old {number}", "tags": [[], ['"],{\\']]} for number in range(30)]
BY_MAIL = {f"u{number}@example.org": user for number, user in enumerate(USERS)}
DOCUMENT = {"meta": {"by": "old"}, "users": USERS, "more": {"index": BY_MAIL, "rows": [list(range(90))] * 2}}


def shrink(monkeypatch):
    monkeypatch.setattr(cursor, "LONG_SIZE", 150)
    monkeypatch.setattr(stream, "PIECE_SIZE", 40)
    monkeypatch.setattr(packed_cutter, "BLOCK_SIZE", 100)


def events(codec, data, **chosen):
    options = replace(OPTIONS, settings=chosen)
    opener = lambda: io.BytesIO(data)  # noqa: E731
    batches = codec(*codec.infer(opener, options), options).read(opener, pytest.fail)
    return [value for batch in batches for value in batch.values()]


@EACH
@pytest.mark.parametrize(("records", "count"), [("", 1), ("users", len(USERS))])
def test_parts_give_the_columns_and_the_copy_of_the_whole(
    monkeypatch, kind, codec, dumps, loads, records, count
):
    data, fixed = dumps(DOCUMENT), {"settings": {"records": records, "maps": []}}
    whole = read(kind, data, **fixed)
    masks = {path: "new" for path in whole if path.endswith(("mail", "by", "#key"))}
    copy = loads(rewrite(kind, data, masks, **fixed))
    assert "old" not in str(copy)
    assert len(copy["more"]["index"]) == len(BY_MAIL)
    shrink(monkeypatch)
    assert len(list(reader(kind, data, **fixed).chunks())) > 3
    assert read(kind, data, **fixed) == whole
    assert loads(rewrite(kind, data, masks, **fixed)) == copy
    assert loads(rewrite(kind, data, {}, **fixed)) == DOCUMENT
    assert reader(kind, data, **fixed).count() == count


@EACH
def test_the_records_of_a_long_wrapper_are_events(monkeypatch, kind, codec, dumps, loads):
    shrink(monkeypatch)
    assert events(codec, dumps(DOCUMENT), records="users") == USERS


def test_the_entries_of_a_large_map_are_records(monkeypatch):
    by_id = {f"u{1000 + number}": {"seat": number} for number in range(400)}
    data = json.dumps(by_id).encode()
    for module in ("probe", "reader"):
        monkeypatch.setattr(f"{probe.__package__}.{module}.HEAD_SIZE", len(data) // 2)
    shrink(monkeypatch)
    assert reader(JsonReader, data).count() == len(by_id)
    assert read(JsonReader, data) == {"#key": list(by_id), "#value.seat": list(map(str, range(400)))}
    assert events(JsonCodec, data) == [{"#key": key, "#value": value} for key, value in by_id.items()]


@pytest.mark.parametrize("ending", [b",]}", b",,1]}", b"}", b"]", b" 1]}"])
def test_a_fault_in_a_late_part_is_found(monkeypatch, ending):
    shrink(monkeypatch)
    with pytest.raises(InputError, match="line 201: not valid JSON"):
        read(JsonReader, b'{"a":[' + b"1,\n" * 200 + b"1" + ending, settings={"records": "", "maps": []})


TEXTS = st.text('a"\\[]{},é', max_size=40)
SCALARS = TEXTS | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | st.none()
TREES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=30)


def values_in(tree, keys):
    inside = [*(tree if keys else ()), *tree.values()] if isinstance(tree, dict) else tree
    return 1 + sum(values_in(each, keys) for each in inside) if isinstance(inside, list) else 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(TREES, min_size=1), st.integers(1, 9))
def test_a_value_is_measured_without_parsing_it(tree, size):
    for kind, _, dumps, _ in list(FORMATS.values())[1:]:
        item = dumps(tree)
        assert kind.syntax.measure(bytearray(item + item)) == (len(item), values_in(tree, keys=True))
    text, scanner, at = json.dumps(tree), structure.Scanner(), 0
    while not scanner.ended:
        scanner.feed((text + ' ["more"]')[at : (at := at + size)])
    assert len(text) <= at < len(text) + size
    whole = structure.Scanner()
    whole.feed(text + text)
    assert whole.values == values_in(tree, keys=False)
