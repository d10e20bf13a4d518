"""Finds all the values of some segments at once, each with its position."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.hl7.delimiters import END, Role
from catalog_pipeline.formats.hl7.segments import HEADERS, Segment
from catalog_pipeline.formats.row_numbers import Numbers
from catalog_pipeline.model.buffers import Bytes, spans

_NULL = '""'  # tells the receiver to delete what it has


class Values(NamedTuple):
    """Each array has an item for each value. Formatting, such as a line break, ends a value."""

    distinct: list[str]  # the texts, without escapes
    codes: Numbers  # in `distinct`
    segments: Numbers
    fields: Numbers
    repetitions: Numbers
    components: Numbers
    subcomponents: Numbers
    starts: Numbers  # in its segment
    ends: Numbers

    def texts(self, chosen: Numbers) -> tuple[list[str], Numbers]:
        """Return the distinct texts of some values, and the place of each value's among them."""
        codes, places = np.unique(self.codes[chosen], return_inverse=True)
        return [self.distinct[code] for code in codes.tolist()], places


def values_in(segments: Sequence[Segment]) -> Values:
    runs = [
        (delimiters, "".join([END + each.text[each.start :] for each in run]))
        for delimiters, run in groupby(segments, attrgetter("delimiters"))
    ]
    whole = "".join(text for _, text in runs).encode(errors="replace").decode()
    roles = np.concatenate([np.zeros(0, np.uint8), *(delimiters.roles(text) for delimiters, text in runs)])
    heads = np.array([each.start for each in segments], np.int64)
    lengths = np.array([len(each.text) for each in segments], np.int64) - heads + len(END)
    firsts = np.cumsum(lengths) - lengths
    roles[firsts] = Role.SEGMENT

    starts, ends = _stretches(roles)
    distinct, codes = _distinct(whole, starts, ends)
    if _NULL in distinct:
        is_value = codes != distinct.index(_NULL)
        codes, starts, ends = codes[is_value], starts[is_value], ends[is_value]

    marks = np.flatnonzero(roles >= Role.SUBCOMPONENT)
    levels, before = roles[marks], marks.searchsorted(starts) - 1

    def passed(role: Role) -> Numbers:
        """Count the delimiters of a role before each value, since the last of a higher one."""
        counts = np.cumsum(levels == role)
        return np.asarray(counts - np.maximum.accumulate(counts * (levels > role)))[before]

    rows = passed(Role.SEGMENT) - 1
    escapes = np.flatnonzero(roles == Role.ESCAPE)
    for at in np.flatnonzero(escapes.searchsorted(starts) < escapes.searchsorted(ends)).tolist():
        segment = segments[rows[at]]
        text, codes[at] = segment.delimiters.unescaped(distinct[codes[at]], segment.codec), len(distinct)
        distinct.append(text.encode(errors="replace").decode())
    fields = passed(Role.FIELD) + 2 * np.array([each.name in HEADERS for each in segments], np.int64)[rows]
    inner = passed(Role.REPETITION), passed(Role.COMPONENT) + 1, passed(Role.SUBCOMPONENT) + 1
    shifts = (heads - firsts - len(END))[rows]
    return Values(distinct, codes, rows, fields, *inner, starts + shifts, ends + shifts)


def _distinct(whole: str, starts: Numbers, ends: Numbers) -> tuple[list[str], Numbers]:
    """Return the distinct texts of some stretches, and the place of each stretch's among them."""
    data = np.frombuffer(whole.encode(), np.uint8)
    if len(data) > len(whole):
        offsets = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))  # of each character
        starts, ends = offsets[starts], offsets[ends]
    encoded = spans(data, starts, ends).dictionary_encode()
    codes = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(starts))
    return encoded.dictionary.to_pylist(), codes.astype(np.int64)


def _stretches(roles: Bytes) -> tuple[Numbers, Numbers]:
    """Return the start and end of each stretch of text between gaps, without the spaces around it."""
    places = np.flatnonzero(roles != Role.SPACE)
    edges = np.flatnonzero(np.diff(roles[places] < Role.SPACE, prepend=False, append=False))
    return places[edges[::2]], places[edges[1::2] - 1] + 1
