"""The fields and datasets that match a search. Their order is that of the datasets, then of the fields.

The fields that only older copies have come last. Their places have negative positions.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice

from catalog_pipeline.detect.kinds import kinds_named
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.lists import batched
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import Summaries
from catalog_pipeline.store.query import Query
from catalog_pipeline.store.search import Place, Search, fields_at
from catalog_pipeline.views.masks import Masks, copied_sources, mask_filter, meets
from catalog_pipeline.views.models import DatasetSummary, FieldMask, Hit, SearchHit
from catalog_pipeline.views.older_fields import index_in_memory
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
        self._search_in = partial(Search, platforms=platforms, query=query, kinds_named=named)
        self._search = self._search_in(catalog.connection)
        copied = () if query.awaits_review else copied_sources(workspace).intersection(platforms)
        self._copied = sorted(name for name in copied if query.source in (None, name))
        self._masks = Masks(workspace, catalog, self._search.kinds, query.target)

    def places(self, most: int | None = None, dataset: str | None = None) -> list[Place]:
        """Return where the first fields lie. A filter by mask reads fields until enough of them meet it."""
        places = chain(self._search.places(None if self._mask else most, dataset), self._older_places())
        return list(islice(self._masked_places(self._mask, places) if self._mask else places, most))

    def hits(self, places: list[Place]) -> list[SearchHit]:
        return [
            {**hit(dataset, node), "contains": node.kinds_inside, "masks": masks}
            for _, dataset, node, masks in self._fields_at(places)
        ]

    def dataset_keys(self, most: int | None = None) -> list[str]:
        return self._search.datasets(most)

    def datasets(self, keys: list[str]) -> list[DatasetSummary]:
        return [each["summary"] for some in batched(keys, _STEP) for each in self._summaries.at(some)]

    def _masked_places(self, wanted: str, candidates: Iterator[Place]) -> Iterator[Place]:
        while some := list(islice(candidates, _STEP)):
            yield from (
                place for place, _, _, masks in self._fields_at(some) if meets(masks.values(), wanted)
            )

    def _fields_at(self, places: list[Place]) -> Iterator[tuple[Place, Dataset, Field, dict[str, FieldMask]]]:
        for place, dataset, node in fields_at(self._catalog, [place for place in places if place[1] >= 0]):
            yield place, dataset, node, self._masks.of(dataset, node)
        for key, position in (place for place in places if place[1] < 0):
            dataset = self._older[key]
            node = list(dataset.fields.values())[~position]
            yield (key, position), dataset, node, self._masks.of(dataset, node, is_older=True)

    @cached_property
    def _older(self) -> dict[str, Dataset]:
        return {each.key: each for source in self._copied for each in self._masks.older_datasets(source)}

    def _older_places(self) -> Iterator[Place]:
        if self._older:
            with index_in_memory(list(self._older.values())) as connection:
                found = list(self._search_in(connection).places())
            yield from ((key, ~position) for key, position in found)


def hit(dataset: Dataset, node: Field) -> Hit:
    owners = mapped(dataset).get("owners", [])
    return {**facts(node), "dataset": dataset.id, "source": dataset.platform, "owners": owners}
