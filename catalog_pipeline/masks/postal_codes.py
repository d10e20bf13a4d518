"""Masks postal codes."""

import pyarrow as pa

from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.identifiers import mask_identifier


def mask_postal_code(values: pa.Array, context: Context) -> pa.Array:
    return mask_identifier(values, context)
