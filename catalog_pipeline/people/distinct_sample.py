"""A bounded sample of a whole column's distinct values, in which filler counts once."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.stats.hashes import hash_values

_MOST_VALUES = 1000
_MOST_CHARACTERS = 1 << 20


@dataclass
class DistinctSample:
    """The values with the smallest hashes, so that it does not depend on how the column was cut."""

    rows: int = 0
    is_whole: bool = True
    _entries: dict[int, tuple[str, int]] = field(default_factory=dict)  # by hash: a value and its count

    @classmethod
    def of(cls, values: pa.Array) -> "DistinctSample":
        texts, counts = pc.value_counts(values.drop_null()).flatten()
        hashes = hash_values(texts)
        chosen = np.argsort(hashes)[:_MOST_VALUES]
        pairs = zip(*(each.take(to_arrow(chosen)).to_pylist() for each in (texts, counts)), strict=True)
        entries = dict(zip(hashes[chosen].tolist(), pairs, strict=True))
        return cls(len(values) - values.null_count, len(chosen) == len(texts), entries)

    @property
    def counts(self) -> dict[str, int]:
        """Return how many rows hold each sampled value."""
        return dict(self._entries.values())

    def add(self, other: "DistinctSample") -> None:
        for key, (text, count) in other._entries.items():
            self._entries[key] = text, count + self._entries.get(key, ("", 0))[1]
        kept, room = {}, _MOST_CHARACTERS
        for key in sorted(self._entries)[:_MOST_VALUES]:
            if room > 0:
                kept[key] = self._entries[key]
                room -= len(kept[key][0])
        self.rows += other.rows
        self.is_whole &= other.is_whole and len(kept) == len(self._entries)
        self._entries = kept
