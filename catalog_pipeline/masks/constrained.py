"""Makes masks and placeholders meet the constraints that a schema puts on their field."""

import pyarrow as pa

from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.fields import Field


def constrained_masks(
    originals: pa.Array,
    masks: pa.Array,
    mask: Mask,
    field: Field,
    context: Context,
    name: str,
    one_to_one: bool,
) -> pa.Array:
    """Replace the masks that break a constraint which their originals meet.

    `mask` gave the masks, and gives no null. `name` is its classification, or `hash`.
    """
    if not Constraints.of(field) or not len(originals):
        return masks
    from catalog_pipeline.masks.domains import members

    return members.fit_masks(originals, masks, mask, field, context, name, one_to_one)


def constrained_placeholders(placeholders: pa.Array, field: Field) -> pa.Array:
    """Replace the placeholders that break a constraint. Their originals have no say."""
    if not Constraints.of(field):
        return placeholders
    from catalog_pipeline.masks.domains import members

    return members.fit_placeholders(placeholders, field)


def has_few_values(field: Field) -> bool:
    """Return whether the constraints admit so few values that a mask may be its original."""
    if not Constraints.of(field):
        return False
    from catalog_pipeline.masks.domains import members

    return any(domain.few for domain in members.domains_of(field))
