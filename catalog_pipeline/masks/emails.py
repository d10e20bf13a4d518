"""Masks an email address with the masked names of its mailbox, and a code that keeps it one-to-one."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays, pools
from catalog_pipeline.masks.arrays import Numbers, only
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.mailboxes import names_in
from catalog_pipeline.masks.name_words import Role
from catalog_pipeline.masks.names import mask_words, plain
from catalog_pipeline.masks.padded_texts import PaddedTexts, join_padded
from catalog_pipeline.masks.tokens import base32
from catalog_pipeline.model.buffers import to_flags

_LONGEST = 40
_CODE = 16  # characters, or as many as there is room for: 10 beside the two longest names
_DOMAINS = ("@example.com", "@example.net", "@example.org")
_NOBODY = "user"
_NOT_IN_CODE = np.uint64(0xE0E0_E0E0)


def mask_email(values: pa.Array, context: Context) -> pa.Array:
    # Sources are joined on addresses, so these are the same in every locale.
    context = replace(context, locale="en_US")
    data, offsets = arrays.buffers(values)
    signs = np.flatnonzero(data == ord("@"))
    if len(signs) == len(values) > 0 and ((signs >= offsets[:-1]) & (signs < offsets[1:])).all():
        return _mask(values, context)
    return only(to_flags(pc.match_substring(values, "@")), values, lambda some: _mask(some, context))


def _mask(addresses: pa.Array, context: Context) -> pa.Array:
    keys = pools.canonical(addresses)
    macs = context.cipher("email").of_texts(keys)
    words, given, surname = names_in(plain(keys))
    first = _masked(words, given, context, Role.GIVEN)
    last = _masked(words, surname, context, Role.SURNAME, is_nameless=(given < 0) & (surname < 0))
    domain = PaddedTexts.of(pa.array(_DOMAINS)).pick(macs[:, 0] & _NOT_IN_CODE)
    room = _LONGEST - first.lengths - last.lengths - domain.lengths
    code = PaddedTexts(base32(macs).view("V16").ravel(), np.minimum(room, _CODE))
    return join_padded(first, last, code, domain)


def _masked(
    words: pa.Array, places: Numbers, context: Context, role: Role, is_nameless: Numbers | bool = False
) -> PaddedTexts:
    """Return the mask of the word at each place and a dot, or nothing for the place -1."""
    is_used = np.zeros(len(words) + 1, bool)
    is_used[places] = True
    masks = only(is_used[:-1], words, lambda used: mask_words(used, context, role))
    texts = pa.concat_arrays([masks, pa.array([_NOBODY, None], pa.string())])
    return PaddedTexts.of(arrays.join(texts, ".").fill_null("")).take(places - is_nameless)
