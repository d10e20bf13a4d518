"""Runs on real workers, with PostgreSQL and Redis."""

import json
import re
import runpy
import sys
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import dagster as dg
import psutil
import psycopg
import pytest
import yaml
from sqlalchemy import QueuePool

from catalog_pipeline import build_definitions
from catalog_pipeline.orchestration.home import QUIET
from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline.orchestration.workers import dispatch
from catalog_pipeline.workspace.workspace import Workspace
from catalog_pipeline_tests.orchestration.cluster import Cluster, kill
from catalog_pipeline_tests.servers.processes import wait_until
from catalog_pipeline_tests.support import KEY, copies, places_holding, run_command, write

pytestmark = pytest.mark.xdist_group("cluster")

EMAIL, NAME = "wren.canary@example.org", "Drosselbart"


def people(*gates, name="people"):
    """A file for each value. At `stop`, the mask can be held."""
    rows = "id,email,last_name,plan,gate\n{0},{1},{2},free,{3}\n{0}1,una{0}@example.org,Ek,plus,go\n"
    return {f"{name}_{n}.csv": rows.format(n, EMAIL, NAME, gate) for n, gate in enumerate(gates, 1)}


@pytest.fixture(scope="module")
def _machines(tmp_path_factory, postgres, redis):
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres, redis) as cluster:
        yield cluster


@pytest.fixture
def cluster(_machines, monkeypatch):
    """This process is the runner. It looks for lost batches often, so that any batch is a long one."""
    for name, value in _machines.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(_machines.root / "runner")
    monkeypatch.setattr(dispatch, "_LOOK_SECONDS", 0.3)
    # Dagster connects anew for each statement, which would be a third of these tests' time.
    for storage in ("event_log.event_log", "run_storage.run_storage"):
        monkeypatch.setattr(f"dagster_postgres.{storage}.db_pool", SimpleNamespace(NullPool=QueuePool))
    yield _machines
    _machines.release()
    sys.modules.pop("own_code", None)


def prepare(cluster, source, files, workers=("second",), **top):
    write(cluster.root / source, files)
    cluster.configure(source, **top)
    cluster.start_workers(*workers)


def contents(target, source):
    """The copies, and their receipts but for when they were written."""
    receipts = (target / "_receipts" / source).rglob("*.json")
    return (
        {name: (target / source / name).read_bytes() for name in copies(target / source)},
        {path.name: json.loads(path.read_text()) | {"output_stamp": ""} for path in receipts},
    )


def catalog(file, source):
    """But for the minute in which a decision was first used."""
    with Workspace(file).store.reading() as stored:
        return (
            re.sub(r"on [\d :-]+ UTC", "", repr(stored.datasets(source))).split("Field("),
            stored.outcome(source, "crawl"),
            stored.outcome(source, "masking test"),
        )


def all_cells(url):
    """Dagster compresses some of what it stores."""
    with psycopg.connect(url) as connection:
        for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            for cell in (cell for row in connection.execute(f"SELECT * FROM {table}") for cell in row):
                with suppress(TypeError, zlib.error):
                    cell = zlib.decompress(cell)
                yield str(cell)


def assert_nothing_leaked(cluster, redis, *said):
    stored = "\n".join(cell for url in (cluster.store, cluster.history) for cell in all_cells(url))
    assert "On the worker" in stored
    assert places_holding("_batch[", redis.folder)
    for secret in (EMAIL, NAME, KEY, redis.password, cluster.postgres.password):
        assert secret not in "".join([stored, *said])
        assert places_holding(secret, redis.folder, *cluster.folders) == []


def test_two_workers_give_what_one_process_does_though_one_is_killed(cluster, redis, capsys, tmp_path):
    record = {"id": 1, "email": EMAIL, "gate": "go"}
    files = people("go", "stop", "go", "stop", "go", "go") | {
        "visits.jsonl": '{"id": 1}\n' * 25_000 + json.dumps(record),
        "xml/staff.xml": f"<all><one><email>{EMAIL}</email></one><one><email>a@b.org</email></one></all>",
        f"zones/last_name={NAME}/a.csv": "n\n1\n",
        f"zones/{EMAIL}.json": json.dumps([record]),
    }
    prepare(cluster, "shop", files, ("first", "second"))
    cluster.hold()

    def kill_one_in_mid_batch():
        try:
            cluster.wait_until_held(2)
            assert copies(cluster.root / "masked/shop") == ["people_1.csv", "people_3.csv"]
            assert cluster.shared_rows()
            assert_nothing_leaked(cluster, redis)
            kill(cluster.workers["first"])
            dead = "SELECT 1 FROM event_logs WHERE event LIKE '%Its worker died%'"
            wait_until(lambda: cluster.postgres.execute(dead, cluster.history), "the run to notice")
            time.sleep(1)  # for several more looks, in which the other batch must not be sent again
        finally:
            cluster.release()

    with ThreadPoolExecutor(1) as aside:
        killing = aside.submit(kill_one_in_mid_batch)
        spread = run_command(capsys, "run", "--json")
        killing.result()
    assert spread.code == 0, spread.err

    # Only the killed batch began twice: the other was as slow, but its worker lived.
    logs = cluster.log("first"), cluster.log("second")
    starts = Counter(re.findall(r"shop__(\w+\[\d+\]): started", "".join(logs)))
    [lost] = re.findall(r"shop__(mask_batch\[\d+\]): started", logs[0])
    assert (starts.pop(lost), set(starts.values()), f"{lost}: ended" in logs[1]) == (2, {1}, True)
    assert Counter(step.partition("[")[0] for step in starts) == {"scan_batch": 3, "mask_batch": 4}
    assert not cluster.shared_rows()
    assert not list((cluster.root / "masked/_receipts").glob(".staging/*"))
    assert_nothing_leaked(cluster, redis, spread.out, spread.err)

    alone = cluster.config("shop", store=None, execution={}, masking={})
    write(tmp_path, {"catalog.yaml": yaml.safe_dump(alone)})
    assert run_command(capsys, "run", "--config", tmp_path).code == 0
    assert len(copies(tmp_path / "masked")) == len(files)
    assert contents(cluster.root / "masked", "shop") == contents(tmp_path / "masked", "shop")
    assert catalog(cluster.root / "runner/catalog.yaml", "shop") == catalog(tmp_path / "catalog.yaml", "shop")

    both = [build_definitions(folder) for folder in (cluster.folders[0], tmp_path)]
    ours, theirs = (({job.name for job in each.jobs}, set(each.resolve_all_asset_keys())) for each in both)
    assert ours == theirs


def test_a_killed_run_leaves_no_batches_and_the_next_run_repairs(cluster, capsys):
    prepare(cluster, "crm", people("go", "stop", "go"))
    cluster.hold()
    runner = cluster.start("runner", "run")
    cluster.wait_until_held(1)
    kill(runner)
    cluster.release()
    wait_until(lambda: "the run has ended" in cluster.log("second"), "the worker to drop the last batch")
    wait_until(lambda: not cluster.shared_rows(), "the batches to be removed")

    [copy] = run_command(capsys, "run", "--json").json["targets"]["test"]["copies"]
    assert (len(copy["files"]), copy["written"]) == (3, 1)


def backfill_job(*keys):
    """Return a job that has the code location's default executor, as a backfill does."""
    ours = runpy.run_module("catalog_pipeline.definitions")["standalone"]()
    own = dg.Definitions(jobs=[dg.define_asset_job("backfill", dg.AssetSelection.assets(*keys))])
    job = dg.Definitions.merge(ours, own).resolve_job_def("backfill")
    assert job.executor_def is ours.resolve_implicit_global_asset_job_def().executor_def
    return job


def test_a_backfill_uses_the_workers_and_other_assets_stay_in_the_runs_process(cluster):
    targets = {name: {"path": str(cluster.root / f"to_{name}")} for name in ("audit", "test", "vendor")}
    write(
        ".",
        {"registry/order.avsc": '{"type": "record", "name": "O", "fields": [{"name": "n", "type": "int"}]}'},
    )
    own = {
        "masking": {"targets": targets},
        "registries": {"schemas": {"type": "folder", "path": "registry"}},
        "pipelines": {"all": {"input": str(cluster.root / "hr/people_1.csv"), "output": "../all.jsonl"}},
    }
    prepare(cluster, "hr", people("go"), **own)
    workspace = Workspace.find()
    chosen = {"dagster/asset_partition_range_start": "test", "dagster/asset_partition_range_end": "vendor"}
    with open_instance(workspace) as instance:
        for keys, tags in (
            (["hr/masked", "all/all_output"], chosen),
            (["registries/lineage"], {"dagster/partition": "schemas"}),
        ):
            job = dg.build_reconstructable_job(__name__, "backfill_job", tuple(keys))
            assert dg.execute_job(job, instance, QUIET, tags).success
        assert instance.get_materialized_partitions(dg.AssetKey(["hr", "masked"])) == {"test", "vendor"}
    assert [len(copies(each["path"])) for each in targets.values()] == [0, 1, 1]
    assert len(re.findall(r"hr__mask_batch.*ended", cluster.log("second"))) == 2
    with workspace.store.reading() as stored:
        assert (list(stored.datasets("schemas")) != [], stored.outcome("all", "pipeline")["passed"]) == (
            True,
            2,
        )


def test_a_batch_that_fails_ends_the_crawl_and_quotes_no_value(cluster, redis, capsys):
    prepare(cluster, "bad", people("go", name="fails"))
    result = run_command(capsys, "run")
    assert (result.code, "own_code.plugin" in result.err, cluster.shared_rows()) == (1, True, [])
    with Workspace.find().store.reading() as stored:
        assert "own_code.plugin" in stored.outcome("bad", "ending of bad.crawl")["failure"]
    assert_nothing_leaked(cluster, redis, result.out, result.err)


def test_a_batch_that_kills_every_process_is_given_up(cluster, capsys):
    prepare(cluster, "poison", people("die"))
    result = run_command(capsys, "run")
    assert (result.code, "3 workers died on one batch" in result.err) == (1, True)
    # The worker has forked a process for each that died, which is safe only without threads.
    assert psutil.Process(cluster.workers["second"].pid).num_threads() == 1


def test_a_worker_with_another_catalog_yaml_refuses_and_is_named(cluster, capsys):
    prepare(cluster, "other", people("go"))
    own = cluster.config("other", classification={"threshold": 0.9})
    write(cluster.root / "second", {"catalog.yaml": yaml.safe_dump(own)})
    result = run_command(capsys, "run")
    assert result.code == 1
    assert re.search(r"the worker second@\S+: `classification` in its catalog.yaml differs", result.err)
    assert not (cluster.root / "masked/other").exists()


def test_a_worker_that_has_loaded_other_plugins_refuses(cluster, capsys):
    """Or the next crawls would take what the old plugin found for the work of the new one."""
    prepare(cluster, "stale", people("go"))
    edited = [folder / "its_helper.py" for folder in cluster.folders]
    for file, text in zip(edited, ["LIMIT = 2", "LIMIT = 1", "LIMIT = 1"], strict=True):
        file.write_text(text)
    result = run_command(capsys, "run")
    for file in edited:
        file.unlink()
    assert (result.code, "or it needs a restart" in result.err) == (1, True)


def test_a_run_with_no_worker_says_so_and_gives_up(cluster, redis, capsys, caplog, monkeypatch):
    monkeypatch.setenv("BROKER_URL", redis.new_database())
    execution = {"broker": "${BROKER_URL}", "wait_for_worker_seconds": 1}
    prepare(cluster, "idle", people("go"), workers=(), execution=execution)
    result = run_command(capsys, "run")
    assert (result.code, "start one with `catalog-pipeline worker`" in result.err) == (1, True)
    assert "Waiting up to 1 s" in caplog.text


def test_under_another_executor_the_steps_do_the_work_themselves(cluster):
    prepare(cluster, "hosted", people("go", "go", "go"), workers=())
    build_definitions().resolve_implicit_global_asset_job_def().execute_in_process()
    assert not [name for name in cluster.workers if "hosted__" in cluster.log(name)]
    assert len(copies(cluster.root / "masked" / "hosted")) == 3
    assert places_holding(EMAIL, cluster.root / "masked") == []
    assert not cluster.shared_rows()
