"""Values that are spelled for a page or a query are found, and their masks are spelled alike."""

import html
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest

from catalog_pipeline.formats.encodings import unpack
from catalog_pipeline_tests.support import mask, rows

PEOPLE = "first_name,last_name,street\nAyşe,Yıldız,789 Vodzell Lane\nJörg,Müllerstedt,12 Quenzith Road\n"


def renamed(cell, old, new):
    inside = unpack(pa.array([cell]))
    texts = pa.array([text.replace(old, new) for text in inside.texts.to_pylist()])
    return inside.repack(texts)[0].as_py()


@pytest.mark.parametrize(
    ("cell", "old", "expected"),
    [
        ("Caf&eacute; &amp; M&uuml;ller&nbsp;&lt;3", "Müller", "Caf&eacute; &amp; No&#235;l&nbsp;&lt;3"),
        ("<a title='O&#39;Hara'>é</a>", "O'Hara", "<a title='Noël'>é</a>"),
        ("by M&amp;uuml;ller &unknown;", "Müller", "by No&#235;l &unknown;"),
        ("una&#64;example&#x2E;org, &#0; &#999999;", "una", "No&#235;l&#64;example&#x2E;org, &#0; &#999999;"),
    ],
)
def test_only_the_replaced_word_of_a_page_changes(cell, old, expected):
    assert renamed(cell, old, "Noël") == expected
    assert renamed(cell, "nobody", "Noël") is None


def test_markup_alone_opens_nothing():
    assert unpack(pa.array(["Fish &amp; chips &quot;to go&quot;", "/list?a=1&copy=2;"])) is None


def test_known_values_get_their_masks_in_pages_and_queries():
    events = [
        "Order for Ay&#351;e Y&#305;ld&#305;z,https://maps.test/?q=789+Vodzell+Lane&z=4",
        "Order for J&ouml;rg M&uuml;llerstedt,https://maps.test/?q=12+Quenzith+Road&z=4",
    ]
    mask({"people.csv": PEOPLE, "events.csv": "\n".join(["x1,x2", *events])})
    for person, event in zip(rows("out/people.csv"), rows("out/events.csv"), strict=True):
        assert html.unescape(event["x1"]) == f"Order for {person['first_name']} {person['last_name']}"
        assert " " not in event["x2"]
        assert parse_qs(urlsplit(event["x2"]).query) == {"q": [person["street"]], "z": ["4"]}


@pytest.mark.parametrize("folder", ["a/b/", "docs/2024/", "DOCS/24/", "x7k2m9q4w8z1p5r3/"])
def test_a_long_path_is_searched_as_it_stands(folder):
    for ending in ("/x", "/xx", "/xxx"):
        cell = f"{folder * 1000}Quenzith{ending}"
        if unpack(pa.array([cell])):
            assert renamed(cell, "Quenzith", "Santos") == cell.replace("Quenzith", "Santos")
