"""Masks made from a keyed hash, which not even the key's holder can run backwards."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays, pools
from catalog_pipeline.masks.arrays import Numbers, amend, from_rows, join, matches, only
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.masks.padded_texts import PaddedTexts, join_padded
from catalog_pipeline.model.buffers import lengths_of, to_flags

_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8  # by byte
_HEX = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)  # two characters by byte
_DOMAINS = ("@example.com", "@example.net", "@example.org")
_FILLER = """
    ad aliqua amet anim aute cillum commodo culpa dolor duis elit enim esse est fugiat ipsum irure labore
    lorem magna minim mollit nisi nulla officia quis sed sint sit tempor velit veniam
"""
_SENTENCE_WORDS = 8


def mask_email(values: pa.Array, context: Context) -> pa.Array:
    def replace(addresses: pa.Array) -> pa.Array:
        cipher = context.cipher("email")
        macs = cipher.of_texts(pools.canonical(addresses))
        choices = cipher.encryptor()(macs).view("<u4")
        first, last, domain = (words.pick(choices[:, place]) for place, words in enumerate(_address_parts()))
        code = PaddedTexts(_base32(macs).view("V16").ravel(), np.full(len(macs), 16))
        return join_padded(first, last, code, domain)

    data, offsets = arrays.buffers(values)
    signs = np.flatnonzero(data == ord("@"))
    if len(signs) == len(values) and ((signs >= offsets[:-1]) & (signs < offsets[1:])).all():
        return replace(values)
    return only(to_flags(pc.match_substring(values, "@")), values, replace)


def mask_secret(values: pa.Array, context: Context) -> pa.Array:
    return from_rows(_base32(context.cipher("secret").of_texts(values)))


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


def mask_text(values: pa.Array, context: Context) -> pa.Array:
    filler = pa.array(_FILLER.split())
    choices = context.cipher("text").of_texts(values).view(np.uint8)[:, :_SENTENCE_WORDS] % len(filler)
    sentences = pc.binary_join_element_wise(*(filler.take(column) for column in choices.T), " ")
    return join(pc.ascii_capitalize(sentences), ".")


def mask_by_hash(values: pa.Array, context: Context) -> pa.Array:
    """Hash values, ignoring the letter case of an email address and the separators of a long number."""
    keys = amend(matches(values, r"^\s*\S+@\S+\s*$"), values, pools.canonical)
    is_grouped = matches(keys, r"^[ (+]*(\d[ ()./-]*){7,}$") & ~matches(keys, r"^\d+\.\d+$")
    keys = amend(is_grouped, keys, lambda some: Layout(some).symbols)
    return from_rows(_HEX[context.cipher("hash").of_texts(keys).view(np.uint8)].view(np.uint8))


def _base32(macs: Numbers) -> Numbers:
    """Spell each MAC as sixteen base-32 characters, which hold 80 bits."""
    return np.frombuffer(macs.tobytes().translate(_BASE32), np.uint8).reshape(-1, 16)


@cache
def _address_parts() -> list[PaddedTexts]:
    """Return the first names, last names and domains. They ignore the locale, so that joins hold."""
    names = (pools.names("en_US", kind).entries for kind in ("first_name", "last_name"))
    mailbox = (join(pc.ascii_lower(part), ".").to_pylist() for part in names)
    return [*map(PaddedTexts.of, (*mailbox, _DOMAINS))]
