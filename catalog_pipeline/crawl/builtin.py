"""The flows for the built-in formats."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from catalog_pipeline.crawl.batches import Shareable
from catalog_pipeline.crawl.first_lines import first_lines
from catalog_pipeline.crawl.flows import DatasetName, Flows
from catalog_pipeline.crawl.metadata import declare, to_maps
from catalog_pipeline.crawl.outline import apply, outline, reading_schema, sort_files
from catalog_pipeline.crawl.sampler import Sampler, read_options, spread
from catalog_pipeline.crawl.schema_choice import declaration_for, schema_of
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.base import Chunk, Opener, Reader, RecordCounter
from catalog_pipeline.formats.registry import needs_schema, reader_class
from catalog_pipeline.model.datasets import Dataset, Problem

# Get Metadata takes only a glance: the snapshot refines what it finds.
_PROBED_FILES = 8
_GLANCED_FILES = 3
_GLANCED_RECORDS = 100


def get_metadata(source: Source) -> list[dict[str, Any]]:
    """In one go, for flows that build on these. The crawler glances only at what has changed."""
    datasets = outline(source)
    for dataset in datasets:
        _glance(source, dataset)
    return [entry for dataset in datasets for entry in to_maps(dataset)]


def get_files_list(source: Source) -> dict[DatasetName, list[str]]:
    return source.crawl.sorted_files or _files_by_name(sort_files(source)[0])


def get_data_snapshot(source: Source, dataset: Dataset, file: str, limit: int | None) -> Iterator[Chunk]:
    reader = _reader(source, dataset, file, limit)

    def then_warn(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        try:
            yield from chunks
        finally:
            for warning in reader.warnings:
                source.warn(file, warning)

    chunks = then_warn(reader.chunks())
    return Shareable(chunks) if reader.parallel else chunks


def write_masked_copy(
    source: Source, dataset: Dataset, file: str, mask: Callable[[Any], Any], out: BinaryIO
) -> RecordCounter:
    reader = _reader(source, dataset, file)
    reader.write(mask(reader), out)
    for warning in reader.warnings:
        source.warn(file, warning)
    return reader.count_copy


def _get_outline(source: Source) -> Iterator[dict[str, Any]]:
    datasets = outline(source)
    source.crawl.sorted_files = _files_by_name(datasets)
    for dataset in datasets:
        yield from to_maps(dataset)


def _files_by_name(datasets: list[Dataset]) -> dict[DatasetName, list[str]]:
    return {(each.schema, each.name, each.format): each.files for each in datasets if each.files}


def _reader(source: Source, dataset: Dataset, file: str, limit: int | None = None) -> Reader:
    schema = [schema_of(source, dataset, file)] if needs_schema(dataset.format) else []
    opener = _head_of(source, file) if limit else partial(source.open, file)
    return reader_class(dataset.format)(opener, read_options(dataset, limit), *schema)


def _head_of(source: Source, file: str) -> Opener:
    whole = partial(source.open, file)
    return partial(first_lines, whole, source.sampled_lines) if source.sampled_lines else whole


def _glance(source: Source, dataset: Dataset) -> None:
    """Settle how a dataset is read, and take its first fields from a few records."""
    with reading_schema(source, dataset, dataset.settings.get("schema_file", "")):
        if dataset.files and (schema := schema_of(source, dataset, dataset.files[0])):
            apply(dataset, declaration_for(source, dataset, schema))
    dataset.settings.update(source.read_settings(dataset))
    if not dataset.files:
        return
    # The largest file shows best what repeats.
    largest = max(dataset.files, key=lambda file: source.info(file).size)
    probed = dict.fromkeys([largest, *spread(dataset.files, _PROBED_FILES)])
    with source.reading(largest):
        openers = [_head_of(source, file) for file in probed]
        dataset.settings = (
            reader_class(dataset.format).probe(openers, read_options(dataset)) | dataset.settings
        )
    sampler = Sampler(dataset)
    for file in spread(dataset.files, _GLANCED_FILES):
        try:
            reader = _reader(source, dataset, file, _GLANCED_RECORDS)
            for node in reader.fields():
                dataset.fields.setdefault(node.path, declare(node))
            sampler.add(file, reader.chunks(), _GLANCED_RECORDS)
        except Exception as error:  # noqa: BLE001 - the snapshot reports a broken file
            if (problem := Problem.of(file, error)).transient:  # which it may not meet
                source.report(file, problem.message, transient=True)
    sampler.describe()


FLOWS = Flows(_get_outline, get_files_list, get_data_snapshot, write_masked_copy, _glance)
