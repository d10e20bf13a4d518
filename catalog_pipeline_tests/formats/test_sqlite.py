"""SQLite files. Python's own sqlite3 makes the originals and reads the copies."""

import gzip
import io
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.sqlite.tokens import tokens
from catalog_pipeline_tests.support import copies, fields, mask, places_holding

SURNAMES = ["Quenzith", "Vodzell", "Brandlow", "Okafrey", "Marshtide", "Kelvarro"]
PEOPLE = ", ".join(
    f"('{first}', '{last}', '{first.lower()}.{last.lower()}@post.test')"
    for first in ("Una", "Ivo")
    for last in SURNAMES
)
CUSTOMERS = """CREATE TABLE customers (
    id INTEGER PRIMARY KEY AUTOINCREMENT, first_name TEXT, last_name TEXT, email TEXT UNIQUE);"""
FILL = f"INSERT INTO customers (first_name, last_name, email) VALUES {PEOPLE};"
SCHEMA = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"


def database(script):
    """A file's bytes by their endings, as they are while it is open."""
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/a")) as connection:
        connection.executescript("PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF;" + script)
        return {path.name[1:]: path.read_bytes() for path in Path(folder).iterdir()}


def masked(script, name="shop.sqlite"):
    report = mask({name + ending: data for ending, data in database(script).items()})
    assert not report["problems"]
    assert not [name for name in SURNAMES if places_holding(name, "out") or name in str(report)]
    return report


def query(sql, file="out/shop.sqlite"):
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def is_same(sql):
    return query(sql) == query(sql, "in/shop.sqlite")


def test_the_copy_has_the_schema_and_keys_of_its_original_and_no_old_page():
    report = masked(f"""
        PRAGMA page_size = 1024; PRAGMA auto_vacuum = 2; PRAGMA user_version = 7; PRAGMA application_id = 9;
        {CUSTOMERS}
        CREATE UNIQUE INDEX by_name ON customers (lower(last_name), first_name);
        CREATE TABLE prizes (winner TEXT PRIMARY KEY REFERENCES customers (email), -- the email address
            size INT CHECK (size > 0) DEFAULT 1, shout TEXT AS (upper(winner)) STORED) STRICT, WITHOUT ROWID;
        CREATE TABLE "a/log ""x" (event TEXT);
        CREATE VIEW names AS SELECT last_name FROM customers WHERE first_name <> 'none';
        CREATE TRIGGER noted AFTER INSERT ON customers BEGIN INSERT INTO "a/log ""x" VALUES ('added'); END;
        {FILL}
        INSERT INTO prizes (winner) SELECT email FROM customers WHERE id < 3;
        DELETE FROM customers WHERE id = 12; DELETE FROM "a/log ""x" WHERE rowid % 2; ANALYZE;""")
    prizes = next(each for each in report["datasets"] if each["name"] == "prizes")
    assert fields(prizes)["winner"]["properties"]["references"]["field"] == "email"
    pragmas = (f"PRAGMA {name}" for name in ("page_size", "auto_vacuum", "user_version", "application_id"))
    rows = (
        'SELECT rowid, * FROM "a/log ""x"',
        "SELECT * FROM sqlite_sequence",
        "SELECT id FROM customers ORDER BY 1",
    )
    assert all(map(is_same, [SCHEMA, *pragmas, *rows, "PRAGMA integrity_check", "PRAGMA foreign_key_check"]))
    assert query("SELECT count(*) FROM prizes JOIN customers ON shout = upper(email)") == [(2,)]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16be"])
def test_each_value_keeps_its_storage_class(encoding):
    masked(f"""
        PRAGMA encoding = '{encoding}';
        CREATE TABLE things (size, weight, phone, note TEXT);
        INSERT INTO things VALUES (1, 2, 2025550143, 'a' || char(0) || 'b'), (1.0, 2.0, '202-555-0187', ''),
            ('1', 0.1 + 0.2, 2025550199.0, CAST(x'00e9' AS TEXT)), (x'31', 9e999, NULL, NULL),
            (9223372036854775807, NULL, '202-555-0111', 'é');""")
    sql = "SELECT quote(size), quote(weight), typeof(phone), typeof(note), hex(note) FROM things"
    assert query(sql) == query(sql, "in/shop.sqlite")
    assert is_same("PRAGMA encoding")
    assert not set(query("SELECT phone FROM things WHERE phone")) & set(
        query("SELECT phone FROM things", "in/shop.sqlite")
    )


def test_a_name_that_is_no_utf_8_is_masked():
    masked(
        f"{CUSTOMERS}{FILL} UPDATE customers SET last_name = CAST(x'4dfc6c6c7a6974' AS TEXT) WHERE id = 1;"
    )
    assert b"llzit" not in Path("out/shop.sqlite").read_bytes()


def test_rows_in_the_log_count_and_the_originals_stay_untouched():
    files = database(f"PRAGMA journal_mode = WAL; {CUSTOMERS}{FILL} BEGIN; DELETE FROM customers;")
    del files["-shm"]
    assert not mask({f"shop.db{ending}": data for ending, data in files.items()})["problems"]
    assert query("SELECT count(*) FROM customers", "out/shop.db") == [(12,)]
    assert copies("out") == ["shop.db"]
    assert Path("out/shop.db").read_bytes()[18] == 2
    assert {path.name[7:]: path.read_bytes() for path in Path("in").iterdir()} == files


def test_indexes_of_texts_and_places_are_made_anew():
    report = masked(f"""
        {CUSTOMERS}{FILL}
        CREATE VIRTUAL TABLE own USING fts4 (email);
        INSERT INTO own (rowid, email) SELECT 2 * id, email FROM customers;
        CREATE VIRTUAL TABLE outer_one USING fts5 (last_name, content = customers, content_rowid = id);
        INSERT INTO outer_one (outer_one) VALUES ('rebuild');
        CREATE VIRTUAL TABLE bare USING fts5 (body, content = '');
        INSERT INTO bare SELECT email FROM customers;
        CREATE TABLE homes (id INTEGER PRIMARY KEY, email, latitude REAL, longitude REAL);
        INSERT INTO homes SELECT id, email, 48.137154 + id / 97.0, 11.576124 + id / 89.0 FROM customers;
        CREATE VIRTUAL TABLE boxes USING rtree (id, x0, x1, y0, y1, +email TEXT, +size);
        INSERT INTO boxes SELECT id, longitude, longitude, latitude, latitude, email, 1 FROM homes;""")
    assert "left empty" in str(report["warnings"])
    assert is_same(SCHEMA)
    [(name, email)] = query("SELECT last_name, email FROM customers WHERE id = 1")
    assert (1,) in query(f"SELECT rowid FROM outer_one WHERE outer_one MATCH '\"{name}\"'")
    assert query(f"SELECT rowid FROM own WHERE own MATCH '\"{email}\"'") == [(2,)]
    assert not is_same("SELECT latitude FROM homes")
    near = "abs(x0 - longitude) + abs(y1 - latitude) < 0.0001"
    assert query(f"SELECT count(*) FROM homes JOIN boxes USING (id, email) WHERE {near}") == [(12,)]


def test_people_in_the_schema_are_masked():
    masked(f"""
        {CUSTOMERS}{FILL}
        CREATE TABLE orders ( -- Asked for by Zoltan Prewitz
            state TEXT CHECK (state IN ('M', 'PG-13', 'Brown')), owner TEXT DEFAULT 'ada.wexcombe@post.test');
        CREATE TABLE orders_of_Kelvarro (n INTEGER PRIMARY KEY AUTOINCREMENT);
        INSERT INTO orders_of_Kelvarro VALUES (1);
        CREATE INDEX for_Okafrey ON orders_of_Kelvarro (n);
        CREATE VIEW chosen AS SELECT id AS id_of_Marshtide FROM customers
            WHERE last_name = 'Quenzith' OR email = "ivo.vodzell@post.test" ORDER BY id;""")
    assert not places_holding("Prewitz", "out") + places_holding("wexcombe", "out")
    assert query("SELECT * FROM chosen") == [(1,), (7,), (8,)]
    assert "IN ('M', 'PG-13', 'Brown')" in str(query(SCHEMA))


def test_a_database_that_is_packed_or_in_an_archive():
    data, archive = database(CUSTOMERS + FILL)[""], io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("shop.db", data)
    assert not mask({"a.zip": archive.getvalue(), "b.sqlite.gz": gzip.compress(data)})["problems"]
    copy = gzip.decompress(Path("out/b.sqlite.gz").read_bytes())
    assert zipfile.ZipFile("out/a.zip").read("shop.db") == copy
    assert b"@example" in copy
    assert b"Quenzith" not in copy


def test_what_the_original_breaks_the_copy_may_break():
    masked(f"""{CUSTOMERS}{FILL} PRAGMA ignore_check_constraints = ON;
        CREATE TABLE prizes (id REFERENCES customers CHECK (id < 9)); INSERT INTO prizes VALUES (99);""")
    assert is_same("PRAGMA foreign_key_check")


_EDIT = "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql ="


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            "CREATE TABLE t (email, size, CHECK (length(email) = size)); "
            "INSERT INTO t SELECT email, length(email) FROM customers;",
            "would break a CHECK",
        ),
        (
            "CREATE VIEW v AS WITH RECURSIVE r (rowid, a) AS (SELECT 1, '' UNION ALL SELECT 1, a FROM r) "
            "SELECT * FROM r WHERE a; CREATE VIRTUAL TABLE f USING fts5 (a, content = v);",
            "too much work",
        ),
        (f"CREATE TABLE t (a); {_EDIT} sql || '; ATTACH ''made.db'' AS b' WHERE name = 't';", "is damaged"),
        (
            "CREATE INDEX i ON customers (email); "
            f"{_EDIT} replace(sql, ')', ' COLLATE mine)') WHERE name = 'i';",
            "needs a collation",
        ),
    ],
    ids=["check", "endless", "second statement", "collation"],
)
def test_a_copy_that_cannot_be_sound_is_not_published(script, cause):
    [problem] = mask({"shop.sqlite": database(CUSTOMERS + FILL + script)[""]})["problems"]
    assert cause in problem["message"]
    assert not copies("out")
    assert not Path("made.db").exists()


def test_files_that_are_no_sound_databases():
    data = database(CUSTOMERS + FILL)[""]
    journal = {"c.sqlite": data, "c.sqlite-journal": bytes.fromhex("d9d505f920a163d7") + bytes(600)}
    report = mask({"a.sqlite": data[:5000], "b.sqlite3": b"x" * 5000, **journal})
    causes = ["damaged or cut short", "not a SQLite database", "unfinished transaction"]
    assert all(cause in each["message"] for cause, each in zip(causes, report["problems"], strict=True))
    assert not copies("out")


@settings(derandomize=True)
@given(st.text("'\"`[]-/*\n x1é;("))
def test_tokens_spell_their_statement(sql):
    assert "".join(token.spelling for token in tokens(sql)) == sql


def test_an_empty_tables_integer_is_no_name_and_leaves_its_key_alone():
    masked(f"{CUSTOMERS} {FILL} CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer int REFERENCES customers)")
    assert is_same("SELECT id FROM customers ORDER BY id")


@pytest.mark.parametrize("blanks", [0, 30_000])
def test_names_in_a_column_declared_as_integers_are_masked(blanks):
    names = ", ".join(f"('Una {last}')" for last in SURNAMES)
    masked(f"""CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer int);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {blanks})
        INSERT INTO orders (id) SELECT i FROM n;
        INSERT INTO orders (buyer) VALUES {names};""")
    assert query("SELECT count(buyer) FROM orders") == [(len(SURNAMES),)]
