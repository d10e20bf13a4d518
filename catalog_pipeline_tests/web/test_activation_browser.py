"""The wizard in Chromium."""

import pytest
from playwright.sync_api import expect

from catalog_pipeline.workspace.lineage.subjects import evaluate
from catalog_pipeline_tests.orchestration.test_browser import page  # noqa: F401
from catalog_pipeline_tests.web.activating import MARKUP, in_force, served  # noqa: F401


@pytest.fixture
def tab(server, page):  # noqa: F811
    """Signed in, at the list. No script may fail, and nothing may break the page's policy."""
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    evaluate(server.workspace, "shop", 0)
    page.goto(f"{server.url}/lineage")
    page.locator("[name=token]").fill(server.token("steward"))
    page.keyboard.press("Enter")
    page.wait_for_url(f"{server.url}/lineage")
    yield page
    assert faults == []


def press(scope, name, role="button"):
    scope.get_by_role(role, name=name).press("Enter")


def reach(tab, step):
    expect(tab.locator("[aria-current=step]")).to_contain_text(step)
    expect(tab.locator("[aria-current=step]")).to_be_focused()


def apply(tab, project):
    press(tab.get_by_role("region", name="shop"), "Apply now")
    expect(tab.get_by_text("2 new dataset versions")).to_be_visible()
    return project.command("subjects", "openlineage", "shop/orders").json["facets"]


def test_a_steward_activates_edits_and_deletes_a_mapping(project, server, tab):
    preview = tab.locator("#preview")
    press(tab, "Activate datasets", "link")
    tab.get_by_role("group", name="shop").get_by_label("Avro").check()
    tab.keyboard.press("Enter")
    reach(tab, "Dataset mappings")
    expect(tab.get_by_label("Owners expression")).to_have_value(".notes.owner")
    expect(preview).to_contain_text("billing")

    tab.get_by_label("Subject", exact=True).select_option("parcels")
    expect(preview).to_contain_text(MARKUP)
    tier = tab.get_by_label("Tier expression")
    tier.fill('.notes.tier | contains("gold"')
    expect(tier).to_have_attribute("aria-invalid", "true")
    expect(tier).to_be_focused()
    tier.fill('.notes.tier | contains("gold", "iron")')
    expect(tab.locator("#custom_tags-0-note")).to_contain_text('does not allow "silver"')
    expect(tier).to_have_attribute("aria-invalid", "false")

    press(tab, "Add a custom tag")
    expect(tab.get_by_label("Key of tag 2")).to_be_focused()
    tab.keyboard.type("Record")
    tab.keyboard.press("Tab")
    tab.keyboard.type(".name")
    expect(preview).to_contain_text("Record: Event")
    press(tab, "Next")
    reach(tab, "Column mappings")
    expect(preview).to_contain_text("PII: false")
    press(tab, "Next")
    expect(tab.get_by_text("2 of 2")).to_be_visible()
    press(tab, "Save mapping")
    facets = apply(tab, project)
    assert facets["version"]["datasetVersion"] == "2"
    assert facets["ownership"]["owners"] == [{"name": "billing"}]
    assert {"key": "PII", "value": "true", "source": "SCHEMA", "field": "buyer"} in facets["tags"]["tags"]

    press(tab, "Edit Avro in shop", "link")
    press(tab, "Clear Owners")
    expect(tab.get_by_label("Owners expression")).to_have_value("")
    press(tab, "Review and save")
    expect(tab.get_by_role("region", name="What differs").locator("tbody tr")).to_contain_text("Removed")
    press(tab, "Save mapping")
    facets = apply(tab, project)
    assert (facets["version"]["datasetVersion"], "ownership" in facets) == ("3", False)

    press(tab, "Delete Avro in shop", "link")
    expect(tab.get_by_text("2 datasets will lose")).to_be_visible()
    press(tab, "Delete mapping")
    assert list(apply(tab, project)) == ["catalog", "schema", "version"]
    assert in_force(server) is None


def test_the_browsers_own_back_and_reload_keep_the_draft(tab):
    press(tab, "Activate Avro in shop", "link")
    tab.get_by_label("Tags expression").fill(".name")
    press(tab, "Next")
    tab.get_by_label("PII expression").fill('"yes"')
    expect(tab.locator("#preview")).to_contain_text("PII: yes")
    tab.go_back()
    expect(tab.get_by_label("Tags expression")).to_have_value(".name")
    tab.go_forward()
    reach(tab, "Column mappings")
    tab.reload()
    expect(tab.get_by_label("PII expression")).to_have_value('"yes"')

    tab.context.clear_cookies()
    tab.get_by_label("PII expression").fill(".a")
    expect(tab.get_by_text("The preview is out of date")).to_be_visible()
    press(tab, "Next")
    tab.wait_for_url("**/sign-in")
