"""The texts that stand for redacted values."""

import pyarrow as pa

from catalog_pipeline.model.fields import Field, placeholder


def placeholders(originals: pa.Array, field: Field) -> pa.Array:
    """Return the placeholder of each value."""
    return pa.repeat(placeholder(field.type), len(originals))
