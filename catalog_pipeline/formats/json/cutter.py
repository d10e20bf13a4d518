"""Finds the records in a block of JSON text by their brackets alone, at a fifth of the cost of tokenizing."""

from itertools import count
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.bits import few_positions
from catalog_pipeline.formats.json.bitmaps import Strings, opens, unquoted_brackets
from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.formats.tree.tokens import coded
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, any_of, spans

# Of commas, and of brackets, in a cut. A value takes far more room in a table than in dense text.
_MOST_MARKS = 1 << 19


class Cut(NamedTuple):
    """The whole records that a block begins with."""

    records: int = 0
    end: int = 0
    next_start: int = 0  # of the record after them


class Cutter:
    """Cuts the blocks of one reading of a file. Processes that are forked from here share what they find."""

    def __init__(self) -> None:
        self._notes = SharedNotes(Cut)
        self._numbers = count()

    def cut(self, block: bytes, openers: str, separator: bytes, longest: int) -> tuple[Cut, Strings | None]:
        """Find the records that start with one of `openers`, and have `separator` and space between them.

        They end before any that is as long as `longest`. What is inside them is not checked.
        Return their strings too, unless another process has found the records.
        """
        number = next(self._numbers)
        if found := self._notes.get(number):
            return found, None
        codes = np.frombuffer(block, np.uint8)
        while np.count_nonzero(codes == ord(",")) > _MOST_MARKS:
            codes = codes[: len(codes) * 2 // 3]
        strings = Strings.of(codes)
        found = _cut(codes, strings, openers, separator, longest)
        self._notes.note(number, found)
        return found, strings.before(found.end)


def outermost(text: bytes | Bytes, strings: Strings | None = None) -> tuple[Ints, Ints]:
    """Return where the arrays and objects at the top start and end, up to a bracket that closes none."""
    codes = np.frombuffer(text, np.uint8)
    at = few_positions(unquoted_brackets(codes, strings))[:_MOST_MARKS]
    is_open = opens(codes.take(at))
    depths = np.cumsum(2 * is_open.view(np.int8) - 1, dtype=np.int32)
    edges = at[np.flatnonzero((depths == is_open)[: _leading(depths >= 0)])]
    return edges[::2], edges[1::2] + 1


def _cut(codes: Bytes, strings: Strings, openers: str, separator: bytes, longest: int) -> Cut:
    starts, ends = outermost(codes, strings)
    if len(starts) < 2:
        return Cut()
    ends, nexts = ends[: len(starts) - 1], starts[1:]
    numbers, gaps = coded(spans(codes, ends, nexts).view("binary"))
    is_plain = np.array([gap.strip(b" \t\r\n") == separator for gap in gaps.to_pylist()]).take(numbers)
    is_plain &= any_of(codes.take(nexts), openers) & (ends - starts[:-1] < longest)
    records = _leading(is_plain)
    return Cut(records, int(ends[records - 1]), int(nexts[records - 1])) if records else Cut()


def _leading(flags: Flags) -> int:
    """Return how many flags are set before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())
