"""Turns patterns into a graph of choices, from the parse tree of Python's `re`.

The libraries that make automata of patterns know no anchors, Unicode classes or limit to their work.
"""

import re
from collections.abc import Iterable, Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any, Literal, NamedTuple

from catalog_pipeline.masks.domains.character_sets import END, Edges, character_set

MATCHED = 0  # the node at which a match is complete, whatever follows

_MOST_NODES = 20_000
_MOST_LOOSE_REPEATS = 16


class TooComplexError(Exception):
    """A pattern needs more work than is spent on one."""


class Node(NamedTuple):
    """A `character` of a set leads on, as does the `start` of the text. The others join their branches."""

    kind: Literal["character", "start", "any", "all", "none"]
    following: tuple[int, ...]
    characters: int = 0  # the number of the set


class PatternGraph:
    """The texts in which `re.search` finds every pattern.

    What an automaton cannot express, such as a back reference, admits too much and makes it inexact.
    So does `loose`, which stops counting long repeats.
    """

    def __init__(self, patterns: Iterable[str], loose: bool) -> None:
        self.nodes = [Node("all", ())]
        self.sets: dict[Edges, int] = {(0, END): 0}
        self.guesses = 0
        self._loose = loose
        self.root = self._add(Node("all", tuple(map(self._search, patterns))))

    def _add(self, node: Node) -> int:
        if len(self.nodes) > _MOST_NODES:
            raise TooComplexError
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _search(self, pattern: str) -> int:
        tree = _parser.parse(pattern)
        return self._skip(self._sequence(tree, tree.state.flags, MATCHED))

    def _skip(self, then: int) -> int:
        """Return a node that passes over any text."""
        loop = self._add(Node("any", ()))
        self.nodes[loop] = Node("any", (then, self._add(Node("character", (loop,)))))
        return loop

    def _sequence(self, tree: Sequence[Any], flags: int, then: int) -> int:
        for kind, argument in reversed(list(tree)):
            then = self._item(kind.name, argument, flags, then)
        return then

    def _item(self, kind: str, argument: Any, flags: int, then: int) -> int:
        match kind:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                number = self.sets.setdefault(character_set(kind, argument, flags), len(self.sets))
                return self._add(Node("character", (then,), number))
            case "SUBPATTERN":
                _, added, removed, tree = argument
                return self._sequence(tree, (flags | added) & ~removed, then)
            case "BRANCH":
                return self._add(Node("any", tuple(self._sequence(t, flags, then) for t in argument[1])))
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(argument, flags, then)
            case "AT":
                return self._anchor(argument.name, flags, then)
            case "ASSERT" | "ASSERT_NOT":
                return self._look(argument, kind == "ASSERT_NOT", flags, then)
        self.guesses += 1
        if kind == "POSSESSIVE_REPEAT":
            return self._repeat(argument, flags, then)
        return self._sequence(argument, flags, then) if kind == "ATOMIC_GROUP" else self._skip(then)

    def _repeat(self, argument: Any, flags: int, then: int) -> int:
        least, most, tree = argument
        if self._loose and (least if most == _parser.MAXREPEAT else most) > _MOST_LOOSE_REPEATS:
            self.guesses += 1
            least, most = min(least, 1), _parser.MAXREPEAT
        if least > _MOST_NODES:
            raise TooComplexError
        rest = then
        if most == _parser.MAXREPEAT:
            rest = self._add(Node("any", ()))
            self.nodes[rest] = Node("any", (then, self._sequence(tree, flags, rest)))
        else:
            for _ in range(most - least):
                rest = self._add(Node("any", (then, self._sequence(tree, flags, rest))))
        for _ in range(least):
            rest = self._sequence(tree, flags, rest)
        return rest

    def _anchor(self, name: str, flags: int, then: int) -> int:
        if "BOUNDARY" in name or (flags & re.MULTILINE and not name.endswith("STRING")):
            self.guesses += 1
            return then
        if "BEGINNING" in name:
            return self._add(Node("start", (then,)))
        more = self._add(Node("character", (MATCHED,)))
        return self._add(Node("all", (self._add(Node("none", (more,))), then)))

    def _look(self, argument: Any, negated: bool, flags: int, then: int) -> int:
        (direction, tree), guesses = argument, self.guesses
        ahead = self._sequence(tree, flags, MATCHED)
        # The negation of too much would be too little.
        if direction < 0 or (negated and self.guesses > guesses):
            self.guesses += 1
            return then
        return self._add(Node("all", (self._add(Node("none", (ahead,))) if negated else ahead, then)))
