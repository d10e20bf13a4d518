"""A keyed permutation of a domain's members that needs no mask, and keeps each member's length."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.arrays import Numbers, Transform, matches
from catalog_pipeline.masks.checksums import LUHN
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.domains.domain import Domain
from catalog_pipeline.masks.domains.ranks import permute_ranks
from catalog_pipeline.masks.domains.scales import point_of
from catalog_pipeline.masks.domains.shapes import permute_texts
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.model.buffers import Flags, to_flags

_MOST_STEPS = 1000
_CARD = r"^(?:[0-9][ -]?){13,19}$"


def permuted(
    domain: Domain, cipher: Cipher, admits: Callable[[pa.Array], Flags], originals: pa.Array, on_scale: bool
) -> pa.Array:
    """Permute numbers or days along their scale, or else texts by shape. A lone member gives null."""
    cards = _are_cards(originals)

    def accept(values: pa.Array, rows: Numbers) -> Flags:
        return np.asarray(admits(values) & (_are_cards(values) == cards[rows]))

    def step(values: pa.Array) -> pa.Array:
        texts = values.to_pylist()
        new = _on_scale(domain, cipher, texts) if on_scale else permute_texts(domain.automaton, cipher, texts)
        return pa.array(new, pa.string())

    return walk_texts(step(originals), np.ones(len(originals), np.bool_), step, accept)


def walk_texts(
    firsts: pa.Array, chosen: Flags, step: Transform, accept: Callable[[pa.Array, Numbers], Flags]
) -> pa.Array:
    """Step on from each chosen result until it is accepted. The others, and any that is lost, are null."""
    rows = np.flatnonzero(chosen)
    values = firsts if chosen.all() else firsts.take(rows)
    found, places, count = [firsts[:0]], np.full(len(firsts), -1), 0
    for _ in range(_MOST_STEPS):
        if values.null_count:
            rows, values = rows[to_flags(values.is_valid())], values.drop_null()
        if not len(rows):
            break
        is_done = accept(values, rows)
        found.append(values.filter(is_done))
        places[rows[is_done]] = count + np.arange(len(found[-1]))
        count += len(found[-1])
        if is_done.all():
            break
        rows, values = rows[~is_done], step(values.filter(~is_done))
    return pa.concat_arrays(found).take(pa.array(places, mask=places < 0))


def _on_scale(domain: Domain, cipher: Cipher, texts: list[str]) -> list[str | None]:
    points = [point_of(text, domain.constraints) for text in texts]
    alike = defaultdict(list)
    for row, point in enumerate(points):
        if point and point.alike[0] <= point.place <= point.alike[1] != point.alike[0]:
            alike[point.alike].append((row, point))
    results: list[str | None] = [None] * len(texts)
    for (low, high), members in alike.items():
        ranks = np.array([point.place - low for _, point in members], object)
        new = permute_ranks(cipher, ranks, high - low + 1)
        for (row, point), rank in zip(members, new, strict=True):
            results[row] = point.spell(low + rank)
    return results


def _are_cards(values: pa.Array) -> Flags:
    """Flag the card numbers that pass their check, as their masks must."""
    found = matches(values, _CARD).copy()
    if found.any():
        found[found] = LUHN.passes(Layout(values.filter(found)).symbols.cast(pa.uint64()).to_numpy())
    return found
