"""Cuts segments into their values, and finds the column of each."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.hl7.places import Place, Slot, place_of
from catalog_pipeline.formats.hl7.segments import Segment
from catalog_pipeline.formats.hl7.standard import is_listed
from catalog_pipeline.formats.hl7.values import Values, values_in
from catalog_pipeline.formats.row_numbers import NO_ITEM, Numbers
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import FieldPath

NO_HALF = -1

_VALUE_TYPE, _OBSERVATION, _CODING_SYSTEM = 2, 5, 3


class Column(NamedTuple):
    slot: Slot
    values: Numbers  # in order
    halves: Numbers  # of each value: 0 for a code, 1 for its text, or `NO_HALF`
    cells: Numbers  # of each value; a code and its text share one

    @property
    def heads(self) -> Numbers:
        """Return the first value of each cell."""
        return self.values[np.diff(self.cells, prepend=-1) > 0]


class Cuts:
    """The values of some segments by column. A segment is an item, and so is each further repetition."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.values = values_in(segments)
        self.items, self.parents = _items(self.values, segments)
        parts: dict[FieldPath, list[tuple[Slot, Numbers]]] = {}
        for place, chosen in _places(self.values, segments):
            for slot, own in _slots(self.values, place, chosen):
                parts.setdefault(slot.path, []).append((slot, own))
            if len(parts) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
        columns = sorted(map(self._column, parts.values()), key=lambda column: column.values[0])
        self.columns = {column.slot.path: column for column in columns}

    def _column(self, parts: list[tuple[Slot, Numbers]]) -> Column:
        values = np.concatenate([own for _, own in parts])
        order = np.argsort(values, kind="stable")
        values, sizes = values[order], [len(own) for _, own in parts]
        halves = np.repeat([NO_HALF if slot.half is None else slot.half for slot, _ in parts], sizes)[order]
        goes_on = (halves[1:] == 1) & (halves[:-1] == 0) & (np.diff(self.items[values]) == 0)
        first, _ = min(parts, key=lambda part: part[1][0])
        return Column(first, values, halves, np.append(0, np.cumsum(~goes_on)))


def _items(values: Values, segments: Sequence[Segment]) -> tuple[Numbers, Numbers]:
    """Return the item of each value, and the item around each item."""
    is_named = np.array([bool(each.name) for each in segments], bool)
    repeated = np.flatnonzero((values.repetitions > 0) & is_named[values.segments])
    is_new = _changes(np.stack([values.segments, values.fields, values.repetitions])[:, repeated])
    items = values.segments.copy()
    items[repeated] = len(segments) + np.cumsum(is_new) - 1
    return items, np.append(np.full(len(segments), NO_ITEM), values.segments[repeated[is_new]])


def _places(values: Values, segments: Sequence[Segment]) -> Iterator[tuple[Place, Numbers]]:
    """Yield each place with the values that stand in it, in order."""
    kinds: dict[tuple[str, str], int] = {}
    numbers = [kinds.setdefault((each.name, _value_type(each)), len(kinds)) for each in segments]
    own = np.array(numbers, np.int64)[values.segments]
    keys = np.stack([own, values.fields, values.components, values.subcomponents])
    narrow = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # which sorts far more quickly
    order, listed = np.lexsort(narrow), list(kinds)
    for chosen in np.split(order, np.flatnonzero(_changes(keys.take(order, axis=1))))[1:]:
        kind, field, component, subcomponent = keys[:, chosen[0]].tolist()
        name, value_type = listed[kind]
        yield place_of(name, (field, component, subcomponent), value_type * (field == _OBSERVATION)), chosen


def _changes(keys: Numbers) -> Flags:
    """Flag the columns of a matrix that differ from the one before."""
    return np.asarray(np.diff(keys, prepend=-1).any(axis=0))


def _value_type(segment: Segment) -> str:
    if segment.name != "OBX":
        return ""
    fields = segment.text[segment.start :].split(segment.delimiters.field, _VALUE_TYPE + 1)
    return fields[_VALUE_TYPE].strip().upper()[:4] if len(fields) > _VALUE_TYPE else ""


def _slots(values: Values, place: Place, chosen: Numbers) -> list[tuple[Slot, Numbers]]:
    """Part the values that fit their place from the others, and shorten those of which only a part counts."""
    if not place.fits:
        return [(place.slot, chosen)]
    texts, places = values.texts(chosen)
    matches = list(map(place.fits.fullmatch, texts))
    if "part" in place.fits.groupindex:
        _shorten(values, chosen, places, matches)
    pairs = zip(texts, matches, strict=True)
    fits = np.array([bool(match or (place.is_listed and is_listed(text))) for text, match in pairs])[places]
    if place.is_term:
        fits[~fits] = _name_systems(values, chosen[~fits])
    both = (place.slot, chosen[fits]), (place.otherwise, chosen[~fits])
    return [(slot, own) for slot, own in both if len(own)]


def _shorten(values: Values, chosen: Numbers, places: Numbers, matches: list[re.Match[str] | None]) -> None:
    """Cut values down to the `part` of the match at their place, unless they were written with escapes."""
    parts = [
        (each["part"], each.end("part"), each.end()) if each and each["part"] else ("", 0, -1)
        for each in matches
    ]
    texts, ends, lengths = zip(*parts, strict=True)
    is_cut = values.ends[chosen] - values.starts[chosen] == np.array(lengths)[places]
    chosen, places = chosen[is_cut], places[is_cut]
    values.codes[chosen] = len(values.distinct) + places
    values.ends[chosen] = values.starts[chosen] + np.array(ends)[places]
    values.distinct.extend(texts)


def _name_systems(values: Values, chosen: Numbers) -> Flags:
    """Flag the coded elements that go on with a public coding system. One letter may be an initial."""
    is_inner, found = values.subcomponents[chosen] > 1, np.zeros(len(chosen), bool)
    for step in (1, 2):
        later = np.minimum(chosen + step, len(values.codes) - 1)
        is_system = values.components[later] == np.where(is_inner, values.components[chosen], _CODING_SYSTEM)
        is_system &= values.subcomponents[later] == np.where(is_inner, _CODING_SYSTEM, 1)
        for numbers in (values.segments, values.fields, values.repetitions):
            is_system &= numbers[later] == numbers[chosen]
        is_system &= later > chosen
        systems, places = values.texts(later[is_system])
        found[is_system] |= np.array([len(each) > 1 and is_listed(each) for each in systems], bool)[places]
    return found
