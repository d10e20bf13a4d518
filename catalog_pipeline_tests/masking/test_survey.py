"""Known values across the runs of a workspace."""

import json
import pickle
import shutil
import tempfile
from unittest import mock

import pytest

from catalog_pipeline.crawl.survey import Survey
from catalog_pipeline.masking.batches import mask_batch, mask_platform
from catalog_pipeline.model.progress import Progress
from catalog_pipeline_tests.people.crowd import column, crowd, lines, table
from catalog_pipeline_tests.support import Project, copies, mask, places_holding, rows

PEOPLE = crowd(30)
SURNAME = PEOPLE[-1]["last_name"]
FILES = {
    "trips.csv": table({"n": n, "x": f"trips/{p['last_name'].lower()}.pdf"} for n, p in enumerate(PEOPLE)),
    "rooms.csv": "n,room\n1,North wing\n2,South wing\n",
    "people.csv": table(PEOPLE),
}


def written(outcome):
    return {each["dataset"].rpartition("/")[2] for each in outcome["copies"] if each["written"]}


def contents(project):
    return {name: (project.masked / name).read_bytes() for name in copies(project.masked)}


def test_a_new_known_value_remakes_the_copies_that_hold_it_as_one_complete_run_would(
    project, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", "k" * 32)
    project.run({name: FILES[name] for name in ("trips.csv", "rooms.csv")})
    with mock.patch.object(Survey, "_read_file", autospec=True, side_effect=Survey._read_file) as read:
        assert written(project.run({"people.csv": FILES["people.csv"]})) == {"people.csv", "trips.csv"}
        assert "people.csv" in [call.args[1].file for call in read.call_args_list]
        read.reset_mock()
        assert written(project.run({"more.csv": "n\n1\n"})) == {"more.csv"}
        assert [call.args[1].file for call in read.call_args_list] == ["more.csv"]
    complete = Project(tmp_path / "complete", capsys)
    complete.run(FILES | {"more.csv": "n\n1\n"})
    assert contents(project) == contents(complete)
    assert not places_holding(SURNAME, project.root / "masked", project.root / ".catalog")


def test_values_stay_known_when_their_file_leaves_the_inbox(project):
    project.run({"people.csv": FILES["people.csv"]})
    (project.input / "people.csv").unlink()
    project.run({"trips.csv": FILES["trips.csv"]})
    masked = column(rows(project.masked / "people.csv"), "last_name")
    assert column(rows(project.masked / "trips.csv"), "x") == [f"trips/{name.lower()}.pdf" for name in masked]


def test_a_run_that_dies_after_its_plan_leaves_the_stale_copy_due(project):
    project.run({"trips.csv": FILES["trips.csv"]})
    project.crawl({"people.csv": FILES["people.csv"]})
    dying = mock.patch("catalog_pipeline.masking.file_masker.FileMasker.write", side_effect=KeyboardInterrupt)
    with dying, pytest.raises(KeyboardInterrupt):
        project.mask()
    (project.input / "people.csv").unlink()
    assert "trips.csv" in written(project.run())


def test_an_echo_follows_its_fields_own_mask_and_a_kept_field_gives_no_known_value(project):
    project.configure(masking={"masks": {"LAST_NAME": "redact"}})
    project.run(FILES)
    assert set(column(rows(project.masked / "trips.csv"), "x")) == {"trips/REDACTED.pdf"}
    project.configure(masking={"masks": {"LAST_NAME": "keep"}})
    project.run()
    assert (project.masked / "trips.csv").read_text() == FILES["trips.csv"]


def test_a_verdict_from_past_the_sample_is_stored_and_outlasts_the_next_crawl(project):
    project.configure({"sample_rows": 100})
    emails = ["none"] * 6000 + column(PEOPLE, "email")
    project.run({"a.csv": table({"n": n, "x": email} for n, email in enumerate(emails))})
    assert project.field("a", "x").classification == "EMAIL"
    project.crawl(refresh=True)
    assert project.field("a", "x").classification == "EMAIL"
    assert not written(project.mask())


def test_mask_reads_nothing_more_when_nothing_has_changed():
    mask(FILES)
    with mock.patch.object(Survey, "read", side_effect=AssertionError):
        assert not written(mask({}))


def test_a_copy_keeps_its_masks_when_its_people_are_overwritten_and_the_surveys_lost(project):
    project.run(FILES)
    shutil.rmtree(project.root / ".catalog" / "surveys")
    assert written(project.run({"people.csv": table(crowd(30, skip=100))})) == {"people.csv"}
    project.run({"trips.csv": FILES["trips.csv"] + "99,trips/none.pdf\n"})
    assert not places_holding(SURNAME, project.root / "masked")


def test_a_damaged_survey_is_taken_again(project):
    project.run({"people.csv": FILES["people.csv"]})
    [survey] = (path for path in (project.root / ".catalog" / "surveys").rglob("*") if path.is_file())
    survey.write_bytes(survey.read_bytes()[:40] + b"?" + survey.read_bytes()[41:])
    assert written(project.run({"trips.csv": FILES["trips.csv"]})) == {"trips.csv"}
    assert not places_holding(SURNAME, project.root / "masked")


def test_a_review_between_the_survey_and_a_batch_is_made_good_by_the_next_run(project):
    codes = [f"zq-{n * 7919}-wv" for n in range(1, 20)]
    project.crawl(
        {"a.csv": table({"z": code} for code in codes), "b.csv": table({"x": f"to {c}"} for c in codes)}
    )

    def review_first(batches):
        assert project.command("review", "set", "a", "z", "--pii").code == 0
        return [mask_batch(project.platform, batch, Progress()) for batch in batches]

    mask_platform(project.platform, "test", Progress(), review_first)
    project.run()
    assert not places_holding(codes[3], project.root / "masked")


def test_a_key_past_the_sample_that_is_a_known_value_is_no_field(project):
    project.configure({"sample_rows": 100})
    project.run(
        {"people.csv": FILES["people.csv"], "a.jsonl": lines([{"k": 2}] * 60_000 + [{"k": 2, SURNAME: 3}])}
    )
    assert not places_holding(SURNAME, project.root / "masked", project.root / ".catalog")


def test_a_dataset_that_has_left_shows_no_text_that_may_become_known(project):
    project.run({name: FILES[name] for name in ("trips.csv", "rooms.csv")})
    (project.input / "trips.csv").unlink()
    project.run({"people.csv": FILES["people.csv"]})
    assert not [p for p in PEOPLE if p["last_name"].lower() in "".join(project.stored())]


def test_a_second_mask_hides_the_name_that_only_the_survey_knows():
    people = table([PEOPLE[0]] * 21_000 + PEOPLE[1:])
    mask({"people.csv": people, f"bill_{SURNAME}.csv": "day,sum\n1,2\n"})
    assert SURNAME not in json.dumps(mask({}))


def test_batches_that_travel_to_workers_give_the_same_copies(project, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", "k" * 32)
    project.configure(execution={"batch_files": 1})
    project.crawl(FILES)

    def elsewhere(batches):
        sent = pickle.loads(pickle.dumps(batches))
        return [mask_batch(project.platform, batch, Progress()) for batch in reversed(sent)]

    mask_platform(project.platform, "test", Progress(), elsewhere)
    whole = Project(tmp_path / "whole", capsys)
    whole.run(FILES)
    assert contents(project) == contents(whole)


def test_no_temporary_file_holds_a_known_value_at_any_step(tmp_path, monkeypatch):
    scratch, seen = tmp_path / "scratch", set()
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    class Watcher(Progress):
        def advance(self, steps=0, records=0):
            seen.update(path for path in scratch.rglob("*") if path.is_file())
            assert not places_holding(SURNAME, scratch, "out")

    assert not mask(FILES, progress=Watcher())["problems"]
    assert seen
    assert not list(scratch.iterdir())
