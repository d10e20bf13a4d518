"""Messages name the cause, and no credential is left anywhere."""

import logging
import sys
from importlib.util import find_spec

import asyncssh
import fsspec
import pytest
from paramiko.hostkeys import HostKeys

import catalog_pipeline
from catalog_pipeline import build_definitions
from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.urls import shown
from catalog_pipeline.sources.files.volumes import remote
from catalog_pipeline_tests.servers.stores import SECRET, USER
from catalog_pipeline_tests.support import PEOPLE, places_holding, run_command, run_process, write

WRONG = "canary0wrong0secret0"


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES", ())


@pytest.fixture
def refusal(capsys, caplog, key):
    """What a failing command says, on one line."""
    caplog.set_level(logging.DEBUG)

    def run(*arguments):
        caplog.clear()
        result = run_command(capsys, *arguments)
        logged = [record.getMessage() for record in caplog.records if not record.name.startswith("asyncssh")]
        assert result.code
        assert "canary" not in (result.out + result.err + str(logged)).replace("\n", "")
        return " ".join(result.err.split())

    return run


@pytest.mark.parametrize("store", ["s3", "azure", "sftp"])
def test_wrong_credentials_are_named(store, request, refusal):
    bucket = request.getfixturevalue(store)
    bucket.use_environment(WRONG)
    assert "the credentials are wrong" in refusal("scan", f"{bucket.url}/in")
    assert "the credentials are wrong" in refusal("mask", write("in", {"a.csv": PEOPLE}), "--out", bucket.url)


def test_what_is_missing_is_named(bucket, refusal):
    bucket.use_environment()
    assert "/nowhere does not exist" in refusal("scan", f"{bucket.url}/nowhere")
    assert "/a.csv does not exist" in refusal("convert", f"{bucket.url}/a.csv", "a.jsonl")
    if bucket.scheme:
        assert "no such bucket" in refusal("scan", f"{bucket.url}x/in")
        assert "no such bucket" in refusal("mask", write("in", {"a.csv": PEOPLE}), "--out", f"{bucket.url}x")
        assert "no such bucket" in refusal("convert", "in/a.csv", f"{bucket.url}x/a.jsonl")
    bucket.relay.go_away()
    assert "cannot be reached" in refusal("scan", f"{bucket.url}/in")


@pytest.mark.parametrize(
    ("url", "extra", "package"),
    [
        ("s3", "s3", "s3fs"),
        ("az", "azure", "adlfs"),
        ("gs", "gcs", "gcsfs.core"),
        ("sftp", "sftp", "paramiko"),
    ],
)
def test_a_missing_extra_is_named_with_its_command(url, extra, package, monkeypatch, refusal):
    volume = f"catalog_pipeline.sources.files.volumes.{extra}"
    assert find_spec(volume)  # under a wrong name it would stay loaded, and call the real store
    monkeypatch.delitem(sys.modules, volume, raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    said = refusal("scan", f"{url}://me:{WRONG}@127.0.0.1/in")
    assert f'needs catalog-pipeline[{extra}]: in its folder, run `pip install ".[{extra}]"`' in said


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("sftp://me:p%40ss@files.example:2222/in/a@b.csv", "sftp://files.example:2222/in/a@b.csv"),
        ("sftp://me:p@ss#1?@files.example/in", "sftp://files.example/in"),
        ("az://box/in?sv=2026&sig=abc", "az://box/in"),
        ("abfss://box@acme.dfs.core.windows.net/in", "abfss://box@acme.dfs.core.windows.net/in"),
        ("s3://bucket/what? #1 100%.csv", "s3://bucket/what? #1 100%.csv"),
        ("https://me:pw@files.example/a.csv?abc#def", "https://files.example/a.csv"),
        ("zip://::s3://key:secret@bucket/a.zip", "s3://bucket/a.zip"),
    ],
)
def test_a_url_is_shown_without_its_credentials(url, expected):
    assert shown(url) == expected


@pytest.mark.parametrize("login", ["key:can/ary", "key:123/ary", "key:c@n/ary", "key:can?a=ry"])
def test_a_password_that_could_pass_for_a_host_is_refused(login):
    with pytest.raises(ConfigError, match="percent-encode") as raised:
        shown(f"s3://{login}@bucket/in")
    assert "ary" not in str(raised.value)


@pytest.mark.parametrize("url", ["s3://", "sftp:///in"])
def test_a_url_without_a_bucket_or_host_is_refused(url):
    with pytest.raises(ConfigError, match="name of a bucket or host"):
        path_of(url)


def test_a_url_of_transforms_is_refused_unseen(refusal):
    file, url = write("in", {"a.csv": PEOPLE}) / "a.csv", f"https://me:{WRONG}@127.0.0.1/t.yaml"
    assert "not at a URL" in refusal("convert", file, "a.jsonl", "--transform", url)


def test_fsspec_s_own_configuration_serves_as_storage(bucket, monkeypatch):
    bucket.write({"in/a.csv": PEOPLE})
    protocol = {"az": "abfs", "gs": "gcs", "": "sftp"}.get(bucket.scheme, bucket.scheme)
    monkeypatch.setitem(fsspec.config.conf, protocol, bucket.storage())
    assert catalog_pipeline.scan(f"{bucket.url}/in")["datasets"][0]["rows"] == 2


def test_a_gcs_access_token_goes_to_the_store_alone(gcs, project, monkeypatch):
    monkeypatch.setattr("requests.Session.send", lambda *_, **__: pytest.fail("another host was asked"))
    project.configure({"path": gcs.url, "storage": gcs.storage() | {"token": WRONG}})
    assert project.crawl()["problems"] == []


def test_an_ssh_host_is_trusted_only_by_its_known_key(sftp, refusal):
    sftp.write({"in/a.csv": PEOPLE})
    sftp.use_environment()
    name, known_hosts = f"[127.0.0.1]:{sftp.relay.port}", sftp.home / ".ssh/known_hosts"
    sftp.trust(sftp.host_key, HostKeys.hash_host(name))
    known_hosts.write_text(f"# a note\n@cert-authority * ssh-rsa A\nbroken x\n{known_hosts.read_text()}")
    assert catalog_pipeline.scan(f"{sftp.url}/in")["datasets"][0]["rows"] == 2

    with known_hosts.open("a") as file:
        file.write(f"@revoked * {sftp.host_key.export_public_key().decode()}")
    assert "is revoked" in refusal("scan", sftp.url)
    sftp.trust(asyncssh.generate_private_key("ecdsa-sha2-nistp256"))
    said = refusal("scan", sftp.url)
    assert f"{sftp.host_key.get_fingerprint()}) has changed" in said
    assert f"ssh-keygen -R '{name}'" in said
    known_hosts.unlink()
    said = refusal("scan", sftp.url)
    assert "is unknown" in said
    assert f"ssh-keyscan -p {sftp.relay.port} 127.0.0.1" in said


def test_sftp_takes_a_key_file_and_cannot_be_told_to_trust_any_host(sftp, project):
    sftp.write({"a.csv": PEOPLE})
    sftp.client_key.write_private_key(project.root / "id")
    storage = {"username": USER, "key_filename": "id", "host_key": sftp.host_key.export_public_key().decode()}
    project.configure({"path": sftp.url, "storage": storage})
    assert project.crawl()["datasets"] == 1

    project.configure({"path": sftp.url, "storage": storage | {"host_key": "SHA256:another"}})
    with pytest.raises(StorageError, match=r"is not the one in storage\.host_key"):
        project.platform.connect().location.list()
    project.configure({"path": sftp.url, "storage": storage | {"host_key_policy": "auto_add"}})
    with pytest.raises(ConfigError, match="always checked"):
        project.crawl()


def test_loading_and_browsing_need_no_secret_and_no_store(s3, project):
    def end(folder):
        return {"path": f"{s3.url}/{folder}", "storage": s3.storage("${STORE_SECRET}")}

    project.configure(
        end("in"),
        masking={"targets": {"test": end("out")}},
        registries={"schemas": {"type": "folder", **end("schemas")}},
        pipelines={"all": {"input": end("in/*.csv"), "output": end("all.jsonl")}},
    )
    build_definitions(project.file)
    assert project.datasets() == {}
    assert [project.command(*words.split()).code for words in ("search email", "pipelines list")] == [0, 0]
    assert catalog_pipeline.scan(write("here", {"a.csv": PEOPLE}), config=project.file)["datasets"]
    assert s3.relay.connections == 0
    with pytest.raises(ConfigError, match=r"sources\.partners\.storage\.secret: .* STORE_SECRET is not set"):
        project.crawl()


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["s3://bucket/a", "s3a://bucket/a/b"], "none inside another"),
        ([f"https://me:{WRONG}@127.0.0.1/out"], "can only be read"),
    ],
)
def test_targets_that_cannot_work_are_refused(project, paths, message, refusal):
    project.configure(masking={"targets": {f"t{n}": {"path": path} for n, path in enumerate(paths)}})
    assert message in refusal("keys", "list", "--config", project.file)


def test_no_credential_is_left_by_good_or_failed_runs(s3, azure, sftp, project, monkeypatch):
    sftp.use_environment()
    sftp.write({"in/people.csv": PEOPLE})
    monkeypatch.setenv("STORE_SECRET", SECRET)
    monkeypatch.setenv("TMPDIR", str(project.root))
    signed = f"{azure.url}/out?sv=2026-01-01&sig=${{STORE_SECRET}}"
    project.configure(
        {"path": sftp.plain_url.replace("://", f"://{USER}:${{STORE_SECRET}}@") + "/in"},
        masking={
            "targets": {
                "test": {"path": f"{s3.url}/out", "storage": s3.storage("${STORE_SECRET}")},
                "other": {"path": signed, "storage": azure.storage("${STORE_SECRET}")},
            }
        },
        openlineage={"transport": {"type": "file", "log_file_path": "events.jsonl", "append": True}},
    )
    good = project.command("run", "--json")
    assert good.code == 0, good.err
    assert good.json["targets"]["other"]["path"] == f"{azure.url}/out"

    sftp.write({"in/staff.csv": PEOPLE})
    s3.relay.mend()
    s3.relay.go_away_when(lambda: b"PUT " in s3.relay.requests)
    failed = run_process("run", cwd=project.root)
    assert (failed.returncode, "cannot be reached" in " ".join(failed.stderr.split())) == (1, True)
    assert azure.copies("out") == ["partners/people.csv", "partners/staff.csv"]

    write(project.root / "said", {"out": good.out + good.err + failed.stdout + failed.stderr})
    for bucket in (s3, azure):
        write(project.root / bucket.name, {name: bucket.read(name) for name in bucket.names()})
    assert sftp.name in (project.root / "events.jsonl").read_text()
    assert places_holding(SECRET, project.root) == []
