"""The masked export of a database loads into another, with every constraint on."""

import json
import random
import re
import uuid
from pathlib import Path

import psycopg
from faker import Faker

from catalog_pipeline_tests.support import mask, rows

SCHEMA = Path(__file__).with_name("clinic.sql").read_text()
TABLES = ("patients", "staff", "visits")
# Each country's given names of women and of men, surnames, street, cities and layout of postal codes.
COUNTRIES = {
    "AT": (
        "Una Jördis Al",
        "Ivo Bo Korbinian",
        "Zwetschke Öhl Brandlmayr",
        "Kesselgasse #",
        "Ulm Graz",
        "%###",
    ),
    "GR": ("Ζωή Ελπινίκη", "Ίων Φώτης", "Ρήγα Καζάκος", "Οδός Λεύκας %#", "Βόλος Άρτα", "%####"),
    "RU": ("Ия Аглая", "Лев Тихон", "Цой Шелестюк", "ул. Липовая, д. %#", "Уфа Кострома", "%#####"),
    "JP": ("凛 千鶴", "翔 宗一郎", "森 五十嵐", "桜町%丁目%-%", "津市 松本市", "%##-####"),
    "US": ("Philippa Jo", "Barnaby Ed", "O'Quill Vandersloo", "%## Kettle Lane", "Ely Yonkers", "%####"),
}


def patient(number, fake):
    country = random.choice(list(COUNTRIES))
    women, men, surnames, street, cities, postal_code = COUNTRIES[country]
    is_man = random.random() < 0.5
    first, last = random.choice((men if is_man else women).split()), random.choice(surnames.split())
    street, city = fake.numerify(street), random.choice(cities.split())
    return {
        "patient_id": number,
        "guid": uuid.UUID(fake.uuid4()),
        "title": "Mr." if is_man else "Ms.",
        "first_name": first,
        "last_name": last,
        "gender": "male" if is_man else "female",
        "religion": random.choice(["Jain", "Sikh", "Shinto", "None", None]),
        "birth_date": f"{random.randint(1940, 2005)}-{random.randint(1, 12)}-{random.randint(1, 28)}",
        "email": f"{fake.user_name()}{number}@post.test",
        "ssn": fake.unique.ssn(),
        "street": street,
        "city": city,
        "postal_code": fake.numerify(postal_code),
        "country": country,
        "is_smoker": random.random() < 0.3,
        "last_login_ip": random.choice([fake.ipv4_public(), fake.ipv6(), None]),
        "photo": random.choice([b"\x89PNG\r\n\x1a\n" + random.randbytes(200), None]),
        "phones": [fake.numerify("(212) %##-####") for _ in range(random.randint(1, 3))],
        "other_emails": [f"{fake.user_name()}@mail.test" for _ in range(random.randint(0, 2))],
        "diagnoses": random.sample(["asthma", "diabetes", "gout", "migraine"], random.randint(0, 3)),
        "attrs": f'tier=>{random.choice(["gold", "basic"])}, next_of_kin=>"{fake.first_name()} {last}"',
        "profile": json.dumps({"visits": number % 7, "contact": {"email": f"{fake.user_name()}@web.test"}}),
        "billing_address": f'("{street}",{city},{random.choice("tf")})',
        "search": f"{first.lower()}:1 {last.lower().replace(chr(39), '')}:2",
    }


def employee(number, fake, earlier):
    first, last = fake.unique.first_name()[:9], fake.last_name()[:10]
    salary, bonus = random.randint(30_000_00, 78_000_00), random.choice([0, random.randint(1, 7_000_00)])
    return {
        "username": f"{first[0]}{last[:8]}{number}".lower(),
        "full_name": f"{first} {last}",
        "manager": random.choice(earlier[:5])["username"] if earlier else None,
        "password": fake.password(8),
        "age": random.randint(21, 70),
        **{
            name: cents / 100
            for name, cents in (("salary", salary), ("bonus", bonus), ("total", salary + bonus))
        },
        "left_on": random.choice(["9999-12-31", "2021-03-31"]),
    }


def visit(number, fake, who, doctor):
    day = f"2024-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
    return {
        "visit_id": number,
        "patient_ssn": who["ssn"],
        "doctor": doctor["full_name"],
        "during": f"[{day} 09:00,{day} 09:30)",
        "status": random.choice(["booked", "done"]),
        "readings": [[random.randint(60, 140) for _ in range(2)] for _ in range(2)],
        "cc": random.choice([f"{who['email']}; {fake.user_name()}@mail.test", None]),
        "notes": random.choice([f"Call {who['first_name']} {who['last_name']} about the results", None]),
        "referral": f'<referral urgent="no"><email>{who["email"]}</email></referral>',
    }


def fill(database):
    random.seed(7)
    fake = Faker()
    fake.seed_instance(7)
    patients, staff = [patient(number, fake) for number in range(1, 301)], []
    for number in range(120):
        staff.append(employee(number, fake, staff))
    visits = [visit(number, fake, random.choice(patients), random.choice(staff)) for number in range(1, 401)]
    for table, records in zip(TABLES, (patients, staff, visits), strict=True):
        with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for record in records:
                copy.write_row(list(record.values()))


def export(database, table):
    with database.cursor().copy(f"COPY {table} TO STDOUT CSV HEADER") as copy:
        return b"".join(copy)


def test_a_masked_export_loads_with_every_constraint_on(postgres):
    with (
        psycopg.connect(postgres.new_database(migrated=False)) as original,
        psycopg.connect(postgres.new_database(migrated=False)) as test,
    ):
        original.execute(SCHEMA)
        fill(original)
        mask({f"{table}.csv": export(original, table) for table in TABLES})

        test.execute(SCHEMA)
        for table in TABLES:
            with test.cursor().copy(f"COPY {table} FROM STDIN CSV HEADER") as copy:
                copy.write(Path(f"out/{table}.csv").read_bytes())

        for harmless in (
            "SELECT cardinality(phones), cardinality(other_emails), cardinality(diagnoses) FROM patients",
            "SELECT country, attrs->'tier', profile->'visits', (billing_address).is_verified FROM patients",
            "SELECT bonus = 0, left_on = '9999-12-31' FROM staff",
            "SELECT status, readings, xpath('//@urgent', referral)::text FROM visits",
            "SELECT count(*) FROM visits GROUP BY doctor ORDER BY 1",
        ):
            assert test.execute(harmless).fetchall() == original.execute(harmless).fetchall(), harmless
    assert_that_the_people_are_gone()


def assert_that_the_people_are_gone():
    before, after = ({table: rows(f"{folder}/{table}.csv") for table in TABLES} for folder in ("in", "out"))
    originals, copies = (
        " ".join(str(row) for table in TABLES for row in each[table]) for each in (before, after)
    )
    telling = re.findall(r"[\w.]+@\w+\.test|\d{3}-\d\d-\d{4}|\(212\) \d{3}-\d{4}|\d+(?:\.\d+){3}", originals)
    telling += [row[name] for row in before["staff"] for name in ("username", "password")]
    telling += [f"{row['first_name']} {row['last_name']}" for row in before["patients"]]
    assert [value for value in set(telling) if value in copies] == []

    personal = {
        "patients": "first_name last_name birth_date street city postal_code photo "
        "attrs billing_address search",
        "staff": "full_name salary total",
        "visits": "doctor notes",
    }
    kept = {
        name
        for table, names in personal.items()
        for old, new in zip(before[table], after[table], strict=True)
        for name in names.split()
        if old[name] and old[name] == new[name]
    }
    assert kept == set()
