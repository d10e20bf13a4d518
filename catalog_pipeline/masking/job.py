"""Brings a target up to date with a source: only new, changed and stale files are masked."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.formats.registry import split_name
from catalog_pipeline.masking.chunks import SurveyNeededError
from catalog_pipeline.masking.file_masker import FileMasker, WrittenCopy, verify
from catalog_pipeline.masking.known import Known
from catalog_pipeline.masking.originals import Hashes
from catalog_pipeline.masking.orphans import Listing, Orphans, OrphanSweep, lies_in
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.receipts import FieldReceipt, Receipt, Standard, field_totals, policy_of
from catalog_pipeline.masking.replacements import mechanism_of
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masking.validation import Sidecars, with_joint_keys
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.errors import ChangedError, InputError, StorageError, root_cause
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, show_path


@dataclass
class DatasetResult:
    """The receipts, problems and new fields that masking gave for one dataset."""

    receipts: dict[str, Receipt] = field(default_factory=dict)  # of its current copies, by original
    written: int = 0
    problems: list[Problem] = field(default_factory=list)
    late: dict[FieldPath, Field] = field(default_factory=dict)  # fields examined while masking

    def add(self, later: "DatasetResult") -> None:
        """Add the result of a later batch. The sum does not depend on where the batches were cut."""
        self.receipts |= later.receipts
        self.written += later.written
        self.problems += later.problems
        self.late |= {path: node for path, node in later.late.items() if path not in self.late or node.pii}

    def forget(self, is_gone: Callable[[Receipt], bool]) -> None:
        self.receipts = {file: receipt for file, receipt in self.receipts.items() if not is_gone(receipt)}

    def in_order(self) -> list[Receipt]:
        return [self.receipts[file] for file in sorted(self.receipts)]

    def totals(self, count: str) -> dict[str, int]:
        return field_totals(self.in_order(), count)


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
        self._inputs, self._files, self._target, self._folder = inputs, files, target, folder
        self._policy = files.policy
        self._key_id, self._hashes = key.id, Hashes(inputs, key)
        self._scrubbing = self._policy.scrubbing and self._hashes.of(self._policy.scrubbing)
        self._receipts = {receipt.input_id: receipt for receipt in receipts}

    @property
    def receipts(self) -> list[Receipt]:
        return list(self._receipts.values())

    def receipt_of(self, file: str) -> Receipt | None:
        return self._receipts.get(self._hashes.of(file))

    def current(self, dataset: Dataset) -> DatasetResult:
        """Return the copies that are up to date by their originals' stamps. No original is opened."""
        copies, standard = DatasetResult(), Standard(dataset, self._policy)
        for file in dataset.files:
            old, stamp = self.receipt_of(file), self._hashes.stamp(file)
            with suppress(Exception):  # masking the file meets it again, and reports it
                is_same = old and stamp and stamp == old.input_stamp
                if old and is_same and self._stands(old, dataset, file, standard):
                    copies.receipts[file] = old
        return copies

    def mask(self, dataset: Dataset) -> DatasetResult:
        copies, standard = DatasetResult(), Standard(dataset, self._policy)
        sidecars = Sidecars(self._inputs, dataset, self._policy)
        for file in dataset.files:
            try:
                copies.add(self._bring_up_to_date(dataset, file, standard, sidecars))
            except SurveyNeededError:
                raise
            except Exception as error:  # noqa: BLE001 - a user's flow or mask may raise anything
                copies.problems.append(self.give_up(file, error))
            self._files.progress.advance(1)
        return copies

    def give_up(self, file: str, error: Exception) -> Problem:
        """Return the problem of a file that failed. Its older copy goes, unless a store is at fault."""
        if not isinstance(root_cause(error), StorageError):
            self._withdraw(file)
        return Problem.of(file, error)

    def sweep_orphans(self, listing: Listing, prune: bool) -> Orphans:
        return OrphanSweep(self._target, self._folder, self._hashes, self._receipts).run(listing, prune)

    def withdraw_broken(self, listing: Listing) -> None:
        """Withdraw the copies of files that were refused, by themselves or with a folder that holds them."""
        for file in listing.files:
            if file in listing.broken or lies_in(file, listing.tables):
                self._withdraw(file)

    def _withdraw(self, file: str) -> None:
        """Withdraw the older copy of a file that failed, as it would pass for a copy of the present file."""
        old = self.receipt_of(file)
        if old and not self._inputs.has_failed:  # after an outage, the file itself may be sound
            with suppress(StorageError):  # the file is reported, and the next run comes here again
                self._target.withdraw(self._receipts.pop(old.input_id))

    def _stands(self, old: Receipt, dataset: Dataset, file: str, standard: Standard) -> bool:
        name = self._copy_name(dataset, file)
        if old.lookups != self._lookups_id(dataset):
            return False
        if old.scrubbing != self._scrubbing and old.is_scrubbed:
            return False
        if file not in self._known:
            name = old.file if old.known else name  # only a survey can tell what they make of it
        elif old.known != self._known_id(file):
            return False
        return old.file == name and standard.is_met_by(old) and self._target.holds(old)

    def _known_id(self, file: str) -> str | None:
        signature = self._known[file].signature if file in self._known else None
        return self._hashes.of(signature) if signature else None

    def _lookups_id(self, dataset: Dataset) -> str | None:
        keys = self._files.lookups(dataset.key)
        return self._hashes.of(ascii(sorted(keys.items()))) if keys else None

    def _bring_up_to_date(
        self, dataset: Dataset, file: str, standard: Standard, sidecars: Sidecars
    ) -> DatasetResult:
        name, old = self._copy_name(dataset, file), self.receipt_of(file)
        if old and self._stands(old, dataset, file, standard) and self._is_of(file, old):
            return DatasetResult({file: old})
        if old and old.file != name:
            self._target.withdraw(old)
        if self._inputs.contains(self._target.root / name):
            raise InputError("its copy would land in the source, which is never written to")
        self._target.refuse_to_overwrite(name)
        with self._target.staged() as staged, ThreadPoolExecutor(2) as aside:
            copy, count = self._write_valid(file, sidecars, staged)
            # The receipt describes the fields as the catalog has them.
            late = {path: copy.dataset.fields[path] for path in sorted(copy.late)}
            copy.dataset = replace(dataset, fields=dataset.fields | late)
            # Threads start only now, as writing may fork.
            content, synced = (
                aside.submit(self._hashes.content, file),
                aside.submit(self._target.sync, staged),
            )
            verify(copy, count())
            synced.result()
            receipt = self._receipt(copy, file, name, content.result())
            if self._inputs.has_changed(file):
                raise ChangedError
            self._target.publish(staged, receipt)
        return DatasetResult({file: receipt}, 1, late=late)

    def _write_valid(
        self, file: str, sidecars: Sidecars, staged: Path
    ) -> tuple[WrittenCopy, Callable[[], int]]:
        """Write a copy, and write it again where it breaks a key or a condition that spans several fields."""
        write = partial(self._files.write, file=file, known=self._known.get(file), staged=staged)
        copy, count = write(dataset := sidecars.restored(file))
        for stricter in with_joint_keys(dataset):
            if sidecars.are_keys_unique(file, staged):
                break
            copy, count = write(stricter)
        if self._has_new_values(copy) and (breach := sidecars.first_breach(file, staged)):
            if conditions := sidecars.conditions(file, copy.dataset):
                copy, count = write(dataset, conditions=conditions)
            if remaining := sidecars.first_breach(file, staged) if conditions else breach:
                raise sidecars.error(remaining, conditions)
        return copy, count

    def _has_new_values(self, copy: WrittenCopy) -> bool:
        return any(
            self._policy.treatment(copy.dataset.fields.get(path)).action == Action.MASK
            or any((tally.strays, tally.known, tally.strangers))
            for path, tally in copy.tallies.items()
        )

    def _is_of(self, file: str, old: Receipt) -> bool:
        """Tell whether the file still has the bytes that the copy was made from."""
        stamp = self._hashes.stamp(file)
        if stamp is None:
            return False
        if stamp != old.input_stamp:
            fingerprint = self._hashes.content(file)
            if fingerprint is None or fingerprint != old.input_fingerprint:
                return False
            old.input_stamp, old.input_modified = stamp, self._hashes.modified(file)
            self._target.record(old)
        return True

    def _copy_name(self, dataset: Dataset, file: str) -> str:
        find = self._known[file].spans_in_name if file in self._known else None
        name = self._inputs.names.rewrite(file, dataset, self._mask_in_path, find)
        if name != file:
            # Two people can share a masked name, and their files must not share a path.
            folder, base = posixpath.split(name)
            stem, suffixes = split_name(base)
            name = posixpath.join(folder, f"{stem}-{self._hashes.of(file)[:10]}{suffixes}")
        return posixpath.join(self._folder, name)

    def _mask_in_path(self, value: str, node: Field) -> str | None:
        treatment = self._policy.treatment(node)
        if treatment.action == Action.HOLD:
            raise InputError(f"held until the new field {show_path(node.path)} is approved")
        if treatment.action != Action.MASK:
            return None
        return str(self._files.masker.mask(pa.array([value]), node, treatment.rule).values[0].as_py())

    def _receipt(self, copy: WrittenCopy, file: str, name: str, content: str | None) -> Receipt:
        dataset = copy.dataset
        partitions = {path: Tally() for path, node in dataset.fields.items() if node.get("partition")}
        fields = {}
        for path, tally in (partitions | copy.tallies).items():
            treatment = self._policy.treatment(dataset.fields.get(path))
            fields[show_path(path)] = FieldReceipt(
                treatment=treatment.signature(dataset.fields.get(path)),
                reason=treatment.reason,
                mechanism=mechanism_of(dataset, path, treatment),
                late=self._policy.new_fields if path in copy.late else None,
                values=tally.values,
                unfit=tally.unfit,
                strays=tally.strays,
                stray_kinds=sorted(tally.stray_kinds),
                known=tally.known,
                strangers=tally.strangers,
                known_kinds=sorted(tally.known_kinds),
                encoded=tally.encoded,
            )
        return Receipt(
            file=name,
            dataset=dataset.id,
            catalog_version=dataset.version,
            key_id=self._key_id,
            source_id=self._hashes.source(),
            input_id=self._hashes.of(file),
            input_stamp=self._hashes.stamp(file),
            input_modified=self._hashes.modified(file),
            input_fingerprint=content,
            scrubbing=self._scrubbing,
            known=self._known_id(file),
            lookups=self._lookups_id(dataset),
            policy=policy_of(dataset, self._policy),
            records=copy.records,
            fields=fields,
        )
