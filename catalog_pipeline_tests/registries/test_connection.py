import gzip
import logging
import ssl
import traceback

import pytest
import trustme

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.registries import http
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline_tests.registries.server import RegistryServer
from catalog_pipeline_tests.registries.support import client

SECRET = "hünter/2@x"
TOKEN = "a-token-for-tests"


@pytest.fixture
def server():
    with RegistryServer() as server:
        server.register("orders", '"string"')
        yield server


@pytest.fixture
def pauses(monkeypatch):
    found = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", found.append)
    return found


def names(registry):
    return [subject.name for subject in registry.poll({}, 0).changed]


def failure(registry):
    with pytest.raises(RegistryError) as caught:
        registry.poll({}, 0)
    return "".join(traceback.format_exception(caught.value))


def test_basic_auth_by_keys_or_in_the_url(project, monkeypatch):
    monkeypatch.setenv("REGISTRY_PASSWORD", SECRET)
    with RegistryServer(login=("ivo", SECRET)) as server:
        server.register("orders", '"string"')
        assert names(client(project, server, username="ivo", password="${REGISTRY_PASSWORD}")) == ["orders"]
        assert SECRET not in repr(project.workspace.config)
        url = server.url.replace("//", "//ivo:h%C3%BCnter%2F2%40x@") + "/"
        assert names(client(project, server, url=url)) == ["orders"]
        assert "401" in failure(client(project, server))


def test_a_bearer_token_and_more_headers(project):
    with RegistryServer(token=TOKEN) as server:
        server.register("orders", '"string"')
        registry = client(project, server, token=f"{TOKEN}\n", headers={"target-sr-cluster": "c1"})
        assert names(registry) == ["orders"]
        assert server.headers["target-sr-cluster"] == "c1"


@pytest.mark.parametrize("status", [401, 422, 500, 200, None])
def test_no_error_or_log_holds_a_credential(project, server, caplog, pauses, status):
    caplog.set_level(logging.DEBUG)
    server.fail("", status, {"error_code": TOKEN, "message": f"bad {TOKEN}"}, hang_up=not status)
    in_url = client(project, server, url=server.url.replace("//", f"//ivo:{TOKEN}@"), retries=1)
    shown = failure(in_url) + failure(client(project, server, token=TOKEN))
    assert server.url in shown
    assert TOKEN not in shown + caplog.text


def test_a_redirect_is_not_followed(project, server):
    with RegistryServer() as other:
        server.fail("", 307, headers={"Location": f"{other.url}/subjects"})
        assert "redirect" in failure(client(project, server, token=TOKEN))
        assert other.connections == 0


def test_passing_faults_are_retried_after_the_pause_that_is_asked_for(project, server, pauses):
    server.fail("", hang_up=True, times=1)
    server.fail("", 429, headers={"Retry-After": 7}, times=1)
    server.fail("", 503, headers={"Retry-After": 86400}, times=1)
    assert names(client(project, server, retries=3)) == ["orders"]
    assert pauses == [7, http.MAX_PAUSE_SECONDS]


def test_retries_end(project, server, pauses):
    server.fail("", 502)
    assert "502 Bad Gateway" in failure(client(project, server, retries=2))
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"delay": 0.5}, "no answer in time"),
        ({"status": 200, "body": ["x" * 500], "trickle": 0.01}, "no answer in time"),
        ({"status": 200, "body": b"<html>Sign in</html>"}, "not JSON"),
        ({"status": 200, "body": b"[" * 100_000}, "not JSON"),
        ({"status": 200, "body": {"subjects": []}}, "not that of a schema registry"),
        ({"status": 200, "body": b"[]", "headers": {"Content-Encoding": "gzip"}}, "exchange failed"),
    ],
)
def test_a_slow_or_senseless_reply(project, server, fault, message):
    server.fail("", **fault)
    assert message in failure(client(project, server, timeout_seconds=0.1 if "time" in message else 10))


def test_a_reply_is_limited_by_its_unpacked_size(project, server, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 1 << 20)
    server.fail("", 200, gzip.compress(b" " * (4 << 20)), headers={"Content-Encoding": "gzip"})
    assert "larger than 1 MiB" in failure(client(project, server))


def test_a_stopped_server(project, server):
    server.stop()
    assert "Connection refused" in failure(client(project, server))


def test_tls_with_our_own_ca_and_a_client_certificate(project):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    ours = authority.issue_cert("catalog.example.org")
    authority.cert_pem.write_to_path(project.root / "ca.pem")
    ours.cert_chain_pems[0].write_to_path(project.root / "cert.pem")
    ours.private_key_pem.write_to_path(project.root / "key.pem")
    ours.private_key_and_cert_chain_pem.write_to_path(project.root / "both.pem")
    with RegistryServer(tls=context) as server:
        server.register("orders", '"string"')
        assert "not trusted" in failure(client(project, server, cert_file="both.pem"))
        assert failure(client(project, server, ca_file="ca.pem"))
        assert "TLS failed" in failure(client(project, server, ca_file="ca.pem", cert_file="cert.pem"))
        assert server.requests == []
        for files in ({"cert_file": "both.pem"}, {"cert_file": "cert.pem", "key_file": "key.pem"}):
            assert names(client(project, server, ca_file="ca.pem", **files)) == ["orders"]
        with pytest.raises(ConfigError, match=r"registries\.main\.ca_file: there is no such file"):
            client(project, server, ca_file="lost.pem")
