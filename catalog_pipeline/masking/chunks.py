"""One pass over a file's chunks: masks them, and counts what the checks need."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pyarrow as pa

from catalog_pipeline.detect import looks_personal
from catalog_pipeline.detect.strays import cards_by_chance, find_strays
from catalog_pipeline.formats.base import Chunk, ReadOptions
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.formats.helper_processes import map_shared
from catalog_pipeline.formats.registry import has_comment_lines
from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masking.remarks import Remarks
from catalog_pipeline.masks import Masker, MaskRule, unchanged
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.remarks import comment_rows
from catalog_pipeline.stats.field_types import has_values

_UNREAD = (Action.KEEP, Action.OPEN)
_LATE_VALUES = 2000  # gathered of a field that the catalog has not examined
_FIRST_VALUES = 3
_TELLING_LENGTH = 6  # a shorter value may stand in a copy by chance


@dataclass
class Tally:
    """The counts of one pass over one field."""

    values: int = 0
    unfit: int = 0  # values that did not fit their mask, and were replaced all the same
    unchanged: int = 0
    strays: int = 0
    stray_kinds: set[str] = field(default_factory=set)  # the classifications of the masked strays
    cards: int = 0
    card_lookalikes: int = 0
    cards_masked: set[bool] = field(default_factory=set)  # what its chunks did with card numbers
    late: list[tuple[Leaf, pa.Array]] = field(default_factory=list)
    first: list[tuple[str, str]] = field(default_factory=list)  # its first values, with their masks

    def add(self, other: "Tally") -> None:
        for name in ("values", "unfit", "unchanged", "strays", "cards", "card_lookalikes"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.cards_masked |= other.cards_masked
        self.stray_kinds |= other.stray_kinds
        self.first = self.first or other.first
        room = _LATE_VALUES - sum(len(values) for _, values in self.late)
        if room > 0:
            self.late += [(leaf, values[:room]) for leaf, values in other.late]

    @property
    def cards_are_real(self) -> bool:
        return not cards_by_chance(self.cards, self.card_lookalikes)


class MaskingPass:
    def __init__(
        self,
        dataset: Dataset,
        policy: Policy,
        masker: Masker,
        progress: Progress,
        mask_cards: Mapping[FieldPath, bool],
    ) -> None:
        """Prepare a pass.

        `mask_cards` says which columns an earlier pass found to hold real card numbers; without it each chunk
        guesses.
        """
        self.records = 0
        self.tallies: dict[FieldPath, Tally] = defaultdict(Tally)
        self._dataset, self._policy, self._masker, self._progress = dataset, policy, masker, progress
        self._mask_cards = mask_cards
        self._embedded, self._remarks = dataset.embedded, Remarks(dataset)
        self._treatment = cache(lambda path: policy.treatment(dataset.fields.get(path)))

    def __call__(self, chunks: Iterator[Any], shared: bool) -> Iterator[Chunk]:
        masked = (
            map_shared(self._mask_chunk, chunks) if shared else ((c, self._mask_chunk(c)) for c in chunks)
        )
        for chunk, tallies in masked:
            self.records += chunk.records
            for path, tally in tallies.items():
                self.tallies[path].add(tally)
            if len(self.tallies) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
            self._progress.advance(records=chunk.records)
            yield chunk

    def _mask_chunk(self, inner: Chunk) -> dict[FieldPath, Tally]:
        chunk = expanded(inner, self._embedded, ReadOptions(looks_personal))
        tallies = {path: Tally() for path in chunk.leaves()}
        # All are taken out first, while the chunk is in the processor's cache.
        originals = {
            path: chunk.column(path) for path in tallies if self._treatment(path).action not in _UNREAD
        }
        columns = {
            path: self._treat(chunk, path, values, tallies[path]) for path, values in originals.items()
        }
        comments = (
            comment_rows(originals, originals.__getitem__) if has_comment_lines(self._dataset.format) else []
        )
        for path, values in originals.items():
            if self._leaves_words(path) and (rows := self._remarks.rows_of(path, len(values), comments)):
                columns[path], redacted = self._remarks.redact(path, rows, values, columns[path])
                tallies[path].strays = max(tallies[path].strays, redacted)
        chunk.replace({path: values for path, values in columns.items() if values is not None})
        return tallies

    def _leaves_words(self, path: FieldPath) -> bool:
        """Return whether the field's treatment replaces only what a detector finds."""
        treatment = self._treatment(path)
        return treatment.action == Action.CHECK or treatment.rule.method == "scrub"

    def _treat(self, chunk: Chunk, path: FieldPath, values: pa.Array, tally: Tally) -> pa.Array | None:
        treatment = self._treatment(path)
        tally.values = len(values) - values.null_count
        if treatment.action == Action.CHECK:
            return self._mask_strays(path, values, tally)
        if treatment.action == Action.MASK:
            return self._mask(self._dataset.fields[path], treatment.rule, values, tally)
        if not has_values(values):
            return None
        if treatment.action == Action.HOLD:
            raise InputError(f"held until the new field {show_path(path)} is approved")
        # This pass will be thrown away, but not even its temporary file holds the values.
        tally.late = [(chunk.leaves()[path], values.drop_null())]
        return self._mask(Field(path), MaskRule("redact"), values, tally)

    def _mask(self, node: Field, rule: MaskRule, values: pa.Array, tally: Tally) -> pa.Array:
        masked = self._masker.mask(values, node, rule)
        # To a chunk, a null means "leave as it was".
        if len(masked.values) != len(values) or masked.values.null_count > values.null_count:
            raise InputError(f"the mask of {show_path(node.path)} did not give a value for each value")
        tally.unfit = masked.unfit
        pairs = zip(
            values[:_FIRST_VALUES].to_pylist(), masked.values[:_FIRST_VALUES].to_pylist(), strict=True
        )
        tally.first = [(old, new) for old, new in pairs if old and len(old) >= _TELLING_LENGTH and old != new]
        tally.unchanged = 0 if masked.may_keep else unchanged(values, masked.values)
        return masked.values

    def _mask_strays(self, path: FieldPath, values: pa.Array, tally: Tally) -> pa.Array | None:
        strays = find_strays(values, cards=False)
        tally.cards, tally.card_lookalikes = strays.cards, strays.card_lookalikes
        if strays.cards:
            mask_cards = self._mask_cards.get(path, tally.cards_are_real)
            tally.cards_masked = {mask_cards}
            strays = find_strays(values) if mask_cards else strays
        found = {
            row: personal
            for row, spans in strays.found.items()
            if (personal := [span for span in spans if self._policy.masks_strays(span.classification)])
        }
        if not found:
            return None
        tally.strays = len(found)
        tally.stray_kinds = {span.classification for spans in found.values() for span in spans}
        texts = self._masker.mask_spans(values.take(list(found)).to_pylist(), list(found.values()))
        by_row = dict(zip(found, texts, strict=True))
        return pa.array([by_row.get(row) for row in range(len(values))], pa.string())
