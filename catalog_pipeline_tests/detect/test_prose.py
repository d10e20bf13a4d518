"""Notes and messages are masked whole. Descriptions of things and short texts are kept."""

import json
from base64 import urlsafe_b64encode

import pytest

from catalog_pipeline_tests.detect.tables import EMAILS, PEOPLE, alone, classified, verdicts
from catalog_pipeline_tests.support import mask, rows

NOTES = {
    "en": ["spoke with zorvath about the late parcel", "Quenzith wants the refund by Friday"],
    "de": ["habe mit zorvath über die Lieferung gesprochen", "hier ist Quenzith, meine Karte ist gesperrt"],
    "fr": ["vu avec zorvath pour le retard de livraison", "Quenzith demande un remboursement avant lundi"],
    "es": ["soy Quenzith y me cobraron dos veces", "zorvath pide el reembolso antes del viernes"],
    "fi": ["asiakas zorvath haluaa rahat takaisin ennen perjantaita", "asiakas soitti ja paketti oli rikki"],
    "pl": ["rozmowa z zorvath o spóźnionej dostawie", "Quenzith chce zwrotu pieniędzy do piątku"],
    "ru": ["Зорват просит вернуть деньги до пятницы", "посылка снова пришла с опозданием на неделю"],
    "ja": ["ゾルバスさんから配送の遅れについて電話がありました", "金曜日までに返金をお願いします"],
}
BLURBS = [
    "A sweeping tale of a baker and her rival who must cross the desert in a stolen tram",
    "Please handle with care, since the glaze is thin and chips on stone floors.",
    "Designed by Marta Kowalska, and made to last for many years of daily use.",
]


@pytest.mark.parametrize("header", ["x9", "betreff_lang", "text"])
@pytest.mark.parametrize("language", NOTES)
def test_notes_are_free_text_in_any_language_under_any_header(language, header):
    assert alone(header, NOTES[language] * 20) == "FREE_TEXT"


@pytest.mark.parametrize(
    "header", ["message", "agentNotes", "comment_text", "Kundenkommentar", "note_interne", "uwagi", "備考"]
)
def test_a_header_makes_notes_of_a_few_words(header):
    assert alone(header, ["ask zorvath", "late again", ""]) == "FREE_TEXT"
    assert alone(header, ["the parcel was late again"]) == "FREE_TEXT"
    assert alone(header, ["sent 2 on 2026-03-01"]) == "FREE_TEXT"


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("message", ["ok", "not found"]),
        ("message", ["MSG-0012", "MSG-0013"]),
        ("note", ["4", "5"]),
        ("note_type", ["call back", "site visit"]),
        ("x9", ["The order was placed on the web site", "The order was placed in a shop"]),
        (
            "x9",
            [
                f"How often would you use feature {letter * 3} in a week?"
                for letter in "abcdefghijklmnopqrstuvw"
            ],
        ),
        ("x9", ["Please Tell Me Why", "She Said It Was Over", "My Town And Me"]),
        ("x9", ["Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Safari/537.36"]),
    ],
)
def test_choices_codes_questions_and_titles_are_kept(header, values):
    assert alone(header, values * 10) is None
    assert alone(header, values) is None


@pytest.mark.parametrize(
    ("dataset", "table"),
    [
        ("film", {"description": BLURBS, "director": PEOPLE[:3]}),
        ("artikel", {"Beschreibung": BLURBS}),
        ("export", {"descripcion": BLURBS, "precio": ["9.90"] * 3}),
        ("orders", {"product.summary": BLURBS, "email": EMAILS}),
        ("goods", {"description": [*BLURBS, "Ask una@example.org about sizes"]}),
        (
            "encounters",
            {"DESCRIPTION": ["Review of home safety and risk of falls (procedure)"], "PATIENT": ["7"]},
        ),
    ],
)
def test_descriptions_of_things_are_kept(dataset, table):
    verdict = next(iter(verdicts(table, dataset=dataset).values()))
    assert (verdict.classification, verdict.contains) == (None, set())


@pytest.mark.parametrize("dataset", ["tickets", "product_reviews"])
def test_the_description_of_an_exchange_is_prose(dataset):
    texts = ["The printer beside zorvath has been out of order since Monday"]
    assert classified({"description": texts, "price": ["1"]}, dataset=dataset)["description"] == "FREE_TEXT"


LINES = ["Printer broken", "Call Dawn Price about it", "Late delivery", "Sick note for Will Young"]


@pytest.mark.parametrize(
    ("dataset", "header", "texts"),
    [
        ("export", "memo", LINES),
        ("export", "subject_line", LINES),
        ("export", "Betreff", ["Termin mit Frau Koch", "Drucker defekt", "Rechnung fehlt"]),
        ("tickets", "title", [line.title() for line in LINES]),
        ("export", "x9", ["Re: test", "Gas prices", "Lunch with Dawn"]),
    ],
)
def test_short_lines_that_people_typed_are_free_text(dataset, header, texts):
    assert classified({header: texts * 5}, dataset=dataset)[header] == "FREE_TEXT"


@pytest.mark.parametrize(
    ("dataset", "header", "texts"),
    [
        ("statement", "memo", ["POS 4411 CORNER BAKERY", "Northgate Fuel", "Card fee", "Monthly rent"]),
        ("grades", "subject", ["Mathematics", "Computer Science", "Physical education", "Art History"]),
        ("tickets", "subject", ["Printer broken", "Late delivery", "Invoice missing"]),
        ("books", "subject", ["Travel in Peru", "Life of Napoleon", "Cooking with herbs"]),
        ("export", "title", ["Gone with Dawn", "A night in Paris", "Letters to Will"]),
    ],
)
def test_payees_categories_and_titles_are_kept(dataset, header, texts):
    assert verdicts({header: texts * 5}, dataset=dataset)[header].classification is None


@pytest.mark.parametrize("header", ["title", "description", "Verwendungszweck", "memo", "subject", "x9"])
@pytest.mark.parametrize(
    "template",
    ["Invoice for {}", "Business trip for {}", "Überweisung an {} für Miete", "Facture au nom de {}"],
)
def test_short_texts_are_kept_and_known_to_hold_names(header, template):
    verdict = verdicts({header: [*map(template.format, PEOPLE), "Card fee"]})[header]
    assert (verdict.classification, verdict.contains) == (None, {"FULL_NAME"})


@pytest.mark.parametrize(
    ("header", "template", "dataset"),
    [("title", "The life of {}", "books"), ("brand", "{} (EU)", ""), ("x9", "{} Regional Airport", "")],
)
def test_what_is_named_after_someone_holds_no_people(header, template, dataset):
    assert not verdicts({header: list(map(template.format, PEOPLE))}, dataset=dataset)[header].contains


@pytest.mark.parametrize(
    "text",
    [
        "Parcel for 12 Vodzell Lane",
        "Lieferung an Lindenweg 5",
        "Colis pour 12 rue Haute",
        "Renewal, born 4/7/1988",
    ],
)
def test_short_texts_with_values_that_masking_would_miss_are_free_text(text):
    assert alone("title", [text, "Card fee"]) == "FREE_TEXT"


@pytest.mark.parametrize("text", ["https://shop.test/login?page=2&password=hunter22x", "password=hunter22x"])
def test_a_link_or_one_pair_is_kept_for_masking_in_place(text):
    verdict = verdicts({"step": [*(f"step-{n}" for n in range(50)), text]})["step"]
    assert (verdict.classification, verdict.contains) == (None, {"PASSWORD"})


@pytest.mark.parametrize(
    ("ending", "kind"), [("password=hunter22x", "PASSWORD"), ("born 4/7/1988", "DATE_OF_BIRTH")]
)
def test_a_value_far_into_a_cell_counts(ending, kind):
    filler = "STEP 1 OK 200 | " * 1000
    assert alone("trace", [filler]) is None
    assert verdicts({"trace": [filler, filler + ending]})["trace"].contains == {kind}


@pytest.mark.parametrize("claims", [{"sub": "una@example.org"}, {"sub": 42, "exp": 1767000000}])
def test_no_link_keeps_a_valid_token(claims):
    parts = [
        urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
        for part in ({"alg": "HS256"}, claims)
    ]
    signature = "e1Hxgr4yytFHMgvVxY_F1z8M4Z1r2wF6kWHKi2YSNyY"
    mask({"a.csv": f"n,link\n1,https://shop.test/enter?t={'.'.join(parts)}.{signature}\n"})
    (row,) = rows("out/a.csv")
    assert row["link"].startswith("https://shop.test/enter?t=") == ("exp" not in claims)
    assert signature not in row["link"]
