"""A lake table that cannot be read is refused whole, and plain folders of Parquet are not."""

import io
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import catalog_pipeline
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, mask, run_command, scan, write

UUID = "5f0c2a1e-77b3-4c1d-9a40-0d6e8b1f3c52"
pq.write_table(pa.table({"email": ["ivo@example.org", "una@example.org"]}), buffer := io.BytesIO())
PARQUET = buffer.getvalue()
PARTS = ["data/day=1/part-0.parquet", "data/day=2/part-0.parquet"]
DELTA_LOG = "_delta_log/00000000000000000000.json"
MANIFEST = f"metadata/{UUID}-m0.avro"
MARKS = {
    DELTA_LOG: "Delta",
    ".hoodie/hoodie.properties": "Hudi",
    f"metadata/00001-{UUID}.metadata.json": "Iceberg",
    f"metadata/00001-{UUID}.gz.metadata.json": "Iceberg",
    MANIFEST: "Iceberg",
    "metadata/version-hint.text": "Iceberg",
    f"metadata/snap-8301-0-{UUID}.avro": "Iceberg",
    f"manifest/manifest-list-{UUID}-0": "Paimon",
}


def table(mark, folder="people"):
    return {f"{folder}/{mark}": b"{}"} | {f"{folder}/{part}": PARQUET for part in PARTS}


def refused(report):
    return [(problem["file"], problem["message"].split()[0]) for problem in report["problems"]]


@pytest.mark.parametrize("mark", MARKS)
def test_a_table_is_one_problem_and_its_neighbour_is_copied(mark):
    report = mask(table(mark, "lake/people") | {"lake/people_list.csv": PEOPLE})
    assert refused(report) == [("lake/people", MARKS[mark])]
    assert copies("out") == ["lake/people_list.csv"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("inside", ["", "data", "data/day=1", PARTS[0]])
def test_no_part_of_a_table_is_read(mark, inside):
    report = catalog_pipeline.scan(write("in", table(mark)) / "people" / inside)
    assert (refused(report), report["datasets"]) == ([(".", MARKS[mark])], [])


@pytest.mark.parametrize("mark", [DELTA_LOG, MANIFEST])
def test_the_metadata_alone_is_not_read(mark):
    version = "metadata/v1.metadata.json" if mark == MANIFEST else mark
    file = write("in", table(mark) | table(version)) / "people" / version
    for path in (file, file.parent):
        assert refused(catalog_pipeline.scan(path)) == [(".", MARKS[mark])]


def test_a_table_with_two_kinds_of_metadata_fails_once(capsys, key):
    write("in", table(DELTA_LOG) | table(MANIFEST) | table(DELTA_LOG, "people/old"))
    result = run_command(capsys, "mask", "in", "--out", "out", "--json")
    assert (result.code, refused(result.json), copies("out")) == (1, [("people", "Delta")], [])


def test_plain_folders_are_read():
    markers = ["_SUCCESS", "_metadata", "_common_metadata", "_spark_metadata/0"]
    notes = ["metadata/columns.json", "metadata/2026.metadata.json", "v1.metadata.json", "snapshot/day.json"]
    notes += [f"metadata/{name}.metadata.json" for name in ("v1", "10001", "00001-scan", UUID)]
    notes += ["snapshot/snapshot-20260301/day.json", "schema/schema-1/columns.json"]
    files = dict.fromkeys(PARTS, PARQUET) | dict.fromkeys(notes, '{"rows": 2}')
    assert mask(files | dict.fromkeys(markers, b""))["problems"] == []
    assert copies("out") == sorted(files)
    assert scan({})["problems"] == catalog_pipeline.scan("in/data")["problems"] == []


@pytest.mark.parametrize(
    ("source", "problems"),
    [
        ({"include": ["*.parquet", "*.csv"]}, [("people", "Iceberg")]),
        ({"exclude": ["**/metadata/**"]}, [("people", "Iceberg")]),
        ({"exclude": ["people/**"]}, []),
    ],
)
def test_patterns_can_leave_a_table_out_but_not_disguise_it(project, source, problems):
    project.configure(source)
    assert refused(project.crawl(table(MANIFEST) | {"list.csv": PEOPLE})) == problems
    assert refused(project.mask()) == problems
    assert copies(project.masked) == ["list.csv"]


@pytest.mark.parametrize(("path", "folder"), [("in", "people"), ("in/people/data", ".")])
def test_a_folder_that_becomes_a_table_loses_its_copies(project, path, folder):
    project.configure({"path": path})
    project.run({f"people/{part}": PARQUET for part in PARTS})
    assert len(copies(project.masked)) == 2

    assert refused(project.crawl({f"people/{DELTA_LOG}": "{}"})) == [(folder, "Delta")]
    assert refused(project.mask()) == [(folder, "Delta")]
    assert copies(project.masked) == []

    shutil.rmtree(project.input / "people/_delta_log")
    assert project.run()["problems"] == []
    assert len(copies(project.masked)) == 2


def test_a_table_in_a_store(bucket):
    bucket.use_environment()
    bucket.write(table(DELTA_LOG, "in/a") | table(MANIFEST, "in/b"))
    bucket.write({"in/plain/part-0.parquet": PARQUET, "in/schema": b"a file"})
    for path, problems in {
        "in/a": [(".", "Delta")],
        "in/b/data": [(".", "Iceberg")],
        f"in/a/{PARTS[0]}": [(".", "Delta")],
        "in/plain": [],
    }.items():
        assert refused(catalog_pipeline.mask(f"{bucket.url}/{path}", "out", key=KEY)) == problems
    assert copies("out") == ["part-0.parquet"]


def test_a_table_in_a_web_servers_index(serve):
    write("www", table(DELTA_LOG, "in/people"))
    assert refused(catalog_pipeline.scan(f"{serve(folder='www').url}/in/")) == [("people", "Delta")]
