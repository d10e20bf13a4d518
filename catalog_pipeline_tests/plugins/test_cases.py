"""Faults that users of similar tools report, from the file to the copy."""

import json
from pathlib import Path

from catalog_pipeline_tests.support import fields, mask, places_holding, rows


def masked(name, content):
    report = mask({name: content})
    assert report["problems"] == []
    return fields(report["datasets"][0]), Path("out", name).read_text(), report


def test_leading_and_trailing_zeros_stay():
    found, copy, _ = masked("fees.csv", "site,fee\n00417,3.10")
    assert (found["site"]["type"], copy) == ("string", "site,fee\n00417,3.10")


def test_large_integers_are_exact():
    found, copy, _ = masked("refs.csv", "ref,n\n9007199254740993,1\n,2")
    assert (found["ref"]["metrics"]["max"], found["ref"]["metrics"]["nulls"]) == (9007199254740993, 1)
    assert copy == "ref,n\n9007199254740993,1\n,2"


def test_one_row_settles_the_order_of_day_and_month():
    found, copy, report = masked("people.csv", "born\n04/07/1988\n23/07/1988\n")
    assert (found["born"]["properties"]["day_first"], report["warnings"]) == (True, [])
    assert "07/1988" not in copy or not {"04/07/1988", "23/07/1988"} & set(copy.split())


def test_an_ambiguous_date_is_reported_and_still_masked():
    _, copy, report = masked("people.csv", "born\n04/07/1988\n")
    assert "ambiguous" in report["warnings"][0]["message"]
    assert "04/07/1988" not in copy + json.dumps(report)


def test_a_first_person_is_no_header():
    found, copy, report = masked("people.csv", "ivo@example.org,Ivo Brandl\nuna@example.org,Una Brandl")
    assert [field["pii"] for field in found.values()] == [True, True]
    assert len(copy.splitlines()) == 2
    assert "Brandl" not in copy + json.dumps(report)


def test_a_first_quoted_cell_deep_in_the_file():
    masked("notes.csv", "n,kind\n" + "1,plain\n" * 200_000 + '2,"a,\nb"\n')
    assert rows("out/notes.csv")[-1] == {"n": "2", "kind": "a,\nb"}


def test_a_nested_list_in_a_single_document():
    found, copy, _ = masked("policy.json", '{"policy":{"holders":[{"mail":"ivo@example.org"}]}}')
    assert found["policy.holders.mail"]["classification"] == "EMAIL"
    assert json.loads(copy)["policy"]["holders"][0]["mail"] != "ivo@example.org"


def test_null_empty_and_absent_stay_so():
    text = '[{"alias":null},{"alias":""},{},{"prefs":{}}]'
    assert masked("people.json", text)[1] == text


def test_the_keys_of_a_map_are_data():
    _, copy, report = masked("users.json", '{"users":{"ivo@example.org":{"n":1}}}')
    assert list(json.loads(copy)["users"].values()) == [{"n": 1}]
    assert "ivo@" not in copy + json.dumps(report)
    assert not places_holding("ivo@", "out")


def test_a_code_is_not_personal():
    assert not masked("depots.csv", "depot_code\n310\n475")[0]["depot_code"]["pii"]


def test_a_header_alone_is_enough():
    assert masked("pupils.csv", "guardian_email\n")[0]["guardian_email"]["classification"] == "EMAIL"


def test_next_of_kin():
    assert "Brandl" not in masked("staff.csv", "id,Next of kin\n1,Una Brandl\n")[1]


def test_a_column_that_a_later_day_adds():
    mask({"visits_1.csv": "id\n1\n", "visits_2.csv": "id,x9\n2,Una Brandl\n"})
    assert not places_holding("Brandl", "out")


def test_an_email_outside_xml_values():
    text = "<r><!-- ivo@example.org --><a><![CDATA[ivo@example.org]]></a>tail ivo@example.org<n>1</n></r>"
    assert "ivo@" not in masked("odd.xml", text)[1]


def test_a_title_above_the_header_is_masked_too():
    _, copy, _ = masked("report.csv", "Exported by ivo@example.org\n\nsku;price\nA1;3,10\nA2;4,00\n")
    assert "ivo@" not in copy
    assert copy.endswith("\n\nsku;price\nA1;3,10\nA2;4,00\n")
