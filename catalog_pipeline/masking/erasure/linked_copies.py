"""Reads a source's copies in one target as a source of their own, since their originals may be gone."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import cast

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.connectors.files import FileConnector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.link_index import LinkIndexer
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.schema_choice import schema_of
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.formats.container import Member
from catalog_pipeline.formats.registry import format_of
from catalog_pipeline.masking.erasure.masked_marks import MaskedMarks
from catalog_pipeline.masking.erasure.traces import mark_places, ties_of
from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.masking.target import Target
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.references import REFERENCES, keys_of
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.people.links.model import LinkModel
from catalog_pipeline.people.links.resolution import Links
from catalog_pipeline.people.links.terms import mention_columns, unmasked_keys
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.workspace.config.sources import SourceConfig


class _CopyConnector(FileConnector):
    """Reads copies by the schemas of their originals, which a target does not hold."""

    originals: Connector

    def schema_of(self, dataset: Dataset, file: str) -> Schema | None:
        try:
            return schema_of(cast(Source, self.originals), dataset, file)
        except InputError as error:
            # Waiting would not bring the schema back, so the copy counts as one that cannot be traced.
            raise InputError(str(error), transient=self.originals.has_failed) from None


class LinkedCopies:
    def __init__(self, marks: MaskedMarks, target: Target, store: SurveyStore) -> None:
        self.marks, self.target, self._platform = marks, target, marks.rules.platform
        name, config = self._platform.name, self._platform.config
        self.receipts = [each for each in target.receipts(name) if target.has(each.paths[-1])]
        own = SourceConfig(path=".", settle_seconds=0, datasets=config.datasets, suffixes=config.suffixes)
        self.connector = _CopyConnector(Platform(self._platform.workspace, name, own), Crawl())
        self.connector.originals = self._platform.connect()
        self.connector.location = Location(target.root / name)
        self.crawler = Crawler(self.connector)
        self._indexer = LinkIndexer(self.crawler, store)

    @cached_property
    def links(self) -> Links:
        """Index the copies. Raise StorageError if one cannot be read now."""
        crawl = self.connector.crawl
        crawl.datasets = self._datasets()
        model = LinkModel.of(crawl.datasets.values())
        links = self._indexer.links(model, mention_columns(model) if unmasked_keys(model) else None)
        crawl.problems |= {file: Problem.of(file, error) for file, error in self._indexer.problems.items()}
        if waiting := next((each for each in crawl.problems.values() if each.transient), None):
            raise StorageError(f"a copy cannot be read now: {waiting.message}")
        return links

    def path_of(self, receipt: Receipt) -> str:
        """Return the path at which a copy, or a member of one, is listed."""
        return posixpath.relpath(posixpath.join(receipt.file, receipt.member or ""), self._platform.name)

    def is_traceable(self, receipt: Receipt) -> bool:
        """Return whether a person's records can be told from the others in a copy."""
        for part in receipt.parts:
            if (key := part.dataset.casefold()) not in self.links.model.kinds:
                continue
            if self.path_of(part) not in self._indexed or self._platform.connector.users_code():
                return False
            dataset = self.links.model.datasets[key]
            view = self.marks.rules.view(dataset)
            for path in self._linking[key]:
                then, node = part.fields.get(show_path(path)), view.fields.get(path)
                now = self.marks.rules.policy.treatment(node)
                if then and then.treatment.get("mask") != now.signature(node).get("mask"):
                    return False
                if not self.marks.tells_apart(dataset, path):
                    return False
        return not (receipt.is_orphan and receipt.has_old_masks)

    @cached_property
    def _indexed(self) -> set[str]:
        return {each.file for files in self.links.index.files.values() for each in files}

    @cached_property
    def _linking(self) -> Mapping[str, set[FieldPath]]:
        """Return for each dataset the fields by which its records are followed."""
        model, found = self.links.model, defaultdict[str, set[FieldPath]](set)
        for place in reversed([*mark_places(model)]):
            if place.dataset in model.people:
                found[place.dataset] = {*place.usual.column.paths}  # the first is enough
        for tie in ties_of(model):
            found[tie.child].update(tie.column.paths)
        return found

    def _datasets(self) -> dict[str, Dataset]:
        """Return the catalog's datasets, each with those of its copies that are listed."""
        with self._platform.workspace.store.reading() as catalog:
            stored = catalog.datasets(self._platform.name, with_removed=True)
            if removed := {key for key, each in stored.items() if each.get("removed")}:
                for dataset in stored.values():
                    _restore_references(dataset, catalog, removed)
        listed, files = {*self.connector.parts()} if self.receipts else set(), defaultdict(list)
        for part in (part for receipt in self.receipts for part in receipt.parts):
            files[part.dataset.casefold()].append(self.path_of(part))
        if not self._platform.connector.has_formats and (listing := self.connector.crawl.listing):
            # The copies of tables are files, whose format is not their dataset's.
            for path in listed:
                format_name = format_of(path, {})
                listing[path] = replace(listing[path], member=Member(path, format=format_name))
        return {
            key: replace(each, files=sorted(listed & {*files[key]}))
            for key, each in stored.items()
            if files[key] or not each.get("removed")
        }


def _restore_references(dataset: Dataset, catalog: Catalog, removed: set[str]) -> None:
    """Give a dataset back the references that it lost when their datasets left the source."""
    for old in (version.dataset for version in reversed(catalog.history(dataset.key))):
        for node in (each for each in old.leaves if any(key in removed for key, _ in keys_of(old, each))):
            if node.get(REFERENCES) and (now := dataset.fields.get(node.path)) and not now.get(REFERENCES):
                now.set(REFERENCES, node.properties[REFERENCES])
