import gzip
import io
import itertools
import random
import ssl
import time
from email.utils import formatdate
from unittest import mock

import pytest
import trustme

from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.sources.files import cache
from catalog_pipeline.sources.files.http import download, heads
from catalog_pipeline_tests.servers.http import Reply, file, html, redirect
from catalog_pipeline_tests.servers.processes import free_port
from catalog_pipeline_tests.sources.files.http.support import NOISE, opened, read, site

BLOCK = download.BLOCK
GZIP = {"Content-Encoding": "gzip"}


def part(status, start, end, said=None):
    """A server that answers any range with this one."""
    span = {"Content-Range": f"bytes {start}-{end - 1}/{len(NOISE)}"} if said is None else said
    return lambda request: Reply(NOISE[start:end], status, span) if "Range" in request.headers else NOISE


SERVERS = {
    "ranges": file(NOISE),
    "ranges without a stamp": file(NOISE, etag=False),
    "no ranges": file(NOISE, ranges=False),
    "no HEAD": file(NOISE, head=False),
    "chunked": file(NOISE, ranges=False, etag=False, head=False, framing="chunked"),
    "no length": file(NOISE, ranges=False, framing="close"),
    "always gzip": file(gzip.compress(NOISE, 1), headers=GZIP),
    "always the first range": part(206, 0, BLOCK),
    "a short range": part(206, 0, 100),
    "a range that it does not name": part(206, 0, BLOCK, {}),
    "a range as 200": part(200, 0, BLOCK),
}


@pytest.mark.parametrize("manner", SERVERS)
def test_any_order_of_reads_gives_the_right_bytes(serve, monkeypatch, manner):
    monkeypatch.setattr(cache, "MAX_CACHED_BYTES", 3 * BLOCK)
    chance, url = random.Random(3), serve({"/a.avro": SERVERS[manner]}).url + "/a.avro"
    assert read(url) == NOISE
    with opened(url) as stream:
        assert stream.seek(-8, io.SEEK_END) == len(NOISE) - 8
        assert stream.read() == NOISE[-8:]
        for _ in range(12):
            start, size = chance.randrange(len(NOISE) + 1000), chance.choice([1, BLOCK, 200_000])
            stream.seek(start)
            assert stream.read(size) == NOISE[start : start + size]


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("size", [0, 1, BLOCK, 2 * BLOCK, BLOCK + 1])
def test_sizes_at_the_edges_of_a_block(serve, ranges, size):
    server = serve({"/a.avro": file(NOISE[:size], ranges=ranges, head=False)})
    assert read(server.url + "/a.avro") == NOISE[:size]


def test_only_the_wanted_ranges_are_sent_and_only_once(serve):
    server = serve({"/a.avro": file(NOISE)})
    volume, path = site(server.url + "/a.avro")
    for _ in range(3):
        with volume.open(path) as stream:
            stream.seek(10 * BLOCK)
            assert stream.read(10) == NOISE[10 * BLOCK :][:10]
    assert server.sent == BLOCK


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("a.csv", gzip.compress(b"a,b", mtime=0), b"a,b"),
        ("a.csv.gz", gzip.compress(b"a,b", mtime=0), gzip.compress(b"a,b", mtime=0)),
        ("a.csv.gz", gzip.compress(gzip.compress(b"a,b", mtime=0), mtime=0), gzip.compress(b"a,b", mtime=0)),
    ],
    ids=["packed for the way", "labelled", "packed twice"],
)
def test_content_encoding_and_gz_files(serve, name, sent, expected):
    assert read(f"{serve({f'/{name}': file(sent, headers=GZIP)}).url}/{name}") == expected


def ends_early_and_silently(request):
    return Reply(
        NOISE, headers={"ETag": '"1"'}, framing="length" if request.method == "HEAD" else "close", cut=9
    )


@pytest.mark.parametrize(
    "route",
    [
        file(NOISE, cut=500),
        file(NOISE, framing="close", cut=500),
        file(NOISE, ranges=False, cut=3 * BLOCK),
        file(NOISE, ranges=False, etag=False, framing="chunked", cut=3 * BLOCK),
        file(gzip.compress(NOISE, 1), ranges=False, headers=GZIP, framing="close", cut=3 * BLOCK),
        ends_early_and_silently,
    ],
)
def test_a_body_cut_short_is_never_a_shorter_file(serve, route):
    with opened(serve({"/a.avro": route}).url + "/a.avro", retries=1) as stream:
        for _ in range(2):
            with pytest.raises(InputError, match="cut short"):
                stream.read()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_that_breaks_off_once_goes_on(serve, ranges):
    routes = itertools.chain([file(NOISE, ranges, cut=BLOCK + 5)] * 2, itertools.repeat(file(NOISE, ranges)))
    assert read(serve({"/a.avro": lambda request: next(routes)(request)}).url + "/a.avro") == NOISE


@pytest.mark.parametrize("etag", [True, False])
@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("new", [NOISE[::-1], NOISE + b"more"], ids=["same size", "longer"])
def test_two_versions_are_never_mixed(serve, monkeypatch, etag, ranges, new):
    monkeypatch.setattr(cache, "MAX_CACHED_BYTES", BLOCK)
    versions = [NOISE]
    with opened(serve({"/a.avro": file(lambda: versions[-1], ranges, etag)}).url + "/a.avro") as stream:
        stream.seek(-8, io.SEEK_END)
        stream.read()
        versions.append(new)
        for size in (-1, 1):
            stream.seek(0)
            with pytest.raises(InputError, match="changed while it was read"):
                stream.read(size)


def test_the_stamp_follows_etag_or_last_modified(serve, monkeypatch):
    monkeypatch.setattr(heads, "time", mock.Mock(time=time.time))
    server = serve()
    volume, path = site(server.url + "/a.csv")

    def stamp(headers):
        server.routes["/a.csv"] = Reply("a,b", headers=headers)
        return volume.stat(path).stamp

    days = [{"Last-Modified": formatdate(day * 86400, usegmt=True)} for day in (1, 2)]
    kinds = [{"ETag": '"1"'}, {"ETag": '"2"'}, *days]
    assert len({stamp(headers) for headers in kinds * 2} - {None}) == 4
    assert stamp({}) is stamp({"Last-Modified": "lately"}) is None
    # A script's output is as new as the reply, always.
    monkeypatch.setattr(
        "http.server.BaseHTTPRequestHandler.date_time_string", lambda _: days[0]["Last-Modified"]
    )
    assert stamp(days[0]) is None
    assert server.downloads == []


def test_output_that_differs_at_each_request_is_read_from_one_reply(serve):
    turns = itertools.count()
    server = serve({"/a.avro": file(lambda: bytes([next(turns)]) * 5 * BLOCK, ranges=False, etag=False)})
    volume, path = site(server.url + "/a.avro")
    for size in (10, -1):
        with volume.open(path) as stream:
            assert len(set(stream.read(size))) == 1


def test_credentials_follow_a_redirect_only_within_the_origin(serve):
    ours, theirs = serve(), serve()
    ours.routes = {"/a.csv": redirect("b.csv"), "/b.csv": redirect(theirs.url + "/c"), "/d": file("a,b")}
    theirs.routes = {"/c": redirect(ours.url + "/d")}
    keys = {"headers": {"X-Key": "k"}, "params": {"key": "k"}}
    assert read(ours.url.replace("//", "//ivo:pw@") + "/a.csv", **keys) == b"a,b"
    trusted = {
        request.target
        for request in ours.requests + theirs.requests
        if {"X-Key", "Authorization"} & set(request.headers) or request.query
    }
    assert trusted == {"/a.csv?key=k", "/b.csv"}


def test_a_signed_query_is_sent_as_it_was_given(serve):
    server = serve({"/a b.csv": file("a,b")})
    target = "/a%20b.csv?X-Cred=K%2F2026%2Fs3&sig=a+b%3D%3D&empty"
    assert read(server.url + target) == b"a,b"
    assert {request.target for request in server.requests} == {target}


def test_passing_faults_are_retried_after_the_pause_that_is_asked_for(serve, pauses):
    faults = [
        Reply(status=status, headers={"Retry-After": wait}) for status, wait in [(429, 7), (503, "1.5")]
    ]
    server = serve({"/a.csv": lambda request: faults.pop(0) if faults else file("a,b")(request)})
    assert read(server.url + "/a.csv") == b"a,b"
    assert pauses == [7, 1]


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (Reply(status=401), "HTTP 401 Unauthorized: check the credentials"),
        (Reply(status=404), "HTTP 404 Not Found"),
        (Reply(status=502), "HTTP 502 Bad Gateway"),
        (redirect("/a.csv"), "more than 10 redirects"),
        (redirect("file:///a.csv"), "no HTTP address"),
        (html("\n<!DOCTYPE html><title>Sign in</title>"), "HTML page, such as a login page"),
        (Reply("a,b", headers={"Content-Encoding": "br"}), "Content-Encoding other than gzip"),
    ],
)
def test_the_cause_is_named(serve, pauses, route, message):
    with pytest.raises(InputError, match=message):
        read(serve({"/a.csv": route}).url + "/a.csv")


def test_a_server_that_is_away_or_silent(serve, pauses):
    with pytest.raises(InputError, match="cannot be reached: Connection refused"):
        read(f"http://127.0.0.1:{free_port()}/a.csv")
    with pytest.raises(InputError, match="no answer in time"):
        read(serve({"/a.csv": lambda _: time.sleep(60)}).url + "/a.csv", timeout_seconds=0.05, retries=0)


@pytest.mark.parametrize("url", ["http://", "http://ivo:pass/word@127.0.0.1/a.csv", "http://[x/a.csv"])
def test_a_malformed_url_is_not_quoted(url):
    with pytest.raises(ConfigError, match=r"^give http\(s\)://HOST"):
        site(url)


def test_tls_with_our_own_ca_and_no_way_down_to_http(serve, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    plain = serve({"/a.csv": file("a,b")})
    server = serve({"/a.csv": file("a,b"), "/down.csv": redirect(plain.url + "/a.csv")}, tls=context)
    with pytest.raises(InputError, match=r"TLS certificate is not trusted.*ca_file"):
        read(server.url + "/a.csv")
    assert read(server.url + "/a.csv", ca_file="ca.pem") == b"a,b"
    with pytest.raises(InputError, match="from https to plain http"):
        read(server.url + "/down.csv", ca_file="ca.pem")
    assert plain.requests == []
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    assert read(server.url + "/a.csv") == b"a,b"
