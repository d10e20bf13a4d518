"""Copies made years apart must join, so a failure here is a breaking change and not a stale test."""

import hashlib
from pathlib import Path

import pytest

from catalog_pipeline.masks import known_names, name_pools
from catalog_pipeline.masks.defaults import MASKS
from catalog_pipeline_tests.masks.masking import KEY, mask

ANSWERS = [
    ("SSN", "123-45-6789", "865-21-5199"),
    ("SSN", "005-23-5613", "004-21-4925"),
    ("SSN", "123-00-4567", "899-00-0970"),
    ("SSN", "900-70-1234", "926-57-2641"),
    ("NATIONAL_ID", "AB123456C", "AY060875C"),
    ("NATIONAL_ID", "12345678Z", "41639299F"),
    ("NATIONAL_ID", "529.982.247-25", "330.484.263-29"),
    ("NATIONAL_ID", "943 476 5919", "865 067 6073"),
    ("NATIONAL_ID", "2345 6789 0124", "9134 3467 7367"),
    ("CREDIT_CARD", "4111 1111 1111 1111", "4032 1013 6743 0105"),
    ("CREDIT_CARD", "378282246310005", "372651276816709"),
    ("CREDIT_CARD", "4111111111111112", "7237894454937603"),
    ("IBAN", "DE89 3704 0044 0532 0130 00", "DE71 6701 7805 5578 9921 90"),
    ("IBAN", "ES9121000418450200051332", "ES7592963161568662044211"),
    ("BANK_ACCOUNT", "12345678901234567890123", "13819707927521185965199"),
    ("ROUTING_NUMBER", "021000021", "017860592"),
    ("POSTAL_CODE", "02134", "09397"),
    ("POSTAL_CODE", "SW1A 1AA", "TW4H 2EB"),
    ("MAC_ADDRESS", "00:1a:2b:3c:4d:5e", "39:4c:2b:5f:8b:6a"),
    ("DEVICE_ID", "550e8400-e29b-41d4-a716-446655440000", "017e5291-f72c-49a3-a638-384109754999"),
    ("VEHICLE_ID", "1HGCM82633A004352", "6RKVL24267Y293986"),
    ("USERNAME", "una_brandl7", "mnh_hqqhab0"),
    ("USERNAME", "b7", "z5"),
    ("USERNAME", "Zoë Иван 山田", "Jcº Йхфц 覜貎"),
    ("FULL_NAME", "Una K. Brandl", "Gus P. Ortega"),
    ("FULL_NAME", "山田太郎", "林麻衣"),
    ("FIRST_NAME", "Una", "Gus"),
    ("MIDDLE_NAME", "Marie", "Corey"),
    ("LAST_NAME", "Brandl", "Ortega"),
    ("LAST_NAME", "Иванова", "Казак"),
    ("EMAIL", "una.brandl7@mail.test", "gus.ortega.ketnfdu4njnmqimr@example.com"),
    ("EMAIL", "info@mail.test", "user.c4tnvlt74btt7kjb@example.net"),
    ("PHONE", "(212) 555-0187", "(270) 397-3271"),
    ("PHONE", "+33 6 12 34 56 78", "+33 6 79 24 41 30"),
    ("STREET_ADDRESS", "1 Main St", "6 Yuma Rd"),
    ("CITY", "Graz", "Clay"),
    ("LATITUDE", "48.2082", "48.4184"),
    ("DATE_OF_BIRTH", "1988-07-04", "1987-09-05"),
    ("DATE_OF_BIRTH", "July 4th, 1988", "Sep 5th, 1987"),
    ("DATE_OF_BIRTH", "1988", "1986"),
    ("AGE", "37", "40"),
    ("SALARY", "$52,000.50", "$59,903.04"),
    ("IP_ADDRESS", "8.8.4.4", "159.57.237.196"),
    ("IP_ADDRESS", "10.0.0.1", "10.157.143.219"),
    ("IP_ADDRESS", "2001:db8::1", "2001:8a39:30ad:700c:440b:faea:3e8e:5925"),
    ("PASSWORD", "hunter2", "OH92GJL"),
    ("PASSWORD", "x" * 16, "2r2ugk6cxlawld3p"),
    ("PIN", "0000", "6551"),
    ("FREE_TEXT", "Call Una Smith about the thing", "Sed aliqua officia wjoqrnkqlx."),
    ("FREE_TEXT", "x" * 70, "Culpa magna dolor amet cillum irure ad minim."),
    ("GENDER", "F", "X"),
    ("RELIGION", "any", "X"),
]


def digest(locale, script):
    lists = (name_pools.given_names, name_pools.middle_names, name_pools.surnames)
    return hashlib.sha256(repr([sorted(names(locale, script)) for names in lists]).encode()).hexdigest()[:16]


@pytest.mark.parametrize(("name", "value", "expected"), ANSWERS)
def test_default_masks(name, value, expected):
    assert mask([value], name) == [expected]


def test_every_mask_has_an_answer():
    assert {MASKS.get(name) for name, _, _ in ANSWERS} >= set(MASKS.values())


def test_key_id_and_hash():
    assert KEY.id == "db33d0537ee8"
    assert mask(["Una"], rule="hash") == ["01148fecb38fc26f6440de7ab7e13e67"]


@pytest.mark.parametrize(
    ("locale", "script", "expected"),
    [
        ("en_US", "LATIN", "20345c895c7f2271"),
        ("de_DE", "LATIN", "ab9eeb2e4754102c"),
        ("ja_JP", "CJK", "8f1f50eef24ba777"),
    ],
)
def test_name_pools(locale, script, expected):
    assert digest(locale, script) == expected


def test_known_names():
    text = Path(known_names.__file__).with_suffix(".toml").read_text("utf-8")
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "0d05be6afa803e8a"
