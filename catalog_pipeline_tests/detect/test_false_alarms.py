import pytest

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.detect.tables import PEOPLE, alone, classified

VERSIONS = [f"10.{n}.{n % 7}.{n * 3}" for n in range(4)]
INSURERS = ["Medicare", "Medicaid", "Humana", "Blue Cross Blue Shield"]
BANDS = ["Aerosmith", "Black Sabbath", "Led Zeppelin", "Pearl Jam", "Marcos Valle", "Eric Clapton"]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("agent", [f"Mozilla/5.0 (X11; Linux) Chrome/12{n}.0.60.9 Safari/537.36" for n in range(4)]),
        ("app_version", VERSIONS),
        ("Softwareversion", VERSIONS),
        ("x9", [f"12{n}.0.0.0" for n in range(4)]),
        ("registered", ["0000-00-00"] * 4),
        ("last_login", ["0000-00-00 00:00:00"] * 4),
        ("payer_name", INSURERS),
        ("insurer_name", INSURERS),
        ("partner_name", ["Banco Santander", "Techniker Krankenkasse", "Mutuelle Bleue", "Cigna Health"]),
        ("paid_by", ["Visa", "Cash", "PayPal", "Mastercard"]),
        ("pagado_por", ["Tarjeta", "Efectivo", "Transferencia"]),
        ("age", ["[0-10)", "30-39", "40 to 49", "65+"]),
        ("salary", ["Under $20,000", "$20,000 - $39,999", "40k-60k", ">100K"]),
    ],
)
def test_what_is_harmless_among_people(header, values):
    assert classified({"full_name": PEOPLE, header: values})[header] is None


@pytest.mark.parametrize("header", ["num_addresses", "number_diagnoses", "logins", "email_count"])
def test_a_count_is_not_what_it_counts(header):
    assert alone(header, ["0", "2", "3", "1400"], kind=FieldType.INTEGER) is None


def test_music_bands_are_not_people():
    assert alone("artist", BANDS) is alone("Name", BANDS, dataset="Artist") is None


def test_the_full_name_of_a_thing_is_its_title():
    titles = ["Psychology in Cinema", "Celebrating Cultures", "Digital Literacy", "History of Science"]
    assert alone("fullname", titles, dataset="mdl_course") is None
    assert alone("fullname", [*titles, "Ivo Novak"], dataset="mdl_course") == "FULL_NAME"
    assert alone("fullname", titles, dataset="course_members") == "FULL_NAME"


def test_the_same_headers_over_personal_values_are_personal():
    assert alone("payer_name", PEOPLE) == alone("artist", PEOPLE) == alone("paid_by", PEOPLE) == "FULL_NAME"
    assert alone("x9", VERSIONS) == "IP_ADDRESS"
    assert alone("wage", ["12.50", "15.75", "20.90"]) == "SALARY"
    assert alone("wages", ["12", "15", "31"], kind=FieldType.INTEGER) == "SALARY"


@pytest.mark.parametrize(
    "header",
    [
        "geb.",
        "Geb.-Dat.",
        "fec_nac",
        "F. nac.",
        "nasc.",
        "date_naiss",
        "ddn",
        "data ur.",
        "szül. idő",
        "д.р.",
    ],
)
def test_an_abbreviation_names_a_birth_date_but_no_amount(header):
    quoted = f'"{header}"'
    born = ["1994-03-14", "2001-11-02", "1999-07-30", "2003-01-19"]
    assert classified({"full_name": PEOPLE, "x": ["a"] * 4, quoted: born}).popitem()[1] == "DATE_OF_BIRTH"
    assert alone('"geb."', ["12.50", "7.00"]) is None
