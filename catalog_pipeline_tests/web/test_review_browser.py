"""A review in Chromium, by keyboard, up to the masked copies."""

from playwright.sync_api import expect

from catalog_pipeline.orchestration.discovery_launcher import launch
from catalog_pipeline_tests.orchestration.test_browser import page  # noqa: F401
from catalog_pipeline_tests.support import PEOPLE, copies, rows
from catalog_pipeline_tests.web.serving import serving

GROWN = {
    "people.csv": "id,email,plan,tier\n1,ivo@example.org,free,gold\n2,una@example.org,plus,iron\n",
    "stock.csv": "item,shelf\nbolt,upper\n",
}


def press(page, *keys):  # noqa: F811
    for key in keys:
        page.keyboard.press(key)


def test_a_review_changes_the_masked_copies(project, key, page):  # noqa: F811
    project.crawl({"people.csv": PEOPLE, "stock.csv": "item\nbolt\n"})
    project.run(GROWN)
    assert rows(project.masked / "people.csv")[0]["tier"] == "X"
    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))

    with serving(project, launch=launch, dagster_url="/dagster") as server:
        page.goto(f"{server.url}/review")
        page.get_by_label("Token").fill(server.token("steward"))
        press(page, "Enter")
        page.wait_for_url(f"{server.url}/review")
        press(page, "Tab")
        expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
        page.get_by_label("Select all").press("Space")
        expect(page.get_by_text("2 selected")).to_be_visible()
        press(page, "Enter", "Tab", "Enter")
        expect(page.get_by_text("Accepted 2 fields in 2 datasets")).to_be_visible()
        expect(page.get_by_text("Nothing awaits review")).to_be_visible()

        page.get_by_role("link", name="Datasets", exact=True).press("Enter")
        page.get_by_role("link", name="people").press("Enter")
        page.wait_for_url(lambda url: "/dataset?" in url)
        page.get_by_label("Select plan").press("Space")
        page.get_by_label("Classification", exact=True).select_option("HEALTH")
        page.get_by_role("button", name="Correct").press("Enter")
        expect(page.get_by_text("Withdrew 1 copy")).to_be_visible()
        assert copies(project.masked) == ["stock.csv"]

        page.get_by_role("button", name="Mask partners now").press("Enter")
        expect(page.get_by_text("running", exact=True).first).to_be_visible()
        expect(page.get_by_text("succeeded", exact=True)).to_be_visible()
        assert "/dagster/runs/" in page.get_by_role("link", name="Run in Dagster").get_attribute("href")
        for path in ("/search", "/issues", "/dataset/lineage?id=partners/main/people.csv"):
            page.goto(server.url + path)
        expect(page.get_by_role("group", name="Each column").get_by_role("link", name="plan")).to_be_visible()

    person = rows(project.masked / "people.csv")[0]
    assert (person["tier"], person["plan"]) == ("gold", "X")
    assert rows(project.masked / "stock.csv")[0]["shelf"] == "upper"
    assert [url for url in requested if not url.startswith(f"{server.url}/")] == []
    assert faults == []
