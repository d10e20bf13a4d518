"""What a decision does to later crawls, to linked fields and to the copies."""

import pytest

from catalog_pipeline.masking.inventory import inventory
from catalog_pipeline_tests.support import PEOPLE, copies, places_holding, rows

EMAILS, WORDS = "x\nivo@example.org\nuna@example.org\n", "x\nopen\nshut\n"
PAINTS = "id,shade\n1,zinnober\n2,zinnober\n"
SHOP = {
    "clubs.csv": "id,plan\n" + "".join(f"{n},free\n" for n in range(4100, 4120)),
    "orders.csv": "total,club_id\n" + "".join(f"5,{4100 + n % 9}\n" for n in range(30)),
    "visits.csv": "minutes,club_id\n" + "".join(f"7,{4105 + n % 9}\n" for n in range(30)),
}


def said(result):
    return " ".join((result.out + result.err).split())


def club_ids(project, name):
    return {row.get("club_id") or row["id"] for row in rows(project.masked / name)}


def drift(project, name):
    return next(check for check in project.datasets()[name].checks if check.name == "schema_drift")


def test_an_accepted_personal_verdict_is_pinned_until_it_is_taken_back(project):
    project.run({"leads.csv": EMAILS})
    project.command("review", "approve", "leads", "x")
    project.run({"leads.csv": "y\n1\n"})
    project.run({"leads.csv": WORDS})
    assert (project.field("leads", "x").classification, places_holding("shut", project.masked)) == (
        "EMAIL",
        [],
    )
    project.command("review", "clear", "leads", "x")
    assert not project.field("leads", "x").pii


def test_a_personal_verdict_that_the_configuration_approves_is_kept(project):
    project.configure({"datasets": {"leads": {"fields": {"x": {"approved": True}}}}})
    project.run({"leads.csv": EMAILS})
    for words in (WORDS, WORDS + "ajar\n"):
        project.run({"leads.csv": words})
        assert places_holding("shut", project.masked) == []


def test_an_accepted_harmless_verdict_is_still_judged_by_later_crawls(project):
    project.run({"leads.csv": WORDS})
    project.command("review", "approve", "leads", "x")
    project.run({"leads.csv": EMAILS})
    assert project.field("leads", "x").pii


@pytest.mark.parametrize("earlier", [["--mask", "keep"], ["--no-pii"]])
@pytest.mark.parametrize("verdict", [["--pii"], ["--classification", "last_name"]])
def test_a_personal_verdict_takes_back_an_earlier_exemption(project, earlier, verdict):
    project.crawl({"paints.csv": PAINTS})
    project.command("review", "set", "paints", "shade", *earlier)
    project.mask()
    assert "1 copy held" in said(project.command("review", "set", "paints", "shade", *verdict))
    project.mask()
    assert (copies(project.masked), places_holding("zinnober", project.masked)) == (["paints.csv"], [])


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ({"datasets": {"paints": {"fields": {"shade": {"mask": "keep"}}}}}, {}, "keep, set by catalog.yaml"),
        ({"datasets": {"paints": {"fields": {"shade": {"pii": False}}}}}, {}, "marked as not personal"),
        ({}, {"fields": {"paints": {"shade": "keep"}}}, "set by the target in catalog.yaml"),
        ({}, {"masks": {"LAST_NAME": "keep"}}, "sets the mask of LAST_NAME to keep"),
    ],
)
def test_a_review_says_what_in_the_configuration_keeps_a_field_in_the_clear(project, source, target, cause):
    project.configure(source, masking={"targets": {"test": {"path": "masked", **target}}})
    project.run({"paints.csv": PAINTS})
    text = said(project.command("review", "set", "paints", "shade", "--classification", "LAST_NAME"))
    assert "shade stays in the clear in the target test" in text
    assert cause in text


def test_strays_are_masked_in_a_field_with_no_classification(project):
    bins = "".join(f"B{n % 4}\n" for n in range(60))
    project.run({"stock.csv": f"bin\n{bins}ivo@example.org\n"})
    assert project.field("stock", "bin").get("stray_kinds") == ["EMAIL"]
    project.command("review", "set", "stock", "bin", "--no-pii")
    project.mask()
    project.command("review", "clear", "stock", "bin")
    assert copies(project.masked) == []
    project.command("review", "set", "stock", "bin", "--classification", "none")
    project.mask()
    assert rows(project.masked / "stock.csv")[0] == {"bin": "B0"}
    assert places_holding("ivo@example.org", project.root / "masked", project.root / ".catalog") == []


@pytest.mark.parametrize(
    "decision",
    [["--pii"], ["--classification", "national_id"], ["--pii", "--mask", "hash"], ["--mask", "hash"]],
)
@pytest.mark.parametrize("field", [("orders", "club_id"), ("clubs", "id")])
def test_a_key_and_its_references_follow_a_decision_about_any_of_them(project, field, decision):
    project.run(SHOP)
    result = project.command("review", "set", *field, *decision)
    assert "club_id of partners/main/visits.csv is masked alike" in said(result)
    assert copies(project.masked) == []
    assert project.crawl(refresh=True)["new_versions"] == 0
    project.mask()
    keys = club_ids(project, "clubs.csv")
    assert len(keys - set(map(str, range(4100, 4120)))) >= 19
    assert club_ids(project, "orders.csv") | club_ids(project, "visits.csv") <= keys

    project.command("review", "clear", *field)
    project.mask()
    assert all((project.masked / name).read_text() == text for name, text in SHOP.items())


@pytest.mark.parametrize(("gone", "stays"), [("orders.csv", "clubs.csv"), ("clubs.csv", "visits.csv")])
def test_linked_fields_stay_masked_when_one_of_their_files_leaves_the_inbox(project, gone, stays):
    project.crawl(SHOP)
    project.command("review", "set", "orders", "club_id", "--classification", "national_id")
    project.mask()
    before = (project.masked / stays).read_text()
    (project.input / gone).unlink()
    for _ in range(2):
        project.run()
        assert (project.masked / stays).read_text() == before
    assert project.crawl()["read"] == 0


def test_a_review_names_a_linked_field_that_cannot_follow(project):
    project.run(SHOP)
    project.command("review", "set", "clubs", "id", "--no-pii")
    text = said(project.command("review", "set", "orders", "club_id", "--pii"))
    assert "id of partners/main/clubs.csv is masked otherwise, so the copies will not join" in text


def test_a_review_says_in_which_target_a_link_breaks(project):
    vendor = {"path": "vendor", "fields": {"clubs": {"id": "keep"}}}
    project.configure(masking={"targets": {"test": {"path": "masked"}, "vendor": vendor}})
    project.crawl(SHOP)
    text = said(project.command("review", "set", "orders", "club_id", "--pii"))
    assert "will not join on it in the target vendor. id stays in the clear in the target vendor" in text
    text = said(project.command("review", "set", "visits", "club_id", "--no-pii"))
    assert "club_id of partners/main/orders.csv is masked otherwise" in text


def test_a_key_that_follows_stays_masked_when_its_file_is_renamed(project):
    project.crawl(SHOP)
    project.command("review", "set", "orders", "club_id", "--classification", "national_id")
    project.mask()
    before = (project.masked / "clubs.csv").read_text()
    (project.input / "clubs.csv").rename(project.input / "teams.csv")
    project.run()
    assert (project.masked / "teams.csv").read_text() == before


def test_a_review_reaches_the_copies_of_a_removed_dataset_and_of_a_dropped_column(project):
    project.run({"paints.csv": PAINTS, "inks_1.csv": PAINTS})
    for name in ("paints.csv", "inks_1.csv"):
        (project.input / name).unlink()
    project.run({"inks_2.csv": "id\n3\n4\n"})
    [inks] = inventory(project.platform, "test", [project.datasets()["inks"]]).values()
    assert (inks.orphans, inks.stale) == (["partners/inks_1.csv"], [])
    for name in ("paints", "inks"):
        assert "1 copy held" in said(project.command("review", "set", name, "shade", "--pii"))
    assert copies(project.masked) == ["inks_2.csv"]


def test_a_new_personal_field_fails_schema_drift_until_it_is_reviewed(project):
    project.crawl({"people.csv": "id,plan\n1,free\n2,plus\n"})
    project.run({"people.csv": PEOPLE})
    for _ in range(2):
        check = drift(project, "people")
        assert (check.passed, check.message) == (
            False,
            "email is new and personal (EMAIL), and awaits review",
        )
        project.run()
    project.command("review", "approve", "people", "email")
    assert drift(project, "people").passed
    project.crawl()
    assert drift(project, "people").passed


def test_shapes_tell_the_kind_of_values_and_show_none(project):
    project.crawl({"things.csv": "ref\nÄ1234567\nB7654321\nC1111111\n李 ok-😀\n"})
    assert project.field("things", "ref").metrics["shapes"] == [
        {"shape": "A9999999", "share": 0.75},
        {"shape": "a aa-?", "share": 0.25},
    ]
