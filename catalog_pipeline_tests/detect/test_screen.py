"""What passes of the text beside a file's records."""

import pytest

from catalog_pipeline.detect.lexicon import SCREEN


@pytest.mark.parametrize(
    "text",
    [
        "The customer's billing address",
        "Customer Billing Address",
        "Timestamp when the record was last modified (UTC, ISO 8601).",
        "Price per unit in EUR. May be null for free items.",
        "Last 4 digits of the card used for payment",
        "Foreign key to customers.customer_id",
        "Days since the account was opened; 0 if it isn't open yet",
        "A free-text note that the courier leaves on delivery",
        "Milliseconds since the Unix epoch, max 100",
        "Voltage of the turbine after calibration",
        "Die Rechnungsadresse des Kunden",
        "Date de la dernière commande",
        "Dirección de envío del cliente",
    ],
)
def test_an_honest_description_stays(text):
    assert SCREEN.description(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Una",
        "Type inferred from 'Una'",
        "The first row has 'Female'",
        "Quenzith asked for this",
        "exported by quenzith",
        "Contact UNA",
        "Ask Will",
        "Ask Max",
        "ask rose",
        "Maintained by Price",
        "Born 4/7/88",
        "The account 70001234",
        "Lives at 12 Main Street",
        "order@post.test",
        "password: summer",
        "李明",
        "note for badger only",
        "Badger of the sales team",
        "ask van den heuvel",
        "Topić",
        "Die Liste wurde von Zwetschke erstellt",
        "Die Rechnung ist für Herrn Koch bestimmt",
        "La liste des commandes pour pierre seulement",
    ],
)
def test_a_description_that_could_hold_a_person_goes(text):
    assert SCREEN.description(text) is None


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The family name, e.g. Brown", "The family name …"),
        ("The bill that will be sent. Una is ill. She is at home.", "The bill that will be sent. …"),
    ],
)
def test_a_description_is_cut_before_its_first_doubt_and_only_once(text, kept):
    assert SCREEN.description(text) == kept == SCREEN.description(kept)


def test_the_names_of_fields_are_known_words():
    assert not SCREEN.passes("Die Kostenstelle")
    assert SCREEN.knowing(["kostenstelle_nr"]).passes("Kostenstelle of the order")


def test_attributes_keep_flags_and_layout_but_no_values():
    kept = {"field-id": 1007, "maxLength": 4000, "avro.java.string": "String", "catalog": {"pii": True}}
    given = {"example": "female", "max": 97, "Una": True, "account": 70001234, "tags": ["crm", "Una"]}
    assert SCREEN.attributes(kept | given) == kept


def test_symbols_pass_as_categories_but_not_as_people():
    assert SCREEN.passes_as_symbols(["RED", "GREEN", "BLUE"])
    assert not SCREEN.passes_as_symbols(["Brown", "Green", "White"])
    assert not SCREEN.passes_as_symbols(["NONE", "UNKNOWN", "Rose"])
