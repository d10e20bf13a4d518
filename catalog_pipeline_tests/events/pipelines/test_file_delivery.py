"""A pipeline sends each file's events to a topic once."""

import gzip
import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import msgpack
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline import build_definitions
from catalog_pipeline.events.pipelines import delivery
from catalog_pipeline.events.pipelines.runner import run_pipeline
from catalog_pipeline.events.sources import Source
from catalog_pipeline.model.errors import CatalogError, StorageError
from catalog_pipeline.sources.topics.cluster import Cluster
from catalog_pipeline.sources.topics.writer import Writer
from catalog_pipeline_tests.events.samples import avsc, lines
from catalog_pipeline_tests.sources.topics.broker import running

# Without these, each producer waits half a second for its id.
QUICK = {"enable.idempotence": False, "fetch.wait.max.ms": 5}


class Flow:
    """A pipeline from the folder `in` to the topic `out`, in plain JSON."""

    def __init__(self, kafka):
        self.kafka, self.project, self._seen = kafka, kafka.project, set()
        self.configure()

    def configure(self, input="in/*", topic="out", store=None, **pipeline):
        self.kafka.create(topic)
        pipeline = {"input": input, "output": {"kafka": "main", "topic": topic}, **pipeline}
        top = {"store": url} if (url := store or self.project.store) else {}
        self.kafka.configure({"registry": None, "options": QUICK}, pipelines={"flow": pipeline}, **top)

    def run(self, files=None):
        self.project.write(files or {})
        return run_pipeline(self.project.workspace, "flow")

    def sends(self, files=None):
        self.run(files)
        return self.arrived()

    def arrived(self):
        """The `n` of each message that has come since the last call."""
        found = {(each.partition(), each.offset()): each.value() for each in self.kafka.messages("out")}
        new = [json.loads(value)["n"] for place, value in found.items() if place not in self._seen]
        self._seen = set(found)
        return sorted(new)


@pytest.fixture
def flow(project):
    with running(project) as kafka:
        yield Flow(kafka)


def jsonl(*numbers):
    return "".join(json.dumps({"n": n}) + "\n" for n in numbers)


def parquet(*numbers):
    pq.write_table(pa.table({"n": numbers}), out := io.BytesIO())
    return out.getvalue()


WRITERS = {
    "jsonl": jsonl,
    "csv": lambda *numbers: "n,part\n" + "".join(f"{n},bolt\n" for n in numbers),
    "json": lambda *numbers: json.dumps([{"n": n} for n in numbers]),
    "jsonl.gz": lambda *numbers: gzip.compress(jsonl(*numbers).encode()),
    "parquet": parquet,
}


@pytest.mark.both_databases
def test_a_file_is_known_by_its_bytes_and_its_name_is_not_stored(flow, project):
    name = "ivo.brandlosk@example.org.jsonl"
    assert flow.sends({name: jsonl(1, 2), "copy.jsonl": jsonl(1, 2)}) == [1, 2]
    assert not any("brandlosk" in row for row in project.stored())
    os.utime(project.input / name)
    (project.input / "copy.jsonl").rename(project.input / "renamed.jsonl")
    assert flow.sends({"next.jsonl": jsonl(3)}) == [3]
    outcome = flow.run()
    assert (outcome["read"], outcome["already_sent"], outcome["inputs"]) == (0, 3, [])
    shutil.rmtree(project.input)
    flow.run()
    assert flow.sends({"again.jsonl": jsonl(1, 2)}) == []


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_that_grows_sends_the_rest_and_one_that_changes_sends_all(flow, suffix):
    name, content = f"a.{suffix}", WRITERS[suffix]
    assert flow.sends({name: content(1, 2)}) == [1, 2]
    assert flow.sends({name: content(1, 2, 2, 3)}) == [2, 3]
    assert flow.sends({name: content(1, 9, 2, 3, 4)}) == [1, 2, 3, 4, 9]


def test_a_log_is_followed_through_a_copy_a_wider_type_and_a_rotation(flow):
    log = WRITERS["csv"]
    assert flow.sends({"log.csv": log(1, 2)}) == [1, 2]
    assert flow.sends({"backup.csv": log(1, 2), "log.csv": log(1, 2, 2.5)}) == [2.5]
    assert flow.sends({"log.1.csv": log(1, 2, 2.5, 3), "log.csv": log(4)}) == [3, 4]


def test_a_log_that_is_gzipped_is_known_by_its_unpacked_bytes(flow, project):
    flow.configure({"path": "in/*", "format": "jsonl"})
    assert flow.sends({"a.jsonl": jsonl(1, 2), "b.jsonl": jsonl(3)}) == [1, 2, 3]
    shutil.rmtree(project.input)
    packed = WRITERS["jsonl.gz"]
    assert flow.sends({"a.jsonl.1.gz": packed(1, 2), "b.jsonl.1.gz": packed(3, 4)[:-9]}) == []
    assert flow.sends({"b.jsonl.1.gz": packed(3, 4)}) == [4]


def test_a_record_that_was_read_half_written_is_sent_when_it_is_whole(flow):
    assert flow.sends({"a.csv": "part,n\nnut,1\nbolt,2", "b.jsonl": jsonl(5) + '{"n": '}) == [1, 2, 5]
    assert flow.sends({"a.csv": "part,n\nnut,1\nbolt,23", "b.jsonl": jsonl(5, 6)}) == [6, 23]
    assert flow.sends({"a.csv": "part,n\nnut,1\nbolt,23\npin,4\n"}) == [4]


def test_a_broken_file_stays_a_problem_and_goes_on_where_it_broke_off(flow, project):
    avsc(project.root / "row.avsc", n="int")
    flow.configure({"path": "in/*", "schema": "row.avsc"}, statistics="stats.jsonl")
    whole = b"".join(msgpack.packb({"n": n}) for n in range(5000))
    first = flow.run({"a.msgpack": whole[:-2]})
    second = flow.run()
    assert (first["passed"] > 0, second["passed"], second["problems"]) == (True, 0, first["problems"])
    assert [problem["file"] for problem in second["problems"]] == ["in/a.msgpack"]
    assert len(lines(project.root / "stats.jsonl")) == 1
    assert flow.sends({"a.msgpack": whole}) == list(range(5000))


def test_dead_letters_and_statistics_are_kept_and_added_to(flow, project):
    avsc(project.root / "row.avsc", n="int")
    flow.configure(
        {"path": "in/*", "schema": "row.avsc"}, statistics="stats.jsonl", dead_letters="dead.jsonl"
    )
    flow.run({"a.jsonl": jsonl(1, 2, "three")})
    result = project.command("pipelines", "run", "flow")
    assert (result.code, "Skipped 1 file" in result.out, "of earlier runs" in result.err) == (0, True, True)
    flow.run({"b.jsonl": jsonl(4)})
    flow.run({"a.jsonl": jsonl(1, 2, "three", "five", 6)})
    assert [letter["position"] for letter in lines(project.root / "dead.jsonl")] == [3, 4]
    assert (project.root / "dead.jsonl").stat().st_mode & 0o077 == 0
    assert [report["events"] for report in lines(project.root / "stats.jsonl")] == [2, 1, 1]


def test_a_field_that_only_sent_files_have_can_still_be_named(flow):
    flow.configure(where="gift IS NULL")
    assert flow.sends({"a.jsonl": '{"n": 1, "gift": true}\n{"n": 2}\n'}) == [2]
    assert flow.sends({"b.jsonl": jsonl(3)}) == [3]


def test_only_confirmed_batches_count_as_sent(flow, monkeypatch):
    def send(writer, message, too_large, real=Writer.send):
        if b"2" in message.value:
            raise KeyboardInterrupt
        real(writer, message, too_large)

    monkeypatch.setattr(delivery, "BATCH_BYTES", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Writer, "send", send)
        flow.run({"a.jsonl": jsonl(1), "b.jsonl": jsonl(2), "c.jsonl": jsonl(3)})
    assert (flow.arrived(), flow.sends()) == ([1], [2, 3])


def test_what_the_broker_never_confirmed_is_sent_by_the_next_run(flow, project, monkeypatch):
    with running(project) as other, monkeypatch.context() as patch:
        other.create("out")
        doomed = Cluster("main", [other.address], {}, 0.3)
        other.stop()
        patch.setattr(Cluster, "producer", lambda _, real=Cluster.producer: real(doomed))
        with pytest.raises(CatalogError, match="not delivered"):
            flow.run({"a.jsonl": jsonl(1)})
    assert flow.sends() == [1]


def test_a_store_that_goes_away_fails_the_run_and_nothing_is_lost_or_repeated(flow, monkeypatch):
    def read(source, reject, real=Source.read):
        if source.path.name == "b.jsonl":
            raise StorageError("it cannot be reached")
        return real(source, reject)

    with monkeypatch.context() as patch, pytest.raises(StorageError):  # noqa: PT012
        patch.setattr(Source, "read", read)
        flow.run({"a.jsonl": jsonl(1), "b.jsonl": jsonl(2), "c.jsonl": jsonl(3)})
    assert (flow.arrived(), flow.sends()) == ([1], [2, 3])


def test_a_file_that_is_replaced_during_a_run_is_not_taken_for_sent(flow, project, monkeypatch):
    def read(source, reject, real=Source.read):
        project.write({"old.jsonl": jsonl(1), "a.jsonl": jsonl(2)})
        return real(source, reject)

    with monkeypatch.context() as patch:
        patch.setattr(Source, "read", read)
        assert flow.sends({"a.jsonl": jsonl(1)}) == [2]
    assert flow.sends() == [1]


@pytest.mark.both_databases
def test_runs_at_once_take_turns(flow, project):
    project.write({"a.jsonl": jsonl(1, 2)})
    assert project.workspace.store
    with ThreadPoolExecutor(3) as pool:
        passed = [outcome["passed"] for outcome in pool.map(flow.run, [None] * 3)]
    assert (sorted(passed), flow.arrived()) == ([0, 0, 2], [1, 2])


def test_a_new_filter_resends_nothing_and_a_new_topic_gets_everything(flow):
    flow.configure(topic="first")
    assert flow.run({"a.jsonl": jsonl(1, 2)})["passed"] == 2
    flow.configure(topic="first", where="n > 1")
    assert flow.run()["passed"] == 0
    flow.configure(where="n > 1")
    assert flow.sends() == [2]


def test_the_command_resends_all_files_or_some(flow, project):
    assert flow.sends({"a.jsonl": jsonl(1), "b.jsonl": jsonl(2)}) == [1, 2]
    assert (project.command("pipelines", "run", "flow", "--resend").code, flow.arrived()) == (0, [1, 2])
    result = project.command("pipelines", "run", "flow", "--resend-file", "b.*", "--resend-file", "z.*")
    assert (flow.arrived(), "matches none" in result.err, flow.sends()) == ([2], True, [])


def test_a_tag_resends_from_dagster_and_dead_letters_fail_their_check_until_removed(flow, project):
    def materialize(tags):
        job = build_definitions(project.file).resolve_job_def("pipelines")
        result = job.execute_in_process(instance=instance, tags=tags)
        checks = {each.check_name: each.passed for each in result.get_asset_check_evaluations()}
        return flow.arrived(), checks["no_dead_letters"]

    project.write({"a.jsonl": jsonl(1), "b.jsonl": jsonl(2) + "broken\n"})
    with dg.DagsterInstance.ephemeral() as instance:
        assert [materialize({}), materialize({})] == [([1, 2], False), ([], False)]
        (project.root / "flow.dead-letters.jsonl").unlink()
        assert materialize({"catalog_pipeline/resend": "a.jsonl"}) == ([1], True)
        assert materialize({"catalog_pipeline/resend": "true"}) == ([1, 2], False)


def test_a_copy_of_the_database_knows_what_was_sent(flow, project, postgres):
    assert flow.sends({"a.jsonl": jsonl(1)}) == [1]
    url = postgres.new_database()
    assert project.command("store", "copy", url).code == 0
    flow.configure(store=url)
    assert flow.sends({"a.jsonl": jsonl(1, 2)}) == [2]
    postgres.drop(url)


def test_remote_files_are_sent_once_and_not_fetched_again(flow, s3):
    flow.configure({"path": f"{s3.url}/in/*.jsonl", "storage": s3.storage()})
    s3.write({"in/a.jsonl": jsonl(1)})
    assert flow.sends() == [1]
    s3.write({"in/a.jsonl": jsonl(1, 2), "in/b.jsonl": jsonl(1), "in/c.jsonl": jsonl(3)})
    assert flow.sends() == [2, 3]
    assert b"range: bytes" in s3.relay.requests.lower()
    s3.relay.mend()
    assert flow.sends() == []
    assert b"range: bytes" not in s3.relay.requests.lower()
