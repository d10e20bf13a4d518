"""Runs a source's flows. It knows no format."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

from catalog_pipeline.crawl.batches import ChunkMask, masked, to_chunks
from catalog_pipeline.crawl.flows import CUSTOM_FORMAT, DatasetName, Flows
from catalog_pipeline.crawl.full_pass import FullPass
from catalog_pipeline.crawl.metadata import from_maps, to_maps
from catalog_pipeline.crawl.sampler import SAMPLE_BYTES, Sampler, partition_columns, read_options, spread
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Chunk, Opener, RecordCounter
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.model.datasets import MAIN_SCHEMA, Dataset, Problem
from catalog_pipeline.model.errors import CatalogError, ChangedError, safe_message
from catalog_pipeline.model.limits import SAMPLE_ROWS
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.snapshots import Batch

SAMPLE_FILES = 100
SHARED_BYTES = 8 << 20  # from this size, a file is worth more than one process
_SAMPLE_CHUNK_RECORDS = 5000


@dataclass
class Crawler:
    source: Source
    flows: Flows
    progress: Progress
    sample_rows: int = SAMPLE_ROWS

    def get_metadata(self) -> None:
        with self._calling("get_metadata"):
            self.source.crawl.datasets = from_maps(self.source, self.flows.get_metadata(self.source))

    def get_files_list(self) -> list[Dataset]:
        """Gives each dataset its files. Returns, without fields, those that the crawl does not know."""
        if self.flows.get_files_list is None:
            return []
        with self._calling("get_files_list"):
            listed = {name: sorted(files) for name, files in self.flows.get_files_list(self.source).items()}
            known = reversed(self.source.crawl.datasets.values())
            formats = {(dataset.schema, dataset.name): dataset.format for dataset in known}
            unknown = [self._assign(self._named(name, formats), files) for name, files in listed.items()]
        return [dataset for dataset in unknown if dataset]

    def glance(self, dataset: Dataset) -> None:
        """The rest of Get Metadata, for a dataset that has its files."""
        if self.flows.glance:
            with self._calling("get_metadata"):
                self.flows.glance(self.source, dataset)
                [found] = from_maps(self.source, to_maps(dataset)).values()
            dataset.fields, dataset.settings = found.fields, found.settings

    def get_data_snapshot(self, dataset: Dataset, full: bool = False) -> Batch:
        """A sample from the heads of files spread over the dataset. Broken files leave the dataset."""
        files = dataset.files if full else self._files_to_sample(dataset)
        sampler = Sampler(dataset)
        dataset.sampled = False  # a flow that leaves records out by itself says so
        # Small files first: what they leave of their share goes to the larger ones.
        for done, file in enumerate(sorted(files, key=lambda file: self.source.info(file).size)):
            left = len(files) - done
            records = max(1, (self.sample_rows - sampler.records) // left)
            size = max(1, (SAMPLE_BYTES - sampler.size) // left)
            with self.source.reading(file):
                chunks = self._chunks(dataset, file, None if full else min(records, _SAMPLE_CHUNK_RECORDS))
                sampler.add(file, chunks, records, size)
        sample = self._read_on(sampler) if full and sampler.cut_short else sampler.describe(self._modified)
        for file in files:
            self._leave_if_changed(file)
        dataset.rows = sampler.records_read
        dataset.sampled |= not full and (sampler.cut_short or len(files) < len(dataset.files))
        for warning in sampler.warnings:
            self.source.warn(files[0], warning)
        self._drop_broken_files(dataset)
        return sample

    def everything(self, dataset: Dataset) -> Iterator[Batch]:
        for file in dataset.files:
            with self.source.reading(file):
                for inner in self._chunks(dataset, file, None):
                    chunk = expanded(inner, dataset.embedded, read_options(dataset))
                    columns = {path: chunk.column(path) for path in chunk.leaves()}
                    yield Batch(chunk.records, columns | partition_columns(file, chunk))

    def write_masked_copy(self, dataset: Dataset, file: str, mask: ChunkMask, out: BinaryIO) -> RecordCounter:
        """Gives the way to count the records of the copy."""
        assert self.flows.write_masked_copy
        shared = self._is_worth_sharing(file)
        mask_data = partial(masked, mask=mask, options=read_options(dataset), shared=shared)
        counter = self.flows.write_masked_copy(self.source, dataset, file, mask_data, out)
        return counter if callable(counter) else partial(self._count_copy, dataset, file)

    def _read_on(self, sampler: Sampler) -> Batch:
        """The sample, with the rare fields of all records and with their metrics."""
        assert self.flows.get_data_snapshot
        dataset, pieces, fields = sampler.dataset, sampler.pieces, deepcopy(sampler.dataset.fields)
        sample = sampler.describe(self._modified)
        full_pass = FullPass(sampler, sample, self.progress)
        for file in sorted(pieces):
            with self.source.reading(file):
                flow = partial(self.flows.get_data_snapshot, self.source, dataset, file, None)
                full_pass.read(file, flow, self._is_worth_sharing(file))
        measured = full_pass.measured()
        if sampler.pieces != pieces:
            dataset.fields = fields
            sample = sampler.describe(self._modified)
        return replace(sample, measured=measured)

    def _is_worth_sharing(self, file: str) -> bool:
        # Each process would download a remote file for itself.
        return self.source.location.is_local and self.source.info(file).size >= SHARED_BYTES

    def _count_copy(self, dataset: Dataset, file: str, copy: Opener) -> int:
        """The records that the flows find when the copy stands in for the file."""
        crawler = replace(self, source=replace(self.source, stand_ins={file: copy}), progress=Progress())
        return sum(chunk.records for chunk in crawler._chunks(dataset, file, None))

    def _chunks(self, dataset: Dataset, file: str, limit: int | None) -> Iterator[Chunk]:
        assert self.flows.get_data_snapshot
        data = self.flows.get_data_snapshot(self.source, dataset, file, limit)
        for chunk in to_chunks(data, read_options(dataset, limit)):
            yield chunk
            self.progress.advance(records=chunk.records)

    def _assign(self, dataset: Dataset, files: list[str]) -> Dataset | None:
        if any(posixpath.isabs(file) or ".." in file.split("/") for file in files):
            raise CatalogError("get_files_list must give paths that are relative to the source and inside it")
        known = self.source.crawl.datasets.get(dataset.key)
        dataset = known or dataset
        dataset.files = sorted({*dataset.files, *files})
        dataset.modified = max(map(self._modified, dataset.files), default=0) or None
        return None if known else dataset

    def _named(self, name: DatasetName, formats: dict[tuple[str, str], str]) -> Dataset:
        schema, own_name, *given_format = (MAIN_SCHEMA, name) if isinstance(name, str) else name
        place = self.source.names.show_name(schema), self.source.names.show_name(own_name)
        format_name = given_format[0] if given_format else formats.get(place, CUSTOM_FORMAT)
        return Dataset(self.source.name, *place, format_name)

    def _files_to_sample(self, dataset: Dataset) -> list[str]:
        if len(dataset.files) <= SAMPLE_FILES:
            return dataset.files
        # Drift shows first in the newest file.
        newest = max(dataset.files, key=self._modified)
        return sorted({*spread(dataset.files, SAMPLE_FILES - 1), newest})

    def _leave_if_changed(self, file: str) -> None:
        """Half of a file proves nothing: neither that it is broken, nor that a field is harmless."""
        with self.source.reading(file):
            if self.source.has_changed(file):
                self.source.crawl.problems[file] = Problem.of(file, ChangedError())

    def _drop_broken_files(self, dataset: Dataset) -> None:
        crawl = self.source.crawl
        readable = [file for file in dataset.files if file not in crawl.problems]
        if len(readable) < len(dataset.files):
            crawl.unread.add(dataset.key)
            if not readable:
                del crawl.datasets[dataset.key]
        dataset.files = readable

    def _modified(self, file: str) -> float:
        return self.source.info(file).modified or 0

    @contextmanager
    def _calling(self, flow: str) -> Iterator[None]:
        try:
            yield
        except CatalogError:
            raise
        except Exception as error:  # noqa: BLE001 - a user's flow may raise anything
            raise CatalogError(
                f"source {self.source.name}: {flow} failed: {safe_message(error)}. "
                "The crawl is incomplete, and nothing was deleted"
            ) from None
