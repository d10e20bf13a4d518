"""Folder registries in a project, and Dagster's runs and ticks over them."""

import json

import dagster as dg

from catalog_pipeline import build_definitions
from catalog_pipeline_tests.support import write

OPERATIONS = {
    "add_ownership": ".owner",
    "add_tags": ".tags",
    "add_documentation": ".doc",
    "add_resources": ".links",
}


def schema(**annotations):
    fields = [{"name": "id", "type": "long", "pii": False}, {"name": "email", "type": "string", "pii": True}]
    return json.dumps({"type": "record", "name": "Order", "owner": "sales", "fields": fields, **annotations})


def mapping(**custom_tags):
    ops = {
        name: {"expression": text, "is_required": name == "add_ownership"}
        for name, text in OPERATIONS.items()
    }
    tags = [{"key": key, "expression": text, "is_required": False} for key, text in custom_tags.items()]
    columns = [{"key": "PII", "expression": ".pii", "is_required": False}]
    return json.dumps(
        {"mappings": {"ops": ops, "custom_tags": tags}, "column_mappings": {"custom_tags": columns}}
    )


def add_registries(project, *names, **others):
    """Each name is a folder with the subject `orders`. The project is left with no source."""
    folders = {name: {"type": "folder", "path": name, "mappings": {"avro": f"{name}.json"}} for name in names}
    project.configure(sources={}, registries=folders | others)
    for name in names:
        write(project.root, {f"{name}/orders.avsc": schema(), f"{name}.json": mapping()})


def evaluate(project, instance, registry="shop", tags=None):
    job = build_definitions(project.file).resolve_job_def("lineage")
    return job.execute_in_process(instance=instance, partition_key=registry, tags=tags, raise_on_error=False)


def check(instance, path, name):
    """Whether it passed, and what it says."""
    key = dg.AssetCheckKey(dg.AssetKey(path.split("/")), name)
    evaluation = instance.get_latest_asset_check_evaluation_record(key).evaluation
    return evaluation.passed, evaluation.metadata["result"].text
