"""Finds the tags in XML text with numpy.

Nothing is checked here. What is found holds if the text is well-formed, which libxml2 has yet to confirm.
"""

import re

import numpy as np
import pyarrow as pa

from catalog_pipeline.model.buffers import Bytes, Ints, any_of, bytes_of, spans, windows

_TAG = re.compile(rb"""<(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+>""")
# By its third byte, or `?` for an instruction: the least distance to a section's `>`, and what precedes that.
_SECTIONS = {"?": (3, "?"), "-": (6, "--"), "[": (11, "]]")}


class Markup:
    """The start and end tags in UTF-8 text, which starts with a tag."""

    def __init__(self, data: bytes) -> None:
        self.data, self.bytes = data, np.frombuffer(data, np.uint8)
        self.has_asides = self.has_cdata = False  # asides are comments and processing instructions
        self._sections: Ints = np.zeros(0, np.int64)  # their starts and ends in turn
        opens, closes = self.positions("<"), self.positions(">")
        seconds = self.bytes[1:].take(opens, mode="clip")
        if (is_section := any_of(seconds, "!?")).any():
            self._find_sections(opens[is_section], closes)
            opens, closes = self._outside_sections(opens), self._outside_sections(closes)
            seconds = self.bytes[1:].take(opens, mode="clip")
        self.has_bare_closers = len(opens) != len(closes)  # a `>` in a text or an attribute
        self.opens, self.closes = opens, self._tag_ends(opens, closes) if self.has_bare_closers else closes
        # 1 for a start tag, -1 for an end tag, and 0 for an empty element's tag.
        self.steps = (self.bytes.take(self.closes - 1) != ord("/")).view(np.int8)
        self.steps -= 2 * (seconds == ord("/")).view(np.int8)
        self.open_after = np.cumsum(self.steps, dtype=np.int32)  # the number of open elements

    @property
    def is_balanced(self) -> bool:
        return bool(len(self.steps) and self.open_after.min() == self.open_after[-1] == 0)

    @property
    def has_outer_text(self) -> bool:
        """Say whether more than white space follows one of the outermost elements."""
        tags = np.flatnonzero(self.open_after == 0)
        return bool(bytes_of(self.texts_after(tags)).max(initial=0) > ord(" "))

    def texts_after(self, tags: Ints) -> pa.Array:
        """Return what stands between each of these tags and the next."""
        ends = np.append(self.opens, len(self.data)).take(tags + 1)
        return spans(self.data, self.closes.take(tags) + 1, ends)

    def count(self, name: bytes) -> int:
        """Return the number of outermost elements, or 0 unless all are whole and spelled with this name."""
        if not self.is_balanced or (self.closes >= np.append(self.opens[1:], len(self.data))).any():
            return 0
        starts = self.opens[self.open_after == self.steps] + 1
        if starts[-1] + len(name) >= len(self.data):
            return 0
        are_named = windows(self.data, len(name))[starts].tobytes() == name * len(starts)
        return len(starts) if are_named and any_of(self.bytes[starts + len(name)], " \t\r\n/>").all() else 0

    def positions(self, character: str) -> Ints:
        """Return where a character stands outside comments, CDATA sections and instructions."""
        return self._outside_sections(np.flatnonzero(self.bytes == ord(character)))

    def _outside_sections(self, positions: Ints) -> Ints:
        if not len(self._sections):
            return positions
        counts = np.diff(positions.searchsorted(self._sections), prepend=0, append=len(positions))
        return positions.compress(np.repeat(np.arange(len(counts)) & 1 == 0, counts))

    def _find_sections(self, starts: Ints, closes: Ints) -> None:
        thirds = self.bytes.take(starts + 2, mode="clip")
        kinds = np.where(self.bytes[starts + 1] == ord("?"), ord("?"), thirds)
        ends = np.full(len(starts), len(self.data))
        for kind, (least, ending) in _SECTIONS.items():
            if (is_kind := kinds == ord(kind)).any():
                found = np.append(_preceded_by(self.bytes, closes, ending), len(self.data))
                ends[is_kind] = found.take(found.searchsorted(starts[is_kind] + least), mode="clip")
        if (starts[1:] < ends[:-1]).any():
            real = _outermost(starts, ends)
            starts, ends, kinds = starts[real], ends[real], kinds[real]
        self.has_cdata, self.has_asides = bool((kinds == ord("[")).any()), bool((kinds != ord("[")).any())
        self._sections = np.column_stack([starts, ends + 1]).ravel()

    def _tag_ends(self, opens: Ints, closes: Ints) -> Ints:
        """Return the `>` of each tag. Only one with a further `>` before the next tag needs reading."""
        firsts = closes.searchsorted(opens)
        ends = np.append(closes, len(self.data))[firsts]
        for tag in np.flatnonzero(np.diff(firsts, append=len(closes)) > 1).tolist():
            if found := _TAG.match(self.data, opens[tag]):
                ends[tag] = found.end() - 1
        return ends


def _preceded_by(data: Bytes, positions: Ints, text: str) -> Ints:
    for distance, character in enumerate(reversed(text), 1):
        positions = positions[data[positions - distance] == ord(character)]
    return positions


def _outermost(starts: Ints, ends: Ints) -> list[int]:
    """Return the numbers of the sections that do not merely stand in the text of another."""
    following, found = starts.searchsorted(ends).tolist(), [0]
    while following[found[-1]] < len(starts):
        found.append(following[found[-1]])
    return found
