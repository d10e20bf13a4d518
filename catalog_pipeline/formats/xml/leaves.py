"""Shows XML trees as leaf columns, and writes replacements back into them.

An element's text is the leaf at the element's own path, whether or not it has attributes or children, so no
path depends on a sibling. Values are found again by their element's number in document order: keeping an
object for each element would double the time.
"""

import gc
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from lxml import etree

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import NO_ITEM, OUTSIDE, RowNumbers
from catalog_pipeline.formats.tree.labels import is_value_key
from catalog_pipeline.formats.xml.kinds import Column, Kind
from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.formats.xml.paths import Paths, label_of, with_parent
from catalog_pipeline.formats.xml.text import TOO_MANY_ATTRIBUTES
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS
from catalog_pipeline.model.paths import DOCUMENT, TEXT, FieldPath
from catalog_pipeline.model.redaction import redaction

COMMENT = "#comment"
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_TAIL = "#tail"


# For each element that has children: its number, its kind, and its children's kinds by tag.
_Parents = dict[Element | None, tuple[int, Kind, dict[Any, Kind]]]


class XmlLeaves(Chunk):
    """A chunk over XML trees.

    Paths start inside the `records` elements or, with None, at each root. `numbers` gives the number of each
    record element in turn, or else of each root.
    """

    def __init__(
        self,
        roots: Sequence[Element],
        paths: Paths,
        records: FieldPath | None,
        numbers: Sequence[int],
        has_cdata: bool,
    ) -> None:
        self._trees = roots
        self._record_numbers = numbers
        self._paths = paths
        self._has_cdata = has_cdata
        self._columns: dict[FieldPath, Column] = {}
        self._kinds: dict[Kind, dict[Any, Kind]] = {}
        self._top = Kind(() if records is None else (DOCUMENT,), to_records=records or ())
        self._kinds[self._top] = {}
        self._first_numbers: list[int] = []  # of each root
        self._gather()
        for kind in self._kinds:
            for column in kind.columns.values():
                column.repeated |= kind.repeated

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return {path: Leaf(None, column.repeated) for path, column in self._columns.items()}

    def column(self, path: FieldPath) -> pa.Array:
        return pa.array(self._columns[path].values, pa.string())

    def rows(self, path: FieldPath) -> RowNumbers:
        column = self._columns[path]
        positions = 2 * np.array(column.numbers, np.int64)
        positions[[at for at, place in column.places.items() if place == _TAIL]] += 1
        return self._element_numbers.take(positions)

    @cached_property
    def _element_numbers(self) -> RowNumbers:
        """Return the record and the item of each element, each followed by those of the text after it."""
        numbers, found = iter(self._record_numbers), list[int]()
        parents: list[int] = []
        known: dict[Element | None, tuple[Kind, int, int]] = {None: (self._top, OUTSIDE, NO_ITEM)}
        for element in chain.from_iterable(root.iter() for root in self._trees):
            parent, outer_record, outer_item = known[element.getparent()]
            kind, record, item = self._kinds[parent][element.tag], outer_record, outer_item
            if kind.is_record or (parent is self._top and not parent.path):
                record, item = next(numbers), NO_ITEM
            elif kind.repeats:
                item = len(parents)
                parents.append(outer_item)
            if len(element):
                known[element] = kind, record, item
            found += record, item, outer_record, outer_item
        records, items = np.array(found, np.int64).reshape(-1, 2).T
        return RowNumbers(records, items, np.array(parents, np.int64))

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        if columns:
            with _collector_paused():
                self._scatter(list(chain.from_iterable(root.iter() for root in self._trees)), columns)

    def _gather(self) -> None:
        """Collect the columns in one pass, with a fast path for elements that hold only text."""
        number = -1
        for root in self._trees:
            self._first_numbers.append(number + 1)
            parents: _Parents = {None: (number + 1, self._top, self._kinds[self._top])}
            for number, element in enumerate(root.iter(), self._first_numbers[-1]):
                parent_number, parent, siblings = parents[element.getparent()]
                kind = siblings.get(element.tag) or self._new_kind(parent, element)
                if kind.last_parent == parent_number and kind.above:
                    kind.repeats = True
                kind.last_parent = parent_number
                if len(element):
                    parents[element] = (number, kind, self._kinds[kind])
                    self._add(kind, element, number)
                elif (column := kind.plain) and not element.keys():
                    column.values.append(element.text or None)
                    column.numbers.append(number)
                else:
                    self._add(kind, element, number)
                if (tail := element.tail) and not tail.isspace():
                    self._add_tail(parent, tail, number, parent_number)

    def _new_kind(self, parent: Kind, element: Element) -> Kind:
        key = element.tag if isinstance(element.tag, str) else COMMENT
        on_the_way = parent.to_records[:1] == (local_name(key),)
        rest = parent.to_records[1:] if on_the_way else ()
        if isinstance(element, etree._ProcessingInstruction):  # marks the end of a piece
            kind = Kind(())
        elif on_the_way and not rest:
            self._paths.check(key)
            kind = Kind((), container=True, is_record=True)
        elif parent is self._top and parent.path:
            self._paths.check(key)
            kind = Kind(parent.path, None, rest, container=True)
        else:
            path = self._paths.below(parent.path, key, element)
            container = bool(rest) or path in self._paths.containers
            folded = self._paths.folds.get(path)
            kind = Kind(path if folded is None else folded, parent, rest, container, folded is not None)
        kind.labelled = with_parent(element) in self._paths.labelled
        kind.in_labelled = parent.labelled
        self._kinds[kind] = {}
        self._kinds[parent][element.tag] = kind
        return kind

    def _add(self, kind: Kind, element: Element, number: int) -> None:
        if not isinstance(element.tag, str):
            if kind.path:
                self._column(kind, element).add(element.text, number, COMMENT)
            return
        attributes = _attributes(element)
        nil = [item for item in attributes if item[0] == _NIL and item[1] in ("true", "false", "1", "0")]
        text = element.text
        source, label = self._label(kind, element) if kind.labelled or kind.in_labelled else ("", None)
        # A label that names a field is no value, any more than a tag is.
        if label and kind.labelled:
            attributes = [(n, v) for n, v in attributes if (local_name(n), v.strip()) != (source, label)]
        elif label and not (attributes or is_value_key(local_name(element.tag))):
            return
        # Beside attributes or children, white space is layout and no text is no null.
        if not (kind.container or len(element) or len(attributes) > len(nil)):
            (column := self._column(kind, element, None, label)).add(text or None, number)
            kind.plain = None if kind.labelled or kind.in_labelled else column
        elif text and not text.isspace():
            self._column(kind, element, None, label).add(text, number)
        elif nil and nil[0][1] in ("true", "1") and not (kind.container or len(element)):
            self._column(kind, element, None, label).add(None, number)
        for name, value in attributes:
            if not (nil and name == _NIL):
                own = label if label and is_value_key(local_name(name)) else None
                self._column(kind, element, name, own).add(value, number, name)

    def _label(self, kind: Kind, element: Any) -> tuple[str, str | None]:
        """Return `label_of` for a labelled element, or for the children that hold its value and label."""
        source, label = label_of(element if kind.labelled else element.getparent())
        name = local_name(element.tag)
        is_label = name == source and (element.text or "").strip() == label
        applies = kind.labelled or is_label or is_value_key(name)
        return source, label if applies and self._paths.layout.is_label(label) else None

    def _add_tail(self, parent: Kind, tail: str, number: int, parent_number: int) -> None:
        column = self._column(parent, None)
        if column.numbers and column.numbers[-1] >= parent_number:  # a further run of one element's text
            column.repeated = True
        column.add(tail, number, _TAIL)

    def _column(
        self, kind: Kind, element: Element | None, attribute: str | None = None, label: str | None = None
    ) -> Column:
        if not (column := kind.columns.get((attribute, label))):
            if attribute and element is not None:
                path = self._paths.below(kind.path, "@" + attribute, element)
            else:
                path = (*kind.path, TEXT) if kind.path in ((), (DOCUMENT,)) else kind.path
            path = (*path, label) if label else path
            column = kind.columns[attribute, label] = self._columns.setdefault(path, Column())
        return column

    def _scatter(self, elements: list[Element], columns: Mapping[FieldPath, pa.Array]) -> None:
        for path, replacements in columns.items():
            column = self._columns[path]
            texts = replacements.to_numpy(zero_copy_only=False).tolist()
            plain = not (column.places or self._has_cdata)
            for position, (old, new, number) in enumerate(
                zip(column.values, texts, column.numbers, strict=True)
            ):
                if new is None or old is None:
                    continue
                try:
                    if plain:
                        elements[number].text = new
                    else:
                        self._put(elements[number], column.places.get(position), new)
                except ValueError:  # a character that XML cannot hold
                    self._put(elements[number], column.places.get(position), redaction(new))

    def _put(self, element: Element, place: str | None, text: str) -> None:
        if place == _TAIL:
            element.tail = text
        elif place == COMMENT:
            element.text = re.sub(r"-(?=-|\Z)", "- ", text)
        elif place:
            element.set(place, text)
        else:
            element.text = etree.CDATA(text) if self._has_cdata and _stays_cdata(element, text) else text


def _attributes(element: Element) -> list[tuple[Any, Any]]:
    if len(element.attrib) > MAX_FIELDS:  # listing them takes lxml quadratic time
        raise InputError(TOO_MANY_ATTRIBUTES)
    return element.items()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which only costs time for many short-lived objects without cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _stays_cdata(element: Element, text: str) -> bool:
    """Return whether the element has CDATA that can hold the text. It has no escapes, so needs ASCII."""
    if not text.isascii() or "\r" in text or "]]>" in text:
        return False
    return etree.tostring(element, with_tail=False).partition(b">")[2].startswith(b"<![CDATA[")
