"""The properties of a field that its mask depends on, besides its classification and type."""

from typing import Any

from catalog_pipeline.model.constraints import CONSTRAINTS
from catalog_pipeline.model.fields import Field

ONE_TO_ONE = "one_to_one"

_SETTINGS = ("day_first", "decimal_comma", "comma_list", CONSTRAINTS, ONE_TO_ONE)


def mask_settings(node: Field) -> dict[str, Any]:
    return {name: node.get(name) for name in _SETTINGS if name in node.properties}
