"""Setups that cannot work on several machines are refused before any work."""

import sys

import pytest

from catalog_pipeline.model.errors import StoreError
from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline.runs import execution
from catalog_pipeline.workspace.workspace import Workspace
from catalog_pipeline_tests.orchestration.cluster import dagster_yaml
from catalog_pipeline_tests.servers.processes import free_port
from catalog_pipeline_tests.support import KEY, PEOPLE, write

pytestmark = pytest.mark.xdist_group("cluster")

BROKER = {"broker": "${BROKER_URL}"}


@pytest.fixture(scope="module")
def urls(postgres, redis):
    history = postgres.new_database(migrated=False).replace("postgresql:", "postgresql+psycopg2:")
    return {"STORE_URL": postgres.new_database(), "DAGSTER_URL": history, "BROKER_URL": redis.new_database()}


@pytest.fixture
def refusal(project, urls, key, monkeypatch, postgres, redis):
    for name, url in urls.items():
        monkeypatch.setenv(name, url)
    project.write({"people.csv": PEOPLE})
    project.configure(store="${STORE_URL}", execution=BROKER)
    write(project.root, {"dagster.yaml": dagster_yaml()})

    def refusal():
        run, worker = project.command("run"), project.command("worker")
        assert (run.code, worker.code, run.err) == (2, 2, worker.err)
        assert not [secret for secret in (postgres.password, redis.password) if secret in run.err]
        assert not project.masked.exists()
        return run.err

    return refusal


@pytest.mark.parametrize(
    ("variable", "change", "message"),
    [
        ("CATALOG_PIPELINE_MASK_KEY", None, "each machine would generate a masking key of its own"),
        ("BROKER_URL", None, "the environment variable BROKER_URL is not set"),
        ("BROKER_URL", lambda url: url.replace("redis:", "amqp:"), "give a URL like redis://"),
        ("BROKER_URL", lambda url: url.replace("@", "/@"), "percent-encoded"),
        ("BROKER_URL", lambda url: url.replace("@", "x@"), "refuses the user or password"),
        ("BROKER_URL", lambda url: f"{url.rpartition(':')[0]}:{free_port()}", "cannot be reached"),
        ("DAGSTER_URL", None, "the environment variable DAGSTER_URL is not set"),
        ("DAGSTER_URL", lambda url: url.replace("+psycopg2", ""), "a URL like postgresql+psycopg2://"),
    ],
)
def test_a_wrong_variable(refusal, urls, monkeypatch, variable, change, message):
    if change:
        monkeypatch.setenv(variable, change(urls[variable]))
    else:
        monkeypatch.delenv(variable)
    assert message in refusal()


def test_a_catalog_in_sqlite(refusal, project):
    project.configure(execution=BROKER)
    assert "cannot share a catalog in SQLite" in refusal()


def test_dagsters_storage_in_sqlite(refusal, project):
    (project.root / "dagster.yaml").unlink()
    assert "cannot share Dagster's storage in SQLite" in refusal()


def test_one_database_for_the_catalog_and_dagster(refusal, urls, monkeypatch):
    monkeypatch.setenv("DAGSTER_URL", urls["STORE_URL"].replace("postgresql:", "postgresql+psycopg2:"))
    assert "a database of its own" in refusal()


def test_dagsters_storage_goes_away(refusal, project, postgres, urls, monkeypatch, caplog):
    monkeypatch.setattr("dagster_postgres.utils.calculate_delay", lambda **_: 0)
    with (
        pytest.raises(StoreError, match=r"dagster\.yaml: cannot use PostgreSQL at 127"),
        open_instance(project.workspace) as instance,
        postgres.outage(urls["DAGSTER_URL"]),
    ):
        instance.get_runs()
    assert "Retrying" not in caplog.text


def test_a_missing_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "celery", None)
    assert 'pip install ".[celery,postgres]"' in refusal()


def test_a_worker_without_a_broker(project):
    result = project.command("worker")
    assert (result.code, "no execution.broker" in result.err) == (2, True)


def test_machines_differ_by_their_key_and_by_where_relative_paths_lead(project, key, tmp_path, monkeypatch):
    ours = execution.fingerprint(project.workspace)
    assert execution.difference(ours, execution.fingerprint(project.workspace)) is None

    elsewhere = Workspace(write(tmp_path, {"catalog.yaml": project.file.read_text()}) / "catalog.yaml")
    assert "lie elsewhere" in execution.difference(ours, execution.fingerprint(elsewhere))
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY + "!")
    assert "another masking key" in execution.difference(ours, execution.fingerprint(project.workspace))
