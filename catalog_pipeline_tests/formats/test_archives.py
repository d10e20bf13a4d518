"""Zip and tar archives: what their copies hold, and what is left out or refused."""

import gzip
import io
import json
import random
import tarfile
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from catalog_pipeline.formats.archives.tar import TarArchive
from catalog_pipeline.formats.archives.zip import ZipArchive
from catalog_pipeline.formats.container import Original
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.screen import Screen
from catalog_pipeline_tests.formats.archives import notes, tarred, unpacked, zipped
from catalog_pipeline_tests.support import PEOPLE, copies, mask, places_holding, scan

OUT = Path("out")
STOCK = "item,count\nbolt,4\n"


def test_members_get_the_masks_of_plain_files_at_any_depth():
    inner = {"./people.csv": PEOPLE, "./more.csv.gz": gzip.compress(PEOPLE.encode())}
    files = {
        "z/": "",
        "z/people.csv": PEOPLE,
        "a.tgz": tarred(inner, "w:gz"),
        "b.zip": zipped({"people.csv": PEOPLE}),
    }
    report = mask({"plain.csv": PEOPLE, "batch.zip": zipped(files), "batch.tar": tarred(files)})
    assert report["problems"] == []
    plain = (OUT / "plain.csv").read_bytes()
    for name in ("batch.zip", "batch.tar"):
        copy = unpacked(OUT / name)
        assert list(copy) == list(files)
        tar = unpacked(copy["a.tgz"])
        assert copy["z/people.csv"] == unpacked(copy["b.zip"])["people.csv"] == tar["./people.csv"] == plain
        assert gzip.decompress(tar["./more.csv.gz"]) == plain


def test_what_cannot_be_examined_is_left_out_named_and_counted():
    link = zipfile.ZipInfo("link.csv")
    link.external_attr = 0o120777 << 16
    members = [
        *((name, PEOPLE) for name in ("locked.csv", "people.csv", "twice.csv", "twice.csv", link)),
        *((name, PEOPLE) for name in ("../up.csv", "/root.csv", "__MACOSX/._people.csv", "photo.png")),
        *((name, PEOPLE) for name in ("table/_delta_log/0.json", "table/rows.csv", "cut.json", "inner.zip")),
    ]
    data = bytearray(zipped(members))
    data[data.index(b"PK\x01\x02") + 8] |= 1  # the first member's flag of encryption
    tar = tarred({"people.csv": PEOPLE, "link.csv": None})
    report = mask({"batch.zip": bytes(data), "batch.tar": tar, "letter.pdf": "%PDF", "note.pdf": "%PDF"})

    assert list(unpacked(OUT / "batch.zip")) == list(unpacked(OUT / "batch.tar")) == ["people.csv"]
    causes = {
        "batch.zip/locked.csv": "encrypted",
        "batch.zip/twice.csv": "several members",
        "batch.zip/link.csv": "link",
        "batch.tar/link.csv": "link",
        "batch.zip/(..)/up.csv": "leads out",
        "batch.zip/root.csv": "leads out",
        "batch.zip/photo.png": "unknown format",
        "batch.zip/table/rows.csv": "lake table",
        "batch.zip": "2 hidden",
        ".": "3 file(s) of other kinds are never copied: 2 .pdf, 1 .png",
    }
    assert [file for file, cause in causes.items() if cause not in notes(report).get(file, "")] == []
    broken = {"batch.zip/cut.json", "batch.zip/inner.zip", "letter.pdf", "note.pdf"}
    assert notes(report, "problems").keys() == broken


def test_no_owner_comment_or_extra_field_stays():
    header = zipfile.ZipInfo("stock.csv", (2026, 3, 1, 6, 30, 0))
    header.comment, header.extra = b"Quenzith", b"\xfe\xca\x08\x00Quenzith"
    data = io.BytesIO(zipped([(header, STOCK)]))
    with zipfile.ZipFile(data, "a") as archive:
        archive.comment = b"Quenzith"
    tar = tarred({"stock.csv": STOCK}, uname="Quenzith", uid=1234, pax_headers={"comment": "Quenzith"})
    mask({"a.zip": data.getvalue(), "a.tar": tar})
    assert places_holding("Quenzith", OUT) == []
    with zipfile.ZipFile(OUT / "a.zip") as zip_copy, tarfile.open(OUT / "a.tar") as tar_copy:
        assert zip_copy.getinfo("stock.csv").date_time == header.date_time
        assert tar_copy.getmember("stock.csv").uid == 0


@pytest.mark.parametrize("encoding", ["cp437", "utf-8"])
def test_a_name_without_a_stated_encoding_is_read(encoding):
    raw = "März.csv".encode(encoding)
    mask({"a.zip": zipped({"x" * len(raw): STOCK}).replace(b"x" * len(raw), raw)})
    assert list(unpacked(OUT / "a.zip")) == ["März.csv"]


def test_limits_count_all_that_lies_inside(monkeypatch):
    monkeypatch.setattr("catalog_pipeline.crawl.members.MAX_MEMBERS", 8)
    monkeypatch.setattr("catalog_pipeline.model.limits.UNPACKED_FLOOR", 1 << 16)
    deep = zipped({"stock.csv": STOCK})
    for _ in range(4):
        deep = zipped({"stock.csv": STOCK, "next.zip": deep})
    five = zipped({f"{number}.csv": STOCK for number in range(5)})
    dense = zipped({"inner.zip": zipped({"stock.csv": "a\n" * (1 << 20)})})
    report = scan({"deep.zip": deep, "many.zip": zipped({"a.zip": five, "b.zip": five}), "dense.zip": dense})
    problems = notes(report, "problems")
    assert "nested more than 4 deep" in problems.pop("deep.zip" + "/next.zip" * 4)
    assert "more than 8 members" in problems.pop("many.zip")
    assert "200 times its size" in problems.pop("dense.zip")
    assert problems == {}


def test_a_schema_in_an_archive_holds_for_the_copy():
    schema = {"type": "object", "properties": {"email": {"type": "string", "maxLength": 17}}}
    people = "\n".join(json.dumps({"email": f"{name}@example.org"}) for name in ("ivo", "una", "eva"))
    days = {
        f"day_{day}.zip": zipped({"people.jsonl": people, "people.schema.json": json.dumps(schema)})
        for day in "12"
    }
    report = mask(days)
    assert (report["problems"], copies(OUT)) == ([], sorted(days))
    assert "never copied" in notes(report)["day_1.zip/people.schema.json"]
    emails = [json.loads(line)["email"] for line in unpacked(OUT / "day_2.zip")["people.jsonl"].splitlines()]
    assert max(map(len, emails)) <= 17
    assert "ivo@example.org" not in emails


@pytest.mark.parametrize(
    ("kind", "pack"),
    [
        (TarArchive, tarred),
        *((ZipArchive, partial(zipped, method=method)) for method in (0, 8, 12, 14)),
    ],
)
def test_damage_gives_only_input_errors(kind, pack):
    whole, rng = pack({"a.csv": PEOPLE, "ä/b.csv": STOCK}), random.Random(1)
    read = 0
    for _ in range(200):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
        data[rng.randrange(min(len(data), 3000))] = rng.randrange(256)
        archive = kind(Original("a", partial(io.BytesIO, data)), Screen(), lambda _: False)
        with suppress(InputError):
            for member in (each for each in archive.members() if not each.refusal):
                with archive.open(member.name) as stream:
                    read += len(stream.read())
    assert read
