"""Values are judged and masked by the label in their own row."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline_tests.support import fields, mask, rows, scan

STREETS = [f"{12 + n} Vodzell Lane" for n in range(8)]
SURNAMES = [f"Zorvath{letter}" for letter in "aeiouyxz"]
BORN = [f"199{n}-03-1{n}" for n in range(8)]
THEMES = ["dark", "light"] * 4
META = [
    (label, values[n])
    for n in range(8)
    for label, values in {"last_name": SURNAMES, "theme": THEMES, "dob": BORN}.items()
]


def table(header, records):
    text = io.StringIO()
    csv.writer(text).writerows([header, *records])
    return text.getvalue()


def kinds(files):
    (dataset,) = scan(files)["datasets"]
    return {path: field["classification"] for path, field in fields(dataset).items() if field["pii"]}


def assert_masked_by_label(copied, pairs=META, harmless=("theme",)):
    assert [label for label, _ in copied] == [label for label, _ in pairs]
    for (label, new), (_, old) in zip(copied, pairs, strict=True):
        assert (new == old) == (label in harmless), label


def masked_pairs(header, pairs):
    mask({"a.csv": table(header, pairs)})
    return [tuple(row.values()) for row in rows("out/a.csv")]


@pytest.mark.parametrize(
    "header", [("meta_key", "meta_value"), ("Merkmal", "Wert"), ("x1", "respuesta"), ("x1", "x2")]
)
def test_each_value_is_masked_by_its_label(header):
    assert_masked_by_label(masked_pairs(header, META))


def test_each_label_is_a_field_with_the_masks_of_a_column():
    files = {"a.csv": table(["key", "value"], META)}
    assert kinds(files) == {
        "value.last_name": "LAST_NAME",
        "value.dob": "DATE_OF_BIRTH",
        "value.#other": "FREE_TEXT",
    }
    mask(files | {"b.csv": table(["last_name"], [[name] for name in SURNAMES])})
    assert [row["value"] for row in rows("out/a.csv")[::3]] == [row["last_name"] for row in rows("out/b.csv")]


@pytest.mark.parametrize(
    ("questions", "street"),
    [
        (
            ["What address do you live at?", "Please enter your date of birth", "Which theme?"],
            "{} Vodzell Lane",
        ),
        (["Wo wohnen Sie?", "Wann sind Sie geboren?", "Wie oft trainieren Sie?"], "Am Vodzell {}"),
        (["Où habitez-vous ?", "Votre date de naissance", "Combien de fois venez-vous ?"], "{} rue Vodzell"),
        (["¿Dónde vive?", "¿Cuándo nació?", "¿Con qué frecuencia entrena?"], "Calle Vodzell {}"),
    ],
    ids=["en", "de", "fr", "es"],
)
def test_questions_label_their_answers(questions, street):
    pairs = [
        pair
        for n in range(8)
        for pair in zip(questions, (street.format(n + 3), BORN[n], THEMES[n]), strict=True)
    ]
    assert_masked_by_label(masked_pairs(["description", "value"], pairs), pairs, questions[2:])


def test_codes_that_say_nothing_are_judged_by_their_values():
    pairs = [pair for n in range(8) for pair in (("56799-0", STREETS[n]), ("8302-2", f"17{n}.5"))]
    assert_masked_by_label(masked_pairs(["code", "value"], pairs), pairs, ["8302-2"])


def test_the_labels_are_told_from_the_other_columns():
    records = [(f"{n // 3}cc4-ad12-90fe-77a1-5502", "survey", *pair) for n, pair in enumerate(META)]
    mask({"a.csv": table(["PATIENT", "CATEGORY", "DESCRIPTION", "VALUE"], records)})
    assert_masked_by_label([(row["DESCRIPTION"], row["VALUE"]) for row in rows("out/a.csv")])


@pytest.mark.parametrize("label", ["Geburtsdatum des Kindes", "Doğum tarihiniz", "Kada ste se rodili?"])
def test_a_label_that_would_not_do_as_a_header(label):
    pairs = [pair for n in range(8) for pair in ((label, f"{1975 + 4 * n}-03-14"), ("theme", THEMES[n]))]
    assert_masked_by_label(masked_pairs(["key", "value"], pairs), pairs)


def test_a_change_log_is_opened_on_both_sides():
    mask({"a.csv": table(["field", "old_value", "new_value"], [(*pair, pair[1]) for pair in META])})
    for side in ("old_value", "new_value"):
        assert_masked_by_label([(row["field"], row[side]) for row in rows("out/a.csv")])


def test_lists_of_names_and_values_pair_within_their_items():
    items = [{"frage": label, "antwort": value} for label, value in META]
    records = [{"attrs": [{"frage": "theme"}, *items[at : at + 3]]} for at in range(0, len(items), 3)]
    records.append({"attrs": [{"frage": "theme"}, {"antwort": "Quenzith"}, {"frage": "theme"}]})
    mask({"a.jsonl": "\n".join(map(json.dumps, records))})
    *copied, last = [json.loads(line)["attrs"] for line in Path("out/a.jsonl").read_text().splitlines()]
    assert_masked_by_label([(item["frage"], item["antwort"]) for attrs in copied for item in attrs[1:]])
    assert last[1]["antwort"] != "Quenzith"


def test_a_label_may_lie_in_a_list_beside_its_value():
    records = [{"code": {"coding": [{"display": label}]}, "valueString": value} for label, value in META]
    records.append({"code": {"coding": [{"display": "theme"}]}, "valueInteger": 4})
    mask({"a.jsonl": "\n".join(map(json.dumps, records))})
    *copied, _ = map(json.loads, Path("out/a.jsonl").read_text().splitlines())
    assert_masked_by_label([(each["code"]["coding"][0]["display"], each["valueString"]) for each in copied])


def test_an_attribute_labels_its_element():
    elements = [f'<field question="{label}">{value}</field>' for label, value in META]
    records = "".join(f"<row>{''.join(elements[at : at + 3])}</row>" for at in range(0, len(elements), 3))
    mask({"a.xml": f"<rows>{records}</rows>"})
    copied = ElementTree.parse("out/a.xml").iter("field")
    assert_masked_by_label([(element.get("question"), element.text) for element in copied])


def test_pairs_inside_json_cells():
    cells = [
        [n, json.dumps({"meta_key": label, "meta_value": value})] for n, (label, value) in enumerate(META)
    ]
    mask({"a.csv": table(["n", "payload"], cells)})
    assert_masked_by_label([tuple(json.loads(row["payload"]).values()) for row in rows("out/a.csv")])


def test_plain_values_among_documents_stay_open_beside_a_table_of_the_same_people():
    names = [f"Zorvath{first}{second}" for first in "aeiou" for second in "klmnprst"]
    harmless = [("rich_editing", "true"), ("roles", 'a:1:{s:6:"editor";b:1;}')]
    pairs = [pair for name in names for pair in (("last_name", name), *harmless)]
    people = table(["last_name"], [[name] for name in names])
    mask({"a.csv": table(["meta_key", "meta_value"], pairs), "people.csv": people})
    copied = [tuple(row.values()) for row in rows("out/a.csv")]
    assert_masked_by_label(copied, pairs, dict(harmless))


def test_a_typed_column_keeps_its_type():
    pairs = [pair for n in range(8) for pair in (("salary", 51_234 + 977 * n), ("visits", n))]
    stream = io.BytesIO()
    pq.write_table(pa.table(list(zip(*pairs, strict=True)), names=["key", "value"]), stream)
    mask({"a.parquet": stream.getvalue()})
    copied = [tuple(row.values()) for row in pq.read_table("out/a.parquet").to_pylist()]
    assert_masked_by_label(copied, pairs, ["visits"])


@pytest.mark.parametrize(
    "label", ["Locker of Quenzith", "una@example.org", "Una Brandl", "card_4111111111111111", "#text"]
)
def test_a_label_that_may_be_personal_names_no_field(label):
    files = {"a.csv": table(["key", "value"], [*META, (label, "Vodzell")])}
    (dataset,) = scan(files)["datasets"]
    assert sorted(fields(dataset)) == [
        "key",
        "value",
        *(f"value.{n}" for n in ("#other", "dob", "last_name", "theme")),
    ]
    mask(files)
    assert rows("out/a.csv")[-1]["value"] != "Vodzell"


def test_the_number_of_fields_is_bounded():
    pairs = [*META, *((f"step_{n}", "done") for n in range(900))]
    (dataset,) = scan({"a.csv": table(["key", "value"], pairs)})["datasets"]
    assert len(fields(dataset)) == 504
    assert fields(dataset)["value.dob"]["pii"]


@pytest.mark.parametrize("early", [META, [("theme", "dark")]], ids=["opened", "closed"])
@pytest.mark.parametrize("header", [("key", "value"), ("description", "answer")])
def test_a_label_past_the_sample_does_not_leak(project, header, early):
    project.configure({"sample_rows": 100})
    project.write({"a.csv": table(header, [*early * (240 // len(early)), ("password", "correcthorse")])})
    project.run()
    label, value = rows(project.masked / "a.csv")[-1].values()
    assert label == "password"
    assert value != "correcthorse"


def test_a_list_of_plugins_needs_no_new_entry(project):
    project.configure(plugins=["classification", "pii"])
    project.write({"a.csv": table(["key", "value"], META)})
    project.run()
    assert_masked_by_label([tuple(row.values()) for row in rows(project.masked / "a.csv")])


@pytest.mark.parametrize(
    ("header", "records"),
    [
        (["metric", "value"], [(name, f"{n}.5") for n in range(9) for name in ("load", "heat")]),
        (["type", "value"], [("email", "1200"), ("phone", "4500"), ("web", "77")]),
        (["key", "text"], [("label.password", "Password"), ("label.first_name", "First name")]),
        (["channel", "ref"], [(name, f"{n}4455667") for n in range(9) for name in ("phone", "web")]),
        (
            ["type", "value"],
            [(name, f"{name}{n}@example.org") for n in range(9) for name in ("home", "work")],
        ),
    ],
)
def test_a_column_of_one_kind_stays_closed(header, records):
    (dataset,) = scan({"a.csv": table(header, records)})["datasets"]
    assert list(fields(dataset)) == header
    assert fields(dataset)[header[1]]["classification"] != "FREE_TEXT"


@pytest.mark.parametrize("label", ["Personne à prévenir", "Kto odbierze dziecko", "x_17"])
def test_people_are_found_under_a_label_that_says_nothing(label):
    people = ["Odile Tanguy", "Marcel Pichon", "Yves Loisel"]
    pairs = [pair for n in range(9) for pair in ((label, people[n % 3]), ("Satisfaction", "Très bien"))]
    assert_masked_by_label(masked_pairs(["question", "réponse"], pairs), pairs, ["Satisfaction"])


def test_the_senders_and_recipients_of_mails_are_no_change_log():
    people = ["Susan K Scott", "Kenneth K Lay", "Eric K Bass", "Marta K Kowalska", "John K Whitaker"]
    records = [
        (f"zorv{'aeiou'[n]}.pst", f"u{n}@example.org", f"u{count}@example.org", people[n])
        for n, rows_of_box in enumerate([9, 8, 7, 6, 2])
        for count in range(rows_of_box)
    ]
    found = kinds({"a.csv": table(["X-FileName", "From", "To", "X-From"], records)})
    assert found == {"From": "EMAIL", "To": "EMAIL", "X-From": "FULL_NAME"}


def test_a_brand_is_no_person_under_its_label():
    pairs = [*META, *[("brand", name) for name in ("Marta Kowalska", "Marcel Pichon")] * 3]
    assert_masked_by_label(masked_pairs(["key", "value"], pairs), pairs, ["theme", "brand"])


SETTINGS = {
    "minpasswordlength": "8",
    "emailchangeconfirmation": "1",
    "fullnamedisplay": "language",
    "blogname": "Allotment 27 News",
    "zorvcommerce_calc_taxes": "no",
    "zorvcommerce_updates": "enabled",
    "zorvcommerce_timeout": "7200",
    "ZVLANG": "de_DE",
}


def test_the_harmless_values_of_rare_labels_stay():
    personal = {"supportemail": "una@example.org", "zorvcommerce_by": "Quenzith", "zorv_ref": "48151623"}
    pairs = [*SETTINGS.items(), *personal.items()]
    assert_masked_by_label(masked_pairs(["name", "value"], pairs), pairs, SETTINGS)
    (dataset,) = scan({"a.csv": table(["name", "value"], pairs)})["datasets"]
    assert "value.#plain" in fields(dataset)
    assert not any("zorv" in path for path in fields(dataset))


def test_a_new_label_decides_whether_a_plain_value_stays(project):
    harmless = {"retries": "3", "newsletter": "true", "sort_order": "default"}
    personal = {"Alter": "34", "cvv": "123", "password": "default", "Age of the child": "7"}
    pairs = [*META * 10, *harmless.items(), *personal.items()]
    project.configure({"sample_rows": 100}, masking={"new_fields": "trust"})
    project.write({"a.csv": table(["key", "value"], pairs)})
    project.run()
    copied = [tuple(row.values()) for row in rows(project.masked / "a.csv")]
    assert_masked_by_label(copied, pairs, ["theme", *harmless])


def test_harmless_settings_stay_as_they_are():
    pairs = [("email", "true"), ("password", "false"), ("theme", "dark")]
    assert masked_pairs(["setting", "value"], pairs) == pairs
