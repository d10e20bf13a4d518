"""A workspace with the source `partners` and the registry `events`, which has a mapping."""

import pytest

from catalog_pipeline import views
from catalog_pipeline_tests.lineage.registry import Events, mapping, noted, record
from catalog_pipeline_tests.registries.server import RegistryServer
from catalog_pipeline_tests.support import PEOPLE

BOTH = ("partners", "events")
PEOPLE_ID = "partners/main/people.csv"
MAPPING = mapping(
    custom={"Domain": ".notes.domain"},
    columns={"PII": ".notes.private", "Description": ".notes.about"},
    required=False,
    tags=".notes.tags",
    ownership=".notes.owner",
    documentation=".notes.about",
    resources=".notes.wiki",
)
ORDERS = record(
    noted("order_no", about="The number that the buyer quotes in a complaint"),
    noted("slot", private=True, about="Who placed it"),
    noted("email", private=False),
    owner="billing@example.org",
    tags=["gdpr"],
    domain="Sales",
    about="Placed orders",
    wiki="https://wiki.example.org/orders",
)
PARCELS = record("weight", "depot", owner="logistics", domain="Sales abroad")


@pytest.fixture
def events(project):
    with RegistryServer() as server:
        yield Events(project, server)


@pytest.fixture
def shop(events):
    events.project.crawl({"people.csv": PEOPLE})
    events.register("orders", ORDERS)
    events.register("parcels", PARCELS)
    events.set_mapping(MAPPING)
    events.evaluate()
    return events


def found(project, text="", platforms=BOTH, **filters):
    page = views.search(project.workspace, platforms, views.Query(text, **filters))
    return [hit["path"] for hit in page["items"]]


def amounts(counts):
    return {each["value"]: each["count"] for each in counts}
