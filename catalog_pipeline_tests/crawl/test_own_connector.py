"""A connector of the user's is one module, and its source is crawled and masked like any other."""

import json
import sqlite3
from contextlib import closing

import pytest

import catalog_pipeline
from catalog_pipeline_tests.support import copies, places_holding, rows

pytestmark = pytest.mark.usefixtures("key")

TABLES = """
    import csv, hashlib, io, sqlite3
    from contextlib import closing

    from catalog_pipeline import Connector, Part

    class Tables(Connector):
        parts_name = "tables"

        def list_parts(self):
            for table in self.query("select name from sqlite_master"):
                content = repr(self.query(f"select * from {table['name']}"))
                yield Part(table["name"] + ".csv", stamp=hashlib.sha256(content.encode()).hexdigest())

        def list_datasets(self):
            return {part.removesuffix(".csv"): [part] for part in self.parts()}

        def read(self, dataset, part, limit):
            return self.query(f"select * from {dataset.name}")

        def write_copy(self, dataset, part, mask, out):
            records, text = mask(self.read(dataset, part, None)), io.StringIO()
            csv.writer(text).writerows([records[0].keys(), *(each.values() for each in records)])
            out.write(text.getvalue().encode())
            return count_rows

        def query(self, sql):
            with closing(sqlite3.connect(f"file:{self.options['file']}?mode=ro", uri=True)) as database:
                database.row_factory = sqlite3.Row
                return [dict(row) for row in database.execute(sql)]

    def count_rows(open_copy):
        with open_copy() as stream:
            return len(list(csv.DictReader(io.StringIO(stream.read().decode()))))
"""
SHOP = """
    create table people (id, email, plan);
    insert into people values (1, 'ivo@example.org', 'free'), (2, 'una@example.org', 'plus');
    create table fees (plan, fee);
    insert into fees values ('free', 0), ('plus', 9);
"""


def execute(project, script):
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript(script)


def set_up(project, code=TABLES, **keys):
    project.write_module("own", code)
    options = {"file": str(project.root / "shop.db")}
    project.configure({"path": "shop://main", "connector": "own.Tables", "options": options, **keys})
    execute(project, SHOP)


def test_its_source_is_cataloged_and_masked_by_a_run(project):
    set_up(project)
    report = project.command("run", "--json").json
    assert (report["failures"], report["problems"]) == ([], [])
    assert [each["id"] for each in report["datasets"]] == [
        "partners/main/fees.custom",
        "partners/main/people.custom",
    ]
    people = rows(project.masked / "people.csv")
    assert [(row["id"], row["plan"], "@" in row["email"]) for row in people] == [
        ("1", "free", True),
        ("2", "plus", True),
    ]
    assert rows(project.masked / "fees.csv") == [{"plan": "free", "fee": "0"}, {"plan": "plus", "fee": "9"}]
    assert not places_holding("ivo@example.org", project.masked, project.root / ".catalog")


def test_only_a_part_with_a_new_stamp_is_read_and_copied_again(project):
    set_up(project)
    project.run()
    execute(project, "insert into people values (3, 'eli@example.org', 'free')")
    crawl = project.crawl()
    assert (crawl["read"], crawl["unchanged"]) == (1, 1)
    assert [(each["written"], each["records"]) for each in project.mask()["copies"]] == [(0, 2), (1, 3)]


def test_parts_that_vanish_all_at_once_are_named_and_delete_nothing(project):
    set_up(project, exclude=["fees.*"])
    project.run()
    execute(project, "drop table people")
    [problem] = project.crawl()["problems"]
    project.mask()
    assert problem["message"].startswith("no tables where there were some")
    assert (list(project.datasets()), copies(project.masked)) == (["people"], ["people.csv"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mask(self.read(dataset, part, None))", "self.read(dataset, part, None)", "0 records were masked"),
        ("return count_rows", "return None", "write_copy must return a function that counts"),
        (
            "mask(self.read(dataset, part, None))",
            "(mask(all := self.read(dataset, part, None)) and all)",
            "holds the original values",
        ),
        ("def write_copy", "def unused", "cataloged but not copied"),
    ],
)
def test_nothing_is_published_without_a_sound_write_copy(project, old, new, message):
    set_up(project, TABLES.replace(old, new), exclude=["fees.*"])
    outcome = project.run()
    assert message in json.dumps(outcome["problems"] + outcome["warnings"])
    assert (project.field("people", "email").pii, copies(project.masked)) == (True, [])


@pytest.mark.parametrize(
    ("code", "keys", "message"),
    [
        (TABLES, {"connector": "own.Missing"}, "sources.partners: cannot load 'own.Missing'"),
        (TABLES, {"connector": "own.count_rows"}, "is not a subclass of catalog_pipeline.Connector"),
        (TABLES.replace("def read", "def fetch"), {}, "the connector 'own.Tables' does not define read"),
        (TABLES, {"flows": "own"}, "give 'connector' or 'flows', not both"),
    ],
    ids=["missing", "no class", "incomplete", "with flows"],
)
def test_a_wrong_connector_is_refused_at_load(project, code, keys, message):
    set_up(project, code, **keys)
    result = project.command("run")
    assert (result.code, message in result.err) == (2, True)


def test_scan_reads_files_beside_it_as_files(project):
    set_up(project, path=".")
    project.write({"a.csv": "n\n1\n"})
    report = catalog_pipeline.scan(project.input, config=project.file)
    assert [each["format"] for each in report["datasets"]] == ["csv"]
