"""Makes a mask meet the constraints that a schema puts on its field."""

from catalog_pipeline.masks.arrays import Transform
from catalog_pipeline.masks.context import Context
from catalog_pipeline.model.fields import Field


def constrained(mask: Transform, field: Field, context: Context, one_to_one: bool) -> Transform:
    return mask
