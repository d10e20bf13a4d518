"""Every workspace that a release has stored here must open, unchanged. `make.py` tells how to add one."""

import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.views.copies import source_copies
from catalog_pipeline_tests.support import copies
from catalog_pipeline_tests.web.serving import serving

FOLDERS = sorted(file.parent for file in Path(__file__).parent.glob("*/catalog.yaml"))
# The lines of a history are worded as they are read, so today's sentences stand for a release's own.
REWORDED = {
    "0.1": [
        "The field locker is now personal.",
        "The description of locker was set to “Where the gym bag goes”.",
        "The mask of locker was set to hash.",
    ]
}
# The name and the birth date around an email address in a table, and an address by itself.
REMASKED = re.compile(rb'(?m)(?<=^\d,)(?:"[^"]+"|[^,]+),[^,]+@example\.\w+,[\d-]*|[\w.]+@example\.\w+')


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request, project):
    """The project becomes a copy of it."""
    shutil.copytree(request.param, project.root, dirs_exist_ok=True)
    with closing(sqlite3.connect(project.root / "state" / "catalog.db")) as database:
        database.executescript((project.root / "state" / "catalog.sql").read_text(encoding="utf-8"))
    return request.param


def cut_to(old, new):
    """Without the keys that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in new if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def contents(folder):
    return {name: (folder / name).read_bytes() for name in copies(folder)}


def lasting(folder):
    """The bytes of the copies, without the masks that have changed since the first release."""
    return {name: REMASKED.sub(b"", data) for name, data in contents(folder).items()}


def use(project, url):
    project.file.write_text(f"{project.file.read_text()}store: {url}\n")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_all_is_there_and_a_run_changes_no_identifier(project, folder, database, request):
    if database == "postgresql":
        url, rows = request.getfixturevalue("postgres").new_database(migrated=False), project.stored()
        assert project.command("store", "copy", url).code == 0
        use(project, url)
        (project.root / "state" / "catalog.db").unlink()
        assert project.stored() == rows

    expected = json.loads((folder / "expected.json").read_text())
    if folder.name in REWORDED:
        expected["answers"]["history people --json"]["versions"][1]["changes"] = REWORDED[folder.name]
    for question, answer in expected["answers"].items():
        assert cut_to(answer, project.command(*shlex.split(question)).json) == answer, question
    with serving(project) as server:
        client = server.anonymous()
        client.headers["Authorization"] = f"Bearer {expected['token']}"
        assert client.get("/api/v1/datasets").json()["total"] == len(
            expected["answers"]["export"]["datasets"]
        )
        assert client.get("/api/v1/audit").json()["items"] == expected["answers"]["audit --json"]["entries"]
        assert [hit["path"] for hit in client.get("/api/v1/search?q=gym").json()["items"]] == ["locker"]
        assert client.get("/api/v1/repository/lookup?topic=orders-eu").json()["binding"]["name"] == "orders"

    # With no run before it: the old receipts say which copy is now exposed.
    assert "1 copy held" in project.command("review", "set", "visits", "minutes", "--pii").err
    assert project.command("review", "clear", "visits", "minutes").code == 0
    (project.masked / "people.csv").write_text("damaged")
    assert project.crawl()["new_versions"] == evaluate(project.workspace, "shop", 0)[0]["new_versions"] == 0
    assert project.mask()["problems"] == []
    assert lasting(project.root / "masked") == lasting(folder / "masked")

    # Each counter goes on from where it stood.
    [waiting] = expected["answers"]["outbox show --json"]["events"]
    numbers = [each["id"] for each in project.command("outbox", "show", "--json").json["events"]]
    assert numbers[:2] == [waiting["id"], waiting["id"] + 1]
    assert project.command("outbox", "deliver").code == 0
    assert (
        json.loads((project.root / "state" / "openlineage.jsonl").read_text().splitlines()[0])
        == waiting["event"]
    )
    assert project.command("schemas", "register", "images", "--format", "raw", "--json").json["id"] == 2
    assert project.command("tokens", "create", "later", "--role", "viewer").code == 0


@pytest.mark.parametrize("folder", FOLDERS[:1], ids=["0.1"], indirect=True)
def test_an_upgrade_remakes_the_copies_and_names_those_that_no_longer_join(project, folder):
    old, orphan = contents(folder / "masked"), "partners/visits.jsonl"
    (project.input / "visits.jsonl").unlink()
    for written in (1, 0):
        outcome = project.run()
        assert [copy["written"] for copy in outcome["copies"]] == [written]
        assert [each["file"] for each in outcome["no_longer_joining"]] == [orphan]
        assert [each["file"] for each in outcome["warnings"] if "no longer joins" in each["message"]] == [
            orphan
        ]
    new = contents(project.root / "masked")
    assert new[orphan] == old[orphan]
    assert new["partners/people.csv"] != old["partners/people.csv"]
    [shown] = source_copies(project.platform, "test")["orphans"]
    assert shown["no_longer_joining"] == [orphan]

    (project.input / "people.csv").rename(project.root / "people.csv")
    outcome = project.run({"inks.csv": "id\n1\n"})
    assert (len(outcome["orphans"]), len(outcome["no_longer_joining"])) == (2, 1)


def test_a_catalog_is_copied_back_and_never_over_another(project, folder, postgres, tmp_path):
    url, rows, back = postgres.new_database(), project.stored(), f"sqlite:///{tmp_path}/back.db"
    first, again = (project.command("store", "copy", url) for _ in range(2))
    assert (first.code, again.code, "holds a catalog already" in again.err) == (0, 2, True)
    assert postgres.password not in first.out + first.err + again.err
    original = project.file.read_text()
    use(project, url)
    assert project.command("store", "copy", back).code == 0
    project.file.write_text(original)
    use(project, back)
    assert project.stored() == rows
