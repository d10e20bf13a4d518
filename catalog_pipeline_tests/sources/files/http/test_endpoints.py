import gzip
import json
from datetime import date

import pydantic
import pytest

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.sources.files.http import pages
from catalog_pipeline.workspace.config.sources import SourceConfig
from catalog_pipeline_tests.servers.http import Reply, html
from catalog_pipeline_tests.sources.files.http.support import opened, read

RECORDS = [{"id": number, "email": f"user{number}@example.org"} for number in range(7)]


def api(request):
    """Three records a page, with every kind of sign that leads on."""
    query = request.query
    assert (query["key"], query["status"]) == ("k", "open")
    start = int(query.get("offset", query.get("cursor", "c+0")[2:]))
    start = 3 * (int(query["page"]) - 1) if "page" in query else int(query.get("after", start - 1)) + 1
    more = start + 3 < len(RECORDS)
    url = f"users?status=open&offset={start + 3}" if more else None
    meta = {"cursor": f"c+{start + 3}" if more else "", "more": more, "total": len(RECORDS), "pages": 3}
    body = {"meta": meta, "data": {"items": RECORDS[start : start + 3]}, "@odata.nextLink": url}
    return Reply(body, headers={"Link": f'<users>; rel="first", <{url}>; rel="next"'} if more else {})


def lines(server, **endpoint):
    keys = {"params": {"key": "k"}, "retries": 1, "endpoints": {"users": endpoint}}
    return read(server.url + "/v2", **keys).decode().splitlines()


@pytest.mark.parametrize(
    ("paging", "requests"),
    [
        (None, 3),
        ({"type": "next_url", "next": "@odata.nextLink"}, 3),
        ({"type": "cursor", "next": "meta.cursor"}, 3),
        ({"type": "cursor", "param": "after", "last_record": "id", "more": "meta.more"}, 3),
        ({"type": "cursor", "param": "after", "last_record": "id"}, 4),
        ("page", 4),
        ({"type": "page", "total_pages": "meta.pages"}, 3),
        ("offset", 4),
        ({"type": "offset", "total": "meta.total"}, 3),
    ],
)
def test_each_kind_of_paging_gives_every_record_once(serve, paging, requests):
    server = serve({"/v2/users": api})
    found = lines(server, params={"status": "open", "limit": 100}, records="data.items", paging=paging)
    assert [json.loads(line) for line in found] == RECORDS
    assert len(server.requests) == requests


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_records_keep_their_spelling(serve, encoding):
    record = r'{"n": 123456789012345678901234567890, "fee":3.10, "e":1E+400, "n":-0, "s":"ü\u00fc\n ]\ud800"}'
    body = f' {{"x":{{"data":1}},\n "d\\u0061ta" : [\r\n  {record},\n {{\n  "a": [\n   null ]\n }}, 7 ] }}\n'
    reply = Reply(gzip.compress(body.encode(encoding)), headers={"Content-Encoding": "gzip"})
    assert lines(serve({"/v2/users": reply})) == [record, '{"a": [null ]}', "7"]


@pytest.mark.parametrize(
    ("reply", "endpoint", "expected"),
    [
        ([{"a": 1}], {}, ['{"a": 1}']),
        (
            {"users": [{"a": 1}], "tags": [], "next": None, "links": {"next": {"href": None}}},
            {},
            ['{"a": 1}'],
        ),
        ({"a": 1}, {"records": ""}, ['{"a": 1}']),
        ({"data": None}, {"records": "data"}, []),
        (Reply(status=204), {"paging": {"type": "page", "total": "total"}}, []),
        ({"data": [1], "next": "x"}, {"paging": "none"}, ["1"]),
    ],
)
def test_shapes_of_a_single_page(serve, reply, endpoint, expected):
    assert lines(serve({"/v2/users": reply}), **endpoint) == expected


def second(reply):
    return lambda request: reply if "n" in request.query else Reply([1], headers={"Link": "<?n=2>; rel=next"})


def endless(records):
    return lambda request: {"data": records and [request.target], "c": len(request.target) * "x"}


CURSOR = {"type": "cursor", "next": "c"}
NEXT = {"type": "next_url", "next": "next"}


@pytest.mark.parametrize(
    ("route", "endpoint", "message"),
    [
        (lambda request: {"data": [request.target], "c": "same"}, {"paging": CURSOR}, "page 3: .* loops"),
        ([1, 2], {"paging": "page"}, "page 2: .* repeats the records"),
        (endless(True), {"paging": {**CURSOR, "max_pages": 5}}, "does not end in 5 pages"),
        (endless([]), {"paging": CURSOR}, "100 pages in a row are empty"),
        ({"data": [1], "next": "http://127.0.0.1:1/users"}, {"paging": NEXT}, "another origin"),
        ({"data": [1], "next": {"href": "x"}}, {"paging": NEXT}, "neither text nor a number"),
        ({"data": [1], "meta": {"next_cursor": "x"}}, {"paging": CURSOR}, "further page in 'next_cursor'"),
        ({"data": [1], "has_more": True}, {}, "further page in 'has_more'"),
        ({"data": [1], "m": True}, {"paging": {**CURSOR, "more": "m"}}, "does not lead to them"),
        ({"data": [], "n": 9}, {"paging": {"type": "offset", "total": "n"}}, "does not lead to them"),
        ({"data": [1]}, {"paging": {"type": "offset", "total": "n"}}, "no whole number at 'n'"),
        ({"data": [1]}, {"paging": {"type": "cursor", "last_record": "id"}}, "last record has no 'id'"),
        ({"name": "x", "roles": []}, {}, "give their path in 'records'"),
        ({"error": "x"}, {"records": "data"}, "no records at 'data'"),
        ({"data": "x"}, {"records": "data"}, "neither a list nor an object"),
        (second({"data": [], "errors": ["x"]}), {}, "page 2: the reply holds an error"),
        (second(Reply(status=404)), {}, "page 2: HTTP 404"),
        (second(Reply(status=500)), {}, "page 2: HTTP 500"),
        (second(Reply([2, 3], cut=3)), {}, "page 2: the reply is cut short"),
        (second(Reply([2, 3], framing="close", cut=3)), {}, "page 2: .* not valid JSON"),
        (second(html("<html><body>Sign in")), {}, "page 2: .* login page"),
        (second("[" * 100_000), {}, "page 2: .*(deep|nest)"),
        (second(Reply(gzip.compress(b" " * (2 << 20)), headers={"Content-Encoding": "gzip"})), {}, "1 MiB"),
    ],
)
def test_paging_that_goes_wrong_is_an_error_and_no_end(serve, pauses, monkeypatch, route, endpoint, message):
    monkeypatch.setattr(pages, "MAX_PAGE_BYTES", 1 << 20)
    with opened(serve({"/users": route}).url, retries=1, endpoints={"users": endpoint}) as stream:
        for _ in range(2):
            with pytest.raises(InputError, match=message):
                stream.read()


def test_an_endpoint_may_be_the_sources_own_url(serve):
    server = serve({"/v2": [1]})
    assert lines(server, path="", params={"since": date(2026, 3, 1), "all": True}) == ["1"]
    assert [request.target for request in server.requests] == ["/v2?key=k&since=2026-03-01&all=true"]


def test_a_plain_url_with_a_link_header_is_read_to_its_last_page(serve):
    assert read(serve({"/users": second([2])}).url + "/users") == b"1\n2\n"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "in", "http": {"token": "t"}}, "starts with http"),
        ({"http": {"username": "ivo"}}, "'username' needs 'password'"),
        ({"http": {"headers": {"X-Key": "a\nb"}}}, "one line"),
        ({"http": {"files": ["../a.csv"]}}, "without '..'"),
        ({"http": {"files": ["a.csv?day=1", "a.csv?day=2"]}}, "same name"),
        ({"http": {"files": ["${SIGNED_URL}"]}}, "cannot come from a variable"),
        ({"http": {"files": ["a.csv"], "endpoints": {"a": {}}}}, "not both"),
        ({"http": {"endpoints": {"a": {}}}, "sensor": True}, "give 'schedule'"),
        ({"http": {"endpoints": {"a": {"paging": "pages"}}}}, "did you mean 'page'"),
        ({"http": {"endpoints": {"a": {"paging": "cursor"}}}}, "give 'next' or 'last_record'"),
        ({"http": {"endpoints": {"a": {"paging": {"type": "link", "start": 1}}}}}, "no key 'start'"),
    ],
)
def test_mistaken_keys(keys, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        SourceConfig(**{"path": "http://127.0.0.1/", **keys})
