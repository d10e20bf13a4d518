import ipaddress
import random
import re
import string
from datetime import date, datetime, timedelta
from itertools import product

import phonenumbers
import pytest
from faker.providers.person import de_DE

from catalog_pipeline.masks import Masker
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.masks.masking import KEY, mask, run

DAYS = [date(1931, 1, 1) + timedelta(97 * step) for step in range(320)]


def digits_of(text):
    return re.sub(r"\D", "", text)


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "(212) 555-0187",
            "212.555.0187",
            "2125550187",
            "+1 212 555 0187",
            "1-212-555-0187",
            "0012125550187",
        ],
        ["020 7946 0958", "+44 20 7946 0958", "+44 (0)20 7946 0958", "442079460958", "0044 2079460958"],
        ["06 12 34 56 78", "+33 6 12 34 56 78", "33612345678", "612345678"],
    ],
)
def test_a_phone_agrees_however_it_is_written(spellings):
    results = mask(spellings, "PHONE")
    assert len({digits_of(new)[-9:] for new in results}) == 1
    for old, new in zip(spellings, results, strict=True):
        assert re.sub(r"\d", "0", new) == re.sub(r"\d", "0", old)
        assert digits_of(new)[:-9] == digits_of(old)[:-9]
        assert digits_of(new)[-7:] != digits_of(old)[-7:]


def test_north_american_phones_stay_valid_and_distinct():
    values = [f"+1 {area} 555 {line:04}" for area in (212, 213, 415, 907) for line in range(500)]
    results = mask(values, "PHONE")
    assert len(set(results)) == len(values)
    assert len({new[3:6] for new in results}) > 50
    assert sum(phonenumbers.is_valid_number(phonenumbers.parse(new)) for new in results) > 0.99 * len(values)


def test_an_extension_does_not_change_the_number():
    result = run(["212-555-0187", "212-555-0187 ext. 12", "ask Una"], "PHONE")
    plain, extended, prose = result.values.to_pylist()
    assert re.fullmatch(rf"{plain} ext\. (?!12)\d\d", extended)
    assert "Una" not in prose
    assert result.unfit == 1


def test_names_and_places_follow_the_locale():
    german = Masker(KEY, "de-DE")
    assert mask(["Brandl"], "LAST_NAME", masker=german)[0] in de_DE.Provider.last_names
    assert re.fullmatch(r"\D+ \d.*", mask(["1 Main St"], "STREET_ADDRESS", masker=german)[0])
    with pytest.raises(ConfigError, match=r"unknown locale 'xx_XX'.*de_DE"):
        Masker(KEY, "xx_XX")


@pytest.mark.parametrize(
    "spelling",
    [
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%b-%Y",
        "%Y%m%d",
        "%Y-%m-%dT08:30:00Z",
        "%Y/%m/%d",
        "%Y年%m月%d日",
    ],
)
def test_a_birth_date_moves_alike_in_every_spelling(spelling):
    moved = [date.fromisoformat(new) for new in mask(map(str, DAYS), "DATE_OF_BIRTH", "date")]
    assert all(1 <= (old - new).days <= 365 for old, new in zip(DAYS, moved, strict=True))
    results = mask((day.strftime(spelling) for day in DAYS), "DATE_OF_BIRTH")
    assert results == [day.strftime(spelling) for day in moved]


def test_an_unpadded_birth_date_keeps_its_length_and_a_named_month_does_not_grow():
    moved = [date.fromisoformat(new) for new in mask(map(str, DAYS), "DATE_OF_BIRTH")]
    short = [f"{day.month}/{day.day}/{day.year}" for day in DAYS]
    results = mask(short, "DATE_OF_BIRTH")
    assert results == [f"{day.month}/{day.day}/{day.year}" for day in moved]
    assert list(map(len, results)) == list(map(len, short))
    results = mask((f"{day.day} {day:%B %Y}" for day in DAYS), "DATE_OF_BIRTH")
    for old, new, text in zip(DAYS, moved, results, strict=True):
        month = f"{new:%B}" if len(f"{new:%B}") <= len(f"{old:%B}") else f"{new:%b}"
        assert text == f"{new.day} {month} {new.year}"


def test_birth_dates_in_words_numbers_and_day_first():
    (iso,) = mask(["1988-07-04"], "DATE_OF_BIRTH")
    new = datetime.fromisoformat(iso)
    seconds = int((new - datetime(1970, 1, 1)).total_seconds())
    values = ["04/07/1988", "4.7.88", "Mon, 4 July 1988", "583977600", "583977600000"]
    assert mask(values, "DATE_OF_BIRTH", day_first=True) == [
        f"{new:%d/%m/%Y}",
        f"{new.day}.{new.month}.{new:%y}",
        f"{new:%a}, {new.day} {new:%b %Y}",
        str(seconds),
        f"{seconds}000",
    ]
    assert mask(["1988"], "DATE_OF_BIRTH", "integer")[0] in ("1985", "1986", "1987")


def test_a_date_held_as_an_integer_gains_no_leading_zero():
    values = [f"{day:%d%m%Y}" for day in DAYS if day.day > 12]
    for new in mask(values, "DATE_OF_BIRTH", "integer", day_first=True):
        assert datetime.strptime(new, "%d%m%Y").day >= 10


@pytest.mark.parametrize(("name", "limit"), [("LATITUDE", 90), ("LONGITUDE", 180)])
def test_coordinates_move_a_little_within_range(name, limit):
    chance = random.Random(1)
    values = [f"{chance.uniform(-limit, limit):.5f}" for _ in range(2000)] + [f"{limit}.00000", "0.00001"]
    for old, new in zip(values, mask(values, name), strict=True):
        assert 0.049 < abs(float(new) - float(old)) <= 0.5
        assert abs(float(new)) <= limit
        assert len(new) == len(old)


@pytest.mark.parametrize("layout", ["{},{}", "({}, {})", "POINT({} {})"])
@pytest.mark.parametrize("rule", ["default", "generalise"])
def test_a_pair_of_coordinates_is_masked_as_its_parts_are(layout, rule):
    parts = ["52.5031", "-13.4011"]
    expected = layout.format(*mask(parts, "LATITUDE", rule=rule))
    assert mask([layout.format(*parts)], "LATITUDE", rule=rule) == [expected]


def test_a_day_or_month_of_birth_stays_one():
    for old, new in enumerate(mask(map(str, range(1, 32)), "DATE_OF_BIRTH", "integer"), 1):
        assert new != str(old)
        assert 1 <= int(new) <= (12 if old <= 12 else 28)
        assert len(new) == len(str(old))


def test_ages_and_salaries_stay_near():
    ages = mask(map(str, range(1, 120)), "AGE", "integer")
    for old, new in enumerate(map(int, ages), 1):
        assert 1 <= abs(new - old) <= 4
        assert all((old < limit) == (new < limit) for limit in (1, 10, 18, 21, 65, 100))
    plain, dollars = mask(["52000", "$52,000.00"], "SALARY")
    assert 0.05 <= abs(int(plain) / 52000 - 1) <= 0.26
    assert dollars == f"${int(plain):,}.00"
    assert mask(["52.000,00 €"], "SALARY", decimal_comma=True) == [f"{plain[:2]}.{plain[2:]},00 €"]


def test_ip_addresses_parse_and_stay_private_or_public():
    values = [
        f"{start}.{end}" for start in ("10.1.2", "192.168.0", "172.20.3", "8.8.4") for end in range(256)
    ]
    results = mask(values, "IP_ADDRESS")
    assert len(set(results)) == len(values)
    assert [ipaddress.ip_address(new).is_private for new in results] == [True] * 768 + [False] * 256
    short, long, other = mask(["2001:db8::a:1", "2001:0DB8:0:0:0:0:000A:0001", "2001:db8:a::1"], "IP_ADDRESS")
    assert short == long != other
    assert ipaddress.ip_address(short) not in ipaddress.ip_network("2001:db8::/32")


def test_a_category_with_nothing_to_draw_from_is_redacted():
    assert set(mask(["F", "M", "female", "♂"], "GENDER")) == {"X"}
    assert set(mask(["1", "2"], "GENDER", "integer")) == {"0"}
    assert set(mask(["None", "bronchitis", "+"], "HEALTH")) == {"X"}
    assert run(["X"], "GENDER").may_keep


@pytest.mark.parametrize(
    ("secret", "form"),
    [
        ("c0ffee00" * 8, "[0-9a-f]{64}"),
        ("*" + "C0FFEE00" * 5, r"\*[0-9A-F]{40}"),
        (r"\x" + "c0ffee00" * 5, r"\\x[0-9a-f]{40}"),
        ("$2b$12$" + "Una./" * 10 + "Una", r"\$2b\$12\$[a-z2-7]{53}"),
        ("550e8400-e29b-41d4-a716-446655440000", r"[0-9a-f-]{14}4[0-9a-f-]{4}8[0-9a-f-]{16}"),
    ],
)
def test_a_hash_or_uuid_that_is_a_secret_keeps_its_form(secret, form):
    (new,) = mask([secret], "PASSWORD")
    assert re.fullmatch(form, new)
    assert sum(map(str.__eq__, secret, new)) < len(secret) / 3


@pytest.mark.parametrize("name", ["PASSWORD", "FREE_TEXT"])
def test_a_short_token_is_neither_its_original_nor_a_null_word(name):
    values = ["".join(word) for size in (1, 2, 3) for word in product(string.ascii_lowercase, repeat=size)]
    values.remove("nan")
    for old, new in zip(values, mask(values, name), strict=True):
        assert new.lower() not in (old, "", "na", "nan", "nat")


def test_distinct_notes_get_distinct_filler():
    notes = [f"Call {number:05}" + " soon" * (number % 12) for number in range(30_000)]
    assert len(set(mask(notes, "FREE_TEXT"))) == len(notes)


def test_secrets_lose_their_layout():
    results = mask(["!?!", "a", "Tr0ub4dor&3-and-a-good-deal-more"], "PASSWORD")
    assert re.fullmatch("[A-Za-z0-9]{3} [A-Za-z0-9] [a-z2-7]{16}", " ".join(results))
    pins = [f"{number:04}" for number in range(10_000)]
    assert all(
        re.fullmatch(r"[1-9]\d{3}", new) and new != old
        for old, new in zip(pins, mask(pins, "PIN"), strict=True)
    )


@pytest.mark.parametrize("kind", ["string", "float"])
def test_a_small_amount_moves_by_a_quarter_at_most(kind):
    amounts = ["0.5", "1.0", "4", "12", *(f"{cents / 100:.2f}" for cents in range(5, 10_000, 5))]
    masked = dict(zip(amounts, mask(amounts, "SALARY", kind=kind), strict=True))
    assert all(0 < abs(float(new) / float(old) - 1) < 0.2501 for old, new in masked.items())
    assert all(len(new) == len(old) for old, new in masked.items())
    assert masked["12.00"] == masked["12"] + ".00"
