"""The shapes of a column's values, such as `Aaaaa 999`, which tell their kind and show none of them."""

from collections import Counter
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

_VALUES = 500
_SHAPES = 5
_CHARACTERS = 40


def value_shapes(column: pa.Array) -> list[dict[str, str | float]]:
    """Return the commonest shapes, each with its share of the first values that are not empty."""
    filled = column.filter(pc.greater(pc.binary_length(column), 0))
    counts = Counter(map(_shape, filled[:_VALUES].to_pylist()))
    commonest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_SHAPES]
    return [{"shape": shape, "share": round(count / counts.total(), 3)} for shape, count in commonest]


def _shape(value: str) -> str:
    return "".join(map(_symbol, value[:_CHARACTERS])) + "…" * (len(value) > _CHARACTERS)


@lru_cache(maxsize=4096)
def _symbol(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    if character.isnumeric():
        return "9"
    if character.isspace():
        return " "
    return character if character.isascii() and character.isprintable() else "?"
