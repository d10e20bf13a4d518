"""Keeps a one-to-one mask one-to-one within a domain.

The members fall into three parts, which never map into each other. Which part a member is in depends on
its length, the constraints and the key, and never on other data.

- A length that has few members has a table: the masks that fit stay, and the rest are matched up.
- Where a fair share of a sample's masks fit, the mask is repeated until it fits (cycle walking).
- Any other length is permuted without the mask.
"""

from collections import defaultdict
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, Transform, either, groups, matches, only, per_distinct
from catalog_pipeline.masks.blanks import is_null_word
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.domains import scales
from catalog_pipeline.masks.domains.domain import TINY, Domain
from catalog_pipeline.masks.domains.permutations import permuted, walk_texts
from catalog_pipeline.masks.domains.rolls import roll, seeds_of
from catalog_pipeline.masks.domains.substitutes import made_up
from catalog_pipeline.model.buffers import Flags, to_flags

_FAIR_SHARE = 1 / 32
_SMALL_SAMPLE, _SAMPLE, _SAMPLE_CHARACTERS = 16, 400, 16_000
_LONGEST_PARTNER = 128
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

        results = walk_texts(masks, self._walks(originals, mask), mask, accept)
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
        found = self._domain.admits(values) & ~is_null_word(values)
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

    def _seeds(self, length: int, count: int) -> list[bytes]:
        numbers = range(min(count, _SAMPLE_CHARACTERS // length + 1))
        return seeds_of(self._cipher, pa.array([f"{length}/{number}" for number in numbers]))

    def _sample(self, length: int, count: int) -> list[str]:
        seeds, texts = self._seeds(length, count), []
        if self._domain.has_scale:
            for numbers in scales.integers(self._domain.constraints, length):
                texts += [str(numbers[roll(seed, scales.size(numbers))]) for seed in seeds]
        if self._domain.patterns or not self._domain.has_scale:
            language = self._domain.language
            texts += [language.write("", length, seed) for seed in seeds if language.size(length)]
        return self._domain.among([*dict.fromkeys(texts)])

    def _permuted(self, originals: pa.Array) -> pa.Array:
        permute = partial(permuted, self._domain, self._cipher, self._admits)
        lengths = pc.utf8_length(originals)
        on_scale = [length for length in lengths.unique().to_pylist() if self._is_on_scale(length)]
        chosen = np.isin(lengths.to_numpy(), on_scale)
        return either(chosen, originals, partial(permute, on_scale=True), partial(permute, on_scale=False))

    def _is_on_scale(self, length: int) -> bool:
        """Return whether the range is a better guide to the members of a length than the patterns."""
        domain = self._domain
        if not domain.has_scale or not domain.patterns or domain.is_dated:
            return domain.has_scale
        seeds = self._seeds(length, _SAMPLE) if domain.language.size(length) else []
        found = domain.among([domain.language.write("", length, seed) for seed in seeds])
        return len(found) <= _FAIR_SHARE * len(seeds)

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
