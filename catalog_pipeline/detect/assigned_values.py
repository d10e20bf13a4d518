"""Finds the values that their labels call personal, in whole columns of records written as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.digit_runs import is_digit
from catalog_pipeline.detect.findings import Span, without_overlaps
from catalog_pipeline.detect.text_search import (
    ASSIGNMENT,
    classify_assigned,
    find_assigned,
    is_personal_label,
)
from catalog_pipeline.model.buffers import Ints, any_of, bytes_of, to_arrow, to_flags

_WORD = r"[\w\x80-\xff-]+"  # in UTF-8
_LABEL_OR_REST = rf"(?s).*?((?:{_WORD} ){{0,2}}{_WORD}){ASSIGNMENT}|.+"
_MAYBE_LABEL = rf"[A-Za-z\x80-\xff]_?\d?{ASSIGNMENT}(?:[^/]|/[^/])"
_LONGEST_VALUE = 2000


def find_assigned_values(values: pa.Array, labels: pa.Array | None = None) -> dict[int, list[Span]]:
    """Return, by row, the personal values in JSON, PHP, `key=value` pairs or a URL's query.

    `labels` gives the key under which each whole text stands, where that is known.
    """
    rows = _rows_with_personal_labels(values)
    texts = values.take(to_arrow(rows)).to_pylist()
    found = {row: list(find_assigned(text)) for row, text in zip(rows.tolist(), texts, strict=True)}
    if labels is not None:
        rows = _rows_among(labels, list(filter(is_personal_label, labels.unique().drop_null().to_pylist())))
        pairs = (each.take(to_arrow(rows)).to_pylist() for each in (labels, values))
        for row, label, text in zip(rows.tolist(), *pairs, strict=True):
            if text and len(text) <= _LONGEST_VALUE and (name := classify_assigned(label, text)):
                found.setdefault(row, []).append(Span(0, len(text), name))
    return {row: without_overlaps(spans) for row, spans in sorted(found.items()) if spans}


def _rows_with_personal_labels(values: pa.Array) -> Ints:
    """Return the rows worth searching. Cells with the same labels are judged together."""
    data = bytes_of(values)
    if not len(data) or data.max() <= ord("9"):
        return np.zeros(0, np.int64)
    marks = np.flatnonzero(any_of(data, ":=>"))
    # Two digits before a colon are a time.
    if (is_digit(data.take(marks - 1, mode="clip")) & is_digit(data.take(marks - 2, mode="clip"))).all():
        return np.zeros(0, np.int64)
    cells = values.cast(pa.binary())
    rows = np.flatnonzero(to_flags(pc.match_substring_regex(cells, _MAYBE_LABEL)))
    if not len(rows):
        return rows
    labels = pc.replace_substring_regex(cells.take(to_arrow(rows)), _LABEL_OR_REST, "\\1\n")
    return rows[_rows_among(labels, list(filter(_has_personal_label, labels.unique().to_pylist())))]


def _has_personal_label(labels: bytes) -> bool:
    for label in labels.decode(errors="replace").splitlines():
        words = label.split()
        if any(is_personal_label(" ".join(words[start:])) for start in range(len(words))):
            return True
    return False


def _rows_among(values: pa.Array, wanted: list[str] | list[bytes]) -> Ints:
    return np.flatnonzero(to_flags(pc.is_in(values, pa.array(wanted, values.type))))
