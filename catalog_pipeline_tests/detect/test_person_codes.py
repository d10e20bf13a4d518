import csv
import random
import uuid

import pytest

import catalog_pipeline
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.detect.tables import alone, classified

ROWS = range(40)
EMAILS = [f"member{n}@example.org" for n in ROWS]
CODES = [f"K{48_113_007 + n * 7919}" for n in ROWS]
UUIDS = [str(uuid.UUID(int=random.Random(n).getrandbits(128))) for n in ROWS]
NUMBERED = [f"CUST-{n:05}" for n in ROWS]


def among_people(header, values, dataset="export"):
    return classified({"email": EMAILS, header: values}, dataset=dataset)[header]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("x_ref_17", CODES),
        ("Aktenzeichen", [f"{n % 9}1/{n * 7919:06}-AZ" for n in ROWS]),
        ("zq", [str(348_113_007 + n * 7919) for n in ROWS]),
        ("member_no", [str(10_007 + n * 1913) for n in ROWS]),
        ("badge", [f"B{100 + n * 19}" for n in ROWS]),
        ("x17", [str(100_007 + n * 7919) for n in ROWS]),
        ("Matricola", [str(1007 + n * 191) for n in ROWS]),
        ("contract", NUMBERED),
        ("external_id", UUIDS),
        ("x_ref_17", [code if n % 4 == 0 else "none" for n, code in enumerate(CODES)]),
    ],
)
def test_a_code_of_each_person_is_an_identifier(header, values):
    assert among_people(header, values) == "PERSON_ID"


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("x_ref_17", [str(48_113_007 + n) for n in ROWS]),
        ("customer_id", NUMBERED),
        ("customer_id", [str(17 + n * 209_197) for n in ROWS]),
        ("Matricola", [str(1007 + n) for n in ROWS]),
        ("customer_no", [str(1007 + n * 191) for n in ROWS]),
        ("zq", [str(1007 + n * 191) for n in ROWS]),
        ("rowguid", UUIDS),
        ("last_order", CODES),
        ("Rechnungsnummer", CODES),
        ("branch", CODES[:4] * 10),
        ("zq", [str(1_700_000_000 + n * 79_191) for n in ROWS]),
        ("zq", [f"2026{n % 12 + 1:02}{n % 28 + 1:02}" for n in ROWS]),
        ("zq", [f"{n % 28 + 1:02}-Mar-{n % 7 + 20}" for n in ROWS]),
        ("zq", [str(n**3 * 37 + 900) for n in ROWS]),
        ("zq", [f"{n * 7919}.50" for n in ROWS]),
        ("zq", [f"img/{code}.jpg" for code in CODES]),
        ("zq", [f"https://shop.test/{code}" for code in CODES]),
    ],
)
def test_counters_dates_amounts_paths_and_codes_of_things_are_not(header, values):
    assert among_people(header, values) is None


def test_a_code_needs_people_beside_it_or_a_telling_name():
    assert alone("x_ref_17", CODES) is None
    assert alone("mrn", CODES) == alone("Versichertennummer", CODES) == "PERSON_ID"


@pytest.mark.parametrize(("dataset", "key"), [("customer_orders", "id"), ("export", "order_no")])
def test_a_table_of_orders_keeps_its_own_codes(dataset, key):
    table = {key: CODES, "email": EMAILS, "ref": CODES[::-1], "customer_ref": CODES}
    found = classified(table, dataset=dataset)
    assert found == {key: None, "email": "EMAIL", "ref": None, "customer_ref": "PERSON_ID"}


@pytest.mark.parametrize(("dataset", "header"), [("orders", "Kundennummer"), ("members", "customer_id")])
def test_a_few_numbers_of_a_counter_stay_with_it(dataset, header):
    table = {"email": EMAILS, header: [str(100_007 + n * 1913) for n in ROWS]}
    assert classified(table, dataset=dataset, kind=FieldType.INTEGER)[header] is None


def test_where_people_have_several_rows_their_code_returns_with_them():
    found = classified({"email": EMAILS[:10] * 4, "chart": CODES[:10] * 4, "lab": CODES})
    assert found == {"email": "EMAIL", "chart": "PERSON_ID", "lab": None}


def test_who_changed_a_record_does_not_make_it_a_person():
    assert classified({"changed_by": EMAILS, "ref": CODES})["ref"] is None


def test_a_join_on_a_code_survives_under_another_header(tmp_path):
    source, target = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    (source / "people.csv").write_text("email,zq\n" + "".join(f"{EMAILS[n]},{CODES[n]}\n" for n in ROWS))
    (source / "prizes.csv").write_text("winner,points\n" + "".join(f"{CODES[n]},{n}\n" for n in range(3)))
    catalog_pipeline.mask(source, target, key="k" * 32)

    def column(file, name):
        return [row[name] for row in csv.DictReader((target / file).read_text().splitlines())]

    masked = column("people.csv", "zq")
    assert len(set(masked) - set(CODES)) == len(CODES)
    assert column("prizes.csv", "winner") == masked[:3]
