"""Finds orphans, which are the copies in a target whose originals were renamed or are gone."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from catalog_pipeline.masking.originals import Hashes
from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.masking.target import Target
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.sources.files.layout import without_digits


@dataclass
class Orphans:
    """The orphans of a source that a run kept, pruned or found renamed."""

    kept: list[Receipt] = field(default_factory=list)
    pruned: list[Receipt] = field(default_factory=list)
    renamed: set[tuple[str, str]] = field(default_factory=set)  # the keys of the old and the new dataset


class Listing(NamedTuple):
    """The files and datasets that a run found in a source."""

    files: Collection[str]
    datasets: Collection[Dataset]
    broken: Collection[str]  # the files of which nothing may be published
    tables: Collection[str]  # the folders of lake tables, of which nothing may be published either
    unlisted: Collection[str]  # the folders and links that could not be looked into
    containers: Mapping[str, str]  # the outermost container of each member


def lies_in(file: str, folders: Collection[str]) -> bool:
    return bool(folders) and any(str(parent) in folders for parent in PurePosixPath(file).parents)


@dataclass
class OrphanSweep:
    """A comparison of the receipts in one folder of a locked target with the source's listing."""

    target: Target
    folder: str
    hashes: Hashes
    receipts: dict[str, Receipt]  # by the hash of their original's path; those of removed copies are dropped

    def run(self, listing: Listing, prune: bool) -> Orphans:
        """Remove the copies of renamed files, and mark or prune those of files that are gone."""
        orphans, present = Orphans(), set(map(self.hashes.of, listing.files))
        for receipt in (self.receipts[name] for name in present & self.receipts.keys()):
            self._mark(receipt, is_orphan=False)
        gone = self._gone(present, listing)
        by_copy = {receipt.file: receipt for receipt in gone}
        for part, dataset in list(self._renamed(gone, listing)):
            orphans.renamed.add((part.dataset.casefold(), dataset.key))
            if part.file in by_copy:
                self._remove(by_copy.pop(part.file))
        for receipt in (each for each in gone if each.input_id in self.receipts):
            if not self.target.has(receipt.paths[-1]) or self._lies_in(receipt, listing.tables):
                self._remove(receipt)
            elif prune:
                orphans.pruned.append(receipt)
                self._remove(receipt)
            else:
                orphans.kept.append(receipt)
                self._mark(receipt, is_orphan=True)
        return orphans

    def _gone(self, present: set[str], listing: Listing) -> list[Receipt]:
        """Return the receipts of this source whose originals are not listed, though their folders are."""
        gone = [receipt for name, receipt in self.receipts.items() if name not in present]
        if gone and not self.folder:
            # `mask` may have put several folders' copies here. One that has moved is known by its files.
            own = ((self.receipts.get(self.hashes.of(file)), file) for file in listing.files)
            moved = {old.source_id for old, file in own if old and old.input_stamp == self.hashes.stamp(file)}
            sources = {None, self.hashes.source(), *moved}
            gone = [receipt for receipt in gone if receipt.source_id in sources]
        return [
            receipt for receipt in gone if receipt.is_orphan or not self._lies_in(receipt, listing.unlisted)
        ]

    def _lies_in(self, receipt: Receipt, folders: Collection[str]) -> bool:
        return lies_in(posixpath.relpath(receipt.file or ".", self.folder or "."), folders)

    def _renamed(self, gone: list[Receipt], listing: Listing) -> Iterator[tuple[Receipt, Dataset]]:
        """Yield each receipt whose original has turned up under another name, with its new dataset."""
        by_content = defaultdict(list)
        for part in (part for receipt in gone for part in receipt.parts):
            by_content[part.input_fingerprint].append(part)
        present = {part.input_id: part for receipt in self.receipts.values() for part in receipt.parts}
        for dataset in listing.datasets if gone else ():
            for file in dataset.files:
                content = self._new_content(file, present.get(self.hashes.of(file)))
                alike, whole = (
                    by_content.get(content, []) if content else [],
                    listing.containers.get(file, file),
                )
                if old := next((each for each in alike if self._is_renamed(each, dataset, whole)), None):
                    alike.remove(old)
                    yield old, dataset

    def _new_content(self, file: str, own: Receipt | None) -> str | None:
        """Hash the bytes of a file, unless it has a copy of just those bytes."""
        if own is None or own.input_stamp != self.hashes.stamp(file):
            with suppress(CatalogError, OSError):  # masking the file meets the fault again, and reports it
                content = self.hashes.content(file)
                return None if own and own.input_fingerprint == content else content
        return None

    def _is_renamed(self, old: Receipt, dataset: Dataset, file: str) -> bool:
        """Tell a renamed file from a dataset's next delivery, which may have the same bytes as the last."""
        if old.input_modified and old.input_modified == self.hashes.modified(file):
            return True
        before, now = PurePosixPath(old.file), PurePosixPath(self.folder, file)
        is_next = before.parent != now.parent or without_digits(before.name) == without_digits(now.name)
        return old.records > 0 and (old.dataset.casefold() != dataset.key or not is_next)

    def _mark(self, receipt: Receipt, is_orphan: bool) -> None:
        if receipt.is_orphan != is_orphan:
            receipt.is_orphan, receipt.source_id = is_orphan, self.hashes.source()
            self.target.record(receipt)

    def _remove(self, receipt: Receipt) -> None:
        self.target.withdraw(self.receipts.pop(receipt.input_id))
