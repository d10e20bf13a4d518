"""A served workspace: `partners` and `shop` are the default tenant's, `clinic` and `ward` are care's."""

import os
import shutil

import pytest
import yaml

from catalog_pipeline.crawl.plan import plan_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.runs.crawls import commit_crawl
from catalog_pipeline.workspace.repository import repository
from catalog_pipeline_tests.orchestration.registries import mapping, schema
from catalog_pipeline_tests.support import PEOPLE, write
from catalog_pipeline_tests.web.serving import serving

MAPPINGS = "/lineage/v1/mappings/schema-registry"
SHOP = f"{MAPPINGS}/shop/AVRO"
PEOPLE_ID = "partners/main/people.csv"


def configure(project, **more):
    """A key is laid over what the file has under it."""
    config = yaml.safe_load(project.file.read_text())
    project.configure(**config | {key: config.get(key, {}) | value for key, value in more.items()})


def crawl(project, source):
    platform = Platform(project.workspace, source)
    commit_crawl(platform, plan_crawl(platform, Progress()), [], Progress())


def fill(project):
    configure(
        project,
        sources={"clinic": {"path": "clinic", "tenant": "care"}},
        registries={
            "shop": {"type": "folder", "path": "shop"},
            "ward": {"type": "folder", "path": "ward", "tenant": "care", "mappings": {"avro": "ward.json"}},
        },
    )
    files = {
        "in/people.csv": PEOPLE,
        "clinic/patients.csv": "patient_no,ssn\n1,536-90-4399\n",
        "shop/orders.avsc": schema(tags=["gold"], domain="retail"),
        "ward/stays.avsc": schema(owner="nurses", unit="icu"),
        "ward.json": mapping(Unit=".unit"),
    }
    write(project.root, files)
    for source, registry in (("partners", "shop"), ("clinic", "ward")):
        crawl(project, source)
        evaluate(project.workspace, registry, 0)
    schemas = repository(project.workspace)
    schemas.register("orders", Schema(Language.AVRO, schema()))
    schemas.bind("shop.orders", "orders")


@pytest.fixture(name="server")
def served(project, key, tmp_path_factory):
    filled = tmp_path_factory.getbasetemp() / "two_tenants"
    if project.store:
        fill(project)
    elif filled.exists():
        shutil.copytree(filled, project.root, dirs_exist_ok=True)
    else:
        fill(project)
        shutil.copytree(project.root, filled)
    # This process stands in for a discovery's, so none ever ends.
    with serving(project, launch=lambda *_: os.getpid()) as server:
        yield server


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def fault(response):
    """The field that a refusal names, and the cause."""
    first = ok(response, 422)["errors"][0]
    return first["field"], first["message"]
