import re

import pytest

from catalog_pipeline.model.errors import PluginError
from catalog_pipeline.plugins.pipeline import common_order, positions
from catalog_pipeline_tests.support import PEOPLE, REPOSITORY, places_holding, rows

TRACING = """
    from catalog_pipeline import Property

    def note(dataset, snapshot, word):
        dataset.set("trace", Property(dataset.get("trace", "") + word, "note"))

    def fail(dataset, snapshot):
        raise ValueError(snapshot.sample.column(("email",))[0].as_py())
"""


def note(word):
    return {"use": "own.note", "options": {"word": word}}


def test_plugins_run_in_the_order_given_for_the_workspace_source_or_dataset(project):
    project.write_module("own", TRACING)
    datasets = {"staff": {"plugins": [note("b"), note("a")]}}
    project.configure({"plugins": [note("a"), note("b")], "datasets": datasets}, plugins=[note("x")])
    project.crawl({"people.csv": PEOPLE, "staff.csv": PEOPLE})
    assert {name: found.get("trace") for name, found in project.datasets().items()} == {
        "people": "ab",
        "staff": "ba",
    }


def test_one_sequence_holds_every_order():
    orders = ["abc", "ac", "cab", "dd"]
    merged = common_order(map(list, orders))
    assert ["".join(merged[position] for position in positions(order, merged)) for order in orders] == orders


def test_a_plugin_that_fails_fails_the_crawl_and_quotes_nothing(project):
    project.write_module("own", TRACING)
    project.configure(plugins=["own.fail"])
    with pytest.raises(
        PluginError, match=r"own\.fail failed on partners/main/people\.csv: ValueError"
    ) as caught:
        project.crawl({"people.csv": PEOPLE})
    assert "ivo" not in str(caught.value)
    assert project.datasets() == {}


def test_a_plugin_that_does_not_load_is_refused(project):
    project.configure(plugins=["metric"])
    result = project.command("run")
    assert (result.code, "cannot load 'metric'" in result.err, "metrics" in result.err) == (2, True, True)


def test_an_installed_plugin_is_found_by_its_entry_point(project):
    project.write_module("own", TRACING)
    record = project.root / "own-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: own\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[catalog_pipeline.plugins]\ntracer = own:note\n")
    project.configure(plugins=[{"use": "tracer", "options": {"word": "a"}}])
    project.crawl({"people.csv": PEOPLE})
    assert project.datasets()["people"].get("trace") == "a"
    assert "tracer" in project.command("plugins").out


def test_with_classification_off_nothing_passes_in_the_clear(project):
    project.configure(plugins=["metrics"])
    project.run({"people.csv": PEOPLE})
    assert not places_holding("ivo@", project.masked, project.root / ".catalog")


def test_the_example_in_the_docs(project):
    page = (REPOSITORY / "docs" / "plugins.md").read_text()
    project.write_module("badges", re.search(r"```python\n(.*?)```", page, re.S)[1])
    plugins = re.search(r"```yaml\n(plugins:[^`]*badges[^`]*)```", page)[1]
    project.file.write_text(project.file.read_text() + plugins)
    project.run({"doors.csv": "door,opened_with\nA,BDG-1234\nB,BDG-5678\n"})
    assert project.field("doors", "opened_with").origin("pii") == "badges"
    assert [row["door"] for row in rows(project.masked / "doors.csv")] == ["A", "B"]
    assert not places_holding("BDG-1234", project.masked, project.root / ".catalog")


def test_classifications_thresholds_and_exclusions_are_configured(project):
    settings = {
        "custom": {
            "POLICY_NO": {"value_pattern": r"POL-\d{6}"},
            "SHELF": {"name_pattern": "shelf", "pii": False},
        },
        "pii": {"GENDER": False},
        "exclude": ["support_*"],
    }
    project.configure(classification=settings)
    project.crawl({"people.csv": "ref,shelf,gender,support_phone\nPOL-123456,7,female,+44 20 7946 0010\n"})
    verdicts = [(node.classification, node.pii) for node in project.datasets()["people"].leaves]
    assert verdicts == [("POLICY_NO", True), ("SHELF", False), ("GENDER", False), (None, False)]

    project.configure(classification={"threshold": 0.999})
    project.crawl({"pupils.csv": "guardian_email\n"})
    assert not project.field("pupils", "guardian_email").pii
