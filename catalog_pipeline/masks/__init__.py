"""Turns a column into a masked column. docs/masks.md defines each mask."""

from catalog_pipeline.masks.blanks import unchanged
from catalog_pipeline.masks.key import MaskKey
from catalog_pipeline.masks.masker import Masked, Masker
from catalog_pipeline.masks.rules import MaskRule

__all__ = ["MaskKey", "MaskRule", "Masked", "Masker", "unchanged"]
