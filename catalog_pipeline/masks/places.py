"""Masks that give streets and cities of the configured locale."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import pools
from catalog_pipeline.masks.arrays import join, only, per_distinct, to_digits
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.masks.names import has_letter, like_case
from catalog_pipeline.model.buffers import lengths_of, to_flags


def mask_city(values: pa.Array, context: Context) -> pa.Array:
    def replace(cities: pa.Array) -> pa.Array:
        keys = pools.canonical(cities)
        words = context.cipher("city").of_texts(keys)[:, 0]
        return like_case(pools.drawn(context.locale, "city").pick(words, keys), cities)

    return per_distinct(values, lambda distinct: only(has_letter(distinct), distinct, replace))


def mask_street(values: pa.Array, context: Context) -> pa.Array:
    def replace(addresses: pa.Array) -> pa.Array:
        words = context.cipher("street").of_texts(Layout(pools.canonical(addresses)).symbols)
        templates = _templates(context.locale)

        def spell(step: int) -> pa.Array:
            before, number, after = templates.take(below(words[:, 0] + step, len(templates))).flatten()
            widths = np.minimum(lengths_of(number), 4)
            low = 10 ** np.maximum(widths - 1, 0)
            number = pc.if_else(widths > 0, to_digits(low + below(words[:, 1], 9 * low)), "")
            return like_case(join(before, number, after), addresses)

        new = spell(0)
        same = to_flags(pc.equal(new, addresses))
        return pc.if_else(same, spell(len(templates) // 2), new) if same.any() else new

    return only(has_letter(values), values, replace)


@cache
def _templates(locale: str) -> pa.Array:
    """Return the locale's addresses, split around their first number, which the mask replaces."""
    addresses = pools.drawn(locale, "street_address").entries
    return pc.extract_regex(addresses, r"^(?P<before>\D*)(?P<number>\d*)(?P<after>.*)$")
