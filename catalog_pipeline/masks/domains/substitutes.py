"""Finds a member of a domain for each mask that is none, where masks need not be one-to-one."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import amend
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.masks.domains.domain import TINY, Domain
from catalog_pipeline.masks.domains.formats import FORMATS
from catalog_pipeline.masks.domains.rolls import NO_SEED, roll, seeds_of
from catalog_pipeline.masks.domains.scales import point_of
from catalog_pipeline.masks.key import MaskKey
from catalog_pipeline.model.buffers import Flags, lengths_of, to_flags
from catalog_pipeline.model.fields import FieldType

_REDRAWS = 24
_TURNS, _TRIES = 8, 8  # each turn strays further from the mask and the original's length
_PLACEHOLDER_TRIES = 1000

# Takes originals and their masks, and proposes a member for each, or null.
Attempt = Callable[[pa.Array, pa.Array], pa.Array]


def substitutes(
    domain: Domain, originals: pa.Array, masks: pa.Array, mask: Mask, context: Context
) -> pa.Array:
    """Round masks or draw them again until they fit, and at last make a value up."""
    if domain.few:
        seeds = seeds_of(context.cipher("constraints/few"), originals)
        return pa.array([domain.few[roll(seed, len(domain.few))] for seed in seeds], pa.string())
    attempts: list[Attempt] = []
    if domain.constraints.enum is None:
        attempts.append(lambda _, masks: _rounded(domain, masks))
        attempts += [partial(_redrawn, domain, mask, context, number) for number in range(_REDRAWS)]
    return _first(domain, originals, masks, attempts, context)


def made_up(domain: Domain, originals: pa.Array, masks: pa.Array, context: Context) -> pa.Array:
    """Return a keyed member for each original, other than itself. If none is found, its mask stays."""
    return _first(domain, originals, masks, [], context)


@lru_cache(maxsize=1024)
def fitted_placeholder(domain: Domain, plain: str) -> str | None:
    """Return the member that comes nearest to a placeholder, and is no longer if any is."""
    constraints = domain.constraints
    if constraints.enum is not None:
        choices = [plain, *domain.listed[:1], *sorted(constraints.enum, key=len)]
    else:
        blanks = FORMATS[constraints.format].blanks if constraints.format in FORMATS else ()
        ends = [end.text for end in (constraints.minimum, constraints.maximum) if end]
        points = [point_of(plain, constraints, decimals) for decimals in range(8) if domain.has_scale]
        near = [point.spell(place) for point in points if point for place in point.nearest(16)]
        choices = [plain, *near, *blanks, *ends]
        choices += [_written(domain, plain, length, NO_SEED) for length in _lengths(domain, plain)]
    values = pa.array(choices, pa.string())
    if (fits := suits(domain, values)).any():
        return choices[int(fits.argmax())]
    seeds = (number.to_bytes(2) for number in range(_PLACEHOLDER_TRIES))
    others = [_made_up(domain, plain, plain, seed, seed[1] % (_TURNS * _TRIES)) for seed in seeds]
    return min([*domain.listed[:1], *domain.among([*filter(None, others)])], key=len, default=None)


def _first(
    domain: Domain, originals: pa.Array, masks: pa.Array, attempts: list[Attempt], context: Context
) -> pa.Array:
    """Return the first good proposal for each original. One no longer than it or its mask wins."""
    coded = originals.dictionary_encode()
    distinct, places = coded.dictionary, coded.indices.to_numpy()
    masks = masks.take(np.unique(places, return_index=True)[1])
    results, spares = np.full(len(distinct), None), np.full(len(distinct), None)
    rows, is_enum = np.arange(len(distinct)), domain.constraints.enum is not None
    draws: list[Attempt] = [partial(_drawn, domain, context, number) for number in range(_TURNS * _TRIES)]
    for attempt in attempts + draws:
        old, plain = distinct.take(rows), masks.take(rows)
        new = pc.coalesce(attempt(old, plain), old)
        good = to_flags(pc.not_equal(new, old)) & suits(domain, new) & has_content(new)
        is_done = good & (is_enum | _is_no_longer(new, old) | _is_no_longer(new, plain))
        is_spare = good & ~is_done & np.equal(spares[rows], np.array(None))
        results[rows[is_done]] = new.filter(is_done).to_pylist()
        spares[rows[is_spare]] = new.filter(is_spare).to_pylist()
        if not len(rows := rows[~is_done]):
            break
    return pc.coalesce(pa.array(results, pa.string()), pa.array(spares, pa.string()), masks).take(places)


def _is_no_longer(new: pa.Array, old: pa.Array) -> Flags:
    fewer = to_flags(pc.less_equal(pc.utf8_length(new), pc.utf8_length(old)))
    return fewer & (lengths_of(new) <= lengths_of(old))


def suits(domain: Domain, values: pa.Array) -> Flags:
    """Flag the members, but for multiples of a fraction that validators reject by dividing floats."""
    found = domain.admits(values)
    if (step := float(domain.constraints.multiple_of or 1)) % 1 and found.any():
        quotients = np.array([float(text) for text in values.filter(found).to_pylist()]) / step
        found[found] = quotients == np.trunc(quotients)
    return found


def _redrawn(
    domain: Domain, mask: Mask, context: Context, number: int, originals: pa.Array, _: pa.Array
) -> pa.Array:
    return _rounded(domain, mask(originals, replace(context, key=_other_key(context.key, number))))


@lru_cache(maxsize=4 * _REDRAWS)
def _other_key(key: MaskKey, number: int) -> MaskKey:
    return MaskKey(key.derive(f"redraw/{number}").hex())


def _rounded(domain: Domain, masks: pa.Array) -> pa.Array:
    """Round numbers to a step, but not into the range: its ends would pile up."""

    def each(texts: pa.Array) -> pa.Array:
        points = ((text, point_of(text, domain.constraints)) for text in texts.to_pylist())
        return pa.array([point.spell(point.place) if point else text for text, point in points], pa.string())

    return amend(~domain.admits(masks), masks, each) if domain.has_scale and not domain.is_dated else masks


def _drawn(domain: Domain, context: Context, number: int, originals: pa.Array, masks: pa.Array) -> pa.Array:
    seeds = seeds_of(context.cipher("constraints/draw"), originals)
    rows = zip(originals.to_pylist(), masks.to_pylist(), seeds, strict=True)
    texts = [_made_up(domain, old, new, seed + bytes([number]), number) for old, new, seed in rows]
    return pa.array(texts, pa.string())


def _made_up(domain: Domain, original: str, mask: str, seed: bytes, number: int) -> str | None:
    turn, step = divmod(number, _TRIES)
    if domain.constraints.enum is not None or (turn == _TURNS - 1 and domain.listed):
        choices = _short_members(domain, len(original), len(original.encode()))
        return choices[roll(seed, len(choices))] if choices else None
    if domain.has_scale and not (domain.patterns and step % 2):
        decimals = 0 if domain.kind == FieldType.INTEGER else max(turn - 3, 0)
        if point := point_of(original, domain.constraints, decimals):
            low, high = point.around(turn)
            return point.spell(low + roll(seed, high - low + 1)) if low <= high else None
    lengths = _lengths(domain, mask)
    lengths[1:1] = domain.language.lengths_near(len(original))[:1]
    return _written(domain, mask if step < 2 else "", lengths[turn % len(lengths)], seed) if lengths else None


@lru_cache(maxsize=1024)
def _short_members(domain: Domain, characters: int, size: int) -> list[str]:
    """Return the listed members that are no longer, and enough of the shortest to hide one among."""
    fitting = (text for text in domain.listed[TINY + 1 :] if len(text) <= characters)
    return [*domain.listed[: TINY + 1], *(text for text in fitting if len(text.encode()) <= size)]


def _lengths(domain: Domain, model: str) -> list[int]:
    return [*domain.language.lengths_near(max(len(model), domain.constraints.min_bytes or 0))]


def _written(domain: Domain, model: str, length: int, seed: bytes) -> str:
    """Write a text after a model, which is repeated as far as needed."""
    # Repeating a code would only repeat its digits.
    if any(map(str.isalpha, model)):
        model = " ".join([model] * (length // len(model) + 1))
    # A space at the end would be trimmed.
    return domain.language.write(re.sub(r"(.)\s$", r"\1\1", model[:length]), length, seed)
