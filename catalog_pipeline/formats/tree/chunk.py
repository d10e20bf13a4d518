"""Gathers the leaves of nested values into columns, and scatters replacements back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import NULL, Chunk, ReadOptions, Selection
from catalog_pipeline.formats.row_numbers import CONTINUED, OUTSIDE, RowNumbers
from catalog_pipeline.formats.tree.ancestry import Ancestry
from catalog_pipeline.formats.tree.labels import is_value_key, label_key
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.places import Part, Place
from catalog_pipeline.formats.tree.scalars import Scalars, python_scalar
from catalog_pipeline.formats.tree.slots import Address, Keys, Slots, Values
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import common_type
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_DEEP, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath


class TreeChunk(Chunk):
    """A chunk of records as dicts, lists and scalars, which `replace` changes in place.

    A format without a schema calls `gather`. One with a schema walks it, and calls `enter` and `add`.
    """

    def __init__(self, values: list[Any]) -> None:
        self.values = values
        self.records = len(values)
        self._parts: dict[FieldPath, list[Values]] = {}
        self._repeated: set[FieldPath] = set()
        self._objects: set[FieldPath] = set()
        self._steps: list[tuple[Slots, bool]] = []
        self._is_outside = self._is_part = False

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        leaves = {}
        for path, parts in self._parts.items():
            types = {scalar.type for part in parts for scalar in part.scalars.values()}
            leaves[path] = Leaf(reduce(common_type, types) if types else None, path in self._repeated)
        return leaves

    def column(self, path: FieldPath) -> pa.Array:
        columns = [part.column() for part in self._parts[path]]
        return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)

    def rows(self, path: FieldPath) -> RowNumbers:
        first, *others = slots = [part.slots for part in self._parts[path]]
        is_in_records = not (self._is_outside or self._is_part or path in self._repeated)
        if others or not is_in_records or len(first.values) != self.records:
            return self._ancestry.rows(slots)
        flat = RowNumbers.flat(np.arange(self.records))
        has_items = any(are_items for _, are_items in self._steps)
        return RowNumbers(flat.records, flat.items, self._ancestry.parents) if has_items else flat

    @cached_property
    def _ancestry(self) -> Ancestry:
        rest = OUTSIDE if self._is_outside else 0 if self.records else CONTINUED
        return Ancestry(self._steps, self._record_numbers(), rest)

    def _record_numbers(self) -> dict[Address, int]:
        """Return the number of each slot that holds a whole record."""
        if self._is_outside or self._is_part:
            return {}
        return {(id(self.values), number): number for number in range(len(self.values))}

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        work = []
        for path, column in columns.items():
            start = 0
            for part in self._parts[path]:
                work.append((part, column.slice(start, len(part))))
                start += len(part)
            if start != len(column):
                raise ValueError("a replacement must be as long as its column")
        for part, column in sorted(work, key=lambda each: isinstance(each[0], Keys)):
            slots, texts = part.changes(column)
            part.put(slots, part.fit(slots, texts))

    def filter(self, selection: Selection) -> Self:
        if selection.flags.all():
            return self
        kept = copy(self)
        vars(kept).pop("_ancestry", None)
        TreeChunk.__init__(kept, selection.of(self.values))
        kept.gather(*self._gathered_by)
        return kept

    def enter(self, slots: Slots, are_items: bool = False) -> Slots:
        """Note a step down to lists, dicts or items, for `rows` to follow later. Return the slots."""
        self._steps.append((slots, are_items))
        return slots

    def add(self, place: Place, part: Values) -> None:
        """Append to a leaf's column."""
        path = place.path or (VALUE,)
        self._parts.setdefault(path, []).append(part)
        if place.repeated:
            self._repeated.add(path)
        if len(self._parts) > MAX_FIELDS:
            raise InputError(TOO_MANY_FIELDS)

    def gather(self, layout: Layout, scalars: Scalars, root: FieldPath = (), of: Part | None = None) -> None:
        """Find the leaves by looking at the values."""
        self._gathered_by = layout, scalars
        self._parts.clear()
        self._steps.clear()
        self._is_outside, self._is_part = bool(root), bool(of)
        self._objects.clear()
        top = of.place(layout, root) if of else Place(root)
        self.walk(layout, scalars, top, Slots.of(self.values), of)
        self.drop_null_objects(layout)

    def walk(
        self, layout: Layout, scalars: Scalars, top: Place, start: Slots, of: Part | None = None
    ) -> None:
        """Add the leaves in some slots."""
        pending = [(top, start)]
        while pending:
            place, slots = pending.pop()
            if plain := slots.types - {dict, list}:
                self.add(place, Values(slots.of_types(plain), scalars))
            if list in slots.types and layout.columns is not None and not place.path:
                cells = enumerate(self.enter(slots.of_types({list})).cells())
                pending += reversed([(place.below((layout.column(at),)), each) for at, each in cells])
            elif list in slots.types:
                items = self.enter(self.enter(slots.of_types({list})).items(), are_items=True)
                # Lists of lists are levels of their own; a list of objects is counted with them.
                inner = place.below(place.path) if list in items.types else place
                pending.append((inner._replace(repeated=True, is_item=True), items))
            if dict in slots.types:
                is_nested = place.path in layout.folds and not place.is_item
                objects = self.enter(slots.of_types({dict}), are_items=is_nested)
                self._objects.add(place.path)
                new_keys = of.new_keys if of and place is top else None
                pending += reversed(self._open(place, objects, layout, scalars, new_keys))

    def drop_null_objects(self, layout: Layout) -> None:
        """Remove the leaves that hold only nulls in place of objects. They are no fields of their own."""
        for path in (layout.containers | self._objects) & self._parts.keys():
            if not any(part.scalars for part in self._parts[path]):
                del self._parts[path]

    def _open(
        self, place: Place, objects: Slots, layout: Layout, scalars: Scalars, new_keys: set[Any] | None
    ) -> list[tuple[Place, Slots]]:
        """Return what objects hold, as a group of slots for each field and one for all map entries."""
        groups: list[tuple[Place, Slots]] = []
        if place.path in layout.maps and not layout.declared:
            entries = objects.entries()
        else:
            of_data, is_labelled = [], place.path in layout.labelled
            for key, slots in objects.members().items():
                if not (path := layout.child(place.path, key)):
                    of_data.append(slots)
                elif is_labelled and is_value_key(key):
                    groups += _by_label(place.below(path), slots, layout)
                elif is_labelled and key == label_key(slots.owners[0]):
                    # A label that names a field is no value, any more than a key is.
                    others = slots.where([not layout.is_label(label) for label in slots.values])
                    groups.append((place.below(path), others))
                else:
                    groups.append((place.below(path), slots))
                if len(groups) > MAX_FIELDS:
                    raise InputError(TOO_MANY_FIELDS)
            entries = Slots.joined(of_data)
        if entries.values:
            self.enter(entries, are_items=True)
            path = layout.map_of(place.path)
            self.add(place.below((*path, KEY), repeated=True), Keys(entries, scalars, new_keys))
            groups.append((place.below((*path, VALUE), repeated=True), entries))
        return groups


def _by_label(place: Place, slots: Slots, layout: Layout) -> Iterator[tuple[Place, Slots]]:
    """Yield each value under the name that its object gives it. The rest stay where they are."""
    owners = defaultdict(list)
    for owner in slots.owners:
        label = owner.get(label_key(owner))
        owners[(*place.path, label) if layout.is_label(label) else place.path].append(owner)
    for path, found in owners.items():
        yield place._replace(path=path), Slots([], [], found).member(slots.keys[0])


class RecordsChunk(TreeChunk):
    """A chunk over plain Python dicts. `values` is a copy of them, which `replace` changes."""

    null = NULL

    def __init__(self, records: list[dict[str, Any]], options: ReadOptions) -> None:
        try:
            super().__init__([_copied(record) for record in records])
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        self.gather(Layout(options), python_scalar)
        self._flags = [True] * len(records)

    def filter(self, selection: Selection) -> Self:
        kept = super().filter(selection)
        kept._flags = selection.flags.tolist()
        return kept

    def with_gaps(self) -> list[Any]:
        """Return the records, and None in the place of each that was dropped."""
        values = iter(self.values)
        return [next(values) if is_kept else None for is_kept in self._flags]


def _copied(value: Any) -> Any:
    """Return a copy in plain dicts and lists that share nothing, so each slot is replaced on its own."""
    if type(value) in (str, int, float):
        return value
    if isinstance(value, Mapping):
        return {key: _copied(member) for key, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [_copied(item) for item in value]
    # Records that were taken from a DataFrame hold numpy's numbers.
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biuf" else value
