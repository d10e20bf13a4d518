"""The connector for files in the formats that the product reads."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, BinaryIO

from catalog_pipeline.crawl.batches import Shareable
from catalog_pipeline.crawl.connector import DatasetName, Mask
from catalog_pipeline.crawl.members import MemberListing
from catalog_pipeline.crawl.metadata import declare, from_maps, to_maps
from catalog_pipeline.crawl.outline import apply, outline, reading_schema, sort_files
from catalog_pipeline.crawl.sampler import Sampler, spread
from catalog_pipeline.crawl.schema_choice import declaration_for, schema_of
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, RecordCounter
from catalog_pipeline.formats.registry import needs_schema, reader_class, scanned_formats
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.sources.files.containers import Containers
from catalog_pipeline.sources.files.lake_tables import LakeTable
from catalog_pipeline.sources.part import Part

# Get Metadata takes only a glance: the snapshot refines what it finds.
_PROBED_FILES = 8
_GLANCED_FILES = 3
_GLANCED_RECORDS = 100


class FileConnector(Source):
    """Sorts files into datasets by their paths and suffixes, and reads each with its format's reader."""

    _outlined: list[Dataset] | None = None  # so that no file is sorted twice

    @cached_property
    def containers(self) -> Containers:
        return Containers(self.location, lambda: self.names)

    def list_parts(self) -> Iterable[Part]:
        files = [*super().list_parts()]
        return MemberListing(self, self.containers).of([*files, *self.table_parts(files)])

    def refusal_of(self, table: LakeTable) -> str | None:
        if table.kind.lower() not in self.formats:
            return super().refusal_of(table)
        if table in self._cut_tables or not self.location.holds_whole(table):
            return "tables are read only whole, as their files hold deleted rows; give the table's folder"
        return None

    def table_parts(self, files: Iterable[Part]) -> Iterator[Part]:
        for table in sorted({file.table for file in files if file.table}):
            if not self.refusal_of(table):
                folder = self.location.folder_of(table)
                with self.reading(folder):
                    part = Part(folder, container_format=table.kind.lower(), is_folder=True)
                    yield self.containers.with_files(part)

    def open(self, file: str) -> AbstractContextManager[BinaryIO]:
        return self.containers.open(self.info(file))

    def has_changed(self, part: str) -> bool:
        found = self.info(part)
        if not found.outermost.container_format:
            return super().has_changed(part)
        # A download was checked when it was spooled, so no store is asked about each of its members.
        is_spooled = found.container and not self.is_local and not found.outermost.is_folder
        return not is_spooled and self.containers.has_changed(found.outermost)

    def digest(self, part: str) -> bytes | None:
        found = self.info(part)
        if not (whole := found.outermost).container_format or whole.stamp is None:
            return super().digest(part)
        if (key := (whole.path, whole.stamp)) not in self._digests:
            files = [whole.path + ending for ending in ("", *whole.files)] + [
                each.path for each in whole.consulted
            ]
            digests = (
                [whole.stamp.encode()]
                if whole.is_folder
                else [self.digest_of(each, whole.stamp) for each in files]
            )
            self._digests[key] = sha256(b"".join(digests)).digest()
        return (
            self._digests[key]
            + ascii([each.member.name for each in found.outwards() if each.member]).encode()
        )

    def pass_on_warnings(self, container: Part) -> None:
        for warning in self.containers.get(container).warnings:
            self.warn(container.path, warning)

    def get_metadata(self) -> list[dict[str, Any]]:
        self._outlined = outline(self)
        return [entry for dataset in self._outlined for entry in _described_maps(dataset)]

    def list_datasets(self) -> dict[DatasetName, list[str]]:
        datasets = self._outlined or sort_files(self)[0]
        return {(each.schema, each.name, each.format): each.files for each in datasets if each.files}

    def read(self, dataset: Dataset, part: str, limit: int | None) -> Iterator[Chunk]:
        reader, warnings = self._reader(dataset, part, limit), self.crawl.warnings

        def warn(message: str) -> None:
            warnings.add(Problem(part, message))

        def then_warn(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
            try:
                yield from chunks
            finally:
                for message in reader.warnings:
                    warn(message)

        chunks = then_warn(reader.chunks())
        return Shareable(chunks, reader.warnings, warn) if reader.parallel else chunks

    def write_copy(self, dataset: Dataset, part: str, mask: Mask, out: BinaryIO) -> RecordCounter:
        reader = self._reader(dataset, part)
        reader.write(mask(reader), out)
        for warning in reader.warnings:
            self.warn(part, warning)
        return reader.count_copy

    def glance(self, dataset: Dataset) -> None:
        """Decide how the dataset is read, and take its first fields from a few records."""
        with reading_schema(self, dataset, dataset.settings.get("schema_file", "")):
            if dataset.files and (schema := schema_of(self, dataset, dataset.files[0])):
                apply(dataset, declaration_for(self, dataset, schema))
        dataset.settings.update(self.read_settings(dataset))
        if dataset.files:
            self._probe(dataset)
            self._take_first_fields(dataset)
        [found] = from_maps(self, to_maps(dataset)).values()
        dataset.fields, dataset.settings = found.fields, found.settings

    @property
    def formats(self) -> Sequence[str]:
        return scanned_formats()

    @property
    def has_formats(self) -> bool:
        return True

    def head_of(self, file: str) -> Opener:
        """Return the way to open as much of a file as a sample may need."""
        return partial(self.open, file)

    def schema_of(self, dataset: Dataset, file: str) -> Schema | None:
        return schema_of(self, dataset, file)

    def _reader(self, dataset: Dataset, file: str, limit: int | None = None) -> Reader:
        schema = [self.schema_of(dataset, file)] if needs_schema(dataset.format) else []
        opener = self.head_of(file) if limit else partial(self.open, file)
        if container := self.info(file).container:
            self.pass_on_warnings(container)  # this opens it before any helper process is forked
        return self._reader_class(dataset, file)(opener, self._options(dataset, file, limit), *schema)

    def _reader_class(self, dataset: Dataset, file: str) -> type[Reader]:
        return reader_class(self.info(file).table_format or dataset.format)

    def _options(self, dataset: Dataset, file: str, limit: int | None = None) -> ReadOptions:
        options, member = self.read_options(dataset, limit), self.info(file).member
        if not (member and member.settings):
            return options
        return replace(
            options, settings={**dataset.settings, **member.settings, **self.read_settings(dataset)}
        )

    @cached_property
    def _digests(self) -> dict[tuple[str, str], bytes]:
        """Return the digests of containers by path and stamp, so that none is hashed for each member."""
        return {}

    def _probe(self, dataset: Dataset) -> None:
        # The largest file shows best what repeats.
        largest = max(dataset.files, key=lambda file: self.info(file).size)
        probed = dict.fromkeys([largest, *spread(dataset.files, _PROBED_FILES)])
        with self.reading(largest):
            found = self._reader_class(dataset, largest).probe(
                [*map(self.head_of, probed)], self._options(dataset, largest)
            )
            dataset.settings = found | dataset.settings

    def _take_first_fields(self, dataset: Dataset) -> None:
        sampler = Sampler(dataset)
        from_sidecars = set(dataset.fields)
        for file in spread(dataset.files, _GLANCED_FILES):
            try:
                reader = self._reader(dataset, file, _GLANCED_RECORDS)
                for node in reader.fields():
                    known = dataset.fields.setdefault(node.path, declare(node))
                    if node.path in from_sidecars:
                        from_sidecars.remove(node.path)
                        (Constraints.of(known) & Constraints.of(node)).put_on(known)
                sampler.add(file, reader.chunks(), _GLANCED_RECORDS)
            except Exception as error:  # noqa: BLE001 - the snapshot reports a broken file
                if (problem := Problem.of(file, error)).transient:  # the snapshot may not meet this one again
                    self.report(file, problem.message, transient=True)
        sampler.describe()


def _described_maps(dataset: Dataset) -> list[dict[str, Any]]:
    own, *fields = to_maps(dataset)
    return [own | {"description": dataset.get("description")}, *fields]
