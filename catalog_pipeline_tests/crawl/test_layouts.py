import gzip
import threading
import time
from pathlib import Path

import pytest

import catalog_pipeline
from catalog_pipeline.sources.files.layout import partitions, place
from catalog_pipeline_tests.support import PEOPLE, fields, mask, scan


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("customers.csv", "main/customers"),
        ("März Liste.csv", "main/März Liste"),
        ("orders_2026-03-01.csv.gz", "main/orders"),
        ("orders-20260301T063000Z.json", "main/orders"),
        ("orders_01Mar2026 (2).csv", "main/orders"),
        ("2026-03-01_orders.csv", "main/orders"),
        ("orders_part_3.csv", "main/orders"),
        ("orders2.csv", "main/orders"),
        ("Patient.000.ndjson", "main/Patient"),
        ("b2b_sales.csv", "main/b2b_sales"),
        ("may.csv", "main/root"),
        ("2026-03-01.csv", "main/root"),
        ("2026/03/01/orders.csv", "main/orders"),
        ("dt=2026-03-01/a.csv", "main/root"),
        ("claims/dt=2026-03-01/anything.csv", "main/claims"),
        ("pay/p0.parquet", "main/pay"),
        ("pay/part-00000-1b2c3d4e-aaaa-4bbb-8ccc-0123456789ab-c000.snappy.parquet", "main/pay"),
        ("orders/jan.csv", "main/orders"),
        ("orders/orders_7.csv", "main/orders"),
        ("crm/customers.csv", "crm/customers"),
        ("sales/orders/east.csv", "sales/orders"),
        ("sales/orders/2026/03/east.csv", "sales/orders"),
        ("acme/sales/orders/1.csv", "acme.sales/orders"),
    ],
)
def test_the_default_layout(path, expected):
    assert "/".join(place(path, "auto", "root")) == expected


def test_siblings_are_one_dataset_whatever_their_case_packing_or_columns():
    report = scan(
        {
            "Orders_1.CSV": "id\n1\n",
            "orders_2.csv.gz": gzip.compress(b"id,total\n2,3.10\n"),
            "orders_3.jsonl": '{"id": 3}\n',
        }
    )
    table, lines = report["datasets"]
    assert (table["files"], table["rows"]) == (["Orders_1.CSV", "orders_2.csv.gz"], 2)
    assert fields(table)["total"]["metrics"]["nulls"] == 1
    assert lines["format"] == "jsonl"


def test_hive_partitions_are_one_dataset_with_a_partition_field():
    files = {"claims/dt=2026-03-01/a.csv": "amount\n10\n", "claims/dt=2026-03-02/b.csv": "amount\n30\n"}
    [claims] = scan(files)["datasets"]
    assert (claims["name"], claims["files"]) == ("claims", list(files))
    assert fields(claims)["amount"]["metrics"]["mean"] == 20
    assert (fields(claims)["dt"]["type"], fields(claims)["dt"]["properties"]["partition"]) == ("date", True)


def test_partition_values_are_decoded():
    assert partitions("t/unit=R%2FD/a.csv") == {"unit": "R/D"}
    [found] = scan({"t/unit=R%2FD/a.csv": "n\n1\n", "t/unit=__HIVE_DEFAULT_PARTITION__/b.csv": "n\n2\n"})[
        "datasets"
    ]
    assert (fields(found)["unit"]["metrics"]["values"], fields(found)["unit"]["metrics"]["nulls"]) == (
        {"R/D": 1},
        1,
    )


def test_markers_hidden_files_and_unfinished_uploads_are_ignored():
    noise = [
        "pay/_SUCCESS",
        ".DS_Store",
        "pay/.p0.csv.crc",
        "pay/_temporary/p1.csv",
        "pay/p2.csv.part",
        "~$a.csv",
    ]
    report = scan({"pay/p0.csv": PEOPLE, **dict.fromkeys(noise, "")})
    assert [dataset["files"] for dataset in report["datasets"]] == [["pay/p0.csv"]]
    assert report["problems"] == []


def test_a_template_with_globs(project):
    project.configure({"layout": "{schema}/{dataset}/**", "include": ["*.csv"], "exclude": ["**/old/**"]})
    names = ["eu/staff/x/y/a.csv", "eu/staff/b.csv", "eu/staff/old/c.csv", "eu/staff/notes.md", "loose.csv"]
    outcome = project.crawl(dict.fromkeys(names, PEOPLE))
    [staff] = project.datasets().values()
    assert (staff.id, staff.files) == ("partners/eu/staff.csv", ["eu/staff/b.csv", "eu/staff/x/y/a.csv"])
    assert [(note["file"], "layout" in note["message"]) for note in outcome["problems"]] == [
        ("loose.csv", True)
    ]


def test_a_suffix_can_be_given_a_format(project):
    project.configure({"suffixes": {"TXT": "csv"}})
    project.crawl({"people.txt": PEOPLE})
    assert project.field("people", "email").pii


def test_output_folders_are_never_crawled(project):
    project.configure({"path": "."})
    project.run({"people.csv": PEOPLE})
    outcome = project.crawl()
    assert (outcome["datasets"], outcome["problems"]) == (1, [])

    mask({"people.csv": PEOPLE}, out="in/safe")
    assert [dataset["files"] for dataset in scan({})["datasets"]] == [["people.csv"]]


def test_broken_and_unknown_files_are_reported_and_stop_nothing():
    broken = {
        "cut.json": '[{"email": "ivo@example.org"}, {"email": "un',
        "open.xml": "<a>\n<b>ivo@example.org</a>",
        "fake.parquet": "ivo@example.org",
        "fake.avro": "ivo@example.org",
        "packed.csv.gz": gzip.compress(PEOPLE.encode())[:-12],
        "empty.json": "\n",
        "slides.pptx": "PK",
    }
    report = mask({"people.csv": PEOPLE, **broken})
    assert [dataset["name"] for dataset in report["datasets"]] == ["people"]
    problems = {note["file"]: note["message"] for note in report["problems"]}
    assert problems.keys() == broken.keys()
    assert "unknown format" in problems["slides.pptx"]
    assert "gzip" in problems["packed.csv.gz"]
    assert not [message for message in problems.values() if "ivo" in message or "withheld" in message]
    assert sorted(path.name for path in Path("out").iterdir()) == ["_receipts", "people.csv"]


def test_a_file_that_is_being_written_is_waited_for():
    path = Path("people.csv")
    path.write_text("id\n")

    def append():
        for number in range(8):
            time.sleep(0.2)
            with path.open("a") as stream:
                stream.write(f"{number}\n")

    writer = threading.Thread(target=append)
    writer.start()
    [dataset] = catalog_pipeline.scan(path)["datasets"]
    writer.join()
    assert (dataset["files"], dataset["rows"]) == (["people.csv"], 8)


def test_links_to_files_are_read_and_others_reported():
    scan({"people.csv": PEOPLE})
    Path("in/staff.csv").symlink_to("people.csv")
    Path("in/loop").symlink_to(".")
    report = scan({})
    assert [dataset["name"] for dataset in report["datasets"]] == ["people", "staff"]
    assert [note["file"] for note in report["problems"]] == ["loop"]
