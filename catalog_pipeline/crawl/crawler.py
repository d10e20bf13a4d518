"""Calls a connector, and turns what it gives into datasets, samples and copies. It knows no format."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import BinaryIO

from catalog_pipeline.crawl.batches import ChunkMask, Result, map_data, masked, to_chunks
from catalog_pipeline.crawl.connector import CUSTOM_FORMAT, Connector, DatasetName
from catalog_pipeline.crawl.full_pass import FullPass
from catalog_pipeline.crawl.metadata import from_maps
from catalog_pipeline.crawl.sampler import OUTGROWS_SAMPLE, SAMPLE_BYTES, Sampler, partition_columns, spread
from catalog_pipeline.formats.base import Chunk, RecordCounter
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.formats.itemised import itemised
from catalog_pipeline.formats.registry import is_slow
from catalog_pipeline.model.datasets import MAIN_SCHEMA, Dataset, Problem
from catalog_pipeline.model.errors import CatalogError, ChangedError, InputError, safe_message
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.people.items import shape_finders
from catalog_pipeline.sources.part import Part

SAMPLE_FILES = 100
SHARED_BYTES = 8 << 20
_SAMPLE_CHUNK_RECORDS = 5000


def is_large(dataset: Dataset, part: Part) -> bool:
    """Return whether a file is worth more than one process."""
    return part.size >= (SHARED_BYTES // 4 if is_slow(dataset.format) else SHARED_BYTES)


def is_small(dataset: Dataset, part: Part) -> bool:
    """Return whether a file is read by itself, and by one process."""
    return not (is_large(dataset, part) or part.container or part.is_encrypted)


@dataclass
class Crawler:
    connector: Connector
    progress: Progress = field(default_factory=Progress)

    def get_metadata(self) -> None:
        with self._calling("get_metadata"):
            self.connector.crawl.datasets = from_maps(self.connector, self.connector.get_metadata())

    def get_files_list(self) -> list[Dataset]:
        """Give each dataset its parts, and return the datasets that the crawl does not know yet."""
        with self._calling("get_files_list"):
            listed = {name: sorted(files) for name, files in self.connector.list_datasets().items()}
            known = reversed(self.connector.crawl.datasets.values())
            formats = {(dataset.schema, dataset.name): dataset.format for dataset in known}
            unknown = [self._assign(self._named(name, formats), files) for name, files in listed.items()]
        return [dataset for dataset in unknown if dataset]

    def glance(self, dataset: Dataset) -> None:
        with self._calling("get_metadata"):
            self.connector.glance(dataset)

    def get_data_snapshot(self, dataset: Dataset, full: bool = False) -> Batch:
        """Take a sample from the heads of files spread over the dataset, and drop the broken files."""
        files = dataset.files if full else self._files_to_sample(dataset)
        sampler = Sampler(dataset)
        dataset.sampled = False  # a connector that leaves records out by itself says so
        # Small files first: what they leave of their share goes to the larger ones.
        for done, file in enumerate(sorted(files, key=lambda file: self.connector.info(file).size)):
            left = len(files) - done
            records = max(1, (self.connector.config.sample_rows - sampler.records) // left)
            size = max(1, (SAMPLE_BYTES - sampler.size) // left)
            with self.connector.reading(file):
                chunks = self._chunks(dataset, file, None if full else min(records, _SAMPLE_CHUNK_RECORDS))
                sampler.add(file, chunks, records, size)
        if full and (sampler.cut_short or sampler.records > self.connector.config.sample_rows):
            dataset.set(OUTGROWS_SAMPLE, Property(True, "crawl"))
        sample = self._read_on(sampler) if full and sampler.cut_short else sampler.describe()
        for file in files:
            self._leave_if_changed(file)
        dataset.rows = sampler.records_read
        dataset.sampled |= not full and (sampler.cut_short or len(files) < len(dataset.files))
        for warning in sampler.warnings:
            self.connector.warn(files[0], warning)
        self._drop_broken_files(dataset)
        return sample

    def everything(self, dataset: Dataset) -> Iterator[Batch]:
        for file in dataset.files:
            with self.connector.reading(file):
                for inner in self._chunks(dataset, file, None):
                    chunk = expanded(inner, dataset.embedded, self.connector.read_options(dataset))
                    columns = {path: chunk.column(path) for path in chunk.leaves()}
                    yield Batch(chunk.records, columns | partition_columns(file, chunk))

    def map_chunks(self, dataset: Dataset, file: str, work: Callable[[Chunk], Result]) -> Iterator[Result]:
        """Read a whole file with its documents and personal lists opened, and yield each chunk's result."""
        data, options = self.connector.read(dataset, file, None), self.connector.read_options(dataset)
        finders = shape_finders(node for node in dataset.leaves if node.pii or node.get("mask"))

        def opened(chunk: Chunk) -> Result:
            return work(itemised(expanded(chunk, dataset.embedded, options), finders))

        return map_data(data, opened, options, self._is_worth_sharing(dataset, file))

    def write_masked_copy(self, dataset: Dataset, file: str, mask: ChunkMask, out: BinaryIO) -> RecordCounter:
        """Write a copy, and return the way to count its records."""
        if not self.connector.users_code():
            return self._write_copy(dataset, file, mask, out)
        from catalog_pipeline.crawl.flow_audit import FlowAudit

        audit, read = FlowAudit(mask, dataset), partial(self.connector.read_copy, dataset, file)
        with audit.writing():
            count = self._write_copy(dataset, file, audit.mask, out)
        return lambda copy: audit.check(count(copy), partial(read, copy))

    def _write_copy(self, dataset: Dataset, file: str, mask: ChunkMask, out: BinaryIO) -> RecordCounter:
        shared = self._is_worth_sharing(dataset, file)
        mask_data = partial(masked, mask=mask, options=self.connector.read_options(dataset), shared=shared)
        counter = self.connector.write_copy(dataset, file, mask_data, out)
        if not callable(counter):
            raise InputError("write_copy must return a function that counts the records of the copy")
        return counter

    def _read_on(self, sampler: Sampler) -> Batch:
        """Read all records, and return the sample with their rare fields and their metrics."""
        dataset, pieces, fields = sampler.dataset, sampler.pieces, deepcopy(sampler.dataset.fields)
        sample = sampler.describe()
        full_pass = FullPass(sampler, sample, self.connector.read_options(dataset), self.progress)
        for file in sorted(pieces):
            with self.connector.reading(file):
                read = partial(self.connector.read, dataset, file, None)
                full_pass.read(file, read, self._is_worth_sharing(dataset, file))
        measured = full_pass.measured()
        self.connector.crawl.plain[dataset.key] = full_pass.plain
        if sampler.pieces != pieces:
            dataset.fields = fields
            sample = sampler.describe()
        return replace(sample, measured=measured)

    def _is_worth_sharing(self, dataset: Dataset, file: str) -> bool:
        # Each process would download a remote file for itself.
        return self.connector.is_local and is_large(dataset, self.connector.info(file))

    def _chunks(self, dataset: Dataset, file: str, limit: int | None) -> Iterator[Chunk]:
        data = self.connector.read(dataset, file, limit)
        for chunk in to_chunks(data, self.connector.read_options(dataset, limit)):
            yield chunk
            self.progress.advance(records=chunk.records)

    def _assign(self, dataset: Dataset, files: list[str]) -> Dataset | None:
        if any(posixpath.isabs(file) or ".." in file.split("/") for file in files):
            raise CatalogError("get_files_list must give paths that are relative to the source and inside it")
        known = self.connector.crawl.datasets.get(dataset.key)
        dataset = known or dataset
        dataset.files = sorted({*dataset.files, *files})
        dataset.modified = max(map(self._modified, dataset.files), default=0) or None
        return None if known else dataset

    def _named(self, name: DatasetName, formats: dict[tuple[str, str], str]) -> Dataset:
        schema, own_name, *given_format = (MAIN_SCHEMA, name) if isinstance(name, str) else name
        place = self.connector.names.show_name(schema), self.connector.names.show_name(own_name)
        format_name = given_format[0] if given_format else formats.get(place, CUSTOM_FORMAT)
        return Dataset(self.connector.name, *place, format_name)

    def _files_to_sample(self, dataset: Dataset) -> list[str]:
        if len(dataset.files) <= SAMPLE_FILES:
            return dataset.files
        # Drift shows first in the newest file.
        newest = max(dataset.files, key=self._modified)
        return sorted({*spread(dataset.files, SAMPLE_FILES - 1), newest})

    def _leave_if_changed(self, file: str) -> None:
        """Leave a file that changed while it was read for the next run, as half of it proves nothing."""
        with self.connector.reading(file):
            if self.connector.has_changed(file):
                self.connector.crawl.problems[file] = Problem.of(file, ChangedError())

    def _drop_broken_files(self, dataset: Dataset) -> None:
        crawl = self.connector.crawl
        readable = [file for file in dataset.files if file not in crawl.problems]
        if len(readable) < len(dataset.files):
            crawl.unread.add(dataset.key)
            if not readable:
                del crawl.datasets[dataset.key]
        dataset.files = readable

    def _modified(self, file: str) -> float:
        return self.connector.info(file).modified or 0

    @contextmanager
    def _calling(self, flow: str) -> Iterator[None]:
        try:
            yield
        except CatalogError:
            raise
        except Exception as error:  # noqa: BLE001 - a user's code may raise anything
            raise CatalogError(
                f"source {self.connector.name}: {flow} failed: {safe_message(error)}. "
                "The crawl is incomplete, and nothing was deleted"
            ) from None
