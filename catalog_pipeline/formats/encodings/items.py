"""A cell that is cut into items, such as the elements of an array, and the way to put others in."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_MANY_VALUES


class Item(NamedTuple):
    start: int
    end: int
    text: str  # without its quotes and escapes
    spell: Callable[[str], str] = str  # writes another text for this place


class Shape(NamedTuple):
    """A cell and its items, in order. Nulls and punctuation are no items."""

    text: str
    items: Sequence[Item]
    tree: Any = None  # the items' texts in dicts and lists, where the cell has named members
    # Gives the whole cell where the new texts cannot simply take the places of the old, and else None.
    mend: Callable[[Sequence[str]], str | None] | None = None

    def filled(self, texts: Sequence[str]) -> str:
        """Return the cell with these texts as its items. All that does not change keeps its spelling."""
        if self.mend and (mended := self.mend(texts)) is not None:
            return mended
        pieces, done = [], 0
        for item, text in zip(self.items, texts, strict=True):
            if text != item.text:
                pieces += [self.text[done : item.start], item.spell(text)]
                done = item.end
        return "".join(pieces) + self.text[done:]


Parser = Callable[[str], Shape | None]


def matches_in(pattern: re.Pattern[str], text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Yield a pattern's matches in a cell, and refuse a cell that has too many."""
    for count, match in enumerate(pattern.finditer(text, start)):
        if count > MAX_RECORD_VALUES:
            raise InputError(f"a document in a cell {TOO_MANY_VALUES}")
        yield match


def texts_in(tree: Any) -> Iterator[str]:
    """Yield the keys and values of a tree in order, without its nulls."""
    if type(tree) is dict:
        tree = [part for entry in tree.items() for part in entry]
    if type(tree) is list:
        for member in tree:
            yield from texts_in(member)
    elif tree is not None:
        yield tree
