"""`serve`, and the processes of discoveries."""

import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest

from catalog_pipeline.orchestration.discovery_launcher import launch
from catalog_pipeline.runs.discoveries import conducting, note_run
from catalog_pipeline_tests.support import COMMAND, PEOPLE, copies
from catalog_pipeline_tests.web.serving import Client, serving
from catalog_pipeline_tests.web.tenants import configure, ok

DISCOVERIES = "/api/v1/discoveries"


def ended(client, started):
    assert ok(started, 202)["status"] == "running"
    deadline = time.monotonic() + 300
    while (discovery := ok(client.get(started.headers["Location"])))["status"] == "running":
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.5)
    return discovery


def test_serve_crawls_and_masks_when_asked_and_stops_cleanly(project):
    project.write({"people.csv": PEOPLE, "cut.json": '[{"a": '})
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0"], cwd=project.root, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            client = Client(re.search(r"http://127.0.0.1:\d+", process.stderr.readline())[0])
            assert "tokens create NAME --role admin" in process.stderr.readline()
            token = project.command("tokens", "create", "ci", "--role", "admin").out.strip()
            client.headers["Authorization"] = f"Bearer {token}"
            discovery = ended(client, client.post(DISCOVERIES, json={"source": "partners", "mask": True}))
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert (discovery["status"], discovery["failures"]) == ("succeeded", [])
    assert [problem["file"] for problem in discovery["problems"]] == ["cut.json"]
    assert copies(project.masked) == ["people.csv"]


def test_a_failed_discovery_says_why(project):
    configure(project, registries={"shop": {"type": "folder", "path": "absent"}})
    with serving(project, launch=launch) as server:
        client = server.client()
        discovery = ended(client, client.post(DISCOVERIES, json={"source": "shop"}))
    assert (discovery["status"], bool(discovery["run_id"])) == ("failed", True)
    assert "the folder cannot be listed" in discovery["failures"][0]


def test_a_source_has_one_discovery_at_a_time_and_one_that_dies_has_failed(project):
    configure(project, sources={"other": {"path": "in"}})
    with (
        subprocess.Popen(
            [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
        ) as idle,
        serving(project, launch=lambda *_: idle.pid) as server,
    ):
        client = server.client()
        started = client.post(DISCOVERIES, json={"source": "partners"})
        assert (
            started.json()["id"] in ok(client.post(DISCOVERIES, json={"source": "partners"}), 409)["message"]
        )
        ok(client.post(DISCOVERIES, json={"source": "other"}), 202)
        idle.stdin.close()
        assert ended(client, started)["failures"] == ["its process ended before the work did"]
        ok(client.post(DISCOVERIES, json={"source": "partners"}), 202)
        assert ok(client.get(DISCOVERIES))["total"] == 3


@pytest.mark.both_databases
def test_a_discovery_on_another_machine_lives_as_long_as_its_lock(project, monkeypatch):
    with serving(project, launch=lambda *_: os.getpid()) as server:
        client = server.client()
        with monkeypatch.context() as patch:
            patch.setattr(socket, "gethostname", lambda: "another")
            started = client.post(DISCOVERIES, json={"source": "partners"})
        ok(client.post(DISCOVERIES, json={"source": "partners"}), 409)  # it is given time to start
        with conducting(project.workspace, started.json()["id"]) as found:
            note_run(project.workspace, found["id"], "a run")
            assert ok(client.get(started.headers["Location"]))["status"] == "running"
        assert ended(client, started)["failures"] == ["its process ended before the work did"]


@pytest.mark.parametrize("command", ["serve", "dev"])
def test_a_port_in_use_is_a_plain_error(project, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = project.command(command, "--port", taken.getsockname()[1])
    assert result.code == 2
    assert "Address already in use" in result.err
