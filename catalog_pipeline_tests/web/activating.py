"""A served registry of annotated schemas, for the tests of dataset activation."""

import json

import pytest

from catalog_pipeline.lineage.mapping_versions import mappings_in_force
from catalog_pipeline_tests.lineage.registry import mapping, noted, record
from catalog_pipeline_tests.support import write
from catalog_pipeline_tests.web.serving import serving

MARKUP = '<img src=x id="planted">'
SCHEMAS = {
    "orders": record(noted("buyer", pii=True), noted("total", pii=False), owner="billing", tier="gold"),
    "parcels": record(noted("weight", pii=False), owner="stock", tier="silver", description=MARKUP),
}
REGISTRIES = {
    "shop": {"type": "folder", "path": "shop"},
    "filed": {"type": "folder", "path": "shop", "mappings": {"avro": "filed.json"}},
    "ward": {"type": "folder", "path": "shop", "tenant": "care"},
    "gone": {"type": "folder", "path": "nowhere"},
}
ROLES = {"shopkeeper": [{"actions": "LINEAGE_IMPORT", "resources": ["schema", "shop"]}]}


@pytest.fixture(name="server")
def served(project):
    files = {f"shop/{name}.avsc": json.dumps(schema) for name, schema in SCHEMAS.items()}
    write(project.root, {**files, "filed.json": json.dumps(mapping(ownership=".notes.owner"))})
    project.configure(registries=REGISTRIES, access={"roles": ROLES})
    with serving(project) as server:
        yield server


def in_force(server, registry="shop"):
    return next(iter(mappings_in_force(server.workspace, registry)), None)
