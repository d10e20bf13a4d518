"""The kinds of elements in an XML tree, and the columns that take their values."""

from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.model.paths import FieldPath


@dataclass(slots=True)
class Column:
    values: list[str | None] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of each value's element
    # By position, for values that are not an element's text: `#tail`, `#comment` or an attribute's name.
    places: dict[int, str] = field(default_factory=dict)
    repeated: bool = False

    def add(self, value: str | None, number: int, place: str | None = None) -> None:
        if place:
            self.places[len(self.values)] = place
        self.values.append(value)
        self.numbers.append(number)


@dataclass(slots=True, eq=False)
class Kind:
    """The elements that are reached by the same sequence of tags."""

    path: FieldPath
    above: "Kind | None" = None  # None at a record, where repetition starts anew
    to_records: FieldPath = ()  # the names that lead from here down to the record element
    container: bool = False  # known to hold other things, so an empty one is no null
    repeats: bool = False
    is_record: bool = False
    labelled: bool = False  # its label names its text, and an attribute or a child that is called a value
    in_labelled: bool = False
    last_parent: int = -1
    columns: dict[Any, Column] = field(default_factory=dict)  # by attribute (None for the text) and label
    plain: Column | None = None  # takes the text of an element that has nothing else

    @property
    def repeated(self) -> bool:
        kind = self
        while kind.above and not kind.repeats:
            kind = kind.above
        return kind.repeats
