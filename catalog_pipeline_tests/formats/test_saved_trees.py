"""JSON and XML as people and their tools save them. `scan`, `mask` and `convert` read each alike."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import catalog_pipeline
from catalog_pipeline_tests.support import fields, mask, places_holding, write

PEOPLE = [
    {"seat": 11, "surname": "Brandl", "email": "una.b@example.org", "plan": "früh"},
    {"seat": 12, "surname": "Okonkwo", "email": "ivo.o@example.org", "plan": "plus"},
    {"seat": 13, "surname": "Lindqvist", "email": "eva.l@example.org", "plan": "plus"},
]
HEADER, ROWS = list(PEOPLE[0]), [list(person.values()) for person in PEOPLE]
FRAME = pd.DataFrame(PEOPLE)


def dump(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def xml(template, declaration=""):
    rows = ("".join(template.format(*item) for item in person.items()) for person in PEOPLE)
    return declaration + "<rows>" + "".join(f"<row>{row}</row>" for row in rows) + "</rows>"


def personal(report):
    assert report["problems"] == []
    (dataset,) = report["datasets"]
    return {path: field["classification"] for path, field in fields(dataset).items() if field["pii"]}


def leaks():
    return [place for value in ("Brandl", "Okonkwo", "una.b@") for place in places_holding(value, "out")]


LINES = [dump(person) + "\n" for person in PEOPLE]
ELEMENTS, DECLARATION = "<{0}>{1}</{0}>", '<?xml version="1.0" encoding="{}"?>'
SAME = {
    "powershell.json": dump(PEOPLE, indent=4).replace("\n", "\r\n").encode("utf-16"),
    "powershell.jsonl": "".join(LINES).replace("\n", "\r\n").encode("utf-16"),
    "lines.JSON": "".join(LINES),
    "array.jsonl": dump(PEOPLE, indent=1),
    "joined_marks.jsonl": b"".join(line.encode("utf-8-sig") for line in LINES),
    "joined_marks.json": b"".join(dump([person]).encode("utf-8-sig") for person in PEOPLE),
    "joined_without_a_break.jsonl": LINES[0] + LINES[1].strip() + LINES[2],
    "sequence.jsonl": "".join("\x1e" + line for line in LINES) + "\x1a",
    "header_row.json": dump([HEADER, *ROWS]),
    "header_row.jsonl": "".join(dump(row) + "\n" for row in [HEADER, *ROWS]),
    "sheet.json": dump({"range": "A1:D4", "majorDimension": "ROWS", "values": [HEADER, *ROWS]}),
    "query.json": dump({"columns": [{"name": name, "type": "text"} for name in HEADER], "rows": ROWS}),
    "split.json": FRAME.to_json(orient="split"),
    "table.json": FRAME.to_json(orient="table", index=False),
    "undeclared.xml": xml(ELEMENTS).encode("utf-16"),
    "resaved.xml": xml(ELEMENTS, DECLARATION.format("ISO-8859-1")),
    "western.xml": xml(ELEMENTS, DECLARATION.format("ISO-8859-1")).encode("latin-1"),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", SAME)
def test_the_same_records_however_they_are_saved(name):
    report = mask({name: SAME[name]})
    assert personal(report) == {"surname": "LAST_NAME", "email": "EMAIL"}
    assert report["datasets"][0]["rows"] == len(PEOPLE)
    assert not leaks()
    for folder in ("in", "out"):
        catalog_pipeline.convert(f"{folder}/{name}", f"{folder}.parquet")
    original, copy = (pq.read_table(f"{folder}.parquet").to_pylist() for folder in ("in", "out"))
    assert original == PEOPLE
    assert [(each["seat"], each["plan"]) for each in copy] == [(row[0], row[3]) for row in ROWS]


def test_each_file_has_its_own_order_of_columns():
    days = {"a_1.json": dump([HEADER, *ROWS]), "a_2.json": dump([row[::-1] for row in [HEADER, *ROWS]])}
    assert personal(mask(days)) == {"surname": "LAST_NAME", "email": "EMAIL"}
    assert not leaks()


def test_a_first_row_that_is_a_person_is_no_header():
    report = mask({"a.json": FRAME.to_json(orient="values")})
    assert personal(report)["column3"] == "EMAIL"
    assert report["datasets"][0]["rows"] == len(PEOPLE)
    assert "Brandl" not in list(fields(report["datasets"][0]))


PAIRS = [{"attributes": [{"Name": k, "Value": str(v)} for k, v in each.items()]} for each in PEOPLE]


@pytest.mark.parametrize(
    ("name", "content", "parent"),
    [
        ("a.xml", xml('<field name="{}">{}</field>'), "field"),
        ("a.xml", xml('<Property Name="{}" Type="String">{}</Property>'), "Property"),
        ("a.xml", xml('<add key="{}" value="{}"/>'), "add.@value"),
        ("a.xml", xml("<pair><name>{}</name><value>{}</value></pair>"), "pair.value"),
        ("a.json", dump(PAIRS), "attributes.Value"),
    ],
    ids=["text", "typed", "attribute", "children", "json"],
)
def test_a_label_names_its_value(name, content, parent):
    assert personal(mask({name: content})) == {f"{parent}.surname": "LAST_NAME", f"{parent}.email": "EMAIL"}
    assert not leaks()
    copy = Path("out", name).read_text()
    assert [copy.count(text) for text in ("surname", "email", "plus", "früh")] == [3, 3, 2, 1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", dump([{"scores": [{"name": row[1], "value": 3} for row in ROWS]}] * 3)),
        (
            "a.xml",
            "<games>"
            + '<game><score name="Brandl">3</score><score name="Okonkwo">4</score></game>' * 3
            + "</games>",
        ),
    ],
    ids=["json", "xml"],
)
def test_a_person_is_no_label(name, content):
    assert not any("Brandl" in path for path in fields(mask({name: content})["datasets"][0]))


@pytest.mark.parametrize(
    "document",
    [
        {"ubrandl": PEOPLE[0], "iokonkwo": PEOPLE[1]},
        {"team": "a", "logins": {"ubrandl": {"visits": 1}, "ivo.okonkwo": {"visits": 2}}},
        {"members": {"ubrandl": ["read"], "iokonkwo": ["write"]}},
        json.loads(FRAME.set_index("surname").to_json()),
    ],
    ids=["records", "named", "lists", "pandas"],
)
def test_people_as_keys_are_masked_and_are_no_fields(document):
    report = mask({"a.json": dump(document)})
    assert "brandl" not in json.dumps(report).lower()
    assert not leaks()


def test_everyday_words_as_keys_are_no_logins():
    text = dump({"accounts": {"checking": {"balance": 1}, "savings": {"balance": 2}}})
    assert (personal(mask({"a.json": text})), Path("out/a.json").read_text()) == ({}, text)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", dump(PEOPLE)[:-1] + ",]", "a comma before a closing bracket"),
        ("a.json", "// export\n" + dump(PEOPLE), "a comment"),
        ("a.json", f"```json\n{dump(PEOPLE)}\n```", "Markdown"),
        ("a.json", repr(PEOPLE), "single quotes"),
        ("a.json", "".join(LINES).replace("\n", ",\n"), "commas between records"),
        ("a.json", dump(PEOPLE).encode("cp1252"), "save the file as UTF-8"),
        ("a.xml", xml(ELEMENTS).encode("cp1252"), "must name its encoding"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_is_not_valid_is_refused_with_its_cause(name, content, cause):
    (problem,) = mask({name: content})["problems"]
    assert cause in problem["message"]
    with pytest.raises(catalog_pipeline.InputError, match=cause):
        catalog_pipeline.convert(f"in/{name}", "a.csv")


def test_a_spreadsheet_is_not_masked_as_one_column():
    sheet = "<Worksheet><Table><Row><Cell><Data>Brandl</Data></Cell></Row></Table></Worksheet>"
    book = f'<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">{sheet}</Workbook>'
    (problem,) = mask({"a.xml": book})["problems"]
    assert "save each sheet as CSV" in problem["message"]
    assert not leaks()


def test_the_first_records_after_an_empty_export_are_no_new_fields(project):
    project.crawl({"users_1.json": dump({"page": 1, "users": []})})
    write(project.input, {"users_2.json": dump({"page": 1, "users": PEOPLE})})
    project.crawl()
    assert project.field("users", "email").pii
    assert not project.field("users", "plan").get("new")
