"""Sources and targets on each store."""

import gzip
import json
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.volumes import objects
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, mask, run_command

ODD_NAMES = ["a b/März #1.csv", "what? 100%.csv", "p%20q+r.csv", "[ab]*{c}.csv", "dt=2026-03-01/x&y.csv"]


def mask_remotely(path, out, **options):
    return catalog_pipeline.mask(path, out, **{"key": KEY, **options})


def written(report):
    return sum(copy["written"] for copy in report["copies"])


def test_copies_are_those_of_local_files_and_only_changes_are_copied_again(bucket, key, capsys):
    files = dict.fromkeys(ODD_NAMES, PEOPLE) | {"packed.csv.gz": gzip.compress(PEOPLE.encode())}
    bucket.use_environment()
    bucket.write(
        {f"in/{name}": text for name, text in (files | {"_SUCCESS": "", ".hidden/a.csv": ""}).items()}
    )
    bucket.write({"input.csv": PEOPLE, "in2/other.csv": PEOPLE})
    local = mask(files)

    result = run_command(capsys, "mask", f"{bucket.url}/in", "--out", f"{bucket.url}/out/", "--json")
    assert (result.code, result.json) == (0, local)
    assert bucket.copies("out") == copies("out") == sorted(files)
    for name in files:
        assert bucket.read(f"out/{name}") == Path("out", name).read_bytes()

    bucket.write({f"in/{ODD_NAMES[0]}": PEOPLE + "3,eva@example.org,free\n", f"out/{ODD_NAMES[1]}": "edited"})
    assert written(mask_remotely(f"{bucket.url}/in", f"{bucket.url}/out")) == 2
    assert bucket.read(f"out/{ODD_NAMES[1]}") == Path("out", ODD_NAMES[1]).read_bytes()


def test_a_workspace_masks_withdraws_and_rotates(bucket, project, key, monkeypatch):
    bucket.write({"in/eu/people.csv": PEOPLE})
    project.configure(
        {"path": f"{bucket.url}/in", "storage": bucket.storage()},
        masking={"targets": {"test": {"path": f"{bucket.url}/in/safe", "storage": bucket.storage()}}},
    )
    assert written(project.run()) == 1
    again = project.run()
    assert (written(again), again["copies"][0]["files"]) == (0, ["partners/eu/people.csv"])

    assert project.command("review", "set", "people", "plan", "--pii").code == 0
    assert bucket.copies("in/safe") == []
    project.mask()
    assert b"free" not in bucket.read("in/safe/partners/eu/people.csv")

    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY[::-1])
    with pytest.raises(ConfigError, match="keys rotate"):
        project.mask()
    assert project.command("keys", "rotate", "test").code == 0
    assert sorted(bucket.names()) == ["in/eu/people.csv", "in/safe/_receipts/target.json"]
    assert (
        json.loads(bucket.read("in/safe/_receipts/target.json"))["key_id"]
        in project.command("keys", "list").out
    )


def test_an_unchanged_run_asks_nothing_about_single_copies(s3, project):
    s3.write({f"in/people_{number}.csv": PEOPLE for number in range(5)})
    project.configure(
        {"path": f"{s3.url}/in", "storage": s3.storage()},
        masking={"targets": {"test": {"path": f"{s3.url}/out", "storage": s3.storage()}}},
    )
    project.run()
    s3.relay.mend()
    assert written(project.mask()) == 0
    assert s3.relay.requests.count(b".receipt.json HTTP") == 5
    assert b".csv HTTP" not in s3.relay.requests


def test_a_file_that_is_sent_again_unchanged_is_not_downloaded(azure):
    azure.use_environment()
    for expected in (1, 0):
        azure.write({"in/people.csv": PEOPLE})
        azure.relay.mend()
        assert written(mask_remotely(f"{azure.url}/in", "out")) == expected
        assert (
            azure.relay.requests.count(f"GET /tester/{azure.name}/in/people.csv".encode()) == 1
        )  # its sample


def test_a_stranger_s_file_and_the_source_are_never_overwritten(s3):
    s3.use_environment()
    s3.write({"in/people.csv": PEOPLE, "out/people.csv": "theirs", "in/in/people.csv": PEOPLE})
    assert "no receipt" in mask_remotely(f"{s3.url}/in/people.csv", f"{s3.url}/out")["problems"][0]["message"]
    assert "would land in the source" in mask_remotely(f"{s3.url}/in", s3.url)["problems"][0]["message"]
    with pytest.raises(ConfigError, match="a folder of their own"):
        mask_remotely(f"{s3.url}/in", f"s3a://{s3.name}/in/")
    assert (s3.read("out/people.csv"), s3.read("in/people.csv")) == (b"theirs", PEOPLE.encode())


@pytest.mark.parametrize("store", ["s3", "azure"])
def test_a_listing_has_all_pages_and_no_markers(store, request, monkeypatch):
    bucket = request.getfixturevalue(store)
    bucket.use_environment()
    monkeypatch.setattr(objects, "PAGE_OBJECTS", 3)
    names = [f"day/{number}.csv" for number in range(8)]
    markers = ["in/", "in/empty/", "in/day_$folder$", "in/old/_receipts/target.json", "in/old/copy.csv"]
    bucket.write(dict.fromkeys([*markers, *(f"in/{name}" for name in names)], ""))
    location = Location(f"{bucket.url}/in")
    assert ([file.path for file in location.list()[0]], location.list()[1]) == (names, [])

    bucket.write({"in/day/0.csv": "new"})
    assert location.list()[0][0].size == 3
    assert location.list()[0][0].stamp == location.info("day/0.csv").stamp


def test_an_object_s_name_leads_to_no_other_place(azure):
    azure.use_environment()
    azure.write({"in/a//b.csv": PEOPLE, "in/day": "", "in/day/people.csv": PEOPLE})
    azure.client.upload_blob("in/folder", b"", metadata={"hdi_isfolder": "true"})
    report = mask_remotely(f"{azure.url}/in", "out")
    assert copies("out") == ["day/people.csv"]
    assert [problem["message"] for problem in report["problems"]] == ["names that hold // are not read"]
