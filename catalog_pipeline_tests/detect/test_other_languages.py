import pytest

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.detect.tables import PEOPLE, alone, classified

COLOURS = ["Weiß", "Schwarz", "Braun", "Roth", "Blau", "Grün"]
TOWNS = ["Berlin", "Hamburg", "Bremen", "Dresden", "Berlin", "Bremen"]
GOODS = ["Kleiner Tisch", "Runder Spiegel", "Hoher Schrank", "Weiche Matte", "Lange Bank", "Breites Regal"]
PRICES = ["14,48", "149,60", "1,50", "7,25", "80,10", "3,99"]


def repeated(**columns):
    return {header: values * 4 for header, values in columns.items()}


def test_a_few_repeated_ordinary_words_are_a_category():
    assert alone("Ausführung", COLOURS * 4) is None


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Schicht", ["Müller", "Fischer", "Weber", "Koch", "Richter"] * 4),
        ("Schicht", ["Schmidt", "Meyer", "Braun", "Schulz", "Blau", "Grün"] * 4),
        ("Nachname", COLOURS * 4),
        ("Kunde", COLOURS * 4),
    ],
)
def test_surnames_that_are_ordinary_words_are_still_names(header, values):
    assert alone(header, values) == "LAST_NAME"


@pytest.mark.parametrize("price", ["EK-Preis", "PU HT", "Birim Fiyatı", "À-pris", "単価"])
def test_a_table_of_goods_holds_no_people(price):
    table = repeated(Name=GOODS, Ausführung=COLOURS, Ort=TOWNS) | {f'"{price}"': PRICES * 4}
    assert set(classified(table).values()) == {None}


def test_barcodes_show_goods_under_any_header():
    codes = ["4006381333931", "5901234123457", "9780306406157"] * 2
    found = classified(
        repeated(Name=GOODS, Disposition=["Schmidt", "Meyer", "Schulz"] * 2, Ort=TOWNS, x=codes)
    )
    assert found["Name"] is found["Ort"] is None


def test_documents_that_are_numbered_by_the_year_are_not_their_buyers():
    numbers = ["2026/83341", "2026/10095", "2026/55321", "2026/22760"]
    assert classified({"Bon": numbers, "full_name": PEOPLE})["Bon"] is None
    assert classified({"Bon": numbers, "full_name": PEOPLE}, dataset="students")["Bon"] == "PERSON_ID"


def test_codes_of_which_a_few_start_as_phone_numbers_do():
    assert alone("Lotto", [f"{n % 8}{711 + n}-306-{6743 - n}" for n in range(40)]) is None


def test_a_few_staff_are_masked_and_do_not_make_people_of_the_goods():
    staff = ["Schmidt", "Meyer", "Schulz"] * 2
    found = classified(repeated(Name=GOODS, Disposition=staff, Ort=TOWNS, Preis=PRICES))
    assert found == {"Name": None, "Disposition": "LAST_NAME", "Ort": None, "Preis": None}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["10.4.3.7", "10.4.2.118", "11.0.1.25"], None),
        (["10.4.3.7", "10.4.2.118", "10.5.0.2"], None),
        ([f"{12 + n // 20}.{n % 5}.{n % 3}.{n * 4}" for n in range(60)], None),
        (["10.0.0.5", "10.0.0.12", "10.0.1.7", "10.0.1.8"], "IP_ADDRESS"),
        (["10.0.0.5"], "IP_ADDRESS"),
        ([f"10.{n % 9}.{n % 7}.{n + 2}" for n in range(60)], "IP_ADDRESS"),
        (["10.112.3.7", "10.40.200.9", "10.7.90.31"], "IP_ADDRESS"),
        (["192.168.0.5", "192.168.1.9", "172.16.0.4"], "IP_ADDRESS"),
    ],
)
def test_versions_and_addresses_under_an_unknown_header(values, expected):
    assert alone("Programmstand", values * 4) == expected
    assert alone("ip", values * 4) == "IP_ADDRESS"


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("Rémun. brute", ["3132", "4866", "2210", "1980"], "SALARY"),
        ("Wynagr. brutto", ["9817", "5395", "6120", "7744"], "SALARY"),
        ("M/V", ["M", "V", "V", "M"], "GENDER"),
        ("Tfn", ["070-507 15 11", "070-853 15 23", "073-101 22 87", "076-440 90 12"], "PHONE"),
        ("TFN", ["123 456 782", "876 543 210", "565 051 603", "459 599 230"], "TAX_ID"),
        ("Cep", ["0548 908 80 85", "0529 304 96 66", "0532 110 42 07", "0505 771 20 31"], "PHONE"),
        ("CEP", ["01310-100", "20040-020", "30130-010", "80010-000"], "POSTAL_CODE"),
        ("〒", ["389-2413", "848-2048", "100-0001", "530-0017"], "POSTAL_CODE"),
        ("Doğum Yeri", ["Bodrum", "İnegöl", "Tarsus", "Sivas"], "CITY"),
        ("Beroep", ["Bakker", "Visser", "Smid", "Schipper"], None),
    ],
)
def test_local_headers_among_people(header, values, expected):
    assert classified({"full_name": PEOPLE, f'"{header}"': values}).popitem()[1] == expected


def test_a_counter_of_any_length_is_no_code_of_a_person():
    table = {"email": [f"user{n}@example.org" for n in range(9)], "n": [str(10**25 + n) for n in range(9)]}
    assert classified(table, dataset="users", kind=FieldType.MIXED)["n"] is None
