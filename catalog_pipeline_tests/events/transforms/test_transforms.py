import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from catalog_pipeline.events.conversion import convert
from catalog_pipeline.events.payloads import read_events
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests import support
from catalog_pipeline_tests.events.samples import ORDERS, avsc, jsonl, lines

PEOPLE = [
    {
        "email": f"{first}.{last}@example.org".lower(),
        "first_name": first,
        "born": f"19{70 + at}-04-1{at}",
        "account": {"card_number": 4111111111111111 + at, "phones": [f"+49 30 55501{at}7"]},
    }
    for at, (first, last) in enumerate([("Ivo", "Brandl"), ("Una", "Keel"), ("Maria", "Osei")])
]


def events(*transforms, values=ORDERS, **options):
    return list(read_events(jsonl("in.jsonl", values), transform=transforms, **options))


def transformed(*transforms, **options):
    return [event.value for event in events(*transforms, **options)]


def test_rename_reaches_into_records_and_lists_and_can_swap():
    names = {"id": "total", "total": "id", "ship": "to", "ship.zone": "area", "items.qty": "n"}
    first, second, _ = transformed({"rename": names})
    assert first == {
        "total": 1,
        "id": 20.5,
        "to": {"country": "DE", "area": 3},
        "items": [{"sku": "A", "n": 2}],
    }
    assert second["to"] == {"country": "FR"}


def test_flatten_joins_names_and_leaves_lists():
    first, _, third = events({"flatten": {"separator": "."}})
    assert list(first.value) == ["id", "total", "ship.country", "ship.zone", "items"]
    assert (first.get("ship.zone"), third.get("ship.zone"), third.type_of("ship.zone")) == (3, None, "int64")


def test_extract_picks_fields_and_gathers_lists():
    assert transformed({"extract": ["id", "ship.country"]})[0] == {"id": 1, "country": "DE"}
    assert transformed({"extract": {"skus": "items.sku"}}) == [
        {"skus": each} for each in (["A"], [], ["B", "C"])
    ]


def test_drop_removes_fields_at_any_depth():
    assert transformed({"drop": ["total", "ship", "items.qty"]})[0] == {"id": 1, "items": [{"sku": "A"}]}


def test_convert_changes_types_and_rejects_what_would_not_survive():
    types = {"n": "int32", "at": "timestamp", "fee": "decimal(5,2)", "sizes": ["S", "L"]}
    good = {"n": "7", "at": "2026-03-01T01:00:00+01:00", "fee": 3.1, "sizes": ["S"]}
    values = [good, good | {"n": "00417"}, good | {"fee": 0.125}, good | {"sizes": ["S", "M"]}]
    rejects = []
    found = transformed({"rename": {"n": "n"}}, {"convert": types}, values=values, on_reject=rejects.append)
    assert found == [{"n": 7, "at": datetime(2026, 3, 1, tzinfo=UTC), "fee": Decimal("3.1"), "sizes": ["S"]}]
    assert [each.error.path for each in rejects] == [("n",), ("fee",), ("sizes",)]
    assert [each.payload for each in rejects] == values[1:]


def test_enrich_adds_constants_and_typed_expressions():
    added = {
        "constants": {"rate": 2, "since": date(2026, 3, 1)},
        "expressions": {"gross": "total * rate", "units": "list_sum(items.qty)::INT", "big": "gross > 100"},
    }
    found = events({"enrich": added})
    assert [(event.get("gross"), event.get("units"), event.get("big")) for event in found] == [
        (41.0, 2, False),
        (620.0, None, True),
        (None, 6, None),
    ]
    assert [found[0].type_of(name) for name in ("since", "gross", "units")] == ["date", "float64", "int32"]


@pytest.mark.parametrize("start", ["DATE '9999-12-30'", "TIMESTAMP '9999-12-30 10:00:00'"])
def test_a_computed_date_past_the_calendar_is_a_dead_letter(start):
    rejects = []
    due = {"enrich": {"expressions": {"due": f"{start} + to_days(id)"}}}
    assert [each["due"].day for each in transformed(due, on_reject=rejects.append)] == [31]
    assert [each.position for each in rejects] == [2, 3]


def test_a_look_up_table_is_found_beside_the_transform_file():
    lookup = {"file": "countries.csv", "field": "ship.country", "key": "code"}
    table = "code,region,vat\nDE,Central,19\nES,South,21\n"
    support.write("rules", {"countries.csv": table, "t.json": json.dumps([{"enrich": {"lookup": lookup}}])})
    found = read_events(jsonl("in.jsonl", ORDERS), transform="rules/t.json")
    assert [(each.get("region"), each.get("vat")) for each in found] == [("Central", 19), *[(None, None)] * 2]

    rejects = []
    strict = lookup | {"file": "rules/countries.csv", "add": {"tax": "vat"}, "missing": "reject"}
    assert [
        each["tax"] for each in transformed({"enrich": {"lookup": strict}}, on_reject=rejects.append)
    ] == [19]
    assert [each.position for each in rejects] == [2, 3]


def test_a_look_up_table_with_two_answers_for_a_key_is_refused():
    jsonl("table.jsonl", [{"id": 1, "note": "a"}, {"id": 1, "note": "b"}])
    with pytest.raises(ConfigError, match="row 2 has the key of an earlier row"):
        transformed({"enrich": {"lookup": {"file": "table.jsonl", "field": "id"}}})


def test_translate_gives_the_type_of_a_schema():
    schema = avsc("t.avsc", total=["null", "string"], id="int", note=["null", "string"])
    first = events({"extract": ["id", "total"]}, {"translate": schema})[0]
    assert (first.value, first.type_of("id")) == ({"total": "20.5", "id": 1}, "int32")


def test_masks_are_those_of_the_mask_command(key):
    support.mask({"people.jsonl": "".join(json.dumps(person) + "\n" for person in PEOPLE)})
    convert(
        "in/people.jsonl", "masked.jsonl", transform=[{"mask": ["email", "first_name", "born", "account"]}]
    )
    assert lines("masked.jsonl") == lines("out/people.jsonl")
    assert not support.places_holding("brandl", "out")
    assert all(
        new[name] != old[name] for new, old in zip(lines("masked.jsonl"), PEOPLE, strict=True) for name in old
    )


def test_masks_can_be_chosen_and_leave_nulls_and_absence(key):
    values = [
        {"a": "4111111111111111", "b": {"ivo@example.org": 1}, "c": {"x": "Ivo"}},
        {"a": None, "c": 12345},
    ]
    first, second = transformed({"mask": {"a": "partial", "b.#key": "EMAIL", "c": "default"}}, values=values)
    assert first["a"].endswith("1111") and not first["a"].startswith("4111")  # noqa: PT018
    assert list(first["b"].values()) == [1]
    assert "ivo" not in json.dumps(first).lower()
    assert list(second) == ["a", "c"]
    assert second["a"] is None
    assert second["c"] != "12345"


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ({"renam": {}}, "did you mean 'rename'"),
        ({"rename": {}, "drop": []}, "one key"),
        ({"rename": {"idd": "n"}}, r"transform 1 \(rename\): there is no field idd; did you mean id"),
        ({"rename": {"id": "total"}}, "two fields would be called total"),
        ({"extract": ["id", "id"]}, "two fields would be called id"),
        ({"flatten": {"fields": ["id"]}}, "not a record"),
        ({"drop": ["ship.country", "ship.zone"]}, "no field"),
        ({"convert": {"id": "integer"}}, "there is no type 'integer'"),
        ({"convert": {"ship": "int32"}}, "a record cannot become int32"),
        ({"enrich": {"constants": {"id": 1}}}, "two fields would be called id"),
        ({"enrich": {"expressions": {"x": "id + ship.country"}}}, "expressions.x: No function"),
        ({"enrich": {"lookup": {"file": "none.csv", "field": "id"}}}, "does not exist"),
        ({"translate": "t.avsc"}, "id: is not in the target's schema"),
        ({"mask": ["id"]}, "CATALOG_PIPELINE_MASK_KEY"),
        ({"mask": {"id": "shuffle"}}, "unknown mask"),
    ],
)
def test_a_wrong_transform_is_refused_before_any_data(transform, message):
    avsc("t.avsc", total=["null", "double"])
    with pytest.raises(ConfigError, match=message):
        convert(jsonl("in.jsonl", ORDERS), "out.json", transform=[transform])
    assert not Path("out.json").exists()


def test_flattening_onto_an_existing_name_is_refused():
    with pytest.raises(ConfigError, match="two fields would be called a_b"):
        transformed("flatten", values=[{"a": {"b": 1}, "a_b": 2}])
