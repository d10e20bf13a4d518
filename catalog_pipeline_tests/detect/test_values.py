import random
import subprocess
import sys

import pytest
from faker import Faker

from catalog_pipeline.detect import Detector
from catalog_pipeline.detect.checks import find_check
from catalog_pipeline.detect.shapes import shapes
from catalog_pipeline_tests.detect.tables import EMAILS, PEOPLE, alone, classified, verdicts


@pytest.mark.parametrize(
    ("locale", "provider", "expected"),
    [
        ("en_US", "name", "FULL_NAME"),
        ("ja_JP", "name", "FULL_NAME"),
        ("ru_RU", "name", "FULL_NAME"),
        ("fr_FR", "first_name", "FIRST_NAME"),
        ("de_DE", "last_name", "LAST_NAME"),
        ("de_DE", "street_address", "STREET_ADDRESS"),
        ("nl_NL", "city", "CITY"),
        ("en_US", "phone_number", "PHONE"),
        ("en_US", "ssn", "SSN"),
        ("pl_PL", "ssn", "NATIONAL_ID"),
        ("it_IT", "ssn", "NATIONAL_ID"),
        ("en_US", "credit_card_number", "CREDIT_CARD"),
        ("de_DE", "iban", "IBAN"),
        ("en_US", "ipv6", "IP_ADDRESS"),
        ("en_US", "mac_address", "MAC_ADDRESS"),
        ("en_US", "vin", "VEHICLE_ID"),
        *(
            ("en_US", other, None)
            for other in ("uuid4", "sha1", "ean13", "company", "country", "state", "job")
        ),
        *(("en_US", other, None) for other in ("color_name", "iso8601", "url", "user_agent")),
        ("en_US", "paragraph", "FREE_TEXT"),
    ],
)
def test_values_decide_under_a_meaningless_header(locale, provider, expected):
    fake = Faker(locale)
    fake.seed_instance(1)
    assert alone("column1", [getattr(fake, provider)() for _ in range(80)]) == expected


@pytest.mark.parametrize("digits", range(4, 20))
def test_ordinary_ids_pass_no_checksum_by_chance(digits):
    draw = random.Random(digits)
    assert alone("column1", [str(draw.randrange(10 ** (digits - 1), 10**digits)) for _ in range(300)]) is None


@pytest.mark.parametrize("values", [["Una Brandl"], ["BRANDL, UNA"], ["una brandl"] * 500])
def test_a_single_name_is_enough(values):
    assert alone("x9", values) == "FULL_NAME"


def test_presidio_knows_national_numbers_that_stdnum_does_not():
    assert alone("x9", ["AB 12 34 56 C", "JK654321A"]) == "NATIONAL_ID"
    assert alone("x9", ["GB 12 34 56 C", "ZZ654321A"]) is None


def test_a_sizeable_minority_is_personal():
    assert alone("x9", ["closed"] * 7000 + EMAILS * 1500) == "EMAIL"
    assert alone("x9", ["ivo@example.org", "(202) 555-0143"] * 50) in ("EMAIL", "PHONE")
    assert alone("x9", ["ivo@example.org", "123-45-6789", *["closed"] * 5]) in ("EMAIL", "SSN")
    assert alone("x9", ["closed"] * 5000 + EMAILS) is None


@pytest.mark.parametrize("blank", [None, "", "N/A"])
def test_blanks_do_not_hide_the_few_values_among_them(blank):
    assert alone("x9", [blank] * 20_000 + EMAILS + [blank] * 20_000) == "EMAIL"


def test_the_same_name_follows_its_values():
    assert alone("contact", ["(202) 555-0143"]) == "PHONE"
    assert alone("contact", EMAILS) == "EMAIL"


def test_the_keys_of_a_map_are_judged_by_value():
    assert alone("users.#key", EMAILS) == "EMAIL"
    assert alone("users.#key", ["eu-1", "eu-2"]) is None


def test_below_the_threshold_the_best_candidate_is_still_told():
    verdict = verdicts({"x9": PEOPLE}, detector=Detector(threshold=0.99))["x9"]
    assert verdict.classification is None
    assert 0.5 < verdict.score < 0.99
    assert "FULL_NAME" in verdict.evidence[0]


def test_evidence_quotes_no_value():
    found = verdicts(
        {"name": PEOPLE, "x9": EMAILS, "notes": ["Una Brandl asked us to write to ivo@example.org"]}
    )
    assert all(verdict.classification and verdict.evidence for verdict in found.values())
    assert not any(word in str(found) for word in ("Brandl", "example"))


def test_every_shape_compiles_and_has_its_check():
    for shape in (shape for group in shapes().values() for shape in group):
        assert callable(find_check(shape.check))
        assert not shape.matches("~")


def test_a_plain_table_loads_no_heavy_library():
    script = """
import io, sys, pyarrow.csv
from catalog_pipeline.detect import Detector, looks_personal
from catalog_pipeline.model.columns import Column
rows = b"".join(b"Una,una@example.org,(202) 555-0143,free,true,%b\\n" % word for word in (b"Yes", b"No"))
table = pyarrow.csv.read_csv(io.BytesIO(b"first_name,email,phone,plan,is_active,agreed\\n" + rows * 25))
assert not any(map(looks_personal, table.column_names))
Detector().classify([Column((n,), "string", table[n].cast("string").chunk(0)) for n in table.column_names])
print([name for name in ("presidio_analyzer", "spacy", "faker", "pandas") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("flag", ["0", "No"])
def test_a_flag_among_a_few_repeated_names_does_not_hide_them(flag):
    values = ["james", "mary", "robert", "linda", "susan", "david", "karen", "peter", flag] * 13
    assert alone("c1", values) == "FIRST_NAME"


@pytest.mark.parametrize("header", ["c1", "zorblat", "owner", "created_by", "assignee"])
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("james mary robert linda susan", "FIRST_NAME"),
        ("smith novak garcia kowalski nguyen", "LAST_NAME"),
        ("ubrandl jsmith mgarcia anna.weber system", "USERNAME"),
        ("open shipped pending cancelled", None),
        ("debug info warn error", None),
    ],
)
def test_repeating_a_few_lower_case_values_changes_no_verdict(header, values, kind):
    assert [alone(header, values.split() * times) for times in (1, 200)] == [kind, kind]


def test_a_few_repeated_logins_among_people_are_found_under_the_name_of_a_code_list():
    logins = ["ubrandl", "jsmith", "mgarcia", "anna.weber"]
    assert classified({"email": EMAILS * 100, "team": logins * 50})["team"] == "USERNAME"


@pytest.mark.parametrize("header", ["created_by", "assignee", "user"])
@pytest.mark.parametrize("account", ["system", "svc_etl_01", "SYSTEM", "0"])
@pytest.mark.parametrize("times", [10, 1000])
@pytest.mark.parametrize(
    ("people", "kind"), [(["ubrandl", "jsmith", "mgarcia", "anna.weber"], "USERNAME"), (PEOPLE, "FULL_NAME")]
)
def test_an_account_with_most_rows_does_not_hide_the_people(header, account, times, people, kind):
    assert alone(header, [account] * times + people) == kind


def test_accounts_alone_are_not_people():
    assert alone("created_by", ["system"] * 100 + ["admin", "import", "api"]) is None


@pytest.mark.parametrize("header", ["username", "user", "account", "nick"])
@pytest.mark.parametrize("times", [1, 50])
def test_logins_that_are_given_names_get_one_mask_under_any_name_for_a_login(header, times):
    table = {"email": EMAILS * 2 * times, header: ["anna", "bob", "carol", "jsmith"] * times}
    assert classified(table)[header] == "USERNAME"
