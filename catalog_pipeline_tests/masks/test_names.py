import random
import unicodedata
from collections import Counter
from importlib import import_module

import pyarrow as pa
import pytest
from faker import Faker
from faker.providers.person import en_US, ru_RU

from catalog_pipeline.masks import Masker, MaskKey
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.names import gender_of
from catalog_pipeline_tests.masks.masking import KEY, mask

KINDS = ["FIRST_NAME", "MIDDLE_NAME", "LAST_NAME", "FULL_NAME"]
MEN, WOMEN = set(en_US.Provider.first_names_male), set(en_US.Provider.first_names_female)
AWKWARD = [
    "Al",
    "Li",
    "O",
    "J.R.",
    "J.-P. Roy",
    "Smith,John",
    "WEIß",
    "Zoe\u0308",
    "Þór",
    "Æ",
    "ﬁn",
    "Dr.",
    "O'",
]


def one(value, kind):
    return mask([value], kind)[0]


def genders(names, locale="en_US"):
    return gender_of(pa.array(names, pa.string()), Context(KEY, locale)).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_is_never_longer_and_never_itself(kind):
    chance = random.Random(1)
    pieces = [*"abeOsßüé山김и,.-'/  ", "\u0308", "Dr", "van", "Ann"]
    values = AWKWARD + ["x" + "".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(600)]
    for old, new in zip(values, mask(values, kind), strict=True):
        assert 0 < len(new) <= len(old)
        assert len(new.encode()) <= len(old.encode())
        assert new.casefold() != old.casefold()
        assert new.isascii() or not old.isascii()


@pytest.mark.parametrize(
    ("first", "middle", "last"),
    [
        ("Juan", "", "García López"),
        ("Mary Ann", "", "Smith"),
        ("Anne-Marie", "Rose", "Smith-Jones"),
        ("Una", "K.", "van der Brandl"),
        ("J.R.", "", "O'Brien"),
        ("Della", "Zwetschke", "Du"),
        ("Иван", "Петрович", "Сидоров"),
    ],
)
def test_a_full_name_agrees_with_its_parts(first, middle, last):
    def spellings(first, middle, last):
        given = f"{first} {middle}".strip()
        full = f"{given} {last}"
        return [full, full.upper(), full.lower(), f"{last}, {given}", f"{last},{given}"]

    parts = map(one, (first, middle, last), KINDS)
    assert mask(spellings(first, middle, last), "FULL_NAME") == spellings(*parts)


def test_titles_and_particles_are_dropped():
    first, last = one("Una", "FIRST_NAME"), one("Brandl", "LAST_NAME")
    values = ["Dr. Una  van Brandl, Jr.", "Una Brandl, Ph.D.", "Brandl Jr., Una", "Mrs. Brandl"]
    assert mask(values, "FULL_NAME") == [f"{first} {last}", f"{first} {last}", f"{last}, {first}", last]


@pytest.mark.parametrize(
    ("last", "gap", "first"),
    [
        ("山田", "", "太郎"),
        ("佐々木", "", "花"),
        ("林田", "", "さくら"),
        ("鈴木", "\u3000", "一郎"),
        ("ヤマダ", " ", "タロウ"),
        ("王", "", "秀英"),
        ("欧阳", "", "伟"),
        ("史", "", "美玉"),
        ("김", "", "민수"),
    ],
)
def test_an_east_asian_full_name_begins_with_the_surname(last, gap, first):
    given = one(first, "FIRST_NAME")
    full = one(last + gap + first, "FULL_NAME")
    assert full == one(last, "LAST_NAME") + gap + given
    assert genders([full]) == genders([given]) != [0]


@pytest.mark.parametrize(
    "spellings",
    [["Müller", "Mu\u0308ller", "Mueller", "Muller"], ["Weiß", "Weiss"], ["O'Brien", "O’Brien", "Obrien"]],
)
def test_the_spellings_of_a_name_agree(spellings):
    assert len(set(mask(spellings, "LAST_NAME"))) == 1


@pytest.mark.parametrize(
    ("locale", "encoding"),
    [
        *[
            ("ru_RU", "koi8_r"),
            ("el_GR", "cp1253"),
            ("he_IL", "cp1255"),
            ("th_TH", "cp874"),
            ("hi_IN", "utf-8"),
        ],
        *[
            ("ar_AA", "cp1256"),
            ("ja_JP", "cp932"),
            ("zh_CN", "gbk"),
            ("ko_KR", "euc_kr"),
            ("pl_PL", "cp1250"),
        ],
    ],
)
def test_a_name_keeps_its_script_and_encoding(locale, encoding):
    def script(text):
        return unicodedata.name(text[0]).split()[0]

    fake = Faker(locale)
    fake.seed_instance(1)
    for kind, method in (("FIRST_NAME", fake.first_name), ("LAST_NAME", fake.last_name)):
        values = [name for name in (method() for _ in range(100)) if name.encode(encoding, "ignore")]
        for old, new in zip(values, mask(values, kind), strict=True):
            assert script(new) == script(old) or locale == "ja_JP"
            assert not new.isascii() or locale == "pl_PL"
            assert len(new.encode(encoding)) <= len(old.encode(encoding, "replace"))


def test_a_script_without_a_list_gets_its_own_letters():
    assert {unicodedata.name(letter).split()[0] for letter in one("አበበ", "FIRST_NAME")} == {"ETHIOPIC"}


@pytest.mark.parametrize("originals", [MEN - WOMEN, WOMEN - MEN])
def test_a_first_name_has_a_clear_gender_that_says_nothing_of_the_original(originals):
    results = mask(sorted(originals), "FIRST_NAME")
    found = genders(results)
    assert set(found) == {1, 2}
    assert 0.4 < found.count(1) / len(found) < 0.6
    assert not any(
        name in (WOMEN if gender == 1 else MEN) for name, gender in zip(results, found, strict=True)
    )


def test_gender_is_read_from_first_and_full_names():
    names = ["Mary", "JOHN", "Mary Lee Scott", "Scott, Mary", "J. Scott", "Taylor", None, "Анна Мороз"]
    assert genders(names) == [2, 1, 2, 2, 0, 0, 0, 2]
    assert genders(["Jean"], "fr_FR") == [1]


@pytest.mark.parametrize(("length", "fewest"), [(2, 10), (3, 60)])
def test_short_names_have_many_masks(length, fewest):
    chance = random.Random(2)
    values = ["".join(chance.choices("bcdfgiklmnprt", k=length)).title() for _ in range(600)]
    for kind in ("FIRST_NAME", "LAST_NAME"):
        counts = Counter(mask(values, kind))
        assert len(counts) >= fewest
        assert min(map(len, counts)) >= 2


@pytest.mark.parametrize("locale", ["vi_VN", "ko_KR"])
def test_no_name_of_a_small_pool_stays_itself(locale):
    lists = import_module(f"faker.providers.person.{locale}").Provider
    for kind, values in (("FIRST_NAME", lists.first_names_male), ("LAST_NAME", lists.last_names)):
        results = mask(values, kind, masker=Masker(KEY, locale))
        assert all(old != new for old, new in zip(values, results, strict=True))


def test_a_russian_surname_suits_any_first_name():
    results = mask(ru_RU.Provider.last_names, "LAST_NAME")
    assert not any(name.endswith(("ов", "ова", "ев", "ева", "ский", "ская")) for name in results)


def test_a_mask_does_not_depend_on_what_was_masked_before():
    chance = random.Random(3)
    values = ["".join(chance.choices("abcdefgh", k=6)) for _ in range(12_000)]
    masker = Masker(MaskKey("a key that no other test has used so far"))
    whole = mask(values, "LAST_NAME", masker=masker)  # too many to be cached
    starts = range(0, len(values), 1000)
    assert [
        new for at in starts for new in mask(values[at : at + 1500], "LAST_NAME", masker=masker)[:1000]
    ] == whole
