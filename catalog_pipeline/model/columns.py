"""The columns of leaf fields, as readers gather them and the classifier receives them."""

from dataclasses import dataclass

import pyarrow as pa

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import FieldPath

# The properties that a format gives a field, by name.
Stated = tuple[tuple[str, str | tuple[str, ...] | None], ...]


@dataclass(frozen=True)
class Leaf:
    """The type and other facts that a chunk knows about one of its columns."""

    type: FieldType | None  # None where the file does not say: CSV, XML, a column of JSON nulls
    repeated: bool = False
    label: str = ""  # what a second header row says of it: a unit or a question
    stated: Stated = ()


# Pieces of columns, from several chunks or files.
Gathered = dict[FieldPath, list[tuple[Leaf, pa.Array]]]


@dataclass(frozen=True)
class Column:
    """A leaf field's path, type and values, as the classifier receives them."""

    path: FieldPath
    type: FieldType  # declared by the file, or inferred from the text
    values: pa.Array  # text, with nulls; empty for a field known only from a schema
    label: str = ""
