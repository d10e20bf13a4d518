"""Picks the mask for a column and applies it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import birth_dates, coarse, fillers, secrets, tokens, typed
from catalog_pipeline.masks.arrays import Numbers, Transform, amend, among, only, per_distinct
from catalog_pipeline.masks.blanks import has_content, is_sentinel
from catalog_pipeline.masks.categories import is_answer, is_category, listed_values
from catalog_pipeline.masks.constrained import constrained_masks, constrained_placeholders, has_few_values
from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.masks.defaults import CATEGORIES, MASKS, ONE_TO_ONE_MASKS, REDACTED
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.key import MaskKey
from catalog_pipeline.masks.keys import as_key, mask_bytes
from catalog_pipeline.masks.locales import check_locale
from catalog_pipeline.masks.names import gender_of
from catalog_pipeline.masks.placeholders import placeholders
from catalog_pipeline.masks.rules import MaskRule, load_custom
from catalog_pipeline.masks.settings import ONE_TO_ONE
from catalog_pipeline.masks.spans import labels_of, replace_spans
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.byte_text import NOT_TEXT
from catalog_pipeline.model.errors import ConfigError, PluginError, safe_message
from catalog_pipeline.model.fields import NUMERIC, PERSON, Field, FieldType, Property
from catalog_pipeline.model.span_table import SpanTable

FindSpans = Callable[[Sequence[str]], SpanTable]

# Types with too few values, or too strict a form, for a keyed mask.
_ALWAYS_REDACTED = (FieldType.BOOLEAN, FieldType.TIME, FieldType.ENUM)
# In a numeric field, these replace the masks that would give letters.
_FOR_NUMBERS: dict[Mask, Mask] = {
    secrets.mask_secret: secrets.mask_pin,
    fillers.mask_text: mask_identifier,
    tokens.mask_by_hash: mask_identifier,
}


@dataclass(frozen=True)
class Masked:
    values: pa.Array
    unfit: int  # values that the chosen mask could not take, and that got another or the placeholder
    may_keep: bool  # whether an output may equal its input


@dataclass(frozen=True)
class _Plan:
    transform: Transform  # gives null where a value does not fit
    may_keep: bool = True
    fallback: Transform | None = None  # for those values; the placeholder if there is none
    punctuation_counts: bool = False  # "+" may be a test result, and "!?!" a password
    is_keyed: bool = False  # such a mask bends to a schema; one that the user spells out does not
    one_to_one: bool = False
    sentinels: str | None = None  # the classification whose sentinels, such as a zero date, stay


class Masker:
    """Masks columns under one key. Threads may share it."""

    def __init__(self, key: MaskKey, locale: str = "en_US", find_spans: FindSpans | None = None) -> None:
        self.key = key
        self.locale = check_locale(locale)
        self._find_spans = find_spans

    def mask(self, values: pa.Array, field: Field, rule: MaskRule, persons: Numbers | None = None) -> Masked:
        """Mask a `pa.string()` array. Nulls, blanks and null words stay.

        A category is redacted, unless its schema lists values and `persons` has a hash for each to draw by.
        """
        if rule.method == "keep":
            return Masked(values, 0, may_keep=True)
        if persons is not None and is_category(field, rule) and (shares := listed_values(field)).counts.any():
            drawn = shares.values.take(shares.draw(self.words(f"{field.classification}/0", persons)[:, 0]))
            return Masked(pc.if_else(is_answer(values), drawn, values), 0, may_keep=True)
        context = Context(
            self.key, self.locale, bool(field.get("day_first")), bool(field.get("decimal_comma"))
        )
        plan = self._plan(field, rule, context)
        unfit: list[int] = []

        def replace(originals: pa.Array) -> pa.Array:
            results, count = _applied(plan, originals, field)
            unfit.append(count)
            if not plan.is_keyed:
                return results
            name = rule.classification_of(field) or rule.method
            return constrained_masks(originals, results, plain, field, context, name, plan.one_to_one)

        def plain(originals: pa.Array, under: Context) -> pa.Array:
            return _applied(self._plan(field, rule, under), originals, field)[0]

        if field.type == FieldType.BYTES and rule.method != "custom":
            # A mask for text would leave most of their bytes.
            binary = to_flags(pc.match_substring_regex(values, NOT_TEXT).fill_null(False))
            if binary.any():
                rest = self.mask(pc.if_else(binary, None, values), field, rule)
                is_key = field.get(ONE_TO_ONE) or field.classification
                as_bytes = partial(mask_bytes, context=context)
                other = as_bytes if is_key and plan.one_to_one else _redacted(field).transform
                results = pc.coalesce(rest.values, only(binary, values, other))
                return Masked(results, rest.unfit + int(binary.sum()), plan.may_keep)
        results = amend(_to_mask(values, field, rule, plan), values, replace)
        return Masked(results, sum(unfit), plan.may_keep)

    def words(self, family: str, numbers: Numbers) -> Numbers:
        """Return two pseudorandom words for each number, by which categories are drawn."""
        return Context(self.key, self.locale).cipher(f"category/{family}").of_numbers(numbers)

    def genders(self, names: pa.Array) -> Numbers:
        """Return the gender of each first or full name, in the codes of ISO 5218."""
        return gender_of(names, Context(self.key, self.locale))

    def _mask_as(self, classification: str | None, texts: list[str]) -> list[str]:
        field = Field((), properties={"classification": Property(classification, PERSON)})
        # A file name may hold bytes that are no UTF-8.
        values = pa.array([text.encode(errors="replace") for text in texts], pa.string())
        return list(self.mask(values, field, MaskRule()).values.to_pylist())

    def _plan(self, field: Field, rule: MaskRule, context: Context) -> _Plan:
        match rule.method:
            case "redact":
                return _redacted(field)
            case "constant":
                return _constant(rule.options["value"])
            case "partial":
                return _Plan(partial(coarse.keep_last, field=field, keep=rule.options.get("keep", 4)))
            case "generalise":
                generalise = partial(coarse.generalise, context=context, field=field, options=rule.options)
                return _Plan(generalise, sentinels=_read_as(field, field.classification))
            case "scrub":
                scrub = partial(self._scrub, field=field, labels=rule.options.get("labels", False))
                return _Plan(partial(per_distinct, transform=scrub))
            case "custom":
                custom = partial(self._custom, rule.options["use"], field)
                return _Plan(custom, may_keep=False, punctuation_counts=True)
        return _keyed(field, rule, context)

    def _scrub(self, values: pa.Array, field: Field, labels: bool) -> pa.Array:
        if self._find_spans is None:
            raise ConfigError(
                "the mask 'scrub' needs a way to find personal data in text, and was given none"
            )
        texts = values.to_pylist()
        replace = labels_of if labels else self._mask_as
        return pa.array(
            replace_spans(texts, self._find_spans(texts), replace, None if labels else field), pa.string()
        )

    def _custom(self, name: str, field: Field, values: pa.Array) -> pa.Array:
        function = load_custom(name)
        try:
            given = function(values, field, self.key.derive(f"custom mask/{name}"))
            results = given.combine_chunks() if isinstance(given, pa.ChunkedArray) else pa.array(given)
            results = results.cast(pa.string())
        except Exception as error:  # noqa: BLE001 - its text may quote a value
            raise PluginError(f"custom mask '{name}' failed: {safe_message(error)}") from None
        if len(results) != len(values):
            raise PluginError(f"custom mask '{name}' gave {len(results)} values for {len(values)}")
        return results


def _keyed(field: Field, rule: MaskRule, context: Context) -> _Plan:
    name = rule.classification_of(field) or ""
    if is_category(field, rule) and field.type in (FieldType.STRING, FieldType.MIXED):
        # Even the length of a placeholder could tell a few values apart.
        return _redacted(field, _constant("X").transform)
    if field.type in _ALWAYS_REDACTED or name in REDACTED or is_category(field, rule):
        return _redacted(field)
    mask = tokens.mask_by_hash if rule.method == "hash" else MASKS.get(name, mask_identifier)
    if field.type in typed.DATES:
        mask = birth_dates.mask_date
    elif field.type in NUMERIC:
        mask = _FOR_NUMBERS.get(mask, mask)
    is_key = bool(field.get(ONE_TO_ONE))

    def applied(chosen: Mask) -> Transform:
        return partial(typed.without_endings, field=field, mask=lambda values: chosen(values, context))

    return _Plan(
        applied(as_key(mask) if is_key else mask),
        may_keep=has_few_values(field),
        fallback=applied(mask_identifier),
        punctuation_counts=mask is secrets.mask_secret,
        is_keyed=True,
        one_to_one=is_key or mask in ONE_TO_ONE_MASKS,
        sentinels=_read_as(field, name),
    )


def _read_as(field: Field, classification: str | None) -> str | None:
    return "DATE_OF_BIRTH" if field.type in typed.DATES else classification


def _applied(plan: _Plan, originals: pa.Array, field: Field) -> tuple[pa.Array, int]:
    """Return the masks of the values, and the number of those that the plan's own mask could not take."""
    results = plan.transform(originals)
    missing = to_flags(results.is_null()) if results.null_count else np.zeros(len(results), bool)
    if results.null_count and plan.fallback:
        results = pc.coalesce(results, only(missing & has_content(originals), originals, plan.fallback))
    if results.null_count:
        results = pc.coalesce(results, placeholders(originals, field))
    wrong = typed.misfits(results, originals, field)
    if wrong.any():
        results = pc.if_else(wrong, placeholders(originals, field), results)
    return results, int((missing | wrong).sum())


def _redacted(field: Field, plain: Transform | None = None) -> _Plan:
    write = plain or partial(placeholders, field=field)
    return _Plan(lambda values: constrained_placeholders(write(values), field), punctuation_counts=True)


def _constant(text: str) -> _Plan:
    return _Plan(lambda values: pa.repeat(text, len(values)), punctuation_counts=True)


def _to_mask(values: pa.Array, field: Field, rule: MaskRule, plan: _Plan) -> Flags:
    found = has_content(values, plan.punctuation_counts)
    if plan.sentinels:
        found &= ~is_sentinel(values, plan.sentinels)
    if field.classification in CATEGORIES or rule.method in CATEGORIES:
        found |= among(values, ["None"])  # an answer, where the question is a religion or an illness
    return found
