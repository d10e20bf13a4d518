"""Keys get one mask at both ends, which keeps their values apart. Other names stay believable."""

import csv
import io
import json
import random
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from faker.providers.person.en_US import Provider as Names
from lxml import etree

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.support import fields, mask, rows, scan

FIRST, LAST = sorted(Names.first_names), sorted(Names.last_names)
NAMES = [f"{FIRST[n * 7 % len(FIRST)]} {LAST[n * 3]}" for n in range(200)]
CITIES = ["Graz", "Ulm", "Lyon", "Linz", "Bern"]


def table(**columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def column(file, name, folder="out"):
    return [row[name] for row in rows(Path(folder, file))]


def configure(**datasets):
    Path("catalog.yaml").write_text(
        yaml.safe_dump({"sources": {"own": {"path": "in", "datasets": datasets}}})
    )


def keys_in(report):
    return {
        f"{dataset['name']}.{path}"
        for dataset in report["datasets"]
        for path, field in fields(dataset).items()
        if field["properties"].get("one_to_one")
    }


def assert_apart(before, after):
    assert len(set(after)) == len(before)
    assert all(old != new and len(new) <= len(old) for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize(("parent", "child"), [("passport", "x"), ("x", "passport"), ("phone", "ssn")])
def test_declared_ends_get_one_mask_whichever_is_personal(parent, child):
    keys = [str(212_555_010 + n * 37) for n in range(6)]
    configure(prizes={"references": {child: f"holders.{parent}"}})
    mask({"holders.csv": table(**{parent: keys}), "prizes.csv": table(**{child: keys[:2] * 2})})
    assert_apart(keys, column("holders.csv", parent))
    assert column("prizes.csv", child) == column("holders.csv", parent)[:2] * 2


def test_chains_and_self_references_are_one_group(project):
    declared = {
        "staff": {"references": {"boss": "staff.who"}},
        "desks": {"references": {"at": "main/staff.csv.who"}},
        "lamps": {"references": {"owner.full_name": "desks.at"}},
    }
    project.configure({"datasets": declared})
    names = NAMES[:4]
    files = {
        "staff.csv": table(who=names, boss=["", *names[:3]]),
        "desks.csv": table(at=names[:2]),
        "lamps.jsonl": json.dumps({"owner": {"full_name": names[1]}}),
    }
    assert project.run(files)["problems"] == []
    masked = column("staff.csv", "who", project.masked)
    assert_apart(names, masked)
    assert column("staff.csv", "boss", project.masked) == ["", *masked[:3]]
    assert column("desks.csv", "at", project.masked) == masked[:2]
    assert json.loads((project.masked / "lamps.jsonl").read_text())["owner"]["full_name"] == masked[1]


def test_a_declared_key_holds_while_its_file_is_away_and_ends_with_its_declaration(project):
    project.configure({"datasets": {"prizes": {"references": {"x": "holders.passport"}}}})
    project.run({"holders.csv": "passport\nC10000019\nC10000056\n", "prizes.csv": "x\nC10000019\n"})
    masked = column("holders.csv", "passport", project.masked)
    (project.input / "holders.csv").unlink()
    project.run({"prizes.csv": "x\nC10000056\n"})
    assert column("prizes.csv", "x", project.masked) == masked[1:]
    assert project.crawl()["new_versions"] == 0
    project.configure()
    project.crawl()
    assert not project.field("prizes", "x").get("references")


@pytest.mark.parametrize(
    ("references", "message"),
    [
        (
            {"x": "holder.passport"},
            "no dataset 'holder'; did you mean 'holders'. choose from: holders, prizes",
        ),
        ({"x": "holders.pass"}, "no field of holders called 'pass'.*choose from: passport, seat"),
        ({"y": "holders.passport"}, "prizes.references.y: there is no field 'y'; choose from: x"),
        ({"x": "passport"}, "give a dataset and its field"),
    ],
)
def test_a_reference_that_matches_nothing_is_refused(references, message):
    configure(prizes={"references": references})
    with pytest.raises(ConfigError, match=message):
        mask({"holders.csv": "passport,seat\nC10000019,1\n", "prizes.csv": "x\nC10000019\n"})
    assert not Path("out/prizes.csv").exists()


def test_declared_references_apply_to_any_folder():
    Path("catalog.yaml").write_text(
        "sources: {own: {path: elsewhere, datasets: {prizes: {references: {x: holders.passport}}}}}"
    )
    report = scan({"holders.csv": "passport\nC10000019\n", "prizes.csv": "x\nC10000019\n"})
    assert fields(report["datasets"][1])["x"]["classification"] == "PASSPORT"


KEYS = {
    "FIRST_NAME": FIRST[:300],
    "CITY": ["Łódź", "Köln", "東京", "京都", "Омск", "Ulm", "ULM"],
    "PASSWORD": [f"p{n}" for n in range(300)],
    "PIN": [f"{n:03}" for n in range(1, 900)],
    "FREE_TEXT": [f"No {n}" for n in range(300)],
    "HEALTH": ["asthma", "gout", "flu"],
    "AGE": [str(n) for n in range(1, 110)],
    "SALARY": [str(cents / 100) for cents in range(100, 400)],
    "LATITUDE": [f"{n / 4:.2f}" for n in range(1, 360)],
    "DATE_OF_BIRTH": [str(date(1987, 1, 1) + timedelta(n)) for n in range(800)],
}


@pytest.mark.parametrize(("kind", "keys"), KEYS.items(), ids=KEYS)
def test_a_unique_rule_keeps_any_kind_apart_and_valid(kind, keys):
    configure(a={"rules": {"unique": ["x"]}, "fields": {"x": {"classification": kind}}})
    report = mask({"a.csv": table(x=keys)})
    masked = column("a.csv", "x")
    assert_apart(keys, masked)
    assert not report["copies"][0]["unfit"]
    if kind in ("AGE", "SALARY", "LATITUDE"):
        assert len(set(map(float, masked))) == len(keys)
        assert max(map(float, masked)) < {"AGE": 120, "SALARY": 10, "LATITUDE": 90}[kind]
    if kind == "DATE_OF_BIRTH":
        assert all(
            date.fromisoformat(new) < date.fromisoformat(old) for old, new in zip(keys, masked, strict=True)
        )
    if kind == "CITY":
        encodings = ["cp1250", "latin-1", "shift_jis", "shift_jis", "cp1251"]
        assert all(name.encode(encoding) for name, encoding in zip(masked, encodings, strict=False))


def test_names_by_which_records_are_found_are_keys_and_their_echoes_agree():
    picks = random.Random(1).choices(range(len(NAMES)), k=300)
    report = mask(
        {
            "members.csv": table(full_name=NAMES, page=[f"/m/{name.replace(' ', '-')}" for name in NAMES]),
            "loans.csv": table(borrower=[NAMES[n] for n in picks]),
        }
    )
    masked = column("members.csv", "full_name")
    assert keys_in(report) == {"members.full_name", "loans.borrower"}
    assert_apart(NAMES, masked)
    assert column("loans.csv", "borrower") == [masked[n] for n in picks]
    assert column("members.csv", "page") == [f"/m/{name.replace(' ', '-')}" for name in masked]


@pytest.mark.parametrize("key", ["city", "name"])
def test_a_small_table_of_cities_is_found_by_its_children(key):
    people = table(email=[f"p{n}@post.test" for n in range(12)], city=CITIES[:2] * 6)
    mask({"cities.csv": table(**{key: CITIES}, size=range(5)), "people.csv": people})
    assert_apart(CITIES, column("cities.csv", key))
    assert column("people.csv", "city") == column("cities.csv", key)[:2] * 6


@pytest.mark.parametrize("child", ["customer_id", "buyer_no"])
def test_a_name_beside_a_real_key_or_in_another_export_stays_a_name(child):
    picks = [n % 30 for n in range(60)]
    report = mask(
        {
            "customers.csv": table(id=range(50), full_name=NAMES[:50]),
            "orders.csv": table(**{child: picks}, customer_name=[NAMES[n] for n in picks]),
            "guests.csv": table(full_name=NAMES[100:150]),
            "guests.jsonl": "".join(json.dumps({"full_name": name}) + "\n" for name in NAMES[100:150]),
        }
    )
    assert not {key for key in keys_in(report) if "name" in key}
    masked = column("customers.csv", "full_name")
    assert column("orders.csv", "customer_name") == [masked[n] for n in picks]


def test_a_personal_field_makes_its_key_personal_but_no_counter_that_it_meets_by_chance():
    codes = [f"{1000 + n * 37:05}" for n in range(20)]
    homes = "".join(json.dumps({"zip": code, "age": str(20 + n)}) + "\n" for n, code in enumerate(codes))
    tickets = "".join(json.dumps({"id": str(n)}) + "\n" for n in range(99))
    mask({"zips.csv": table(code=codes), "homes.jsonl": homes * 2, "tickets.jsonl": tickets})
    masked = [json.loads(line)["zip"] for line in Path("out/homes.jsonl").read_text().splitlines()]
    assert column("zips.csv", "code") * 2 == masked != codes * 2
    assert Path("out/tickets.jsonl").read_text() == tickets


def test_an_xsd_declares_keys_and_references():
    xsd = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="people"><xs:complexType>
      <xs:sequence><xs:element name="person" maxOccurs="unbounded"><xs:complexType>
        <xs:attribute name="first_name" type="xs:string"/><xs:attribute name="x" type="xs:string"/>
      </xs:complexType></xs:element></xs:sequence></xs:complexType>
      <xs:key name="k"><xs:selector xpath="person"/><xs:field xpath="@first_name"/></xs:key>
      <xs:keyref name="r" refer="k"><xs:selector xpath="person"/><xs:field xpath="@x"/></xs:keyref>
    </xs:element></xs:schema>"""
    body = "".join(f'<person first_name="{name}" x="{FIRST[0]}"/>' for name in FIRST[:200])
    assert mask({"people.xml": f"<people>{body}</people>", "people.xsd": xsd})["problems"] == []
    copy = etree.parse("out/people.xml")
    etree.XMLSchema(etree.XML(xsd)).assertValid(copy)
    assert_apart(FIRST[:200], copy.xpath("//@first_name"))


def test_a_lookup_table_of_a_category_stays_and_its_children_are_drawn():
    religions = ["Jain", "Sikh", "Hindu", "Muslim"]
    people = table(email=[f"p{n}@post.test" for n in range(120)], religion=religions[:3] * 40)
    mask({"religions.csv": table(religion=religions, rank=range(4)), "people.csv": people})
    assert column("religions.csv", "religion") == religions
    pairs = set(zip(religions[:3] * 40, column("people.csv", "religion"), strict=True))
    assert pairs == {(old, new) for old in religions[:3] for new in religions[:3]}


def test_a_category_that_is_the_key_of_a_table_of_people_is_masked():
    configure(visits={"references": {"diagnosis": "patients.diagnosis"}})
    patients = table(diagnosis=KEYS["HEALTH"], email=[f"p{n}@post.test" for n in range(3)])
    mask({"patients.csv": patients, "visits.csv": table(diagnosis=["gout"] * 2)})
    assert_apart(KEYS["HEALTH"], column("patients.csv", "diagnosis"))
    assert column("visits.csv", "diagnosis") == column("patients.csv", "diagnosis")[1:2] * 2


def test_joined_fields_meet_their_constraints_together():
    configure(prizes={"references": {"x": "holders.passport"}})
    keys = [f"C{10_000_019 + n * 37}" for n in range(30)]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"}
    schema["properties"] = {"x": {"type": "string", "pattern": "^[CK][0-9]{8}$"}}
    prizes = "".join(json.dumps({"x": key}) + "\n" for key in keys)
    mask(
        {
            "holders.csv": table(passport=keys),
            "prizes.jsonl": prizes,
            "prizes.schema.json": json.dumps(schema),
        }
    )
    masked = column("holders.csv", "passport")
    assert_apart(keys, masked)
    assert {key[0] for key in masked} <= {"C", "K"}
    assert [json.loads(line)["x"] for line in Path("out/prizes.jsonl").read_text().splitlines()] == masked


def test_joined_dates_are_read_in_one_order():
    configure(b={"references": {"x": "a.birth_date"}})
    mask({"a.csv": "birth_date\n03/04/1980\n25/04/1980\n", "b.csv": "x\n03/04/1980\n"})
    assert column("b.csv", "x") == column("a.csv", "birth_date")[:1]


def test_addresses_that_differ_only_in_case_keep_their_own_children():
    emails = ["Una@post.test", *(f"p{n}@post.test" for n in range(12)), "una@post.test"]
    mask({"users.csv": table(email=emails), "logins.csv": table(email=emails * 2)})
    assert len(set(column("users.csv", "email"))) == len(emails)
    assert column("logins.csv", "email") == column("users.csv", "email") * 2


def test_binary_identifiers_stay_apart_and_keep_their_length():
    keys = [random.Random(n).randbytes(16) for n in range(20)]
    configure(a={"fields": {"x": {"classification": "DEVICE_ID"}}})
    pq.write_table(pa.table({"x": pa.array(keys, pa.binary(16))}), data := io.BytesIO())
    mask({"a.parquet": data.getvalue()})
    assert len({*keys, *pq.read_table("out/a.parquet")["x"].to_pylist()}) == 40


@pytest.mark.parametrize("other", ["patient_id", "name"])
def test_a_table_of_patients_is_no_lookup_table_though_each_has_another_diagnosis(other):
    illnesses = [
        f"{side} {kind}" for side in ("left", "right", "acute") for kind in ("otitis", "gout", "cyst", "stye")
    ]
    people = {"patient_id": range(12), "name": NAMES[:12]}
    mask(
        {
            "stays.csv": table(diagnosis=illnesses, **{other: people[other]}),
            "claims.csv": table(diagnosis=illnesses * 3),
        }
    )
    assert set(column("stays.csv", "diagnosis")) == {"X"}


def test_a_guessed_reference_does_not_change_the_mask_of_an_identifier():
    phones = [f"212555{n:04}" for n in range(700, 730)]
    mask({"calls.csv": table(phone=phones * 2)}, out="alone")
    mask({"users.csv": table(username=phones)})
    assert column("calls.csv", "phone") == column("calls.csv", "phone", "alone")


def test_a_few_repeats_of_a_name_that_is_a_key_agree_with_it():
    shifts = table(worker=random.Random(1).choices(NAMES[:30], k=80))
    mask(
        {
            "staff.csv": table(full_name=NAMES[:30]),
            "shifts.csv": shifts,
            "awards.csv": table(prize=range(4), full_name=NAMES[:4]),
        }
    )
    assert column("awards.csv", "full_name") == column("staff.csv", "full_name")[:4]
