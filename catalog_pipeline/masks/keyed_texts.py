"""Texts of a given length that the key and a value decide, and that cannot be run backwards."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, amend, among, join
from catalog_pipeline.masks.cipher import BLOCK, Cipher
from catalog_pipeline.model.buffers import pieces, to_flags
from catalog_pipeline.model.spellings import NULL_WORDS


def keyed_texts(cipher: Cipher, values: pa.Array, alphabet: str, lengths: Numbers) -> pa.Array:
    """Return for each value a text of its length, in an alphabet of ASCII characters."""
    macs, width = cipher.of_texts(values), int(lengths.max())
    more = [cipher.stretch(macs, -(-(width - BLOCK) // 4))] if width > BLOCK else []
    noise = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in (macs, *more)])
    chosen = noise[np.arange(noise.shape[1]) < lengths[:, None]]
    characters = np.resize(np.frombuffer(alphabet.encode(), np.uint8), 256)
    return pieces(characters.take(chosen), np.append(0, np.cumsum(lengths)))


def unlike(texts: pa.Array, originals: pa.Array) -> pa.Array:
    """Change the first letter of each text that, in any case, is its original or a word for null."""

    def other(some: pa.Array) -> pa.Array:
        first = pc.if_else(pc.starts_with(some, "q", ignore_case=True), "z", "q")
        return join(first, pc.utf8_slice_codeunits(some, 1))

    lower = pc.ascii_lower(texts)
    clashes = to_flags(pc.equal(lower, pc.ascii_lower(originals))) | among(lower, [*NULL_WORDS, "nat"])
    return amend(clashes, texts, other)
