"""CBOR and MessagePack files are examined in full, and a copy differs only where a value was replaced."""

import io
import struct
from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import ip_address
from unittest.mock import patch
from uuid import UUID

import cbor2
import msgpack
import pytest
from cbor2 import CBORTag
from hypothesis import given, settings
from hypothesis import strategies as st
from msgpack import ExtType, Timestamp

from catalog_pipeline.formats.cbor.syntax import CborReader
from catalog_pipeline.formats.msgpack.syntax import MessagePackReader
from catalog_pipeline.formats.tree import packed, packed_cutter
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests import support
from catalog_pipeline_tests.formats.trees import probe, read, reader, rewrite

BOTH = pytest.mark.parametrize(
    ("kind", "dumps"),
    [(CborReader, cbor2.dumps), (MessagePackReader, msgpack.packb)],
    ids=["cbor", "msgpack"],
)
QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=60)
TREES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.sampled_from(["old", b"old"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "é", 7, b"k"]), inner),
    max_leaves=10,
)


@BOTH
@QUICK
@given(records=st.lists(TREES.map(lambda tree: {"v": tree}), max_size=4), in_array=st.booleans())
def test_a_copy_differs_only_where_it_was_masked(kind, dumps, records, in_array):
    data = dumps(records) if in_array else b"".join(map(dumps, records))
    with patch.object(packed_cutter, "BLOCK_SIZE", 7):
        masks = dict.fromkeys(read(kind, data), lambda old: "new" if old == "old" else None)
        assert rewrite(kind, data, masks, chunk_records=2) == data.replace(b"old", b"new")
        assert reader(kind, data).count() == len(records)


@BOTH
@QUICK
@given(at=st.integers(0, 60), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused(kind, dumps, at, junk):
    data = dumps([{"name": "Ivo Brandl", "tags": [1.5, {"n": 2**40}], 3: b"x"}] * 2)
    try:
        copy = rewrite(kind, data[:at] + junk + data[at + len(junk) :], {})
    except InputError as error:
        assert "Ivo" not in str(error)  # noqa: PT017
    else:
        assert rewrite(kind, copy, {}) == copy


@pytest.mark.parametrize(
    ("old", "shown", "text", "new"),
    [
        (
            CBORTag(0, "1988-07-04T10:00:00.123456789Z"),
            "1988-07-04T10:00:00.123456+00:00",
            "1990-01-01",
            CBORTag(0, "1990-01-01T00:00:00Z"),
        ),
        (CBORTag(0, "Ivo"), "Ivo", "Una", CBORTag(0, "Una")),
        (CBORTag(1, 60), "1970-01-01T00:01:00+00:00", "1970-01-02", CBORTag(1, 86400)),
        (CBORTag(100, 1), "1970-01-02", "1970-01-03", CBORTag(100, 2)),
        (date(1988, 7, 4), "1988-07-04", "REDACTED", date(1970, 1, 1)),
        (-(10**25), str(-(10**25)), str(10**24), 10**24),
        (Decimal("3.10"), "3.10", "4.20", Decimal("4.20")),
        (UUID(int=5), str(UUID(int=5)), "REDACTED", UUID(int=0)),
        (ip_address("192.0.2.1"), "192.0.2.1", "192.0.2.9", ip_address("192.0.2.9")),
        (CBORTag(999, CBORTag(32, "Ivo")), "Ivo", "Una", CBORTag(999, CBORTag(32, "Una"))),
        (CBORTag(258, ["Ivo"]), "Ivo", "Una", CBORTag(258, ["Una"])),
        (CBORTag(24, cbor2.dumps(["Ivo"])), "Ivo", "Una", CBORTag(24, cbor2.dumps(["Una"]))),
        (cbor2.undefined, None, "Una", cbor2.undefined),
        (Timestamp(60, 1), "1970-01-01T00:01:00+00:00", "1970-01-02", Timestamp(86400)),
        (ExtType(5, b"Ivo"), "Ivo", "Una", ExtType(5, b"Una")),
        (ExtType(5, msgpack.packb(["Ivo"])), "Ivo", "Una", ExtType(5, msgpack.packb(["Una"]))),
    ],
)
def test_tags_and_extensions_are_opened_and_kept(old, shown, text, new):
    is_msgpack = isinstance(old, ExtType | Timestamp)
    kind, dumps = (MessagePackReader, msgpack.packb) if is_msgpack else (CborReader, cbor2.dumps)
    data = dumps({"v": old})
    assert read(kind, data) == {"v": [shown]}
    assert rewrite(kind, data, {}) == data
    assert rewrite(kind, data, {"v": text}) == dumps({"v": new})


@pytest.mark.parametrize(
    ("kind", "head"), [(CborReader, b"\xa1\x61v\xfa"), (MessagePackReader, b"\x81\xa1v\xca")]
)
def test_a_float32_stays_one(kind, head):
    data = head + struct.pack(">f", 51.5074)
    assert read(kind, data) == {"v": ["51.5074"]}
    assert rewrite(kind, data, {}) == data
    assert rewrite(kind, data, {"v": "51.6"}) == head + struct.pack(">f", 51.6)


def test_a_mask_beyond_64_bits_becomes_the_placeholder():
    assert rewrite(MessagePackReader, msgpack.packb({"v": 1}), {"v": "9" * 20}) == msgpack.packb({"v": 0})


@BOTH
@pytest.mark.parametrize(
    ("old", "text", "new"), [(b"Ivo Brandl", "X", b"X"), (b"\xff\x00", "X", b"X"), (4155550123, "7", 7)]
)
def test_keys_of_any_type_are_examined(kind, dumps, old, text, new):
    data = dumps({"by": {old: 1}, 2: "kept", b"name": "kept"})
    assert list(read(kind, data)) == ["by.#key", "by.#value", "2", "name"]
    assert rewrite(kind, data, {"by.#key": text}) == dumps({"by": {new: 1}, 2: "kept", b"name": "kept"})


def test_tagged_keys_that_collide_are_all_kept():
    days = [datetime(1988, 7, day, tzinfo=UTC) for day in (4, 5)]
    copy = rewrite(
        CborReader, cbor2.dumps({"by": dict.fromkeys(days, CBORTag(999, 1))}), {"by.#key": "1990-01-01"}
    )
    keys, values = zip(*cbor2.loads(copy)["by"].items(), strict=True)
    assert (keys[0], values) == (datetime(1990, 1, 1, tzinfo=UTC), (CBORTag(999, 1),) * 2)
    assert b"1988" not in copy


@BOTH
def test_a_sequence_of_arrays_is_a_record_each(kind, dumps):
    assert reader(kind, dumps([1, 2, 3]) * 2).count() == 2


@BOTH
def test_maps_are_found_once_for_a_dataset(kind, dumps):
    data = dumps([{"by": {100 + number: {"n": 1}}} for number in range(5)])
    assert probe(kind, data, b"\xc1\xff") == {"maps": ["by"]}


@BOTH
def test_broken_files_name_the_record(kind, dumps):
    deep = 1
    for _ in range(101):
        deep = {"a": deep}
    first = dumps({"a": 1})
    for data, message in [
        (dumps([{"a": 1}] * 3)[: -len(first)], "record 3: ends too early"),
        (first + first[:-1], "record 2: ends too early"),
        (first + dumps(deep), "record 2: values are nested more than"),
        (first + dumps({("Ivo",): 1}), "record 2: a map has an array"),
    ]:
        with pytest.raises(InputError, match=message):
            read(kind, data)


@BOTH
def test_a_record_that_is_too_long_is_not_read_to_its_end(kind, dumps):
    stream = io.BytesIO(dumps({"a": "x" * 10_000}))
    with (
        patch.object(packed_cutter, "BLOCK_SIZE", 50),
        patch.object(packed, "MAX_RECORD_BYTES", 500),
        pytest.raises(InputError, match="larger"),
    ):
        list(packed_cutter.Cutter(kind.syntax, stream).parts())
    assert stream.tell() <= 500


def test_files_are_discovered_and_masked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"id": number, "contact": {"email": f"ivo{number}@example.org"}, "plan": "free"}
        for number in range(30)
    ]
    tagged = [row | {"contact": CBORTag(999, row["contact"])} for row in rows]
    support.mask({"a.cbor": cbor2.dumps(tagged), "b.msgpack": b"".join(map(msgpack.packb, rows))})
    assert not support.places_holding("ivo1", "out")
    from_cbor = cbor2.loads((tmp_path / "out/a.cbor").read_bytes())
    from_msgpack = list(msgpack.Unpacker(io.BytesIO((tmp_path / "out/b.msgpack").read_bytes())))
    assert [row | {"contact": dict(row["contact"].value)} for row in from_cbor] == from_msgpack
    assert [(row["id"], row["plan"]) for row in from_msgpack] == [(number, "free") for number in range(30)]
