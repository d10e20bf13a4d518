import hashlib
import random
import re
import string
import subprocess
import sys
import unicodedata

import pytest

from catalog_pipeline.masks import Masker, place_lists
from catalog_pipeline_tests.masks.masking import KEY, mask

JAPANESE = r"[\u3040-\u30ff\u4e00-\u9fff々]"
# A value, the characters that its mask may have besides digits and punctuation, and encodings that spell it.
CITIES = [
    ("Ulm", "[A-Za-z]", "ascii"),
    ("Besançon", "[A-Za-z]", "latin-1"),
    ("Уфа", "[А-яЁё]", "cp1251 koi8-r shift-jis"),
    ("Київ", "[А-яЁёІіЇїЄєҐґ]", "cp1251 koi8-u"),
    ("Αθήνα", "[Ά-ώ]", "cp1253 iso8859-7"),
    ("横浜市", JAPANESE, "shift-jis euc-jp"),
    ("さいたま", "[ぁ-ゖ]", "shift-jis"),
    ("ﾖｺﾊﾏｼ", "[ｦ-ﾟ]", "shift-jis"),
    ("广州市", "[一-龥]", "gb2312"),
    ("臺北市", "[一-龥]", "big5"),
    ("부산", "[가-힣]", "euc-kr"),
    ("חיפה", "[א-ת]", "cp1255"),
    ("القاهرة", "[ء-ْ]", "cp1256"),
    ("เชียงใหม่", "[ก-๎]", "tis-620"),
    ("አዲስ አበባ", "[ሀ-ፚ]", ""),
]
STREETS = [
    ("7 Elm St", "[A-Za-z]", "ascii"),
    ("Hauptstraße 3", "[A-Za-z]", "cp1252"),
    ("40 Kettle Lane\nFlat 2\nLeeds", "[A-Za-z]", "ascii"),
    ("ул. Ленина, 5", "[А-яЁё]", "cp1251 koi8-r"),
    ("東京都新宿区西新宿2-8-1", JAPANESE, "shift-jis"),
    ("西新宿２丁目８ Sunny Tower 5F", JAPANESE, "shift-jis"),
    ("朝阳区建国路88号", "[一-龥]", "gb2312"),
    ("중구 세종대로 110", "[가-힣]", "euc-kr"),
]
POSTAL_PATTERNS = {
    "aa9 9aa|a9 9aa|a99 9aa|aa99 9aa|a9a 9aa|aa9a 9aa": (
        r"[A-PR-UWYZ](\d\d?|[A-HK-Y]\d\d?|\d[A-HJKPSTUW]|[A-HK-Y]\d[ABEHMNPRVWXY]) \d[ABD-HJLNP-UW-Z]{2}"
    ),
    "a9a 9a9": r"[ABCEGHJ-NPRSTVXY]\d[ABCEGHJ-NPRSTV-Z] \d[ABCEGHJ-NPRSTV-Z]\d",
    "9999 aa": r"[1-9]\d{3} (?!SA|SD|SS)[A-Z]{2}",
    "a99 a9a9|a99 aa99|a99 9999": r"[AC-FHKNPRTV-Y]\d\d [\dAC-FHKNPRTV-Y]{4}",
    "a9999aaa": r"[A-HJ-NP-Z][1-9]\d{3}[A-Z]{3}",
}


@pytest.mark.parametrize(
    ("name", "value", "letter", "encodings"),
    [*(("CITY", *case) for case in CITIES), *(("STREET_ADDRESS", *case) for case in STREETS)],
)
def test_a_place_fits_its_original_and_is_written_like_it(name, value, letter, encodings):
    shuffled = random.Random(1)
    values = sorted({value, *("".join(shuffled.sample(value, len(value))) for _ in range(40))})
    for old, new in zip(values, mask(values, name), strict=True):
        assert new != old
        assert re.fullmatch(rf"(?=.*{letter})({letter}|[ -@])+", new)
        assert len(new) <= len(old)
        for encoding in ("utf-8", *encodings.split()):
            assert len(new.encode(encoding)) <= len(old.encode(encoding))


def test_every_spelling_of_a_place_gets_one_mask():
    city, loud, padded, decomposed = mask(
        ["Zürich", "ZÜRICH", " Zürich ", unicodedata.normalize("NFD", "Zürich")], "CITY"
    )
    assert city == loud.title() == padded == decomposed
    assert len(set(mask(["12 Elm St, Apt 4", "12 Elm St.\nApt. 4"], "STREET_ADDRESS"))) == 1


def test_no_place_of_the_lists_stays_itself():
    cities = place_lists.cities("en_US", "LATIN")
    assert not any(old == new for old, new in zip(cities, mask(cities, "CITY"), strict=True))
    short = [street for street in place_lists.streets("en_US", "LATIN") if len(street) < 10]
    streets = [street.replace("0", digit) for street in short for digit in "123456789"]
    assert not any(old == new for old, new in zip(streets, mask(streets, "STREET_ADDRESS"), strict=True))


@pytest.mark.parametrize(("length", "variety"), [(3, 10), (4, 25), (6, 100), (15, 200)])
def test_short_cities_stay_varied(length, variety):
    letters = random.Random(length)
    cities = ["".join(letters.choices(string.ascii_lowercase, k=length)) for _ in range(300)]
    assert len(set(mask(cities, "CITY"))) >= variety


@pytest.mark.parametrize(
    ("value", "pattern"),
    [("12", r"\d\d"), ("Apt 4", r"Apt [1-9]"), ("PO Box 310", r"PO Box \d{3}"), ("кв. 5", r"кв\. [1-9]")],
)
def test_a_house_or_flat_number_stays_one(value, pattern):
    (new,) = mask([value], "STREET_ADDRESS")
    assert new != value
    assert re.fullmatch(pattern, new)


def test_han_is_told_apart_as_japanese_or_chinese():
    japanese, chinese = mask(["大阪市北区梅田3-1-1", "北京市西城区大木街31号"], "STREET_ADDRESS")
    assert re.sub(r"\d", "0", japanese) in place_lists.streets("ja_JP", "CJK")
    assert re.sub(r"\d", "0", chinese) in place_lists.streets("zh_CN", "CJK")


def test_the_locale_serves_its_own_script_only():
    values = ["Klagenfurt", "Новосибирск"]
    german, russian = mask(values, "CITY", masker=Masker(KEY, "de_DE"))
    assert german not in place_lists.cities("en_US", "LATIN")
    assert russian == mask(values, "CITY")[1]


def test_ascii_places_need_no_faker():
    code = (
        "import sys; from catalog_pipeline_tests.masks.masking import mask;"
        "mask(['Ulm'], 'CITY'); mask(['1 Elm'], 'STREET_ADDRESS'); print('faker' in sys.modules)"
    )
    root = place_lists.__file__.rpartition("catalog_pipeline")[0]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "False\n"


@pytest.mark.parametrize(
    ("locale", "script", "expected"),
    [
        ("en_US", "LATIN", "d35ece99ce6b8c8b"),
        ("de_DE", "LATIN", "cdc74f640e1a108a"),
        ("ja_JP", "CJK", "47e22d69294441a9"),
    ],
)
def test_the_lists_do_not_change(locale, script, expected):
    lists = [sorted(set(entries(locale, script))) for entries in (place_lists.cities, place_lists.streets)]
    assert hashlib.sha256(repr(lists).encode()).hexdigest()[:16] == expected


@pytest.mark.parametrize(("layouts", "pattern"), POSTAL_PATTERNS.items())
def test_postal_codes_stay_valid_or_invalid_and_apart(layouts, pattern):
    choose, kinds = random.Random(2).choice, {"a": string.ascii_uppercase, "9": string.digits, " ": " "}
    codes = sorted({"".join(choose(kinds[c]) for c in choose(layouts.split("|"))) for _ in range(3000)})
    masked = mask(codes, "POSTAL_CODE")
    assert len(set(masked)) == len(codes)
    for old, new in zip(codes, masked, strict=True):
        assert new != old
        assert bool(re.fullmatch(pattern, new)) == bool(re.fullmatch(pattern, old))
    assert mask([codes[9].lower().replace(" ", "")], "POSTAL_CODE") == [masked[9].lower().replace(" ", "")]


@pytest.mark.parametrize(
    ("prefix", "code"),
    [
        ("D-", "12345"),
        ("SE-", "123 45"),
        ("〒", "160-0023"),
        ("NL-", "1012 AB"),
        ("GB-", "M1 1AE"),
        ("AD", "500"),
    ],
)
def test_a_postal_code_keeps_its_prefix(prefix, code):
    prefixed, bare = mask([prefix + code, code], "POSTAL_CODE")
    assert prefixed == prefix + bare != prefix + code


def test_postal_codes_of_digits_are_masked_as_identifiers():
    codes = ["02134", "94107-1234", "123 45"]
    assert mask(codes, "POSTAL_CODE") == mask(codes, "PERSON_ID")
