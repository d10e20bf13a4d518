"""Recomputes the fields that follow from other fields of their record."""

from collections.abc import Mapping

import pyarrow as pa

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath

DERIVED = "derived"

Columns = Mapping[FieldPath, pa.Array]


def derive(chunk: Chunk, fields: Mapping[FieldPath, Field], originals: Columns, masked: Columns) -> Columns:
    return {}
