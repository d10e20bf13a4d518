"""Values are found by their labels, and numbers in whatever characters they are typed."""

import pyarrow as pa
import pytest

from catalog_pipeline.detect.assigned_values import find_assigned_values
from catalog_pipeline.detect.strays import find_strays


def found_in(text, spans):
    return {text[span.start : span.end]: span.classification for span in spans.get(1, [])}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"surname":"O\'Brien","theme":"dark"}', {"O'Brien": "LAST_NAME"}),
        ("name=Ivo Brandl;dob=1988-07-04", {"Ivo Brandl": "FULL_NAME", "1988-07-04": "DATE_OF_BIRTH"}),
        ("/s?user[first_name]=Mary+Ann&q=shoes&name=Red+Shoes", {"Mary+Ann": "FIRST_NAME"}),
        ('a:1:{s:7:"surname";s:99:"Okoro";}', {"Okoro": "LAST_NAME"}),
        ("Vorname: Jürgen Nachname: Groß", {"Jürgen": "FIRST_NAME", "Groß": "LAST_NAME"}),
        ("username=jdoe&page=2", {"jdoe": "USERNAME"}),
        ("username: required", {}),
        ("2026-03-04T10:22:11Z", {}),
        ("Mobile: Samsung Galaxy S9", {}),
        ("Password: reset", {}),
    ],
)
def test_a_label_tells_which_values_are_personal(text, expected):
    assert found_in(text, find_assigned_values(pa.array(["R-1", text, None]))) == expected


def test_a_label_may_stand_apart_from_its_value():
    texts, labels = pa.array(["Okoro", "Okoro", "Okoro"]), pa.array([None, "surname", "theme"])
    assert find_assigned_values(texts, labels) == {1: [(0, 5, "LAST_NAME")]}


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("４１１１　１１１１　１１１１　１１１１", "CREDIT_CARD"),
        ("४१११११११११११११११", "CREDIT_CARD"),
        ("512–44–8713", "SSN"),
        ("٥١٢−٤٤−٨٧١٣", "SSN"),
        ("＋８１ ９０ー１２３４ー５６７８", "PHONE"),
        ("ＢＥ６８５３９００７５４７０３４", "IBAN"),
        ("una＠post.test", "EMAIL"),
    ],
)
def test_a_stray_in_other_characters_is_found_at_its_place(value, kind):
    text = f"für Zoë: {value}, danke"
    assert found_in(text, find_strays(pa.array(["R-1", text, None])).found) == {value: kind}
