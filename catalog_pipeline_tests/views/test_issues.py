"""Whatever the overview counts as failing is in the list of issues."""

from catalog_pipeline import views
from catalog_pipeline_tests.support import PEOPLE, write
from catalog_pipeline_tests.views import sample
from catalog_pipeline_tests.views.sample import BOTH
from catalog_pipeline_tests.web.console import sign_in
from catalog_pipeline_tests.web.serving import serving

events, shop = sample.events, sample.shop


def test_broken_files_and_failed_copies_are_issues(project, shop, key):
    write(project.masked, {"people.csv": "a file without a receipt, which is not overwritten"})
    project.run({f"torn{letter}.json": "[1," for letter in "abcdefghijkl"})
    workspace = project.workspace
    whole = views.issues(workspace, BOTH)
    assert [each["kind"] for each in whole["items"]] == [*["file"] * 12, "copy", "check"]
    assert whole["total"] == views.overview(workspace, BOTH)["failure_count"] == 14
    assert [each["failed"] for each in views.overview(workspace, BOTH)["masked"]] == [13]
    for size in (3, 13):
        pages = [views.issues(workspace, BOTH, offset, size)["items"] for offset in range(0, 20, size)]
        assert [each for page in pages for each in page] == whole["items"]
    assert [each["source"] for each in views.issues(workspace, ["events"])["items"]] == ["events"]
    with serving(project) as server:
        client = server.anonymous()
        client.headers["Authorization"] = f"Bearer {server.token('viewer')}"
        assert client.get("/api/v1/issues").json()["items"] == whole["items"]
        hits = client.get("/api/v1/search?q=e-mail&mask=masked&target=test").json()["items"]
        assert [(hit["path"], hit["masks"]["test"]["note"]) for hit in hits] == [("email", "no copy yet")]
        assert client.get("/api/v1/search?mask=hush").status_code == 422
        assert [each["name"] for each in client.get("/api/v1/datasets?tag=gdpr").json()["items"]] == [
            "orders"
        ]


def test_a_copy_that_shows_what_must_now_be_masked_is_an_issue(project, key, monkeypatch):
    def failing():
        kinds = [(each["kind"], each["name"]) for each in views.issues(project.workspace, BOTH)["items"]]
        assert views.overview(project.workspace, BOTH)["failure_count"] == len(kinds)
        return kinds

    project.run({"members.csv": "id,tier\n1,gold\n2,basic\n"})
    assert failing() == []
    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"members": {"tier": "redact"}}}}}
    )
    assert failing() == [("exposed", "test")]
    assert views.issues(project.workspace, ["events"])["items"] == []
    with monkeypatch.context() as again:  # nothing has changed, so no field is read
        again.setattr("catalog_pipeline.views.exposed_copies.inventory", None)
        assert failing() == [("exposed", "test")]
    project.mask()
    assert failing() == []


def test_a_page_past_the_end_of_a_list_leads_to_the_last(project, key):
    project.run({"people.csv": PEOPLE, "torn.json": "[1,"})
    with serving(project) as server:
        steward = sign_in(server, "steward")
        for address in ("/search?q=email&", "/issues?", "/datasets?"):
            past = steward.get(f"{address}page=999", allow_redirects=False)
            assert (past.status_code, past.headers["location"]) == (303, f"{address}page=1")
