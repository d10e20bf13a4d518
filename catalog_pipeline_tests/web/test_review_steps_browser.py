"""A steward's corrections in Chromium, and what each does to the pages and to the copies."""

import pytest
from playwright.sync_api import expect

from catalog_pipeline_tests.orchestration.test_browser import page  # noqa: F401
from catalog_pipeline_tests.review.test_effects import EMAILS, PAINTS, SHOP, WORDS, club_ids
from catalog_pipeline_tests.support import copies, places_holding, rows
from catalog_pipeline_tests.web.serving import serving


class Steward:
    def __init__(self, page, server):  # noqa: F811
        self.page, self._url = page, server.url
        self.visit("/")
        page.get_by_label("Token").fill(server.token("steward"))
        page.keyboard.press("Enter")
        page.wait_for_url(f"{server.url}/")

    def visit(self, path):
        self.page.goto(self._url + path)

    def decide(self, name, field, verdict=None, mask=None):
        """Correct the field, or accept it if nothing is chosen. Gives the notice that follows."""
        if name:
            self.visit(f"/dataset?id=partners/main/{name}.csv")
        self.page.get_by_label(f"Select {field} of").check()
        for label, choice in (("Classification", verdict), ("Mask", mask)):
            if choice:
                self.page.get_by_label(label, exact=True).select_option(label=choice)
        self.page.get_by_role("button", name="Correct" if verdict or mask else "Accept").click()
        return self.page.locator(".notice").first


@pytest.fixture
def steward(project, page):  # noqa: F811
    with serving(project) as server:
        yield Steward(page, server)


@pytest.mark.both_databases
def test_verdicts_reach_the_copies(project, steward):
    bins = "bin\n" + "".join(f"B{n % 4}\n" for n in range(60)) + "eva@example.org\n"
    project.run({"leads.csv": EMAILS, "paints.csv": PAINTS, "stock.csv": bins, **SHOP})

    expect(steward.decide("leads", "x")).to_contain_text("Accepted 1 field")
    expect(steward.decide("paints", "shade", mask="keep")).to_contain_text("Corrected")
    expect(steward.decide("stock", "bin", "No classification")).to_contain_text("Corrected")
    project.run({"leads.csv": WORDS})
    expect(steward.decide("paints", "shade", "Personal")).to_contain_text("Withdrew 1 copy")
    expect(steward.decide("orders", "club_id", "Personal")).to_contain_text(
        "masked alike: id of partners/main/clubs.csv, club_id of partners/main/visits.csv"
    )
    project.mask()
    assert len(copies(project.masked)) == 6
    assert [places_holding(text, project.masked) for text in ("shut", "zinnober", "eva@")] == [[], [], []]
    assert "4100" not in club_ids(project, "orders.csv") <= club_ids(project, "clubs.csv")

    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"clubs": {"plan": "keep"}}}}}
    )
    expect(steward.decide("clubs", "plan", "Personal")).to_contain_text(
        "plan stays in the clear in the target"
    )


def test_pages_tell_of_the_copies_on_disk_and_reach_them_all(project, steward):
    page = steward.page  # noqa: F811
    project.run(
        {"paints.csv": PAINTS, "inks_1.csv": PAINTS, "t/depot=north/a.csv": "n\n1\n", "dyes.csv": PAINTS}
    )
    for name in ("paints.csv", "inks_1.csv"):
        (project.input / name).unlink()
    project.run({"inks_2.csv": "id,ref\n3,Q1\n4,Q2\n5,Q3\n6,ab\n"})

    steward.visit("/review")
    expect(page.get_by_label("Shapes of its values")).to_have_text("A975%aa25%")
    steward.visit("/")
    expect(page.locator("#orphans")).to_contain_text("partners/inks_1.csv")
    page.locator("#orphans").get_by_role("link", name="paints").click()
    expect(steward.decide(None, "shade", "Personal")).to_contain_text("Withdrew 1 copy")
    expect(steward.decide("inks", "shade", "Personal")).to_contain_text("Withdrew 1 copy")
    expect(steward.decide("t", "depot", "Personal")).to_contain_text("Withdrew 1 copy")
    steward.visit("/")
    assert copies(project.masked) == ["dyes.csv", "inks_2.csv"]
    expect(page.locator("#masked td").first).to_have_text("2")
    expect(page.locator("main")).not_to_contain_text("Never")

    away = (project.root / "masked").rename(project.root / "away")
    expect(steward.decide("dyes", "shade", "Personal")).to_contain_text("from the target test is pending")
    away.rename(project.root / "masked")
    assert rows(project.masked / "dyes.csv")[0]["shade"] == "zinnober"
    page.get_by_role("button", name="Try again now").click()
    expect(page.get_by_text("The withdrawal is done: 1 copy removed")).to_be_visible()
    assert copies(project.masked) == ["inks_2.csv"]
