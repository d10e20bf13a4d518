"""Masks the personal values inside a kept field in place, so that the words around them stay."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect import Span
from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masking.policy import Policy
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masking.titles import titles_before
from catalog_pipeline.masking.value_mask import ValueMask
from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.spans import replace_spans
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import SCRUBBED, Field, Wording
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.span_table import SpanTable
from catalog_pipeline.people.findings import Finding, Mechanism, findings_in
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_search import KnownSearch
from catalog_pipeline.people.known_values import Origin
from catalog_pipeline.people.personal_values import NAMES
from catalog_pipeline.people.scope import Scope

if TYPE_CHECKING:
    from catalog_pipeline.masking.dates.shift_pass import ShiftPass

_Shift = Callable[[Numbers, list[str]], list[str | None]]  # from rows and stretches of them to moved dates

_DROPPED = -1  # the group of the spans that are left out
_CODES = ("CODE", "NUMBER", "URL")  # which scrubbing tells apart, though they are no classifications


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
    dates: "ShiftPass | None" = None

    def mask(self, chunk: Chunk, path: FieldPath, values: pa.Array, tally: Tally) -> pa.Array | None:
        """Return a column's replacements, with null where a cell stays, or None if all do."""
        node = self.dataset.fields.get(path)
        column = KeptColumn(values, node, self.scope)
        if self.search is None and column.searchable is not None:
            tally.needs_survey = True
            return None
        found = self.find(chunk, path, column, tally)
        _count(found, column, tally)
        shift = None
        if self.dates and node:
            dated = self.dates.with_dates(chunk, node, column.texts, column.cells, found)
            tally.dates += len({column.cells[row] for row in dated})
            found |= dated
            shift = partial(self.dates.parts, chunk, node, column.cells[list(found)])
        if not found:
            return column.rebuilt({})
        texts = column.texts.take(to_arrow(np.array(list(found), np.int64))).to_pylist()
        new = self._replaced(texts, list(found.values()), node, shift)
        return column.rebuilt(dict(zip(found, new, strict=True)))

    def find(
        self, chunk: Chunk, path: FieldPath, column: KeptColumn, tally: Tally
    ) -> dict[int, list[Finding]]:
        """Return the personal values in each of a column's texts. The tally gets its card numbers."""
        node = self.dataset.fields.get(path)
        wording = node.get(SCRUBBED) if node else None
        strays = find_strays(column.texts, cards=False)
        tally.cards, tally.card_lookalikes = strays.cards, strays.card_lookalikes
        if strays.cards:
            mask_cards = self.mask_cards.get(path, tally.cards_are_real)
            tally.cards_masked = {mask_cards}
            strays = find_strays(column.texts) if mask_cards else strays
        people = self.search.people(chunk, path, column) if self.search else {}
        scrubbed = self._scrubbed(column, Wording(wording)) if wording else None
        return findings_in(column, strays.found, people, self._is_masked, scrubbed)

    def _scrubbed(self, column: KeptColumn, wording: Wording) -> dict[int, list[Span]]:
        """Return, by row, what cannot be vouched for. A decoded value is shown behind its label."""
        texts = column.texts.to_pylist()
        labels = column.labels.to_pylist() if column.labels else [None] * len(texts)
        heads = [f'{label}="' if label else "" for label in labels]
        shown = [f'{head}{text}"' if head else text or "" for head, text in zip(heads, texts, strict=True)]
        found = defaultdict(list)
        columns = (each.tolist() for each in self.masker.scrub_spans(shown, wording))
        for row, start, end, kind in zip(*columns, strict=True):
            start, end = max(start - len(heads[row]), 0), min(end - len(heads[row]), len(texts[row] or ""))
            if start < end:
                found[row].append(Span(start, end, "PERSON_ID" if kind in _CODES else kind))
        return found

    def _is_masked(self, origin: Origin) -> bool:
        return bool(origin.path) or self.policy.masks_strays(origin.kind)

    def _replaced(
        self, texts: list[str], findings: list[list[Finding]], node: Field | None, shift: _Shift | None
    ) -> list[str]:
        # The spans that have one origin, and one mark for a space, are masked together.
        groups: dict[tuple[Origin, str], int] = {}
        is_line = bool(node and node.get(SCRUBBED))
        space_in = _space_in_line if is_line else _space_in
        spans = [
            (row, start, end, groups.setdefault((origin, space_in(text, start, end)), len(groups)))
            for row, (text, own) in enumerate(zip(texts, findings, strict=True))
            for start, end, origin, _ in own
        ]
        spans += [
            (row, start, end, _DROPPED)
            for row, own in enumerate(findings)
            for start, end in _titles(texts[row], own)
        ]
        by_number = list(groups)

        def replace(group: int, values: list[str]) -> list[str]:
            if group == _DROPPED:
                return [""] * len(values)
            origin, space = by_number[group]
            return [mask.replace(" ", space) for mask in self._mask_of(origin).apply(self.masker, values)]

        def shifted(group: int, rows: Numbers, values: list[str]) -> Sequence[str | None]:
            origin = by_number[group][0]
            is_date = group != _DROPPED and origin.kind == "DATE_OF_BIRTH"
            return shift(rows, values) if shift and is_date else [None] * len(values)

        table = SpanTable(*np.array(spans, np.int64).reshape(-1, 4).T)
        within = None if is_line else node  # a line may grow
        return replace_spans(texts, table, replace, within, shifted if shift else None)

    def _mask_of(self, origin: Origin) -> ValueMask:
        own = self.dataset.fields.get(origin.path) if origin.dataset == self.dataset.key else None
        return self.masks.get(origin) or ValueMask.of(origin, own, self.policy)


def _titles(text: str, findings: list[Finding]) -> Iterator[tuple[int, int]]:
    earliest = 0
    for each in findings:
        if each.origin.kind in NAMES:
            yield from titles_before(text, earliest, each.start)
        earliest = each.end


def _space_in(text: str, start: int, end: int) -> str:
    """Return what a mask has for a space at this place, which differs in a link or path that has none."""
    if " " in text or not ("/" in text[:start] or "=" in text[:start]):
        return " "
    return next((mark for mark in "-_+" if mark in text[start:end]), "_")


def _space_in_line(text: str, start: int, end: int) -> str:
    """Return what a mask has for a space in a line, where a new space would part a field in two."""
    return next((mark for mark in " -_+." if mark in text[start:end]), "_")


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
