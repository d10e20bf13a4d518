"""A text in which a value is masked in place still fits the column that it came from."""

import json
from pathlib import Path

import pytest

from catalog_pipeline_tests.support import mask, rows

NAMES = ["Al Oz", "Una Brandl", "Ivo Zwetschke", "Li Ng", "Jo Vodzell", "Ed Fry"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parcels(*labels):
    return [{"parcel": number, "label": label} for number, label in enumerate([*labels, *["fragile"] * 60])]


def table(records):
    return "parcel,label\n" + "".join(f"{each['parcel']},{each['label']}\n" for each in records)


def test_a_known_name_does_not_lengthen_its_cell():
    labels = [f"parcels/{name}.pdf" for name in NAMES]
    mask({"people.csv": "full_name\n" + "\n".join(NAMES), "parcels.csv": table(parcels(*labels))})
    for old, row in zip(labels, rows("out/parcels.csv"), strict=False):
        assert row["label"] != old
        assert len(row["label"]) <= len(old)


def test_an_email_keeps_its_mask_unless_the_cell_would_pass_a_usual_width():
    start = "care=fragile;" * 18 + "to="
    labels = parcels("to=una@mail.test", f"{start}una@mail.test")
    mask({"people.csv": "email\nuna@mail.test\n", "parcels.csv": table(labels)})
    email = rows("out/people.csv")[0]["email"]
    assert [row["label"] for row in rows("out/parcels.csv")[:2]] == [f"to={email}", f"{start}REDACTED"]


def test_an_email_does_not_push_a_cell_past_the_length_in_its_schema():
    schema = {"type": "object", "properties": {"label": {"type": "string", "maxLength": 50}}}
    records = parcels("to=una@mail.test", "care=fragile;weight=heavy;to=una@mail.test")
    mask({"parcels.jsonl": "\n".join(map(json.dumps, records)), "parcels.schema.json": json.dumps(schema)})
    short, long, *_ = (
        json.loads(line)["label"] for line in Path("out/parcels.jsonl").read_text().splitlines()
    )
    assert "@example." in short
    assert long == "care=fragile;weight=heavy;to=REDACTED"


def test_header_cells_that_would_become_equal_are_numbered_within_their_length():
    header = ["week", "Shift Una Brandl", "Shift Ivo Brandl", "Shift Eva Brandl"]
    Path("catalog.yaml").write_text("masking: {masks: {FULL_NAME: {method: constant, value: Some Body}}}")
    mask({"rota.csv": ",".join(header) + "\n" + "1,8,8,8\n" * 9}, config="catalog.yaml")
    assert list(rows("out/rota.csv")[0]) == [
        "week",
        "Shift Some Body",
        "Shift Some Bod 2",
        "Shift Some Bod 3",
    ]
