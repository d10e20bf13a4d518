"""Finds the cells that show by their own brackets or quotes that they hold items."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.encodings.items import Parser, Shape
from catalog_pipeline.model.buffers import Ints, any_of, bytes_of, offsets_of


def bracketed_rows(values: pa.Array) -> Ints:
    """Return the rows that are worth giving to `parse_shape`."""
    data, offsets = bytes_of(values), offsets_of(values)
    if not len(data):
        return np.zeros(0, np.int64)
    offsets = offsets - offsets[0]
    firsts = data.take(offsets[:-1], mode="clip")
    rows = np.flatnonzero(any_of(firsts, "{[(<\"' \n"))
    lasts = data.take(offsets[rows + 1] - 1)
    is_closed = any_of(lasts, "}])> \n") | any_of(firsts[rows], "\"'")
    return rows.compress(is_closed & (offsets[rows + 1] > offsets[rows]))


def parse_shape(text: str) -> Shape | None:
    """Return the items of a cell in any of the known notations."""
    from catalog_pipeline.formats.encodings import literals, markup, postgresql  # slow to compile

    is_literal_too = text.startswith("[") and text.endswith("]")
    parsers: list[Parser] = [] if is_literal_too else [postgresql.parse_range]
    parsers += [
        literals.parse_literal,
        postgresql.parse_array,
        literals.parse_unquoted_list,
        postgresql.parse_hstore,
        postgresql.parse_composite,
        postgresql.parse_tsvector,
        markup.parse_markup,
    ]
    return next((shape for parse in parsers if (shape := parse(text))), None)
