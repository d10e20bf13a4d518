"""Masking in three steps: plan, batches, record."""

import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from catalog_pipeline.lineage.file_runs import start_run
from catalog_pipeline.masking import batches as masking
from catalog_pipeline.masking.target import Target
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.review.corrections import decide
from catalog_pipeline_tests.support import PEOPLE, Project, copies, places_holding

pytestmark = pytest.mark.usefixtures("key")

DAYS = {f"people_{day}.csv": PEOPLE.replace("ivo", f"ivo{day}") for day in range(1, 6)}


def plan(project):
    return masking.plan_masking(project.platform, "test")


def mask(project, batch):
    return masking.mask_batch(project.platform, pickle.loads(pickle.dumps(batch)), Progress())


def record(project, planned, results):
    platform = project.platform
    planned.add(results)
    return masking.record_masking(platform, "test", planned, start_run(platform, "masking.test"))


def hide(project, dataset, field):
    return decide(project.workspace, {dataset: [field]}, None, {"pii": True})[0]


def test_only_new_changed_and_stale_files_make_batches_with_their_own_receipts(project):
    project.configure(execution={"batch_files": 2})
    project.run(DAYS | {"fees.csv": "fee\n1\n", "rates.csv": "rate\n1\n"})
    assert plan(project).batches == []

    project.configure(
        {"datasets": {"fees": {"fields": {"fee": {"mask": "hash"}}}}}, execution={"batch_files": 2}
    )
    project.write({"people_2.csv": PEOPLE, "people_6.csv": PEOPLE})
    batches = plan(project).batches
    assert [list(batch.listing) for batch in batches] == [["fees.csv", "people_2.csv"], ["people_6.csv"]]
    assert [receipt.file for batch in batches for receipt in batch.receipts] == ["partners/people_2.csv"]


def test_the_result_does_not_depend_on_the_batches_their_order_or_repetition(tmp_path, capsys):
    late = [{"n": 1}] * 300 + [{"n": 2, "contact": "ivo@example.org", "note": "tea"}]
    lines = "".join(json.dumps(each) + "\n" for each in late)
    files = DAYS | {f"log_{n}.jsonl": lines for n in range(3)} | {"ivo@example.org.csv": "n\n1\n"}
    found = []
    for size in (1, 2, 100):
        project = Project(tmp_path / str(size), capsys)
        project.configure({"sample_rows": 100}, execution={"batch_files": size})
        project.crawl(files)
        planned = plan(project)
        batches = planned.batches
        mask(project, batches[-1])
        outcome = record(project, planned, [mask(project, batch) for batch in batches[::-1]][::-1])
        written = {name: (project.masked / name).read_bytes() for name in copies(project.masked)}
        found.append((outcome, written, project.datasets()["log"].fields))
    assert found[0] == found[1] == found[2]
    assert (len(found[0][1]), found[0][2]["contact",].pii) == (len(files), True)


def test_a_review_just_before_a_batch_takes_the_lock_is_obeyed(project, monkeypatch):
    project.crawl({"people.csv": PEOPLE})
    locked = Target.locked

    @contextmanager
    def after_a_review(target, shared=False):
        if shared:
            hide(project, "people", "plan")
        with locked(target, shared):
            yield

    monkeypatch.setattr(Target, "locked", after_a_review)
    assert project.mask()["copies"][0]["masked_fields"] == ["email", "plan"]
    assert not places_holding("plus", project.masked)


def test_a_review_during_a_batch_withdraws_what_that_publishes(project, monkeypatch):
    project.crawl({"visits/region=Ostrava/a.csv": "n\n1\n"})
    planned = plan(project)
    [batch] = planned.batches
    publish, reviews = Target.publish, []

    def after_a_decision(target, *arguments):
        reviews.append(aside.submit(hide, project, "visits", "region"))
        while not (project.field("visits", "region").pii or reviews[0].done()):
            threading.Event().wait(0.02)
        publish(target, *arguments)

    monkeypatch.setattr(Target, "publish", after_a_decision)
    with ThreadPoolExecutor(1) as aside:
        result = mask(project, batch)
    assert (reviews[0].result().withdrawn, copies(project.masked)) == (1, [])
    assert "Ostrava" not in json.dumps(record(project, planned, [result]))


def test_two_runs_at_once_write_each_file_once(project):
    project.configure(execution={"batch_files": 1})
    project.crawl(DAYS)
    with ThreadPoolExecutor(2) as runs:
        outcomes = list(runs.map(project.mask, ["test"] * 2))
    assert sorted(outcome["copies"][0]["written"] for outcome in outcomes) == [0, len(DAYS)]
    assert (copies(project.masked), plan(project).batches) == (sorted(DAYS), [])


def test_a_batch_refuses_a_target_that_is_not_the_runs(project):
    project.crawl(DAYS)
    [batch] = plan(project).batches
    project.masked.parent.rename(project.root / "on another machine")
    with pytest.raises(ConfigError, match="all machines must share it"):
        mask(project, batch)
    assert copies(project.masked) == []
