"""Where values lie in their records, also when a long record comes in parts."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_DEEP
from catalog_pipeline.model.paths import VALUE, FieldPath


class Place(NamedTuple):
    """The field path and depth at which some slots lie in their records."""

    path: FieldPath = ()
    repeated: bool = False
    depth: int = 0  # keeps growing where a recursive path folds back
    is_item: bool = False  # they are themselves the items of lists or the entries of maps

    def below(self, path: FieldPath, repeated: bool = False) -> "Place":
        if self.depth >= MAX_DEPTH:
            raise InputError(TOO_DEEP)
        return Place(path, self.repeated or repeated, self.depth + 1, repeated)


@dataclass
class Part:
    """The state shared by the parts of one long list or object. Each part is a chunk's only value."""

    ITEM: ClassVar[Any] = object()  # stands for the key of what a list holds

    keys: tuple[Any, ...] = ()  # the keys that lead to the list or object
    of_records: bool = False  # its entries are the records
    new_keys: set[Any] = field(default_factory=set)

    def place(self, layout: Layout, root: FieldPath) -> Place:
        place = Place(root)
        for key in self.keys:
            if key is Part.ITEM:
                place = place._replace(repeated=True)
            elif path := layout.child(place.path, key):
                place = place.below(path)
            else:
                place = place.below((*layout.map_of(place.path), VALUE), repeated=True)
        return place
