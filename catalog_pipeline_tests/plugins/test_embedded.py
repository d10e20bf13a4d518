import csv
import io
import json

from lxml import etree

from catalog_pipeline_tests.support import fields, mask, places_holding, rows


def table(cells):
    out = io.StringIO()
    csv.writer(out).writerows([("id", "payload"), *enumerate(cells)])
    return out.getvalue()


def test_json_in_a_cell_is_classified_and_masked_in_place():
    cells = [f'{{"user": {{"email": "p{n}@example.org"}}, "total": 1.50}}' for n in range(5)]
    report = mask({"events.csv": table([*cells, "", "broken { ivo@example.org"])})
    found = fields(report["datasets"][0])
    assert (found["payload.user.email"]["classification"], found["payload.total"]["pii"]) == ("EMAIL", False)
    *documents, empty, _ = (row["payload"] for row in rows("out/events.csv"))
    assert all(json.loads(text)["user"]["email"].count("@") and '"total": 1.50' in text for text in documents)
    assert empty == ""
    for planted in ("p1@example.org", "ivo@example.org"):
        assert not places_holding(planted, "out")
        assert planted not in json.dumps(report)


def test_xml_in_a_cell():
    report = mask(
        {"events.csv": table(f'<c kind="a"><phone>+44 20 7946 001{n}</phone></c>' for n in range(5))}
    )
    assert fields(report["datasets"][0])["payload.c.phone"]["classification"] == "PHONE"
    first = etree.fromstring(rows("out/events.csv")[0]["payload"])
    assert (first.get("kind"), first.findtext("phone") != "+44 20 7946 0010") == ("a", True)


def test_a_document_inside_a_document():
    cells = [json.dumps({"body": json.dumps({"last_name": "Brandl"})})] * 3
    assert fields(mask({"events.csv": table(cells)})["datasets"][0])["payload.body.last_name"]["pii"]
    assert json.loads(json.loads(rows("out/events.csv")[0]["payload"])["body"])["last_name"] != "Brandl"


def test_a_person_can_mask_the_cell_whole(project):
    project.run({"events.csv": table(['{"a": 1}'] * 3)})
    project.command("review", "set", "events", "payload", "--mask", "redact")
    project.mask()
    assert {row["payload"] for row in rows(project.masked / "events.csv")} == {'{"X": "X"}'}
