"""The real UI and daemon, in Chromium."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline.workspace.starter.scaffold import template
from catalog_pipeline_tests.lineage.receiver import written_events
from catalog_pipeline_tests.orchestration.registries import mapping, schema
from catalog_pipeline_tests.servers.processes import free_port, wait_until
from catalog_pipeline_tests.support import COMMAND, PEOPLE, copies, rows, write

PATIENCE_SECONDS = 180
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HURRIED_QUEUE = "run_queue: {dequeue_interval_seconds: 1}\n"
# The daemon looks for backfills every 30 seconds, and has no setting for that.
HURRIED_DAEMON = """
import sys

if "dagster._daemon" in sys.orig_argv:
    from dagster._daemon import controller

    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 2
"""


@contextmanager
def dev_server(project):
    port = free_port()
    log = project.root / f"dev-{port}.log"
    site = write(project.root / "site", {"sitecustomize.py": HURRIED_DAEMON})
    variables = os.environ | {"PYTHONPATH": str(site)}
    with log.open("w") as out:
        process = subprocess.Popen(
            [*COMMAND, "dev", "--port", str(port)], cwd=project.root, env=variables, stdout=out, stderr=out
        )
    try:
        wait_until(lambda: "Serving dagster" in log.read_text() or process.poll() is not None, "Dagster")
        assert process.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}", log
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_viewport_size({"width": 2400, "height": 1400})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        yield page


def launch(page, button):
    """An open page would keep the browser and the webserver busy while the run goes on."""
    with page.expect_response(re.compile("op=Launch(PipelineExecution|PartitionBackfill)")):
        page.get_by_role("button", name=button).click()
    page.goto("about:blank")


def wait_for_runs(log, count):
    wait_until(lambda: log.read_text().count("RUN_SUCCESS") == count, "a run", PATIENCE_SECONDS)


def backfill(page, asset_url):
    page.goto(asset_url)
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    launch(page, "Launch")


def test_the_sensor_materialize_all_and_backfills_from_the_ui(project, page):
    project.write({"people.csv": PEOPLE})
    write(project.root, {"shop/orders.avsc": schema(), "shop.json": mapping()})
    registries = {"shop": {"type": "folder", "path": "shop", "mappings": {"avro": "shop.json"}}}
    project.configure(registries=registries)
    write(project.root, {"dagster.yaml": template("dagster.yaml") + HURRIED_QUEUE})
    with dev_server(project) as (url, log):
        wait_for_runs(log, 1)  # the sensor's
        page.goto(f"{url}/assets/shop/subjects/orders")
        expect(page.get_by_text("PII: true", exact=True)).to_be_visible()
        backfill(page, f"{url}/assets/registries/lineage")
        wait_for_runs(log, 2)
        assert len(written_events(project)) == 1

        # A run for the unpartitioned assets, and then one for each target and registry.
        page.goto(f"{url}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        launch(page, "Launch backfill")
        wait_for_runs(log, 5)
        assert copies(project.masked) == ["people.csv"]

        page.goto(f"{url}/locations/catalog_pipeline/asset-groups/partners")
        expect(page.get_by_text("people_csv_masked").first).to_be_visible()
        page.goto(f"{url}/assets/partners/main/people_csv")
        expect(page.get_by_text("classification: EMAIL")).to_be_visible()

        project.configure(masking={"masks": {"EMAIL": "redact"}}, registries=registries)
        backfill(page, f"{url}/assets/partners/masked")
        wait_for_runs(log, 6)
        assert rows(project.masked / "people.csv")[0]["email"] == "REDACTED"

        backfill(page, f"{url}/locations/catalog_pipeline/asset-groups/partners")
        wait_for_runs(log, 7)

    with open_instance(project.workspace) as history:  # which outlives the server
        assert history.get_runs_count() == 7
