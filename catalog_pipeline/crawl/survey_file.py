"""The survey of one whole file: the hashes of its personal values and kept words, and its distinct values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.crawl.sampler import is_judged_by_sample, partition_columns
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.buffers import lengths_of
from catalog_pipeline.model.columns import Gathered, Leaf
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import PERSON, Field
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.candidates import candidate_hashes
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_values import Block
from catalog_pipeline.people.personal_values import DIGESTS
from catalog_pipeline.people.records import PersonalFields
from catalog_pipeline.people.scope import Scope
from catalog_pipeline.stats.hashes import Hashes

NAME: FieldPath = ()  # stands for a file's path and the names of its fields

_NEIGHBOURS = 100  # values of a personal field, which show whose records these are


@dataclass
class ChunkHashes:
    """One entry of a stored survey."""

    personal: list[Block] = field(default_factory=list)
    kept: dict[FieldPath, Hashes] = field(default_factory=dict)


@dataclass
class _ChunkSurvey:
    records: int
    leaves: dict[FieldPath, Leaf]
    hashes: ChunkHashes = field(default_factory=ChunkHashes)
    samples: dict[FieldPath, DistinctSample] = field(default_factory=dict)
    digests: set[int] = field(default_factory=set)


@dataclass
class FileSurvey:
    """One pass over a file. `digests` are the lengths of the digests that are made of its personal values."""

    dataset: Dataset
    file: str
    personal: PersonalFields
    scope: Scope
    digests: frozenset[int]
    leaves: dict[FieldPath, Leaf] = field(default_factory=dict)
    digests_seen: set[int] = field(default_factory=set)  # the lengths of those that its kept text may hold
    _samples: dict[FieldPath, DistinctSample] = field(default_factory=lambda: defaultdict(DistinctSample))

    def of_chunk(self, chunk: Chunk) -> _ChunkSurvey:
        """Survey a chunk. Any process may do so."""
        found = _ChunkSurvey(chunk.records, dict(chunk.leaves()))
        found.hashes.personal += self.personal.known_values(chunk, self.digests)
        for path, values in partition_columns(self.file, chunk).items():
            if path in self.personal.classifications:
                found.hashes.personal += self.personal.known_in(path, values[:1], self.digests)
        for path in found.leaves:
            node = self.dataset.fields.get(path)
            if is_searched(node):
                self._add_kept(found, path, chunk.column(path), node)
            elif path in self.personal.classifications and is_judged_by_sample(self.dataset):
                found.samples[path] = DistinctSample.of(chunk.column(path)[:_NEIGHBOURS])
        return found

    def hashes(self, chunks: Iterator[_ChunkSurvey], advance: Callable[[int], None]) -> Iterator[ChunkHashes]:
        """Take in the chunks' surveys, and yield their hashes."""
        for chunk in chunks:
            self.leaves = self.leaves | chunk.leaves
            if len(self.leaves) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
            self.digests_seen |= chunk.digests
            for path, sample in chunk.samples.items():
                self._samples[path].add(sample)
            advance(chunk.records)
            yield chunk.hashes
        names = {unquote(self.file), *(name for path in self.leaves for name in path)}
        texts = pa.array([name.encode(errors="replace") for name in names], pa.string())
        self.digests_seen |= _digest_lengths(texts)
        yield ChunkHashes(kept={NAME: candidate_hashes(texts)})

    def of_declared(self, fields: Iterable[Field]) -> ChunkHashes:
        """Hash the values that a container lists for personal fields, as no row may have some of them."""
        found = ChunkHashes()
        for node in fields:
            if node.path in self.personal.classifications and (listed := Constraints.of(node).enum):
                found.personal += self.personal.known_in(node.path, pa.array(listed), self.digests)
        return found

    def distinct_values(self) -> Gathered:
        """Return a sample of each field's distinct values, or nothing if no kept field has any to judge."""
        if self._samples.keys() <= self.personal.classifications.keys():
            return {}
        paths = (path for path in self.leaves if path in self._samples)
        return {
            path: [(self.leaves[path], pa.array(list(self._samples[path].counts), pa.string()))]
            for path in paths
        }

    def _add_kept(self, found: _ChunkSurvey, path: FieldPath, values: pa.Array, node: Field | None) -> None:
        searchable = KeptColumn(values, node, self.scope).searchable
        if searchable is None:
            return
        texts = pc.unique(searchable).drop_null()
        found.hashes.kept[path] = candidate_hashes(texts)
        found.digests |= _digest_lengths(texts)
        if is_judged_by_sample(self.dataset) or node is None or not node.seen:
            found.samples[path] = DistinctSample.of(values)


def is_searched(node: Field | None) -> bool:
    """Return whether a field is, or may turn out to be, kept and searched for personal values."""
    return node is None or not (node.pii or node.is_opened or node.origin("pii") == PERSON)


def _digest_lengths(texts: pa.Array) -> set[int]:
    if lengths_of(texts).max(initial=0) < min(DIGESTS):
        return set()
    maybe = texts.filter(pc.match_substring_regex(texts, f"[[:xdigit:]]{{{min(DIGESTS)}}}"))
    patterns = {length: f"(?:^|[^[:alnum:]])[[:xdigit:]]{{{length}}}(?:$|[^[:alnum:]])" for length in DIGESTS}
    return {
        length for length, pattern in patterns.items() if pc.match_substring_regex(maybe, pattern).true_count
    }
