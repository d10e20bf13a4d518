import pytest

from catalog_pipeline.detect import CLASSIFICATIONS
from catalog_pipeline.detect.rulebook import entries, rules
from catalog_pipeline.detect.vocabulary import split_name
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline_tests.detect.tables import EMAILS, PEOPLE, alone


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("guardian_email", "EMAIL"),
        ("E-Mail (optional)", "EMAIL"),
        ("Next of kin", "FULL_NAME"),
        ("custfirstnm", "FIRST_NAME"),
        ("CUST_LST_NM", "LAST_NAME"),
        ("dateOfBirth", "DATE_OF_BIRTH"),
        ("DoB", "DATE_OF_BIRTH"),
        ("S/S/N", "SSN"),
        ("StrtNm", "STREET_ADDRESS"),
        ("Firmentelefon", "PHONE"),
        ("Fuehrerschein", "DRIVER_LICENSE"),
        ("Prénom", "FIRST_NAME"),
        ("Дата рождения", "DATE_OF_BIRTH"),
        ("携帯電話番号", "PHONE"),
        ("주민등록번호", "NATIONAL_ID"),
        ("ip_address", "IP_ADDRESS"),
        ("salary_amount", "SALARY"),
        ("order_first_name", "FIRST_NAME"),
        ("store_manager_name", "FULL_NAME"),
        ("policy.holders.mail", "EMAIL"),
        ("phone.number", "PHONE"),
        ("name.given", "FIRST_NAME"),
        ("card.number", "CREDIT_CARD"),
        ("passport.id", "PASSPORT"),
        ("tel.#text", "PHONE"),
        ("emails.#value", "EMAIL"),
        ("person.@ssn", "SSN"),
        ("emails.#key", None),
        ("tel.@type", None),
        ("email_count", None),
        ("has_phone", None),
        ("password_changed_at", None),
        ("address_id", None),
        ("product_name", None),
        ("building_age", None),
        ("store_city", None),
        ("message", None),
        ("percentage", None),
        ("n", None),
    ],
)
def test_a_name_alone_decides_a_field_without_values(path, expected):
    assert alone(path, []) == expected


@pytest.mark.parametrize("kind", [FieldType.BOOLEAN, FieldType.TIMESTAMP, FieldType.INTEGER])
def test_a_declared_type_can_contradict_the_name(kind):
    assert alone("email", [], kind=kind) is None


@pytest.mark.parametrize(
    ("path", "values", "expected"),
    [
        ("guardian_email", EMAILS, "EMAIL"),
        ("email", ["true", "false"], None),
        ("email", ["withheld on request"], "EMAIL"),
        ("email", ["+44 20 7946 0958"], "PHONE"),
        ("verified_email", EMAILS, "EMAIL"),
        ("born", ["04/07/1988"], "DATE_OF_BIRTH"),
        ("phone", ["2079460958"], "PHONE"),
        ("user.name", PEOPLE, "FULL_NAME"),
        ("manager", PEOPLE, "FULL_NAME"),
        ("customer", ["ALFKI", "BONAP"], None),
        ("customer_name", ["Brandl GmbH", "Novak & Sons", "Acme Ltd"], None),
        ("reservation_name", PEOPLE, "FULL_NAME"),
        ("depot_code", ["310", "475"], None),
    ],
)
def test_values_confirm_or_overrule_the_name(path, values, expected):
    assert alone(path, values) == expected


def test_every_classification_has_names_and_no_name_shrinks_to_a_letter():
    names = rules("field_names")
    assert set(names) == set(CLASSIFICATIONS) - {"BINARY"}
    phrases = [phrase for lists in names.values() for text in lists.values() for phrase in entries(text)]
    joined = ("".join(split_name(phrase)) for phrase in phrases)
    assert [word for word in joined if len(word) < 2 and word.isascii()] == []


@pytest.mark.parametrize("name", ["buyer", "manager", "full_name", "city"])
def test_a_name_alone_does_not_make_text_of_a_declared_number(name):
    assert alone(name, [], dataset="customers")
    assert alone(name, [], dataset="customers", kind=FieldType.INTEGER) is None


@pytest.mark.parametrize("name", ["phone", "ssn", "salary", "zip", "birth_year", "username", "card_number"])
def test_a_name_alone_holds_for_what_a_number_can_be(name):
    assert alone(name, [], kind=FieldType.INTEGER) == alone(name, []) is not None
