"""The text that stands for a redacted text, and is never the longer of the two.

A short text gets one letter whatever its length, which would tell `male` from `female`.
"""

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.fields import FieldType, placeholder

WORD, LETTER = placeholder(FieldType.STRING), "X"


def redaction(text: str) -> str:
    return WORD if len(text) >= len(WORD) else LETTER


def redactions(texts: pa.Array) -> pa.Array:
    """Return the redaction of each text, and null for null."""
    return pc.if_else(pc.greater_equal(pc.utf8_length(texts), len(WORD)), WORD, LETTER)
