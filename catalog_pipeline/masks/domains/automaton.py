"""Deterministic automata, which match patterns in linear time and say what may come next."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, buffers, code_points
from catalog_pipeline.masks.domains.character_sets import classes_of
from catalog_pipeline.masks.domains.pattern_graph import PatternGraph, TooComplexError
from catalog_pipeline.model.buffers import Flags

DEAD, START = 0, 1

_MOST_STATES = 4000
_MOST_WORK = 1_000_000

# A state holds if one of its threads does, and a thread if all of its demands do.
# A demand is a node that awaits a character, or a state that must not hold.
_State = frozenset[frozenset["int | _State"]]
_NEVER: _State = frozenset()
_ALWAYS: _State = frozenset([frozenset()])


@dataclass(frozen=True, eq=False)
class Automaton:
    starts: Numbers  # of the ranges of code points
    classes: Numbers  # by range
    moves: Numbers  # the next state, by state and class
    accepting: Flags  # by state
    is_exact: bool  # or else it accepts too much

    def classes_of(self, codes: Numbers) -> Numbers:
        return np.asarray(self.classes[np.searchsorted(self.starts, codes, side="right") - 1])

    def accepts(self, texts: pa.Array) -> Flags:
        data, _ = buffers(texts)
        if data.max(initial=0) < 0x80:
            classes = self.classes_of(np.arange(0x80)).astype(np.int32).take(data)
        else:
            classes = self.classes_of(code_points(data))
        sizes = pc.utf8_length(texts).to_numpy()
        ends, states = np.cumsum(sizes), np.full(len(texts), START)
        rows = np.flatnonzero(sizes)
        places = (ends - sizes)[rows]
        while len(rows):
            states[rows] = self.moves[states[rows], classes[places]]
            places += 1
            if not (going := places < ends[rows]).all():
                rows, places = rows[going], places[going]
        return np.asarray(self.accepting[states])


@lru_cache(maxsize=256)
def automaton_of(patterns: tuple[str, ...]) -> Automaton:
    """Return the automaton of the texts that have every pattern, or of more if that is too much work."""
    for loose in (False, True):
        try:
            return _Subsets(PatternGraph(patterns, loose)).automaton()
        except (TooComplexError, RecursionError, OverflowError, re.error):
            continue
    return replace(automaton_of(patterns[:-1]), is_exact=False)


class _Subsets:
    """The subset construction, extended to the conjunctions and negations that lookaheads need."""

    def __init__(self, graph: PatternGraph) -> None:
        self._graph, self._work = graph, 0
        self._starts, self._classes, held = classes_of(list(graph.sets))
        self._held = held.tolist()
        self._entered, self._moved = cache(self._enter), cache(self._move)

    def automaton(self) -> Automaton:
        states = [_NEVER, self._entered(self._graph.root, True)]
        numbers, moves = {states[START]: START, _NEVER: DEAD}, []
        for state in states:
            following = [self._moved(state, each) for each in range(len(self._held[0]))]
            for new in following:
                if numbers.setdefault(new, len(states)) == len(states):
                    states.append(new)
            if len(states) > _MOST_STATES:
                raise TooComplexError
            moves.append([numbers[new] for new in following])
        accepting = np.array([_may_end(state) for state in states])
        return Automaton(self._starts, self._classes, np.array(moves), accepting, not self._graph.guesses)

    def _enter(self, first: int, at_start: bool) -> _State:
        """Return the state that a node leads to without a character."""
        found: list[_State] = []
        waiting, seen = [first], {first}
        while waiting:
            self._spend(1)
            kind, following, _ = self._graph.nodes[number := waiting.pop()]
            if kind == "character":
                found.append(frozenset([frozenset([number])]))
            elif kind == "all":
                found.append(self._all(self._entered(each, at_start) for each in following))
            elif kind == "none":
                found.append(_negated(self._entered(following[0], at_start)))
            elif kind == "any" or at_start:
                waiting += set(following) - seen
                seen.update(following)
        return self._any(found)

    def _move(self, state: _State, character_class: int) -> _State:
        def after(demand: int | _State) -> _State:
            if not isinstance(demand, int):
                return _negated(self._moved(demand, character_class))
            node = self._graph.nodes[demand]
            fits = self._held[node.characters][character_class]
            return self._entered(node.following[0], False) if fits else _NEVER

        return self._any([self._all(map(after, thread)) for thread in state])

    def _any(self, states: list[_State]) -> _State:
        self._spend(sum(map(len, states)) + 1)
        return _ALWAYS if _ALWAYS in states else _NEVER.union(*states)

    def _all(self, parts: Iterable[_State]) -> _State:
        # The work must not depend on the order of a set, so that every process gives up alike.
        states, size = list(parts), 1
        for state in states:
            size *= len(state)
        self._spend(size + len(states))
        joined = _ALWAYS if size else _NEVER
        for state in states:
            joined = state if joined is _ALWAYS else frozenset(a | b for a in joined for b in state)
        return joined

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooComplexError


def _negated(state: _State) -> _State:
    return _NEVER if state == _ALWAYS else frozenset([frozenset([state])]) if state else _ALWAYS


def _may_end(state: _State) -> bool:
    return any(all(not isinstance(each, int) and not _may_end(each) for each in thread) for thread in state)
