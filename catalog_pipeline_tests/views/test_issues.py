"""Whatever the overview counts as failing is in the list of issues."""

from catalog_pipeline import views
from catalog_pipeline_tests.support import write
from catalog_pipeline_tests.views import sample
from catalog_pipeline_tests.views.sample import BOTH
from catalog_pipeline_tests.web.serving import serving

events, shop = sample.events, sample.shop


def test_broken_files_and_failed_copies_are_issues(project, shop, key):
    write(project.masked, {"people.csv": "a file without a receipt, which is not overwritten"})
    project.run({f"torn{letter}.json": "[1," for letter in "abcdefghijkl"})
    workspace = project.workspace
    whole = views.issues(workspace, BOTH)
    assert [each["kind"] for each in whole["items"]] == [*["file"] * 12, "copy", "check"]
    assert whole["total"] == views.overview(workspace, BOTH)["failure_count"] == 14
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
