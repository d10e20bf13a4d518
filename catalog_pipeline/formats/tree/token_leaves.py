"""Sorts the rows of a table of tokens into leaves, by the paths that a `Layout` gives them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from catalog_pipeline.formats.tree.labels import is_value_key, label_key
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.places import Place
from catalog_pipeline.formats.tree.tokens import ARRAY, NOTHING, OBJECT, STRING, TokenTable, kinds_in
from catalog_pipeline.model.buffers import Ints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath

Group = tuple[Place, Ints]


class Strand(NamedTuple):
    """A part of a leaf's column: the values of some rows, or their keys."""

    rows: Ints
    kinds: list[int]
    are_keys: bool = False


class TokenLeaves:
    """The strands of each leaf, found by one walk that handles all the rows at a path together."""

    def __init__(self, table: TokenTable, layout: Layout, top: Place) -> None:
        self.strands: dict[FieldPath, list[Strand]] = {}
        self.repeated: set[FieldPath] = set()
        self.items: list[Ints] = []  # the rows that are items, as `RowNumbers` means it
        self._table, self._layout = table, layout
        self._containers = set(layout.containers)
        pending = [(top, table.documents)]
        while pending:
            pending += self._visit(*pending.pop())
        # A null in place of an object is no field of its own.
        for path in self._containers & self.strands.keys():
            if all(strand.kinds == [NOTHING] for strand in self.strands[path]):
                del self.strands[path]

    def _visit(self, place: Place, rows: Ints) -> list[Group]:
        """Take the scalars among the rows, and return what the others hold, with the next to visit last."""
        kinds = self._table.values.kinds.take(rows)
        found, below = kinds_in(kinds), list[Group]()
        if plain := [kind for kind in found if kind >= NOTHING]:
            self._add(place, Strand(rows if plain == found else rows[kinds >= NOTHING], plain))
        if ARRAY in found:
            below += reversed(self._in_arrays(place, rows[kinds == ARRAY]))
        if OBJECT in found:
            below += reversed(self._in_objects(place, rows[kinds == OBJECT]))
        return below

    def _add(self, place: Place, strand: Strand) -> None:
        path = place.path or (VALUE,)
        self.strands.setdefault(path, []).append(strand)
        if place.repeated:
            self.repeated.add(path)
        _check_count(len(self.strands))

    def _in_arrays(self, place: Place, arrays: Ints) -> list[Group]:
        if self._layout.columns is not None and not place.path:
            groups = []
            for position, cells in enumerate(self._table.cells(arrays)):
                _check_count(position + 1)
                groups.append((place.below((self._layout.column(position),)), cells))
            return groups
        self.items.append(items := self._table.children(arrays))
        # Lists of lists are levels of their own; a list of objects is counted with them.
        inner = place.below(place.path) if (self._table.values.kinds[items] == ARRAY).any() else place
        return [(inner._replace(repeated=True, is_item=True), items)]

    def _in_objects(self, place: Place, objects: Ints) -> list[Group]:
        """Return a group for each field of the objects, and one for all their map entries."""
        table, layout = self._table, self._layout
        self._containers.add(place.path)
        if place.path in layout.folds and not place.is_item:
            self.items.append(objects)
        if place.path in layout.maps and not layout.declared:
            groups, entries = list[Group](), table.children(objects)
        else:
            groups, entries = self._fields(place, objects)
        if len(entries):
            self.items.append(entries)
            path = layout.map_of(place.path)
            keys = Strand(entries, kinds_in(table.keys.kinds[entries]), are_keys=True)
            self._add(place.below((*path, KEY), repeated=True), keys)
            groups.append((place.below((*path, VALUE), repeated=True), entries))
        return groups

    def _fields(self, place: Place, objects: Ints) -> tuple[list[Group], Ints]:
        """Return a group for each key that names a field, and the rows whose keys are data."""
        rows, numbers, keys = self._table.members(objects)
        paths = [self._layout.child(place.path, key) for key in keys]
        _check_count(len(paths) - paths.count(None))
        entries = objects[:0]
        if None in paths:
            is_data = np.array([path is None for path in paths])[numbers]
            entries, rows, numbers = rows[..., is_data].ravel(), rows[..., ~is_data], numbers[~is_data]
        fields = {keys[at]: (place.below(paths[at] or ()), each) for at, each in _grouped(rows, numbers)}
        is_labelled = place.path in self._layout.labelled
        return list(self._by_label(fields) if is_labelled else fields.values()), entries

    def _by_label(self, fields: dict[Any, Group]) -> Iterator[Group]:
        """Yield each value under the name that its object gives it. The other members stay where they are."""
        table = self._table
        labels = self._first_labels(fields)
        numbers, texts = table.labels(labels)
        names = [(), *((text,) for text in texts)]
        is_name = np.array([self._layout.is_label(text) for text in texts], bool)[numbers]
        name_of, is_value = np.zeros(len(table.parents), np.int32), np.ones(len(table.parents), bool)
        name_of[table.parents[labels[is_name]]] = numbers[is_name] + 1
        is_value[labels[is_name]] = False  # a label that names a field is no value, any more than a key is
        for key, (place, rows) in fields.items():
            if is_value_key(key):
                named = sorted(_grouped(rows, name_of[table.parents[rows]]), key=lambda each: each[1][0])
                _check_count(len(named))
                yield from ((place._replace(path=place.path + names[at]), each) for at, each in named)
            else:
                yield place, rows[is_value[rows]]

    def _first_labels(self, fields: dict[Any, Group]) -> Ints:
        """Return the first member of each object that has a label's key, if it is a string."""
        found = [rows for key, (_, rows) in fields.items() if label_key([key])]
        labels = np.sort(np.concatenate([np.zeros(0, np.intp), *found]))
        labels = labels[np.unique(self._table.parents[labels], return_index=True)[1]]
        strings: Ints = labels[self._table.values.kinds[labels] == STRING]
        return strings


def _grouped(rows: Ints, numbers: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield each number that occurs, with the rows, or the columns of rows, that have it."""
    counts = np.bincount(numbers)
    order, end = numbers.astype(np.min_scalar_type(len(counts))).argsort(kind="stable"), 0
    for number in counts.nonzero()[0].tolist():
        start, end = end, end + counts[number]
        yield number, rows.take(order[start:end], axis=-1).ravel()


def _check_count(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise InputError(TOO_MANY_FIELDS)
