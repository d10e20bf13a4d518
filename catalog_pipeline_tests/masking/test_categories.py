"""A category is drawn by the person, from its column's own values."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from faker.providers.person.en_US import Provider as Names

from catalog_pipeline_tests.support import mask, places_holding, rows

MEN, WOMEN = set(Names.first_names_male), set(Names.first_names_female)
FAITHS = ["Catholic"] * 6 + ["Muslim"] * 3 + ["None"]


def table(records):
    text = io.StringIO()
    csv.writer(text).writerows([list(records[0]), *(record.values() for record in records)])
    return text.getvalue()


def patients(count, **columns):
    """Each column is a list that is gone through again and again."""
    return [
        {"email": f"p{n}@post.test"} | {name: values[n % len(values)] for name, values in columns.items()}
        for n in range(count)
    ]


def masked(records, column, name="a.csv"):
    mask({name: table(records)})
    return [row[column] for row in rows(f"out/{name}")]


def test_values_keep_their_shares_and_tell_nothing_of_the_originals():
    records = patients(3000, religion=FAITHS)
    drawn = masked(records, "religion")
    for original in set(FAITHS):
        own = [new for record, new in zip(records, drawn, strict=True) if record["religion"] == original]
        shares = {value: count / len(own) for value, count in Counter(own).items()}
        assert shares == pytest.approx({"Catholic": 0.6, "Muslim": 0.3, "None": 0.1}, abs=0.08)


def test_a_person_draws_the_same_whatever_their_value_and_wherever_they_stand():
    records = patients(200, religion=FAITHS)
    others = patients(200, religion=FAITHS[::-1])[::-1]
    assert masked(records, "religion") == masked(others, "religion", "b.csv")[::-1]


def test_tables_that_share_only_a_key_of_people_agree():
    people = [{"patient_id": n} | record for n, record in enumerate(patients(100, religion=FAITHS))]
    visits = [{"visit_id": n, "patient_id": n % 100, "religion": FAITHS[n % 10]} for n in range(300)]
    assert masked(people, "religion") * 3 == masked(visits, "religion", "visits.csv")


def test_a_value_that_few_people_have_is_never_drawn_however_many_rows_they_fill():
    rare = [{"email": f"rare{n % 2}@post.test", "diagnosis": "Huntington's"} for n in range(200)]
    drawn = masked(patients(100, diagnosis=["asthma", "gout"]) + rare, "diagnosis")
    assert set(drawn) == {"asthma", "gout"}
    assert not places_holding("Huntington", "out")


def test_a_file_too_small_to_hide_in_is_redacted():
    drawn = masked(patients(3, diagnosis=["bronchitis", "hepatitis", "psoriasis"]), "diagnosis")
    assert drawn == ["X"] * 3


@pytest.mark.parametrize("text", ["ask ivo.zwetschke@post.test", "gout, told husband Tom Becker"])
def test_a_value_that_holds_a_person_is_never_drawn(text):
    drawn = masked(patients(40, diagnosis=["asthma", text]), "diagnosis")
    assert set(drawn) == {"asthma"}


def test_blanks_stay_and_are_not_drawn():
    records = patients(60, religion=["Jain", "", "Sikh", "N/A"])
    drawn = masked(records, "religion")
    assert (set(drawn[1::4]), set(drawn[3::4]), set(drawn[::2])) == ({""}, {"N/A"}, {"Jain", "Sikh"})


def test_records_that_name_nobody_draw_each_for_themselves():
    drawn = masked([{"ethnicity": ["asian", "black", "white"][n % 3]} for n in range(600)], "ethnicity")
    assert all(150 < count < 250 for count in Counter(drawn).values())


def test_an_address_that_many_share_is_not_taken_for_the_person():
    records = [
        {"email": "desk@clinic.test", "ssn": f"219-09-{1000 + n}", "religion": FAITHS[n % 10]}
        for n in range(200)
    ]
    assert set(masked(records, "religion")) == set(FAITHS)


def test_one_persons_different_diagnoses_draw_apart():
    rng, names = random.Random(1), [f"J{n}.9" for n in range(20, 40)]
    records = [{"patient_id": n, "diagnosis": name} for n in range(100) for name in rng.sample(names, 4)]
    by_person = defaultdict(set)
    for record, new in zip(records, masked(records, "diagnosis"), strict=True):
        by_person[record["patient_id"]].add(new)
    assert sum(map(len, by_person.values())) > 340


def test_a_list_gets_no_value_twice():
    rng, names = random.Random(1), ["nuts", "latex", "pollen", "eggs", "mould", "soy"]
    records = [{"email": f"p{n}@post.test", "allergies": rng.sample(names, 3)} for n in range(80)]
    mask({"a.json": json.dumps(records)})
    lists = [record["allergies"] for record in json.loads(Path("out/a.json").read_text())]
    assert all(len({*each} & {*names}) == 3 for each in lists)
    assert sum({*new} == {*old["allergies"]} for old, new in zip(records, lists, strict=True)) < 15


def test_a_list_that_is_longer_than_the_common_values_takes_others_from_its_schema():
    names = ["nuts", "latex", "pollen", "eggs"]
    allergies = {"type": "array", "uniqueItems": True, "items": {"enum": names}}
    schema = {"type": "object", "properties": {"email": {"type": "string"}, "allergies": allergies}}
    records = patients(10, allergies=[names[:3]] + [["nuts"]] * 9)
    mask({"a.jsonl": "\n".join(map(json.dumps, records)), "a.schema.json": json.dumps(schema)})
    first, *rest = (json.loads(line)["allergies"] for line in Path("out/a.jsonl").read_text().splitlines())
    assert (len({*first} & {*names}), rest) == (3, [["nuts"]] * 9)


def people(count, genders, titles):
    names = sorted(MEN - WOMEN), sorted(WOMEN - MEN)
    return [
        {"salutation": titles[n % len(titles)], "first_name": names[n % 2][n], "sex": genders[n % 2]}
        for n in range(count)
    ]


@pytest.mark.parametrize(
    "genders", [("M", "F"), ("male", "female"), ("1", "2"), ("H", "M"), ("1", "0"), ("0", "1"), ("男", "女")]
)
def test_gender_and_title_follow_the_masked_first_name(genders):
    mask({"a.csv": table(people(120, genders, ["Mr.", "Mrs.", "Mr.", "Miss", "Dr.", "Dr."]))})
    copies = rows("out/a.csv")
    for names, gender, titles in (
        (MEN - WOMEN, genders[0], {"Mr.", "Dr."}),
        (WOMEN - MEN, genders[1], {"Mrs.", "Miss", "Dr."}),
    ):
        own = [row for row in copies if row["first_name"] in names]
        assert ({row["sex"] for row in own}, {row["salutation"] for row in own}) == ({gender}, titles)


def test_without_a_name_the_title_and_the_gender_agree():
    mask({"a.csv": table(patients(80, anrede=["Herr", "Frau"], geschlecht=["m", "w"]))})
    assert {(row["anrede"], row["geschlecht"]) for row in rows("out/a.csv")} == {("Herr", "m"), ("Frau", "w")}


def test_each_of_a_records_people_has_the_gender_of_their_own_name():
    crowd = people(200, ("M", "F"), [""])
    records = [
        {
            "name": {"first_name": own["first_name"]},
            "gender": own["sex"],
            "spouse_first_name": crowd[n + 41]["first_name"],
            "spouse_gender": crowd[n + 41]["sex"],
            "children": [
                {"first_name": each["first_name"], "gender": each["sex"]} for each in crowd[n + 90 :][:2]
            ],
        }
        for n, own in enumerate(crowd[:40])
    ]
    mask({"a.json": json.dumps(records)})
    pairs = [
        pair
        for each in json.loads(Path("out/a.json").read_text())
        for pair in (
            (each["name"]["first_name"], each["gender"]),
            (each["spouse_first_name"], each["spouse_gender"]),
            *((child["first_name"], child["gender"]) for child in each["children"]),
        )
    ]
    assert {gender for name, gender in pairs if name in MEN - WOMEN} == {"M"}
    assert {gender for name, gender in pairs if name in WOMEN - MEN} == {"F"}


def test_enums_flags_and_codes_of_typed_formats_are_drawn_too():
    enum = {"type": "enum", "name": "Faith", "symbols": ["JAIN", "SIKH", "UNUSED"]}
    types = {"email": "string", "religion": enum, "has_disability": "boolean", "ethnicity": "int"}
    schema = {"type": "record", "name": "P", "fields": [{"name": k, "type": v} for k, v in types.items()]}
    records = patients(90, religion=["JAIN", "SIKH"], has_disability=[True, False], ethnicity=[3, 7])
    avro, parquet = io.BytesIO(), io.BytesIO()
    fastavro.writer(avro, schema, records)
    pq.write_table(pa.Table.from_pylist(records), parquet)
    mask({"a.avro": avro.getvalue(), "b.parquet": parquet.getvalue()})
    copies = list(fastavro.reader(io.BytesIO(Path("out/a.avro").read_bytes())))
    assert copies == pq.read_table("out/b.parquet").to_pylist()
    for name in ("religion", "has_disability", "ethnicity"):
        assert len({(old[name], new[name]) for old, new in zip(records, copies, strict=True)}) == 4
        assert {new[name] for new in copies} == {old[name] for old in records}
