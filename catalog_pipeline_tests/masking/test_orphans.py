"""Copies whose originals were renamed, or are gone."""

import os
import shutil
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, mask, places_holding, rows, run_command, write

PAINTS = "id,shade\n1,zinnober\n2,zinnober\n"


def named(outcome, what="orphans"):
    return [each["file"] for each in outcome[what]]


@pytest.mark.parametrize("name", ["march_final.csv", "march_2.csv", "archive/march.csv"])
def test_a_renamed_original_has_one_copy(name):
    mask({"march.csv": PEOPLE})
    before = Path("out/march.csv").read_bytes()
    os.renames("in/march.csv", f"in/{name}")
    assert named(mask({})) == []
    assert (copies("out"), Path("out", name).read_bytes()) == ([name], before)
    assert len([*Path("out/_receipts").rglob("*.receipt.json")]) == 1


def test_a_file_that_is_written_again_under_another_name_has_one_copy():
    mask({"people.csv": PEOPLE})
    Path("in/people.csv").unlink()
    mask({"people (1).csv": PEOPLE})
    assert copies("out") == ["people (1).csv"]


def test_a_folder_that_becomes_a_link_keeps_its_copies():
    mask({"people.csv": PEOPLE, "sub/paints.csv": PAINTS})
    Path("in/sub").rename("elsewhere")
    Path("in/sub").symlink_to("../elsewhere")
    mask({}, prune=True)
    assert copies("out") == ["people.csv", "sub/paints.csv"]


def test_a_file_that_is_renamed_over_another_has_one_copy():
    mask({"new.csv": PEOPLE, "current.csv": PAINTS})
    Path("in/new.csv").replace("in/current.csv")
    mask({})
    assert copies("out") == ["current.csv"]


def test_the_next_delivery_is_no_rename_though_it_has_the_same_bytes():
    mask({"stores/dt=2026-03-01/a.csv": PAINTS})
    shutil.rmtree("in")
    assert named(mask({"stores/dt=2026-03-02/a.csv": PAINTS})) == ["stores/dt=2026-03-01/a.csv"]
    assert len(copies("out")) == 2


def test_a_twin_that_was_always_there_is_no_rename():
    mask({"north.csv": PAINTS, "south.csv": PAINTS})
    Path("in/north.csv").unlink()
    assert (named(mask({})), copies("out")) == (["north.csv"], ["north.csv", "south.csv"])


def test_every_run_names_an_orphan_until_it_is_pruned(key, capsys):
    mask({"people.csv": PEOPLE, "gone.csv": PAINTS})
    Path("in/gone.csv").unlink()
    for _ in range(2):
        result = run_command(capsys, "mask", "in", "--out", "out")
        assert (result.code, "gone.csv: its original is gone" in result.err) == (0, True)
    pruned = run_command(capsys, "mask", "in", "--out", "out", "--prune", "--json").json
    assert (named(pruned, "pruned"), copies("out")) == (["gone.csv"], ["people.csv"])
    assert mask({})["warnings"] == []


def test_an_original_that_returns_is_no_orphan_and_a_deleted_orphan_is_forgotten():
    mask({"people.csv": PEOPLE, "back.csv": PAINTS, "gone.csv": "a\n1\n"})
    for name in ("back.csv", "gone.csv"):
        Path("in", name).unlink()
    assert named(mask({})) == ["back.csv", "gone.csv"]
    Path("out/gone.csv").unlink()
    assert named(mask({"back.csv": PAINTS}, prune=True), "pruned") == []
    assert places_holding("gone.csv", "out") == []


def test_pruning_leaves_the_copies_of_other_paths():
    mask({"people.csv": PEOPLE, "paints.csv": PAINTS})
    write("other", {"inks.csv": PAINTS, "people.csv": PEOPLE})
    for path in ("other", "in/people.csv"):
        assert catalog_pipeline.mask(path, "out", key=KEY, prune=True)["warnings"] == []
    assert copies("out") == ["inks.csv", "paints.csv", "people.csv"]


def test_a_folder_that_has_moved_still_knows_its_orphans():
    mask({"people.csv": PEOPLE, "paints.csv": PAINTS})
    (Path("in").rename("moved") / "paints.csv").unlink()
    assert named(catalog_pipeline.mask("moved", "out", key=KEY)) == ["paints.csv"]


def test_a_target_prunes_unless_the_source_looks_unmounted(project):
    project.configure(masking={"targets": {"test": {"path": "masked", "prune": True}}})
    project.run({"people.csv": PEOPLE, "paints.csv": PAINTS})
    (project.input / "paints.csv").unlink()
    assert named(project.run(), "pruned") == ["partners/paints.csv"]
    (project.input / "people.csv").unlink()
    assert (named(project.run()), copies(project.masked)) == (["partners/people.csv"], ["people.csv"])


def test_a_renamed_file_keeps_what_a_review_hid_in_it(project):
    project.run({"paints.csv": PAINTS})
    project.command("review", "set", "paints", "shade", "--pii", "--by", "maria")
    project.mask()
    (project.input / "paints.csv").rename(project.input / "paints_final.csv")
    project.run()
    assert copies(project.masked) == ["paints_final.csv"]
    assert rows(project.masked / "paints_final.csv")[0]["shade"] != "zinnober"
    assert project.field("paints_final", "shade").properties["pii"].evidence[0] == "set by maria"


def test_a_decision_in_the_configuration_withdraws_an_orphan(project, key):
    project.write({"people.csv": PEOPLE, "paints.csv": PAINTS})
    project.command("mask", project.input, "--out", "out")
    (project.input / "paints.csv").unlink()
    project.configure({"datasets": {"paints": {"fields": {"shade": {"pii": True}}}}})
    project.command("mask", project.input, "--out", "out")
    assert copies("out") == ["people.csv"]


def test_a_rename_on_a_store_moves_the_copy(bucket, project):
    project.configure({"path": f"{bucket.url}/in", "storage": bucket.storage()})
    bucket.write({"in/march.csv": PEOPLE})
    project.run()
    bucket.rename("in/march.csv", "in/march_final.csv")
    assert (named(project.run()), copies(project.masked)) == ([], ["march_final.csv"])
