"""Sends each mask that must fit a domain to the way that suits it."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import per_distinct
from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.masks.domains.addresses import addresses
from catalog_pipeline.masks.domains.bijection import Bijection
from catalog_pipeline.masks.domains.domain import Domain, domain_of
from catalog_pipeline.masks.domains.substitutes import fitted_placeholder, made_up, substitutes, suits
from catalog_pipeline.masks.settings import ONE_TO_ONE
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.fields import Field, FieldType


def domains_of(field: Field, name: str = "") -> list[Domain]:
    """Return the field's domain, and the wider one of a validator that ignores formats and guessed types."""
    stated = Constraints.of(field)
    strict = replace(stated, format=stated.format or "ipv4") if name == "IP_ADDRESS" else stated
    day_first = bool(field.get("day_first"))
    wide = domain_of(replace(stated, format=None), FieldType.STRING, day_first)
    return [*dict.fromkeys([domain_of(strict, field.type, day_first), wide])]


def fit_placeholders(placeholders: pa.Array, field: Field) -> pa.Array:
    domains = domains_of(field)

    def fit(plain: str | None) -> str | None:
        return plain and next(filter(None, (fitted_placeholder(each, plain) for each in domains)), plain)

    return per_distinct(placeholders, lambda some: pa.array(map(fit, some.to_pylist()), pa.string()))


def fit_masks(
    originals: pa.Array,
    masks: pa.Array,
    mask: Mask,
    field: Field,
    context: Context,
    name: str,
    one_to_one: bool,
) -> pa.Array:
    results, left = masks, np.ones(len(originals), np.bool_)
    for domain in (domains := domains_of(field, name)):
        if not one_to_one and not domain.few and left.any():
            left[left] = ~suits(domain, _some(masks, left))
        if not left.any():
            break
        chosen = left.copy()
        chosen[left] = domain.admits(_some(originals, left))
        left &= ~chosen
        if (name == "EMAIL" or domain.constraints.format == "email") and not domain.few:
            results, chosen = _as_addresses(domain, originals, results, chosen, context)
        if not chosen.any():
            continue
        old, new = _some(originals, chosen), _some(masks, chosen)
        if one_to_one:
            bijection = _bijection(domain, context, name, field.type, bool(field.get(ONE_TO_ONE)))
            new = bijection.apply(old, new, partial(_under, mask, context))
        else:
            new = substitutes(domain, old, new, mask, context)
        results = new if chosen.all() else pc.replace_with_mask(results, pa.array(chosen), new)
    return _in_format(domains[0], originals, results, context) if Constraints.of(field).format else results


def _in_format(domain: Domain, originals: pa.Array, masks: pa.Array, context: Context) -> pa.Array:
    """Replace the masks that lose a format which their originals follow, if only loosely."""
    follows = Constraints(format=domain.constraints.format).holds
    if (lost := ~follows(masks)).any():
        lost[lost] = follows(originals.filter(lost))
    if not lost.any():
        return masks
    new = made_up(domain, originals.filter(lost), masks.filter(lost), context)
    return pc.replace_with_mask(masks, pa.array(lost), new)


def _as_addresses(
    domain: Domain, originals: pa.Array, masks: pa.Array, chosen: Flags, context: Context
) -> tuple[pa.Array, Flags]:
    """Fit the masks of the chosen email addresses, and flag the chosen values that are left."""
    is_address = chosen & to_flags(pc.match_substring(originals, "@"))
    is_done = is_address & domain.admits(masks)
    if (misfits := is_address & ~is_done).any():
        new = per_distinct(masks.filter(misfits), lambda some: addresses(domain, some, context))
        is_done[misfits] = fits = domain.admits(new.fill_null("")) & to_flags(new.is_valid())
        masks = pc.replace_with_mask(masks, pa.array(misfits & is_done), new.filter(fits))
    return masks, chosen & ~is_done


def _some(values: pa.Array, chosen: Flags) -> pa.Array:
    return values if chosen.all() else values.filter(chosen)


def _under(mask: Mask, context: Context, values: pa.Array) -> pa.Array:
    return mask(values, context)


@lru_cache(maxsize=256)
def _bijection(domain: Domain, context: Context, *mask: object) -> Bijection:
    """Return the one bijection of a mask, which the last arguments tell from other masks."""
    return Bijection(domain, context)
