"""Encoded values are taken apart into plain texts, and packed again with new ones."""

import base64
import bz2
import gzip
import hashlib
import json
import lzma
import random
import uuid
import zlib
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

import cbor2
import msgpack
import phpserialize
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.encodings import unpack
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DECODED_BYTES, MAX_ENCODINGS

OLD, NEW = "Brändlosk", "Oyelaran-Śmiały"


def b64(data):
    return base64.b64encode(data).decode()


def url64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from64(text):
    return base64.urlsafe_b64decode(text + "==")


def renamed(cell, old=OLD, new=NEW):
    inside = unpack(pa.array([None, cell, "plain"]))
    texts = [text.replace(old, new) if old in text else None for text in inside.texts.to_pylist()]
    before, cell, after = inside.repack(pa.array(texts, pa.string())).to_pylist()
    assert before is after is None
    return cell


CONTENTS = {
    "word": (lambda name: name.encode(), bytes.decode),
    "utf-16": (lambda name: name.encode("utf-16"), lambda data: data.decode("utf-16")),
    "utf-16-be": (lambda name: name.encode("utf-16-be"), lambda data: data.decode("utf-16-be")),
    "json": (lambda name: json.dumps({"who": [name]}).encode(), lambda data: json.loads(data)["who"][0]),
    "cbor": (lambda name: cbor2.dumps({1: name, "n": 1.5}), lambda data: cbor2.loads(data)[1]),
    "msgpack": (lambda name: msgpack.packb([7, name]), lambda data: msgpack.unpackb(data)[1]),
    "php": (
        lambda name: phpserialize.dumps({"a": [True, None], "who": name}),
        lambda data: phpserialize.loads(data)[b"who"].decode(),
    ),
}
WRAPPERS = {
    "base64": (b64, from64),
    "base64url": (url64, from64),
    "in a path": (
        lambda data: f"https://a.test/u/{url64(data)}/edit",
        lambda text: from64(text.split("/")[4]),
    ),
    "in a query": (
        lambda data: "/go?" + urlencode({"d": b64(data), "page": 2}),
        lambda text: from64(parse_qs(urlsplit(text).query)["d"][0]),
    ),
    "hex": (lambda data: data.hex().upper(), bytes.fromhex),
    "bytea": (lambda data: "\\x" + data.hex(), lambda text: bytes.fromhex(text.removeprefix("\\x"))),
    "gzip": (lambda data: show_bytes(gzip.compress(data)), lambda text: gzip.decompress(parse_bytes(text))),
    "gzip in base64 in JSON": (
        lambda data: json.dumps({"body": b64(gzip.compress(data))}).replace("/", "\\/"),
        lambda text: gzip.decompress(from64(json.loads(text)["body"])),
    ),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("content", CONTENTS)
def test_a_text_is_replaced_through_all_its_encodings(content, wrapper):
    (dump, load), (wrap, unwrap) = CONTENTS[content], WRAPPERS[wrapper]
    cell = wrap(dump(OLD))
    assert load(unwrap(renamed(cell))) == NEW
    assert renamed(cell, old="nobody") is None


@pytest.mark.parametrize("library", [zlib, bz2, lzma])
def test_other_compressions(library):
    assert library.decompress(from64(renamed(b64(library.compress(OLD.encode()))))).decode() == NEW


@pytest.mark.parametrize("name", ["Okoro", "Stuart", "Lowery", "Carter", "Иванов", "山田太郎"])
@pytest.mark.parametrize("spell", [b64, url64, bytes.hex])
def test_one_surname_is_enough(name, spell):
    assert name in unpack(pa.array([f"ref/{spell(name.encode())}"])).texts.to_pylist()


def test_the_spelling_of_an_encoding_is_kept():
    long = f"Dear {OLD}, " + "and so on " * 20
    assert (
        renamed(base64.encodebytes(long.encode()).decode())
        == base64.encodebytes(long.replace(OLD, NEW).encode()).decode()
    )
    assert renamed("/s?" + urlencode({"q": f"Ivo {OLD}"})) == "/s?" + urlencode({"q": f"Ivo {NEW}"})
    assert unquote(unquote(renamed(quote(quote(f"to {OLD}"))))) == f"to {NEW}"
    assert renamed("0x" + OLD.encode("latin-1").hex().upper(), new="Maß") == "0x4D61DF"


def test_a_changed_token_loses_its_signature():
    header, signature = url64(b'{"alg":"RS256"}'), url64(hashlib.sha256().digest())
    token = f"{header}.{url64(json.dumps({'name': OLD}).encode())}.{signature}"
    new_header, claims, new_signature = renamed(f"Bearer {token}").removeprefix("Bearer ").split(".")
    assert (new_header, json.loads(from64(claims)), set(new_signature)) == (header, {"name": NEW}, {"A"})
    assert renamed(token, old="nobody") is None


def test_php_that_no_library_reads_keeps_true_lengths():
    session = 'user|O:1:"U":2:{s:7:"\0U\0name";s:%d:"%s";s:4:"self";r:1;}n|i:5;'
    cell = session % (len(OLD.encode()), OLD)
    assert renamed(cell) == session % (len(NEW.encode()), NEW)
    inside = unpack(pa.array([cell]))
    assert (OLD, "name") in zip(inside.texts.to_pylist(), inside.labels.to_pylist(), strict=True)


def test_opaque_bytes_give_way_whole_if_a_word_in_them_changes():
    noise = random.Random(1).randbytes(400)
    data = noise + b"\0Brandlosk\0" + noise
    assert renamed(show_bytes(data), old="Brandlosk") == "REDACTED"
    assert from64(renamed(b64(data), old="Brandlosk")) == b"REDACTED"
    assert renamed(b64(data), old="nobody") is None


def test_what_is_past_a_limit_or_damaged_is_not_copied():
    deep = OLD
    for _ in range(MAX_ENCODINGS + 1):
        deep = b64(deep.encode())
    large = gzip.compress(b" " * MAX_DECODED_BYTES + OLD.encode(), 1)
    damaged = gzip.compress(OLD.encode() + random.Random(1).randbytes(200))[:-20]
    cells = unpack(pa.array([deep, show_bytes(large), b64(damaged)])).repack(None).to_pylist()
    for _ in range(MAX_ENCODINGS + 1):
        cells[0] = from64(cells[0]).decode()
    assert cells == ["REDACTED", "REDACTED", b64(b"REDACTED")]


def test_a_column_of_compression_bombs_is_refused():
    bomb = gzip.compress(b" " * (MAX_DECODED_BYTES + 1))
    with pytest.raises(InputError, match="unpacks to more than"):
        unpack(pa.array([show_bytes(bomb + bytes(n)) for n in range(20)]))


def test_words_that_decode_by_chance_are_changed_as_words():
    inside = unpack(pa.array(["StevenDavis"]))
    texts = ["IvoBrandl" if text == "StevenDavis" else "other" for text in inside.texts.to_pylist()]
    assert inside.repack(pa.array(texts)).to_pylist() == ["IvoBrandl"]


def test_ordinary_columns_hold_nothing():
    rng = random.Random(2)
    for values in (
        [str(rng.getrandbits(50)) for _ in range(500)],
        [f"2026-03-04T10:22:{n:02}Z" for n in range(60)],
        [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(500)],
        ["Made to last", "McDonald", "iPhone 12", "50% off", "SW1A 1AA", "C:\\temp", "SmVhbg@post.test", ""],
        ["VroxandxandpryPryxandxandxandExport7"],
        [None],
        [],
    ):
        assert unpack(pa.array(values, pa.string())) is None


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.binary(max_size=60), st.sampled_from([b"", b"\xa1", b"\x81", b"\xff\xfe", "\uf7aa".encode()]))
def test_any_bytes_survive(data, start):
    data = start + data
    assert parse_bytes(show_bytes(data)) == data
    if inside := unpack(pa.array([show_bytes(data), b64(data), data.hex(), quote(data)])):
        assert inside.repack(inside.texts).null_count == 4
        assert len(inside.repack(pa.repeat("x", len(inside.texts)))) == 4
