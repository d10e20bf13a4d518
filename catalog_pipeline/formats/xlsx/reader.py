"""Scans and masks a sheet as a CSV table, whose lines are its rows and whose cells are never quoted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.csv.cells import CsvChunk
from catalog_pipeline.formats.csv.head import Head, read_head
from catalog_pipeline.formats.csv.reader import FOOTER, SUBHEADER, TITLE, CsvReader
from catalog_pipeline.formats.xlsx import formulas
from catalog_pipeline.formats.xlsx.workbook import Cell
from catalog_pipeline.model.buffers import Ints, any_of, bytes_of
from catalog_pipeline.model.paths import FieldPath

DELIMITER = "\t"

_DIALECT = {"delimiter": DELIMITER, "quote": "none", "escape": "none", "encoding": "utf-8"}
# Characters that XML lacks stand in for those that would end a cell or a line.
_STAND_INS = {"\t": "\x1f", "\n": "\x1e", "\r": "\x1d"}
_NEXT_CELL = "\x1c"  # in a masked title or footer, which is one value for its whole row
_HIDE = str.maketrans(_STAND_INS | dict.fromkeys((*_STAND_INS.values(), _NEXT_CELL), " "))
_SHOW = str.maketrans({stand_in: character for character, stand_in in _STAND_INS.items()})


def spelled(cell: Cell) -> str:
    """Return a cell as its line has it. A formula without a result shows the value that it spells out."""
    text = cell.text if cell.text is not None else cell.formula and formulas.constant(cell.formula)
    return (text if text.isprintable() else text.translate(_HIDE)) if text else ""


def restored(text: str) -> str:
    return text if text.isprintable() else text.translate(_SHOW)


def masked_rows(copy: BinaryIO) -> Iterator[list[str]]:
    """Yield the cells in each line of a masked copy, spelled as by `spelled`."""
    for line in copy:
        yield line.decode().removesuffix("\n").replace(_NEXT_CELL, DELIMITER).split(DELIMITER)


class SheetChunk(CsvChunk):
    def column(self, path: FieldPath) -> pa.Array:
        return _swapped(super().column(path), {new: old for old, new in _STAND_INS.items()})

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        of_rows = _STAND_INS | {DELIMITER: _NEXT_CELL}
        super().replace(
            {
                path: _swapped(texts, of_rows if path in (TITLE, SUBHEADER, FOOTER) else _STAND_INS)
                for path, texts in columns.items()
            }
        )

    def _cut_ends(self, dropped: Ints) -> Ints:
        """Leave a blank line for a dropped row, so that each line still stands for its row of the sheet."""
        return self._rows.ends[dropped]


class SheetReader(CsvReader):
    parallel = False  # each process would parse the whole sheet
    _chunk_class = SheetChunk

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        super().__init__(opener, replace(options, settings={**options.settings, **_DIALECT}))

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        return {"decimal_comma": False}  # numbers are stored with a point in any country

    @cached_property
    def _head(self) -> Head:
        encoding, layout = read_head(self.opener, self._settings, self.options.is_personal, notes=True)
        texts: dict[str, Any] = {key: [*map(restored, getattr(layout, key))] for key in ("names", "labels")}
        return Head(encoding, replace(layout, **texts))


def _swapped(texts: pa.Array, swaps: Mapping[str, str]) -> pa.Array:
    texts = texts.cast(pa.string())
    for old, new in swaps.items() if any_of(bytes_of(texts), "".join(swaps)).any() else ():
        texts = pc.replace_substring(texts, old, new)
    return texts
