import errno
import json
import shutil
import signal
import subprocess
import sys
from unittest import mock

import pytest

from catalog_pipeline.crawl.plan import plan_crawl, scan_batch
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.runs.crawls import commit_crawl
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline_tests.support import COMMAND, PEOPLE, copies, places_holding

WIDER = "id,email,plan,litres\n3,eve@example.org,free,5\n"
BADGES = [f"QX{number}ZK" for number in range(4100, 4112)]
KILLED_CRAWL = """
import os, signal, sys
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.store.crawls import Crawls
from catalog_pipeline.runs.crawls import commit_crawl
from catalog_pipeline.crawl.plan import plan_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.workspace.workspace import Workspace

platform = Platform(Workspace.find(sys.argv[1]), "partners")
# Once the datasets are saved, inside the transaction.
Crawls.remember = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
commit_crawl(platform, plan_crawl(platform, Progress()), [], Progress())
"""


def crawl_with_mishap(project, mishap):
    """It happens after the listing."""
    plan = plan_crawl(project.platform, Progress(), refresh=True)
    mishap()
    return commit_crawl(project.platform, plan, [], Progress())[0]


def passing(outcome):
    return [(note["file"], note.get("transient")) for note in outcome["problems"]]


def failing_on(name, error):
    def open_file(location, file, real=Location.open):
        if file == name:
            raise error
        return real(location, file)

    return mock.patch.object(Location, "open", open_file)


@pytest.mark.both_databases
def test_an_older_crawl_that_commits_later_undoes_nothing(project):
    project.write({"people.csv": PEOPLE, "staff.csv": PEOPLE})
    older = plan_crawl(project.platform, Progress())
    done = scan_batch(project.platform, older.due, Progress())
    (project.input / "staff.csv").unlink()
    project.crawl({"people.csv": WIDER, "guests.csv": PEOPLE})
    newer = project.datasets()
    outcome, changed = commit_crawl(project.platform, older, done, Progress())
    assert (outcome["superseded"], changed, project.datasets()) == (True, [], newer)
    assert project.crawl()["unchanged"] == 2


def test_a_newer_crawl_does_not_trust_what_an_older_one_has_replaced_meanwhile(project):
    project.crawl({"people.csv": PEOPLE})
    project.configure({"plugins": ["pii"]})
    older = plan_crawl(project.platform, Progress())
    older_platform = project.platform
    project.configure()
    newer = plan_crawl(project.platform, Progress())
    commit_crawl(older_platform, older, [], Progress())
    assert commit_crawl(project.platform, newer, [], Progress())[0]["read"] == 1
    assert project.field("people", "plan").metrics["min"] == "free"


def test_a_crawl_killed_while_it_commits_stores_nothing(project):
    project.crawl({"people.csv": PEOPLE})
    before = project.datasets()
    project.write({"people.csv": WIDER})
    killed = subprocess.run([sys.executable, "-c", KILLED_CRAWL, project.file])
    assert (killed.returncode, project.datasets()) == (-signal.SIGKILL, before)
    assert project.crawl()["read"] == 1
    assert project.datasets()["people"].version == 2


def test_a_run_killed_with_samples_between_its_steps_leaks_nothing_and_the_next_repairs(project):
    plugin = """
        import os, signal

        def die(dataset, snapshot):
            if os.environ.get("DIE"):
                os.kill(os.getpid(), signal.SIGKILL)
    """
    project.write_module("own", plugin)
    project.configure(plugins=["classification", "own.die", "pii"])
    project.write({"people.csv": PEOPLE})
    with mock.patch.dict("os.environ", DIE="1"):
        assert subprocess.run([*COMMAND, "run", "--config", project.file]).returncode == -signal.SIGKILL
    state = project.root / ".catalog"
    assert [path for path in (state / "spool").rglob("*") if path.is_file()]
    assert (project.datasets(), places_holding("ivo@example.org", state)) == ({}, [])
    assert project.command("run").code == 0
    assert (copies(project.masked), list((state / "spool").iterdir())) == (["people.csv"], [])


@pytest.mark.parametrize("content", ['[{"email": "none"}]', '[{"email": "ivo@exa', None])
def test_a_file_that_changes_or_goes_while_it_is_read_is_left_for_the_next_run(project, content):
    project.crawl({"people.json": '[{"email": "ivo@example.org", "plan": "free"}]', "staff.csv": PEOPLE})
    before, path = project.datasets(), project.input / "people.json"
    outcome = crawl_with_mishap(project, path.unlink if content is None else lambda: path.write_text(content))
    assert (passing(outcome), project.datasets()) == ([("people.json", True)], before)
    outcome = project.crawl({"people.json": '[{"email": "una@example.org"}]'})
    assert (outcome["problems"], outcome["read"], outcome["unchanged"]) == ([], 1, 1)


def test_a_folder_that_goes_in_the_middle_of_a_crawl_removes_nothing(project):
    project.crawl({"people.csv": PEOPLE, "hr/staff.csv": PEOPLE})
    before, away = project.datasets(), project.root / "away"
    outcome = crawl_with_mishap(project, lambda: shutil.move(project.input, away))
    assert passing(outcome) == [("hr/staff.csv", True), ("people.csv", True)]
    with pytest.raises(CatalogError, match="nothing was deleted"):
        project.crawl()
    assert project.datasets() == before
    shutil.move(away, project.input)
    assert (project.crawl()["problems"], project.datasets()) == ([], before)


@pytest.mark.parametrize("error", [OSError(errno.EIO, "ivo@example.org"), RuntimeError("ivo@example.org")])
def test_a_failure_that_may_pass_is_tried_again_though_the_file_is_the_same(project, error):
    with failing_on("people.csv", error):
        outcome = project.crawl({"people.csv": PEOPLE})
    assert len(outcome["problems"]) == 1
    assert "ivo" not in json.dumps(outcome)
    assert (project.crawl()["problems"], list(project.datasets())) == ([], ["people"])


@pytest.mark.parametrize("file", ["vans.avsc", "vans.json"])
def test_a_file_that_cannot_be_read_just_now_removes_no_dataset_and_no_flag(project, file):
    schema = {"type": "record", "name": "Van", "fields": [{"name": "tag", "type": "string", "pii": True}]}
    project.crawl({"vans.avsc": json.dumps(schema), "vans.json": '[{"tag": "a"}]'})
    with failing_on(file, OSError(errno.EIO, "")):
        assert not project.crawl(refresh=True)["complete"]
    assert [(each.format, each.fields["tag",].pii) for each in project.datasets().values()] == [
        ("json", True)
    ]


def assert_badges_stay_hidden(project, dataset, field):
    project.mask()
    assert project.field(dataset, field).pii
    assert f"{dataset}.csv" in copies(project.masked)
    assert places_holding(BADGES[0], project.root / ".catalog", project.masked) == []


@pytest.mark.parametrize("damage", [b"\0\xff\0", OSError(errno.EIO, "")])
def test_a_field_stays_personal_while_the_key_that_it_refers_to_cannot_be_read(project, damage):
    project.configure({"datasets": {"staff": {"fields": {"id": {"pii": True}}}}})
    lines = "".join(f"{badge},8\n" for badge in BADGES)
    project.run({"staff.csv": "id,grade\n" + lines, "shifts.csv": "staff_id,hours\n" + lines * 2})
    if isinstance(damage, bytes):
        project.crawl({"staff.csv": damage})
        assert project.crawl()["read"] == 0
    else:
        with failing_on("staff.csv", damage):
            project.crawl(refresh=True)
    assert_badges_stay_hidden(project, "shifts", "staff_id")


def test_a_field_stays_personal_while_the_schema_that_said_so_is_broken(project):
    field = {"name": "tag", "type": "string"}
    schema = {"type": "record", "name": "Van", "fields": [{**field, "pii": True}]}
    project.run({"vans.avsc": json.dumps(schema), "vans.csv": "tag,km\n" + ",1\n".join([*BADGES, ""])})
    assert passing(project.crawl({"vans.avsc": "{"})) == [("vans.avsc", None)]
    assert project.crawl()["read"] == 0
    assert_badges_stay_hidden(project, "vans", "tag")
    project.crawl({"vans.avsc": json.dumps({**schema, "fields": [field]})})
    assert not project.field("vans", "tag").pii
