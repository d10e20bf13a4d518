"""Masks for keys, whose values must stay apart."""

from catalog_pipeline.masks.context import Mask


def as_key(mask: Mask) -> Mask:
    return mask
