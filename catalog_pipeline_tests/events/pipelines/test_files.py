import json

import pyarrow.parquet as pq
import pytest

from catalog_pipeline.events.pipeline import Pipeline
from catalog_pipeline.events.pipelines.runner import run_pipeline
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.model.batches import ValueEvents
from catalog_pipeline_tests.events.samples import avsc, lines, of, record
from catalog_pipeline_tests.support import PEOPLE, fields, rows


def run(project, files, **pipeline):
    project.write(files)
    project.configure(pipelines={"daily": pipeline})
    return run_pipeline(project.workspace, "daily")


def test_the_core_takes_batches_to_batches():
    type = record(n=of("int64"))
    pipeline = Pipeline(type, Surroundings(), "n > 1", [{"rename": {"n": "m"}}])
    batches = [ValueEvents(type, [{"n": 1}], [1]), ValueEvents(type, [{"n": 2}], [2])]
    assert [(batch.values(), batch.positions) for batch in pipeline(batches, pytest.fail)] == [
        ([{"m": 2}], [2])
    ]
    assert pipeline.filtered == 1


def test_an_input_takes_settings(project):
    run(
        project,
        {"a.csv": "bolt,nut\n"},
        input={"path": "in/*", "read": {"header": False}},
        output="out.jsonl",
    )
    assert lines(project.root / "out.jsonl") == [{"column1": "bolt", "column2": "nut"}]


def test_files_of_differing_types_go_into_one_output_and_values_stay_out_of_the_outcome(project):
    files = {
        "a.jsonl": '{"n": 1, "part": "bolt"}\n{"n": 0, "part": "nut"}\n',
        "ivo@example.org.csv": "n,part,size\n2.5,washer,7\n",
        "old.avsc": "{}",
    }
    outcome = run(
        project, files, input="in/*", where="n > 0", output="in/all.parquet", statistics="stats.jsonl"
    )
    assert pq.read_table(project.input / "all.parquet").to_pylist() == [
        {"n": 1, "part": "bolt", "size": None},
        {"n": 2.5, "part": "washer", "size": 7},
    ]
    (report,) = lines(project.root / "stats.jsonl")
    assert fields(report)["part"]["metrics"]["values"] == {"bolt": 1, "washer": 1}
    assert outcome["inputs"] == ["in/a.jsonl", "in/<EMAIL>.csv"]
    assert [outcome[name] for name in ("read", "filtered", "passed", "rejected")] == [3, 1, 2, 0]
    assert not any(value in json.dumps(outcome) for value in ("bolt", "ivo"))
    assert run_pipeline(project.workspace, "daily") == outcome


def test_what_would_not_survive_is_a_dead_letter_and_a_broken_file_a_problem(project):
    avsc(project.root / "small.avsc", n="int")
    files = {"a.jsonl": '{"n": 1}\n{"n": 9999999999}\n', "b.avro": "junk", "c.jsonl": '{"n": 3}\n'}
    output = {"path": "out/all.jsonl", "schema": "small.avsc"}
    outcome = run(project, files, input="in/*", output=output, dead_letters="out/dead.jsonl")
    assert lines(project.root / "out/all.jsonl") == [{"n": 1}, {"n": 3}]
    (letter,) = lines(project.root / "out/dead.jsonl")
    assert (letter["file"], letter["position"], letter["payload"]) == ("in/a.jsonl", 2, {"n": 9999999999})
    assert [problem["file"] for problem in outcome["problems"]] == ["in/b.avro"]
    result = project.command("pipelines", "run", "daily")
    assert result.code == 1
    assert all(text in result.err for text in ("n: is out of the range", "in/b.avro"))


def test_a_pipeline_masks_with_the_key_of_the_workspaces_copies(project):
    run(
        project,
        {"people.csv": PEOPLE},
        input="in/people.csv",
        transforms=[{"mask": "email"}],
        output="safe.csv",
    )
    project.run()
    assert (
        rows(project.root / "safe.csv")
        == rows(project.masked / "people.csv")
        != rows(project.input / "people.csv")
    )


def test_without_input_the_output_stays(project):
    (project.root / "out.json").write_text("yesterday")
    assert "no input" in run(project, {}, input="in/*.csv", output="out.json")["warnings"][0]
    assert (project.root / "out.json").read_text() == "yesterday"
    assert project.command("pipelines", "list", "--json").json[0]["input"] == "in/*.csv"


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ({}, "give an output"),
        ({"output": {"path": "o.json", "shema": "s"}}, "did you mean 'schema'"),
        ({"output": "o.json", "transforms": [{"flaten": True}]}, "pipelines.daily.transforms.0: there is no"),
        ({"output": "o.json", "where": "mail = ''"}, "pipelines.daily: where: there is no field mail"),
        ({"output": "in/people.csv"}, "is an input"),
        ({"output": "o.avro", "input": {"path": "in/people.csv", "topic": "t"}}, "no schema is bound"),
    ],
)
def test_a_wrong_pipeline_is_refused_with_its_place(project, pipeline, message):
    project.write({"people.csv": PEOPLE})
    project.configure(pipelines={"daily": {"input": "in/people.csv", **pipeline}})
    result = project.command("pipelines", "run", "daily")
    assert result.code == 2
    assert message in result.err
