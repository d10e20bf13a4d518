"""Columns of encoded documents and values are opened into fields, masked, and encoded again."""

import base64
import csv
import gzip
import io
import json
import random
from pathlib import Path

import cbor2
import fastavro
import msgpack
import phpserialize
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline_tests.support import fields, mask, places_holding, rows

SURNAMES = ["Brandlosk", "Müller", "Okoro", "Whitehead", "Nyimbe", "Wu"]
RECORDS = [{"surname": name, "dob": f"198{n}-07-04", "theme": "dark"} for n, name in enumerate(SURNAMES)]
PHOTOS = [b"\xff\xd8\xff\xe0" + random.Random(n).randbytes(3000) for n in range(len(SURNAMES))]


def b64(data):
    return base64.b64encode(data).decode()


def table(**columns):
    out = io.StringIO()
    csv.writer(out).writerows([columns, *zip(*columns.values(), strict=True)])
    return out.getvalue()


def column(path, name):
    return [row[name] for row in rows(path)]


def assert_masked(records):
    for old, new in zip(RECORDS, records, strict=True):
        assert (new["surname"] != old["surname"], new["dob"] != old["dob"], new["theme"]) == (
            True,
            True,
            "dark",
        )


SPELLINGS = {
    "base64+json": (lambda r: b64(json.dumps(r).encode()), lambda t: json.loads(base64.b64decode(t))),
    "base64+gzip+utf-16+json": (
        lambda r: b64(gzip.compress(json.dumps(r).encode("utf-16"))),
        lambda t: json.loads(gzip.decompress(base64.b64decode(t)).decode("utf-16")),
    ),
    "hex+cbor": (lambda r: "\\x" + cbor2.dumps(r).hex(), lambda t: cbor2.loads(bytes.fromhex(t[2:]))),
    "base64+msgpack": (lambda r: b64(msgpack.packb(r)), lambda t: msgpack.unpackb(base64.b64decode(t))),
    "php": (
        lambda r: phpserialize.dumps(r).decode(),
        lambda t: phpserialize.loads(t.encode(), decode_strings=True),
    ),
}


def test_encoded_documents_are_fields_with_the_masks_of_plain_ones():
    columns = {f"c{n}": list(map(dump, RECORDS)) for n, (dump, _) in enumerate(SPELLINGS.values())}
    report = mask({"events.csv": table(last_name=SURNAMES, **columns)})
    found = fields(report["datasets"][0])
    for name, (_, load) in zip(columns, SPELLINGS.values(), strict=True):
        assert found[f"{name}.dob"]["classification"] == "DATE_OF_BIRTH"
        assert_masked(records := list(map(load, column("out/events.csv", name))))
        assert [record["surname"] for record in records] == column("out/events.csv", "last_name")


def test_a_php_object_keeps_its_class_and_private_names():
    cells = [
        phpserialize.dumps(
            phpserialize.phpobject("User", {"\0*\0surname": name, "tags": ["a", 2.5]})
        ).decode()
        for name in SURNAMES
    ]
    mask({"users.jsonl": "".join(json.dumps({"saved": cell}) + "\n" for cell in cells)})
    first = json.loads(Path("out/users.jsonl").read_text().splitlines()[0])["saved"].encode()
    name, members = phpserialize.loads(first, decode_strings=True, object_hook=lambda *both: both)
    assert (name, members["tags"]) == ("User", {0: "a", 1: 2.5})
    assert members["\0*\0surname"] != SURNAMES[0]


def test_encoded_plain_values_are_masked_as_plain_ones():
    emails = [f"p{n}@example.org" for n in range(len(SURNAMES))]
    plans = [b64(b"family plan"), b64(b"student plan")] * 3
    mask(
        {
            "a.csv": table(
                email=emails,
                contact=[b64(email.encode()) for email in emails],
                last_name=[name.encode().hex() for name in SURNAMES],
                plan=plans,
            )
        }
    )
    assert column("out/a.csv", "contact") == [b64(email.encode()) for email in column("out/a.csv", "email")]
    assert set(SURNAMES).isdisjoint(bytes.fromhex(text).decode() for text in column("out/a.csv", "last_name"))
    assert column("out/a.csv", "plan") == plans


def test_an_encoded_secret_is_masked_whole():
    tokens = [b64(json.dumps({"scope": "read", "n": n}).encode()) for n in range(6)]
    mask({"a.csv": table(access_token=tokens)})
    assert set(tokens).isdisjoint(column("out/a.csv", "access_token"))


def write_avro(values):
    schema = {"type": "record", "name": "Frame", "fields": [{"name": "payload", "type": "bytes"}]}
    fastavro.writer(out := io.BytesIO(), schema, [{"payload": value} for value in values])
    return out.getvalue()


def write_parquet(values):
    pq.write_table(pa.table({"payload": values}), out := io.BytesIO())
    return out.getvalue()


FILES = {
    "avro": (write_avro, lambda data: list(fastavro.reader(io.BytesIO(data)))),
    "parquet": (write_parquet, lambda data: pq.read_table(io.BytesIO(data)).to_pylist()),
    "cbor": (lambda values: cbor2.dumps([{"payload": value} for value in values]), cbor2.loads),
    "msgpack": (lambda values: msgpack.packb([{"payload": value} for value in values]), msgpack.unpackb),
}


def test_documents_in_bytes_fields():
    values = [gzip.compress(cbor2.dumps(record)) for record in RECORDS]
    mask({f"in_{suffix}.{suffix}": write([*values, PHOTOS[0]]) for suffix, (write, _) in FILES.items()})
    for suffix, (_, read) in FILES.items():
        *packed, other = (row["payload"] for row in read(Path(f"out/in_{suffix}.{suffix}").read_bytes()))
        assert_masked([cbor2.loads(gzip.decompress(value)) for value in packed])
        assert other in (PHOTOS[0], b"REDACTED")


def test_opaque_bytes_are_replaced_for_people_and_stay_for_things():
    spelled = {
        "a": list(map(b64, PHOTOS)),
        "b": ["0x" + photo.hex() for photo in PHOTOS],
        "c": ["data:image/jpeg;base64," + b64(photo) for photo in PHOTOS],
    }
    keys = [photo[4:20] for photo in PHOTOS]
    staff = [
        {"last_name": n, "d": photo, "row": key} for n, photo, key in zip(SURNAMES, PHOTOS, keys, strict=True)
    ]
    scans = [*PHOTOS[1:], PHOTOS[0] + b"\0ivo@example.org\0"]
    mask(
        {
            "people.csv": table(last_name=SURNAMES, **spelled),
            "products.csv": table(sku=range(6), **spelled),
            "staff.cbor": cbor2.dumps(staff),
            "parts.cbor": cbor2.dumps([{"sku": n, "d": scan} for n, scan in enumerate(scans)]),
        }
    )
    for name, texts in spelled.items():
        assert set(column("out/people.csv", name)) == {
            "0x" + b"REDACTED".hex() if name == "b" else "REDACTED"
        }
        assert column("out/products.csv", name) == texts
    staff, parts = (cbor2.loads(Path(f"out/{name}.cbor").read_bytes()) for name in ("staff", "parts"))
    assert [(row["d"], row["row"]) for row in staff] == [(b"REDACTED", key) for key in keys]
    assert [row["d"] for row in parts] == [*PHOTOS[1:], b"REDACTED"]


def test_a_stray_encoded_cell_is_masked_by_its_labels():
    refs = [f"R-{n}" for n in range(100)]
    refs[50:50] = strays = [dump(RECORDS[0]) for dump, _ in SPELLINGS.values()]
    mask({"products.csv": table(n=range(len(refs)), ref=refs)})
    got = column("out/products.csv", "ref")
    assert got[:50] == refs[:50]
    for text, (_, load) in zip(got[50 : 50 + len(strays)], SPELLINGS.values(), strict=True):
        record = load(text)
        assert record["theme"] == "dark"
        assert RECORDS[0].items() & record.items() == {("theme", "dark")}


@pytest.mark.parametrize("digits", ["０１２３４５６７８９", "٠١٢٣٤٥٦٧٨٩"])
def test_a_column_in_other_digits_is_classified(digits):
    table_of_digits = str.maketrans("0123456789-", digits + "–")
    numbers = [f"5{n}2-44-871{n}".translate(table_of_digits) for n in range(8)]
    report = mask({"a.csv": table(ref=numbers)})
    assert fields(report["datasets"][0])["ref"]["classification"] == "SSN"
    assert not places_holding(numbers[0], "out")
