"""A leaf field's values, as the classifier sees them."""

from dataclasses import dataclass

import pyarrow as pa

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import FieldPath


@dataclass(frozen=True)
class Column:
    path: FieldPath
    type: FieldType  # declared by the file, or inferred from the text
    values: pa.Array  # text, with nulls; empty for a field known only from a schema
