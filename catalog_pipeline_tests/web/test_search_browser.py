"""A steward's searches in Chromium, on a desktop and on a phone."""

from playwright.sync_api import expect

from catalog_pipeline_tests.orchestration.test_browser import page  # noqa: F401
from catalog_pipeline_tests.views.test_masks import TARGETS, tickets
from catalog_pipeline_tests.views.test_search import store, subject
from catalog_pipeline_tests.web.serving import serving

PHONE = {"width": 375, "height": 800}


def test_a_steward_finds_emails_masks_datasets_and_broken_files(project, key, page):  # noqa: F811
    targets = {**TARGETS, "vendor": {"path": "vendor", "masks": {"EMAIL": "keep"}}}
    (project.root / "registry").mkdir()
    project.configure(
        masking={"targets": targets}, registries={"events": {"type": "folder", "path": "registry"}}
    )
    project.run({"tickets.csv": tickets(40), "torn.json": '{"a": [1,'})
    project.mask("vendor")
    orders = subject("orders", [], {"home": {"Retention": "short"}}, owners=["devops@example.org"])
    orders.field_at(("home", "street"))
    store(project, [orders, subject("heartbeat", [], owners=["ops@example.org"])])
    rows, faults = page.get_by_role("region", name="Matching fields").locator("tbody tr"), []
    page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))

    def seek(words):
        page.get_by_role("searchbox").fill(words)
        page.get_by_role("searchbox").press("Enter")

    def choose(label, value):
        page.get_by_label(label, exact=True).select_option(value)
        page.get_by_role("button", name="Apply filters").click()

    with serving(project) as server:
        page.goto(f"{server.url}/search")
        page.get_by_label("Token").fill(server.token("steward"))
        page.keyboard.press("Enter")
        page.wait_for_url(f"{server.url}/search")
        seek("phone number")
        expect(rows).to_contain_text(["notes"])
        seek("e-mail")
        expect(rows).to_contain_text(["contact", "Holds", "Strays masked"])
        expect(rows.first).to_contain_text("test Masked: default vendor In the clear", use_inner_text=True)
        choose("Mask", "clear")
        expect(rows.locator("th a")).to_have_text(["contact", "code"])
        choose("Target", "test")
        expect(page.get_by_text("No field matches")).to_be_visible()

        page.get_by_role("link", name="Clear the search").click()
        choose("Retention", "short")
        expect(rows.locator("th > a")).to_have_text(["home"])
        page.get_by_role("link", name="Remove the filter").click()
        choose("Owner", "ops@example.org")
        expect(page.get_by_role("region", name="Matching datasets").get_by_role("link")).to_have_text(
            "events/heartbeat"
        )
        expect(rows).to_have_count(0)

        page.get_by_role("link", name="Datasets", exact=True).click()
        seek("heart")
        expect(page.locator("tbody th a")).to_have_text(["heartbeat"])
        page.get_by_role("link", name="Issues", exact=True).click()
        expect(page.locator("tbody tr")).to_contain_text(["torn.json"])

        page.set_viewport_size(PHONE)
        for path in (
            "/search?q=email",
            "/search?q=tickets&mask=clear",
            "/datasets?q=e&owner=ops@example.org",
            "/issues",
        ):
            page.goto(server.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    assert faults == []
