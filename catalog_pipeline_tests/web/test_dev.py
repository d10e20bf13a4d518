"""`dev`: the console beside the real Dagster."""

import re
import socket
import subprocess

import psutil
import pytest

from catalog_pipeline_tests.servers.processes import free_port, wait_until
from catalog_pipeline_tests.support import COMMAND, PEOPLE, copies
from catalog_pipeline_tests.web.serving import Client
from catalog_pipeline_tests.web.tenants import ok
from catalog_pipeline_tests.web.test_launching import DISCOVERIES, ended

QUERY = """{
  assetNodeOrError(assetKey: {path: ["partners", "main", "people_csv"]}) {
    ... on AssetNode { metadataEntries { ... on UrlMetadataEntry { url } } }
  }
  runsOrError { ... on Runs { results { id status tags { key } } } }
}"""


def test_dev_links_both_ways_launches_runs_and_stops_everything(project):
    project.crawl({"people.csv": PEOPLE})
    token = project.command("tokens", "create", "ci", "--role", "admin").out.strip()
    port, log = free_port(), project.root / "dev.log"
    command = [*COMMAND, "dev", "--port", str(port), "--console-port", str(free_port())]
    with log.open("w") as out, subprocess.Popen(command, cwd=project.root, stdout=out, stderr=out) as process:
        try:
            ready = "Serving dagster-webserver"
            wait_until(lambda: ready in log.read_text() or process.poll() is not None, "Dagster", 300)
            assert process.poll() is None, log.read_text()
            console, link = re.search(r"(http://127.0.0.1:\d+)(/sign-in\S+)", log.read_text()).groups()
            browser, late, dagster = Client(console), Client(console), Client(f"http://127.0.0.1:{port}")
            assert browser.get(link).status_code == 303
            assert dagster.url in browser.get("/").text
            late.get(link)
            assert late.get("/").headers["Location"].startswith("/sign-in")

            late.headers["Authorization"] = f"Bearer {token}"
            discovery = ended(late, late.post(DISCOVERIES, json={"source": "partners", "mask": True}))
            assert (discovery["failures"], copies(project.masked)) == ([], ["people.csv"])
            known = ok(dagster.post("/graphql", json={"query": QUERY}))["data"]
            [run] = known["runsOrError"]["results"]
            assert (run["id"], run["status"]) == (discovery["run_id"], "SUCCESS")
            assert "RUN_SUCCESS" in log.read_text()  # so it was Dagster's own launcher that ran it
            [url] = [entry["url"] for entry in known["assetNodeOrError"]["metadataEntries"] if entry]
            assert "people" in browser.get(url.removeprefix(console)).text
            started = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.terminate()
        assert process.wait() == 0
    _, alive = psutil.wait_procs(started, timeout=120)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
