"""Searches whole columns for a schema's regular expressions, which are in Python's syntax."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Flags, to_flags


def is_pattern(text: Any) -> bool:
    """Return whether Python reads this as a regular expression."""
    try:
        with warnings.catch_warnings(action="error"):
            return isinstance(text, str) and bool(re.compile(text))
    except (re.error, FutureWarning, OverflowError, RecursionError):
        return False


def search(values: pa.Array, pattern: str) -> Flags:
    """Search with Arrow's engine, and with Python's where the two could disagree."""
    find = re.compile(pattern).search
    if "{," in pattern or "[:" in pattern:
        return per_distinct(values, find)
    try:
        found = to_flags(pc.match_substring_regex(values, pattern)).copy()
    except pa.ArrowInvalid:
        return per_distinct(values, find)
    if (unusual := ~to_flags(pc.ascii_is_printable(values))).any():
        found[unusual] = per_distinct(values.filter(unusual), find)
    return found


def per_distinct(values: pa.Array, test: Callable[[str], Any]) -> Flags:
    coded = values.dictionary_encode()
    verdicts = np.array([bool(test(text)) for text in coded.dictionary.to_pylist()], np.bool_)
    return np.asarray(verdicts[coded.indices.to_numpy()])
