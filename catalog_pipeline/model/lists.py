"""Helpers that page through long lists or shorten them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of at most `size` items, as `itertools.batched` does from Python 3.12 on."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def started(items: Iterable[Item]) -> Iterator[Item]:
    """Return the same items, of which the first has been made already, as has all that precedes it."""
    rest = iter(items)
    return chain(list(islice(rest, 1)), rest)


def first_few(texts: Sequence[str], separator: str = ", ", most: int = 10) -> str:
    rest = len(texts) - most
    return separator.join([*texts[:most], f"and {rest:,} more"] if rest > 0 else texts)
