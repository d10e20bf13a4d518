import gzip
import json
import logging
import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import catalog_pipeline
from catalog_pipeline_tests.orchestration.test_canary import database_texts
from catalog_pipeline_tests.servers.http import Reply, file, html, redirect
from catalog_pipeline_tests.servers.processes import free_port
from catalog_pipeline_tests.sources.files.http.support import parquet
from catalog_pipeline_tests.support import (
    KEY,
    PEOPLE,
    copies,
    fields,
    mask,
    places_holding,
    run_command,
    run_process,
    write,
)

SECRET = "canary7f3a"
CSV = {"Content-Type": "text/csv"}


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in copies(folder)}


def users(total, size=50, failing=None):
    """An endpoint whose cursors are secret."""

    def answer(request):
        start = int(request.query.get("cursor", "0").removeprefix(SECRET))
        if start == failing:
            return Reply({"message": f"bad {request.target}"}, 500)
        numbers = range(start, min(start + size, total))
        records = ",".join(
            f'{{"email": "user{n}@example.org", "fee": 3.10, "n": {10**25 + n}}}' for n in numbers
        )
        onward = f"{SECRET}{start + size}" if start + size < total else ""
        return f'{{"data": [{records}], "next": "{onward}", "self": "{request.target}"}}'

    return answer


BY_CURSOR = {"path": "users", "paging": {"type": "cursor", "next": "next"}}


def test_a_folder_gives_what_the_same_files_give_on_disk(serve):
    files = {
        "März Liste.csv": PEOPLE,
        "claims/dt=2026-03-01/a.csv.gz": gzip.compress(PEOPLE.encode()),
        "crm/readings.parquet": parquet(100, 30),
        "crm/staff.json": '[{"email": "ivo@example.org"}]',
    }
    local = mask(files, "local")
    remote = catalog_pipeline.mask(serve(folder="in").url, "remote", key=KEY)
    assert (remote["datasets"], remote["problems"]) == (local["datasets"], [])
    assert contents("remote") == contents("local")
    assert contents("remote").keys() == files.keys()


def test_a_sample_of_parquet_takes_a_part_of_it_and_a_copy_takes_it_once(serve):
    data = parquet(200_000, 10_000)
    server = serve({"/readings.parquet": file(data)})
    [dataset] = catalog_pipeline.scan(server.url + "/readings.parquet")["datasets"]
    assert dataset["sampled"]
    assert fields(dataset)["email"]["pii"]
    assert server.sent < len(data) / 3


@pytest.mark.parametrize("manners", [{}, {"ranges": False, "etag": False, "framing": "chunked"}])
def test_a_small_file_is_downloaded_once_for_its_sample_and_copy(serve, manners):
    data = parquet(5000, 1000)
    server = serve({"/readings.parquet": file(data, **manners)})
    assert catalog_pipeline.mask(server.url + "/readings.parquet", "out", key=KEY)["problems"] == []
    assert pq.read_table("out/readings.parquet").num_rows == 5000
    assert server.sent == len(data)


def test_a_file_with_a_stamp_is_read_again_only_once_it_changes(project, serve, key):
    texts = [PEOPLE]
    server = serve({"/a.csv": file(lambda: texts[-1]), "/b.csv": file(PEOPLE, etag=False)})
    project.configure({"path": server.url, "http": {"files": ["a.csv", "b.csv"]}})
    project.run()
    server.requests.clear()
    project.run()
    assert {request.path for request in server.downloads} == {"/b.csv"}
    texts.append(PEOPLE + "3,eli@example.org,free\n")
    project.run()
    assert project.datasets()["a"].rows == 3
    assert (project.masked / "a.csv").read_text().count("\n") == 4


def test_a_listed_file_keeps_its_folder(project, serve, key):
    server = serve({"/2026/people.csv": file(PEOPLE)})
    project.configure({"path": server.url, "http": {"files": ["2026/people.csv"]}})
    assert (project.run()["problems"], copies(project.masked)) == ([], ["2026/people.csv"])


@pytest.mark.parametrize("path", ["/users", "/users.json"])
@pytest.mark.parametrize("onward", ["/users?page=2", None])
def test_a_first_page_that_is_read_as_a_file_is_warned_of(serve, path, onward):
    url = serve({path: Reply({"results": [{"n": 1}], "links": {"next": onward}})}).url + path
    for report in (catalog_pipeline.scan(url), catalog_pipeline.convert(url, "users.jsonl")):
        assert ("its 'next' tells of more" in str(report["warnings"])) == bool(onward)


@pytest.mark.parametrize("beside", [Reply(status=403), html("<html>Sign in</html>")])
def test_a_signed_link_is_converted_though_nothing_beside_it_can_be_read(serve, beside):
    server = serve({"/a.csv": file(PEOPLE), "/a.csv.schema.json": beside, "/a.schema.json": beside})
    assert catalog_pipeline.convert(server.url + "/a.csv?sig=s", "a.jsonl")["passed"] == 2


def test_convert_takes_a_url_without_a_suffix_and_names_the_status_of_a_missing_one(serve, capsys):
    first = Reply([{"n": 1}], headers={"Link": '</more>; rel="next"'})
    server = serve({"/export": file(PEOPLE, headers=CSV), "/paged": first, "/more": Reply([{"n": 2}])})
    for path in ("/export", "/paged"):
        assert catalog_pipeline.convert(server.url + path, "out.avro")["passed"] == 2
    for path in ("/gone.csv", "/gone"):
        done = run_command(capsys, "convert", server.url + path, "out.avro")
        assert (done.code, "does not exist (HTTP 404" in done.err) == (2, True)


def test_one_refused_file_stops_no_other(serve):
    index = html("".join(f'<a href="{name}.csv">x</a>' for name in ("closed", "gone", "people")))
    server = serve({"/": index, "/closed.csv": Reply(status=403), "/people.csv": file(PEOPLE)})
    report = catalog_pipeline.mask(server.url, "out", key=KEY)
    assert [(each["file"], each["message"][:8]) for each in report["problems"]] == [
        ("closed.csv", "HTTP 403"),
        ("gone.csv", "HTTP 404"),
    ]
    assert copies("out") == ["people.csv"]


def test_endpoints_are_datasets_with_exact_copies(project, serve, key):
    server = serve({"/users": users(120)})
    endpoints = {"users_2025": BY_CURSOR, "users_2026": BY_CURSOR}
    url = server.url + "/?key=k"
    project.configure({"path": url, "http": {"endpoints": endpoints}})
    project.run()
    assert {name: each.rows for name, each in project.datasets().items()} == dict.fromkeys(endpoints, 120)
    first = contents(project.masked)
    records = [json.loads(line, parse_float=str) for line in first["users_2025.jsonl"].splitlines()]
    assert [(each["fee"], each["n"]) for each in records] == [("3.10", 10**25 + n) for n in range(120)]
    assert places_holding("user7@example.org", project.masked) == []
    project.run()
    assert contents(project.masked) == first
    assert project.command("mask", url, "--out", "out").code == 0
    assert project.command("mask", server.url + "/users", "--out", "own").code == 0
    assert contents("out") == contents("own") == first


def test_a_sample_takes_the_first_pages_and_a_later_one_that_fails_leaves_no_copy(project, serve, key):
    server = serve({"/users": users(2000, failing=1500)})
    http = {"endpoints": {"users": BY_CURSOR}, "retries": 0}
    project.configure({"path": server.url, "http": http, "sample_rows": 100})
    project.crawl()
    assert project.datasets()["users"].sampled
    assert len(server.requests) <= 5
    assert "page 31: HTTP 500" in str(project.mask())
    assert copies(project.masked) == []


@pytest.mark.parametrize("command", [["scan"], ["mask", "--out", "out"]])
@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (file(PEOPLE, headers=CSV), None),
        (lambda request: Reply(request.target, 401), "HTTP 401"),
        (Reply(status=404), "HTTP 404"),
        (Reply(status=503), "HTTP 503"),
        (Reply(PEOPLE, headers=CSV, cut=5), "cut short"),
        (Reply(PEOPLE, headers={**CSV, "Bad Header": ""}, cut=5), "header of the reply is malformed"),
        (redirect(f"/login?back={SECRET}"), "login page"),
        (None, "cannot be reached"),
    ],
)
def test_a_signed_url_is_never_shown(serve, capsys, caplog, pauses, key, tmp_path, command, route, cause):
    caplog.set_level(logging.DEBUG)
    login = html("<html><input type=password>")
    base = serve({"/export": route, "/login": login}).url if route else f"http://127.0.0.1:{free_port()}"
    url = base.replace("//", f"//ivo:{SECRET}@") + f"/export?sig={SECRET}"
    done = run_command(capsys, *command, url, "--json")
    assert bool(done.code) == bool(cause)
    assert (
        cause in " ".join(done.err.split()) if cause else done.json["datasets"][0]["files"] == ["export.csv"]
    )
    assert SECRET not in done.out + done.err + caplog.text
    assert places_holding(SECRET, tmp_path) == []


def test_no_credential_is_left_by_a_run_of_good_and_failing_sources(project, serve, tmp_path):
    api = serve({"/users": users(120), "/failing": users(120, failing=100)})
    folder, closed = serve(folder=write("www", {"people.csv": PEOPLE})), serve({"/": Reply(status=401)})
    http = {"token": "${SECRET}", "headers": {"X-Key": SECRET}, "params": {"key": "${SECRET}"}, "retries": 1}
    endpoints = {"users": BY_CURSOR, "failing": {**BY_CURSOR, "path": f"failing?key={SECRET}"}}
    sources = {
        "api": {"path": api.url, "http": {**http, "endpoints": endpoints}},
        "folder": {"path": folder.url.replace("//", f"//ivo:{SECRET}@") + f"/?sig={SECRET}"},
        "closed": {"path": f"{closed.url}/?sig={SECRET}", "http": http},
    }
    project.configure(sources=sources)
    (temporary := tmp_path / "temporary").mkdir()

    done = run_process(
        "run", cwd=project.root, env={**os.environ, "SECRET": SECRET, "TMPDIR": str(temporary)}
    )

    shown = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 1
    assert "HTTP 401" in shown
    assert "page 3: HTTP 500" in shown
    assert copies(project.root / "masked") == ["api/users.jsonl", "folder/people.csv"]
    assert api.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    stored = "\n".join(database_texts(project.root / ".catalog"))
    assert "STEP_SUCCESS" in stored
    for value in (SECRET, "user7@example.org", "ivo@example.org"):
        assert value not in shown + stored
        assert places_holding(value, temporary, project.root / ".catalog", project.root / "masked") == []
    # Browsing needs no secret, and reading says which is missing.
    assert project.command("search", "email").code == 0
    assert "sources.api.http.token: the environment variable SECRET" in project.command(
        "scan", api.url
    ).err.replace("\n", "")
