import itertools
import random
import re
import string
import sys
import uuid

import pytest
from faker import Faker
from stdnum import iban, luhn
from stdnum.br import cnpj, cpf
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.in_ import aadhaar
from stdnum.nl import bsn
from stdnum.pt import nif
from stdnum.us import rtn, ssn

from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.alphabets import every_script
from catalog_pipeline_tests.masks.masking import KEY, mask


def digits(width, count, prefix=""):
    chance = random.Random(width)
    return sorted(
        {prefix + "".join(chance.choices(string.digits, k=width - len(prefix))) for _ in range(count)}
    )


def faked(locale, method, count=200, **options):
    fake = Faker(locale)
    fake.seed_instance(1)
    return sorted({getattr(fake, method)(**options) for _ in range(count)})


def layout(text):
    return re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub(r"\d", "0", text)))


def is_pesel(text):
    return (
        sum(int(digit) * weight for digit, weight in zip(text, [1, 3, 7, 9] * 2 + [1, 3, 1], strict=True))
        % 10
        == 0
    )


@pytest.mark.parametrize(
    "name",
    [None, "OWN_NAME", "SSN", "CREDIT_CARD", "IBAN", "PHONE", "ROUTING_NUMBER", "POSTAL_CODE", "EMAIL"],
)
def test_unique_stays_unique(name):
    values = [str(number) for number in range(10_000, 15_000)]
    results = mask(values, name, "integer")
    assert len(set(results)) == 5000
    assert all(10_000 <= int(new) <= 99_999 and new != old for old, new in zip(values, results, strict=True))


@pytest.mark.parametrize(
    "start", [-1500, 999_000, 665_999_000, 123_009_000, 2**31 - 1500, 10**14, 2**63 - 1500, 10**25]
)
def test_integers_keep_sign_length_and_size(start):
    numbers = range(start, start + 3000)
    results = mask(map(str, numbers), kind="integer")
    assert len(set(results)) == len(numbers)
    for old, new in zip(numbers, results, strict=True):
        assert str(int(new)) == new
        assert (len(new), int(new) < 0) == (len(str(old)), old < 0)
        assert (int(new) < 2**31, int(new) < 2**63) == (old < 2**31, old < 2**63)


def test_every_short_code_gets_its_own_mask_and_none_a_null_word():
    values = ["".join(pair) for pair in itertools.product(string.ascii_uppercase + string.digits, repeat=2)]
    results = dict(zip(values, mask(values), strict=True))
    assert sorted(results.values()) == sorted(values)
    assert [old for old, new in results.items() if old == new] == ["NA"]


def test_separators_case_type_and_verdict_play_no_part():
    (dashed,) = mask(["005-23-5613"], "SSN")
    assert mask(["005 23 5613"], "TAX_ID") == [dashed.replace("-", " ")]
    assert mask(["5235613"], "NATIONAL_ID", "integer") == [str(int(dashed.replace("-", "")))]
    assert mask(["5235613.0"], None, "float") == [f"{int(dashed.replace('-', ''))}.0"]
    upper, lower = mask(["XK-40712-B", "xk40712b"], "PASSPORT")
    assert upper.replace("-", "").lower() == lower


@pytest.mark.parametrize(
    ("is_valid", "values", "name", "locale"),
    [
        (ssn.is_valid, digits(9, 3000), "SSN", "en_US"),
        (rtn.is_valid, digits(9, 2000, "02"), "ROUTING_NUMBER", "en_US"),
        (
            luhn.is_valid,
            digits(13, 1000, "4") + digits(15, 2000, "37") + digits(19, 1000, "6"),
            None,
            "en_US",
        ),
        (nhs.is_valid, digits(10, 2000, "4"), "NATIONAL_ID", "en_US"),
        (cpf.is_valid, digits(11, 2000, "3") + digits(11, 2000, "07"), "TAX_ID", "en_US"),
        (is_pesel, digits(11, 2000, "8"), "NATIONAL_ID", "en_US"),
        (cnpj.is_valid, digits(14, 2000, "1"), "TAX_ID", "en_US"),
        (nir.is_valid, digits(15, 2000, "2"), "NATIONAL_ID", "en_US"),
        (bsn.is_valid, digits(9, 500, "01") + digits(9, 500, "2"), "NATIONAL_ID", "nl_NL"),
        (luhn.is_valid, digits(9, 1000, "4"), "NATIONAL_ID", "en_CA"),
    ],
)
def test_valid_stays_valid_and_invalid_stays_invalid(is_valid, values, name, locale):
    results = mask(values, name, masker=Masker(KEY, locale))
    assert 0 < sum(map(is_valid, values)) < len(values)
    assert list(map(is_valid, results)) == list(map(is_valid, values))
    assert len(set(results)) == len(values)


@pytest.mark.parametrize(
    ("locale", "method", "is_valid"),
    [
        ("es_ES", "nif", dni.is_valid),
        ("es_ES", "nie", nie.is_valid),
        ("en_IN", "aadhaar_id", aadhaar.is_valid),
        ("en_US", "uuid4", lambda text: uuid.UUID(text).version == 4),
        ("en_US", "md5", re.compile("[0-9a-f]{32}").fullmatch),
        ("en_US", "mac_address", re.compile("([0-9a-f]{2}:?){6}").fullmatch),
        ("en_US", "vin", re.compile("[0-9A-HJ-NPR-Z]{17}").fullmatch),
        *((locale, "iban", iban.is_valid) for locale in ("de_DE", "en_GB", "es_ES", "fr_FR", "nl_NL")),
    ],
)
def test_known_kinds_of_code_stay_valid(locale, method, is_valid):
    values = [text for text in faked(locale, method) if is_valid(text)]
    results = mask(values)
    assert len(set(results) - set(values)) == len(values) > 0
    assert all(map(is_valid, results))
    assert list(map(layout, results)) == list(map(layout, values))


def test_ibans_keep_their_national_check_digits():
    belgian, portuguese, french = mask(
        ["BE68 5390 0754 7034", "PT50000201231234567890154", "FR7630006000011234567890189"]
    )
    account = belgian.replace(" ", "")[4:]
    assert int(account[:10]) % 97 == int(account[10:]) % 97
    assert (portuguese[:4], french[:4]) == ("PT50", "FR76")
    assert all(iban.is_valid(text, check_country=False) for text in (belgian, portuguese, french))


def test_ibans_with_wrong_check_digits_stay_distinct():
    results = mask(f"DE{check:02}370400440532013000" for check in range(100))
    assert len(set(results)) == 100
    assert sum(map(iban.is_valid, results)) == 1


def test_national_insurance_numbers_keep_their_rules():
    results = mask(f"AB{number}C" for number in range(100_000, 100_300))
    assert all(re.fullmatch(r"(?!BG|GB|KN|NK|NT|TN|ZZ)[^DFIQUV][^DFIOQUV]\d{6}C", new) for new in results)


def test_the_locale_picks_the_check_for_nine_digits():
    values = [body + nif.calc_check_digit(body) for body in digits(8, 100, "2")]
    assert all(map(nif.is_valid, mask(values, masker=Masker(KEY, "pt_PT"))))


@pytest.mark.parametrize(
    ("network", "start"), [("visa16", "4"), ("amex", "3[47]"), ("mastercard", "5[1-5]|2[2-7]")]
)
def test_cards_stay_in_their_network(network, start):
    results = mask(faked("en_US", "credit_card_number", card_type=network), "CREDIT_CARD")
    assert all(re.match(start, new) and luhn.is_valid(new) for new in results)


def test_a_change_in_one_character_changes_the_rest():
    first, second = mask(["ab-longer-name-of-someone", "ac-longer-name-of-someone"])
    assert sum(a == b for a, b in zip(first, second, strict=True)) < 10


@pytest.mark.parametrize(
    "text", ["Иван Петров", "山田太郎", "김민수", "محمد", "١٢٣٤٥٦", "１２３４５６", "Ωμέγα", "𞤀𞤣𞤤𞤢𞤥", "é"]
)
def test_other_scripts_are_masked_within_the_script(text):
    (new,) = mask([text])
    assert len(new) == len(text)
    assert sum(a == b != " " for a, b in zip(text, new, strict=True)) <= len(text) // 2
    assert not new.replace(" ", "").isascii()


def test_no_letter_or_digit_is_left_out():
    radix = every_script().radix
    assert [hex(code) for code in range(sys.maxunicode) if chr(code).isalnum() and radix[code] == 1] == []
