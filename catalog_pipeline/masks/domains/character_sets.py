"""The characters that one place of a pattern matches, as ranges of code points."""

import re
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from catalog_pipeline.masks.arrays import Numbers

Edges = tuple[int, ...]  # where each range starts, and where it has ended

END = sys.maxunicode + 1
_CATEGORIES = {"DIGIT": "d", "SPACE": "s", "WORD": "w", "NOT_DIGIT": "D", "NOT_SPACE": "S", "NOT_WORD": "W"}


def character_set(kind: str, argument: Any, flags: int) -> Edges:
    """Return what a node of Python's parse tree matches. `re` itself says what classes and flags mean."""
    if kind == "LITERAL" and not flags & re.IGNORECASE:
        return argument, argument + 1
    return _matched(_source(kind, argument), flags & (re.IGNORECASE | re.DOTALL | re.ASCII))


def classes_of(sets: Sequence[Edges]) -> tuple[Numbers, Numbers, Numbers]:
    """Put the characters that no set tells apart into one class.

    Return the start of each range, the class of each range, and for each set the classes that it holds.
    """
    starts = np.array(sorted({0}.union(*sets) - {END}))
    held = np.array([np.searchsorted(edges, starts, side="right") % 2 == 1 for edges in sets])
    signatures, classes = np.unique(held, axis=1, return_inverse=True)
    return starts, classes.ravel(), signatures


def _source(kind: str, argument: Any) -> str:
    match kind:
        case "ANY":
            return "."
        case "NEGATE":
            return "^"
        case "LITERAL":
            return f"\\U{argument:08x}"
        case "NOT_LITERAL":
            return f"[^\\U{argument:08x}]"
        case "RANGE":
            return "-".join(_source("LITERAL", end) for end in argument)
        case "CATEGORY":
            return "\\" + _CATEGORIES[argument.name.removeprefix("CATEGORY_")]
    return f"[{''.join(_source(part.name, inner) for part, inner in argument)}]"


@lru_cache(maxsize=1024)
def _matched(source: str, flags: int) -> Edges:
    return tuple(edge for run in re.finditer(f"{source}+", _every_character(), flags) for edge in run.span())


@cache
def _every_character() -> str:
    return np.arange(END, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
