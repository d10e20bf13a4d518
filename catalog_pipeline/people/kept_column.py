"""A kept column of one chunk, as the plain texts in which personal values are looked for."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.encodings import unpack
from catalog_pipeline.model.buffers import Ints
from catalog_pipeline.model.fields import Field
from catalog_pipeline.people.scope import Scope


class KeptColumn:
    """A column's plain cells, followed by the texts inside its encoded ones."""

    def __init__(self, values: pa.Array, node: Field | None, scope: Scope) -> None:
        self.cell_count = len(values)
        self.texts, self.labels = values, None
        # The texts with null for those that cannot hold a known value, or None if none can.
        self.searchable = scope.searchable(values, node)
        self._inside = None if self.searchable is None else unpack(values)
        if self._inside:
            self.texts = pa.concat_arrays([self._inside.rest, self._inside.texts])
            self.labels = pa.concat_arrays([pa.nulls(len(values), pa.string()), self._inside.labels])
            self.searchable = scope.searchable(self.texts, node)

    @cached_property
    def cells(self) -> Ints:
        """Return the cell of each text."""
        own = np.arange(self.cell_count)
        return np.concatenate([own, self._inside.cells]) if self._inside else own

    def rebuilt(self, texts: dict[int, str]) -> pa.Array | None:
        """Return the new cells, given the texts that changed. A null, or None for all, means no change."""
        new = pa.array(map(texts.get, range(len(self.texts))), pa.string()) if texts else None
        if not self._inside:
            return new
        packed = self._inside.repack(None if new is None else new[self.cell_count :])
        return packed if new is None else pc.coalesce(packed, new[: self.cell_count])
