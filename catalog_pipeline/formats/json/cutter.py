"""Finds the records in a block of JSON text by their brackets alone, which costs little beside tokenizing."""

import numpy as np

from catalog_pipeline.formats.json.bitmaps import opens, positions, unquoted_brackets
from catalog_pipeline.model.buffers import Flags, Ints, any_of, spans


def cut(block: bytes, openers: str, separator: bytes, longest: int) -> tuple[Ints, Ints]:
    """Return the starts and ends of the records that the block begins with. There is one start more.

    They are those that begin with one of `openers`, are shorter than `longest`, and have only `separator` and
    white space between them. What is inside them is not checked.
    """
    codes = np.frombuffer(block, np.uint8)
    at = positions(unquoted_brackets(codes))
    is_open = opens(codes.take(at))
    depths = np.cumsum(2 * is_open.view(np.int8) - 1, dtype=np.int32)
    outermost = at[np.flatnonzero((depths == is_open)[: _leading(depths >= 0)])]
    starts = outermost[::2]
    ends = outermost[1::2][: len(starts) - 1] + 1
    if not len(ends):
        return starts, ends
    gaps = spans(block, ends, starts[1:]).dictionary_encode()
    are_plain = [gap.strip(b" \t\r\n") == separator for gap in gaps.dictionary.view("binary").to_pylist()]
    is_plain = np.array(are_plain).take(np.from_dlpack(gaps.indices))
    count = _leading(is_plain & any_of(codes[starts[1:]], openers) & (ends - starts[:-1] < longest))
    return starts[: count + 1], ends[:count]


def _leading(flags: Flags) -> int:
    """Return how many flags are set before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())
