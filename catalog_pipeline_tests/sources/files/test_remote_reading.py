"""How much is fetched, and the commands that read and write single files."""

import io
import json
import os
from pathlib import Path
from unittest import mock

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import catalog_pipeline
from catalog_pipeline.lineage.registries import open_registry
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.sources.files import blocks
from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.sources.files.volumes import stores
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline_tests.servers.stores import SECRET, USER
from catalog_pipeline_tests.support import KEY, PEOPLE, run_command, write

SCHEMA = {"type": "record", "name": "Row", "fields": [{"name": "code", "type": "string"}]}


def large_file(format):
    """About 40 MB."""
    codes = pc.utf8_lpad(pa.array(range(1_000_000)).cast(pa.string()), 40, "x")
    table, out = pa.table({"code": codes}), io.BytesIO()
    if format == "csv":
        pyarrow.csv.write_csv(table, out)
    elif format == "parquet":
        pq.write_table(table, out, compression="none")
    elif format == "jsonl":
        out.write(b"".join(b'{"code":"%s"}\n' % code.encode() for code in codes[:10_000].to_pylist()) * 80)
    else:
        fastavro.writer(out, SCHEMA, [], sync_marker=bytes(16))
        fastavro.writer(one := io.BytesIO(), SCHEMA, table[:10_000].to_pylist(), sync_marker=bytes(16))
        out.write(one.getvalue()[out.tell() :] * 100)
    return out.getvalue()


@pytest.mark.parametrize(
    ("format", "store"), [("csv", "s3"), ("jsonl", "sftp"), ("avro", "sftp"), ("parquet", "s3")]
)
def test_a_sample_takes_a_small_part_of_a_large_file(format, store, request):
    bucket, data = request.getfixturevalue(store), large_file(format)
    bucket.use_environment()
    bucket.write({f"in/rows.{format}": data})
    [dataset] = catalog_pipeline.scan(f"{bucket.url}/in")["datasets"]
    assert dataset["sampled"]
    assert bucket.relay.served < len(data) / 8


class Held:
    """A volume of one file."""

    data = bytes(range(251)) * 4

    def stat(self, path):
        return Entry(path, "file", len(self.data))

    def read(self, path, start, size):
        return self.data[start : start + size]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1100), st.integers(-1, 400))))
def test_any_seeks_and_reads_give_the_file_s_bytes(moves):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stores, "_BLOCK_BYTES", 16)
        patch.setattr(blocks, "MOST_AT_ONCE", 80)
        plain = io.BytesIO(Held.data)
        with io.BufferedReader(stores.RangedFile(Held(), "a", Held().stat("a"), Cache()), 16) as stream:
            for position, size in moves:
                assert stream.seek(position) == plain.seek(position)
                assert (stream.read(size), stream.tell()) == (plain.read(size), plain.tell())


def test_events_are_converted_from_and_to_a_store(bucket, capsys):
    bucket.use_environment()
    bucket.write({"people.csv": PEOPLE})
    for source, target in (("people.csv", "a/people.parquet"), ("a/people.parquet", "b/people.pb")):
        assert run_command(capsys, "convert", f"{bucket.url}/{source}", f"{bucket.url}/{target}").code == 0
    assert pq.read_table(io.BytesIO(bucket.read("a/people.parquet")))["id"].to_pylist() == [1, 2]
    assert sorted(bucket.names()) == ["a/people.parquet", "b/people.pb", "b/people.proto", "people.csv"]

    assert (
        run_command(capsys, "stats", f"{bucket.url}/b/people.pb", "--out", f"{bucket.url}/s.jsonl").code == 0
    )
    assert len(json.loads(bucket.read("s.jsonl"))["fields"]) == 3
    same = run_command(capsys, "convert", f"{bucket.url}/people.csv", f"{bucket.url}/people.csv")
    assert (same.code, bucket.read("people.csv")) == (2, PEOPLE.encode())
    for ends in (("people.csv", "a/"), ("people.csv", ""), ("a", "c.csv")):
        urls = (f"{bucket.url}/{end}" for end in ends)
        assert "not a regular file" in run_command(capsys, "convert", *urls, "--from=csv", "--to=csv").err


def test_one_blob_is_read_with_a_signature_for_it_alone(azure):
    from azure.storage.blob import generate_blob_sas

    azure.write({"people.csv": PEOPLE})
    signature = generate_blob_sas(
        USER, azure.name, "people.csv", account_key=SECRET, permission="r", expiry="2999-01-01T00:00:00Z"
    )
    connection = f"BlobEndpoint={azure.endpoint}/{USER};SharedAccessSignature={signature}"
    with mock.patch.dict(os.environ, AZURE_STORAGE_CONNECTION_STRING=connection):
        assert catalog_pipeline.scan(f"{azure.url}/people.csv")["datasets"][0]["rows"] == 2
        assert catalog_pipeline.convert(f"{azure.url}/people.csv", "people.jsonl")["passed"] == 2


def test_rights_to_one_prefix_are_enough(s3, project):
    s3.write({"in/people.csv": PEOPLE, "other/people.csv": PEOPLE})
    everyone, name = {"Effect": "Allow", "Principal": {"AWS": ["*"]}}, f"arn:aws:s3:::{s3.name}"
    within = {"StringLike": {"s3:prefix": "in/*"}}
    rights = [
        {**everyone, "Action": "s3:ListBucket", "Resource": name, "Condition": within},
        {**everyone, "Action": "s3:GetObject", "Resource": f"{name}/in/*"},
    ]
    s3.client.put_bucket_policy(
        Bucket=s3.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": rights})
    )
    project.configure({"path": f"{s3.url}/in", "storage": {"endpoint_url": s3.endpoint, "anon": True}})
    assert project.run()["copies"][0]["records"] == 2


def test_an_empty_page_does_not_end_a_listing(serve):
    def listing(request):
        more = "<IsTruncated>true</IsTruncated><NextContinuationToken>on</NextContinuationToken>"
        found = (
            "<Contents><Key>in/a.csv</Key><Size>1</Size><ETag>e</ETag>"
            "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
        )
        return (
            f"<ListBucketResult>{found if 'continuation-token' in request.query else more}</ListBucketResult>"
        )

    storage = {"endpoint_url": serve({"/bucket": listing}).url, "anon": True}
    location = Location(path_of("s3://bucket/in", Settings(storage)))
    assert location.exists()
    assert [file.path for file in location.list()[0]] == ["a.csv"]


def test_a_file_url_is_percent_decoded():
    url = write("März 2026", {"people.csv": PEOPLE}).resolve().as_uri()
    for each in (url, url.replace("://", "://localhost")):
        assert catalog_pipeline.scan(each)["datasets"][0]["rows"] == 2


def test_a_pipeline_s_dead_letters_stay_on_this_machine(s3, project):
    s3.write({"in/a/1.jsonl": '{"n":1}\n', "in/b/2.jsonl": '{"n":2}\nbroken\n', "in/3.csv": "n\n3\n"})
    ends = {"input": "in/**/*.jsonl", "output": "in/all.jsonl"}
    ends = {role: {"path": f"{s3.url}/{path}", "storage": s3.storage()} for role, path in ends.items()}
    project.configure(pipelines={"all": ends})
    for _ in range(2):
        report = project.command("pipelines", "run", "all", "--json").json
        assert report["inputs"] == [f"{s3.url}/in/a/1.jsonl", f"{s3.url}/in/b/2.jsonl"]
    assert [json.loads(line) for line in s3.read("in/all.jsonl").splitlines()] == [{"n": 1}, {"n": 2}]
    assert [name for name in s3.names() if "dead" in name] == []
    assert Path(report["dead_letters"]).parent == project.root


def test_a_url_in_a_workspace_s_source_takes_its_credentials_and_rules(s3, project):
    table = io.BytesIO()
    pq.write_table(pa.table({"plan": ["free", "plus"]}), table)
    s3.write({"in/eu/people.parquet": table.getvalue()})
    rules = {"people": {"fields": {"plan": {"pii": True}}}}
    project.configure({"path": f"{s3.url}/in", "storage": s3.storage(), "datasets": rules})
    catalog_pipeline.mask(f"{s3.url}/in/eu", "out", key=KEY, config=project.file)
    assert "free" not in pq.read_table("out/people.parquet")["plan"].to_pylist()
    assert project.command("mask", f"{s3.url}/in", "--preview").code == 0


def test_a_folder_registry_is_read_and_an_outage_breaks_no_subject(gcs, project):
    gcs.write({"schemas/row.avsc": json.dumps(SCHEMA)})
    folder = {"type": "folder", "path": f"{gcs.url}/schemas", "storage": gcs.storage()}
    project.configure(registries={"schemas": folder})
    [(name, subject)] = open_registry(project.workspace, "schemas").differences({}, 0)
    assert (name, subject.problem) == ("row", None)

    gcs.relay.mend()
    gcs.relay.go_away_when(lambda: b"row.avsc" in gcs.relay.requests)
    with pytest.raises(RegistryError, match="cannot be reached"):
        list(open_registry(project.workspace, "schemas").differences({name: subject.stamp}, 0))


def test_the_sensor_notices_an_object_that_is_replaced(s3, project):
    from catalog_pipeline.orchestration.automation import _listing_digest

    project.configure({"path": f"{s3.url}/in", "storage": s3.storage(), "settle_seconds": 0})
    platform, seen = project.platform, []
    for text in (PEOPLE, PEOPLE, PEOPLE.replace("free", "gold")):
        s3.write({"in/people.csv": text})
        seen.append(_listing_digest(platform))
    assert seen[0] == seen[1] != seen[2]
