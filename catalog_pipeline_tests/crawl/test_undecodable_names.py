"""A file whose name is not UTF-8 costs only that file."""

import os

import pytest

from catalog_pipeline_tests.support import copies, mask

NAMES = [os.fsdecode(name) for name in (b"Quenz\xe9th.csv", b"Quenz\xe9th/a.csv", b"Quenz\xe9th.avsc")]


@pytest.mark.parametrize("name", NAMES, ids=["file", "folder", "schema"])
def test_the_file_is_reported_and_the_others_are_copied(name):
    (problem,) = mask({"ok.csv": "n\n1\n", name: "n\n1\n"})["problems"]
    assert "not UTF-8" in problem["message"]
    assert problem["file"].startswith("<HIDDEN>")
    assert copies("out") == ["ok.csv"]


def test_a_project_runs_again_and_again(project):
    project.write({"ok.csv": "last_name\nZorvath\n", NAMES[0]: "n\n1\n"})
    for _ in range(2):
        project.run()
        assert copies(project.masked) == ["ok.csv"]
