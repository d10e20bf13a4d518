"""Masks the header cells that name people, so that the words around a name stay."""

from itertools import count

import pyarrow as pa

from catalog_pipeline.detect.header_spans import header_spans
from catalog_pipeline.masking.policy import Policy
from catalog_pipeline.masking.value_mask import ValueMask
from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.spans import replace_spans, size_of
from catalog_pipeline.people.known_values import Origin


def mask_header_cells(values: pa.Array, masker: Masker, policy: Policy) -> pa.Array:
    """Give each personal part the mask of its kind. Cells that would become equal are numbered."""

    def replace(kind: str | None, texts: list[str]) -> list[str]:
        return ValueMask.of(Origin(kind or "FREE_TEXT"), None, policy).apply(masker, texts)

    cells = values.drop_null().unique().to_pylist()
    masks = dict(zip(cells, replace_spans(cells, header_spans(cells), replace), strict=True))
    taken: set[str] = set()
    for cell, mask in masks.items():
        numbers = count(2)
        while masks[cell] in taken:
            masks[cell] = _numbered(mask, next(numbers), cell)
        taken.add(masks[cell])
    return pa.array(map(masks.get, values.to_pylist()), pa.string())


def _numbered(mask: str, number: int, cell: str) -> str:
    """Put a number after a mask, or over its end where the cell would grow."""
    ending = f" {number}"
    characters, size = (max(map(measure, (mask, cell))) - len(ending) for measure in (len, size_of))
    return (mask[: max(characters, 0)].encode()[: max(size, 0)].decode(errors="ignore") + ending).lstrip()
