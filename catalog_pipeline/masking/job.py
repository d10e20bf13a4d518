"""Brings a target up to date with a source: only new, changed and stale files are masked."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.small_files import map_small_files
from catalog_pipeline.formats.base import Keep
from catalog_pipeline.masking.chunks import SurveyNeededError
from catalog_pipeline.masking.copy_names import CopyNames
from catalog_pipeline.masking.dataset_job import DatasetJob, DatasetResult
from catalog_pipeline.masking.file_masker import FileMasker, WrittenCopy, verify
from catalog_pipeline.masking.known import Known
from catalog_pipeline.masking.originals import Hashes
from catalog_pipeline.masking.orphans import Listing, Orphans, OrphanSweep, lies_in
from catalog_pipeline.masking.provenance import Provenance
from catalog_pipeline.masking.receipts import Receipt, Standard
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masking.valid_copy import write_valid
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.errors import ChangedError, InputError, StorageError, root_cause
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.sources.files.atomic_files import removed_on_failure
from catalog_pipeline.sources.part import Part


class _Staged(NamedTuple):
    """A small file's copy, checked and ready to be published."""

    path: Path
    receipt: Receipt
    result: DatasetResult


class MaskingJob:
    def __init__(
        self,
        inputs: Connector,
        files: FileMasker,
        key: MaskKey,
        target: Target,
        folder: str,
        receipts: Iterable[Receipt],
        known: Mapping[str, Known],
    ) -> None:
        """Prepare to write copies to `folder` in the target, which the caller has locked.

        `known` has the files that have been surveyed.
        """
        self._known = known
        self.inputs, self._files, self.target, self.folder = inputs, files, target, folder
        self.progress = files.progress
        self._quiet_files = replace(files, progress=Progress())
        self.hashes = Hashes(inputs, key)
        self.names = CopyNames(inputs, files, self.hashes, known, encrypts=bool(target.recipient))
        self.provenance = Provenance(inputs, files, self.hashes, known, target.recipient)
        self._receipts = {receipt.input_id: receipt for receipt in receipts}

    @property
    def receipts(self) -> list[Receipt]:
        return list(self._receipts.values())

    def receipt_of(self, file: str) -> Receipt | None:
        return self._receipts.get(self.hashes.of(file))

    def is_surveyed(self, file: str) -> bool:
        return file in self._known

    def keep_of(self, file: str) -> Keep | None:
        """Return which records the file's copy holds, unless it holds all."""
        selection = self._known[file].selection if file in self._known else None
        return selection.keep if selection and selection.records < selection.original_records else None

    def current(self, own: DatasetJob) -> DatasetResult:
        """Return the copies that are up to date by their originals' stamps. No original is opened."""
        copies = DatasetResult()
        for file in own.files:
            old, stamp = self.receipt_of(file), self.hashes.stamp(file)
            with suppress(Exception):  # masking the file meets it again, and reports it
                is_same = old and stamp and stamp == old.input_stamp
                if (
                    old
                    and is_same
                    and self._stands(old, file, self._copy_name(own.dataset, file), own.standard)
                ):
                    copies.receipts[file] = old
        return copies

    def mask(self, datasets: Sequence[DatasetJob]) -> dict[str, DatasetResult]:
        """Bring the copies of these datasets' files up to date, and return the results by dataset key."""
        jobs = {own.dataset.key: own for own in datasets}
        copies = {key: DatasetResult() for key in jobs}
        files = [(own.dataset, file) for own in datasets for file in own.files]

        def stage(dataset: Dataset, file: str) -> _Staged | None:
            return self._stage_small(jobs[dataset.key], file, folder)

        def prepare(group: list[_Staged]) -> None:
            self.target.prepare([(each.path, each.receipt) for each in group])

        with (
            self.target.staged_folder() as folder,
            closing(map_small_files(self.inputs, stage, files, prepare)) as staged_files,
        ):
            for dataset, file, staged in staged_files:
                try:
                    copies[dataset.key].add(self._bring_up_to_date(jobs[dataset.key], file, staged))
                except SurveyNeededError:
                    raise
                except Exception as error:  # noqa: BLE001 - a user's flow or mask may raise anything
                    copies[dataset.key].problems.append(self.give_up(file, error))
                self.progress.advance(1, staged.receipt.records if staged else 0)
        return copies

    def give_up(self, file: str, error: Exception) -> Problem:
        """Return the problem of a file that failed. Its older copy goes, unless a store is at fault."""
        if not isinstance(root_cause(error), StorageError):
            self.withdraw(file)
        return Problem.of(file, error)

    def sweep_orphans(self, listing: Listing, prune: bool) -> Orphans:
        return OrphanSweep(self.target, self.folder, self.hashes, self._receipts).run(listing, prune)

    def withdraw_broken(self, listing: Listing) -> None:
        """Withdraw the copies of files that were refused, by themselves or with a folder that holds them."""
        for file in listing.files:
            if file in listing.broken or lies_in(file, listing.tables):
                self.withdraw(file)

    def withdraw(self, file: str) -> None:
        """Withdraw the older copy of a file that failed, as it would pass for a copy of the present file."""
        old = self.receipt_of(file)
        if old and not self.inputs.has_failed:  # after an outage, the file itself may be sound
            with suppress(StorageError):  # the file is reported, and the next run comes here again
                self.target.withdraw(self._receipts.pop(old.input_id))

    def expire(self, files: Iterable[str]) -> None:
        """Mark the copies that hold these files to be made again."""
        for file in {self.inputs.info(file).outermost.path for file in files}:
            if receipt := self.receipt_of(file):
                self.target.expire(receipt)

    def is_of(self, file: str, old: Receipt) -> bool:
        """Tell whether the file still has the bytes that the copy was made from."""
        stamp = self.hashes.stamp(file)
        if stamp is None:
            return False
        if stamp != old.input_stamp:
            fingerprint = self.hashes.content(file)
            if fingerprint is None or fingerprint != old.input_fingerprint:
                return False
            old.input_stamp, old.input_modified = stamp, self.hashes.modified(file)
            self.target.record(old)
        return True

    def make_room(self, old: Receipt | None, name: str) -> None:
        """Withdraw an older copy that the new one would not replace, and raise if the name is not free."""
        if old and (old.file != name or old.files) and not self._was_replaced(old):
            self.target.withdraw(old)
        if self.inputs.contains(self.target.root / name):
            raise InputError("its copy would land in the source, which is never written to")
        if posixpath.basename(name):
            self.target.refuse_to_overwrite(name)

    def stage(self, own: DatasetJob, file: str, name: str, staged: Path) -> DatasetResult:
        """Write a copy to a staging path, and check it."""
        copy, count = write_valid(self._files, file, self._known.get(file), own.sidecars, staged)
        with ThreadPoolExecutor(2) as aside:  # threads start only now, as writing may fork
            content = aside.submit(self.hashes.content, file)
            synced = None if self.inputs.info(file).container else aside.submit(self.target.sync, staged)
            verify(copy, count())
            if synced:
                synced.result()
            self.encrypt(self.inputs.info(file), staged)
            return self._result(own, copy, file, name, content.result())

    def encrypt(self, part: Part, staged: Path) -> None:
        """Encrypt the staged copy of an encrypted original, if the target has a key for that."""
        if part.is_encrypted and self.target.recipient:
            self.target.recipient.encrypt(staged, part.path)

    def publish(self, staged: Path, receipt: Receipt) -> None:
        self.target.publish(staged, receipt)
        self._receipts[receipt.input_id] = receipt

    def _stands(self, old: Receipt, file: str, name: str, standard: Standard) -> bool:
        if file not in self._known and old.known:
            name = old.file  # only a survey can tell what they make of it
        return old.file == name and self.provenance.meets(old, file, standard) and self.target.holds(old)

    def _was_replaced(self, old: Receipt) -> bool:
        """Tell whether another file's copy has taken its name, as that of a decrypted namesake may."""
        now = self.target.receipt(old.file)
        return now is not None and now.input_id != old.input_id

    def _bring_up_to_date(self, own: DatasetJob, file: str, ready: _Staged | None) -> DatasetResult:
        old = self.receipt_of(file)
        name = ready.receipt.file if ready else self._copy_name(own.dataset, file)
        if old and self._stands(old, file, name, own.standard) and self.is_of(file, old):
            return DatasetResult({file: old})
        self.make_room(old, name)
        if ready:
            self._refuse_changed(file)
            self.target.publish_prepared(ready.path, ready.receipt)
            self._receipts[ready.receipt.input_id] = ready.receipt
            return ready.result
        with self.target.staged() as staged:
            result = self.stage(own, file, name, staged)
            self._refuse_changed(file)
            self.publish(staged, result.receipts[file])
        return result

    def _stage_small(self, own: DatasetJob, file: str, folder: Path) -> _Staged | None:
        """Stage the copy of a small file in any process, unless the file was only touched."""
        name, old = self._copy_name(own.dataset, file), self.receipt_of(file)
        content = self.hashes.content(file)
        if old and old.input_fingerprint == content and self.provenance.meets(old, file, own.standard):
            return None
        staged = folder / self.hashes.of(file)
        with removed_on_failure([staged]):
            copy, count = write_valid(self._quiet_files, file, self._known.get(file), own.sidecars, staged)
            verify(copy, count())
            result = self._result(own, copy, file, name, content)
        return _Staged(staged, result.receipts[file], result)

    def _result(
        self, own: DatasetJob, copy: WrittenCopy, file: str, name: str, content: str | None
    ) -> DatasetResult:
        # The receipt describes the fields as the catalog has them.
        late = {path: copy.dataset.fields[path] for path in sorted(copy.late)}
        copy.dataset = replace(own.dataset, fields=own.dataset.fields | late)
        return DatasetResult({file: self.provenance.receipt(copy, file, name, content)}, 1, late=late)

    def _refuse_changed(self, file: str) -> None:
        if self.inputs.has_changed(file):
            raise ChangedError

    def _copy_name(self, dataset: Dataset, file: str) -> str:
        return posixpath.join(self.folder, self.names.masked(file, file, dataset, file))
