import pytest

from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.servers.http import Reply, file, html, redirect
from catalog_pipeline_tests.sources.files.http.support import site, tree
from catalog_pipeline_tests.support import write

NGINX = """<html><head><title>Index of /drop/</title></head><body><h1>Index of /drop/</h1><hr><pre>
<a href="../">../</a>
<a href="old/">old/</a>                                  01-Mar-2026 06:30       -
<a href="M%C3%A4rz%20%26%20April.csv">März &amp; Apr..&gt;</a>    01-Mar-2026 06:30       3
</pre><hr></body></html>"""
APACHE = """<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 3.2 Final//EN"><title>Index of /drop</title><table>
<tr><th><a href="?C=N;O=D">Name</a></th><th><a href="?C=M;O=A">Last modified</a></th></tr>
<tr><td><img src="/icons/back.gif"></td><td><a href="/">Parent Directory</a></td></tr>
<tr><td><a href="old/">old/</a></td></tr>
<tr><td><a href="M%c3%a4rz%20&amp;%20April.csv">März &amp; April.csv</a></td></tr>
</table><address><a href="mailto:admin@example.org">admin</a></address>"""
BY_HAND = """<A HREF="/drop/März & April.csv?preview">view</A> <A HREF="/drop/März & April.csv#top">get</A>
<a href="old/a.csv">a</a> <a href="old">all</a> <a href="/dropped/a.csv">x</a> <a href="%2e%2e/a.csv">x</a>
<a href="{other}/drop/b.csv">x</a> <a href="javascript:void(0)">x</a>
<a href="http://[">x</a> <a name="end">"""


@pytest.mark.parametrize("end", ["", "/"])
def test_pythons_own_server(serve, end):
    files = {
        "März Liste.csv": b"1",
        "100%25 a#b?.csv": b"2",
        "t.parquet/unit=R%2FD/a+b.csv": b"3",
        "e.csv": b"",
    }
    write("www/drop", files).joinpath("empty").mkdir()
    server = serve(folder="www")
    assert tree(f"{server.url}/drop{end}") == files
    assert tree(f"{server.url}/drop/t.parquet{end}") == {"unit=R%2FD/a+b.csv": b"3"}
    # As a worker does, which is given a path and lists nothing.
    with site(f"{server.url}/drop{end}")[0].open("/drop/t.parquet/unit=R%2FD/a+b.csv") as stream:
        assert stream.read() == b"3"


@pytest.mark.parametrize("index", [NGINX, APACHE, BY_HAND], ids=["nginx", "Apache", "by hand"])
def test_only_links_into_the_folder_are_followed(serve, index):
    other = serve()
    routes = {
        "/drop/": html(index.format(other=other.url)),
        "/drop/März & April.csv": file("a,b"),
        "/drop/old": redirect("/drop/old/"),
        "/drop/old/": html('<a href="/drop/">up</a> <a href="./">here</a> <a href="a.csv">a</a>'),
        "/drop/old/a.csv": file("c,d"),
    }
    server = serve(routes)
    assert tree(server.url + "/drop/") == {"März & April.csv": b"a,b", "old/a.csv": b"c,d"}
    assert {request.path for request in server.requests} <= set(routes)
    assert not any(request.query for request in server.requests)
    assert other.requests == []


def test_the_folders_query_and_a_links_own_go_along(serve):
    def signed(request):
        return "a,b" if request.query == {"sig": "own", "key": "k"} else Reply(status=403)

    server = serve({"/d/index.html": html('<a href="x/a.csv?sig=own">a</a>'), "/d/x/a.csv": signed})
    url = server.url + "/d/index.html?key=k&sig=folder"
    assert tree(url) == {"x/a.csv": b"a,b"}
    volume, root = site(url)
    assert volume.open(f"{root}/x/a.csv").read() == b"a,b"


@pytest.mark.parametrize(
    "page", ['<form><input type="password"></form><a href="help.csv">?</a>', "<html><script></script></html>"]
)
def test_a_login_page_is_no_empty_folder(serve, page):
    with pytest.raises(InputError, match="login page"):
        tree(serve({"/drop/": html(page)}).url + "/drop/")


def test_folders_without_end(serve):
    server = serve({"/" + "again/" * depth: html('<a href="again/">again</a>') for depth in range(50)})
    with pytest.raises(InputError, match="more than 32 deep"):
        tree(server.url)


def test_a_list_of_files_needs_no_index(serve):
    other = serve({"/c.csv": file("c")})
    server = serve({"/d/2026/a b.csv": file("a"), "/get": lambda request: request.query["id"]})
    listed = tree(server.url + "/d", files=["2026/a%20b.csv", other.url + "/c.csv?sig=s"], token="t")
    assert listed == {"2026/a b.csv": b"a", "c.csv": b"c"}
    assert tree(server.url + "/d", files={"b.csv": "/get?id=7"}) == {"b.csv": b"7"}
    assert not any("Authorization" in request.headers for request in other.requests)


@pytest.mark.parametrize(
    ("path", "headers", "name"),
    [
        ("/export", {"Content-Type": "text/csv; charset=utf-8"}, "export.csv"),
        ("/users/", {"Content-Type": "application/vnd.api+json"}, "users.json"),
        ("/", {"Content-Type": "application/x-ndjson"}, "data.jsonl"),
        ("/v1.2", {"Content-Type": "application/vnd.apache.parquet"}, "v1.2.parquet"),
        ("/t", {"Content-Type": "text/tab-separated-values"}, "t.tsv"),
        ("/get.php", {"Content-Disposition": 'attachment; filename="Ivo Brandl.CSV.gz"'}, "get.csv.gz"),
    ],
)
def test_a_url_without_a_suffix_gets_one_from_its_reply(serve, path, headers, name):
    assert tree(serve({path: file("x", headers=headers)}).url + path + "?sig=s") == {name: b"x"}
