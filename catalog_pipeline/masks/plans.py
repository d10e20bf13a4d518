"""How a column is masked: by which mask, with what fallback, and which of its values stay."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import birth_dates, fillers, quantities, secrets, tokens, typed
from catalog_pipeline.masks.arrays import Transform, among, only
from catalog_pipeline.masks.blanks import has_content, is_sentinel
from catalog_pipeline.masks.categories import is_category
from catalog_pipeline.masks.constrained import constrained_placeholders, has_few_values
from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.masks.defaults import MASKS, ONE_TO_ONE_MASKS, REDACTED
from catalog_pipeline.masks.geometries import blank_geometries, mask_geometries
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.keys import as_key
from catalog_pipeline.masks.placeholders import placeholders
from catalog_pipeline.masks.rules import MaskRule
from catalog_pipeline.masks.settings import ONE_TO_ONE
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.fields import CATEGORIES, NUMERIC, Field, FieldType

# Types with too few values, or too strict a form, for a keyed mask.
_ALWAYS_REDACTED = (FieldType.BOOLEAN, FieldType.TIME, FieldType.ENUM)
# In a numeric field, these replace the masks that would give letters.
_FOR_NUMBERS: dict[Mask, Mask] = {
    secrets.mask_secret: secrets.mask_pin,
    fillers.mask_text: mask_identifier,
    tokens.mask_by_hash: mask_identifier,
}


@dataclass(frozen=True)
class Plan:
    transform: Transform  # gives null where a value does not fit
    may_keep: bool = True
    fallback: Transform | None = None  # for those values; the placeholder if there is none
    punctuation_counts: bool = False  # "+" may be a test result, and "!?!" a password
    is_keyed: bool = False  # such a mask bends to a schema; one that the user spells out does not
    one_to_one: bool = False
    sentinels: str | None = None  # the classification whose sentinels, such as a zero date, stay

    def chosen(self, values: pa.Array, field: Field, rule: MaskRule) -> Flags:
        """Flag the values to mask."""
        found = has_content(values, self.punctuation_counts)
        if self.sentinels:
            found &= ~is_sentinel(values, self.sentinels)
        if field.classification in CATEGORIES or rule.method in CATEGORIES:
            found |= among(values, ["None"])  # an answer, where the question is a religion or an illness
        return found

    def apply(self, originals: pa.Array, field: Field) -> tuple[pa.Array, int]:
        """Return the masks of the values, and the number of those that the plan's own mask could not take."""
        results = self.transform(originals)
        missing = to_flags(results.is_null()) if results.null_count else np.zeros(len(results), bool)
        if results.null_count and self.fallback:
            results = pc.coalesce(results, only(missing & has_content(originals), originals, self.fallback))
        if results.null_count:
            results = pc.coalesce(results, placeholders(originals, field))
        wrong = typed.misfits(results, originals, field)
        if wrong.any():
            results = pc.if_else(wrong, placeholders(originals, field), results)
        return results, int((missing | wrong).sum())


def keyed(field: Field, rule: MaskRule, context: Context) -> Plan:
    """Return the plan of `hash`, or of a classification's own mask."""
    name = rule.classification_of(field) or ""
    if is_category(field, rule) and field.type in (FieldType.STRING, FieldType.MIXED):
        # Even the length of a placeholder could tell a few values apart.
        return redacted(field, constant("X").transform)
    if field.type in _ALWAYS_REDACTED or name in REDACTED or is_category(field, rule):
        return redacted(field)
    mask = tokens.mask_by_hash if rule.method == "hash" else MASKS.get(name, mask_identifier)
    if field.type in typed.DATES:
        mask = birth_dates.mask_date
    elif field.type in NUMERIC:
        mask = _FOR_NUMBERS.get(mask, mask)
    is_key = bool(field.get(ONE_TO_ONE))

    def applied(chosen: Mask) -> Transform:
        is_amount = chosen is quantities.mask_amount
        return lambda values: typed.without_endings(
            values, field, lambda some: chosen(some, context), is_amount
        )

    return Plan(
        applied(as_key(mask) if is_key else mask),
        may_keep=has_few_values(field),
        fallback=applied(_mask_odd_place if mask is quantities.mask_coordinate else mask_identifier),
        punctuation_counts=mask is secrets.mask_secret,
        is_keyed=True,
        one_to_one=is_key or mask in ONE_TO_ONE_MASKS,
        sentinels=sentinels_of(field, name),
    )


def masked_geometries(values: pa.Array, field: Field, rule: MaskRule, context: Context) -> pa.Array | None:
    """Return the masks of any binary geometries in a field of coordinates, with null for other values."""
    is_coarse = rule.method == "generalise"
    name = field.classification if is_coarse else rule.classification_of(field)
    if MASKS.get(name or "") is not quantities.mask_coordinate or field.type in NUMERIC:
        return None
    mask = quantities.round_coordinate if is_coarse else quantities.mask_coordinate
    results = mask_geometries(values, partial(mask, context=context))
    return results if results.null_count < len(results) else None


def redacted(field: Field, plain: Transform | None = None) -> Plan:
    """Return the plan that writes placeholders, or what `plain` gives, within the field's constraints."""
    write = plain or partial(placeholders, field=field)
    return Plan(lambda values: constrained_placeholders(write(values), field), punctuation_counts=True)


def constant(text: str) -> Plan:
    return Plan(lambda values: pa.repeat(text, len(values)), punctuation_counts=True)


def sentinels_of(field: Field, classification: str | None) -> str | None:
    """Return the classification whose sentinels a field has. Any field of dates has those of dates."""
    return "DATE_OF_BIRTH" if field.type in typed.DATES else classification


def _mask_odd_place(values: pa.Array, context: Context) -> pa.Array:
    return pc.coalesce(blank_geometries(values), mask_identifier(values, context))
