import random

import pyarrow as pa
import pytest

from catalog_pipeline.detect.identifiers import is_card
from catalog_pipeline.detect.strays import cards_by_chance, find_strays

CARD = "4111111111111111"


def found(values):
    texts = values.to_pylist()
    return {
        row: [(texts[row][span.start : span.end], span.classification) for span in spans]
        for row, spans in find_strays(values).found.items()
    }


@pytest.mark.parametrize("around", ["{}", "für Zoë: {}, danke", "({})."])
@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("ivo.b+x@mail.example.org", "EMAIL"),
        ("DE89370400440532013000", "IBAN"),
        ("BE68 5390 0754 7034", "IBAN"),
        ("123-45-6789", "SSN"),
        ("123 45 6789", "SSN"),
        (CARD, "CREDIT_CARD"),
        ("una%40example.org", "EMAIL"),
        ("4111\xa01111\xa01111\xa01111", "CREDIT_CARD"),
        ("BE68\u202f5390\u202f0754\u202f7034", "IBAN"),
        ("5500-0000-0000-0004", "CREDIT_CARD"),
        ("3782 822463 10005", "CREDIT_CARD"),
    ],
)
def test_a_stray_is_found_at_its_place(value, kind, around):
    values = pa.array(["cut@example.org", "12", None, around.format(value), "", "7"])[1:]
    assert found(values) == {2: [(value, kind)]}


@pytest.mark.parametrize(
    "text",
    [
        *(
            "4111111111111112",
            "9111111111111110",
            f"0.{CARD}",
            f"0,{CARD}",
            f"{CARD}.25",
            f"a{CARD}f",
            f"tok_{CARD}",
        ),
        *(f"{CARD}0000", "aaaaaaaa-4111-1111-1111-111111111111", "123456789", "000-12-3456", "9-123-45-6789"),
        *(
            "1Z 999 123 45 6789 0",
            "DE89370400440532013001",
            "left-pad@1.3.0",
            "logo@2x.png",
            "getty@tty1.service",
            "7_123-45-6789",
            "xDE89370400440532013000",
            "2026-03-01 10:15:30",
        ),
    ],
)
def test_lookalikes_are_left_alone(text):
    assert found(pa.array([text])) == {}


def test_a_stray_may_adjoin_its_label():
    assert found(pa.array(["ref_536-22-8714", "IBANDE89370400440532013000"])) == {
        0: [("536-22-8714", "SSN")],
        1: [("DE89370400440532013000", "IBAN")],
    }


def test_neighbouring_values_do_not_run_together():
    assert found(pa.array(["ref 1 41111111", "11111111 ref 2", "x 0.", CARD], pa.large_string())) == {
        3: [(CARD, "CREDIT_CARD")]
    }


@pytest.mark.parametrize("values", [[], [None], [""]])
def test_an_empty_column_has_none(values):
    assert found(pa.array(values, pa.string())) == {}


def test_ids_match_at_the_rate_of_chance():
    draw = random.Random(1)
    ids = [str(draw.randrange(4 * 10**15, 5 * 10**15)) for _ in range(3000)]
    counted = find_strays(pa.array(ids), cards=False)
    assert (counted.found, counted.cards, counted.card_lookalikes) == ({}, sum(map(is_card, ids)), 3000)
    assert cards_by_chance(counted.cards, counted.card_lookalikes)


@pytest.mark.parametrize(("cards", "lookalikes"), [(1, 1), (1, 2), (5, 6), (300, 1000)])
def test_more_cards_than_chance_explains_are_strays(cards, lookalikes):
    assert not cards_by_chance(cards, lookalikes)
