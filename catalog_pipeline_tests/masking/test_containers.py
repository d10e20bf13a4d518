"""The life of a container's datasets and of its one copy."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

import catalog_pipeline
from catalog_pipeline.masking.batches import plan_masking
from catalog_pipeline.sources.files.layout import place_in
from catalog_pipeline_tests.formats.archives import notes, tarred, unpacked, zipped
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, mask, places_holding
from catalog_pipeline_tests.web.console import parsed, sign_in, words
from catalog_pipeline_tests.web.serving import serving

STOCK = "item,count\nbolt,4\n"
BATCH = zipped({"people.csv": PEOPLE, "stock.csv": STOCK})


def written(report):
    return sum(copy["written"] for copy in report["copies"])


@pytest.mark.parametrize(
    ("containers", "name", "is_file", "expected"),
    [
        (["orders_2026-03-01.xlsx"], "Sheet1", False, ("orders", "Sheet1")),
        (["orders_2026-03-01.xlsx"], "orders_2026-03-01", False, ("orders", "orders")),
        (["eu/2026/shop.sql.gz"], "public/sales_2023", False, ("eu.shop.public", "sales_2023")),
        (["batch_7.zip", "shop.db"], "address2", False, ("shop", "address2")),
        (["crm_0301.zip"], "crm_0301/data/people_0301.csv", True, ("crm", "people")),
        (["people_0301.csv.zip"], "part-0001.csv", True, ("people", "people")),
        (["crm.tar.gz"], "people/dt=2026-03-01/0.csv", True, ("crm", "people")),
    ],
)
def test_a_container_names_the_schema_of_its_members(containers, name, is_file, expected):
    assert place_in(containers, name, is_file, "auto", "in") == expected


def test_only_a_changed_container_is_opened_and_its_members_stay_in_one_batch(project):
    project.configure(execution={"batch_files": 1})
    project.crawl({"crm_1.zip": BATCH, "crm_2.zip": BATCH})
    assert [len(batch.files) for batch in plan_masking(project.platform, "test").batches] == [2, 2]
    assert written(project.mask()) == 4
    assert project.datasets()["people"].files == ["crm_1.zip/people.csv", "crm_2.zip/people.csv"]

    with mock.patch("catalog_pipeline.sources.files.location.Location.open") as opened:
        again = project.run()
        assert [part.path for part in project.platform.connect().finished_parts()] == [
            "crm_1.zip",
            "crm_2.zip",
        ]
    assert (opened.call_count, written(again), again["problems"]) == (0, 0, [])
    assert again["copies"][0]["files"] == ["partners/crm_1.zip", "partners/crm_2.zip"]

    assert written(project.run({"crm_1.zip": BATCH, "crm_2.zip": zipped({"stock.csv": STOCK})})) == 1
    assert list(unpacked(project.masked / "crm_2.zip")) == ["stock.csv"]


def test_a_review_of_one_member_withdraws_the_whole_copy_even_an_orphan(project):
    project.run({"crm_1.zip": BATCH, "crm_2.zip": BATCH})
    (project.input / "crm_1.zip").unlink()
    assert [each["file"] for each in project.run()["orphans"]] == ["partners/crm_1.zip"]
    assert project.command("review", "set", "stock", "item", "--pii").code == 0
    assert copies(project.masked) == []
    assert written(project.mask()) == 2
    assert b"bolt" not in unpacked(project.masked / "crm_2.zip")["stock.csv"]


def test_a_broken_container_is_one_problem_and_keeps_its_datasets(project):
    project.run({"crm.zip": BATCH, "other.csv": STOCK})
    report = project.run({"crm.zip": BATCH[:-30]})
    assert list(notes(report, "problems")) == ["crm.zip"]
    assert (sorted(project.datasets()), copies(project.masked)) == (
        ["other", "people", "stock"],
        ["other.csv"],
    )


def test_a_renamed_container_takes_its_copy_along_and_a_gone_one_is_pruned():
    mask({"crm.zip": BATCH, "stock.csv": STOCK})
    Path("in/crm.zip").rename("in/shop.zip")
    assert (mask({})["orphans"], copies("out")) == ([], ["shop.zip", "stock.csv"])
    Path("in/shop.zip").unlink()
    assert (len(mask({}, prune=True)["pruned"]), copies("out")) == (1, ["stock.csv"])


def test_a_member_that_breaks_past_the_sample_is_left_out_and_named_on_every_run(project):
    project.configure({"sample_rows": 100, "exclude": ["secret.csv"]})
    late = '{"id": 1}\n' * 200_000 + '{"id": '
    files = {"crm.zip": zipped({"stock.csv": STOCK, "late.jsonl": late, "secret.csv": STOCK})}
    for report, count in ((project.run(files), 1), (project.mask(), 0)):
        assert (list(notes(report, "problems")), written(report)) == (["crm.zip/late.jsonl"], count)
    assert list(unpacked(project.masked / "crm.zip")) == ["stock.csv"]


def test_a_table_that_is_not_copied_fails_its_database_but_not_the_archive_around(project):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE stock (item TEXT); CREATE TABLE secret (item TEXT);")
    shop = Path("shop.db").read_bytes()
    project.run({"shop.db": shop, "crm.zip": zipped({"shop.db": shop, "people.csv": PEOPLE})})
    assert list(unpacked(project.masked / "crm.zip")) == ["shop.db", "people.csv"]

    project.configure({"exclude": ["**/shop.db/secret"]})
    problems = notes(project.run(), "problems")
    assert "needs all of its tables" in problems["shop.db"] == problems["crm.zip/shop.db"]
    assert (copies(project.masked), list(unpacked(project.masked / "crm.zip"))) == (
        ["crm.zip"],
        ["people.csv"],
    )


def test_people_in_the_names_of_containers_and_members_are_masked_and_hidden(project):
    people = "first_name,last_name\nUna,Quenzith\nIvo,Vodzell\n"
    members = {"Una Quenzith/stock.csv": STOCK, "eva@example.org.csv": STOCK, "Ivo Vodzell.png": "?"}
    report = project.run({"people.csv": people, "536-90-4399.tar": tarred(members)})
    [copy] = project.masked.glob("*.tar")
    assert len(unpacked(copy)) == 2
    for value in ("Quenzith", "Vodzell", "eva@", "536-90"):
        assert value not in json.dumps([report, project.stored()])
        assert places_holding(value, project.masked.parent) == []
    assert written(project.run()) == 0


def test_one_container_is_masked_from_a_store_to_a_store(s3):
    s3.use_environment()
    s3.write({"in/crm.tar.gz": tarred({"people.csv": PEOPLE, "stock.csv": STOCK}, "w:gz")})
    runs = [catalog_pipeline.mask(f"{s3.url}/in/crm.tar.gz", f"{s3.url}/out", key=KEY) for _ in range(2)]
    mask({"people.csv": PEOPLE})
    assert [*map(written, runs)] == [2, 0]
    assert unpacked(s3.read("out/crm.tar.gz"))["people.csv"] == Path("out/people.csv").read_bytes()


def test_the_console_finds_one_current_copy_of_several_members(project):
    proto = 'syntax = "proto3"; message Wire { string email = 1; }'
    wires = dict.fromkeys(["wire_1.pb", "wire_2.pb"], b"\x11\x0a\x0fivo@example.org")
    project.run({"crm.zip": zipped({"wire.proto": proto, **wires})})
    copy = unpacked(project.masked / "crm.zip")
    assert (copy.keys(), b"ivo@" in b"".join(copy.values())) == (wires.keys(), False)
    with serving(project) as server:
        page = words(parsed(sign_in(server, "steward").get("/dataset/lineage?id=partners/crm/wire.protobuf")))
    assert "1 masked test current" in page
