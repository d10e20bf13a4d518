"""Every page of the console in Chromium, at a phone's width and with long names."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.web.api.guard import PREFIXES
from catalog_pipeline_tests.lineage.registry import mapping, noted, record
from catalog_pipeline_tests.orchestration.test_browser import page  # noqa: F401
from catalog_pipeline_tests.support import write
from catalog_pipeline_tests.web.serving import serving

LONG = "quarterly_reconciliation_wholesale_north"  # as long as a registry's name may be
# Finds what reaches past the window, or must be scrolled sideways.
TOO_WIDE = """() => [...document.querySelectorAll("html, main :is(.card, .scroll, .notice)")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1)
  .map((each) => `${each.tagName}.${each.className}: ${each.innerText.slice(0, 40)}`)"""


def fill(project):
    """Make datasets with something in every list."""
    registry = {"type": "folder", "path": "shop"}
    project.configure(registries={LONG: registry, "gone": {**registry, "path": LONG}})
    field = noted(LONG, record(noted(f"{LONG}_email", pii=False, unit=LONG)) | {"name": "Inner"})
    notes = {
        "owner": f"{LONG}@example.org",
        "tags": [LONG],
        "link": f"https://example.org/{LONG}",
        LONG: LONG,
    }
    write(project.root, {f"shop/{LONG}.avsc": json.dumps(record(field, description=LONG * 3, **notes))})
    evaluate(project.workspace, LONG, 0)
    document = mapping(
        {LONG: f".notes.{LONG}", "Broken": f".name.{LONG}"},
        {"PII": ".notes.pii", LONG: ".notes.unit"},
        ownership=".notes.owner",
        tags=".notes.tags",
        resources=".notes.link",
        documentation=".notes.description",
    )
    write(project.root, {"mapping.json": json.dumps(document)})
    assert (
        project.command("mappings", "set", LONG, "avro", project.root / "mapping.json", "--by", LONG).code
        == 0
    )
    evaluate(project.workspace, LONG, 0)
    name, rows = f"{LONG}/{LONG}.csv", [f"{at},ivo{at}@example.org,{LONG}" for at in range(6)]
    project.crawl({name: "\n".join([f"id,{LONG}_email,{LONG}", *rows])})
    grown = "\n".join([f"id,{LONG}_email,{LONG},{LONG}_new", *(f"{row},x" for row in rows)])
    project.run({name: grown, f"{LONG}.json": "{"})


def kind_of(address):
    """Pages of one kind have the same path and parameters, and are of the same dataset."""
    parts = urlsplit(address)
    query = parse_qs(parts.query)
    return parts.path, *sorted(query), *query.get("id", ())


def test_no_page_is_wider_than_a_phone(project, key, page):  # noqa: F811
    fill(project)
    faults = {}

    def measure(name):
        for width in (375, 320):
            page.set_viewport_size({"width": width, "height": 700})
            if found := page.evaluate(TOO_WIDE):
                faults[name, width] = found

    with serving(project, dagster_url="https://dagster.example", launch=lambda *_: 0) as server:
        page.goto(f"{server.url}/sign-in")
        measure("/sign-in")
        page.get_by_label("Token").fill(server.token(name=LONG))
        page.keyboard.press("Enter")
        page.wait_for_url(f"{server.url}/")

        waiting, seen = ["/", "/search?q=quarterly", f"/dataset?id={LONG}"], set()
        for address in waiting:
            if kind_of(address) not in seen:
                seen.add(kind_of(address))
                assert page.goto(server.url + address).status < 500, address
                page.eval_on_selector_all("details", "all => all.forEach((each) => (each.open = true))")
                measure(address)
                if "?" not in address or address.startswith("/dataset?"):
                    links = page.eval_on_selector_all(
                        "a[href^='/']", "all => all.map((a) => a.getAttribute('href'))"
                    )
                    waiting += [re.sub("#.*", "", link) for link in links]

        page.goto(f"{server.url}/activation?registry={LONG}&type=AVRO")
        page.get_by_label("Tags expression").fill(f".{LONG}")
        for step in ("Column mappings", "Review and save"):
            page.get_by_role("button", name="Next").click()
            expect(page.locator("[aria-current=step]")).to_contain_text(step)
            measure(step)

        routes = [route for route in iter_route_contexts(server.app.routes) if "GET" in (route.methods or ())]
    pages = {route.path for route in routes if not route.path.startswith(PREFIXES)}
    assert pages - {kind[0] for kind in seen} == {"/sign-in", "/openapi.json"}
    assert faults == {}
