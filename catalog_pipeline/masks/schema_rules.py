"""Decides which masks follow a schema, and whether they may use the values that it lists."""

from dataclasses import replace

from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.fields import CATEGORIES, Field

# The masks whose results the user decides, and that no schema bends.
SPELLED_OUT = ("constant", "partial", "generalise", "custom")

# A list of these names no one.
_SHARED = (*CATEGORIES, "AGE", "CITY", "POSTAL_CODE", "SALARY")


def with_schema(screened: Field, stated: Field) -> Field:
    """Return a field with those constraints of its schema that the screen withheld, but that are safe."""
    shown, whole = Constraints.of(screened), Constraints.of(stated)
    if screened.classification not in _SHARED:
        whole = replace(whole, enum=None, patterns=())
    if shown == whole:
        return screened
    return (shown & whole).put_on(replace(screened, properties=dict(screened.properties)))
