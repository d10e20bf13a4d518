"""Many small files give the same results in groups, in several processes, as one by one."""

import gzip
import io
import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest

from catalog_pipeline.crawl import crawler, small_files, survey
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.formats.csv.head import read_head
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline_tests.single_threaded import call_with_helpers
from catalog_pipeline_tests.support import KEY, Project, copies, places_holding, write

NAMES = ("Ivo Brandl", "Una Keller", "Dr. Mara Novák", "Lind, Tomas", "Oskar van Moreau")
NOTES = ("called back", "ask Una Keller", "c3@example.org", "dW5hQGV4YW1wbGUub3JnIGNhbGxlZA==", "")


def source():
    chance, files = random.Random(7), {}
    for day in range(14):
        ids = range(1000 + 5 * day, 1005 + 5 * day)
        born = "soon" if day == 3 else "1988-07-04"
        people = [f'{id},"{chance.choice(NAMES)}",c{id % 1000}@example.org,{born}\n' for id in ids]
        title = "Export of the day\n\n" * (day == 5)
        files[f"customers/customers_{day}.csv"] = title + "id,full_name,email,birth_date\n" + "".join(people)
        orders = [
            {"customer_id": id, "items": [{"sku": f"K-{id}"}], "remark": chance.choice(NOTES)} for id in ids
        ]
        text = "".join(f"{json.dumps(order)}\n" for order in orders)
        files[f"orders/orders_{day}.jsonl.gz"] = gzip.compress(text.encode(), mtime=0)
        files[f"stock/stock_{day}.csv"] = f"sku,count\nK-{day},{day}\nK-9,1\n"
    return files | {"customers/customers_14.csv": 'id,full_name,email,birth_date\n1,"Una\n'}


def run_in(root):
    """Run a workspace from nothing, and return all that a user can see of the result."""
    for made in (".catalog", "masked"):
        shutil.rmtree(root / made, ignore_errors=True)
    project = Project.__new__(Project)
    project.file, project.input, project.masked = root / "catalog.yaml", root / "in", root / "masked"
    outcome = project.run()
    receipts = [json.loads(path.read_text()) for path in sorted(project.masked.rglob("*.receipt.json"))]
    return {
        "outcome": {name: outcome[name] for name in ("copies", "problems", "warnings")},
        "copies": {name: (project.masked / name).read_bytes() for name in copies(project.masked)},
        "receipts": [{**each, "output_stamp": None} for each in receipts],
        "fields": {name: dataset.fields for name, dataset in project.datasets().items()},
    }


@pytest.mark.slow
def test_results_depend_on_neither_groups_nor_processes(project, monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)
    write(project.input, source())
    with monkeypatch.context() as patch:
        patch.setattr(crawler, "SHARED_BYTES", 0)
        patch.setattr(helper_processes, "PROCESSES", 1)
        alone = run_in(project.root)
        found = project.command("find", "Una Keller", "--json").json["records"]
    assert (len(alone["copies"]), len(alone["outcome"]["problems"])) == (42, 1)
    assert found
    monkeypatch.setattr(helper_processes, "PROCESSES", 3)
    assert call_with_helpers(run_in, project.root) == alone
    assert project.command("find", "Una Keller", "--json").json["records"] == found
    assert not places_holding("Keller", project.root / "masked", project.root / ".catalog")
    assert not [*(project.root / "masked" / "_receipts" / ".staging").iterdir()]


def double_unless_forked():
    lead = os.getpid()

    def double(number):
        if os.getpid() != lead:
            Path("killed").touch()
            os._exit(1)
        while not Path("killed").exists():
            time.sleep(0.01)
        return 2 * number

    return list(small_files.map_forked(double, range(20)))


@pytest.mark.skipif(helper_processes.PROCESSES < 2, reason="no helper is forked here")
def test_the_work_of_a_killed_helper_is_left_to_the_caller():
    done = call_with_helpers(double_unless_forked)
    assert [number for number, _ in done] == list(range(20))
    assert all(result in (None, 2 * number) for number, result in done)
    assert done[-1] == (19, None)


def test_a_remembered_layout_is_not_given_to_a_reader_with_other_rules():
    def layout(personal=(), **settings):
        text = b"sku,zorvath\nK-1,2\nK-2,3\n"
        return read_head(lambda: io.BytesIO(text), CsvSettings.parse(settings), personal.__contains__).layout

    plain = layout()
    assert plain not in (layout(personal=["zorvath"]), layout(header=False))
    assert layout() == plain


def test_a_survey_of_large_files_leaves_the_index_to_searches(project, monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)
    monkeypatch.setattr(crawler, "SHARED_BYTES", 0)
    read_file, taken = survey.Survey._read_file, []

    def while_a_search_runs(*arguments):
        with project.workspace.store.lock("links partners", wait=0):
            taken.append(True)
        return read_file(*arguments)

    monkeypatch.setattr(survey.Survey, "_read_file", while_a_search_runs)
    outcome = project.run({name: text for name, text in source().items() if "_1." in name})
    assert (outcome["problems"], len(taken)) == ([], 3)
