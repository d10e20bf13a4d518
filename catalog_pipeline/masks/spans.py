"""Replaces parts of texts, with one call of a mask for all the parts of each classification."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from catalog_pipeline.model.span_table import SpanTable

Replace = Callable[[str | None, list[str]], list[str]]

_LABELS: dict[str | None, str] = {
    **dict.fromkeys(("FULL_NAME", "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME"), "NAME"),
    "STREET_ADDRESS": "ADDRESS",
    "CITY": "PLACE",
    "DATE_OF_BIRTH": "DATE",
    "FREE_TEXT": "TEXT",
    None: "TEXT",
}


def replace_spans(texts: Sequence[str], spans: SpanTable, replace: Replace) -> list[str]:
    """Replace the spans of the texts. Spans that overlap become one."""
    if not len(spans.rows):
        return list(texts)
    offsets = np.cumsum([0, *map(len, texts)])
    shift = offsets[spans.rows]
    rows, starts, ends, names = _merged(spans._replace(starts=spans.starts + shift, ends=spans.ends + shift))

    # Each text is cut into one kept part, and then a replaced and a kept part for each of its spans.
    whole = "".join(texts)
    cuts = np.sort(np.concatenate((offsets, starts, ends)))
    parts = np.array([whole[start:end] for start, end in pairwise(cuts.tolist())], object)
    places = rows + 2 * np.arange(len(rows)) + 1
    for name in dict.fromkeys(names):
        chosen = places[names == name]
        parts[chosen] = np.array(replace(name, parts[chosen].tolist()), object)
    every = np.arange(len(offsets))
    bounds, new = every + 2 * np.searchsorted(rows, every), parts.tolist()
    return ["".join(new[start:end]) for start, end in pairwise(bounds.tolist())]


def labels_of(classification: str | None, texts: list[str]) -> list[str]:
    """Return a label such as `[NAME]` for each text."""
    return [f"[{_LABELS.get(classification, classification)}]"] * len(texts)


def _merged(spans: SpanTable) -> SpanTable:
    """Sort and merge spans whose positions count from the first text. Two that cross lose their kind."""
    order = np.lexsort((-spans.ends, spans.starts, spans.rows))
    starts, ends = spans.starts[order], spans.ends[order]
    first = np.flatnonzero(np.append(True, starts[1:] >= np.maximum.accumulate(ends)[:-1]))
    reach = np.maximum.reduceat(ends, first)
    kinds = np.where(reach > ends[first], np.array(None), spans.classifications[order[first]])
    return SpanTable(spans.rows[order[first]], starts[first], reach, kinds)
