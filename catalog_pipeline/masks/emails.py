"""Masks email addresses."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays, pools
from catalog_pipeline.masks.arrays import join, only
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.padded_texts import PaddedTexts, join_padded
from catalog_pipeline.masks.tokens import base32
from catalog_pipeline.model.buffers import to_flags

_DOMAINS = ("@example.com", "@example.net", "@example.org")


def mask_email(values: pa.Array, context: Context) -> pa.Array:
    def replace(addresses: pa.Array) -> pa.Array:
        cipher = context.cipher("email")
        macs = cipher.of_texts(pools.canonical(addresses))
        choices = cipher.encryptor()(macs).view("<u4")
        first, last, domain = (words.pick(choices[:, place]) for place, words in enumerate(_address_parts()))
        code = PaddedTexts(base32(macs).view("V16").ravel(), np.full(len(macs), 16))
        return join_padded(first, last, code, domain)

    data, offsets = arrays.buffers(values)
    signs = np.flatnonzero(data == ord("@"))
    if len(signs) == len(values) and ((signs >= offsets[:-1]) & (signs < offsets[1:])).all():
        return replace(values)
    return only(to_flags(pc.match_substring(values, "@")), values, replace)


@cache
def _address_parts() -> list[PaddedTexts]:
    """Return the first names, last names and domains. They ignore the locale, so that joins hold."""
    names = (pools.names("en_US", kind).entries for kind in ("first_name", "last_name"))
    mailbox = (join(pc.ascii_lower(part), ".").to_pylist() for part in names)
    return [*map(PaddedTexts.of, (*mailbox, _DOMAINS))]
