"""The queries behind the console and the API. Each shows and counts only the `platforms` it is given."""

from catalog_pipeline.store.query import Query
from catalog_pipeline.views.dataset import dataset_page, openlineage
from catalog_pipeline.views.lists import datasets, filters, issues, review_queue, search
from catalog_pipeline.views.overview import overview
from catalog_pipeline.views.versions import diff, history

__all__ = [
    "Query",
    "dataset_page",
    "datasets",
    "diff",
    "filters",
    "history",
    "issues",
    "openlineage",
    "overview",
    "review_queue",
    "search",
]
