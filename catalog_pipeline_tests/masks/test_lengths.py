"""No default mask or placeholder is longer than its original, in characters or in bytes.

An email may grow to 40 characters. An IP address keeps its one-to-one mask, and a boolean has no length.
"""

import random
import unicodedata
from datetime import date, timedelta

import pytest

from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.defaults import CLASSIFICATIONS, MASKS
from catalog_pipeline.masks.locales import listed, locales_with
from catalog_pipeline.model.byte_text import parse_bytes
from catalog_pipeline_tests.masks.masking import KEY, mask

ALPHABETS = [
    *("abcdefghijklmnopqrstuvwxyz", "aeinrstäöüßéçñ", "aiklszıİłșőễǆ", "абвгдежзиклмнопяії", "αβγδεικλοςάΐ"),
    *(
        "אבגדהולמ",
        "ابتسلمنهي",
        "कखगरामीं",
        "กขคนมาิ",
        "აბგდე",
        "աբգդև",
        "山田王李中𠮷",
        "あいさとう",
        "アイサトウガ",
    ),
    *("ｱｲｻﾄｳﾞ", "김이박민수", "ａｂｃ１２", "0123456789", "0123456789abcdef", "٠١٢٣", "ab1 -.,'@/#😀"),
]
CASES = (str.title, str.title, str.upper, str.lower)
LAYOUTS = [
    *("{w}", "{w}", "{w}", "{w} {w}", "{w},{w}", "{w}, {w} {i}.", "{i}.{i}. {w}", "{w}-{w}", " {w} "),
    *("{n} {w}", "{w} {n}", "{n} {w} St", "{w}{n}-{n}", "{w} {w} {w} {w} {w} {w}", "{w}@{w}.test"),
]
DATES = [
    *("{d}", "{d.month}/{d.day}/{d:%y}", "{d.day}.{d.month}.{d.year}", "{d:%Y%m%d}", "{d:%d-%b-%y}"),
    *("{d:%A, %B} {d.day}th, {d.year}", "{d.day} {m} {d.year}", "{d.day}", "{d.year}", "{s}", "{s}000"),
]
MONTHS = ["mai", "März", "août", "juin", "mei", "enero", "MAGGIO", "fev", "Sept"]
TYPED = {
    "integer": ["{n}", "-{n}", "{n},000", "{s}", "{d:%Y%m%d}"],
    "float": ["{n}.{n}", "-0.{n}", "{n}.0", "{n}e-7"],
    "date": DATES,
    "timestamp": ["{d} 9:05", "{d}T10:11:12.{n}Z", "{d} 10:11:12+02", "{d.month}/{d.day}/{d.year} 3:15 PM"],
    "time": ["9:05", "12:30", "3:15 pm", "10:11:12.{n}+02:00"],
    "bytes": ["{w}", "\uf7ff{i}", "\0{w}\uf780"],
}
OTHERS = ["${n}.50", "{n} €", "{n}.5,-{n}.25", r"\x0{n}", "0x{n}{n}", "{{{w}}}", "+1 212 555 0{n}"]
ONE_OF_EACH = sorted({MASKS.get(name, name): name for name in CLASSIFICATIONS}.values())
LOCAL = ["FULL_NAME", "STREET_ADDRESS", "CITY"]
FOR_WORDS = [*LOCAL, "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME", "FREE_TEXT", "SECRET"]


def made(layouts, count, alphabets=ALPHABETS):
    chance = random.Random(17)

    def fill(layout, letters):
        day = date(1930, 1, 1) + timedelta(chance.randrange(33_000))
        while "{w}" in layout.replace("{{", ""):
            word = "".join(chance.choices(letters, k=chance.choice([1, 2, 3, 4, 5, 7, 12])))
            layout = layout.replace("{w}", word, 1)
        number, seconds = chance.randrange(10 ** chance.randint(1, 4)), (day - date(1970, 1, 1)).days * 86_400
        return layout.format(i=chance.choice(letters), n=number, d=day, m=chance.choice(MONTHS), s=seconds)

    texts = (
        chance.choice(CASES)(fill(chance.choice(layouts), chance.choice(alphabets))) for _ in range(count)
    )
    return [unicodedata.normalize(chance.choice(["NFC", "NFC", "NFD"]), text) for text in texts]


def grown(values, name, kind="string", **options):
    most = 40 if name == "EMAIL" else 0
    forms = [parse_bytes] if kind == "bytes" else [str, str.encode]
    return [
        (name, old, new)
        for old, new in zip(values, mask(values, name, kind, **options), strict=True)
        if not all(0 < len(form(new)) <= max(len(form(old)), most) for form in forms)
    ]


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_no_default_mask_grows(name):
    # The other masks pass words on to the mask of identifiers, which is slow on a jumble of scripts.
    words = made(LAYOUTS, 1200 if name in FOR_WORDS else 30)
    assert not grown(words + made(DATES + OTHERS, 400, ALPHABETS[:1]), name)


@pytest.mark.parametrize("kind", TYPED)
def test_no_mask_of_a_typed_value_grows(kind):
    values = made(TYPED[kind], 200, ALPHABETS[:2])
    assert not [found for name in ONE_OF_EACH for found in grown(values, name, kind)]


@pytest.mark.parametrize("kind", ["string", "enum", *TYPED])
def test_no_placeholder_grows(kind):
    assert not grown(
        made(LAYOUTS + OTHERS, 300) + made(TYPED.get(kind, DATES), 300), None, kind, rule="redact"
    )


@pytest.mark.parametrize("locale", sorted(locales_with("person") | locales_with("address")))
def test_no_mask_grows_in_any_locale(locale):
    names = listed("person", locale, "first_names", "first_names_male", "last_names")
    own_letters = sorted({*"".join(names).lower()}) or ALPHABETS[0]
    values, masker = made(LAYOUTS, 30, [own_letters]), Masker(KEY, locale)
    assert not [found for name in LOCAL for found in grown(values, name, masker=masker)]
