"""Against the recorded replies of a real Karapace."""

import json
import re
from uuid import UUID

import pytest
import requests

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.registries import confluent
from catalog_pipeline.registries.base import Stamp
from catalog_pipeline.schemas.languages import parse
from catalog_pipeline_tests.registries.server import LoopbackServer, RegistryServer
from catalog_pipeline_tests.registries.support import Follower, client


@pytest.fixture
def exchanges(shared):
    return json.loads((shared / "registry" / "karapace-6.2.json").read_text())["exchanges"]


class Replay(LoopbackServer):
    def __init__(self, exchanges):
        super().__init__()
        self._replies = {_request(each["path"]): each for each in exchanges if each["method"] == "GET"}

    def answer(self, method, target, headers, body):
        reply = self._replies[_request(target)]
        return reply["status"], reply["body"]


def _request(target):
    """Without the parameters that the recording shows to be ignored."""
    path, _, query = target.partition("?")
    return path, frozenset(re.findall(r"(?:deleted|latestOnly)=\w+", query))


def comparable(body):
    """Karapace lays out `.proto` text anew, and words its errors in its own way."""
    if isinstance(body, list):
        return [comparable(each) for each in body]
    if not isinstance(body, dict):
        return body
    if body.get("schemaType") == "PROTOBUF":
        return {**body, "schema": sorted(re.findall(r"\w+", body["schema"]))}
    return {key: value for key, value in body.items() if key != "message"}


def test_our_server_answers_as_karapace_did(exchanges):
    with RegistryServer("karapace") as server, requests.Session() as session:
        for each in exchanges:
            reply = session.request(each["method"], server.url + each["path"], json=each["request_body"])
            body = reply.text if reply.text == "Not Found" else reply.json()
            assert (reply.status_code, comparable(body)) == (each["status"], comparable(each["body"])), each[
                "path"
            ]


@pytest.mark.parametrize("most_singly", [0, 200])
def test_the_client_reads_karapace_s_own_replies(project, exchanges, monkeypatch, most_singly):
    monkeypatch.setattr(confluent, "MOST_CONFIRMED_SINGLY", most_singly)
    with Replay(exchanges) as server:
        catalog = Follower(client(project, server))
        assert len(catalog.poll()[0]) == 12
        assert catalog.poll() == ([], [])
        assert catalog.known["trimmed-value"] == Stamp(3, "18")
        assert set(catalog.subjects["visits-value"].schema.references) == {
            "catalog/options.proto",
            "common/geo.proto",
        }
        for name in catalog.subjects.keys() - {"catalog/options.proto"}:
            assert parse(catalog.subjects[name].schema).fields, name

        before = {**catalog.known, "retired-value": Stamp(1, "15"), "trimmed-value": Stamp(4, "19")}
        found = catalog.registry.poll(before, 0)
        assert ([each.name for each in found.changed], found.removed) == (
            ["trimmed-value"],
            ["retired-value"],
        )

        assert catalog.registry.schema_by_id(5) == catalog.subjects["shipments-value"].schema
        with pytest.raises(InputError):
            catalog.registry.schema_by_id(9999)
        with pytest.raises(InputError):
            catalog.registry.schema_by_id(UUID(int=0))
