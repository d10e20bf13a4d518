import random
import re

import pytest

from catalog_pipeline.masks import Masker
from catalog_pipeline_tests.masks.masking import KEY, mask

ADDRESS = r"([a-z]+\.){1,2}[a-z2-7]{10,16}@example\.(com|net|org)"


def names_in(address):
    return mask([address], "EMAIL")[0].split("@")[0].split(".")[:-1]


@pytest.mark.parametrize(
    ("mailbox", "first", "last"),
    [
        ("una.zwetschke7", "Una", "Zwetschke"),
        ("Xiomara_Zwetschke", "Xiomara", "Zwetschke"),
        ("zwetschke.una", "Una", "Zwetschke"),
        ("smith.john", "John", "Smith"),
        ("taylor.james", "Taylor", "James"),
        ("john.q.smith+shop", "John", "Smith"),
        ("johnsmith88", "John", "Smith"),
        ("smithjohn", "John", "Smith"),
        ("mariazwetschke", "Maria", "Zwetschke"),
        ("jose.garcia", "José", "García"),
        ("josé.garcía", "José", "García"),
        ("sean.o'brien", "Seán", "O'Brien"),
        ("u.zwetschke", "", "Zwetschke"),
        ("kzwetschke", "", "Zwetschke"),
        ("jsmith", "", "Smith"),
        ("smith.j", "", "Smith"),
        ("mueller", "", "Müller"),
        ("obrien", "", "O'Brien"),
        ("johnd", "John", ""),
        ("john123", "John", ""),
        ("john.work", "John", ""),
    ],
)
def test_the_mailbox_holds_the_masked_names(mailbox, first, last):
    masked = mask([first], "FIRST_NAME") + mask([last], "LAST_NAME")
    assert names_in(f"{mailbox}@post.test") == [name.lower() for name in masked if name]


@pytest.mark.parametrize(
    "mailbox", ["info", "no-reply", "xx_cool", "sales.emea", "user17", "4711", "иван", ""]
)
def test_a_mailbox_without_a_name_gets_nobody_elses(mailbox):
    assert names_in(f"{mailbox}@john.smith.test") == ["user"]


def test_any_address_becomes_a_valid_one_of_at_most_40_characters():
    chance = random.Random(1)
    pieces = [*"aejs.._-+'7 @{é山", "christopher", "montgomery", "x" * 30]
    values = list({"".join(chance.choices(pieces, k=chance.randrange(9))) + "@x" for _ in range(2000)})
    results = mask(values, "EMAIL")
    assert all(re.fullmatch(ADDRESS, new) and len(new) <= 40 for new in results)
    assert [mask([value], "EMAIL")[0] for value in values[:100]] == results[:100]


def test_addresses_of_one_name_stay_distinct():
    values = [f"christopher.montgomery{number}@post.test" for number in range(20_000)]
    assert len(set(mask(values, "EMAIL"))) == len(values)


def test_an_address_joins_in_any_case_and_locale():
    spellings = ["Jörg@Firma.de", "JÖRG@FIRMA.DE", " jo\u0308rg@firma.de"]
    assert len({*mask(spellings, "EMAIL"), *mask(spellings, "EMAIL", masker=Masker(KEY, "de_DE"))}) == 1
