"""Holds whole elements as arrays over their text: their nesting, their namespaces and their texts."""

import re
from collections import ChainMap
from functools import cached_property
from typing import NamedTuple
from xml.sax.saxutils import unescape

import numpy as np

from catalog_pipeline.formats.xml.escapes import are_blank, unescaped
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.parsers import Namespaces
from catalog_pipeline.formats.xml.start_tags import StartTags, coded
from catalog_pipeline.model.buffers import Ints, bytes_of, to_arrow

_DECLARATION = re.compile(r' xmlns:?([^=]*)="([^"]*)"')
_XML = {"xml": "http://www.w3.org/XML/1998/namespace"}


class Prefixes(NamedTuple):
    """The prefix of an element's name, and the namespaces that hold there."""

    prefix: str | None
    scope: ChainMap[str | None, str]

    @property
    def nsmap(self) -> Namespaces:
        """Return the namespaces in the order of lxml, which is from the inside out."""
        return {prefix: self.scope[prefix] for declared in self.scope.maps for prefix in declared}


class ElementTable(StartTags):
    """A row for each element of normal XML. A scope is the number of the namespaces that hold at one."""

    def __init__(self, markup: Markup, namespaces: Namespaces) -> None:
        super().__init__(markup)
        self._scopes = [ChainMap(dict(namespaces))]
        steps = markup.steps.take(self.tags)
        self.depths = (markup.open_after.take(self.tags) - steps).astype(np.int16)
        # Level by level, the children of each element follow those of the one before.
        self._by_level = np.argsort(self.depths, kind="stable")
        self.has_children = np.append(self.depths[1:] > self.depths[:-1], False)
        self.text_starts = markup.closes.take(self.tags) + 1
        self.text_ends = np.where(steps, markup.opens.take(self.tags + steps), self.text_starts)

    def resolved(self, rows: Ints, outer: Ints) -> tuple[Ints, list[str], Ints]:
        """Return a code for each element's tag, the tags by code, and each element's scope.

        `outer` gives the scope of each one's parent.
        """
        codes, pairs = coded(to_arrow(outer * len(self.heads) + self.head_codes.take(rows)))
        tags, scopes = [], []
        for scope, head in (divmod(pair, len(self.heads)) for pair in pairs):
            name, *_ = self.heads[head].partition(" ")
            if declared := _DECLARATION.findall(self.heads[head]):
                own = {prefix or None: unescape(uri) for prefix, uri in declared}
                self._scopes.append(self._scopes[scope].new_child(own))
                scope = len(self._scopes) - 1
            tags.append(_tag(name, self._scopes[scope]))
            scopes.append(scope)
        return *_merged(codes, tags), np.array(scopes, np.int64).take(codes)

    def attribute_names(self, numbers: Ints, scopes: Ints) -> tuple[Ints, list[str]]:
        """Return a code for each attribute's name, and the names by code, as lxml spells them."""
        codes, pairs = coded(to_arrow(scopes * len(self.names) + self.name_codes.take(numbers)))
        found = [(self.names[pair % len(self.names)], pair // len(self.names)) for pair in pairs]
        return _merged(
            codes, [_tag(name, self._scopes[scope]) if ":" in name else name for name, scope in found]
        )

    def prefixes(self, row: int, scope: int) -> Prefixes:
        name, *_ = self.heads[self.head_codes[row]].partition(" ")
        return Prefixes(name.rpartition(":")[0] or None, self._scopes[scope])

    def children_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the rows of the elements' children, and for each the position of its parent in `rows`."""
        places, parents = _ranges(*(each.take(rows) for each in self._child_ranges))
        return self._by_level.take(places), parents

    def attributes_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the numbers of the elements' attributes, and for each the position of its owner."""
        return _ranges(*(each.take(rows) for each in self._attribute_ranges))

    @cached_property
    def mixed(self) -> Ints:
        """Return the rows of the elements that have text after a child, and -1 for text outside them all."""
        markup = self.markup
        tails = markup.texts_after(tags := np.flatnonzero(markup.steps <= 0))
        if bytes_of(tails).max(initial=0) <= ord(" "):
            return np.zeros(0, np.int64)
        tags = tags[~are_blank(unescaped(tails))]
        size = np.int64(len(markup.steps))
        places = (self.depths * size + self.tags)[self._by_level]
        found = places.searchsorted((markup.open_after[tags] - 1) * size + tags) - 1
        return np.where(found < 0, -1, self._by_level[found])

    @cached_property
    def _child_ranges(self) -> tuple[Ints, Ints]:
        """Return where each element's children start in `_by_level`, and how many they are."""
        is_first = np.append(False, self.has_children[:-1])
        starts = np.flatnonzero(is_first.take(self._by_level))
        parents = self._by_level.take(starts) - 1
        firsts, counts = np.zeros((2, len(self.tags)), np.int64)
        firsts[parents], counts[parents] = starts, np.diff(starts, append=len(self.tags))
        return firsts, counts

    @cached_property
    def _attribute_ranges(self) -> tuple[Ints, Ints]:
        counts = np.bincount(self.owners, minlength=len(self.tags))
        return np.cumsum(counts) - counts, counts


def _tag(name: str, namespaces: Namespaces) -> str:
    prefix, _, local = name.rpartition(":")
    uri = namespaces.get(prefix or None) or _XML.get(prefix)
    return f"{{{uri}}}{local}" if uri else name


def _merged(codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    """Return the codes and the names that they stand for, with each name only once."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    merged = np.array([numbers[name] for name in names], np.min_scalar_type(len(numbers)))
    return merged.take(codes), list(numbers)


def _ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return the numbers of all the ranges, end to end, and for each the position of its range."""
    positions = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(positions)) + (starts - np.cumsum(counts) + counts).take(positions), positions
