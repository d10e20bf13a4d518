import json

import pytest

from catalog_pipeline.model.schemas import Language
from catalog_pipeline.registries.base import RegistryError, Stamp
from catalog_pipeline.schemas.languages import parse
from catalog_pipeline_tests.registries.server import FLAVOURS, RegistryServer
from catalog_pipeline_tests.registries.support import Follower, client, record

NOTHING = ([], [])
GONE = {"error_code": 40401, "message": "Subject not found."}
PLACE = 'syntax = "proto3"; package geo; message Place { string city = 1; }'


@pytest.fixture(params=FLAVOURS)
def server(request):
    with RegistryServer(request.param) as server:
        yield server


@pytest.fixture
def catalog(project, server):
    return Follower(client(project, server))


def paths(subject):
    return [".".join(field.path) for field in parse(subject.schema).fields]


def fill(server, count):
    for number in range(count):
        server.register(f"s{number}", record(f"R{number}", "id"))


def singly(server):
    return [request for request in server.requests if "/versions/" in request]


def test_new_changed_and_deleted_subjects(server, catalog):
    assert catalog.poll() == NOTHING
    server.register("orders", record("Order", "id"))
    server.register("twin", record("Order", "id"))
    server.register("money", {"type": "number"}, "JSON")
    assert catalog.poll() == (["money", "orders", "twin"], [])
    assert [catalog.subjects[name].language for name in ("orders", "money")] == [Language.AVRO, Language.JSON]
    assert catalog.poll() == NOTHING

    server.register("orders", record("Order", "id", "note"))
    server.delete("twin")
    assert catalog.poll() == (["orders"], ["twin"])
    assert catalog.subjects["orders"].stamp == Stamp(2, "3")
    assert paths(catalog.subjects["orders"]) == ["id", "note"]
    assert catalog.poll() == NOTHING


def test_a_subject_made_again_with_the_same_version_number_is_a_change(server, catalog):
    server.register("orders", record("Order", "id"))
    catalog.poll()
    server.delete("orders", permanent=True)
    server.register("orders", record("Order", "key"))
    assert catalog.poll() == (["orders"], [])


def test_subjects_are_quoted(server, catalog):
    names = ["geo/v1/place.proto", "märz 100%?#"]
    for name in names:
        server.register(name, PLACE, "PROTOBUF")
    assert catalog.poll() == (names, [])
    assert "GET /subjects/geo%2Fv1%2Fplace.proto/versions/latest" in server.requests
    assert not any(subject.problem for subject in catalog.subjects.values())


def test_a_listed_subject_that_is_not_found_costs_no_other(server, catalog):
    fill(server, 3)
    server.fail("/s1/", 404, GONE)
    assert catalog.poll() == (["s0", "s2"], [])
    assert catalog.poll() == NOTHING


def test_a_forbidden_subject_is_a_problem_if_new_and_is_kept_if_known(server, catalog):
    fill(server, 1)
    catalog.poll()
    fill(server, 3)
    server.fail("/s[01]/", 403, {"error_code": 40301})
    assert catalog.poll() == (["s1", "s2"], [])
    assert "403" in catalog.subjects["s1"].problem
    assert catalog.poll() == NOTHING
    server.faults.clear()
    assert catalog.poll() == (["s1"], [])


def test_only_the_registry_s_own_word_removes_a_subject(server, catalog):
    fill(server, 2)
    catalog.poll()
    server.fail(r"^/subjects(\?|$)", 200, [])
    assert catalog.poll() == NOTHING
    server.fail("/versions/", 404, b"<html>no route</html>")
    assert catalog.poll() == NOTHING


@pytest.mark.parametrize("path", ["^/subjects$", "^/schemas", "/versions/"])
def test_a_401_fails_the_poll(server, catalog, path):
    fill(server, 2)
    catalog.poll()
    server.delete("s0")
    server.fail(path, 401, {"error_code": 401})
    with pytest.raises(RegistryError, match="401 Unauthorized: check the credentials"):
        catalog.poll()


def test_all_of_1001_schemas_are_read_in_a_few_calls(server, catalog):
    fill(server, 1002)
    server.subjects.most_subjects = 600
    for name in ("s7", "s8"):
        server.register(name, record("Withdrawn", "id"))
    server.delete("s7", version=2)
    server.delete("s8")
    assert len(catalog.poll()[0]) == 1001
    assert json.loads(catalog.subjects["s7"].schema.text)["name"] == "R7"
    assert set(singly(server)) == {"GET /subjects/s7/versions/latest"}

    server.requests.clear()
    assert not catalog.registry.has_changed(catalog.known, 0)
    assert len(server.requests) < 150


def test_a_listing_of_many_pages_is_read_whole(server, catalog, monkeypatch):
    monkeypatch.setattr("catalog_pipeline.registries.confluent_api.PAGE_ROWS", 40)
    fill(server, 250)
    assert len(catalog.poll()[0]) == 250
    assert singly(server) == []

    server.requests.clear()
    assert not catalog.registry.has_changed(catalog.known, 0)
    assert len(set(server.requests)) == len(server.requests)


def test_a_soft_deleted_latest_version_is_found_within_a_round(server, catalog):
    fill(server, 250)
    server.register("s5", record("R5", "id", "note"))
    catalog.poll()
    server.delete("s5", version=2)
    assert sorted(catalog.poll(turn) for turn in (7, 8, 9)) == [NOTHING, NOTHING, (["s5"], [])]
    assert catalog.subjects["s5"].stamp.version == 1


@pytest.mark.parametrize(
    ("status", "body"), [(403, {}), (404, b""), (500, {}), (200, []), (200, [{"id": 1}])]
)
def test_without_the_bulk_call_each_subject_is_asked_for(server, catalog, status, body):
    fill(server, 3)
    server.fail("^/schemas", status, body)
    assert catalog.poll() == (["s0", "s1", "s2"], [])
    server.register("s1", record("R1", "id", "note"))
    server.delete("s2")
    assert catalog.poll() == (["s1"], ["s2"])


def test_subjects_are_asked_for_concurrently(server, catalog):
    fill(server, 8)
    server.fail("/versions/", delay=0.2)
    catalog.registry.poll({}, 0)
    assert server.connections > 1


def test_references_are_followed_to_their_own_version_and_fetched_once(project, server):
    server.register("city", record("City", "name"))
    server.register("address", record("Address", city="City"), references=[("City", "city", 1)])
    server.register("address", record("Address", "line"))
    for name in ("a", "b"):
        server.register(name, record(name, home="Address"), references=[("Address", "address", 1)])
    found = {subject.name: subject for subject in client(project, server, concurrency=1).poll({}, 0).changed}
    assert paths(found["a"]) == paths(found["b"]) == ["home", "home.city", "home.city.name"]
    assert server.requests.count("GET /subjects/address/versions/1") == 1


def test_a_lost_reference_is_tried_as_deleted_then_reported_and_never_replaced(server, catalog):
    server.register("address", record("Address", "old"))
    server.register("address", record("Address", "new"))
    server.register("order", record("Order", home="Address"), references=[("Address", "address", 1)])
    server.delete("address", version=1)
    server.fail(r"versions/1\?deleted=true", 404, {"error_code": 40402})
    assert catalog.poll() == (["address", "order"], [])
    assert catalog.subjects["order"].schema is None
    assert "version 1 of address" in catalog.subjects["order"].problem
    assert catalog.poll() == NOTHING

    server.faults.clear()
    assert catalog.poll() == (["order"], [])
    assert paths(catalog.subjects["order"]) == ["home", "home.old"]


def test_an_outage_while_following_a_reference_is_no_verdict_on_the_schema(server, catalog):
    server.register("address", record("Address", "line"))
    server.register("order", record("Order", home="Address"), references=[("Address", "address", 1)])
    server.fail("versions/1", 503)
    with pytest.raises(RegistryError, match="503"):
        catalog.registry.poll({}, 0)


def test_references_in_a_circle_end(server, catalog):
    for name, other in ("ab", "ba"):
        schema = {
            "type": "object",
            "properties": {name: {"type": "string"}, "next": {"$ref": f"{other}.json"}},
        }
        server.register(name, schema, "JSON", [(f"{other}.json", other, 1)])
    catalog.poll()
    assert paths(catalog.subjects["a"])[:4] == ["a", "next", "next.b", "next.next"]


def test_a_chain_of_references_has_a_limit(server, catalog):
    server.register("s0", '"string"')
    for number in range(1, 103):
        server.register(f"s{number}", record(f"R{number}"), references=[("r", f"s{number - 1}", 1)])
    catalog.poll()
    assert catalog.subjects["s100"].schema
    assert "100 levels" in catalog.subjects["s102"].problem


def test_an_unknown_schema_type_is_a_problem_of_its_subject(server, catalog):
    server.register("odd", "struct A {}", "THRIFT")
    catalog.poll()
    assert catalog.subjects["odd"].language is None
    assert "THRIFT" in catalog.subjects["odd"].problem
    assert catalog.poll() == NOTHING


def test_each_context_has_its_own_references_and_ids(project):
    with RegistryServer() as server:
        for context, field in (("", "plain"), (":.eu:", "european")):
            server.register(f"{context}address", record("Address", field))
            server.register(
                f"{context}order", record("O", to="Address"), references=[("Address", "address", 1)]
            )
        server.register("export", record("E", to="Address"), references=[("Address", ":.eu:address", 1)])
        catalog = Follower(client(project, server))
        catalog.poll()
        found = [paths(catalog.subjects[name])[1] for name in ("order", ":.eu:order", "export")]
        assert found == ["to.plain", "to.european", "to.european"]
        assert "plain" in catalog.registry.schema_by_id(1).text
        assert "european" in catalog.registry.schema_by_id(2, ":.eu:order").references["Address"].text
