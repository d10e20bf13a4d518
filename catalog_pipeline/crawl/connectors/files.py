"""The connector for files in the formats that the product reads."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

from catalog_pipeline.crawl.batches import Shareable
from catalog_pipeline.crawl.connector import DatasetName, Mask
from catalog_pipeline.crawl.metadata import declare, from_maps, to_maps
from catalog_pipeline.crawl.outline import apply, outline, reading_schema, sort_files
from catalog_pipeline.crawl.sampler import Sampler, spread
from catalog_pipeline.crawl.schema_choice import declaration_for, schema_of
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Chunk, Opener, Reader, RecordCounter
from catalog_pipeline.formats.registry import needs_schema, reader_class, scanned_formats
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.datasets import Dataset, Problem

# Get Metadata takes only a glance: the snapshot refines what it finds.
_PROBED_FILES = 8
_GLANCED_FILES = 3
_GLANCED_RECORDS = 100


class FileConnector(Source):
    """Sorts files into datasets by their paths and suffixes, and reads each with its format's reader."""

    _outlined: list[Dataset] | None = None  # so that no file is sorted twice

    def get_metadata(self) -> list[dict[str, Any]]:
        self._outlined = outline(self)
        return [entry for dataset in self._outlined for entry in to_maps(dataset)]

    def list_datasets(self) -> dict[DatasetName, list[str]]:
        datasets = self._outlined or sort_files(self)[0]
        return {(each.schema, each.name, each.format): each.files for each in datasets if each.files}

    def read(self, dataset: Dataset, part: str, limit: int | None) -> Iterator[Chunk]:
        reader, warnings = self._reader(dataset, part, limit), self.crawl.warnings

        def then_warn(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
            try:
                yield from chunks
            finally:
                warnings.update(Problem(part, message) for message in reader.warnings)

        chunks = then_warn(reader.chunks())
        return Shareable(chunks) if reader.parallel else chunks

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

    def head_of(self, file: str) -> Opener:
        """Return the way to open as much of a file as a sample may need."""
        return partial(self.open, file)

    def _reader(self, dataset: Dataset, file: str, limit: int | None = None) -> Reader:
        schema = [schema_of(self, dataset, file)] if needs_schema(dataset.format) else []
        opener = self.head_of(file) if limit else partial(self.open, file)
        return reader_class(dataset.format)(opener, self.read_options(dataset, limit), *schema)

    def _probe(self, dataset: Dataset) -> None:
        # The largest file shows best what repeats.
        largest = max(dataset.files, key=lambda file: self.info(file).size)
        probed = dict.fromkeys([largest, *spread(dataset.files, _PROBED_FILES)])
        with self.reading(largest):
            found = reader_class(dataset.format).probe(
                [*map(self.head_of, probed)], self.read_options(dataset)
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
