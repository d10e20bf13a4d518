"""A dataset's history: its sentences, and whom it credits."""

import copy
import json

import pytest

from catalog_pipeline.catalog.history import phrases
from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import PERSON, Property
from catalog_pipeline_tests.lineage.registry import mapping, record
from catalog_pipeline_tests.support import write
from catalog_pipeline_tests.web.activating import served  # noqa: F401
from catalog_pipeline_tests.web.tenants import SHOP


def versions(origin, **values):
    """A dataset with a personal field, before and after that field is given these properties."""
    old = Dataset("partners", "main", "people", "csv")
    old.field_at(("email",)).properties = {
        "classification": Property("EMAIL", "x"),
        "pii": Property(True, "x"),
    }
    new = copy.deepcopy(old)
    for name, value in values.items():
        new.field_at(("email",)).set(name, Property(value, origin))
    return old, new


def test_what_moves_with_the_values_is_no_change():
    assert changes(*versions("x", contains=["PHONE"], stray_kinds=["EMAIL"], shapes={"Aaa": 1.0})) == []


@pytest.mark.parametrize(
    ("values", "forth", "back"),
    [
        (
            {"approved": True, "classification": "EMAIL", "pii": True},
            "The verdict on email was accepted: it is personal (EMAIL).",
            "The verdict on email is no longer accepted.",
        ),
        (
            {"pii": True},
            "A person confirmed the personal status of email.",
            "The decision on the personal status of email was taken back.",
        ),
        ({"pii": False}, "The field email is no longer personal.", "The field email is now personal."),
        (
            {"classification": "USERNAME"},
            "The classification of email changed from EMAIL to USERNAME.",
            "The classification of email changed from USERNAME to EMAIL.",
        ),
        (
            {"follows": {"dataset": "partners/main/orders.csv", "field": "buyer"}},
            "The field email follows buyer of partners/main/orders.csv, so that the copies join.",
            "The field email no longer follows a linked field.",
        ),
        (
            {"annotations": {"audit": {"is_due": False, "teams": ["tax", None]}}},
            "The annotation audit of email was set to “is due no, teams (tax, nothing)”.",
            "The annotation audit of email was removed; it was “is due no, teams (tax, nothing)”.",
        ),
        (
            {"retention_days": 0},
            "The retention days of email was set to “0”.",
            "The retention days of email was removed; it was “0”.",
        ),
    ],
)
def test_a_change_is_one_sentence(values, forth, back):
    old, new = versions(PERSON, **values)
    assert (phrases(old, new), phrases(new, old)) == ([forth], [back])


def test_a_mapping_change_is_credited_to_whoever_made_it(project, server):
    def applied(registry="shop"):
        evaluate(server.workspace, registry, 0)
        latest = project.command("history", f"{registry}/orders", "--json").json["versions"][-1]
        return latest["reason"], latest["author"]

    def set_by_command(name, expression):
        write(project.root, {"given.json": json.dumps(mapping(tags=expression))})
        project.command("mappings", "set", "shop", "avro", project.root / "given.json", "--by", name)

    assert applied() == applied("filed") == ("schema version 1", "lineage")
    maya = server.client(name="maya")
    maya.post(SHOP, json=mapping(tags=".name"))
    assert applied() == ("mapping version 1", "maya")
    set_by_command("omar", ".type")
    set_by_command("lena", ".notes.tier")
    assert applied() == ("mapping version 3", "omar and lena")
    maya.delete(SHOP)
    assert applied() == ("mapping deleted", "maya")
    set_by_command("omar", ".type")
    assert applied() == ("mapping version 5", "omar")

    write(project.root, {"filed.json": json.dumps(mapping(tags=".name"))})
    assert applied("filed") == ("mapping version 2", "whoever edited filed.json")
    write(project.root, {"shop/orders.avsc": json.dumps(record("id"))})
    assert applied() == ("schema version 2", "lineage")
