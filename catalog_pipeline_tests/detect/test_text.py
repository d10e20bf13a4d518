import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.detect import Detector, looks_personal
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.detect.tables import alone, classified, verdicts


def found(text):
    return [text[span.start : span.end] for span in Detector().spans(text)]


@pytest.mark.parametrize(
    "text",
    [
        *("ivo@example.org", "+44 20 7946 0958", "(202) 555-0143", "4111 1111 1111 1111", "123-45-6789"),
        *(
            "DE89370400440532013000",
            "10.1.2.3",
            "2001:db8::1",
            "Ivo Brandl",
            "Brandl, Una",
            "una.brandl",
            "王伟",
        ),
    ],
)
def test_a_personal_value_is_no_label(text):
    assert looks_personal(text)


@pytest.mark.parametrize(
    "text",
    [
        *("first_name", "Next of kin", "Order Date", "Unit Price", "Bill Date", "Max Price", "Post Code", ""),
        *(
            "Grant Total",
            "Will Call",
            "San Diego",
            "Nome Cliente",
            "2026-03-01",
            "12:30:45",
            "1.2.3.4",
            "金額",
        ),
    ],
)
def test_a_label_is_not_personal(text):
    assert not looks_personal(text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ivo@example.org.csv", ["ivo@example.org"]),
        ("export_ivo@example.org_2026-03-01", ["export_ivo@example.org"]),
        ("owner=ivo%40example.org", ["ivo%40example.org"]),
        ("Una_Brandl.json", ["Una_Brandl"]),
        ("report-una-brandl-2026", ["una-brandl"]),
        ("claims_123-45-6789", ["123-45-6789"]),
        *(
            (name, [])
            for name in ("orders_2026-03-01_120000", "20260301120000", "1772366400000", "März Liste")
        ),
        *((name, []) for name in ("part-00000-1234-5678", "v1.2.3.4", "max_price", "new_york_trips")),
    ],
)
def test_spans_in_file_names(name, expected):
    assert found(name) == expected


@pytest.mark.parametrize(
    "text", ["กขค" * 600 + "1@", "½²", "DE٨٩3704004405"], ids=["thai", "signs", "digits"]
)
def test_odd_characters_neither_stall_nor_break_the_rules(text):
    assert alone("x9", [text], dataset="products") is None


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.text(max_size=8) | st.sampled_from(["Una ", "Brandl", "a@b.org", "4111", " ", "-", "."])))
def test_any_text_gives_ordered_spans_and_a_verdict(parts):
    text = "".join(parts)
    edges = [edge for span in Detector().spans(text) for edge in span[:2]]
    assert edges == sorted(edges)
    assert looks_personal(text) in (True, False)
    assert len(classified({"x9": parts, "name": parts, "address": [text]})) == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please write to ivo@example.org about it", "FREE_TEXT"),
        ("We spoke with Una Brandl about the renewal", "FREE_TEXT"),
        ("The caller quoted AB 12 34 56 C to us", "FREE_TEXT"),
        ("Parcel 8812 left the depot on 2026-03-01", None),
        ("Una Brandl Memorial Sports Hall", None),
    ],
)
def test_a_description_is_free_text_only_if_it_tells_of_someone(text, expected):
    assert alone("description", [text]) == expected


@pytest.mark.parametrize(
    ("phone", "expected"), [("202-555-0143", "FREE_TEXT"), ("(202) 555-0143", None)], ids=["plain", "stray"]
)
def test_one_phone_number_costs_the_column_only_if_masking_would_miss_it(phone, expected):
    notes = [f"Parcel {number} left the depot today" for number in range(5000)]
    assert alone("x9", [*notes, f"Ring phone {phone} first"]) == expected


def test_what_lies_outside_the_records_is_read_as_prose():
    assert alone("#document.title", ["Statement: Una Brandl, 2026"]) == "FREE_TEXT"
    assert alone("#comment", ["ask ivo@example.org"]) == "FREE_TEXT"
    assert alone("#document.title", ["Quarterly sales"]) is None


def test_a_spacy_model_in_a_folder_finds_names_that_no_dictionary_has(tmp_path):
    import spacy

    model = spacy.blank("en")
    model.add_pipe("entity_ruler").add_patterns(
        [{"label": "PERSON", "pattern": name} for name in ("Zorvath", "courier")]
    )
    model.to_disk(tmp_path)
    detector, text = Detector(spacy_model=str(tmp_path)), "We met Zorvath at the depot"
    assert list(Detector().scrub_spans(["ask the courier"]).starts) == []
    assert list(detector.scrub_spans(["ask the courier"]).starts) == [8]
    assert verdicts({"x9": [text]}, detector=detector)["x9"].contains == {"FULL_NAME"}


def test_a_missing_model_is_refused(tmp_path):
    for name in ("xx_no_such_model", str(tmp_path)):
        with pytest.raises(ConfigError, match="spaCy model"):
            Detector(spacy_model=name)


@pytest.mark.parametrize(
    "layout",
    ["{0} {1} (1000)", "{3}/{2} MR", "{0}_{1}.jpg", r"\\fs\home\{0}.{1}", "/people/{4}-{5}"],
)
def test_a_column_of_decorated_names_is_kept_and_known_to_hold_names(layout):
    names = [("Una", "Brandl"), ("Ivo", "Novak"), ("Marta", "Kowalska")]
    values = [layout.format(*name, *map(str.upper, name), *map(str.lower, name)) for name in names]
    verdict = verdicts({"link": values})["link"]
    assert (verdict.classification, verdict.contains) == (None, {"FULL_NAME"})


@pytest.mark.parametrize(
    "text", ["America/Sao_Paulo", "/docs/getting-started", "red_rose.jpg", "JOHN WHITAKER MEMORIAL AIRPORT"]
)
def test_other_decorated_words_hold_no_names(text):
    verdict = verdicts({"x9": [text]})["x9"]
    assert (verdict.classification, verdict.contains) == (None, set())


def test_a_few_names_among_memos_in_capitals():
    verdict = verdicts({"x9": ["Kartenzahlung"] * 10 + ["MIETE MAERZ JOHN WHITAKER"] * 2})["x9"]
    assert (verdict.classification, verdict.contains) == (None, {"FULL_NAME"})
