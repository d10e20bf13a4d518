"""Plants values, runs the real command, and searches everything that it leaves or says."""

import gzip
import io
import json
import os
import sqlite3
import zlib
from contextlib import closing, suppress

import fastavro
import lz4.frame
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catalog_pipeline_tests.lineage.receiver import written_events
from catalog_pipeline_tests.support import copies, places_holding, run_process

PERSON = {
    "email": "quill.canary@example.org",
    "last_name": "Zwitschervogel",
    "phone": "+44 20 7946 0733",
    "ssn": "536-90-4399",
    "card_number": "4539578763621486",
    "birth_date": "1961-02-17",
}
PLANTED = [*PERSON.values(), "quill.canary", "Raghunathan"]
EMAIL = PERSON["email"]

# The first copies the spool while the run is alive; the second fails as libraries do, quoting cells.
PLUGINS = """
    import shutil

    def peek(dataset, snapshot):
        shutil.copytree(".catalog/spool", "spool_seen", dirs_exist_ok=True)

    def fail(dataset, snapshot):
        try:
            int(str(snapshot.sample.columns))
        except ValueError as error:
            raise RuntimeError(repr(snapshot.sample.columns)) from error

    def bad_mask(values, field, key):
        raise ValueError(values.to_pylist())
"""


def planted_files():
    avro, parquet = io.BytesIO(), io.BytesIO()
    schema = {"type": "record", "name": "P", "fields": [{"name": name, "type": "string"} for name in PERSON]}
    fastavro.writer(avro, schema, [PERSON], metadata={"owner": EMAIL})
    pq.write_table(pa.Table.from_pylist([PERSON], metadata={"owner": EMAIL}), parquet, compression="none")
    row, cells = ",".join(PERSON.values()), "".join(f"<{k}>{v}</{k}>" for k, v in PERSON.items())
    return {
        "people.csv": f"{','.join(PERSON)}\n{row}\n",
        "headless.csv": f"{EMAIL},1\nuna@example.org,2\n",
        "people.json": json.dumps({"sent_by": EMAIL, "people": [PERSON, PERSON]}),
        "people.jsonl.gz": gzip.compress(json.dumps(PERSON).encode()),
        "people.xml": f"<people><!-- {EMAIL} --><person>{cells}</person><person>{cells}</person></people>",
        "people.avro": avro.getvalue(),
        "people.parquet": parquet.getvalue(),
        "by_mail.json": json.dumps({"users": {EMAIL: {"n": 1}}}),
        "inner.jsonl": json.dumps({"payload": json.dumps(PERSON)}),
        "jobs.csv": "status\n" + "done\n" * 300 + f"{EMAIL}\n",
        f"{EMAIL}.csv": "n\n1\n",
        f"visits/last_name={PERSON['last_name']}/a.csv": "n\n1\n",
        f"statement_{PERSON['last_name']}.csv": "n\n1\n",
        f"archive/{PERSON['last_name'].lower()}/2026.csv": "n\n1\n",
        "folders.csv": f"folder\ndocs/{PERSON['last_name'].lower()}/2026\n",
        "hours.csv": f"week,{PERSON['last_name']}\n1,38\n2,40\n",
        "votes.jsonl": json.dumps({"id": 1, "votes": json.dumps({PERSON["last_name"]: 2})}),
    }


BROKEN = {
    "cut.json": json.dumps([PERSON])[:-2] + EMAIL,
    "cut.xml": f"<a><b>{EMAIL}</{PERSON['last_name']}></a>",
    "ragged.csv": "a,b\n" + "1,2\n" * 50 + f"1,2,{EMAIL}\n",
    "fake.parquet": EMAIL,
    "fake.avro": EMAIL,
    "fake.csv.gz": EMAIL,
    "cv_Priya_Raghunathan.pdf": EMAIL,
    "Raghunathan/references.avro": EMAIL,
}


def database_texts(folder):
    """Dagster compresses some of what it stores."""
    for path in folder.rglob("*.db"):
        with closing(sqlite3.connect(path)) as database:
            for (table,) in database.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ).fetchall():
                for cell in (cell for row in database.execute(f'SELECT * FROM "{table}"') for cell in row):
                    with suppress(TypeError, zlib.error):
                        cell = zlib.decompress(cell)
                    yield str(
                        lz4.frame.decompress(cell) if table == "outbox" and type(cell) is bytes else cell
                    )


@pytest.mark.parametrize("failure", [None, "files", "plugin", "mask"])
def test_no_planted_value_is_left_anywhere(project, tmp_path, failure):
    project.write_module("own", PLUGINS)
    plugins = ["embedded", "classification", "pii", "metrics", "rules", "references", "own.peek"]
    masks = {"EMAIL": {"method": "custom", "use": "own.bad_mask"}} if failure == "mask" else {}
    # The events of the failed masking stay in the outbox, as their file cannot be written.
    transport = {"type": "file", "log_file_path": "own.py/events"} if failure == "mask" else None
    project.configure(
        plugins=plugins + ["own.fail"] * (failure == "plugin"),
        masking={"masks": masks},
        openlineage={"transport": transport},
    )
    project.write(planted_files() | (BROKEN if failure == "files" else {}))
    temporary = tmp_path / "temporary"
    temporary.mkdir()

    done = run_process("run", "--json", cwd=project.root, env={**os.environ, "TMPDIR": str(temporary)})

    assert done.returncode == (1 if failure else 0), done.stderr
    assert "Traceback" not in done.stderr
    if failure in (None, "files"):
        assert len(copies(project.masked)) == len(planted_files())
    assert len(copies(project.root / "spool_seen")) > len(planted_files())
    assert not list((project.root / ".catalog" / "spool").iterdir())
    stored = "\n".join(database_texts(project.root / ".catalog"))
    assert "STEP_SUCCESS" in stored
    assert ("columnLineage" in stored, bool(written_events(project))) == (bool(transport), not transport)
    searched = [temporary, *(project.root / name for name in (".catalog", "masked", "spool_seen"))]
    for value in PLANTED:
        assert value.lower() not in (done.stdout + done.stderr + stored).lower()
        assert places_holding(value, *searched) == []
