import json
import re

import pytest

from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline_tests.support import PEOPLE, copies, places_holding, rows

READING = """
    import csv, io
    import pandas as pd
    import pyarrow as pa

    def get_metadata(source):
        return [{"schema": "hr", "dataset": "people", "field": "email", "description": "At work"}]

    def get_files_list(source):
        return {("hr", "people"): source.files()}

    def get_data_snapshot(source, dataset, file, limit):
        with source.open(file) as stream:
            frame = pd.read_csv(stream)
        return {
            "frame": frame,
            "indexed": frame.set_index("email"),
            "frames": (frame[n : n + 1] for n in range(len(frame))),
            "arrow": pa.Table.from_pandas(frame),
            "dicts": frame.to_dict("records"),
        }[source.options["shape"]]
"""
WRITING = """
    def write_masked_copy(source, dataset, file, mask, out):
        masked = mask(get_data_snapshot(source, dataset, file, None))
        shape = source.options["shape"]
        frame = pd.concat(masked) if shape == "frames" else masked.to_pandas() if shape == "arrow" else masked
        pd.DataFrame(frame).to_csv(out, index=shape == "indexed")
"""


@pytest.mark.parametrize("shape", ["frame", "indexed", "frames", "arrow", "dicts"])
def test_a_snapshot_may_have_any_of_these_shapes(project, shape):
    project.write_module("own", READING + WRITING)
    project.configure({"flows": "own", "options": {"shape": shape}})
    assert project.run({"a.dat": PEOPLE})["problems"] == []
    people = project.datasets()["people"]
    assert (people.id, people.rows) == ("partners/hr/people.custom", 2)
    assert project.field("people", "email").get("description") == "At work"
    copy = rows(project.masked / "a.dat")
    assert [(row["id"], row["plan"], "@" in row["email"]) for row in copy] == [
        ("1", "free", True),
        ("2", "plus", True),
    ]
    assert not places_holding("ivo@example.org", project.masked)


def test_without_the_fourth_flow_a_dataset_is_cataloged_but_not_copied(project):
    project.write_module("own", READING)
    flows = {name: f"own.{name}" for name in ("get_metadata", "get_files_list", "get_data_snapshot")}
    project.configure({"flows": flows, "options": {"shape": "frame"}})
    outcome = project.run({"a.dat": PEOPLE})
    assert project.field("people", "email").pii
    assert outcome["warnings"][0]["message"].startswith("cataloged but not copied")
    assert copies(project.masked) == []


def test_metadata_alone_is_enough(project):
    project.write_module("own", READING)
    project.configure({"flows": {"get_metadata": "own:get_metadata"}})
    assert project.run()["problems"] == []
    assert project.field("people", "email").pii


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        (
            {"get_metadata": "own.get_metadata", "get_files_list": "own.get_files_list"},
            "get_data_snapshot is required",
        ),
        ({"get_files_list": "own.get_files_list"}, "get_metadata is mandatory"),
        ({"get_metadata": "own.nothing"}, "cannot load 'own.nothing'"),
        ({"get_data": "own.get_metadata"}, "there is no flow 'get_data'"),
    ],
)
def test_wrong_flows_are_refused_at_load(project, flows, message):
    project.write_module("own", READING)
    project.configure({"flows": flows})
    result = project.command("run")
    assert result.code == 2
    assert f"sources.partners: {message}" in result.err


def test_a_flow_that_skips_the_mask_publishes_nothing(project):
    careless = "\n    def write_masked_copy(source, dataset, file, mask, out):\n"
    careless += "        get_data_snapshot(source, dataset, file, None).to_csv(out)\n"
    project.write_module("own", READING + careless)
    project.configure({"flows": "own", "options": {"shape": "frame"}})
    [problem] = project.run({"a.dat": PEOPLE})["problems"]
    assert problem["message"] == "0 records were masked, but the copy has 2"
    assert not places_holding("ivo@example.org", project.root / "masked")


def test_a_flows_own_error_is_reported_without_its_text(project):
    project.write_module("own", READING.replace("pd.read_csv(stream)", "int(stream.read())"))
    project.configure({"flows": "own"})
    outcome = project.crawl({"a.dat": PEOPLE})
    assert re.match(r"ValueError at own.py:\d+", outcome["problems"][0]["message"])
    assert "ivo" not in json.dumps(outcome)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("source.files()", "['../x']", "inside it"), ('"field"', '"column"', "map 1: column")],
)
def test_what_flows_give_is_checked(project, old, new, message):
    project.write_module("own", READING.replace(old, new))
    project.configure({"flows": "own"})
    with pytest.raises(CatalogError, match=message):
        project.crawl()


def test_the_fixed_width_example(project):
    layout = {"files": "members_*.txt", "columns": {"no": 5, "phone": 14, "tier": 6}}
    project.configure({"flows": "fixed_width", "options": {"datasets": {"members": layout}}})
    good = "00417(212) 555-0101GOLD\r\n00418               BASIC\r\n"
    outcome = project.run({"members_1.txt": good, "members_2.txt": "x" * 26, "other.txt": ""})
    first, second, _ = (project.masked / "members_1.txt").read_bytes().decode().split("\r\n")
    assert re.fullmatch(r"00417\(\d{3}\) \d{3}-\d{4}GOLD", first)
    assert (first != good[:23], second) == (True, "00418               BASIC")
    assert [note["file"] for note in outcome["problems"]] == ["members_2.txt", "other.txt"]
