"""The plain texts inside the encoded cells of a column."""

from functools import cache

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.encodings.candidates import candidates
from catalog_pipeline.formats.encodings.pieces import CellOpener, Piece
from catalog_pipeline.model.buffers import to_arrow


class Unpacked:
    """The cells of a column that hold something encoded, each cut into plain texts.

    The texts stand for all of such a cell, including what lies between its encoded parts, and none of them
    needs unpacking again. Change these cells only through `repack`, which keeps them valid.
    """

    def __init__(self, values: pa.Array, opened: dict[int, Piece]) -> None:
        self._values, self._opened = values, opened
        leaves = [(row, leaf) for row, piece in opened.items() for leaf in piece.leaves()]
        self.texts = pa.array([leaf.text for _, leaf in leaves], pa.string())
        # The key under which each text stands, or null.
        self.labels = pa.array([leaf.label for _, leaf in leaves], pa.string())
        # The row of each text's cell, in ascending order.
        self.cells = np.array([row for row, _ in leaves], np.int64)

    @property
    def rest(self) -> pa.Array:
        """Return the column with null in place of the cells that the texts stand for."""
        is_plain = np.ones(len(self._values), bool)
        is_plain[self.cells] = False
        return self._values.take(to_arrow(np.arange(len(is_plain)), is_plain))

    def repack(self, texts: pa.Array | None) -> pa.Array:
        """Return the new cells, given the new texts. In both, a null stands for no change.

        What is damaged or past a limit becomes the placeholder, even if no text has changed.
        """
        news = iter([None] * len(self.texts) if texts is None else texts.to_pylist())
        cells: list[str | None] = [None] * len(self._values)
        for row, piece in self._opened.items():
            if (new := piece.packed(news)) != piece.text:
                cells[row] = new
        return pa.array(cells, pa.string())


def unpack(values: pa.Array) -> Unpacked | None:
    """Open what is encoded in a text column, through all its layers. Return None if there is nothing."""
    rows = candidates(values)
    if not len(rows):
        return None
    open_cell = cache(CellOpener(values.nbytes).open)
    pieces = zip(rows.tolist(), map(open_cell, values.take(to_arrow(rows)).to_pylist()), strict=True)
    opened = {row: piece for row, piece in pieces if piece.parts or piece.is_unreadable}
    return Unpacked(values, opened) if opened else None
