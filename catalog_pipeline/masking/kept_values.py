"""Masks the personal values inside a kept field in place, so that the words around them stay."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masking.policy import Policy
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masking.value_mask import ValueMask
from catalog_pipeline.masks import Masker
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.findings import Finding, Mechanism, findings_in
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_search import KnownSearch
from catalog_pipeline.people.known_values import Origin
from catalog_pipeline.people.scope import Scope


@dataclass
class KeptValues:
    """The masker of one file's kept fields. `search` is None while the source has not been surveyed."""

    dataset: Dataset
    policy: Policy
    masker: Masker
    scope: Scope
    search: KnownSearch | None
    masks: Mapping[Origin, ValueMask]
    # The columns that an earlier pass found to hold real card numbers, or not. Without it each chunk guesses.
    mask_cards: Mapping[FieldPath, bool] = field(default_factory=dict)

    def mask(self, chunk: Chunk, path: FieldPath, values: pa.Array, tally: Tally) -> pa.Array | None:
        """Return a column's replacements, with null where a cell stays, or None if all do."""
        column = KeptColumn(values, self.dataset.fields.get(path), self.scope)
        if self.search is None and column.searchable is not None:
            tally.needs_survey = True
            return None
        strays = find_strays(column.texts, cards=False)
        tally.cards, tally.card_lookalikes = strays.cards, strays.card_lookalikes
        if strays.cards:
            mask_cards = self.mask_cards.get(path, tally.cards_are_real)
            tally.cards_masked = {mask_cards}
            strays = find_strays(column.texts) if mask_cards else strays
        people = self.search.people(chunk, path, column) if self.search else {}
        found = findings_in(column, strays.found, people, self._is_masked)
        _count(found, column, tally)
        texts = column.texts.take(to_arrow(np.array(list(found), np.int64))).to_pylist()
        return column.rebuilt(dict(zip(found, self._replaced(texts, list(found.values())), strict=True)))

    def _is_masked(self, origin: Origin) -> bool:
        return bool(origin.path) or self.policy.masks_strays(origin.kind)

    def _replaced(self, texts: list[str], findings: list[list[Finding]]) -> list[str]:
        originals: dict[Origin, dict[str, None]] = defaultdict(dict)
        for text, own in zip(texts, findings, strict=True):
            for start, end, origin, _ in own:
                originals[origin][text[start:end]] = None
        masks = {
            origin: dict(zip(values, self._mask_of(origin).apply(self.masker, list(values)), strict=True))
            for origin, values in originals.items()
        }
        results = []
        for text, own in zip(texts, findings, strict=True):
            pieces, done = [], 0
            for start, end, origin, _ in own:
                pieces += [text[done:start], _fitted(masks[origin][text[start:end]], text, start, end)]
                done = end
            results.append("".join(pieces) + text[done:])
        return results

    def _mask_of(self, origin: Origin) -> ValueMask:
        own = self.dataset.fields.get(origin.path) if origin.dataset == self.dataset.key else None
        return self.masks.get(origin) or ValueMask.of(origin, own, self.policy)


def _fitted(mask: str, text: str, start: int, end: int) -> str:
    """Return a mask without spaces if it goes into a link or path that has none."""
    if " " not in mask or " " in text or not ("/" in text[:start] or "=" in text[:start]):
        return mask
    return mask.replace(" ", next((mark for mark in "-_+" if mark in text[start:end]), "_"))


def _count(found: Mapping[int, list[Finding]], column: KeptColumn, tally: Tally) -> None:
    """Count the cells in which each mechanism found something."""
    cells = defaultdict(set)
    for row, own in found.items():
        for each in own:
            cells[each.mechanism].add(column.cells[row])
            (tally.stray_kinds if each.mechanism is Mechanism.STRAY else tally.known_kinds).add(
                each.origin.kind
            )
    tally.known, tally.strays, tally.strangers = (len(cells[mechanism]) for mechanism in Mechanism)
    tally.encoded = len({column.cells[row] for row in found if row >= column.cell_count})
    tally.stray_kinds.discard("")
    tally.known_kinds.discard("")
