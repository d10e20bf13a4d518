"""A copy in a legacy encoding holds only that encoding's own characters, and no value grows in it."""

import csv
import io
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from catalog_pipeline_tests.support import mask

COLUMNS = ("first_name", "last_name", "full_name", "street", "city", "notes")
WESTERN = "Zoë,Müller,Zoë Müller,Hauptstraße 3,Köln;René,Côté,René Côté,4 rue Gênes,Nîmes"
JAPANESE = "太郎,山田,山田 太郎,東京都新宿区西新宿2-8-1,横浜市;ハナコ,ｻﾄｳ,さとう はなこ,梅田3丁目1,さいたま"
PEOPLE = {
    "windows-1252": WESTERN,
    "iso-8859-1": WESTERN,
    "windows-1251": "Иван,Петров,Иван Петров,ул. Ленина 5,Уфа;Олена,Їжак,Олена Їжак,вул. Лісова 12,Київ",
    "shift_jis": JAPANESE,
    "gbk": "伟,张,张伟,朝阳区建国路88号,北京市;秀英,刘,刘秀英,浦东新区世纪大道100号,广州",
    "euc-kr": "민수,김,김민수,중구 세종대로 110,서울;지영,박,박지영,해운대구 해변로 26,부산광역시",
    "utf-16": f"{WESTERN};{JAPANESE}",
}


def people(encoding):
    rows = [person.split(",") for person in PEOPLE[encoding].split(";")]
    return [[*row, f"{row[2]} {row[3]} {row[4]} {row[0]}"] for row in rows] * 10


def as_csv(rows, columns=COLUMNS):
    return "".join(",".join(row) + "\n" for row in [columns, *rows])


def as_xml(rows, encoding):
    records = (
        "".join(f"<{name}>{text}</{name}>" for name, text in zip(COLUMNS, row, strict=True)) for row in rows
    )
    body = "".join(f"<person>{record}</person>" for record in records)
    return f'<?xml version="1.0" encoding="{encoding}"?><people>{body}</people>'


@pytest.mark.parametrize("encoding", PEOPLE)
def test_masks_are_written_in_the_encoding_and_do_not_grow(encoding):
    rows = people(encoding)
    mask({"a.csv": as_csv(rows).encode(encoding), "b.xml": as_xml(rows, encoding).encode(encoding)})
    table, document = (Path("out", name).read_bytes().decode(encoding) for name in ("a.csv", "b.xml"))
    document = document.partition("?>")[2]
    assert not {"?", "&", "\ufffd"} & set(table + document)
    copied = list(csv.reader(io.StringIO(table)))[1:]
    assert copied == [[element.text for element in person] for person in ET.fromstring(document)]
    for before, after in zip(rows, copied, strict=True):
        for old, new in zip(before, after, strict=True):
            assert new != old
            assert len(new.encode(encoding)) <= len(old.encode(encoding))


def test_identifiers_get_letters_that_the_encoding_has():
    names = [
        family + given for family in ("山田", "佐藤", "鈴木", "高橋") for given in ("太郎", "花子", "一郎")
    ]
    rows = [[name, "東京都新宿区"] for name in names]
    mask({"a.csv": as_csv(rows, ("username", "city")).encode("cp932")})
    masked = [row["username"] for row in csv.DictReader(io.StringIO(Path("out/a.csv").read_text("cp932")))]
    assert len(set(masked) - set(names)) == len(names)
    assert all(len(name) == 4 and name.isalpha() for name in masked)


def test_a_constant_that_the_encoding_lacks_is_refused(project):
    project.configure(masking={"masks": {"CITY": {"method": "constant", "value": "Łódź"}}})
    outcome = project.run({"a.csv": as_csv(people("windows-1252")).encode("cp1252")})
    assert "the constant for city has a character that the file's encoding, cp1252, lacks" in str(outcome)
    assert not list(project.masked.rglob("*.csv"))
