"""The one pass of a full crawl over all records: it counts them, measures them and finds the rare fields.

Fields are measured by the types that the sample gives them, before any plugin has run. The few that turn
out otherwise are measured again by the metrics plugin.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from catalog_pipeline.crawl.batches import map_data
from catalog_pipeline.crawl.plain_fields import PlainFields
from catalog_pipeline.crawl.sampler import Piece, Sampler, partition_columns
from catalog_pipeline.detect import looks_personal
from catalog_pipeline.formats.base import Chunk, ReadOptions
from catalog_pipeline.model.buffers import shared_zeros
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.snapshots import Batch, Measured
from catalog_pipeline.stats.field_types import reading_of, spelling_of
from catalog_pipeline.stats.hashes import Hashes
from catalog_pipeline.stats.profile import Profile

Profiles = dict[FieldPath, Profile]

_GLANCED = 8  # values


@dataclass
class _Findings:
    records: int
    rare: list[Piece]
    profiles: Profiles
    not_plain: set[FieldPath]


class FullPass:
    def __init__(self, sampler: Sampler, sample: Batch, options: ReadOptions, progress: Progress) -> None:
        self._sampler, self._options, self._progress = sampler, options, progress
        self._leaves = sampler.dataset.leaves
        self._hidden = {path for path, values in sample.columns.items() if _is_plainly_personal(values)}
        self._profiles = self._new_profiles()
        self.plain = PlainFields.of(self._leaves, sample)

    def read(self, file: str, data: Callable[[], Any], shared: bool) -> None:
        """Read all of a file. One that turns out to be broken leaves the sample, and counts for nothing."""
        head = self._sampler.withdraw(file)
        profiles, records = self._new_profiles(), 0
        ceilings = shared_zeros(len(profiles))  # so that a chunk yields only the hashes that can still count
        findings = map_data(data(), partial(self._examine, file, head.rare, ceilings), self._options, shared)
        for number, found in enumerate(findings):
            records += found.records
            _merge(profiles, found.profiles)
            self.plain.drop(found.not_plain)
            ceilings[:] = [profile.ceiling for profile in profiles.values()]
            if number >= head.chunks:
                head.add_rare(found.rare)
                self._progress.advance(records=found.records)
        self._sampler.restore(file, head, records)
        _merge(self._profiles, profiles)

    def measured(self) -> dict[FieldPath, Measured]:
        return {
            node.path: Measured(
                reading_of(node), node.path not in self._hidden, self._profiles[node.path].metrics()
            )
            for node in self._leaves
        }

    def _examine(
        self, file: str, rare: Callable[[Chunk, Batch], list[Piece]], ceilings: Hashes, chunk: Chunk
    ) -> _Findings:
        columns = {path: chunk.column(path) for path in chunk.leaves()}
        batch, profiles = Batch(chunk.records, columns | partition_columns(file, chunk)), self._new_profiles()
        for node, ceiling in zip(self._leaves, ceilings.tolist(), strict=True):
            profiles[node.path].add(batch.with_absent_as_null(node), ceiling)
        return _Findings(chunk.records, rare(chunk, batch), profiles, self.plain.refuted_by(columns))

    def _new_profiles(self) -> Profiles:
        return {
            node.path: Profile(node.type, spelling_of(node), reveal=node.path not in self._hidden)
            for node in self._leaves
        }


def _merge(profiles: Profiles, more: Profiles) -> None:
    for path, profile in more.items():
        profiles[path].merge(profile)


def _is_plainly_personal(values: pa.Array) -> bool:
    """Tell whether the values are emails or the like. Names are left out, as they need dictionaries."""
    first = values[:_GLANCED].drop_null().to_pylist()
    return len(first) == _GLANCED and all(
        re.search(r"[\d@]", text) and looks_personal(text) for text in first
    )
