"""Keys, targets, receipts and staleness."""

import io
import json
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lxml import etree

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, mask, places_holding, rows, run_process

OTHER_KEY = KEY.upper()
CALLS = "id,phone\n1,+44 20 7946 0010\n"


def written(outcome):
    return {copy["dataset"].rpartition("/")[2]: copy["written"] for copy in outcome["copies"]}


def test_another_key_differs_the_same_key_repeats_and_no_key_refuses(monkeypatch):
    for out, key in (("a", KEY), ("b", OTHER_KEY)):
        mask({"people.csv": PEOPLE}, out, key=key)
    refused = run_process("mask", "in", "--out", "c")
    assert (refused.returncode, Path("c").exists()) == (2, False)
    assert "CATALOG_PIPELINE_MASK_KEY" in refused.stderr
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)
    assert run_process("mask", "in", "--out", "c").returncode == 0
    first, second, third = (Path(out, "people.csv").read_bytes() for out in "abc")
    assert first == third != second


def test_a_value_joins_across_formats_spellings_and_types():
    avro, parquet = io.BytesIO(), io.BytesIO()
    record = {"email": "ivo@example.org", "ssn": 536904399}
    schema = [{"name": "email", "type": "string"}, {"name": "ssn", "type": "long"}]
    fastavro.writer(avro, {"type": "record", "name": "P", "fields": schema}, [record])
    pq.write_table(pa.Table.from_pylist([record]), parquet)
    mask(
        {
            "p.csv": "Mail,national_id\nIVO@Example.org,536-90-4399\n",
            "p.json": json.dumps([record]),
            "p.xml": "<p><email>ivo@example.org</email><ssn>536 90 4399</ssn></p>",
            "p.avro": avro.getvalue(),
            "p.parquet": parquet.getvalue(),
        }
    )
    found = [
        rows("out/p.csv")[0].values(),
        json.loads(Path("out/p.json").read_text())[0].values(),
        [child.text for child in etree.parse("out/p.xml").getroot()],
        next(fastavro.reader(io.BytesIO(Path("out/p.avro").read_bytes()))).values(),
        pq.read_table("out/p.parquet").to_pylist()[0].values(),
    ]
    [(email, ssn)] = {(email.lower(), "".join(filter(str.isdigit, str(ssn)))) for email, ssn in found}
    assert (email != record["email"], ssn != str(record["ssn"])) == (True, True)


def test_a_unique_column_stays_unique(project):
    project.configure({"datasets": {"members": {"fields": {"no": {"pii": True}}}}})
    project.run({"members.csv": "no\n" + "".join(f"{n}\n" for n in range(10_000, 15_000))})
    assert len({row["no"] for row in rows(project.masked / "members.csv")}) == 5000


def test_another_key_is_refused_until_the_user_rotates(project, monkeypatch):
    old = project.run({"people.csv": PEOPLE, "calls.csv": CALLS})["key_id"]
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", OTHER_KEY)
    with pytest.raises(ConfigError, match=f"made with key {old}"):
        project.mask()
    assert project.command("run").code == 2
    assert old in project.command("keys", "list").out
    assert project.command("keys", "rotate", "test").code == 0
    assert copies(project.masked) == []
    assert written(project.mask()) == {"calls.csv": 1, "people.csv": 1}
    assert not places_holding(OTHER_KEY, project.root)


def test_a_one_off_mask_rotates_on_request():
    mask({"people.csv": PEOPLE})
    with pytest.raises(ConfigError, match="--rotate"):
        mask({}, key=OTHER_KEY)
    assert written(mask({}, key=OTHER_KEY, rotate=True)) == {"people.csv": 1}


def test_each_target_has_its_own_key_and_policy(project, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", OTHER_KEY)
    vendor = {"path": "vendor", "key": "${VENDOR_KEY}", "fields": {"people": {"plan": "redact"}}}
    audit = {"path": "audit", "masks": {"EMAIL": "redact"}}
    project.configure(masking={"targets": {"test": {"path": "masked"}, "vendor": vendor, "audit": audit}})
    project.run({"people.csv": PEOPLE})
    project.mask("vendor")
    project.mask("audit")
    ours, theirs, auditors = (
        rows(project.root / f"{name}/partners/people.csv")[0] for name in ("masked", "vendor", "audit")
    )
    assert ours["email"] != theirs["email"]
    assert (ours["plan"], theirs["plan"], auditors["email"]) == ("free", "X", "REDACTED")


def test_the_receipt(project):
    key_id = project.run({"people.csv": PEOPLE})["key_id"]
    receipt = json.loads((project.root / "masked/_receipts/partners/people.csv.receipt.json").read_text())
    assert (receipt["key_id"], receipt["catalog_version"], receipt["records"]) == (key_id, 1, 2)
    assert (len(receipt["input_fingerprint"]), receipt["policy"]["locale"]) == (32, "en_US")
    assert (receipt["fields"]["email"]["treatment"]["mask"], receipt["fields"]["email"]["values"]) == (
        "default",
        2,
    )


def test_only_what_is_new_changed_or_stale_is_masked(project):
    project.run({"people.csv": PEOPLE, "calls_1.csv": CALLS})
    assert written(project.run()) == {"calls.csv": 0, "people.csv": 0}
    assert written(project.run({"people.csv": PEOPLE, "calls_2.csv": CALLS})) == {
        "calls.csv": 1,
        "people.csv": 0,
    }
    assert written(project.run({"people.csv": PEOPLE.replace("free", "paid")})) == {
        "calls.csv": 0,
        "people.csv": 1,
    }
    assert rows(project.masked / "people.csv")[0]["plan"] == "paid"

    project.configure(masking={"masks": {"PHONE": "partial"}})
    assert written(project.mask()) == {"calls.csv": 2, "people.csv": 0}
    project.command("review", "set", "people", "plan", "--description", "What is paid for")
    assert written(project.mask()) == {"calls.csv": 0, "people.csv": 0}
    (project.masked / "people.csv").unlink()
    assert written(project.mask()) == {"calls.csv": 0, "people.csv": 1}


def test_a_preview_writes_nothing(project):
    project.crawl({"people.csv": PEOPLE})
    for arguments in (["preview"], ["mask", project.input, "--preview"]):
        [plan] = project.command(*arguments, "--json").json["plans"]
        assert [(field["path"], field["action"]) for field in plan["fields"]] == [
            ("id", "check"),
            ("email", "mask"),
            ("plan", "check"),
        ]
    assert not (project.root / "masked").exists()


def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(project):
    meddling = f"""
        def append(values, field, key):
            with open({str(project.input / "people.csv")!r}, "a") as stream:
                stream.write("\\n")
            return ["x"] * len(values)
    """
    project.write_module("meddling", meddling)
    project.configure(masking={"masks": {"EMAIL": {"method": "custom", "use": "meddling.append"}}})
    [problem] = project.run({"people.csv": PEOPLE})["problems"]
    assert (problem["transient"], copies(project.masked)) == (True, [])
