"""Withdrawal from targets on S3 and SFTP, through the console, with the catalog on PostgreSQL too."""

import pytest

from catalog_pipeline_tests.support import PEOPLE, copies
from catalog_pipeline_tests.web.console import decide, parsed, sign_in, submit, words
from catalog_pipeline_tests.web.serving import serving

PEOPLE_ID = "partners/main/people.csv"
PENDING = "from the target far is pending"


@pytest.fixture(params=["s3", "sftp"])
def far(request, project):
    """A remote target that holds two copies."""
    bucket = request.getfixturevalue(request.param)
    project.configure(
        masking={"targets": {"far": {"path": f"{bucket.url}/out", "storage": bucket.storage()}}}
    )
    project.crawl({"people.csv": PEOPLE, "stock.csv": "item\nbolt\n"})
    project.mask("far")
    return bucket


def page(client, path):
    return words(parsed(client.get(path)))


@pytest.mark.both_databases
def test_a_withdrawal_waits_for_its_target_and_shows_as_pending(project, far):
    far.relay.go_away()
    with serving(project) as server:
        client = sign_in(server, "steward")
        assert PENDING in decide(client, PEOPLE_ID, ["plan"], "correct", verdict="personal")
        for path in ("/", "/review", f"/dataset?id={PEOPLE_ID}"):
            assert PENDING in page(client, path)
        assert "cannot be read" in page(client, f"/dataset/lineage?id={PEOPLE_ID}")
    assert PENDING in project.crawl()["warnings"][0]["message"]

    far.relay.mend()
    assert far.copies("out") == ["partners/people.csv", "partners/stock.csv"]
    with serving(project) as server:
        client = sign_in(server, "steward")
        assert "still in the clear in far" in page(client, f"/dataset?id={PEOPLE_ID}")
        submit(client, "/", "/withdrawals", source="partners")
        overview = page(client, "/")
        assert ("1 copy removed" in overview, "is pending" in overview) == (True, False)
    assert far.copies("out") == ["partners/stock.csv"]


def test_a_review_withdraws_an_orphan_from_a_store(project, far):
    (project.input / "people.csv").unlink()
    project.crawl()
    assert [each["file"] for each in project.mask("far")["orphans"]] == ["partners/people.csv"]
    assert project.command("review", "set", "people", "plan", "--pii").code == 0
    assert far.copies("out") == ["partners/stock.csv"]


def test_a_folder_that_is_not_mounted_leaves_the_withdrawal_pending_until_the_next_crawl(project):
    project.run({"people.csv": PEOPLE})
    away = (project.root / "masked").rename(project.root / "away")
    result = project.command("review", "set", "people", "plan", "--pii")
    assert (result.code, "target test is pending" in " ".join(result.err.split())) == (1, True)
    away.rename(project.root / "masked")
    outcome = project.crawl()
    assert (outcome["withdrawn"], outcome["warnings"], copies(project.masked)) == (1, [], [])
