import csv
import io

import pytest

from catalog_pipeline.review.corrections import decide
from catalog_pipeline_tests.support import PEOPLE, copies, fields, places_holding, rows

NOTES = "id,shade\n1,zinnober\n2,zinnober\n"


def holds(project, text):
    """In a row, or in any byte of the workspace's own database."""
    return text in str(project.stored()) or places_holding(text, project.root / ".catalog")


@pytest.mark.both_databases
def test_a_decision_is_recorded_survives_crawls_and_drives_masking(project):
    project.run({"people.csv": PEOPLE})
    assert project.command("review", "set", "people", "email", "--no-pii", "--by", "steward").code == 0
    project.run()
    assert rows(project.masked / "people.csv")[0]["email"] == "ivo@example.org"
    shown = project.command("show", "people", "email", "--json").json
    assert shown["decided"]["pii"].startswith("set by steward on 20")

    project.command("review", "clear", "people", "email")
    assert project.field("people", "email").pii
    assert copies(project.masked) == []


@pytest.mark.both_databases
def test_a_field_that_becomes_personal_is_purged_and_its_copies_withdrawn(project):
    project.run({"paints.csv": NOTES, "people.csv": PEOPLE})
    assert holds(project, "zinnober")
    result = project.command("review", "set", "paints", "shade", "--classification", "last_name")
    assert "withdrawn" in result.err
    assert not holds(project, "zinnober")
    assert not places_holding("zinnober", project.root / "masked")
    assert copies(project.masked) == ["people.csv"]


def test_values_are_classified_again_but_a_decision_is_kept(project):
    phones, emails = (
        "contact\n+44 20 7946 0010\n+44 20 7946 0011\n",
        "contact\nivo@example.org\nuna@example.org\n",
    )
    project.crawl({"leads.csv": phones, "staff.csv": phones})
    assert project.field("leads", "contact").classification == "PHONE"
    project.command("review", "set", "staff", "contact", "--classification", "USERNAME")
    project.crawl({"leads.csv": emails, "staff.csv": emails})
    assert [project.field(name, "contact").classification for name in ("leads", "staff")] == [
        "EMAIL",
        "USERNAME",
    ]


def test_decisions_in_the_configuration_win_and_need_no_crawl(project):
    project.run({"paints.csv": NOTES})
    decided = {
        "shade": {"mask": {"method": "constant", "value": "red"}, "description": "Its colour", "by": "ops"}
    }
    project.configure({"datasets": {"paints": {"fields": decided}}})
    project.mask()
    assert rows(project.masked / "paints.csv")[0] == {"id": "1", "shade": "red"}
    assert project.field("paints", "shade").properties["mask"].evidence[0] == "set by ops"
    assert project.crawl()["new_versions"] == 0
    result = project.command("review", "set", "paints", "shade", "--mask", "keep")
    assert (result.code, "catalog.yaml sets mask" in result.err) == (2, True)


def test_a_mistyped_name_in_the_configuration_is_reported(project):
    project.configure({"datasets": {"paints": {"fields": {"shad": {"pii": True}}}, "pants": {}}})
    warnings = [note["message"] for note in project.crawl({"paints.csv": NOTES})["warnings"]]
    assert warnings == ["no dataset is called pants", "paints has no field shad"]


def test_a_decision_about_a_record_holds_for_its_leaves(project):
    project.crawl({"cars.json": '[{"id": 1, "spec": {"doors": 4, "trim": "gt"}}]'})
    project.command("review", "set", "cars", "spec", "--pii")
    assert [node.pii for node in project.datasets()["cars"].leaves] == [False, True, True]


@pytest.mark.both_databases
def test_history_diff_and_revert(project):
    project.crawl({"people.csv": PEOPLE})
    project.command("review", "set", "people", "email", "--classification", "none", "--by", "steward")
    assert (
        "The classification of email was removed; it was EMAIL."
        in project.command("diff", "people", 1, 2).out
    )
    project.command("revert", "people", 1, "--by", "auditor")
    project.crawl()
    versions = project.command("history", "people", "--json").json["versions"]
    assert [(entry["version"], entry["author"]) for entry in versions] == [
        (1, "crawler"),
        (2, "steward"),
        (3, "auditor"),
    ]
    assert project.command("diff", "people", 1, "--json").json == {"changes": []}
    project.command("revert", "people", 2)
    assert not project.field("people", "email").pii


def test_reverting_pins_a_verdict_that_the_plugins_no_longer_give(project):
    project.crawl({"leads.csv": "x\nivo@example.org\nuna@example.org\n"})
    project.crawl({"leads.csv": "x\nopen\nshut\n"})
    project.command("revert", "leads", 1)
    project.crawl()
    assert (project.field("leads", "x").classification, project.field("leads", "x").pii) == ("EMAIL", True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["MAIL"], ["email"]),
        (["paints", "sha"], ["shade"]),
        (["%"], []),
        (["--pii"], ["email"]),
        (["people", "--no-pii"], ["id", "plan"]),
        (["--classification", "email"], ["email"]),
        (["--min-score", "0.9"], ["email"]),
    ],
)
def test_search(project, arguments, expected):
    project.crawl({"people.csv": PEOPLE, "paints.csv": NOTES})
    assert [
        field["path"] for field in project.command("search", *arguments, "--json").json["fields"]
    ] == expected


def test_the_review_list_shows_new_fields_until_they_are_approved(project):
    project.crawl({"paints.csv": NOTES})
    project.crawl({"paints.csv": "id,shade,litres\n1,zinnober,5\n"})
    [listed] = project.command("review", "list", "--json").json["fields"]
    assert (listed["path"], listed["why"]) == ("litres", "new")
    project.command("review", "approve", "paints", "litres")
    assert project.command("review", "list").out == "Nothing awaits review.\n"


def test_exports(project):
    project.crawl({"sums.json": '[{"=1+1": 2, "@x": 3}]'})
    project.command("review", "set", "sums", "@x", "--description", "-2+3")
    exported = list(csv.DictReader(io.StringIO(project.command("export", "--format", "csv").out)))
    assert [(row["path"], row["description"]) for row in exported] == [("'=1+1", ""), ("'@x", "'-2+3")]
    assert list(fields(project.command("export").json["datasets"][0])) == ["=1+1", "@x"]


def test_scan_and_mask_apply_a_workspaces_reviews_and_say_so(project, key, tmp_path):
    project.crawl({"paints.csv": NOTES})
    project.command("review", "set", "paints", "shade", "--pii")
    (project.input / "paints.csv").rename(tmp_path / "paints_2.csv")
    result = project.command("mask", "paints_2.csv", "--out", "out")
    assert (result.code, "Applying the rules and reviews" in result.err) == (0, True)
    assert copies("out") == ["paints_2.csv"]
    assert not places_holding("zinnober", "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "peple"], "did you mean 'people'?"),
        (["show", "people", "emial"], "did you mean 'email'?"),
        (["diff", "people", "7"], "choose from 1 to 1"),
        (["review", "set", "people", "plan", "--mask", "blur"], "unknown mask 'blur'"),
        (["review", "set", "people", "plan", "--classification", "MAIL"], "did you mean 'EMAIL'?"),
        (["review", "set", "people", "plan"], "give --classification"),
    ],
)
def test_wrong_calls(project, arguments, message):
    project.crawl({"people.csv": PEOPLE})
    result = project.command(*arguments)
    assert result.code == 2
    assert message in result.err


@pytest.mark.parametrize(
    ("files", "field"),
    [
        ({"t/shade=zinnober/a.csv": "n\n1\n"}, "shade"),
        ({"t.jsonl": '{"p": "{\\"a\\": \\"zinnober\\"}"}'}, "p"),
    ],
)
def test_the_purge_reaches_paths_and_fields_inside_cells(project, files, field):
    project.run(files)
    assert holds(project, "zinnober")
    project.command("review", "set", "t", field, "--pii")
    assert not holds(project, "zinnober")
    assert not places_holding("zinnober", project.root / "masked")


def test_a_review_of_many_datasets_is_one_revision_and_counts_each_ones_copies(project):
    project.run({"paints.csv": NOTES, "inks.csv": NOTES, "dyes.csv": NOTES})
    done = decide(project.workspace, {"paints": ["shade"], "inks": ["shade"]}, "ada", {"pii": True})
    assert [(each.dataset.name, each.withdrawn) for each in done] == [("paints", 1), ("inks", 1)]
    assert copies(project.masked) == ["dyes.csv"]
    with project.workspace.store.reading() as catalog:
        assert len({catalog.history(each.dataset.key)[-1].revision for each in done}) == 1
