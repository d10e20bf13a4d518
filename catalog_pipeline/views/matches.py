"""The fields and datasets that match a search. Their order is that of the datasets, then of the fields."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from catalog_pipeline.detect.kinds import kinds_named
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.kinds import kinds_inside
from catalog_pipeline.model.lists import batched
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import Summaries
from catalog_pipeline.store.query import Query
from catalog_pipeline.store.search import Place, Search, fields_at
from catalog_pipeline.views.masks import Masks, copied_sources, mask_filter, meets
from catalog_pipeline.views.models import DatasetSummary, Hit, SearchHit
from catalog_pipeline.views.summaries import facts, mapped
from catalog_pipeline.workspace.workspace import Workspace

_STEP = 400  # fields or datasets that are read at a time


class Matches:
    def __init__(
        self, workspace: Workspace, catalog: Catalog, platforms: Collection[str], query: Query
    ) -> None:
        if query.target:
            check_choice("target", query.target, workspace.config.masking.targets)
        if query.mask:
            query = replace(query, mask=mask_filter(query.mask))
            platforms = copied_sources(workspace).intersection(platforms)
        named = partial(kinds_named, names=workspace.config.classification.names)
        self._catalog, self._mask = catalog, query.mask
        self._summaries = Summaries(catalog.connection, platforms)
        self._search = Search(catalog.connection, platforms, query, named)
        self._masks = Masks(workspace, catalog, self._search.kinds, query.target)

    def places(self, most: int | None = None, dataset: str | None = None) -> list[Place]:
        """Return where the first fields lie. A filter by mask reads fields until enough of them meet it."""
        if not self._mask:
            return list(self._search.places(most, dataset))
        return list(islice(self._masked_places(self._mask, dataset), most))

    def hits(self, places: list[Place]) -> list[SearchHit]:
        return [
            {**hit(dataset, node), "contains": kinds_inside(node), "masks": self._masks.of(dataset, node)}
            for _, dataset, node in fields_at(self._catalog, places)
        ]

    def dataset_keys(self, most: int | None = None) -> list[str]:
        return self._search.datasets(most)

    def datasets(self, keys: list[str]) -> list[DatasetSummary]:
        return [each["summary"] for some in batched(keys, _STEP) for each in self._summaries.at(some)]

    def _masked_places(self, wanted: str, key: str | None) -> Iterator[Place]:
        candidates = self._search.places(dataset=key)
        while some := list(islice(candidates, _STEP)):
            for place, dataset, node in fields_at(self._catalog, some):
                if meets(self._masks.of(dataset, node).values(), wanted):
                    yield place


def hit(dataset: Dataset, node: Field) -> Hit:
    owners = mapped(dataset).get("owners", [])
    return {**facts(node), "dataset": dataset.id, "source": dataset.platform, "owners": owners}
