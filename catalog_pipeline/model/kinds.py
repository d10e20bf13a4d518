"""The kinds of personal values that lie inside a field."""

from catalog_pipeline.model.fields import Field


def kinds_inside(node: Field) -> list[str]:
    """Return the classifications that a crawl or masking found in its cells, beside the field's own."""
    # A plugin may use either name for a value of any shape.
    found = (kinds for name in ("contains", "stray_kinds") if isinstance(kinds := node.get(name), list))
    return sorted({str(kind) for kinds in found for kind in kinds if kind != node.classification})
