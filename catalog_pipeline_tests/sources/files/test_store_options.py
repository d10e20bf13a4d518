"""The options of s3fs and gcsfs reach the requests that we make with their credentials."""

import json

import pytest

from catalog_pipeline.sources.files.atomic_files import publish
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.sources.files.volumes import objects
from catalog_pipeline_tests.support import write


@pytest.mark.parametrize("size", [10, 11 << 20], ids=["whole", "in parts"])
def test_an_upload_to_s3_takes_the_extra_arguments(s3, monkeypatch, size):
    monkeypatch.setattr(objects, "PART_BYTES", 5 << 20)
    storage = s3.storage() | {"s3_additional_kwargs": {"Metadata": {"team": "billing"}}}
    copy = path_of(f"{s3.url}/a.csv", Settings(storage))
    publish(write(".", {"a.csv": b"x" * size}) / "a.csv", copy)
    found = s3.client.head_object(Bucket=s3.name, Key="a.csv")
    assert {name.lower(): value for name, value in found["Metadata"].items()} == {"team": "billing"}
    assert (found["ContentLength"], found["ContentType"], copy.is_file()) == (size, "text/csv", True)


def test_a_request_to_gcs_has_the_token_and_the_project_that_pays(serve):
    found = {"name": "a.csv", "size": "3", "generation": "1", "updated": "2026-01-01T00:00:00Z"}
    server = serve({"/storage/v1/b/bucket/o/a.csv": json.dumps(found)})
    storage = {"endpoint_url": server.url, "token": "invented", "requester_pays": "billing"}
    assert path_of("gs://bucket/a.csv", Settings(storage)).is_file()
    [request] = server.requests
    assert request.target.endswith("?userProject=billing")
    assert {name.lower(): value for name, value in request.headers.items()}[
        "authorization"
    ] == "Bearer invented"
