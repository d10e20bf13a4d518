"""Checks each new value against its field's schema, before a writer could cut or drop it."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import RowNumbers
from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masks import Masker, MaskRule
from catalog_pipeline.masks.schema_rules import SPELLED_OUT
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.byte_text import NOT_TEXT
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.constraints import CONSTRAINTS, Constraints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import FieldPath, show_path


def breach_error(place: str, keyword: str, rule: MaskRule) -> InputError:
    """Return the error for a copy that would not be valid where its original is."""
    if rule.method in SPELLED_OUT:
        cause, way_out = f"the mask '{rule.method}' of {place}", "choose another, such as 'default'"
    else:
        cause, way_out = f"the masked values of {place}", "give the field a mask that meets it"
    return InputError(f"{cause} would break the schema's '{keyword}': {way_out}, or change the schema")


class ConstrainedChunk(Chunk):
    """A chunk that takes only values which meet the constraints that the old ones met."""

    def __init__(
        self, inner: Chunk, fields: Mapping[FieldPath, Field], policy: Policy, masker: Masker
    ) -> None:
        self.records = inner.records
        self._inner, self._fields, self._policy, self._masker = inner, fields, policy, masker
        self._column = cache(inner.column)  # the search for lists reads a column before its mask does

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._inner.leaves()

    def column(self, path: FieldPath) -> pa.Array:
        return self._column(path)

    def rows(self, path: FieldPath) -> RowNumbers:
        return self._inner.rows(path)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        self._inner.replace({path: self._fitted(path, values) for path, values in columns.items()})

    def _fitted(self, path: FieldPath, values: pa.Array) -> pa.Array:
        node = self._fields.get(path)
        if not (node and node.get("declared") and node.get(CONSTRAINTS)) or values.null_count == len(values):
            return values
        constraints = Constraints.of(node)
        if (broken := ~constraints.holds(values)).any():
            originals = self.column(path)
            broken[broken] = _are_valid(originals.filter(broken), node, constraints)
        if not broken.any():
            return values
        mended = self._mended(node, constraints, originals.filter(broken), values.filter(broken))
        return pc.replace_with_mask(values, broken, mended)

    def _mended(
        self, node: Field, constraints: Constraints, originals: pa.Array, values: pa.Array
    ) -> pa.Array:
        """Replace what was put together from parts, such as a text whose email grew, or else raise."""
        treatment = self._policy.treatment(node)
        rule = treatment.rule if treatment.action == Action.MASK else MaskRule("scrub")
        if rule.method == "scrub" and treatment.action != Action.OPEN and constraints.max_length is not None:
            values = pc.utf8_slice_codeunits(values, 0, constraints.max_length)
        if rule.method not in SPELLED_OUT:
            whole = self._masker.mask(originals, node, MaskRule("redact") if rule.method == "scrub" else rule)
            is_new = to_flags(pc.not_equal(whole.values, originals)) | (node.type == FieldType.ENUM)
            values = pc.if_else(~constraints.holds(values) & is_new, whole.values, values)
        for keyword, flags in constraints.breaches(values):
            if flags.any():
                raise breach_error(show_path(node.path), keyword, rule)
        return values


def _are_valid(originals: pa.Array, node: Field, constraints: Constraints) -> Flags:
    """Flag the originals that meet the constraints. A writer fits the placeholder of binary data itself."""
    valid = constraints.holds(originals)
    if node.type == FieldType.BYTES:
        valid &= ~to_flags(pc.match_substring_regex(originals, NOT_TEXT).fill_null(False))
    return np.asarray(valid)
