"""Replaces prose by filler text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import join
from catalog_pipeline.masks.context import Context

_FILLER = """
    ad aliqua amet anim aute cillum commodo culpa dolor duis elit enim esse est fugiat ipsum irure labore
    lorem magna minim mollit nisi nulla officia quis sed sint sit tempor velit veniam
"""
_SENTENCE_WORDS = 8


def mask_text(values: pa.Array, context: Context) -> pa.Array:
    filler = pa.array(_FILLER.split())
    choices = context.cipher("text").of_texts(values).view(np.uint8)[:, :_SENTENCE_WORDS] % len(filler)
    sentences = pc.binary_join_element_wise(*(filler.take(column) for column in choices.T), " ")
    return join(pc.ascii_capitalize(sentences), ".")
