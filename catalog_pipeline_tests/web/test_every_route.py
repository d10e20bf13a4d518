"""What must hold for each route, of the API and of the console, whoever adds one."""

import re
from dataclasses import replace

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from catalog_pipeline.access.principal import Action
from catalog_pipeline.access.tokens import revoke_token
from catalog_pipeline.web.api.guard import guarded_router
from catalog_pipeline_tests.orchestration.registries import mapping
from catalog_pipeline_tests.orchestration.test_canary import BROKEN, PLANTED, planted_files
from catalog_pipeline_tests.support import places_holding
from catalog_pipeline_tests.web.calls import calls, prepare, signed_in
from catalog_pipeline_tests.web.tenants import SHOP, configure, ok, served  # noqa: F401


@pytest.fixture
def every(server):
    return calls(server.app, prepare(server))


def is_sent_to_sign_in(response):
    return response.status_code == 303 and response.headers["Location"].startswith("/sign-in")


def test_an_admin_gets_through_with_safe_headers(server, every):
    client = signed_in(server)
    assert {call.is_api for call in every} == {True, False}
    for call in every:
        is_deletion = "delete" in f"{call.method} {call.route}".lower()
        version = client.post(SHOP, data=mapping()).json()["version"] if is_deletion else 1
        response = call.send(client, version)
        assert response.ok, (call, response.text)
        assert is_sent_to_sign_in(response) == (call.route == "/sign-out")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.headers["Cache-Control"] == "no-store"


def test_no_valid_token(project, server, every):
    revoked, unknown = signed_in(server, name="gone"), server.anonymous()
    revoke_token(server.workspace, "gone")
    unknown.headers.update({"Authorization": "Bearer cpt_unknown", "X-Tenant-ID": "nowhere"})
    session_alone = signed_in(server)
    del session_alone.headers["Authorization"]
    before = project.stored()
    for call in every:
        for client in (server.anonymous(), unknown, revoked):
            if call.is_api:
                response = call.send(client, json=None, data="{", params={"limit": "many"})
                assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), call
            else:
                assert is_sent_to_sign_in(call.send(client)), call
        assert not call.is_api or call.send(session_alone).status_code == 401
    assert project.stored() == before
    assert server.anonymous().put("/api/v1/absent").status_code == 401


def test_the_wrong_role(project, server, every):
    roles = {
        f"no_{one}": [{"actions": [str(a) for a in Action if a != one], "resources": "*"}] for one in Action
    }
    elsewhere = [{"actions": "*", "resources": [["source", "other"], ["schema", "other"]]}]
    configure(project, access={"roles": {**roles, "none": [], "elsewhere": elsewhere}})
    clients = {role: signed_in(server, role) for role in (*roles, "none", "elsewhere", "viewer")}
    before = project.stored()
    for call in every[:-1]:  # anyone may sign out
        assert call.send(clients["none"]).status_code == 403, call
        if call.is_api:
            assert call.send(clients[f"no_{call.action}"], json=None, data="{").status_code == 403, call
        if call.method != "GET":
            assert call.send(clients["viewer"]).status_code == 403, call
            assert call.send(clients["elsewhere"]).status_code == 403, call
        else:
            assert not re.search("email|add_ownership|shop.orders", call.send(clients["elsewhere"]).text), (
                call
            )
    assert project.stored() == before


def test_the_wrong_tenant(project, server, every):
    wrong_header, stranger = server.client(tenant="care"), signed_in(server, tenants=["care"])
    before = project.stored()
    for call in every:
        if call.is_api:
            assert call.send(wrong_header).status_code == 403, call
        response = call.send(stranger)
        assert response.status_code in (200, 303, 403, 404), call
        if call.is_api and response.ok:  # a list, which is of its own tenant
            assert not re.search("partners|shop", response.text), call
        if call.method == "GET" and not call.is_api:
            # A page may repeat what it was asked, but must say the same of what does not exist.
            invented = replace(call, dataset="nowhere/main/nothing.csv").send(stranger).text
            assert response.text == invented.replace("nowhere", "partners").replace("nothing.", "people.")
            assert not re.search("sales|orders", response.text), call
            assert not re.search("partners|shop", call.send(stranger, params={}).text), call
    assert project.stored() == before


def test_a_route_that_names_no_right_is_open_to_nobody(server, every):
    assert all(call.action for call in every if call.is_api)
    router = guarded_router("/api/v1", "Forgetful")
    router.get("/forgotten")(lambda: "secret")
    server.app.include_router(router)
    ok(server.client().get("/api/v1/forgotten"), 403)


def test_no_planted_value_is_shown(project, server, caplog):
    project.run(planted_files() | BROKEN)
    values, client = prepare(server), signed_in(server)
    responses = [call.send(client) for call in calls(server.app, values)[:-1]]
    assert max(response.status_code for response in responses) < 500
    said = [response.text for response in responses]
    datasets = ok(client.get("/api/v1/datasets", params={"source": "partners"}))["items"]
    assert len(datasets) >= len(planted_files())
    for dataset in datasets:
        for call in calls(server.app, values, dataset["id"]):
            if call.method == "GET" and "/dataset" in call.route:
                response = call.send(client)
                assert response.ok, call
                said.append(response.text)
    said += [client.get(path).text for path in ("/api/v1/search?limit=500", "/search?pii=yes")]
    everything = "\n".join([*said, caplog.text])
    assert "card_number" in everything
    for value in PLANTED:
        assert value not in everything
        assert ok(client.get("/api/v1/search", params={"q": value}))["total"] == 0
        assert places_holding(value, project.root / ".catalog") == []


def test_the_document_describes_each_route_and_no_page_loads_from_elsewhere(server, every):
    client = server.anonymous()
    paths = ok(client.get("/openapi.json"))["paths"]
    for call in (call for call in every if call.is_api):
        operation = paths[call.route][call.method.lower()]
        assert operation["security"]
        for status, response in operation["responses"].items():
            assert status == "204" or "$ref" in response["content"]["application/json"]["schema"], call
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_schemathesis_finds_no_server_error(server, every):
    client = server.client()
    schema = schemathesis.openapi.from_dict(ok(client.get("/openapi.json")))
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.status_code_conformance]
    checks.append(schemathesis.checks.response_schema_conformance)
    quick = settings(
        max_examples=6,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in (each.ok() for each in schema.get_all_operations()):
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @quick
        @given(valid | invalid)
        def send(case):
            # Or nearly all would end at the check of the tenant or the registry.
            case.headers = {"Authorization": client.headers["Authorization"]}
            if "registry_id" in (case.path_parameters or ()):
                case.path_parameters["registry_id"] = "shop"
            case.call_and_validate(server.url, checks=checks)

        send()
