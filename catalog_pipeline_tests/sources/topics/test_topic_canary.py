"""Plants values in topics, runs the real command, and searches everything that it leaves or says."""

import json
import os

from catalog_pipeline_tests.lineage.receiver import written_events
from catalog_pipeline_tests.orchestration.test_canary import EMAIL, PERSON, PLANTED, database_texts
from catalog_pipeline_tests.registries.support import record
from catalog_pipeline_tests.sources.topics.broker import running
from catalog_pipeline_tests.support import places_holding, run_process

SECRET = "a-password-for-the-broker"


def plant(kafka):
    everywhere = {"key": EMAIL, "headers": [("sent_by", EMAIL), (EMAIL, "1")]}
    kafka.send("people", PERSON, serializer=kafka.avro(record("P", *PERSON)), **everywhere)
    cut = b"\0\0\0\0\1\x7f" + EMAIL.encode()
    kafka.send("people", cut, b"\0" + EMAIL.encode(), {EMAIL: 1}, json.dumps(PERSON)[:-2], None, **everywhere)
    kafka.send("plain", PERSON, {"users": {EMAIL: {"n": 1}}}, {"inner": json.dumps(PERSON)})
    kafka.send("jobs", *[{"status": "done"}] * 300, {"status": EMAIL})


def test_no_planted_value_is_left_anywhere(project, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with running(project) as kafka:
        plant(kafka)
        given = {"kafka": "main", "topic": "people"}
        kafka.configure(
            cluster={"options": {"sasl.password": "${KAFKA_PASSWORD}"}},
            sources={"streams": {"kafka": "main", "topics": "*"}},
            pipelines={
                "flow": {"input": given, "transforms": [{"mask": [*PERSON]}], "output": "out/p.jsonl"}
            },
        )
        environment = {**os.environ, "TMPDIR": str(temporary), "KAFKA_PASSWORD": SECRET}
        done = run_process("run", "--json", cwd=project.root, env=environment)
        piped = run_process("pipelines", "run", "flow", cwd=project.root, env=environment)

    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert (done.returncode, report["failures"]) == (1, []), done.stderr
    assert [dataset["name"] for dataset in report["datasets"]] == ["jobs", "people", "plain"]
    failed = {note["file"]: note["message"] for note in report["problems"]}
    assert "declared_pii: personal, but no schema declares it: email" in failed["streams/main/people.kafka"]
    assert (report["targets"], "copied" in done.stdout + done.stderr) == ({}, False)
    assert not (project.root / "masked").exists()
    assert f"kafka://{kafka.address}" in {
        each.get("dataset", {}).get("namespace") for each in written_events(project)
    }

    told = [each["dataset"] for each in written_events(project) if "dataset" in each]
    assert {each["name"] for each in told if each["namespace"].startswith("kafka")} == {
        "jobs",
        "people",
        "plain",
    }
    stored = "\n".join(database_texts(project.root / ".catalog"))
    assert "declared_pii" in stored
    [letters] = project.root.glob("out/*.dead-letters.jsonl")
    assert letters.stat().st_mode & 0o077 == 0
    letters.unlink()
    said = done.stdout + done.stderr + piped.stdout + piped.stderr + stored
    assert "Traceback" not in said
    for value in (*PLANTED, SECRET):
        assert value not in said
        assert places_holding(value, temporary, project.root) == []
