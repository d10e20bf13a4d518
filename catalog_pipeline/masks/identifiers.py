"""The one-to-one mask that keeps a value's layout. It fits any value, so the others fall back on it."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import checksums
from catalog_pipeline.masks.arrays import amend, among, are_digits, either, join, to_digits, to_numbers
from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.masks.checksums import Checksum
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.codes import permute_codes
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.masks.numbers import MAX_DIGITS, permute_numbers
from catalog_pipeline.model.buffers import lengths_of

# Most nine-digit numbers are valid SSNs, so a value cannot say which country it is from.
_NINE_DIGITS = {"CA": checksums.LUHN, "IL": checksums.LUHN, "NL": checksums.BSN, "PT": checksums.NIF}
# A reader would take these for null, or for another number.
_AVOIDED = [*NULL_WORDS, "-0"]
_LONGEST_AVOIDED = max(map(len, _AVOIDED))


def mask_identifier(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context.cipher("identifier"), _NINE_DIGITS.get(context.locale.partition("_")[2]))


def mask_routing_number(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context.cipher("identifier"), checksums.ABA)


def _mask(values: pa.Array, cipher: Cipher, nine_digits: Checksum | None) -> pa.Array:
    layout = Layout(values)
    is_number = are_digits(layout.symbols)
    symbols = either(
        is_number, layout.symbols, partial(_number, cipher, nine_digits), partial(permute_codes, cipher)
    )
    results = layout.fill(symbols)
    if lengths_of(results).min() > _LONGEST_AVOIDED:
        return results
    return amend(among(results, _AVOIDED), results, lambda some: _mask(some, cipher, nine_digits))


def _number(cipher: Cipher, nine_digits: Checksum | None, digits: pa.Array) -> pa.Array:
    """Permute strings of digits and keep their leading zeros, so that 02134 agrees with 2134."""

    def short(some: pa.Array) -> pa.Array:
        return to_digits(permute_numbers(cipher, to_numbers(some, "uint64"), nine_digits), lengths_of(some))

    def long(some: pa.Array) -> pa.Array:
        significant = pc.ascii_ltrim(some, "0")
        zeros = pc.binary_repeat("0", lengths_of(some) - lengths_of(significant))
        return join(zeros, permute_codes(cipher, significant))

    if lengths_of(digits).max() <= MAX_DIGITS:
        return short(digits)
    return either(np.asarray(lengths_of(pc.ascii_ltrim(digits, "0")) <= MAX_DIGITS), digits, short, long)
