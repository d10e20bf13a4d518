"""Masks passwords, secrets and PINs."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import from_rows, join
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.tokens import base32
from catalog_pipeline.model.buffers import lengths_of


def mask_secret(values: pa.Array, context: Context) -> pa.Array:
    return from_rows(base32(context.cipher("secret").of_texts(values)))


def mask_pin(values: pa.Array, context: Context) -> pa.Array:
    """Replace digits by as many others. The result never shows whether there were leading zeros."""

    def replace(parts: pa.Array) -> pa.Array:
        sign, digits = parts.flatten()
        numbers, low = arrays.to_numbers(digits), 10 ** (lengths_of(digits).astype(np.int64) - 1)
        # Ten digits stay within 32 bits.
        size = np.where(low == 10**9, low, 9 * low)
        new = below(context.cipher("pin").of_numbers(numbers)[:, 0], size)
        return join(sign, arrays.to_digits(low + (new + (low + new == numbers)) % size))

    return arrays.by_pattern(values, r"^(?P<sign>-?)(?P<digits>\d{1,18})$", replace)
