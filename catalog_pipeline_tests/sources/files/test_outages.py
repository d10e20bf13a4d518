"""A store that fails, or a file that changes: nothing is partial or lost, and the next run repairs."""

import io
import os
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import fastavro
import pytest

import catalog_pipeline
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masking.targets import open_target
from catalog_pipeline.model.errors import CatalogError, InputError, StorageError
from catalog_pipeline.sources.files.atomic_files import publish, published, scratch_folder
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline_tests.servers.processes import wait_until
from catalog_pipeline_tests.support import KEY, PEOPLE, copies, write

NOISE = random.Random(1).randbytes(11 << 20)


@pytest.fixture(autouse=True)
def _impatient(monkeypatch, tmp_path):
    monkeypatch.setattr(remote, "_PAUSES", (0.01,))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def place(bucket, path, **options):
    return path_of(f"{bucket.url}/{path}", Settings(bucket.storage() | options))


def test_an_upload_that_breaks_off_leaves_the_old_file(bucket, monkeypatch):
    monkeypatch.setattr(objects, "PART_BYTES", 5 << 20)
    bucket.write({"out/a.bin": "old"})
    new = write(".", {"new": NOISE}) / "new"
    bucket.relay.go_away_when(lambda: bucket.relay.taken > 7 << 20)
    with pytest.raises(StorageError, match="cannot be reached"):
        publish(new, place(bucket, "out/a.bin"), place(bucket, "out/_receipts/.staging"))
    assert (bucket.copies("out"), bucket.read("out/a.bin")) == (["a.bin"], b"old")

    bucket.relay.mend()
    with Target(place(bucket, "out")).locked():
        publish(new, place(bucket, "out/a.bin"))
    assert (bucket.names(), bucket.read("out/a.bin") == NOISE) == (["out/a.bin"], True)


def test_a_broken_upload_over_sftp_is_swept_by_the_next_to_its_path(sftp):
    new = write(".", {"new": NOISE[: 1 << 20]}) / "new"
    sftp.relay.go_away_when(lambda: sftp.relay.taken > 1 << 18)
    with pytest.raises(StorageError):
        publish(new, place(sftp, "a.bin"))
    assert [name.endswith(".part") for name in sftp.names()] == [True]
    sftp.relay.mend()
    publish(new, place(sftp, "a.bin"))
    assert sftp.names() == ["a.bin"]
    with pytest.raises(StorageError, match="is a file"):
        publish(new, place(sftp, "a.bin/b.bin"))


def test_what_a_killed_run_staged_is_swept_only_under_the_whole_lock(sftp, tmp_path):
    sftp.use_environment()
    write(".", {"new": NOISE})
    code = f"""
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.staging_area import Staging
out = path_of("{sftp.url}/out")
staging = Staging(out / "_receipts", None)
with staging.locked(True), staging.file() as file:
    file.write_bytes(open("new", "rb").read())
    staging.publish(file, out / "a.bin")
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        sftp.relay.before = lambda: sftp.relay.taken > 1 << 20 and process.kill()
    assert process.returncode == -signal.SIGKILL
    sftp.relay.mend()
    assert (sftp.copies("out"), len(sftp.names()), len([*scratch_folder().glob("*/.staging/*")])) == (
        [],
        1,
        1,
    )
    for shared, left in ((True, 1), (False, 0)):
        with Target(place(sftp, "out")).locked(shared):
            assert (len(sftp.names()), [*scratch_folder().glob("*/.staging/*")]) == (left, [])


@pytest.mark.parametrize("is_remote", [True, False])
def test_what_a_killed_convert_staged_is_swept_but_not_what_a_live_one_has(sftp, tmp_path, is_remote):
    sftp.use_environment()
    out, folder = (f"{sftp.url}/out", scratch_folder()) if is_remote else ("out", Path("out"))
    code = f"""
import os
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.atomic_files import published
with published(path_of("{out}/killed.csv")) as file:
    file.write_text("ivo@example.org")
    os.kill(os.getpid(), 9)
"""
    with published(path_of(f"{out}/live.csv")) as live:
        live.write_text("id")
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)})
        assert len([*folder.iterdir()]) == 2
        catalog_pipeline.convert(write("in", {"a.csv": PEOPLE}) / "a.csv", f"{out}/a.avro")
        assert [*folder.glob(".*")] == [live]


def test_batches_share_a_remote_target_s_lock_and_a_rotation_waits_for_them(sftp, project):
    project.configure(masking={"targets": {"test": {"path": f"{sftp.url}/out", "storage": sftp.storage()}}})
    workspace, order = project.workspace, []

    def rotate():
        order.append("asked")
        with open_target(workspace, "test").locked():
            order.append("alone")

    with (
        open_target(workspace, "test").locked(shared=True),
        open_target(workspace, "test").locked(shared=True),
    ):
        with pytest.raises(CatalogError), workspace.store.lock("target test", wait=0):
            pass
        (waiting := threading.Thread(target=rotate)).start()
        wait_until(lambda: order, "the thread")
        order.append("batches done")
    waiting.join()
    assert order == ["asked", "batches done", "alone"]


def test_a_store_that_says_nothing_is_given_up_once(bucket):
    bucket.relay.is_silent = True
    location = Location(place(bucket, "in", timeout_seconds=0.3))
    for _ in range(3):
        with pytest.raises(StorageError, match="cannot be reached"):
            location.info("a.csv")
    assert bucket.relay.connections <= 2


def test_a_request_that_fails_once_is_made_again(bucket):
    bucket.write({"in/a.csv": PEOPLE})
    location = Location(place(bucket, "in"))
    location.list()

    def fail_once():
        bucket.relay.go_away()
        bucket.relay.mend()

    bucket.relay.before = fail_once
    with location.open("a.csv") as stream:
        assert stream.read() == PEOPLE.encode()


@pytest.mark.parametrize("size", [1 << 20, 10])
def test_a_file_that_changes_while_it_is_read_is_noticed(bucket, size):
    bucket.write({"in/a.bin": NOISE[: 1 << 20]})

    def read():
        with Location(place(bucket, "in")).open("a.bin") as stream:
            stream.read(10)
            bucket.write({"in/a.bin": NOISE[1 : size + 1]})
            if bucket.url.startswith("sftp"):
                os.utime(bucket.folder / "in/a.bin")
            stream.read()

    with pytest.raises(InputError, match="changed while it was read") as raised:
        read()
    assert raised.value.transient


def people_in_avro(count):
    schema = {"type": "record", "name": "P", "fields": [{"name": "email", "type": "string"}]}
    fastavro.writer(out := io.BytesIO(), schema, ({"email": f"p{n}@example.org"} for n in range(count)))
    return out.getvalue()


def test_a_source_that_goes_away_costs_no_dataset_and_no_copy(s3, project):
    s3.write({"in/people.avro": people_in_avro(5), "in/staff.csv": PEOPLE})
    project.configure({"path": f"{s3.url}/in", "storage": s3.storage()})
    project.run()
    s3.write({"in/people.avro": people_in_avro(15_000), "in/staff.csv": PEOPLE + "3,eva@example.org,free\n"})

    for step in (project.crawl, project.mask):
        s3.relay.mend()
        s3.relay.go_away_when(lambda: s3.relay.served > 200_000)
        assert {problem["message"] for problem in step()["problems"]} == {f"{s3.url}: it cannot be reached"}
    with pytest.raises(CatalogError, match=r"cannot be reached.*nothing was deleted"):
        project.crawl()
    assert [dataset.get("removed") for dataset in project.datasets().values()] == [None, None]
    assert copies(project.masked) == ["people.avro", "staff.csv"]

    s3.relay.mend()
    assert [copy["records"] for copy in project.run()["copies"]] == [15_000, 3]


def test_a_copy_whose_upload_failed_is_not_taken_for_current(azure):
    azure.use_environment()
    catalog_pipeline.mask(write("in", {"people.csv": PEOPLE}), f"{azure.url}/out", key=KEY)
    old = azure.read("out/people.csv")
    write("in", {"people.csv": PEOPLE.replace("free", "gold")})
    azure.relay.mend()
    azure.relay.go_away_when(
        lambda: f"PUT /tester/{azure.name}/out/people.csv".encode() in azure.relay.requests
    )
    assert (
        "cannot be reached"
        in catalog_pipeline.mask("in", f"{azure.url}/out", key=KEY)["problems"][0]["message"]
    )
    assert azure.read("out/people.csv") == old

    azure.relay.mend()
    catalog_pipeline.mask("in", f"{azure.url}/out", key=KEY)
    assert azure.read("out/people.csv") == old.replace(b"free", b"gold")


def test_a_target_that_is_away_keeps_no_exposed_copy_in_another(sftp, project):
    far = {"path": f"{sftp.url}/out", "storage": sftp.storage()}
    project.configure(masking={"targets": {"far": far, "test": {"path": "masked"}}})
    project.run({"people.csv": PEOPLE})
    project.mask("far")
    sftp.relay.go_away()
    result = project.command("review", "set", "people", "plan", "--pii")
    assert (result.code, copies(project.masked)) == (1, [])
    assert "from the target far is pending" in " ".join(result.err.split())

    sftp.relay.mend()
    project.crawl()
    assert sftp.copies("out") == []


def test_a_target_that_is_away_holds_up_no_other_in_a_run(sftp, project):
    far = {"path": f"{sftp.url}/out", "storage": sftp.storage()}
    project.configure(masking={"targets": {"far": far, "test": {"path": "masked"}}})
    project.write({"people.csv": PEOPLE})
    sftp.relay.go_away()
    result = project.command("run", "--json")
    [failure] = result.json["failures"]
    assert (result.code, copies(project.masked)) == (1, ["people.csv"])
    assert failure.startswith("target far: ")
    listed = project.command("keys", "list")
    assert (listed.code, "unknown" in listed.out, "cannot be reached" in listed.err) == (0, True, True)


def test_a_pipeline_keeps_its_output_when_its_input_goes_away(gcs, project):
    gcs.write({"in/a.csv": PEOPLE, "in/b.csv": PEOPLE})
    given = {"path": f"{gcs.url}/in/*.csv", "storage": gcs.storage()}
    project.configure(pipelines={"all": {"input": given, "output": "all.jsonl"}})
    assert project.command("pipelines", "run", "all").code == 0
    gcs.relay.mend()
    gcs.relay.go_away_when(lambda: b"b.csv" in gcs.relay.requests)
    assert project.command("pipelines", "run", "all").code == 1
    assert len(Path(project.root, "all.jsonl").read_text().splitlines()) == 4
