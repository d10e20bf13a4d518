"""The flows for the built-in formats."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, BinaryIO

from catalog_pipeline.crawl.flows import DatasetName, Flows
from catalog_pipeline.crawl.layout import place
from catalog_pipeline.crawl.metadata import declare, to_maps
from catalog_pipeline.crawl.sampling import Sampler, read_options, spread
from catalog_pipeline.crawl.schema_files import Declaration, is_schema_file, read_declaration
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Chunk, Reader, RecordCounter
from catalog_pipeline.formats.registry import SUFFIXES, format_of, reader_class, suffix_of
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError

# Get Metadata takes only a glance: the snapshot refines what it finds.
_PROBED_FILES = 8
_GLANCED_FILES = 3
_GLANCED_RECORDS = 100


def get_metadata(source: Source) -> list[dict[str, Any]]:
    datasets, schema_files = _sort_files(source)
    for file in schema_files:
        with source.reading(file):
            _declare(source, datasets, file, read_declaration(source, file))
    for dataset in datasets.values():
        _glance(source, dataset)
    return [entry for dataset in datasets.values() for entry in to_maps(dataset)]


def get_files_list(source: Source) -> dict[DatasetName, list[str]]:
    datasets, _ = _sort_files(source)
    return {(dataset.schema, dataset.name, dataset.format): dataset.files for dataset in datasets.values()}


def get_data_snapshot(source: Source, dataset: Dataset, file: str, limit: int | None) -> Iterator[Chunk]:
    reader = _reader(source, dataset, file, limit)
    try:
        yield from reader.chunks()
    finally:
        for warning in reader.warnings:
            source.warn(file, warning)


def write_masked_copy(
    source: Source, dataset: Dataset, file: str, mask: Callable[[Any], Any], out: BinaryIO
) -> RecordCounter:
    reader = _reader(source, dataset, file)
    reader.write(mask(reader), out)
    for warning in reader.warnings:
        source.warn(file, warning)
    return reader.count_copy


FLOWS = Flows(get_metadata, get_files_list, get_data_snapshot, write_masked_copy)


def _reader(source: Source, dataset: Dataset, file: str, limit: int | None = None) -> Reader:
    return reader_class(dataset.format)(partial(source.open, file), read_options(dataset, limit))


def _sort_files(source: Source) -> tuple[dict[str, Dataset], list[str]]:
    """The datasets with their data files, and the schema files."""
    datasets: dict[str, Dataset] = {}
    schema_files = []
    for file in source.files():
        with source.reading(file):
            if is_schema_file(source, file):
                schema_files.append(file)
            else:
                new = _dataset_of(source, file, _format_of(source, file))
                datasets.setdefault(new.key, new).files.append(file)
    return datasets, schema_files


def _format_of(source: Source, file: str) -> str:
    found = format_of(file, source.suffixes)
    if found is None:
        cause = "unknown format" if suffix_of(file) else "unknown format: the name has no suffix"
        raise InputError(f"{cause}; known are {' '.join(sorted({*SUFFIXES, *source.suffixes}))}")
    return found


def _dataset_of(source: Source, file: str, format_name: str) -> Dataset:
    root_name = source.names.show_name(source.location.name)
    return Dataset(source.name, *place(source.names.show(file), source.layout, root_name), format_name)


def _declare(source: Source, datasets: dict[str, Dataset], file: str, declaration: Declaration) -> None:
    """Give a schema to the datasets of its name: beside it or, failing that, anywhere in the source."""
    own = _dataset_of(source, file, declaration.format)
    namesakes = [found for found in datasets.values() if found.name.casefold() == own.name.casefold()]
    neighbours = [found for found in namesakes if found.schema.casefold() == own.schema.casefold()]
    with_data = [found for found in namesakes if found.files]
    for dataset in neighbours or with_data or [datasets.setdefault(own.key, own)]:
        dataset.fields.update({node.path: declare(node) for node in deepcopy(declaration.fields)})
        if dataset.format == declaration.format:
            dataset.settings.update(declaration.settings)


def _glance(source: Source, dataset: Dataset) -> None:
    """Settle how a dataset is read, and take its first fields from a few records."""
    dataset.settings.update(source.read_settings(dataset))
    if not dataset.files:
        return
    # The largest file shows best what repeats.
    largest = max(dataset.files, key=lambda file: source.info(file).size)
    probed = dict.fromkeys([largest, *spread(dataset.files, _PROBED_FILES)])
    with source.reading(largest):
        openers = [partial(source.open, file) for file in probed]
        dataset.settings = (
            reader_class(dataset.format).probe(openers, read_options(dataset)) | dataset.settings
        )
    sampler = Sampler(dataset)
    for file in spread(dataset.files, _GLANCED_FILES):
        with suppress(Exception):  # the snapshot reports a broken file
            reader = _reader(source, dataset, file, _GLANCED_RECORDS)
            for node in reader.fields():
                dataset.fields.setdefault(node.path, declare(node))
            sampler.add(file, reader.chunks(), _GLANCED_RECORDS)
    sampler.describe()
