"""Masks meet a schema's constraints, as `jsonschema` and `re` judge them."""

import itertools
import random
import re
from datetime import date, timedelta

import jsonschema
import pytest
from stdnum import luhn

from catalog_pipeline.masks import Masker, MaskKey
from catalog_pipeline.model.constraints import Bound, Constraints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.masks.masking import mask, run

NAMES = ["Una", "Ivo", "Greta", "Tobias", "Marlene", "Henrike", "Oswin", "Kit", "Fenella", "Rosalind"]
PARSE = {"string": str, "date": str, "integer": int, "float": float}


def constraints_of(schema):
    ends = {name: Bound(str(schema[name])) for name in ("minimum", "maximum") if name in schema}
    return Constraints(
        min_length=schema.get("minLength"),
        max_length=schema.get("maxLength"),
        patterns=(schema["pattern"],) if "pattern" in schema else (),
        multiple_of=str(schema["multipleOf"]) if "multipleOf" in schema else None,
        enum=tuple(schema["enum"]) if "enum" in schema else None,
        format=schema.get("format"),
        **ends,
    ).to_json()


def fitted(values, classification, schema, kind="string", **options):
    """Mask the values that the schema admits, check that their masks are valid, and return both."""
    is_valid = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker()).is_valid
    originals = [text for text in dict.fromkeys(map(str, values)) if is_valid(PARSE[kind](text))]
    masks = mask(originals, classification, kind, constraints=constraints_of(schema), **options)
    assert originals
    assert [text for text in masks if not is_valid(PARSE[kind](text))] == []
    return dict(zip(originals, masks, strict=True))


def kept(pairs):
    return [old for old, new in pairs.items() if old == new]


def longer(pairs):
    return [old for old, new in pairs.items() if len(new) > len(old)]


@pytest.mark.parametrize(
    ("classification", "pattern", "values"),
    [
        ("PASSPORT", r"^[CK][0-9]{8}$", [f"C{10_000_019 + n}" for n in range(100)]),
        ("PERSON_ID", r"^EMP-\d{3}$", [f"EMP-{n:03}" for n in range(1000)]),
        ("PERSON_ID", r"^EMP-\d{5}$", [f"EMP-{n:05}" for n in range(0, 100_000, 40)]),
        ("PERSON_ID", r"^[A-Z]{2}\d{2}(AB|CD)$", [f"QX{n:02}{e}" for n in range(100) for e in ("AB", "CD")]),
        ("PERSON_ID", r"^cus_[A-Za-z0-9]{14}$", [f"cus_Qx{n:012}" for n in range(200)]),
        ("PERSON_ID", r"^(\d{6}|EMP\d{3}X)$", [t for n in range(99) for t in (f"7{n:05}", f"EMP{n:03}X")]),
        ("PERSON_ID", r"^ИД-[А-Я]{4}$", [f"ИД-{a}{b}ОК" for a in "БВГД" for b in "АЕИУ"]),
        ("PHONE", r"^\+49 30 \d{7,8}$", [f"+49 30 {5_550_100 + n}" for n in range(200)]),
        ("EMAIL", r"^u\d{3}@corp\.com$", [f"u{n:03}@corp.com" for n in range(1000)]),
    ],
)
def test_a_one_to_one_mask_stays_so_within_a_pattern(classification, pattern, values):
    pairs = fitted(values, classification, {"pattern": pattern})
    assert len(set(pairs.values())) == len(values)
    assert kept(pairs) == longer(pairs) == []
    assert fitted(values[::-7], classification, {"pattern": pattern}).items() <= pairs.items()


@pytest.mark.parametrize(
    "schema",
    [
        {"minimum": 1000, "maximum": 1999},
        {"minimum": 1, "maximum": 1000},
        {"minimum": -101, "maximum": 10},
        {"minimum": 9, "maximum": 11},
        {"minimum": 0, "maximum": 200_000, "multipleOf": 125},
    ],
)
def test_a_whole_range_is_permuted(schema):
    values = range(schema["minimum"], schema["maximum"] + 1, schema.get("multipleOf", 1))
    pairs = fitted(values, "PERSON_ID", schema, "integer")
    assert set(pairs.values()) == set(pairs)
    assert kept(pairs) == []


def test_a_number_meets_a_narrow_pattern_and_a_wide_range_together():
    values = [str(471_100_000 + n) for n in range(500)]
    constraints = constraints_of({"pattern": r"^4711\d{5}$", "maximum": 2**31 - 1})
    masks = mask(values, "PERSON_ID", "integer", constraints=constraints)
    assert len({text for text in masks if re.fullmatch(r"4711\d{5}", text)}) == len(values)


@pytest.mark.parametrize(
    ("classification", "schema", "kind", "values"),
    [
        ("PERSON_ID", {"minimum": -(2**31), "maximum": 2**31 - 1}, "integer", [7**n for n in range(12)]),
        ("PHONE", {"pattern": r"^\+49\d{9,11}$"}, "string", ["+493055501234", "+4917055501234"]),
        ("IP_ADDRESS", {"format": "ipv4"}, "string", ["8.8.4.4", "10.0.0.1", "203.0.113.9"]),
        ("EMAIL", {"format": "email", "maxLength": 254}, "string", ["una@mail.test"]),
        ("FIRST_NAME", {"maxLength": 20}, "string", NAMES),
    ],
)
def test_a_mask_that_fits_is_the_one_of_a_file_without_the_schema(classification, schema, kind, values):
    pairs = fitted(values, classification, schema, kind)
    assert list(pairs.values()) == mask(pairs, classification, kind)


def test_a_value_that_broke_the_constraints_gets_its_plain_mask():
    values = ["X-12", "EMP-12345678"]
    constraints = constraints_of({"pattern": r"^EMP-\d{3}$"})
    assert mask(values, "PERSON_ID", constraints=constraints) == mask(values, "PERSON_ID")


def test_a_format_that_the_original_ignores_leaves_the_other_constraints_in_force():
    constraints = constraints_of({"pattern": r"^EMP-\d{3}$", "format": "uuid"})
    assert re.fullmatch(r"EMP-\d{3}", mask(["EMP-123"], "PERSON_ID", constraints=constraints)[0])


def test_a_format_that_the_original_follows_loosely_is_met():
    [new] = mask(["https://mail.test/{una}"], "FREE_TEXT", constraints=constraints_of({"format": "uri"}))
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:\S*", new)


def test_addresses_and_cards_stay_valid():
    addresses = [f"93.{n}.7.{n % 10}" for n in range(100)]
    pairs = fitted(addresses, "IP_ADDRESS", {"maxLength": 12, "format": "ipv4"})
    assert len(set(pairs.values())) == len(addresses)
    cards = [f"411111{n:09}" + luhn.calc_check_digit(f"411111{n:09}") for n in range(20)]
    assert all(map(luhn.is_valid, fitted(cards, "CREDIT_CARD", {"pattern": r"^411111\d{10}$"}).values()))


@pytest.mark.parametrize(
    ("classification", "schema", "kind", "values"),
    [
        ("FIRST_NAME", {"minLength": 3, "pattern": "^[A-Z][a-z]+$"}, "string", NAMES),
        ("LAST_NAME", {"minLength": 7, "maxLength": 7}, "string", NAMES),
        ("CITY", {"enum": ["Graz", "Linz", "Wels", "Salzburg"]}, "string", ["Graz", "Wels", "Salzburg"]),
        ("CITY", {"pattern": "^(Graz|Linz|Wels)$"}, "string", ["Graz", "Linz", "Wels"]),
        ("AGE", {"minimum": 18, "maximum": 21}, "integer", range(18, 22)),
        ("SALARY", {"maximum": 90_000, "multipleOf": 500}, "integer", range(10_000, 90_001, 500)),
        ("SALARY", {"multipleOf": 0.01}, "float", [f"{1200 + n * 7.13:.2f}" for n in range(100)]),
        ("LATITUDE", {"minimum": 48.1, "maximum": 48.3}, "float", [f"48.{1101 + n * 37}" for n in range(40)]),
        ("FREE_TEXT", {"minLength": 60}, "string", [f"Call {name} back soon. " * 3 for name in NAMES]),
        ("PASSWORD", {"pattern": r"^(?=.*\d)(?=.*[A-Z])(?=.*!).{6,}$"}, "string", [f"{n}12!" for n in NAMES]),
        ("FREE_TEXT", {"format": "date"}, "string", ["1988-07-04", "2000-02-29"]),
        ("FREE_TEXT", {"format": "uuid"}, "string", ["3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b"]),
        ("FREE_TEXT", {"format": "ipv6"}, "string", ["2001:db8::17"]),
    ],
)
def test_other_masks_fit_and_are_new_and_no_longer(classification, schema, kind, values):
    pairs = fitted(values, classification, schema, kind)
    assert kept(pairs) == longer(pairs) == []
    assert fitted(list(pairs)[-1:], classification, schema, kind).items() <= pairs.items()


def test_an_amount_stays_near_its_original():
    pairs = fitted(range(20_000, 80_000, 700), "SALARY", {"multipleOf": 100}, "integer")
    assert all(0.7 < int(new) / int(old) < 1.3 for old, new in pairs.items())


@pytest.mark.parametrize("one_to_one", [False, True])
def test_a_birth_date_stays_within_its_range(one_to_one):
    days = [(date(1990, 1, 1) + timedelta(n)).isoformat() for n in range(500)]
    constraints = Constraints(minimum=Bound("1990-01-01")).to_json()
    masks = mask(days, "DATE_OF_BIRTH", "date", constraints=constraints, one_to_one=one_to_one)
    assert all(date(1990, 1, 1) <= date.fromisoformat(day) < date(1992, 1, 1) for day in masks)
    assert kept(dict(zip(days, masks, strict=True))) == []
    assert (len(set(masks)) == len(days)) == one_to_one


def test_a_length_in_bytes_is_met():
    constraints = Constraints(min_bytes=8, max_bytes=8).to_json()
    masks = mask(["Иван", "Rosalind", "Jürgens"], "FIRST_NAME", constraints=constraints)
    assert [len(text.encode()) for text in masks] == [8, 8, 8]


@pytest.mark.parametrize(
    ("schema", "host"),
    [
        ({"maxLength": 28, "format": "email"}, r"@example\.(com|net|org)"),
        ({"maxLength": 20}, r"@\w\.test"),
        ({"pattern": r"\.com$"}, r"@example\.com"),
        ({"pattern": r"^[a-z]+\.[a-z]+\d*@corp\.com$"}, r"@corp\.com"),
    ],
)
def test_emails_stay_apart_at_a_reserved_host_where_one_is_allowed(schema, host):
    pairs = fitted(
        [f"una.brandl{n}@corp.com" for n in range(10)] + [f"i.v{n}@corp.com" for n in range(300)],
        "EMAIL",
        schema,
    )
    assert len(set(pairs.values())) == len(pairs)
    assert all(re.search(f"{host}$", new) and len(new) <= 40 for new in pairs.values())


def test_a_hash_is_cut_to_its_length():
    pairs = fitted(NAMES, "FIRST_NAME", {"maxLength": 12}, rule="hash")
    assert list(pairs.values()) == [text[:12] for text in mask(NAMES, "FIRST_NAME", rule="hash")]


@pytest.mark.parametrize(
    ("schema", "kind", "values", "expected"),
    [
        ({"pattern": r"^\d{3}-\d\d-\d{4}$"}, "string", ["123-45-6789", "987-65-4321"], "000-00-0000"),
        ({"pattern": "^[a-z]+$"}, "string", ["rosalind", "hendrike"], "redacted"),
        ({"minLength": 10}, "string", ["Una Brandl", "Ivo Zwetsch"], "REDACTED R"),
        ({"enum": ["Salzburg", "Ulm"]}, "string", ["Salzburg", "Ulm"], "Ulm"),
        ({"format": "email"}, "string", ["una@mail.test", "ivo@mail.test"], "redacted@example.com"),
        ({"minimum": 18, "multipleOf": 5}, "integer", [20, 95], "20"),
        ({"enum": ["+", "-"]}, "string", ["+", "-"], "+"),
        ({"maximum": -3}, "integer", [-3, -70], "-3"),
    ],
)
def test_a_placeholder_fits_and_ignores_its_original(schema, kind, values, expected):
    assert set(fitted(values, None, schema, kind, rule="redact").values()) == {expected}


@pytest.mark.parametrize(
    ("classification", "schema", "kind", "values"),
    [
        ("CITY", {"enum": ["Graz", "Ulm"]}, "string", ["Graz", "Ulm"]),
        ("PERSON_ID", {"minimum": 1, "maximum": 2}, "integer", ["1", "2"]),
    ],
)
def test_one_of_two_values_is_drawn_and_not_swapped(classification, schema, kind, values):
    maskers = [Masker(MaskKey(f"{number:032}")) for number in range(12)]
    seen = {
        pair for each in maskers for pair in fitted(values, classification, schema, kind, masker=each).items()
    }
    assert seen == set(itertools.product(values, values))
    assert run(values, classification, kind, constraints=constraints_of(schema)).may_keep


def test_only_a_tiny_domain_may_keep_a_value():
    constant = run(["Graz"], "CITY", constraints=constraints_of({"enum": ["Graz"]}))
    assert (constant.values.to_pylist(), constant.may_keep) == (["Graz"], True)
    assert not run(["Graz"], "CITY", constraints=constraints_of({"enum": ["Graz", "Linz", "Wels"]})).may_keep


def random_pattern(rng, depth=2):
    if not depth:
        return rng.choice(["a", "B", "7", "-", "[a-c]", "[B-D7-9]", r"\d", "[^a-y]"])
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    forms = ["{}{}", "{}{}", "(?:{}|{})", "(?:{})+{}", "(?:{}){{1,2}}{}", "{}(?:{})?", "(?!{}){}"]
    return rng.choice(forms).format(first, second)


@pytest.mark.parametrize("seed", range(5))
def test_random_patterns_are_met_one_to_one(seed):
    rng = random.Random(seed)
    texts = ["".join(each) for size in range(1, 5) for each in itertools.product("abBC78-", repeat=size)]
    values = []
    while len(values) < 10:
        pattern = f"^{random_pattern(rng)}$"
        values = [text for text in texts if re.search(pattern, text) and text.strip("-")]
    pairs = fitted(values, "USERNAME", {"pattern": pattern})
    assert len(set(pairs.values())) == len(pairs), pattern
    assert kept(pairs) == kept(fitted(values[:20], "CITY", {"pattern": pattern})) == [], pattern


@pytest.mark.parametrize(
    ("pattern", "value"),
    [
        (r"^(a|b)*a(a|b){20}$", "ab" * 11 + "a"),
        (r"^([a-z]+ ?)+$", "una " * 9),
        (r"^([a-c])[a-z]+\1$", "anna"),
    ],
)
def test_a_hard_pattern_is_met(pattern, value):
    assert kept(fitted([value], "FIRST_NAME", {"pattern": pattern})) == []


def test_a_pattern_that_would_take_forever_is_an_error(monkeypatch):
    monkeypatch.setattr("catalog_pipeline.masks.domains.domain._MOST_SECONDS", 0.05)
    with pytest.raises(InputError, match="takes too long to match"):
        mask(["a" * 60 + "b"], "USERNAME", constraints=constraints_of({"pattern": r"^(a|aa)+\1$"}))
