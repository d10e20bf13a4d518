"""Masks passwords, secrets and PINs."""

import string
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import join, matches
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.keyed_texts import keyed_texts, unlike
from catalog_pipeline.model.buffers import lengths_of, to_flags

_LONGEST_TOKEN, _LONGEST_DIGEST = 16, 256
_BASE32 = string.ascii_lowercase + "234567"
_UUID = r"^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$"
# A column of these may demand their form: bytes, a digest, or a bcrypt hash with its cost.
_HEX_BYTES = r"^(?P<head>(?:\\{1,2}|0)[xX])(?P<body>(?:[[:xdigit:]]{2}){4,})$"
_DIGEST = r"^(?P<head>\*?)(?P<body>(?:[[:xdigit:]]{2}){16,})$"
_BCRYPT = r"^(?P<head>\$2[abxy]?\$\d\d\$)(?P<body>[./[:alnum:]]{53})$"
_FORMS = {_HEX_BYTES: "0123456789abcdef", _DIGEST: "0123456789abcdef", _BCRYPT: _BASE32}


def mask_secret(values: pa.Array, context: Context) -> pa.Array:
    """Replace each secret by a keyed token that is no longer. Bytes, hashes and UUIDs keep their form."""
    cipher = context.cipher("secret")

    def token(alphabet: str, some: pa.Array) -> pa.Array:
        lengths = np.minimum(pc.utf8_length(some).to_numpy(), _LONGEST_TOKEN)
        return keyed_texts(cipher, some, alphabet, lengths)

    def short_token(some: pa.Array) -> pa.Array:
        return unlike(token(string.ascii_letters + string.digits, some), some)

    def in_form(alphabet: str, parts: pa.Array) -> pa.Array:
        head, body = parts.flatten()
        new = keyed_texts(cipher, body, alphabet, np.minimum(lengths_of(body), _LONGEST_DIGEST))
        return join(head, pc.if_else(pc.ascii_is_upper(body), pc.ascii_upper(new), new))

    def uuid(some: pa.Array) -> pa.Array:
        digits = keyed_texts(cipher, pc.ascii_lower(some), _FORMS[_DIGEST], np.full(len(some), 30))
        new = pc.replace_substring_regex(digits, "(.{8})(.{4})(.{3})(.{3})(.{12})", r"\1-\2-4\3-8\4-\5")
        return pc.if_else(pc.ascii_is_upper(some), pc.ascii_upper(new), new)

    is_short = to_flags(pc.less(pc.utf8_length(values), _LONGEST_TOKEN))
    return pc.coalesce(
        *(arrays.by_pattern(values, form, partial(in_form, alphabet)) for form, alphabet in _FORMS.items()),
        arrays.only(matches(values, _UUID), values, uuid),
        arrays.either(is_short, values, short_token, partial(token, _BASE32)),
    )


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
