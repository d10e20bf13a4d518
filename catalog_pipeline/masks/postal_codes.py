"""Masks postal codes one-to-one. A code stays valid by its country's pattern, and keeps a country prefix."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import are_digits, buffers, by_pattern, either, groups, join, only
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.masks.postal_shapes import orders_of, permute_by_shape, shapes_by_order
from catalog_pipeline.model.buffers import pieces, to_flags

# A country before a code, as in D-12345 and AD500, or in GB-SW1A 1AA.
_PREFIXED = r"^(?P<prefix>[^\pL\pN]*(?:[A-Z]{3}|\pL\pL?)[^\pL\pN]*)(?P<code>\pN(?:.*\pN){2}.*)$"
_HYPHENATED = r"^(?P<prefix>\s*[A-Za-z]{1,3}\s*-\s*)(?P<code>[A-Za-z]{1,2}\d.{3,6})$"


def mask_postal_code(values: pa.Array, context: Context) -> pa.Array:
    plain = partial(mask_identifier, context=context)

    def without_prefix(parts: pa.Array) -> pa.Array:
        prefix, code = parts.flatten()
        return join(prefix, pc.coalesce(_by_shape(code, context), plain(code)))

    def with_letters(codes: pa.Array) -> pa.Array:
        results = by_pattern(codes, _HYPHENATED, without_prefix)
        for mask in (
            partial(_by_shape, context=context),
            partial(by_pattern, pattern=_PREFIXED, then=without_prefix),
            plain,
        ):
            results = pc.coalesce(results, only(to_flags(results.is_null()), codes, mask))
        return results

    return either(are_digits(Layout(values).symbols), values, plain, with_letters)


def _by_shape(codes: pa.Array, context: Context) -> pa.Array:
    """Mask the codes that have letters and digits in the order of some shape. The rest become null."""
    table, cipher = shapes_by_order(), context.cipher("postal code")

    def replace(some: pa.Array) -> pa.Array:
        layout = Layout(some)
        orders = orders_of(layout.symbols).dictionary_encode()
        data, offsets = buffers(layout.symbols)
        data = data.copy()
        for label, rows in groups(orders.indices.to_numpy()):
            order = orders.dictionary[label].as_py()
            places = offsets[rows, None] + np.arange(len(order))
            data[places] = permute_by_shape(cipher, table[order], data[places])
        return layout.fill(pieces(data, offsets))

    return only(to_flags(pc.is_in(orders_of(Layout(codes).symbols), pa.array(list(table)))), codes, replace)
