import os
import sys
from pathlib import Path

import pytest

from catalog_pipeline_tests.support import KEY, Project

pytest_plugins = [
    f"catalog_pipeline_tests.servers.{name}" for name in ("http", "mariadb", "postgres", "redis", "stores")
]

# The fixtures and parameters that stand for a server or a browser.
_SERVERS = {
    "azure",
    "broker",
    "bucket",
    "gcs",
    "mariadb",
    "page",
    "postgres",
    "postgresql",
    "redis",
    "s3",
    "sftp",
}

# Without these, the cloud SDKs look for credentials at a metadata address.
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "nobody",
    "AWS_SECRET_ACCESS_KEY": "nothing",
    "GCSFS_NO_TELEMETRY": "1",
    "NO_GCE_CHECK": "true",
}


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test finds the repository's own workspace, or the settings of whoever runs it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("CONFIG", "MASK_KEY", "DAGSTER_URL", "TRACEBACK"):
        monkeypatch.delenv(f"CATALOG_PIPELINE_{name}", raising=False)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="keep every `project`'s catalog on PostgreSQL")
    parser.addoption("--quick", action="store_true", help="leave out servers, browsers and slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "both_databases: run it with the catalog on SQLite, and on PostgreSQL")
    config.addinivalue_line(
        "markers", "slow: it starts processes or reads large files, so --quick leaves it out"
    )


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        items[:] = filter(_is_quick, items)


def _is_quick(test):
    parameters = test.callspec.params.values() if hasattr(test, "callspec") else ()
    names = {*test.fixturenames, *(each for each in parameters if isinstance(each, str))}
    return names.isdisjoint(_SERVERS) and not test.get_closest_marker("slow")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases") and "store_url" in metafunc.fixturenames:
        metafunc.parametrize("store_url", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def store_url(request):
    """None stands for the workspace's own SQLite file."""
    if getattr(request, "param", request.config.option.postgresql) in ("postgresql", True):
        server = request.getfixturevalue("postgres")
        yield (url := server.new_database())
        server.drop(url)
    else:
        yield None


@pytest.fixture
def project(tmp_path, capsys, store_url):
    """A workspace with one source, `partners`, in the folder `in`."""
    yield Project(tmp_path / "project", capsys, store_url)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)


@pytest.fixture
def shared():
    folder = os.environ.get("CATALOG_PIPELINE_SHARED")
    if not folder:
        pytest.skip("CATALOG_PIPELINE_SHARED does not name the folder of public sample files")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CATALOG_PIPELINE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"nothing may skip here: {report.longrepr}"
    return report
