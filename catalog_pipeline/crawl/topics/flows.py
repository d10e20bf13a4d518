"""The flows of a source of topics. A topic stands where a file would, and is a dataset of its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from catalog_pipeline.crawl.flows import DatasetName, Flows
from catalog_pipeline.crawl.metadata import to_maps
from catalog_pipeline.crawl.sampler import SAMPLE_BYTES, read_options
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.crawl.topics.clusters import bound_to, open_cluster, registry_of
from catalog_pipeline.crawl.topics.declarations import Declarations
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.tree.chunk import RecordsChunk
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.model.datasets import MAIN_SCHEMA, Dataset, Problem
from catalog_pipeline.model.errors import CatalogError, InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.sources.files.location import FileInfo, Location
from catalog_pipeline.sources.topics.decoder import Decoder
from catalog_pipeline.sources.topics.messages import Message
from catalog_pipeline.sources.topics.records import HEADERS, MESSAGE_KEY, Records
from catalog_pipeline.workspace.config.sources import KAFKA, SourceConfig
from catalog_pipeline.workspace.workspace import Workspace

_WILDCARDS = "*?["
_ENVELOPE = (Field((MESSAGE_KEY,)), Field((HEADERS,)))  # never entries of a value that is a map


class Topics(Location):
    """It can only be listed."""

    is_local = is_file = shows_unfinished_files = False

    def __init__(self, workspace: Workspace, config: SourceConfig) -> None:
        self.cluster, self.root = open_cluster(workspace, config.kafka or ""), config.path
        self._patterns = config.topics

    def warnings(self) -> tuple[()]:
        return ()

    def list(self) -> tuple[list[FileInfo], list[Problem]]:
        """A topic that is named but missing makes the crawl incomplete, so that nothing is deleted."""
        try:
            topics = self.cluster.topics()
        except InputError as error:
            raise CatalogError(f"{error}. The crawl is incomplete, and nothing was deleted") from None
        found = {each: [topic for topic in topics if _matches(topic, each)] for each in self._patterns}
        missing = f"kafka.{self.cluster.name} has no such topic, or does not show it; nothing was deleted"
        names = sorted({topic for matches in found.values() for topic in matches})
        return (
            [FileInfo(name, 0, None, None) for name in names],
            [Problem(each, missing, True) for each in found if not found[each] and _is_name(each)],
        )


class TopicFlows:
    def __init__(self, workspace: Workspace, config: SourceConfig) -> None:
        self._workspace, self._config = workspace, config
        self.topics = Topics(workspace, config)
        self._registry = registry_of(workspace, self.topics.cluster.name)
        self.flows = Flows(self.get_metadata, self.get_files_list, self.get_data_snapshot)

    def get_metadata(self, source: Source) -> Iterator[dict[str, Any]]:
        topics = source.files()
        for pattern in self._config.topics:
            if not _is_name(pattern) and not any(_matches(topic, pattern) for topic in topics):
                source.warn("catalog.yaml", f"no topic matches {pattern}")
        for topic in topics:
            dataset = Dataset(source.name, MAIN_SCHEMA, topic, KAFKA)
            dataset.settings.update(source.read_settings(dataset))
            try:
                # Which of a Protobuf schema's messages a topic holds, only the messages tell.
                self._declare(dataset, self._records(topic), but=Language.PROTOBUF)
            except RegistryError as error:
                raise CatalogError(f"{error}. The crawl is incomplete, and nothing was deleted") from None
            yield from to_maps(dataset)

    def get_files_list(self, source: Source) -> dict[DatasetName, list[str]]:
        return {(MAIN_SCHEMA, topic, KAFKA): [topic] for topic in source.files()}

    def get_data_snapshot(
        self, source: Source, dataset: Dataset, topic: str, _: int | None
    ) -> Iterator[Chunk]:
        """Unless the source is `full`, a quality rule also sees only a sample: a topic may be endless."""
        records, is_first_look = self._records(topic), not dataset.rows
        for number, messages in enumerate(self._batches(source, dataset, topic)):
            values = [records.record(message) for message in messages]
            if is_first_look:
                self._declare(dataset, records)
            if is_first_look and not number:
                dataset.settings["maps"] = find_maps({(): values}, Layout(read_options(dataset)))
            options = read_options(dataset)
            yield RecordsChunk(values, replace(options, declared=[*options.declared, *_ENVELOPE]))
        for warning in records.warnings() if is_first_look else ():
            source.warn(topic, warning)

    def _batches(self, source: Source, dataset: Dataset, topic: str) -> Iterator[list[Message]]:
        from catalog_pipeline.sources.topics.reader import reading
        from catalog_pipeline.sources.topics.sample import take_sample

        config = self._config
        with reading(self.topics.cluster, topic) as reader:
            if config.full:
                reader.assign(reader.watermarks)
                yield reader.batch(config.sample_rows, SAMPLE_BYTES)
                yield from iter(lambda: reader.batch(config.sample_rows, SAMPLE_BYTES), [])
                return
            sample = take_sample(reader, config.sample_rows, SAMPLE_BYTES, config.sample_seconds)
        if sample.is_late and not sample.messages:
            raise InputError(f"no message came in {config.sample_seconds:g} s", transient=True)
        if sample.is_late:
            source.warn(topic, f"the sample was cut short after {config.sample_seconds:g} s")
        dataset.sampled |= not sample.is_whole
        yield sample.messages

    def _records(self, topic: str) -> Records:
        values = Decoder(topic, self._registry, bound_to(self._workspace, topic))
        return Records(values, Decoder(topic, self._registry, of_keys=True))

    def _declare(self, dataset: Dataset, records: Records, but: Language | None = None) -> None:
        """The first schema that has a field speaks for it."""
        for decoder, under in ((records.values, ()), (records.keys, (MESSAGE_KEY,))):
            for schema in records.schemas(decoder):
                with suppress(InputError):  # then its fields are found in the data, undeclared
                    for node in self._declarations.fields(schema, under) if schema.language != but else ():
                        dataset.fields.setdefault(node.path, node)

    @cached_property
    def _declarations(self) -> Declarations:
        return Declarations(self._workspace, self._workspace.config.kafka[self.topics.cluster.name].registry)


def _is_name(pattern: str) -> bool:
    return not any(wildcard in pattern for wildcard in _WILDCARDS)


def _matches(topic: str, pattern: str) -> bool:
    """As with hidden files, a wildcard finds none of Kafka's own topics, such as `_schemas`."""
    return fnmatchcase(topic, pattern) and (pattern.startswith("_") or not topic.startswith("_"))
