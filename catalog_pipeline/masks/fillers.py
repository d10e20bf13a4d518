"""Replaces prose by filler text."""

import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import buffers, join
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.keyed_texts import keyed_texts, unlike
from catalog_pipeline.model.buffers import lengths_of, spans

_FILLER = """
    ad aliqua amet anim aute cillum commodo culpa dolor duis elit enim esse est fugiat ipsum irure labore
    lorem magna minim mollit nisi nulla officia quis sed sint sit tempor velit veniam
"""
_SENTENCE_WORDS = 8
_COINED_LETTERS = 10


def mask_text(values: pa.Array, context: Context) -> pa.Array:
    """Replace each text by a sentence that is no longer.

    A few filler words cannot tell many texts apart, so a sentence that is cut short ends in a coined word.
    """
    cipher, filler = context.cipher("text"), pa.array(_FILLER.split())
    choices = cipher.of_texts(values).view(np.uint8)[:, :_SENTENCE_WORDS] % len(filler)
    sentences = join(pc.binary_join_element_wise(*(filler.take(column) for column in choices.T), " "), ".")
    room = pc.utf8_length(values).to_numpy()
    if (is_long := lengths_of(sentences) > room).any():
        # Each word counts with the space that follows it.
        ends = np.cumsum(lengths_of(filler)[choices] + 1, axis=1)
        kept = (ends * (ends < (room - _COINED_LETTERS)[:, None])).max(axis=1)
        data, offsets = buffers(sentences)
        words = spans(data.tobytes(), offsets[:-1], offsets[:-1] + kept)
        letters = np.minimum(room, _COINED_LETTERS)
        coined = keyed_texts(context.cipher("coined word"), values, string.ascii_lowercase, letters)
        short = join(words, unlike(coined, values), pc.if_else(room > _COINED_LETTERS, ".", ""))
        sentences = pc.if_else(is_long, short, sentences)
    return pc.ascii_capitalize(sentences)
