"""Tells from a fixed list whether a word is a given name, a surname, either, or no name at all."""

import tomllib
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers


class Use(IntEnum):
    """What a word is used as. Each but the first names a list in `known_names.toml`."""

    UNKNOWN = 0
    GIVEN = 1
    SURNAME = 2
    EITHER = 3
    NO_NAME = 4


def uses_of(words: pa.Array) -> Numbers:
    """Return the use of each word, which is in lower case and has no accents."""
    known, uses = _known()
    return np.asarray(uses.take(np.asarray(pc.index_in(words, known).fill_null(len(known)))))


@cache
def _known() -> tuple[pa.Array, Numbers]:
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    words = pc.ascii_split_whitespace(pa.array([text.strip() for text in lists.values()]))
    uses = np.array([Use[name.upper()] for name in lists], np.uint8)
    return words.flatten(), np.append(uses.repeat(np.diff(words.offsets)), np.uint8(Use.UNKNOWN))
