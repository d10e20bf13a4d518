"""The real UI and daemon, in Chromium."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from catalog_pipeline_tests.support import COMMAND, PEOPLE, rows

PATIENCE_SECONDS = 180
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def wait_for(page, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        page.wait_for_timeout(500)  # unlike a sleep, this lets the page's requests go on


@contextmanager
def dev_server(project, page):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = project.root / f"dev-{port}.log"
    with log.open("w") as out:
        process = subprocess.Popen(
            [*COMMAND, "dev", "--port", str(port)], cwd=project.root, stdout=out, stderr=out
        )
    try:
        wait_for(page, lambda: "Serving dagster-webserver" in log.read_text() or process.poll() is not None)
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


def test_discovery_and_a_backfill_from_the_ui(project, page):
    project.write({"people.csv": PEOPLE})
    with dev_server(project, page) as (url, log):
        page.goto(f"{url}/locations/catalog_pipeline/jobs/discovery")
        page.get_by_role("button", name="Materialize all").click()
        wait_for(page, lambda: "RUN_SUCCESS" in log.read_text())

        page.goto(f"{url}/locations/catalog_pipeline/asset-groups/partners")
        expect(page.get_by_text("people_csv_masked").first).to_be_visible()
        page.goto(f"{url}/assets/partners/main/people_csv")
        expect(page.get_by_text("classification: EMAIL")).to_be_visible()

        project.mask()
        project.configure(masking={"masks": {"EMAIL": "redact"}})
        page.goto(f"{url}/assets/partners/masked")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch").click()
        wait_for(page, lambda: log.read_text().count("RUN_SUCCESS") == 2)
        assert rows(project.masked / "people.csv")[0]["email"] == "REDACTED"

    with dev_server(project, page) as (url, _):
        page.goto(f"{url}/locations/catalog_pipeline/jobs/discovery/runs")
        expect(page.get_by_text("Success", exact=True).first).to_be_visible()
