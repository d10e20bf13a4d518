"""Writes one file's masked copy to a staging path, and checks all of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.base import CONSTANT, KEPT
from catalog_pipeline.masking.census import Category, take_census
from catalog_pipeline.masking.chunks import MaskingPass, SurveyNeededError
from catalog_pipeline.masking.kept_values import KeptValues
from catalog_pipeline.masking.known import Known, personal_fields
from catalog_pipeline.masking.listed_values import with_listed_values
from catalog_pipeline.masking.lookups import LookupKeys
from catalog_pipeline.masking.policy import SHIFTED, Action, Policy
from catalog_pipeline.masking.tally import Tally
from catalog_pipeline.masking.uniqueness import Uniqueness
from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.categories import is_category
from catalog_pipeline.model.columns import Gathered
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, Property
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.people.scope import Scope
from catalog_pipeline.sources.files.atomic_files import open_staged
from catalog_pipeline.sources.files.compression import compressed, decompressed

if TYPE_CHECKING:
    from catalog_pipeline.formats.json.conditions import Conditions
    from catalog_pipeline.masking.dates.shift_pass import ShiftPass
    from catalog_pipeline.masking.selection.selection_pass import SelectionPass

# Each pass can open one more level of embedded documents, decide about card numbers or part equal masks.
_MOST_PASSES = 10
_HEAD_BYTES = 1 << 20
_REDACTED = (
    "redacted, as none of its values is common enough to be drawn; if the copy must hold real values, "
    "list them as an `enum` in a schema beside the file, or name their lookup table under `references`"
)

# Classifies fields whose values the catalog has not seen, and returns them.
Examine = Callable[[Dataset, Gathered], dict[FieldPath, Field]]


@dataclass
class WrittenCopy:
    dataset: Dataset  # with the fields that were examined on the way
    records: int = 0
    tallies: dict[FieldPath, Tally] = field(default_factory=dict)
    late: set[FieldPath] = field(default_factory=set)


@dataclass
class FileMasker:
    writer: Crawler
    policy: Policy
    masker: Masker
    examine: Examine
    progress: Progress
    lookups: Callable[[str], LookupKeys]  # by dataset key

    def write(
        self,
        dataset: Dataset,
        file: str,
        known: Known | None,
        staged: Path,
        conditions: "Conditions | None" = None,
    ) -> tuple[WrittenCopy, Callable[[], int]]:
        """Write the copy, and return it with the way to count its records.

        What only the whole file can decide takes another pass, so the result never depends on chunk size.
        """
        copy, kept = WrittenCopy(dataset), self._kept_values(dataset, file, known)
        mask_cards: dict[FieldPath, bool] = {}
        categories, unique = self._categories(dataset, file), Uniqueness()
        options = self.writer.connector.read_options(dataset)
        for _ in range(_MOST_PASSES):
            unique.start_pass()
            declared = self._as_declared(copy.dataset, file)
            dates = self._shift_pass(declared, known)
            kept = replace(kept, dataset=declared, mask_cards=mask_cards, dates=dates)
            selection = _selection_pass(known)
            masking = MaskingPass(kept, categories, unique, options, self.progress, conditions, selection)
            with open_staged(staged) as stream, compressed(stream, file) as out:
                count = self.writer.write_masked_copy(self._with_treatments(copy.dataset), file, masking, out)
            if selection:
                selection.finish(masking.records)
            if dates:
                dates.finish()
            copy.records, copy.tallies = masking.records, masking.tallies
            mask_cards = {path: tally.cards_are_real for path, tally in copy.tallies.items() if tally.cards}
            if late := {path: tally.late for path, tally in copy.tallies.items() if tally.late}:
                examined = self.examine(copy.dataset, late)
                examined |= {
                    path: screened(node, SCREEN) for path, node in examined.items() if node.get("label")
                }
                copy.dataset = replace(copy.dataset, fields=copy.dataset.fields | examined)
                copy.late |= examined.keys()
                categories = self._categories(copy.dataset, file)
            elif all(copy.tallies[path].cards_masked == {choice} for path, choice in mask_cards.items()):
                if not unique.holds():
                    continue
                if self.writer.connector.users_code():
                    _refuse_unmasked(copy, staged, file)
                for path in (
                    each
                    for each in categories
                    if categories[each].is_redacted and categories[each].has_answers
                ):
                    self.writer.connector.warn(dataset.id, f"{show_path(path)}: {_REDACTED}")
                if not (copy.records or self.writer.connector.users_code()):
                    # Without records, a file may not read as its format, or its root may pass for one.
                    return copy, lambda: 0
                return copy, partial(count, partial(open_copy, staged, file))
        raise InputError("its fields differ each time that it is read")

    def _as_declared(self, dataset: Dataset, file: str) -> Dataset:
        member = self.writer.connector.info(file).member
        return with_listed_values(dataset, member.fields, self.policy) if member else dataset

    def _shift_pass(self, dataset: Dataset, known: Known | None) -> "ShiftPass | None":
        if not dataset.get(SHIFTED):
            return None
        if not (known and known.offsets):
            raise SurveyNeededError
        from catalog_pipeline.masking.dates.shift_pass import ShiftPass

        return ShiftPass(known.offsets, known, dataset, self.masker)

    def _kept_values(self, dataset: Dataset, file: str, known: Known | None) -> KeptValues:
        if known is None:
            scope = Scope.of(node for node in dataset.leaves if node.pii)
            return KeptValues(dataset, self.policy, self.masker, scope, None, {})
        search = known.found.weigh(self.writer, dataset, file, personal_fields(dataset, self.policy))
        return KeptValues(dataset, self.policy, self.masker, known.found.scope, search, known.masks)

    def _categories(self, dataset: Dataset, file: str) -> dict[FieldPath, Category]:
        """Read the file for the values that its categories are drawn from, if it has any."""
        dataset = self._as_declared(dataset, file)
        kinds = {
            node.path: treatment.rule.classification_of(node) or ""
            for node in dataset.leaves
            if (treatment := self.policy.treatment(node)).action == Action.MASK
            and is_category(node, treatment.rule)
            and not node.get("partition")
        }
        read = partial(self.writer.map_chunks, dataset, file)
        return take_census(dataset, kinds, self.lookups(dataset.key), self.masker, read) if kinds else {}

    def _with_treatments(self, dataset: Dataset) -> Dataset:
        """Tell the writer which fields stay in the clear, and which get a constant that it must encode."""

        def marked(node: Field) -> Field:
            treatment = self.policy.treatment(node)
            if treatment.action in (Action.KEEP, Action.CHECK):
                return replace(node, properties=node.properties | {KEPT: Property(True, "masking")})
            if treatment.action == Action.MASK and treatment.rule.method == "constant":
                constant = Property(treatment.rule.options["value"], "masking")
                return replace(node, properties=node.properties | {CONSTANT: constant})
            return node

        return replace(dataset, fields={path: marked(node) for path, node in dataset.fields.items()})


def _selection_pass(known: Known | None) -> "SelectionPass | None":
    if not (known and known.selection):
        return None
    from catalog_pipeline.masking.selection.selection_pass import SelectionPass

    return SelectionPass(known.selection)


def verify(copy: WrittenCopy, written: int) -> None:
    for path, tally in copy.tallies.items():
        if _beyond_chance(tally):
            counts = f"{tally.unchanged:,} of {tally.values:,}"
            raise InputError(f"{counts} values of {show_path(path)} equal their masks")
    if written != copy.records:
        raise InputError(f"{copy.records:,} records were masked, but the copy has {written:,}")


def _refuse_unmasked(copy: WrittenCopy, staged: Path, name: str) -> None:
    """Catch a user's writer that drops what `mask` returns, and writes the originals as text."""
    with open_copy(staged, name) as stream:
        head = stream.read(_HEAD_BYTES)
    pairs = [pair for tally in copy.tallies.values() for pair in tally.first]
    if any(old.encode() in head for old, _ in pairs) and not any(new.encode() in head for _, new in pairs):
        raise InputError("the copy holds the original values, not their masks: write what `mask` returns")


def _beyond_chance(tally: Tally) -> bool:
    """Tell whether too many values equal their masks. Built-in masks keep one in a million or fewer."""
    return tally.unchanged > tally.values / 100_000 + 2 or 0 < tally.unchanged == tally.values


@contextmanager
def open_copy(staged: Path, name: str) -> Iterator[BinaryIO]:
    with staged.open("rb") as stream, decompressed(stream, name, trusted=True) as plain:
        yield plain
