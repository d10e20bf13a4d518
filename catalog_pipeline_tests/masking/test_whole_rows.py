"""Masks meet what spans several rows or fields: foreign keys, keys of several fields and conditions."""

import json
import random
import re
from pathlib import Path

import jsonschema
import pytest
from lxml import etree

from catalog_pipeline.masking import recent_draws
from catalog_pipeline_tests.masking.test_categories import MEN, WOMEN, masked, patients, people, table
from catalog_pipeline_tests.support import mask, rows, write

CODES = [f"{letter}{n}.{m}" for letter in "EIJK" for n in range(10, 20) for m in range(3)]
ILLNESSES = ["Asthma", "Diabetes", "Gout", "Migraine", "Arthritis"]


def lines(name):
    return [json.loads(line) for line in Path("out", name).read_text().splitlines()]


def with_schema(records, schema):
    return {"a.jsonl": "\n".join(map(json.dumps, records)), "a.schema.json": json.dumps(schema)}


def test_a_quoted_element_is_one_category_and_its_quotes_tell_nothing():
    rng, elements = random.Random(1), ["nuts", "latex", '"bee stings"', '"milk, cow"', "soy;tofu"]
    cells = ["{" + ",".join(rng.sample(elements, 2)) + "}" for _ in range(60)]
    drawn = masked(patients(60, allergies=cells), "allergies")
    assert set(drawn) <= {f"{{{a},{b}}}" for a in elements for b in elements if a != b}


def test_rare_codes_are_drawn_from_their_lookup_table_and_follow_its_changes():
    def run(codes):
        lookup = [{"code": code, "label": f"Group {n}"} for n, code in enumerate(codes)]
        write("in", {"icd.csv": table(lookup)})
        assert not mask({})["problems"]
        return {row["diagnosis_code"] for row in rows("out/cases.csv")}

    declared = "{path: in, datasets: {cases: {references: {diagnosis_code: icd.code}}}}"
    Path("catalog.yaml").write_text(f"sources: {{clinic: {declared}}}")
    write("in", {"cases.csv": table(patients(60, diagnosis_code=CODES[:30]))})
    drawn = run(CODES)
    assert drawn <= {*CODES}
    assert len(drawn - {*CODES[:30]}) > 20
    assert run(CODES[:60]) <= {*CODES[:60]}


def test_a_small_table_draws_its_ids_from_a_lookup_table_and_warns_of_a_placeholder():
    names = ["White", "Black", "Asian", "Hispanic", "Other"]
    lookup = [{"ethnicity_id": n, "ethnicity": name} for n, name in enumerate(names, 1)]
    records = patients(5, ethnicity_id=[1, 2, 3, 4], religion=["Jain", "Sikh", "Druze"])
    outcome = mask({"ethnicities.csv": table(lookup), "staff.csv": table(records)})
    assert {row["ethnicity_id"] for row in rows("out/staff.csv")} <= {*"12345"}
    [warning] = [each["message"] for each in outcome["warnings"]]
    assert re.match("religion: redacted, .*`enum`.*`references`", warning)


def test_a_measure_gets_readings_from_its_middle_range_in_its_own_spelling():
    bmi = ["9.5", "61.3", *(f"{19 + n * 0.3:.1f}" for n in range(38))]
    pressure = ["88/55", *(f"{100 + n}/{60 + n}" for n in range(39))]
    records = patients(40, bmi=bmi, blood_pressure=pressure)
    mask({"a.csv": table(records)})
    short, *copies = rows("out/a.csv")
    assert re.fullmatch(r"2\d \d\d/\d\d", f"{short['bmi']} {short['blood_pressure']}")
    assert all(re.fullmatch(r"2[1-7]\.\d", row["bmi"]) for row in copies)
    assert all(re.fullmatch(r"1[0-2]\d/[6-8]\d", row["blood_pressure"]) for row in copies)
    assert len({row["bmi"] for row in copies}) > 20


def test_the_readings_of_a_few_people_give_no_range():
    records = [{"patient_id": n % 3, "bmi": f"{20 + n / 10:.1f}"} for n in range(40)]
    assert {float(each) for each in masked(records, "bmi")} == {0}


@pytest.mark.parametrize("step", [1, 20])
def test_a_key_of_a_person_and_a_category_stays_unique(step):
    pairs = [(n, ILLNESSES[n % 5]) for n in range(1000)]
    pairs += [(n, ILLNESSES[(n + 1) % 5]) for n in range(0, 1000, step)]
    records = [{"patient_id": person, "diagnosis": name} for person, name in pairs + pairs[:50]]
    drawn = [*zip((each["patient_id"] for each in records), masked(records, "diagnosis"), strict=True)]
    assert (len({*drawn}), drawn[-50:]) == (len(pairs), drawn[:50])


def test_draws_stay_apart_after_the_oldest_are_forgotten(monkeypatch):
    monkeypatch.setattr(recent_draws, "_REMEMBERED", 10)
    records = [{"patient_id": n, "diagnosis": name} for n in range(40) for name in ILLNESSES]
    drawn = masked(records, "diagnosis")
    assert all({*drawn[n : n + 5]} == {*ILLNESSES} for n in range(0, 200, 5))


PREGNANCY = {
    "if": {"properties": {"gender": {"const": "M"}}},
    "then": {"properties": {"pregnant": {"const": False}}},
}
GUARDIAN = {"if": {"$ref": "#/$defs/child"}, "then": {"required": ["guardian"]}}
CHILD = {"child": {"properties": {"age": {"maximum": 15}}}}


def test_masks_are_drawn_again_where_they_break_a_condition():
    schema = {
        "type": "object",
        "properties": {"age": {"type": "integer"}},
        "allOf": [PREGNANCY, GUARDIAN],
        "$defs": CHILD,
    }
    records = patients(200, gender="MFF", pregnant=[False, True, False], age=range(10, 20))
    records = [each | ({"guardian": "yes"} if each["age"] < 16 else {}) for each in records]
    assert not mask(with_schema(records, schema))["problems"]
    copies = lines("a.jsonl")
    for copy in copies:
        jsonschema.validate(copy, schema)
    for name in ("gender", "age"):
        assert sum(old[name] != new[name] for old, new in zip(records, copies, strict=True)) > 40


def test_a_condition_that_no_mask_meets_names_the_masked_fields():
    listed = {"if": {"required": ["vip"]}, "then": {"properties": {"last_name": {"pattern": "^Zwetschke$"}}}}
    schema = {"type": "object", "properties": {"email": {"type": "string"}}, **listed}
    [problem] = mask(with_schema(patients(5, vip=[True], last_name=["Zwetschke"]), schema))["problems"]
    assert problem["message"].startswith("no masks of last_name meet the schema's condition")


def test_a_rare_gender_is_written_beside_its_names():
    records = people(60, ("F", "F"), ["Dr."])
    records[0]["sex"] = "M"
    mask({"a.csv": table(records)})
    for names, gender in ((MEN - WOMEN, "M"), (WOMEN - MEN, "F")):
        assert {row["sex"] for row in rows("out/a.csv") if row["first_name"] in names} == {gender}


def test_a_title_follows_a_nested_name_and_not_that_of_a_child():
    crowd = people(120, "MF", ["Mr", "Ms"])
    records = [
        {
            "title": own["salutation"],
            "person": {"name": {"given": own["first_name"]}},
            "children": [{"first_name": child["first_name"]}],
        }
        for own, child in zip(crowd[:60], crowd[60:], strict=True)
    ]
    mask({"a.jsonl": "\n".join(map(json.dumps, records))})
    for names, title in ((MEN - WOMEN, "Mr"), (WOMEN - MEN, "Ms")):
        assert {each["title"] for each in lines("a.jsonl") if each["person"]["name"]["given"] in names} == {
            title
        }


XSD = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="staff"><xs:complexType>
<xs:sequence><xs:element name="person" maxOccurs="unbounded"><xs:complexType>
<xs:attribute name="first_name" type="xs:string"/><xs:attribute name="desk" type="xs:int"/>
</xs:complexType></xs:element></xs:sequence></xs:complexType>
<xs:unique name="u"><xs:selector xpath="person"/><xs:field xpath="@first_name"/><xs:field xpath="@desk"/>
</xs:unique></xs:element></xs:schema>"""


@pytest.mark.parametrize(("desks", "are_believable"), [(200, True), (1, False)])
def test_a_key_of_several_fields_has_believable_masks_while_they_keep_it_unique(desks, are_believable):
    staff = (f'<person first_name="{name}" desk="{n % desks}"/>' for n, name in enumerate(sorted(MEN)[:200]))
    assert not mask({"a.xml": f"<staff>{''.join(staff)}</staff>", "a.xsd": XSD})["problems"]
    copy = etree.parse("out/a.xml")
    etree.XMLSchema(etree.fromstring(XSD)).assertValid(copy)
    assert (sum(name in MEN | WOMEN for name in copy.xpath("//@first_name")) > 100) == are_believable
