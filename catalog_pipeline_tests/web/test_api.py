"""What the API's routes do, for a caller who may use them."""

import json
from pathlib import Path

import pytest

from catalog_pipeline import views
from catalog_pipeline.lineage.sync import evaluate, pending
from catalog_pipeline_tests.orchestration.registries import mapping, schema
from catalog_pipeline_tests.support import PEOPLE, copies, rows, write
from catalog_pipeline_tests.web.tenants import (
    MAPPINGS,
    PEOPLE_ID,
    SHOP,
    configure,
    crawl,
    fault,
    ok,
    served,  # noqa: F401
)

REPOSITORY = "/api/v1/repository"


@pytest.fixture
def client(server):
    return server.client(name="maria")


def review(client, fields, **decisions):
    return client.post("/api/v1/reviews", json={"fields": fields, "set": decisions})


def found(client, **query):
    return [(hit["dataset"], hit["path"]) for hit in ok(client.get("/api/v1/search", params=query))["items"]]


def test_a_mapping_is_created_replaced_and_deleted_and_the_sensor_sees_each(project, client):
    def applied():
        assert pending(project.workspace, "shop", 0) == "a mapping changed"
        evaluate(project.workspace, "shop", 0)
        assert pending(project.workspace, "shop", 0) is None
        return ok(client.get("/api/v1/dataset", params={"id": "shop/orders"}))["facets"]

    ok(client.get(SHOP), 404)
    created = ok(client.post(SHOP, json=json.loads(mapping())), 201)
    assert (created["version"], created["author"]) == (1, "maria")
    assert applied()["ownership"]["owners"][0]["name"] == "sales"
    assert ok(client.get(SHOP)) == json.loads(mapping())
    assert ok(client.post(SHOP, json=ok(client.get(SHOP))))["version"] == 1
    assert pending(project.workspace, "shop", 0) is None

    assert ok(client.post(SHOP, data=mapping(Domain=".domain")))["changes"] == ["custom tag Domain added"]
    assert "retail" in json.dumps(applied())
    assert ok(client.get("/lineage/v1/mappings"))["items"][0]["version"] == 2

    ok(client.delete(SHOP), 204)
    assert "ownership" not in applied()
    ok(client.delete(SHOP), 404)
    assert ok(client.get(f"{MAPPINGS}/shop/avro/history"))["items"][-1]["changes"] == ["deleted"]
    ok(client.post(SHOP, data=mapping()), 201)


def test_the_public_example_gives_its_facets(project, server, shared):
    example, client = shared / "mapping-example", server.client(tenant="default")
    write(project.root, {"shop/customer-event.avsc": (example / "customer-event.avsc").read_text()})
    ok(client.post(SHOP, json=json.loads((example / "mapping.json").read_text())), 201)
    evaluate(project.workspace, "shop", 0)
    facets = ok(client.get("/api/v1/dataset", params={"id": "shop/customer-event"}))["facets"]
    expected = json.loads((example / "expected-facets.json").read_text())
    assert facets["ownership"]["owners"] == expected["ownership"]["owners"]


def test_a_wrong_mapping_is_refused_with_place_and_cause(client):
    for body, field, cause in [
        (mapping(Domain=".a |"), "mappings.custom_tags[0].expression", "does not compile"),
        ('{"mappings": {"ops": {"add_tag": {}}}}', "mappings.ops", "did you mean 'add_tags'"),
        ('{"column_mappings": {"custom_tags": [{"key": 1}]}}', "column_mappings.custom_tags[0].key", "text"),
        ('{"mappings": ', "body", "line 1, column 14"),
        ("", "body", "not JSON"),
        ("null", "body", "must be an object"),
        ("[]", "body", "must be an object"),
    ]:
        place, message = fault(client.post(SHOP, data=body))
        assert (place, cause in message) == (field, True), message
    assert fault(client.post(f"{MAPPINGS}/shop/XSD", data=mapping()))[0] == "schema_type"
    ok(client.post(f"{MAPPINGS}/partners/AVRO", data=mapping()), 404)
    ok(client.get(SHOP), 404)


def test_a_misspelt_filter_is_refused(client):
    place, message = fault(client.get("/api/v1/search?classificaton=EMAIL"))
    assert (place, "classification" in message) == ("classificaton", True)
    assert fault(client.get("/api/v1/datasets?sorce=shop"))[0] == "sorce"


def test_a_mapping_from_a_file_is_not_changed(server):
    client, path = server.client(tenants=["care"]), f"{MAPPINGS}/ward/AVRO"
    assert "ward.json" in ok(client.post(path, data=mapping()), 409)["message"]
    ok(client.delete(path), 409)
    assert ok(client.get(path)) == json.loads(mapping(Unit=".unit"))


def test_a_preview_stores_nothing(project, client):
    before, body = project.stored(), {"mapping": json.loads(mapping())}
    shown = ok(client.post(f"{SHOP}/preview", json=body))
    assert (shown["subject"], shown["subjects"], shown["changed"]) == ("orders", 1, 1)
    assert shown["dataset"]["facets"]["ownership"]["owners"][0]["name"] == "sales"
    given = ok(client.post(f"{SHOP}/preview", json=body | {"schema": {"text": schema(owner=None)}}))
    assert ("null", "add_ownership") in [(issue["kind"], issue["mapping"]) for issue in given["issues"]]
    assert fault(client.post(f"{SHOP}/preview", json=body | {"subject": "stays"}))[0] == "subject"
    assert project.stored() == before


def test_search_by_each_filter_in_pages(project, client):
    ok(client.post(SHOP, data=mapping(Domain=".domain")), 201)
    evaluate(project.workspace, "shop", 0)
    orders = [("shop/orders", "id"), ("shop/orders", "email")]
    for query in ({"owner": "sales"}, {"tag": "gold"}, {"custom_tag": "Domain=retail"}, {"source": "shop"}):
        assert found(client, **query) == orders
    assert found(client, custom_tag=["Domain=retail", "PII=true"]) == orders[1:]
    assert (
        found(client, classification="email") == found(client, pii=True) == [(PEOPLE_ID, "email"), orders[1]]
    )
    assert found(client, q="plan") == [(PEOPLE_ID, "plan")]
    assert found(client, limit=2) + found(client, offset=2) == found(client)
    page = ok(client.get("/api/v1/search", params={"limit": 2}))
    assert (page["total"], page["has_more"]) == (5, True)
    assert fault(client.get("/api/v1/search", params={"custom_tag": "Domain"}))[0] == "custom_tag"
    assert fault(client.get("/api/v1/search", params={"limit": 0}))[0] == "limit"


def test_a_quality_issue_is_listed(project, client):
    write(project.root, {"shop/bare.avsc": schema(owner=None)})
    ok(client.post(SHOP, data=mapping()), 201)
    evaluate(project.workspace, "shop", 0)
    issues = ok(client.get("/api/v1/issues", params={"dataset": "shop/bare"}))["items"]
    assert ("null", "add_ownership") in [(issue["kind"], issue["name"]) for issue in issues]


def test_an_id_may_hold_anything(project, client):
    names = ["Übersicht 客户 [a]", "a.b%2F#?&+", "a*", "ab"]
    project.crawl({f"{name}.csv": PEOPLE for name in names})
    write(project.root, {"shop/Zoë.v1-value.avsc": schema()})
    evaluate(project.workspace, "shop", 0)
    ids = [each["id"] for each in ok(client.get("/api/v1/datasets"))["items"]]
    assert len(ids) == len(names) + 3
    for id in ids:
        assert ok(review(client, {id: ["id"]}, description=id))["datasets"][0]["dataset"] == id
        page = ok(client.get("/api/v1/dataset/details", params={"id": id}))
        assert (page["summary"]["id"], page["fields"][0]["description"]) == (id, id)
        assert "schema" in ok(client.get("/api/v1/dataset", params={"id": id}))["facets"]
    ok(review(client, {"partners/main/*": ["id"]}, pii=True), 404)


def test_a_subject_of_another_tenant_cannot_get_in_the_way_of_a_review(project, client):
    configure(project, registries={"own": {"type": "repository", "tenant": "care"}})
    body = {"name": PEOPLE_ID, "schema": {"language": "AVRO", "text": schema()}}
    ok(client.post(f"{REPOSITORY}/schemas", json=body), 201)
    evaluate(project.workspace, "own", 0)
    assert ok(review(client, {PEOPLE_ID: ["id"]}, pii=True))["datasets"][0]["dataset"] == PEOPLE_ID


def test_a_review_makes_a_version_and_changes_the_copy(project, client):
    project.mask()
    done = ok(review(client, {PEOPLE_ID: ["plan"], "shop/orders": ["id"]}, pii=True, mask="redact"))
    assert [(each["version"], each["withdrawn"]) for each in done["datasets"]] == [(2, 1), (2, 0)]
    assert copies(project.masked) == []
    project.mask()
    assert rows(project.masked / "people.csv")[0]["plan"] == "X"

    latest = ok(client.get("/api/v1/dataset/history", params={"id": PEOPLE_ID}))["items"][0]
    assert (latest["version"], latest["author"]) == (2, "maria")
    changes = ok(client.get("/api/v1/dataset/diff", params={"id": PEOPLE_ID, "old": 1}))["changes"]
    assert {"field": "plan", "what": "pii", "before": False, "after": True} in changes
    ok(client.get("/api/v1/dataset/diff", params={"id": PEOPLE_ID, "old": 9}), 404)

    ok(client.post("/api/v1/reviews", json={"fields": {PEOPLE_ID: ["plan"]}, "clear": ["pii", "mask"]}))
    assert not project.field("people", "plan").pii
    ok(client.post("/api/v1/reviews/revert", json={"dataset": PEOPLE_ID, "version": 2}))
    assert project.field("people", "plan").pii


def test_a_new_field_awaits_review_until_it_is_accepted(project, client):
    project.crawl({"people.csv": "id,email,plan,channel\n1,ivo@example.org,free,web\n"})
    [waiting] = ok(client.get("/api/v1/reviews", params={"dataset": PEOPLE_ID}))["items"]
    assert (waiting["path"], waiting["why"]) == ("channel", "new")
    ok(review(client, {PEOPLE_ID: ["channel"]}, approved=True))
    assert ok(client.get("/api/v1/reviews", params={"dataset": PEOPLE_ID}))["items"] == []


def test_a_review_with_one_fault_changes_nothing(project, client):
    good = {"shop/orders": ["id"]}
    assert fault(review(client, good | {PEOPLE_ID: ["plna"]}, pii=True))[0] == "fields"
    assert fault(review(client, good, classification="EMIAL"))[0] == "set.classification"
    assert fault(review(client, good, pii="yes"))[0] == "set.pii"
    assert fault(review(client, good, mask="blur"))[0] == "set.mask"
    assert fault(review(client, good))[0] == "set"
    ok(review(client, good | {"clinic/main/patients.csv": ["ssn"]}, pii=False), 404)
    decided = {"path": "in", "datasets": {"people": {"fields": {"plan": {"pii": False}}}}}
    configure(project, sources={"partners": decided})
    crawl(project, "partners")
    ok(review(client, good | {PEOPLE_ID: ["plan"]}, pii=True), 409)
    assert project.datasets()["orders"].version == 1


def test_no_request_has_code_loaded_or_a_file_read(project, client):
    project.write_module("own", "open(__file__ + '.ran', 'w').close()\ndef mask(values, field, key): ...")
    for method in ("custom", " Custom"):
        refused = review(client, {PEOPLE_ID: ["email"]}, mask={"method": method, "use": "own.mask"})
        assert fault(refused)[0] == "set.mask"
    assert not (project.root / "own.py.ran").exists()

    xsd = '<schema xmlns="http://www.w3.org/2001/XMLSchema">{}</schema>'
    parts = {
        "part.json": '{"type": "string"}',
        "part.proto": 'syntax = "proto3"; message Part { string a = 1; }',
        "part.xsd": xsd.format('<element name="a" type="string"/>'),
    }
    wholes = [
        ("JSON", "part.json", '{"properties": {"a": {"$ref": "FILE"}}}'),
        ("PROTOBUF", "part.proto", 'syntax = "proto3"; import "FILE"; message Whole { Part part = 1; }'),
        ("XSD", "part.xsd", xsd.format('<include schemaLocation="FILE"/>')),
    ]

    def fields(language, text, place, **references):
        given = {"language": language, "text": text.replace("FILE", place), "references": references}
        answer = client.post(f"{REPOSITORY}/schemas", json={"name": "whole", "schema": given}).json()
        return answer.get("fields") or answer["errors"]

    def by_place():
        return [
            fields(language, text, place)
            for language, name, text in wholes
            for place in (name, str(Path(name).absolute()), Path(name).absolute().as_uri())
        ]

    without_files = by_place()
    write(".", parts)
    assert by_place() == without_files
    for language, name, text in wholes:
        assert fields(language, text, name, **{name: parts[name]})[-1]["type"] == "string"
    assert fault(client.post(f"{REPOSITORY}/schemas", json={"name": "a", "file": "part.json"}))[0] == "file"


def test_an_expression_reads_nothing_of_the_server(client, monkeypatch):
    monkeypatch.setenv("A_SECRET", "hush")
    write(".", {"own.jq": 'def own: "hush";', "own.json": '"hush"'})
    for text in ("$ENV.A_SECRET", "env.A_SECRET", 'include "./own"; own', 'import "./own" as $d; $d[0]'):
        response = client.post(f"{SHOP}/preview", json={"mapping": json.loads(mapping(Found=text))})
        assert response.status_code in (200, 422)
        assert "hush" not in response.text


def test_odd_text_is_no_server_error(client):
    for odd in ("\ud800", "\0", "9" * 5000, "😀/../"):
        given = {"text": schema(name=odd, owner=odd, doc=odd).replace("email", json.dumps(odd)[1:-1])}
        in_json = {"language": "JSON", "text": json.dumps({"properties": {odd: {"description": odd}}})}
        for path, body in [
            (SHOP, json.loads(mapping(**{odd: json.dumps(odd)}))),
            (SHOP, {odd: odd}),
            (f"{SHOP}/preview", {"mapping": json.loads(mapping()), "schema": given}),
            (f"{SHOP}/preview", {"mapping": odd, "subject": odd, "schema": {"text": odd}}),
            (f"{REPOSITORY}/schemas", {"name": "a", "schema": in_json}),
            (f"{REPOSITORY}/bindings", {"topic": odd, "schema": odd}),
            ("/api/v1/reviews", {"fields": {odd: [odd]}, odd: odd}),
            ("/api/v1/reviews", {"fields": {PEOPLE_ID: ["id"]}, "set": {"description": odd}}),
            ("/api/v1/reviews", {"fields": {PEOPLE_ID: ["id"]}, "set": {"mask": {"method": odd, odd: 1}}}),
        ]:
            assert client.post(path, json=body).status_code < 500, (path, ascii(odd[:9]))
        for path in (SHOP, f"{SHOP}/history", "/api/v1/audit", f"{REPOSITORY}/schema?reference=a"):
            assert client.get(path).status_code < 500, (path, ascii(odd[:9]))
    for path in (SHOP, f"{SHOP}/preview", "/api/v1/reviews"):
        for body in (b"[" * 100_000, b"\xff\xfe{", b'{"mapping": NaN}', b"1" * 5000):
            response = client.post(path, data=body, headers={"Content-Type": "application/json"})
            assert response.status_code in (400, 422)
    assert "Content-Type" in fault(client.post("/api/v1/reviews", data="{}"))[1]


def test_schemas_are_registered_and_bound(client):
    body = {"name": "shop/sales", "schema": {"language": "avro", "text": schema()}}
    entry = ok(client.post(f"{REPOSITORY}/schemas", json=body), 201)
    assert [field["path"] for field in entry["fields"]] == ["id", "email"]
    assert ok(client.post(f"{REPOSITORY}/schemas", json=body)) == entry
    assert ok(client.get(f"{REPOSITORY}/schema", params={"reference": "shop/sales@1"})) == entry
    assert [each["name"] for each in ok(client.get(f"{REPOSITORY}/schemas"))["items"]] == [
        "orders",
        "shop/sales",
    ]
    ok(client.get(f"{REPOSITORY}/schemas", params={"name": "absent"}), 404)
    for field, wrong in (("name", "12"), ("format", "pdf"), ("schema", {"language": "AVRO", "text": "{"})):
        assert fault(client.post(f"{REPOSITORY}/schemas", json=body | {field: wrong}))[0] == field

    pattern = {"topic": r"sales\..*", "is_pattern": True}
    assert ok(client.post(f"{REPOSITORY}/bindings", json=pattern | {"schema": "shop/sales@1"}))["pinned"] == 2
    assert ok(client.get(f"{REPOSITORY}/bindings"))["total"] == 2
    assert ok(client.get(f"{REPOSITORY}/lookup", params={"topic": "sales.eu"}))["format"] == "avro"
    ok(client.delete(f"{REPOSITORY}/bindings", params=pattern), 204)
    assert ok(client.get(f"{REPOSITORY}/lookup", params={"topic": "sales.eu"}))["binding"] is None
    for field, wrong in (("schema", "absent"), ("topic", "(")):
        refused = client.post(f"{REPOSITORY}/bindings", json=pattern | {"schema": "orders", field: wrong})
        assert fault(refused)[0] == field


def test_a_failure_quotes_nothing(client, monkeypatch, caplog):
    monkeypatch.setattr(views, "search", lambda *_: int("ivo@example.org"))
    response = client.get("/api/v1/search")
    assert response.status_code == 500
    assert "ValueError" in caplog.text
    assert "ivo" not in response.text + caplog.text
