import json
import re
from pathlib import Path

import pytest

from catalog_pipeline_tests.detect.tables import alone, classified, verdicts
from catalog_pipeline_tests.support import mask

KEYS = ["plan", "last_name", "tier", "source", "theme", "visits"] * 3
VALUES = ["gold", "Zorvath", "3", "web", "dark", "12"] * 3


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        ("attrs.#key", "attrs.#value"),
        ("meta_key", "meta_value"),
        ("field", "old_value"),
        ("FieldName", "NewValue"),
        ("field.@name", "field"),
        ("field.@name", "field.#text"),
        ("attributes.key", "attributes.value.stringValue"),
        ("identifier.type.text", "identifier.value"),
    ],
)
def test_labels_make_their_values_personal(labels, values):
    found = verdicts({labels: KEYS, values: VALUES, "other": VALUES})
    assert [verdict.classification for verdict in found.values()] == [None, "FREE_TEXT", None]
    assert list(found.values())[1].evidence == ("its labels name values of LAST_NAME",)


def test_one_personal_label_among_thousands_is_enough():
    table = {"key": ["plan"] * 5000 + ["password"], "value": ["gold"] * 5000 + ["hunter22x"]}
    assert classified(table)["value"] == "FREE_TEXT"


def test_a_list_of_columns_names_the_rows():
    assert classified({"columns": KEYS[:6], "data": VALUES}) == {"columns": None, "data": "FREE_TEXT"}


@pytest.mark.parametrize(
    "cells",
    [
        ["Host", "a.test", "Accept", "*/*", "Cookie", "sid=81bc0def77a1c2e9", "Connection", "close"],
        ["Id", "Surname", "Dept", "1", "Brandl", "Sales", "2", "Novak", "Sales"],
    ],
)
def test_a_list_may_hold_its_own_labels(cells):
    assert alone("cells", cells) == "FREE_TEXT"


@pytest.mark.parametrize(
    "table",
    [
        {"column_name": ["last_name", "dob"], "description": ["Family name", "When born"]},
        {"column_name": ["last_name", "dob"], "data_type": ["varchar", "date"]},
        {"field": ["email", "password", "dob"], "clicks": ["120", "45", "77"]},
        {"type": ["email", "phone", "web"], "value": ["1200", "4500", "77"]},
        {"setting": ["email", "password", "theme"], "value": ["true", "false", "off"]},
        {"name": ["Birthday cake", "Phone case"], "value": ["24.50", "12.99"]},
        {"key": ["label.password", "label.first_name"], "text": ["Password", "First name"]},
        {"event": ["login", "purchase", "logout", "email", "password", "search"] * 4},
    ],
)
def test_labels_without_such_values_are_not_personal(table):
    assert not any(classified(table).values())


@pytest.mark.parametrize(
    "record",
    [
        "{'first': 'Una', 'last': 'Brandl'}",
        '{"plan": "gold", "dob": "1994-03-14"}',
        r"{\"last_name\":\"Zorvath\"}",
        "retry=2&password=hunter22x",
        "Authorization: Bearer abcdef123456abcdef12",
        "surname: Quenzith Zorvath",
        "<r><surname>Zorvath</surname></r>",
    ],
)
def test_one_written_out_record_loses_only_its_personal_values(record):
    mask({"a.jsonl": "\n".join(json.dumps({"detail": text}) for text in [*["ok"] * 300, record])})
    *others, last = (json.loads(line)["detail"] for line in Path("out/a.jsonl").read_text().splitlines())
    assert set(others) == {"ok"}
    assert not re.search("Una|Brandl|1994-03-14|Zorvath|hunter22x|abcdef123456", last)


@pytest.mark.parametrize(
    "text",
    ["password=********", "login: failed", "{'email': None}", "email: bounced", "name=report", "first=10"],
)
def test_a_label_needs_a_value_of_its_kind(text):
    assert alone("detail", ["ok", text]) is None
