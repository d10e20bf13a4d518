"""Tokens made from a keyed hash, which not even the key's holder can run backwards."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks import pools
from catalog_pipeline.masks.arrays import Numbers, amend, from_rows, matches
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import Layout

_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8  # by byte
_HEX = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)  # two characters by byte


def mask_by_hash(values: pa.Array, context: Context) -> pa.Array:
    """Hash values, ignoring the letter case of an email address and the separators of a long number."""
    keys = amend(matches(values, r"^\s*\S+@\S+\s*$"), values, pools.canonical)
    is_grouped = matches(keys, r"^[ (+]*(\d[ ()./-]*){7,}$") & ~matches(keys, r"^\d+\.\d+$")
    keys = amend(is_grouped, keys, lambda some: Layout(some).symbols)
    return from_rows(_HEX[context.cipher("hash").of_texts(keys).view(np.uint8)].view(np.uint8))


def base32(macs: Numbers) -> Numbers:
    """Spell each MAC as sixteen base-32 characters, which hold 80 bits."""
    return np.frombuffer(macs.tobytes().translate(_BASE32), np.uint8).reshape(-1, 16)
