"""Keeps a one-to-one mask one-to-one within a domain.

The members fall into three parts, which never map into each other. Which part a member is in depends on
its length, the constraints and the key, and never on other data.

- A length that has few members has a table: the masks that fit stay, and the rest are matched up.
- Where a fair share of a sample's masks fit, the mask is repeated until it fits (cycle walking).
- Any other length is permuted without the mask.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, Transform, groups, matches, only, per_distinct
from catalog_pipeline.masks.checksums import LUHN
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.domains import scales
from catalog_pipeline.masks.domains.domain import TINY, Domain
from catalog_pipeline.masks.domains.ranks import permute_ranks
from catalog_pipeline.masks.domains.rolls import roll, seeds_of
from catalog_pipeline.masks.domains.shapes import permute_texts
from catalog_pipeline.masks.domains.substitutes import made_up
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.model.buffers import Flags, to_flags

_FAIR_SHARE = 1 / 32
_MOST_STEPS = 1000
_SMALL_SAMPLE, _SAMPLE, _SAMPLE_CHARACTERS = 16, 400, 16_000
_LONGEST_PARTNER = 128
_CARD = r"^(?:[0-9][ -]?){13,19}$"
# The mask of so long a value can come back to it by chance, which tells nothing.
_LONG = r"[^0\W](?:\W*\w){6}"


class Bijection:
    """What has been learned of one mask in one domain. Each call must be given that mask."""

    def __init__(self, domain: Domain, context: Context) -> None:
        self._domain, self._context = domain, context
        self._cipher = context.cipher("constraints/permutation")
        self._is_walked: dict[int, bool] = {}
        self._listed = pa.array([], pa.string())
        self._table: tuple[pa.Array, pa.Array] | None = None

    def apply(self, originals: pa.Array, masks: pa.Array, mask: Transform) -> pa.Array:
        if self._table is None:
            self._table = self._make_table(mask)
        sources, targets = self._table
        if not len(sources):
            return self._unlisted(originals, masks, mask)
        results = targets.take(pc.index_in(originals, sources))
        if not results.null_count:
            return results
        rest = results.is_null()
        return pc.replace_with_mask(
            results, rest, self._unlisted(originals.filter(rest), masks.filter(rest), mask)
        )

    def _unlisted(self, originals: pa.Array, masks: pa.Array, mask: Transform) -> pa.Array:
        def accept(values: pa.Array, _: Numbers) -> Flags:
            found = self._admits(values)
            found[found] = self._walks(values.filter(found), mask)
            return found

        results = _walk(masks, self._walks(originals, mask), mask, accept)
        if (is_back := to_flags(pc.equal(results, originals).fill_null(False))).any():
            is_back &= to_flags(pc.not_equal(masks, originals)) & ~matches(originals, _LONG)
            results = pc.if_else(is_back, None, results)
        # A walk that finds no way is so rare that a second way to its result is left to chance.
        if results.null_count:
            permuted = partial(per_distinct, transform=self._permuted)
            results = pc.coalesce(results, only(to_flags(results.is_null()), originals, permuted))
        if results.null_count:
            rest = results.is_null()
            others = made_up(self._domain, originals.filter(rest), masks.filter(rest), self._context)
            results = pc.replace_with_mask(results, rest, others)
        return results

    def _admits(self, values: pa.Array) -> Flags:
        found = self._domain.admits(values)
        return found & ~to_flags(pc.is_in(values, self._listed)) if len(self._listed) else found

    def _walks(self, values: pa.Array, mask: Transform) -> Flags:
        """Flag the values whose length is one that is walked."""
        found = np.empty(len(values), np.bool_)
        for length, rows in groups(pc.utf8_length(values).to_numpy()):
            if length not in self._is_walked:
                self._is_walked[length] = self._has_fair_share(length, mask)
            found[rows] = self._is_walked[length]
        return found

    def _has_fair_share(self, length: int, mask: Transform) -> bool:
        if self._domain.is_dated:
            return self._domain.constraints.minimum is None  # dates only ever move back
        for count, share in ((_SMALL_SAMPLE, 1 / 2), (_SAMPLE, _FAIR_SHARE)):
            sample = pa.array(self._sample(length, count), pa.string())
            if len(sample) and self._domain.admits(mask(sample)).mean() >= share:
                return True
        return not len(sample)

    def _sample(self, length: int, count: int) -> list[str]:
        count = min(count, _SAMPLE_CHARACTERS // length + 1)
        seeds = seeds_of(self._cipher, pa.array([f"{length}/{number}" for number in range(count)]))
        texts = []
        if self._domain.has_scale:
            for numbers in scales.integers(self._domain.constraints, length):
                texts += [str(numbers[roll(seed, scales.size(numbers))]) for seed in seeds]
        if self._domain.patterns or not self._domain.has_scale:
            language = self._domain.language
            texts += [language.write("", length, seed) for seed in seeds if language.size(length)]
        return self._domain.among([*dict.fromkeys(texts)])

    def _permuted(self, originals: pa.Array) -> pa.Array:
        cards = _are_cards(originals)

        def accept(values: pa.Array, rows: Numbers) -> Flags:
            return self._admits(values) & (_are_cards(values) == cards[rows])

        def step(values: pa.Array) -> pa.Array:
            if self._domain.has_scale:
                return pa.array(self._on_scale(values.to_pylist()), pa.string())
            return pa.array(
                permute_texts(self._domain.automaton, self._cipher, values.to_pylist()), pa.string()
            )

        return _walk(step(originals), np.ones(len(originals), np.bool_), step, accept)

    def _on_scale(self, texts: list[str]) -> list[str | None]:
        points = [scales.point_of(text, self._domain.constraints) for text in texts]
        alike = defaultdict(list)
        for row, point in enumerate(points):
            if point and point.alike[0] <= point.place <= point.alike[1] != point.alike[0]:
                alike[point.alike].append((row, point))
        results: list[str | None] = [None] * len(texts)
        for (low, high), members in alike.items():
            ranks = np.array([point.place - low for _, point in members], object)
            new = permute_ranks(self._cipher, ranks, high - low + 1)
            for (row, point), rank in zip(members, new, strict=True):
                results[row] = point.spell(low + rank)
        return results

    def _make_table(self, mask: Transform) -> tuple[pa.Array, pa.Array]:
        domain, table = self._domain, {}
        if domain.few:
            table = dict(zip(domain.few, self._shuffled(domain.few, "target"), strict=True))
            return pa.array(table, pa.string()), pa.array(table.values(), pa.string())
        by_size = defaultdict(list)
        for text in domain.listed:
            by_size[len(text), len(text.encode())].append(text)
        for members in by_size.values():
            masks = mask(pa.array(members, pa.string()))
            if domain.constraints.enum is not None or not domain.admits(masks).all():
                table |= self._matched(members, masks.to_pylist())
        self._listed = pa.array([*table], pa.string())
        # A member that is left with itself trades with one of the nearest length that has enough.
        partners = lru_cache(partial(self._partners, by_size))
        for text in [source for source, target in table.items() if source == target]:
            choices = [other for other in partners(len(text)) if other != text]
            if table[text] == text and choices:
                partner = choices[roll(seeds_of(self._cipher, pa.array([text]))[0], len(choices))]
                if partner not in table:
                    alone = pa.array([partner], pa.string())
                    table[partner] = self._unlisted(alone, mask(alone), mask)[0].as_py()
                table[text], table[partner] = table[partner], text
        return pa.array([*table], pa.string()), pa.array(table.values(), pa.string())

    def _matched(self, members: list[str], masks: list[str]) -> dict[str, str]:
        if len(members) <= TINY:
            return {text: text for text in members}
        free, table = dict.fromkeys(members, True), {}
        for text, new in zip(members, masks, strict=True):
            if free.pop(new, False):
                table[text] = new
        left = self._shuffled([text for text in members if text not in table], "source")
        return table | dict(zip(left, self._shuffled([*free], "target"), strict=True))

    def _shuffled(self, texts: list[str], role: str) -> list[str]:
        seeds = seeds_of(self._context.cipher(f"constraints/{role}"), pa.array(texts, pa.string()))
        return [text for _, text in sorted(zip(seeds, texts, strict=True))]

    def _partners(self, by_size: dict[tuple[int, int], list[str]], length: int) -> list[str]:
        domain, lengths = self._domain, (*range(length, 0, -1), *range(length + 1, _LONGEST_PARTNER))
        sampled = [n for n in lengths if domain.constraints.enum is None and domain.size(n) > TINY][:4]
        for other in lengths:
            members = by_size.get((other, other)) or (
                self._sample(other, _SAMPLE) if other in sampled else []
            )
            if len(members) > TINY:
                return members
        return domain.listed


def _walk(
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


def _are_cards(values: pa.Array) -> Flags:
    found = matches(values, _CARD).copy()
    if found.any():
        found[found] = LUHN.passes(Layout(values.filter(found)).symbols.cast(pa.uint64()).to_numpy())
    return found
