"""Masks the header cells that name people, so that the words around a name stay."""

from collections import Counter

import pyarrow as pa

from catalog_pipeline.detect.header_spans import header_spans
from catalog_pipeline.masking.policy import Policy
from catalog_pipeline.masking.value_mask import ValueMask
from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.spans import replace_spans
from catalog_pipeline.people.known_values import Origin


def mask_header_cells(values: pa.Array, masker: Masker, policy: Policy) -> pa.Array:
    """Give each personal part the mask of its kind. Cells that would become equal are numbered."""

    def replace(kind: str | None, texts: list[str]) -> list[str]:
        return ValueMask.of(Origin(kind or "FREE_TEXT"), None, policy).apply(masker, texts)

    cells = values.drop_null().unique().to_pylist()
    uses: Counter[str] = Counter()
    masks = {}
    for cell, mask in zip(cells, replace_spans(cells, header_spans(cells), replace), strict=True):
        uses[mask] += 1
        masks[cell] = mask if uses[mask] == 1 else f"{mask} {uses[mask]}"
    return pa.array(map(masks.get, values.to_pylist()), pa.string())
