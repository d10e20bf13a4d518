"""Tokens, roles, tenants and the audit log."""

import json
from datetime import timedelta

import pytest

from catalog_pipeline_tests.orchestration.registries import mapping
from catalog_pipeline_tests.support import places_holding
from catalog_pipeline_tests.web.serving import serving
from catalog_pipeline_tests.web.tenants import MAPPINGS, PEOPLE_ID, SHOP, configure, ok, served  # noqa: F401

LISTS = ("datasets", "search", "search/filters", "overview", "issues", "reviews", "audit", "discoveries")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sources(client):
    return {each["source"] for each in ok(client.get("/api/v1/datasets"))["items"]}


@pytest.mark.both_databases
def test_a_token_is_shown_once_works_at_once_and_ends_when_revoked(project):
    with serving(project) as server:
        assert project.command("tokens", "list", "--json").json == {"tokens": []}
        token = project.command("tokens", "create", "maria", "--role", "admin").out.removesuffix("\n")
        client = server.anonymous()
        assert ok(client.get("/api/v1/datasets", headers=bearer(token)))["total"] == 0
        assert project.command("tokens", "create", "maria", "--role", "viewer").code == 2
        assert project.command("tokens", "revoke", token).out == "The token of maria is revoked.\n"
        assert client.get("/api/v1/datasets", headers=bearer(token)).status_code == 401
    [listed] = project.command("tokens", "list", "--json").json["tokens"]
    assert (listed["name"], listed["roles"], listed["status"]) == ("maria", ["admin"], "revoked")
    entries = project.command("audit", "--json").json["entries"]
    assert [each["what"] for each in entries] == ["token.revoke", "token.create"]
    assert "maria" in project.command("audit").out
    assert places_holding(token, project.root) == []


def test_a_token_expires(project):
    project.command("tokens", "create", "ci", "--role", "viewer", "--expires", "90d")
    assert project.command("tokens", "list", "--json").json["tokens"][0]["expires"]
    with serving(project) as server:
        assert server.client(lifetime=timedelta(0)).get("/api/v1/datasets").status_code == 401
        assert server.client(lifetime=timedelta(hours=1)).get("/api/v1/datasets").status_code == 200


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["create", "ci", "--role", "admn"], "did you mean 'admin'"),
        (["create", "ci", "--role", "admin", "--tenant", "nobody"], "no tenant 'nobody'"),
        (["create", "ci", "--role", "admin", "--expires", "soon"], "--expires"),
        (["create", "a\nb", "--role", "admin"], "a token's name"),
        (["revoke", "ci"], "no valid token 'ci'"),
    ],
)
def test_a_wrong_call_is_explained(project, arguments, said):
    result = project.command("tokens", *arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


@pytest.mark.parametrize(
    ("grant", "said"),
    [
        ({"actions": ["RAED"], "resources": "*"}, "did you mean 'READ'"),
        ({"actions": "READ", "resources": [["table", "x"]]}, "no kind 'table'"),
        ({"actions": "READ", "resources": ["source", "part*"]}, "a whole name"),
        ({"actions": "READ", "resources": ["partners"]}, "a pair"),
        ({"actions": "READ"}, "resources: Field required"),
    ],
)
def test_a_wrong_role_is_explained(project, grant, said):
    project.configure(access={"roles": {"own": [grant]}})
    error = project.command("tokens", "list").err
    assert "access.roles.own.0" in error
    assert said in error


def test_a_role_grants_its_actions_on_its_resources_as_the_file_now_stands(project, server):
    def grant(*resources):
        roles = {"own": [{"actions": ["LINEAGE_IMPORT", "READ"], "resources": list(resources)}]}
        configure(project, access={"roles": roles})

    grant(["schema", "shop"])
    client = server.client("own")
    ok(client.post(SHOP, data=mapping()), 201)
    assert sources(client) == {"shop"}
    assert client.get("/api/v1/dataset", params={"id": PEOPLE_ID}).status_code == 403
    assert client.get("/api/v1/repository/schemas").status_code == 403

    grant(["source", "*"], ["source", "shop"], ["schema", "ward"])
    assert ok(client.delete(SHOP), 403)["message"] == 'this needs LINEAGE_IMPORT on ["schema", "shop"]'
    assert sources(client) == {"partners"}

    configure(project, access={"roles": {}})
    assert client.get("/api/v1/datasets").status_code == 403


def test_a_broken_file_grants_nothing_until_it_is_mended(project, server, caplog):
    client, text = server.client(), project.file.read_text()
    project.file.write_text(text + "acess: {}\n")
    assert "acess" not in ok(client.get("/api/v1/datasets"), 503)["message"]
    assert "did you mean 'access'" in caplog.text
    assert server.anonymous().get("/api/v1/datasets").status_code == 401
    project.file.unlink()
    ok(client.get("/api/v1/datasets"), 503)
    project.file.write_text(text)
    ok(client.get("/api/v1/datasets"))


def test_the_tenant_header_narrows_a_token(project, server):
    both = {"tenants": ["default", "care"]}
    assert sources(server.client(**both)) == {"partners", "shop", "clinic", "ward"}
    assert sources(server.client(**both, tenant="care")) == {"clinic", "ward"}
    assert server.client(**both, tenant="care").post(SHOP, data=mapping()).status_code == 404
    real, invented = (server.client(tenant=name).get("/api/v1/datasets") for name in ("care", "nowhere"))
    assert ok(real, 403) == ok(invented, 403)

    client = server.client()
    configure(project, sources={"partners": {"path": "in", "tenant": "care"}})
    assert sources(client) == {"shop"}


def test_no_list_filter_or_count_tells_of_another_tenant(server):
    theirs, ours = server.client(tenants=["care", "default"]), server.client()
    ok(theirs.post("/api/v1/discoveries", json={"source": "clinic"}), 202)
    paths = ["/lineage/v1/mappings", *(f"/api/v1/{name}" for name in LISTS)]
    seen, hidden = ("".join(str(ok(client.get(path))) for path in paths) for client in (theirs, ours))
    for word in ("clinic", "'ward", "patient", "SSN", "nurses", "Unit", "icu", "care"):
        assert word in seen
        assert word not in hidden
    assert ok(ours.get("/api/v1/search", params={"classification": "ssn"}))["total"] == 0
    assert ok(ours.get("/api/v1/overview"))["totals"]["datasets"] == 2


def test_what_is_another_tenants_looks_like_what_does_not_exist(server):
    def answers(client, source, registry):
        id = f"{source}/main/patients.csv"
        responses = [
            client.get(f"{MAPPINGS}/{registry}/AVRO"),
            client.post(f"{MAPPINGS}/{registry}/AVRO", data=mapping()),
            client.delete(f"{MAPPINGS}/{registry}/AVRO"),
            client.get("/api/v1/dataset", params={"id": f"{registry}/stays"}),
            client.get("/api/v1/dataset/history", params={"id": id}),
            client.get("/api/v1/search", params={"source": source}),
            client.get("/api/v1/issues", params={"dataset": id}),
            client.post("/api/v1/reviews", json={"fields": {id: ["ssn"]}, "set": {"pii": False}}),
            client.post("/api/v1/discoveries", json={"source": source}),
        ]
        return [(each.status_code, each.text.replace(source, "").replace(registry, "")) for each in responses]

    for role in ("admin", "viewer"):
        client = server.client(role)
        assert answers(client, "clinic", "ward") == answers(client, "nowhere", "absent")
    assert {status for status, _ in answers(server.client(), "clinic", "ward")} == {404}


def test_the_repository_belongs_to_one_tenant(project, server):
    ours, theirs = server.client(), server.client(tenants=["care"])
    assert [each.get("/api/v1/repository/schemas").status_code for each in (ours, theirs)] == [200, 403]
    configure(project, access={"repository_tenant": "care"})
    assert [each.get("/api/v1/repository/schemas").status_code for each in (ours, theirs)] == [403, 200]


@pytest.mark.both_databases
def test_every_change_is_in_the_audit_log(project, server):
    client = server.client(name="maria")
    responses = [
        client.post(SHOP, data=mapping()),
        client.delete(SHOP),
        client.post("/api/v1/reviews", json={"fields": {PEOPLE_ID: ["plan"]}, "set": {"pii": True}}),
        client.post("/api/v1/reviews/revert", json={"dataset": PEOPLE_ID, "version": 1}),
        client.post("/api/v1/discoveries", json={"source": "partners"}),
        client.post("/api/v1/repository/schemas", json={"name": "images", "format": "raw"}),
        client.post("/api/v1/repository/bindings", json={"topic": "camera", "schema": "images"}),
        client.delete("/api/v1/repository/bindings", params={"topic": "camera"}),
    ]
    assert all(each.ok for each in responses)
    entries = ok(client.get("/api/v1/audit", params={"who": "maria"}))["items"][::-1]
    assert [(each["what"], each["resource"]) for each in entries] == [
        *((what, ["schema", "shop"]) for what in ("mapping.set", "mapping.delete")),
        *((what, ["source", "partners"]) for what in ("review", "revert", "discovery.start")),
        *((what, ["repository", "*"]) for what in ("schema.register", "binding.set", "binding.delete")),
    ]
    details = {"dataset": PEOPLE_ID, "version": 2, "fields": ["plan"], "set": {"pii": True}, "clear": []}
    assert entries[2]["details"] == details
    assert project.command("audit", "--who", "maria", "--json").json["entries"] == entries[::-1]

    configure(project, access={"roles": {"auditor": [{"actions": "AUDIT", "resources": ["schema", "*"]}]}})
    assert ok(server.client("auditor").get("/api/v1/audit"))["items"] == entries[1::-1]


def test_changes_by_command_are_in_the_audit_log(project, server):
    commands = {
        "review": "review set people plan --pii",
        "revert": "revert people 1",
        "mapping.set": f"mappings set shop avro {project.root / 'ward.json'}",
        "mapping.delete": "mappings delete shop avro",
        "schema.register": "schemas register images --format raw",
        "binding.set": "schemas bind camera images",
        "binding.delete": "schemas unbind camera",
    }
    for command in commands.values():
        assert project.command(*command.split()).code == 0
    entries = project.command("audit", "--json").json["entries"]
    by_the_fixture = ["schema.register", "binding.set"]
    assert [each["what"] for each in reversed(entries)] == [*by_the_fixture, *commands]


def test_a_body_has_a_limit_which_a_stranger_does_not_get_to_meet(project, server):
    configure(project, access={"max_body_bytes": 2000})
    client, large = server.client(), json.dumps({"source": "x" * 3000}).encode()
    for path in (SHOP, "/api/v1/discoveries"):
        for body in (lambda: large, lambda: iter([large[:1500], large[1500:]])):
            assert "2,000 bytes" in ok(client.post(path, data=body()), 413)["message"]
            assert server.anonymous().post(path, data=body()).status_code == 401
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.anonymous().post("/sign-in", data=iter([large]), headers=form).status_code == 413
    ok(client.post(SHOP, data=iter([mapping().encode()])), 201)
