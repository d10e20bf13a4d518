"""A table of tokens and the library's objects give the same columns, copies and errors."""

import random
import struct
from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import ip_address
from unittest.mock import patch
from uuid import UUID

import cbor2
import msgpack
import pytest
from cbor2 import CBORSimpleValue, CBORTag
from msgpack import ExtType, Timestamp

from catalog_pipeline.formats.base import NULL
from catalog_pipeline.formats.cbor.syntax import CborReader
from catalog_pipeline.formats.msgpack.syntax import MessagePackReader
from catalog_pipeline.formats.tree import packed_heads
from catalog_pipeline.formats.tree.token_chunk import TokenChunk
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline_tests.formats.trees import reader, rewrite

KEYS = ["a", "b", "name", "value", "é", "k" * 30, "7", 7, -40, b"raw", "Ivo Brandl", "Una Brandl", 4155550123]
SCALARS = [
    *(None, True, False, "", "email", "größe", "yz" * 20, "z" * 300, b"", b"\xff\x00", b"text"),
    *(0, 23, 24, 127, 128, 255, 256, 2**32, 2**64 - 1, -1, -33, -129, -(2**63)),
    *(0.0, -0.0, 1.5, 0.1, 1e-7, 12.0, 1e15, 1e22, float("inf"), float("nan")),
]
NEW_TEXTS = [None, "", "x", "é" * 40, "007", "-5", "2.5", "1e300", "9" * 25, "true", "1990-01-02", "0x1f"]


class Encoder:
    """Makes random records, and spells them in any of the ways that their format allows."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.oddness = self.random.choice([0, 0.05, 0.4])

    def is_odd(self):
        return self.random.random() < self.oddness

    def item(self, depth=0):
        choose, roll = self.random.choice, self.random.random()
        if depth < 4 and roll < (0.2 if depth else 0.9):
            keys = self.random.sample(KEYS, self.random.randrange(6))
            return self.container([self.scalar(key) + self.item(depth + 1) for key in keys], is_map=True)
        if 0 < depth < 4 and roll < 0.3:
            return self.container([self.item(depth + 1) for _ in range(choose([0, 1, 3, 17]))], is_map=False)
        if self.is_odd():
            first, code = choose(self.NARROW)
            narrow = first + struct.pack(code, choose([0.0, 1.5, 0.1, 51.5074, float("inf"), float("nan")]))
            return choose([narrow, self.dumps(choose(self.WRAPPED))])
        return self.scalar(choose(SCALARS))

    def records(self, count):
        records = [self.item() for _ in range(count)]
        return self.random.choice([b"".join(records), self.container(records, is_map=False)])


class Cbor(Encoder):
    reader, dumps = CborReader, staticmethod(cbor2.dumps)
    NARROW = ((b"\xf9", ">e"), (b"\xfa", ">f"))
    WRAPPED = (
        *(
            datetime(1988, 7, 4, tzinfo=UTC),
            CBORTag(1, 60),
            CBORTag(1, 1.5),
            date(1988, 7, 4),
            Decimal("3.10"),
        ),
        *(
            10**25,
            UUID(int=5),
            ip_address("192.0.2.1"),
            CBORTag(32, "email"),
            CBORTag(999, CBORTag(32, None)),
        ),
        *(CBORTag(24, cbor2.dumps("text")), cbor2.undefined, CBORSimpleValue(40)),
    )

    def head(self, major, number):
        return bytes([major << 5 | 27]) + number.to_bytes(8)

    def scalar(self, value):
        if type(value) is str and self.is_odd():
            return self.head(3, len(value.encode())) + value.encode()
        if type(value) is int and self.is_odd():
            return self.head(value < 0, max(value, -1 - value))
        return cbor2.dumps(value)

    def container(self, parts, is_map):
        label = b"\xd9\x01\x02" if self.is_odd() else b""
        if self.is_odd():
            return label + (b"\xbf" if is_map else b"\x9f") + b"".join(parts) + b"\xff"
        head = (
            self.head(4 + is_map, len(parts))
            if self.is_odd()
            else self.reader.syntax.head(len(parts), is_map)
        )
        return label + head + b"".join(parts)


class MessagePack(Encoder):
    reader, dumps = MessagePackReader, staticmethod(msgpack.packb)
    NARROW = ((b"\xca", ">f"),)
    WRAPPED = (Timestamp(60), Timestamp(60, 1), ExtType(5, b"Ivo"), ExtType(5, msgpack.packb("text")))

    def scalar(self, value):
        if type(value) is str and self.is_odd():
            return b"\xda" + len(value.encode()).to_bytes(2) + value.encode()
        if type(value) is int and value < 2**63 and self.is_odd():
            return b"\xd3" + value.to_bytes(8, signed=True)
        return msgpack.packb(value)

    def container(self, parts, is_map):
        wide = (b"\xdf" if is_map else b"\xdd") + len(parts).to_bytes(4)
        return (wide if self.is_odd() else self.reader.syntax.head(len(parts), is_map)) + b"".join(parts)


BOTH = pytest.mark.parametrize("encoder", [Cbor, MessagePack])


def outcome(kind, data, seed):
    """Each value with its path, type and record, and a masked copy; or else the error."""
    settings = {"maps": [], "labelled": ["a"] * (seed % 2)}
    try:
        values, masks = [], {}
        for chunk in reader(kind, data, settings=settings).chunks():
            for path, leaf in chunk.leaves().items():
                pairs = zip(chunk.rows(path).records.tolist(), chunk.column(path).to_pylist(), strict=True)
                values.append((path, leaf, sorted(pairs, key=repr)))
                news = NEW_TEXTS if path[-1] == "#key" else [*NEW_TEXTS, NULL]
                masks[show_path(path)] = lambda old, news=news: random.Random(f"{seed}{old}").choice(news)
        return values, rewrite(kind, data, masks, settings=settings)
    except InputError as error:
        return str(error)


def both_ways(kind, data, seed):
    with patch.object(packed_heads, "_LEAST_BYTES", 1 << 30):
        expected = outcome(kind, data, seed)
    with (
        patch.multiple(packed_heads, _LEAST_BYTES=1, _MOST_BYTES_PER_HEAD=1000, _LANE=32),
        patch.object(kind.syntax.forms, "_run_up", 8),
    ):
        return outcome(kind, data, seed), expected


def damaged(data, seed):
    chance = random.Random(seed)
    at = chance.randrange(len(data))
    return data[:at] + chance.randbytes(chance.randrange(3)) + data[at + chance.choice([0, 1, 2, 999]) :]


@BOTH
def test_any_spelling_gives_what_the_library_gives(encoder):
    for seed in range(10):
        found, expected = both_ways(encoder.reader, encoder(seed).records(5), seed)
        assert found == expected, seed


@BOTH
def test_damage_gives_what_the_library_gives(encoder):
    for seed in range(40):
        found, expected = both_ways(encoder.reader, damaged(encoder(seed).records(2), seed), seed)
        assert found == expected, seed


@pytest.mark.parametrize(
    "item", ["9f81ff", "9f8201ff", "bfcdff", "9f01cdff", "bf01ff", "9f9f81ffff", "9f819fffff"]
)
def test_a_break_ends_only_whole_items(item):
    found, expected = both_ways(CborReader, bytes.fromhex(f"a16176{item}a0a0"), 0)
    assert found == expected


@BOTH
def test_heads_are_found_wherever_lanes_start(encoder):
    syntax, data = encoder.reader.syntax, encoder(5).records(300)
    starts = [0]
    while starts[-1] < len(data):
        starts.append(syntax.forms.step(data, starts[-1])[2])
    assert syntax.forms.heads(data).starts.tolist() == starts
    assert list(syntax.skim(data + data[:-1], 0)) == list(syntax.ends(data + data[:-1], 0))


@BOTH
def test_tags_and_long_spellings_need_no_objects(encoder):
    maker = encoder(1)
    maker.oddness = 0.5
    members = [maker.scalar(f"k{at}") + maker.dumps(value) for at, value in enumerate(encoder.WRAPPED)]
    data = b"".join(maker.container(members, is_map=True) for _ in range(500))
    (chunk,) = reader(encoder.reader, data, settings={"maps": []}).chunks()
    assert isinstance(chunk.decoded, TokenChunk)


@BOTH
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"two", b"one", "the same key twice"), (b"Ivo", b"I\xffo", "not valid UTF-8")],
)
def test_a_fault_among_many_records_is_named(encoder, old, new, message):
    record = encoder.dumps({"one": 1, "two": "Ivo"})
    assert message in (error := outcome(encoder.reader, record * 3000 + record.replace(old, new), 0))
    assert error.startswith("record 3001:")


@BOTH
def test_the_first_of_two_faults_is_named(encoder):
    record = encoder.dumps({"one": 1, "two": "Ivo"})
    data = record * 3000 + record.replace(b"two", b"one") + record * 10 + record[:-1]
    assert outcome(encoder.reader, data, 0).startswith("record 3001:")


@BOTH
def test_a_fault_in_a_long_document_names_its_record(encoder):
    data = encoder.dumps({"notes": ["x" * 1000] * 1100 + ["Ivo"]}).replace(b"Ivo", b"I\xffo")
    assert outcome(encoder.reader, data, 0).startswith("record 1:")


@BOTH
def test_tiny_values_make_short_chunks_wherever_they_start(encoder):
    data = encoder.dumps({"v": ["some words"] * 300}) + encoder.dumps({"v": [7] * 1000}) * 3000
    sizes = [chunk.records for chunk in reader(encoder.reader, data, settings={"maps": []}).chunks()]
    assert (sum(sizes), max(sizes) < 600) == (3001, True)


def test_many_batches_are_not_skimmed_one_by_one():
    data, forms = cbor2.dumps([{"a": 1}] * 600) * 50, CborReader.syntax.forms
    with patch.object(forms, "heads", wraps=forms.heads) as heads:
        assert reader(CborReader, data).count() == 30_000
    assert heads.call_count <= 1


@pytest.mark.parametrize("before", [b"", b"\x81\xa1v"])
def test_an_extension_of_the_greatest_length_hides_no_records(before):
    record = msgpack.packb({"one": 1, "two": "Ivo"})
    data = record * 3000 + before + b"\xc9\xff\xff\xff\xff" + record * 3
    assert outcome(MessagePackReader, data, 0) == "record 3001: not valid MessagePack"
