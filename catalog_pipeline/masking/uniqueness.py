"""Checks that a column that was unique is unique in its copy, and mends it where it is not.

Of the values that share a mask, one keeps it, so that other files still find it. In another pass, the others
are masked under other keys. If that is not enough, they get the one-to-one mask of a key, and at last all do.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masking.hash_pairs import HashPairs, Pairs
from catalog_pipeline.masking.kept_values import KeptValues
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.redraws import AS_KEY, MOST_REDRAWN, Redraws, redrawn, remask
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.keys import is_lossy, is_permutation
from catalog_pipeline.masks.rules import SHIFT
from catalog_pipeline.masks.settings import ONE_TO_ONE, UNIQUE_NAME
from catalog_pipeline.model.buffers import bytes_of, to_arrow
from catalog_pipeline.model.constraints import CONSTRAINTS
from catalog_pipeline.model.derivations import Derivation
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import CATEGORIES, SCHEMA, Field, FieldType
from catalog_pipeline.model.lazy_patterns import lazy_pattern
from catalog_pipeline.model.paths import DOCUMENT, FieldPath, parse_path, show_path
from catalog_pipeline.stats.hashes import hash_values

_TOKENS = ("PASSWORD", "SECRET", "PIN", "FREE_TEXT")  # they are often unique, though their masks are lossy
_LOSSY_METHODS = ("redact", "constant", "partial", "generalise", "custom")
_NAMED_AS_KEY = lazy_pattern(
    r"(?i)slug|login|handle|alias|nick|user|account|profile|path|link|page|ur[il]|(?:id|key|code|ref|tag)$"
)
_TEXTS = (FieldType.STRING, FieldType.MIXED)
_KEYED = (*_TEXTS, FieldType.INTEGER, FieldType.FLOAT, FieldType.DECIMAL, FieldType.BYTES)


class Uniqueness:
    """The check of one file, through all its passes. Helper processes report through the tallies."""

    def __init__(self) -> None:
        self._redraws: dict[FieldPath, Redraws] = defaultdict(Redraws)
        self._always_hashed: set[FieldPath] = set()  # all but those that have shown only plain emails
        self.start_pass()

    def start_pass(self) -> None:
        self._pairs = HashPairs()
        self._exempt: set[FieldPath] = set()
        self._unhashed: set[FieldPath] = set()  # fields of which some chunks were not hashed
        self._hashed: set[FieldPath] = set()
        self._names: set[FieldPath] = set()  # they may repeat, where their key has other columns too

    def watch(
        self,
        kept: KeptValues,
        chunk: Chunk,
        path: FieldPath,
        values: pa.Array,
        masked: pa.Array | None,
        tally: Tally,
    ) -> pa.Array | None:
        """Return a column's masks with those that were redrawn, and note their hashes in its tally."""
        node = kept.dataset.fields.get(path)
        if node is None or not _must_stay_unique(kept, node):
            return masked
        if node.get(UNIQUE_NAME) and masked is not None:
            return self._watch_name(kept, chunk, node, values, masked, tally)
        is_kept = kept.policy.treatment(node).action == Action.CHECK
        if is_kept and masked is not None and node.get(ONE_TO_ONE):
            masked = remask(kept, chunk, node, values, AS_KEY)
        if path in self._redraws and masked is not None:
            masked = self._redrawn(kept, chunk, node, values, masked, tally)
        if path in self._exempt or (is_kept and _may_repeat(kept, node, tally)):
            tally.may_repeat = True
        elif path in self._always_hashed or not _are_plain_emails(kept, node, values):
            self._always_hashed.add(path)
            tally.pairs = _pairs_of(values, masked)
            tally.may_repeat = _clashes(tally.pairs) is None
        else:
            tally.is_unhashed = True
        if tally.may_repeat:
            self._exempt.add(path)
            tally.pairs = None
        return masked

    def add(self, tallies: Mapping[FieldPath, Tally]) -> None:
        """Take in the tallies of one chunk."""
        for path, tally in tallies.items():
            if tally.may_repeat:
                self._exempt.add(path)
                self._pairs.drop(path)
            elif tally.is_unhashed:
                self._unhashed.add(path)
            elif tally.pairs is not None and path not in self._exempt:
                self._hashed.add(path)
                self._names.update([path] if tally.is_name else [])
                self._pairs.add(path, tally.pairs)

    def holds(self) -> bool:
        """Return whether the pass kept all unique, or else prepare another. Raise InputError if none can."""
        holds = True
        for path in sorted(self._hashed - self._exempt):
            clashes = self._all_clashes(path)
            if clashes is not None and path in self._unhashed:
                self._always_hashed.add(path)
                holds = False
            elif clashes is not None and clashes.size:
                if self._redraws[path].is_total:
                    raise InputError(
                        f"{show_path(path)} is unique, but its mask and its constraints leave too few values "
                        "to keep it so: give it another mask, or `redact` if it need not stay unique"
                    )
                self._redraws[path].part(clashes)
                holds = False
        return holds

    def _all_clashes(self, path: FieldPath) -> Pairs | None:
        found = np.zeros((2, 0), np.uint64)
        for pairs in self._pairs.blocks(path):
            if (clashes := _clashes(np.unique(pairs, axis=1) if path in self._names else pairs)) is None:
                return None
            found = np.hstack([found, clashes]) if found.shape[1] <= MOST_REDRAWN else found
        return found

    def _redrawn(
        self, kept: KeptValues, chunk: Chunk, node: Field, values: pa.Array, masked: pa.Array, tally: Tally
    ) -> pa.Array:
        ways = self._redraws[node.path].ways_of(hash_values(values.fill_null("")))
        if node.classification != "FREE_TEXT" and kept.policy.treatment(node).action == Action.MASK:
            tally.unfit += int(np.count_nonzero(ways))  # they may no longer join
        return redrawn(kept, chunk, node, values, masked, ways)

    def _watch_name(
        self, kept: KeptValues, chunk: Chunk, node: Field, values: pa.Array, masked: pa.Array, tally: Tally
    ) -> pa.Array:
        """Watch one part of a unique name. The first part's field stands for all."""
        from catalog_pipeline.masking.unique_names import UniqueNames

        fields = (kept.dataset.fields.get(parse_path(path)) for path in node.get(UNIQUE_NAME))
        parts = [part for part in fields if part and _must_stay_unique(kept, part)]
        names = UniqueNames(kept, chunk, node, parts, self._redraws[parts[0].path])
        masked = redrawn(kept, chunk, node, values, masked, names.ways)
        tally.unfit += int(np.count_nonzero(names.ways))
        if node is parts[0]:
            tally.pairs, tally.is_name = names.pairs(masked), True
        return masked


def _must_stay_unique(kept: KeptValues, node: Field) -> bool:
    """Return whether a field's masks could meet, and must not if its values do not."""
    treatment = kept.policy.treatment(node)
    if node.path[0] == DOCUMENT or treatment.action not in (Action.CHECK, Action.MASK):
        return False
    is_declared = bool(node.get(ONE_TO_ONE) or node.get(UNIQUE_NAME))
    if Derivation.of(node) and not is_declared:
        return False
    if treatment.rule.method == SHIFT:  # the offsets are bent to keep keys apart, where they can be
        return node.origin("key") == SCHEMA
    if treatment.action == Action.CHECK:
        return kept.search is not None and (node.type in _TEXTS or node.type == FieldType.INTEGER)
    name = treatment.rule.classification_of(node)
    if name is None:
        return treatment.rule.method == "hash" and (node.type in _KEYED or is_declared)
    if is_permutation(name, node):
        return False
    if is_declared or (node.get("key") and name not in CATEGORIES):
        return True
    is_blob = node.type == FieldType.BYTES and not name
    return node.type in _KEYED and not is_blob and (name in _TOKENS or not is_lossy(name))


def _may_repeat(kept: KeptValues, node: Field, tally: Tally) -> bool:
    """Return whether a kept column got masks that are lossy by choice, or by nature while it is no key."""
    kinds = tally.known_kinds | tally.stray_kinds
    rules = [*kept.policy.rules.items(), *((origin.kind, mask.rule) for origin, mask in kept.masks.items())]
    if any(kind in kinds and rule.method in _LOSSY_METHODS for kind, rule in rules):
        return True
    is_key = node.get(ONE_TO_ONE) or node.get("key") or _NAMED_AS_KEY.search(node.path[-1])
    return not is_key and (bool(tally.dates) or any(map(is_lossy, kinds - {*_TOKENS})))


def _are_plain_emails(kept: KeptValues, node: Field, values: pa.Array) -> bool:
    """Return whether these are addresses in lower-case ASCII, whose keyed codes keep them apart."""
    treatment = kept.policy.treatment(node)
    if treatment.action != Action.MASK or treatment.rule.classification_of(node) != "EMAIL":
        return False
    data = bytes_of(values)
    is_visible = data.view(np.int8).min(initial=127) > ord(" ")
    return bool(
        is_visible and (data - np.uint8(ord("A"))).min(initial=255) >= 26 and not node.get(CONSTRAINTS)
    )


def _pairs_of(values: pa.Array, masked: pa.Array | None) -> Pairs:
    """Hash the values that are not blank, and what the copy has in their place."""
    if not (is_filled := has_content(values)).all():
        chosen = to_arrow(is_filled)
        values, masked = values.filter(chosen), None if masked is None else masked.filter(chosen)
    originals = hash_values(values)
    return np.stack([originals if masked is None else hash_values(pc.coalesce(masked, values)), originals])


def _clashes(pairs: Pairs) -> Pairs | None:
    """Return the pairs that share a mask, or None if an original is there twice."""
    masks = np.sort(pairs[0])
    shared = masks[1:][masks[1:] == masks[:-1]]
    if not len(shared):
        return pairs[:, :0]
    found = pairs[:, shared.take(shared.searchsorted(pairs[0]), mode="clip") == pairs[0]]
    both = np.sort(found[0] * np.uint64(2) + found[1])
    return None if (both[1:] == both[:-1]).any() else found
