"""Moves text between Arrow and numpy, and sends parts of a column different ways."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Flags, bytes_of, lengths_of, offsets_of, pieces, to_arrow, to_flags

Numbers = NDArray[Any]
Transform = Callable[[pa.Array], pa.Array]

POWERS = 10 ** np.arange(20, dtype=np.uint64)
_FOUR_DIGITS = np.frombuffer(b"".join(b"%04d" % number for number in range(10_000)), np.uint32)


def buffers(texts: pa.Array) -> tuple[Numbers, Numbers]:
    """Return the bytes of all values, and the offset of each value followed by the end of the last."""
    offsets = offsets_of(texts)
    return bytes_of(texts), offsets - offsets[0]


def from_rows(characters: Numbers) -> pa.Array:
    """Return a string for each row of a matrix of ASCII bytes."""
    count, width = characters.shape
    rows = characters.view(f"V{width}").ravel()  # numpy copies whole rows faster than their bytes
    return pieces(rows.view(np.uint8), np.arange(count + 1, dtype=np.int32) * width)


def code_points(data: Numbers) -> Numbers:
    return np.frombuffer(data.tobytes().decode().encode("utf-32-le"), "<u4")


def matches(texts: pa.Array, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(texts, pattern))


def are_digits(texts: pa.Array) -> Flags:
    """Flag the texts that hold one or more of the digits 0 to 9, and nothing else."""
    data = bytes_of(texts)
    if len(data) and not texts.null_count and data.min() >= ord("0") and data.max() <= ord("9"):
        return lengths_of(texts) > 0
    return to_flags(pc.ascii_is_decimal(texts))


def among(texts: pa.Array, choices: list[str]) -> Flags:
    return to_flags(pc.is_in(texts, pa.array(choices, pa.string())))


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def to_numbers(digits: pa.Array, kind: str = "int64") -> Numbers:
    return np.asarray(digits.cast(kind).to_numpy())


def to_digits(numbers: Numbers, widths: Numbers | int = 0) -> pa.Array:
    """Return the numbers as text, padded with leading zeros to their widths."""
    width = int(np.max(widths, initial=0))
    if width and np.all(widths == width) and numbers.max() < 10**width:
        return _fixed_width(numbers, width)
    digits = pa.array(numbers).cast(pa.string())
    missing = np.maximum(widths - lengths_of(digits), 0)
    return join(pc.binary_repeat("0", missing), digits) if missing.any() else digits


def _fixed_width(numbers: Numbers, width: int) -> pa.Array:
    """Format numbers four digits at a time, which is faster than casting and padding in Arrow."""
    fours = np.empty((len(numbers), -(-width // 4)), np.uint32)
    for column in fours.T[:0:-1]:
        rest = numbers // 10_000
        column[:] = _FOUR_DIGITS.take((numbers - rest * 10_000).astype(np.intp, copy=False))
        numbers = rest
    fours[:, 0] = _FOUR_DIGITS.take(numbers.astype(np.intp, copy=False))
    return from_rows(fours.view(np.uint8)[:, -width:])


def remainder(numbers: Numbers, divisor: int | np.integer[Any]) -> Numbers:
    """Return `numbers % divisor` by way of a division, which numpy does much faster."""
    numbers = np.ascontiguousarray(numbers)
    return np.asarray(numbers - numbers // divisor * divisor)


def digit_count(numbers: Numbers) -> Numbers:
    if len(numbers) and (count := len(str(numbers.min()))) == len(str(numbers.max())):
        return np.full(len(numbers), count)
    return np.searchsorted(POWERS[1:], numbers.astype(np.uint64, copy=False), side="right") + 1


def groups(labels: Numbers) -> Iterator[tuple[int, Numbers]]:
    """Yield each distinct label with the indexes of the rows that have it."""
    if len(labels) and labels.min() == labels.max():
        yield int(labels[0]), np.arange(len(labels))
        return
    for label in pc.unique(labels).to_pylist():
        yield label, np.flatnonzero(labels == label)


def by_label(labels: Numbers, numbers: Numbers, transform: Callable[[Numbers, int], Numbers]) -> Numbers:
    """Call `transform(some, label)` on the numbers of each label, and return the results in order."""
    results = np.empty_like(numbers)
    for label, rows in groups(labels):
        if len(rows) == len(numbers):
            return transform(numbers, label)
        results[rows] = transform(numbers.take(rows), label)
    return results


def by_range(
    cuts: Sequence[int], numbers: Numbers, transform: Callable[[Numbers, int, int], Numbers]
) -> Numbers:
    """Call `transform(some, low, high)` on the numbers from each cut up to, but without, the next."""
    results = np.empty_like(numbers)
    if not len(numbers):
        return results
    least, most = int(numbers.min()), int(numbers.max())
    for low, high in pairwise(cuts):
        if low <= least and most < high:
            return transform(numbers, low, high)
        if low <= most and least < high and len(rows := np.flatnonzero((numbers >= low) & (numbers < high))):
            results[rows] = transform(numbers.take(rows), low, high)
    return results


def either(chosen: Flags, values: pa.Array, then: Transform, otherwise: Transform) -> pa.Array:
    """Apply `then` to the chosen values and `otherwise` to the rest. Neither gets an empty array."""
    if not len(values):
        return values
    if chosen.all():
        return then(values)
    if not chosen.any():
        return otherwise(values)
    first, second = then(values.filter(to_arrow(chosen))), otherwise(values.filter(to_arrow(~chosen)))
    before = np.cumsum(chosen)
    order = np.where(chosen, before - 1, len(first) + np.arange(len(chosen)) - before)
    return pa.concat_arrays([first, second]).take(to_arrow(order))


def only(chosen: Flags, values: pa.Array, then: Transform) -> pa.Array:
    """Transform the chosen values. The rest become null."""
    return either(chosen, values, then, lambda rest: pa.nulls(len(rest), pa.string()))


def amend(chosen: Flags, values: pa.Array, then: Transform) -> pa.Array:
    """Transform the chosen values. The rest stay."""
    return either(chosen, values, then, lambda rest: rest)


def by_pattern(values: pa.Array, pattern: str, then: Transform) -> pa.Array:
    """Transform the named groups of the values that match. The rest become null."""
    parts = pc.extract_regex(values, pattern)
    return only(to_flags(parts.is_valid()), parts, then)


def null_unless(valid: Flags, texts: pa.Array) -> pa.Array:
    return texts if valid.all() else pc.if_else(valid, texts, None)


def per_distinct(values: pa.Array, transform: Transform) -> pa.Array:
    encoded = values.dictionary_encode()
    return transform(encoded.dictionary).take(encoded.indices)
