"""One pass over a file's chunks: masks them, and counts what the checks need."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk, ReadOptions
from catalog_pipeline.formats.embedded import expanded
from catalog_pipeline.formats.helper_processes import map_shared
from catalog_pipeline.formats.itemised import itemised
from catalog_pipeline.formats.registry import has_comment_lines
from catalog_pipeline.masking.category_draws import CategoryDraws
from catalog_pipeline.masking.census import Category
from catalog_pipeline.masking.constrained_chunk import ConstrainedChunk
from catalog_pipeline.masking.derived import recomputed
from catalog_pipeline.masking.header_cells import mask_header_cells
from catalog_pipeline.masking.kept_values import KeptValues
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.recent_draws import RecentDraws
from catalog_pipeline.masking.remarks import Remarks
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masking.tied_masks import TiedMasks, may_redraw
from catalog_pipeline.masking.uniqueness import Uniqueness
from catalog_pipeline.masks import Masker, MaskKey, MaskRule, unchanged
from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.rules import SHIFT
from catalog_pipeline.model.derivations import derivations_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.limits import MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.paths import HEADER, FieldPath, show_path
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.remarks import comment_rows
from catalog_pipeline.people.fillers import without_fillers
from catalog_pipeline.people.items import shape_finders
from catalog_pipeline.stats.field_types import has_values

if TYPE_CHECKING:
    from catalog_pipeline.formats.json.conditions import Conditions
    from catalog_pipeline.masking.dates.shift_pass import ShiftPass
    from catalog_pipeline.masking.selection.selection_pass import SelectionPass

_UNREAD = (Action.KEEP, Action.OPEN)
_OF_WHOLE_CELLS = ("constant", "custom")
_FILLER = 0.3, 20  # ordinary words that fill this share of a column of names, and so many rows, are no name
_FIRST_VALUES = 3
_TELLING_LENGTH = 6  # a shorter value may stand in a copy by chance


class SurveyNeededError(Exception):
    """A kept cell could hold a known value, so the source must be surveyed before it is masked."""


class MaskingPass:
    def __init__(
        self,
        kept: KeptValues,
        categories: Mapping[FieldPath, Category],
        unique: Uniqueness,
        options: ReadOptions,
        progress: Progress,
        conditions: "Conditions | None",
        selection: "SelectionPass | None",
    ) -> None:
        self.records, self._selection, self._dates = 0, selection, kept.dates
        self.tallies: dict[FieldPath, Tally] = defaultdict(Tally)
        self._categories, self._unique, self._conditions = categories, unique, conditions
        self._recent = {
            path: RecentDraws(each.shares)
            for path, each in categories.items()
            if each.owner.varies
            and not (each.genders.any() or each.measure or kept.dataset.fields[path].repeated)
        }
        self._kept, self._dataset, self._masker = kept, kept.dataset, kept.masker
        self._options, self._progress = options, progress
        self._embedded, self._remarks = kept.dataset.embedded, Remarks(kept.dataset)
        self._treatment = cache(lambda path: kept.policy.treatment(kept.dataset.fields.get(path)))
        self._derivations = derivations_of(kept.dataset.fields)
        self._shapes = shape_finders(node for node in kept.dataset.leaves if self._is_by_item(node.path))

    def __call__(self, chunks: Iterator[Any], shared: bool) -> Iterator[Chunk]:
        # Only this process can number the records, and remember what people drew in earlier ones.
        shared &= not self._recent and not any(
            category.has_unidentified for category in self._categories.values()
        )
        if self._dates:
            chunks = self._dates.checked(chunks)
        if self._selection:
            chunks = self._selection.kept(chunks)
        if self._dates:
            chunks = self._dates.numbered(chunks)
        masked = (
            map_shared(self._mask_chunk, chunks) if shared else ((c, self._mask_chunk(c)) for c in chunks)
        )
        for chunk, tallies in masked:
            if any(tally.needs_survey for tally in tallies.values()):
                raise SurveyNeededError
            self.records += chunk.records
            self._unique.add(tallies)
            for path, tally in tallies.items():
                self.tallies[path].add(tally)
            if len(self.tallies) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
            self._progress.advance(records=chunk.records)
            yield chunk

    def _mask_chunk(self, inner: Chunk) -> dict[FieldPath, Tally]:
        detached = self._selection.detached if self._selection else lambda chunk: chunk
        checked = ConstrainedChunk(detached(inner), self._dataset.fields, self._kept.policy, self._masker)
        cells = expanded(checked, self._embedded, self._options)
        chunk = detached(itemised(cells, self._shapes))  # again, for the references inside its cells
        tallies = {path: Tally() for path in chunk.leaves()}
        # All are taken out first, while the chunk is in the processor's cache.
        originals = {
            path: chunk.column(path) for path in tallies if self._treatment(path).action not in _UNREAD
        }
        masked = self._mask_values(chunk, cells, originals, tallies)
        draws = CategoryDraws(chunk, self.records, self._categories, self._recent, self._masker, masked)
        for path in (each for each in self._categories if each in originals):
            draws.draw(self._dataset.fields[path], self._treatment(path).rule)
        columns = recomputed(chunk, self._dataset.fields, self._derivations, masked)
        columns = self._tied(self._conditions, draws, columns) if self._conditions else columns
        chunk.replace(self._selection.restated(chunk, columns) if self._selection else columns)
        return tallies

    def _tied(
        self, conditions: "Conditions", draws: CategoryDraws, columns: Mapping[FieldPath, pa.Array]
    ) -> Mapping[FieldPath, pa.Array]:
        def redraw(path: FieldPath, rows: Numbers, attempt: int) -> pa.Array:
            if path in self._categories and not self._categories[path].is_redacted:
                return draws.redraw(path, rows, attempt)
            other = Masker(MaskKey(self._masker.key.derive(f"tied/{attempt}").hex()), self._masker.locale)
            return other.mask(columns[path].take(rows), self._dataset.fields[path], MaskRule()).values

        tied = TiedMasks(draws.chunk, conditions, columns)
        tied.mend([node.path for node in conditions.fields if may_redraw(node, self._kept.policy)], redraw)
        return tied.masked

    def _mask_values(
        self,
        chunk: Chunk,
        cells: Chunk,
        originals: Mapping[FieldPath, pa.Array],
        tallies: Mapping[FieldPath, Tally],
    ) -> dict[FieldPath, pa.Array]:
        """Return the masks that depend on their values alone. `cells` is the chunk with its lists whole."""
        comments = comment_rows(originals, cells.column) if has_comment_lines(self._dataset.format) else []
        masked = {}
        for path, values in originals.items():
            tally = tallies[path]
            new = self._unique.watch(
                self._kept, chunk, path, values, self._treat(chunk, path, values, tally), tally
            )
            if self._leaves_words(path) and (rows := self._remarks.rows_of(path, len(values), comments)):
                new, redacted = self._remarks.redact(path, rows, values, new)
                tally.strays = max(tally.strays, redacted)
            if new is not None:
                masked[path] = new
        return masked

    def _is_by_item(self, path: FieldPath) -> bool:
        """Return whether a list in one of the field's cells keeps its shape, and has each item masked."""
        treatment = self._treatment(path)
        is_masked = treatment.action == Action.MASK and not self._leaves_words(path)
        return is_masked and treatment.rule.method not in _OF_WHOLE_CELLS

    def _leaves_words(self, path: FieldPath) -> bool:
        """Return whether the field's treatment replaces only what a detector finds."""
        treatment = self._treatment(path)
        if treatment.rule.method == SHIFT:
            return not self._dataset.fields[path].pii
        return treatment.action == Action.CHECK or treatment.rule.method == "scrub"

    def _treat(self, chunk: Chunk, path: FieldPath, values: pa.Array, tally: Tally) -> pa.Array | None:
        treatment = self._treatment(path)
        tally.values = len(values) - values.null_count
        if path in self._categories:
            return None  # it is drawn once the names are masked
        if self._dates and (treatment.action == Action.CHECK or treatment.rule.method == SHIFT):
            return self._shift(self._dates, chunk, self._dataset.fields[path], values, tally)
        if self._dates and treatment.rule == MaskRule("scrub"):
            return self._dates.scrubbed(chunk, self._dataset.fields[path], values)
        if treatment.action == Action.CHECK:
            return self._kept.mask(chunk, path, values, tally)
        if treatment.action == Action.MASK and path == HEADER and treatment.rule.method == "default":
            masked = mask_header_cells(values, self._masker, self._kept.policy)
            tally.unchanged = unchanged(values, masked)
            return masked
        if treatment.action == Action.MASK:
            node = self._dataset.fields[path]
            if node.classification == "FULL_NAME" and treatment.rule.method == "default":
                values = without_fillers(values, *_FILLER)
            return self._mask(node, treatment.rule, values, tally)
        if not has_values(values):
            return None
        if treatment.action == Action.HOLD:
            raise InputError(f"held until the new field {show_path(path)} is approved")
        # This pass will be thrown away, but not even its temporary file holds the values.
        tally.late = [(chunk.leaves()[path], values.drop_null())]
        return self._mask(Field(path), MaskRule("redact"), values, tally)

    def _shift(
        self, dates: "ShiftPass", chunk: Chunk, node: Field, values: pa.Array, tally: Tally
    ) -> pa.Array | None:
        """Shift the cells that are dates. The others are treated as they would be without that."""
        if (moved := dates.cells(chunk, node, values)) is not None:
            tally.dates = pc.not_equal(moved, values).true_count
            values = pc.if_else(moved.is_valid(), None, values)
            if not has_values(values):
                return moved
        rest = (
            self._mask(node, MaskRule(), values, tally)
            if node.pii
            else self._kept.mask(chunk, node.path, values, tally)
        )
        return rest if moved is None else moved if rest is None else pc.coalesce(moved, rest)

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
