"""Nothing passes in the clear unexamined."""

import json
import random
from pathlib import Path

import pytest
from stdnum import luhn

import catalog_pipeline
from catalog_pipeline.formats.csv.encoding import Encoding
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, fields, mask, places_holding, rows, write

FILLER = 2000


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def small_sample(project):
    project.configure({"sample_rows": 100})
    return project


def test_a_key_that_first_appears_past_the_sample():
    last = {"n": 0, "x9": "ivo@example.org", "shade": "zinnober"}
    report = mask({"events.jsonl": lines([*({"n": n} for n in range(60_000)), last])})
    copied = json.loads(Path("out/events.jsonl").read_text().splitlines()[-1])
    assert ("@example." in copied["x9"], copied["x9"] != last["x9"], copied["shade"]) == (
        True,
        True,
        "REDACTED",
    )
    assert fields(report["datasets"][0])["x9"]["classification"] == "EMAIL"
    assert [note["message"].split(":")[0] for note in report["warnings"]] == ["shade"]


def test_a_column_that_first_holds_values_past_the_sample(small_sample):
    content = "n,a,b\n" + "1,,\n" * FILLER + "2,Una Brandl,2.50\n"
    small_sample.run({"events.csv": content})
    last = rows(small_sample.masked / "events.csv")[-1]
    assert ("Brandl" in last["a"], last["b"]) == (False, "2.50")
    assert small_sample.field("events", "a").pii
    assert small_sample.run()["copies"][0]["written"] == 0
    assert small_sample.field("events", "a").pii


def test_a_late_field_can_be_approved(small_sample):
    small_sample.run({"events.jsonl": lines([{"n": 1}] * FILLER + [{"shade": "zinnober"}])})
    assert not places_holding("zinnober", small_sample.masked, small_sample.root / ".catalog")
    small_sample.command("review", "approve", "events", "shade")
    small_sample.run()
    assert places_holding("zinnober", small_sample.masked)


def test_a_personal_key_past_the_sample_reaches_no_path(small_sample):
    outcome = small_sample.run(
        {"events.jsonl": lines([{"by": {"n": 1}}] * FILLER + [{"by": {"ivo@example.org": 1}}])}
    )
    assert copies(small_sample.masked) == ["events.jsonl"]
    assert not places_holding("ivo@", small_sample.root / "masked", small_sample.root / ".catalog")
    assert "ivo@" not in json.dumps(outcome)


@pytest.mark.parametrize(
    ("policy", "copied"), [("redact", ("0", "X")), ("trust", ("5", "matt")), ("hold", None)]
)
def test_new_fields_of_a_known_dataset(project, policy, copied):
    project.configure(masking={"new_fields": policy})
    project.run({"paints_1.csv": "id\n1\n"})
    outcome = project.run({"paints_2.csv": "id,litres,finish,email\n2,5,matt,ivo@example.org\n"})
    if copied:
        [row] = rows(project.masked / "paints_2.csv")
        assert (row["litres"], row["finish"], "@example." in row["email"]) == (*copied, True)
    else:
        assert copies(project.masked) == ["paints_1.csv"]
        assert "held until" in outcome["problems"][0]["message"]
    assert outcome["copies"][0]["redacted_new_fields"] == (["litres", "finish"] if policy == "redact" else [])

    project.command("review", "approve", "paints", "litres", "finish")
    project.mask()
    assert rows(project.masked / "paints_2.csv")[0]["litres"] == "5"
    assert not places_holding("ivo@", project.masked)


def test_a_file_that_arrives_after_the_crawl_is_examined_too(project):
    project.crawl({"visits_1.csv": "id\n1\n"})
    project.write({"visits_2.csv": "id,x9\n2,Una Brandl\n", "other.csv": PEOPLE})
    outcome = project.mask()
    assert copies(project.masked) == ["visits_1.csv", "visits_2.csv"]
    assert "not in the catalog" in outcome["problems"][0]["message"]
    assert not places_holding("Brandl", project.masked)


STRAYS = ["ivo@example.org", "4111 1111 1111 1111", "DE89370400440532013000", "536-90-4399"]


def test_strays_in_a_kept_field_are_masked_and_flagged(small_sample):
    content = "status\n" + "done\n" * FILLER + "".join(f"see {stray} today\n" for stray in STRAYS)
    outcome = small_sample.run({"jobs.csv": content})
    copy = [row["status"] for row in rows(small_sample.masked / "jobs.csv")]
    assert copy[:FILLER] == ["done"] * FILLER
    for stray, text in zip(STRAYS, copy[FILLER:], strict=True):
        assert (text[:4], text[-6:], stray in text) == ("see ", " today", False)
    assert outcome["copies"][0]["strays"] == {"status": 4}
    small_sample.crawl()
    assert small_sample.command("review", "list", "--json").json["fields"][0]["path"] == "status"

    small_sample.command("review", "set", "jobs", "status", "--mask", "keep")
    small_sample.mask()
    assert (small_sample.masked / "jobs.csv").read_text() == content


def test_ids_that_pass_a_checksum_by_chance_are_left_alone():
    draw = random.Random(1)
    ids = [str(draw.randrange(4 * 10**15, 5 * 10**15)) for _ in range(3000)]
    assert sum(map(luhn.is_valid, ids)) > 200
    content = "shipment_id,batch\n" + "".join(f"{number},536904399\n" for number in ids)
    mask({"shipments.csv": content})
    assert Path("out/shipments.csv").read_text() == content


def test_the_whole_column_decides_that_and_not_a_chunk():
    """The first chunks hold one valid card and nothing like it; the last shows a column of ids."""
    invalid = [
        number for number in map(str, range(4 * 10**15, 4 * 10**15 + 200)) if not luhn.is_valid(number)
    ]
    refs = ["4111111111111111", *["x"] * 100_000, *invalid]
    content = lines({"ref": ref} for ref in refs)
    mask({"refs.jsonl": content})
    assert Path("out/refs.jsonl").read_text() == content


def test_a_mask_that_changes_nothing_fails_the_file(project):
    project.write_module("lazy", "def same(values, field, key):\n    return values\n")
    project.configure(masking={"masks": {"EMAIL": {"method": "custom", "use": "lazy.same"}}})
    outcome = project.run({"people.csv": PEOPLE, "fees.csv": "fee\n1\n"})
    assert outcome["problems"] == [
        {"file": "people.csv", "message": "2 of 2 values of email equal their masks"}
    ]
    assert copies(project.masked) == ["fees.csv"]


def test_a_failure_halfway_leaves_nothing(small_sample):
    good = lines({"email": f"p{n}@example.org"} for n in range(50_000))
    outcome = small_sample.run({"people.jsonl": good + '{"email": "ivo@exa'})
    assert "line 50001" in outcome["problems"][0]["message"].replace(",", "")
    assert [path.name for path in (small_sample.root / "masked").rglob("*.json*")] == ["target.json"]
    assert not list((small_sample.root / "masked").glob("_receipts/.staging/*"))


def test_a_personal_value_in_a_path_is_reported_and_kept_out(project):
    files = [
        "ivo@example.org.csv",
        "mail/to=una%40example.org/a.csv",
        "staff/last_name=Brandl/a.csv",
        "eve@example.org",
    ]
    crawl = project.crawl(dict.fromkeys(files, "n\n1\n"))
    outcome = project.mask()
    assert len(copies(project.masked)) == 3
    assert [note["file"] for note in crawl["warnings"]] == [
        ".",  # the count of the files of other kinds
        "<EMAIL>.csv",
        "mail/to=<EMAIL>/a.csv",
        "staff/last_name=<LAST_NAME>/a.csv",
    ]
    for planted in ("ivo@", "una%40", "una@", "Brandl", "eve@"):
        assert not places_holding(planted, project.root / "masked", project.root / ".catalog")
        assert planted not in json.dumps([crawl, outcome])


def test_sources_are_never_written_to():
    write("in", {"people.csv": PEOPLE, "in/people.csv": PEOPLE})
    for path in ("in", "in/people.csv"):
        with pytest.raises(ConfigError, match="folder of their own"):
            catalog_pipeline.mask(path, "in", key=KEY)
    [problem] = catalog_pipeline.mask("in", ".", key=KEY)["problems"]
    assert (problem["file"], "never written to" in problem["message"]) == ("in/people.csv", True)
    assert Path("in/people.csv").read_text() == PEOPLE


def test_a_file_that_is_not_ours_is_not_overwritten():
    write("out", {"people.csv": "precious"})
    assert "not overwritten" in mask({"people.csv": PEOPLE})["problems"][0]["message"]
    assert Path("out/people.csv").read_text() == "precious"


NAMES = [
    f"{first} {last}" for first in ("Una", "Peter", "Maria", "John") for last in ("Brandl", "Smith", "Garcia")
]


def codes(count):
    return "ref\n" + "".join(f"R{n}\n" for n in range(count))


def test_one_files_names_are_not_lost_among_the_others():
    mask({**{f"t_{n}.csv": codes(200) for n in range(3)}, "t_9.csv": "\n".join(["ref", *NAMES])})
    assert not places_holding("Brandl", "out")


@pytest.mark.parametrize("first", ["ref\nUna Brandl\n", 'ref\n"{""last_name"": ""Brandl""}"\n'])
def test_later_files_do_not_unmask_an_earlier_one(project, first):
    project.run({"t_1.csv": first})
    for files in ({"t_2.csv": codes(200)}, {}):
        project.run(files)
        assert copies(project.masked) == ["t_1.csv", "t_2.csv"]
        assert not places_holding("Brandl", project.masked, project.root / ".catalog")


@pytest.mark.parametrize("by_command", [True, False])
def test_releasing_a_record_does_not_release_what_it_gains(project, by_command):
    project.crawl({"r_1.jsonl": lines([{"meta": {"phone": "+44 20 7946 0010"}}])})
    if by_command:
        project.command("review", "set", "r", "meta", "--no-pii")
    else:
        project.configure({"datasets": {"r": {"fields": {"meta": {"pii": False}}}}})
    project.run({"r_2.jsonl": lines([{"meta": {"email": "ivo@example.org"}}])})
    assert places_holding("7946 0010", project.masked)
    assert not places_holding("ivo@", project.masked, project.root / ".catalog")


def test_a_reference_to_a_masked_key_is_masked_and_still_joins(project):
    project.crawl({"customers.csv": "id\n70001\n70002\n", "orders.csv": "customer_id\n70002\n70002\n70001\n"})
    project.command("review", "set", "customers", "id", "--pii")
    project.run()
    first, second = (row["id"] for row in rows(project.masked / "customers.csv"))
    assert [row["customer_id"] for row in rows(project.masked / "orders.csv")] == [second, second, first]
    assert first != "70001"
    project.command("review", "clear", "customers", "id")
    assert not project.field("orders", "customer_id").pii


def test_personal_ids_are_found_again_under_another_name():
    ids = "\n".join(f"X{7_000_000 + 137 * n}" for n in range(20))
    mask({"people.csv": f"passport_number\n{ids}", "loans.csv": f"x9\n{ids}"})
    assert not places_holding("X7000137", "out")


def test_a_one_off_mask_in_a_workspace_redacts_what_awaits_approval(project):
    project.crawl({"paints_1.csv": "id\n1\n"})
    project.crawl({"paints_2.csv": "id,shade\n2,zinnober\n"})
    catalog_pipeline.mask(project.input, "out", key=KEY, config=project.file)
    assert rows("out/paints_2.csv") == [{"id": "2", "shade": "REDACTED"}]


def test_a_file_that_breaks_takes_its_older_copy_with_it():
    mask({"people.json": '[{"id": 1}]'})
    mask({"people.json": '[{"id": '})
    assert copies("out") == []


def test_a_mistyped_field_of_a_target_is_reported(project):
    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"people": {"Plan": "redact"}}}}}
    )
    [warning] = project.run({"people.csv": PEOPLE})["warnings"]
    assert warning["message"] == "target test: people has no field Plan"


@pytest.mark.parametrize("start", ["id,size\n", 'A 5" title\n\nid,size\n'])
def test_a_copy_that_lost_a_record_is_not_published(monkeypatch, start):
    monkeypatch.setattr(Encoding, "encode", lambda _, text: bytes(text).replace(b'2,"b\nc"\n', b""))
    [problem] = mask({"parts.csv": start + '1,"a"\n2,"b\nc"\n3,d\n'})["problems"]
    assert (problem["message"], copies("out")) == ("3 records were masked, but the copy has 2", [])
