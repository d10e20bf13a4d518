"""Sessions of the console, and its defence against forged requests."""

import json
import time

import pytest

from catalog_pipeline.access.tokens import revoke_token
from catalog_pipeline.web.console import sessions
from catalog_pipeline_tests.web.console import parsed, sign_in, submit, words
from catalog_pipeline_tests.web.tenants import PEOPLE_ID, served  # noqa: F401


def is_signed_in(client):
    answer = client.get("/datasets")
    assert answer.status_code == 200 or answer.headers["location"] == "/sign-in?next=/datasets"
    return answer.status_code == 200


def test_the_cookie_is_closed_to_scripts_and_is_not_the_token(server):
    client, token = server.anonymous(), server.token()
    assert not is_signed_in(client)
    refused = submit(client, "/sign-in", "/sign-in", token=token + "x")
    assert "unknown, expired or revoked" in words(parsed(refused, 401))
    assert token not in refused.text
    assert not is_signed_in(client)

    answer = submit(client, "/sign-in", "/sign-in", token=f" {token}\n", next="/search?q=a")
    cookie = answer.headers["set-cookie"]
    assert answer.headers["location"] == "/search?q=a"
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert token not in cookie
    assert is_signed_in(client)
    assert client.get("/api/v1/datasets").status_code == 401


def test_signing_in_leads_to_no_other_site(server):
    token = server.token()
    for asked in (
        "https://x.invalid",
        "//x.invalid",
        "/\\x.invalid",
        "/\t/x.invalid",
        "javascript:1",
        "/a\r\nb: c",
    ):
        assert (
            submit(server.anonymous(), "/sign-in", "/sign-in", token=token, next=asked).headers["location"]
            == "/"
        )


def test_a_link_signs_in_once(server):
    link = f"/sign-in?code={server.app.state.invitations.issue()}"
    first, second = server.anonymous(), server.anonymous()
    assert [first.get(link).headers["location"] for _ in range(2)] == ["/", "/"]
    assert "has been used" in words(parsed(second.get(link), 401))
    assert (is_signed_in(first), is_signed_in(second)) == (True, False)


def test_signing_out_ends_the_session_on_the_server(server):
    client, copy = sign_in(server), server.anonymous()
    copy.cookies.update(client.cookies.copy())
    assert is_signed_in(copy)
    submit(client, "/", "/sign-out")
    assert (is_signed_in(client), is_signed_in(copy)) == (False, False)


def test_revoking_a_token_ends_its_sessions_alone(server):
    maria, omar = sign_in(server, name="maria"), sign_in(server, name="omar")
    revoke_token(server.workspace, "maria")
    assert (is_signed_in(maria), is_signed_in(omar)) == (False, True)


@pytest.mark.parametrize(("hours", "is_open"), [([1.5, 3], True), ([2.1], False), (range(1, 14), False)])
def test_a_session_ends_when_idle_or_old(server, monkeypatch, hours, is_open):
    client = sign_in(server)
    for hour in hours:
        monkeypatch.setattr(sessions, "time", lambda hour=hour: time.time() + hour * 3600)
        found = is_signed_in(client)
    assert found == is_open


def test_a_form_needs_its_own_session_s_secret_and_site(project, server):
    client = sign_in(server)
    own, others = (
        parsed(each.get("/")).xpath("//*[@name='csrf']/@value")[0] for each in (client, sign_in(server))
    )
    form = {"field": json.dumps([PEOPLE_ID, "email"]), "action": "correct", "verdict": "not-personal"}
    for path in ("/review", "/discoveries", "/sign-out"):
        for secret, site in (
            (None, None),
            (others, None),
            ("é", None),
            (own, "same-site"),
            (own, "cross-site"),
        ):
            answer = client.post(path, data={**form, "csrf": secret}, headers={"Sec-Fetch-Site": site})
            assert "out of date" in words(parsed(answer, 403))
    assert project.field("people", "email").pii
    client.post("/review", data={**form, "csrf": own})
    assert not project.field("people", "email").pii


def test_signing_in_needs_the_form_s_secret(server):
    client, token = server.anonymous(), server.token()
    assert client.post("/sign-in", data={"token": token, "csrf": ""}).status_code == 403
    client.get("/sign-in")
    assert client.post("/sign-in", data={"token": token, "csrf": "guess"}).status_code == 403
    assert not is_signed_in(client)
