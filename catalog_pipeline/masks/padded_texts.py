"""Short texts that are padded to one width, which makes them quick to pick and to join."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, buffers, remainder
from catalog_pipeline.model.buffers import pieces, windows


class PaddedTexts(NamedTuple):
    items: Numbers  # of a void type as wide as the longest text
    lengths: Numbers  # in bytes, without the padding

    @classmethod
    def of(cls, texts: pa.Array) -> "PaddedTexts":
        data, offsets = buffers(texts)
        lengths = np.diff(offsets).astype(np.intp)
        width = int(lengths.max(initial=1))
        return cls(windows(np.append(data, np.zeros(width, np.uint8)), width)[offsets[:-1]], lengths)

    def take(self, places: Numbers) -> "PaddedTexts":
        return PaddedTexts(self.items.take(places), self.lengths.take(places))

    def pick(self, words: Numbers) -> "PaddedTexts":
        """Pick a text for each pseudorandom word."""
        return self.take(remainder(words, len(self.items)).astype(np.intp))


def join_padded(*parts: PaddedTexts) -> pa.Array:
    """Join the texts row by row. Each is written over the padding before it, which must end in its row."""
    offsets = np.zeros(len(parts[0].items) + 1, np.intp)
    np.cumsum(sum(part.lengths for part in parts), out=offsets[1:])
    data, starts = np.empty(offsets[-1], np.uint8), offsets[:-1]
    for part in parts:
        windows(data, part.items.itemsize)[starts] = part.items
        starts = starts + part.lengths
    return pieces(data, offsets)
