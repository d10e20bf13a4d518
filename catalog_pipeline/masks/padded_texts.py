"""Short texts that are padded to one width, which makes them quick to pick and to join."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, remainder
from catalog_pipeline.model.buffers import pieces, windows


class PaddedTexts(NamedTuple):
    items: Numbers  # of a void type as wide as the longest text
    lengths: Numbers  # in bytes, without the padding

    @classmethod
    def of(cls, texts: Sequence[str]) -> "PaddedTexts":
        encoded = np.array([text.encode() for text in texts])
        return cls(encoded.view(f"V{encoded.itemsize}"), np.array([len(text) for text in encoded]))

    def pick(self, words: Numbers) -> "PaddedTexts":
        """Pick a text for each pseudorandom word."""
        places = remainder(words, len(self.items)).astype(np.intp)
        return PaddedTexts(self.items.take(places), self.lengths.take(places))


def join_padded(*parts: PaddedTexts) -> pa.Array:
    """Join the texts row by row. Each is written over the padding before it, which must end in its row."""
    offsets = np.zeros(len(parts[0].items) + 1, np.intp)
    np.cumsum(sum(part.lengths for part in parts), out=offsets[1:])
    data, starts = np.empty(offsets[-1], np.uint8), offsets[:-1]
    for part in parts:
        windows(data, part.items.itemsize)[starts] = part.items
        starts = starts + part.lengths
    return pieces(data, offsets)
