"""A chunk over Avro records."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.avro.branches import optional_branch
from catalog_pipeline.formats.avro.coder import Coder
from catalog_pipeline.formats.avro.scalars import avro_scalar
from catalog_pipeline.formats.base import NO_NUMBER, NULL, Selection
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.places import Place
from catalog_pipeline.formats.tree.scalars import Scalar, python_scalar
from catalog_pipeline.formats.tree.slots import Keys, Slots, Values
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath
from catalog_pipeline.schemas.avro import AvroType


class _Required(Values):
    """Values of a type that has no null, though a list or a record around them may."""

    def fit(self, slots: Slots, column: pa.Array) -> list[Any]:
        if (nulls := pc.equal(column, NULL)).true_count:
            column = pc.if_else(nulls, NO_NUMBER if int in self.scalars else "", column)
        return super().fit(slots, column)


class AvroChunk(TreeChunk):
    null = NULL

    def __init__(self, values: list[Any], block_ends: list[int], coder: Coder) -> None:
        super().__init__(values)
        self.block_ends = block_ends  # after how many of these records the original's blocks end
        self._coder = coder
        pending = [(coder.root, Place(), Slots.of(values))]
        while pending:
            avro, place, slots = pending.pop()
            if slots.values:
                pending += reversed(list(self._descend(avro, place, slots)))

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        """Return the leaves with the schema's types, even for a column that holds only nulls here."""
        types = self._coder.leaves
        return {
            path: Leaf(types.get(path, leaf.type), leaf.repeated) for path, leaf in super().leaves().items()
        }

    def filter(self, selection: Selection) -> Self:
        if selection.flags.all():
            return self
        kept_before = [0, *selection.flags.cumsum().tolist()]
        return type(self)(
            selection.of(self.values), [kept_before[end] for end in self.block_ends], self._coder
        )

    def _descend(self, avro: AvroType, place: Place, slots: Slots) -> Iterator[tuple[AvroType, Place, Slots]]:
        """Add the slots to their column if they are leaves, or else yield what they hold."""
        if avro.kind == "record":
            self.enter(slots, are_items=place.path in self._coder.folds and not place.is_item)
            for (name, member), held in zip(avro.fields.items(), slots.transposed(), strict=True):
                yield member, place.below(self._coder.child(place.path, name)), held
        elif avro.kind == "array":
            yield avro.inner[0], place.below(place.path, True), self.enter(self.enter(slots).items(), True)
        elif avro.kind == "map":
            if (entries := self.enter(self.enter(slots).entries(), True)).values:
                self.add(place.below(self._coder.child(place.path, KEY), True), Keys(entries, python_scalar))
                yield avro.inner[0], place.below(self._coder.child(place.path, VALUE), True), entries
        elif avro.kind == "union":
            yield from self._branches(avro, place, slots)
        elif avro.kind != "null" or (place.path or (VALUE,)) in self._coder.leaves:
            slots.types = {type(slots.values[0])}  # the schema spares us a look at each
            self.add(place, _Required(slots, lambda _: self._scalar(avro)))

    def _branches(
        self, union: AvroType, place: Place, slots: Slots
    ) -> Iterator[tuple[AvroType, Place, Slots]]:
        if not (only := optional_branch(union)):
            taken = [(union.inner[at], held) for at, held in self.enter(slots).members().items()]
            for branch, held in sorted(taken, key=lambda each: each[0].kind == "null"):
                yield branch, place, held
        elif only.kind in ("record", "array", "map"):
            yield only, place, slots.of_types({dict, list})
            yield AvroType("null"), place, slots.of_types({type(None)})
        else:
            self.add(place, Values(slots, lambda _: self._scalar(only)))

    def _scalar(self, avro: AvroType) -> Scalar:
        return avro_scalar(self._coder.narrowed.get(avro, avro))
