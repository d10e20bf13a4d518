"""Splices new bytes into old ones, so that everything between the edits stays as it was."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import (
    Bytes,
    Ints,
    bytes_of,
    common_width,
    lengths_of,
    pieces,
    to_arrow,
    windows,
)


class Edit(NamedTuple):
    """Spans of the old bytes, each with the bytes that take its place. An empty span is an insertion."""

    starts: Ints
    ends: Ints
    news: pa.Array  # of `pa.string()` or `pa.binary()`, without nulls


def spliced(data: bytes | Bytes, edits: Sequence[Edit], stretch: tuple[int, int] | None = None) -> Bytes:
    """Return the data, or a stretch of it, with the edits made. Their spans must not overlap.

    One `take` alternates old and new. An edit whose spans and new values all have one width, as most ids do,
    is simply written over the old bytes.
    """
    first, last = stretch or (0, len(data))
    widths = [common_width(np.concatenate([ends - starts, lengths_of(news)])) for starts, ends, news in edits]
    resized = [edit for edit, width in zip(edits, widths, strict=True) if not width]
    none: Ints = np.zeros(0, np.int32)
    starts = np.concatenate([none, *(edit.starts for edit in resized)])
    ends = np.concatenate([none, *(edit.ends for edit in resized)])
    order = np.argsort(starts + ends, kind="stable")  # an insertion comes before a span that starts there
    offsets = np.empty(2 * len(order) + 2, np.int32)
    offsets[0], offsets[-1] = first, last
    offsets[1:-1:2], offsets[2:-1:2] = starts.take(order), ends.take(order)
    news = (edit.news.view(pa.string()) for edit in resized)
    both = pa.concat_arrays([pieces(data, offsets), *news])  # a copy of our own
    for edit, width in zip(edits, widths, strict=True):
        if width:
            windows(bytes_of(both), width)[edit.starts - first] = bytes_of(edit.news).view(f"V{width}")
    picks = np.arange(len(offsets) - 1, dtype=np.int32)
    picks[1::2] = len(picks) + order
    return bytes_of(pc.take(both, to_arrow(picks), boundscheck=False))
