"""Shows a stretch of a sheet as delimited text, with a line for each of its rows."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from catalog_pipeline.formats.xlsx.addresses import LAST_ROW, Area
from catalog_pipeline.formats.xlsx.workbook import Cell, Row, Sheet, Workbook

Spell = Callable[[Cell], str]

ALL_ROWS = range(1, LAST_ROW + 1)

_FIRST_ROWS = 1000
_FIRST_CHARACTERS = 1 << 20
_WIDEST_CLAIM = 200


class Grid:
    """The columns that a sheet's lines have, judging by its first rows.

    A table often starts in column B or C. The empty columns before it are moved to the end of each line,
    where they show only if a later row uses them.
    """

    def __init__(self, book: Workbook, sheet: Sheet, spell: Spell, rows: range = ALL_ROWS) -> None:
        self._book, self._sheet, self._spell, self.rows = book, sheet, spell, rows
        used: set[int] = set()
        count = characters = claimed = 0
        for row in self._own_rows():
            texts = {cell.column: text for cell in row.cells if (text := spell(cell)).strip(' ,;|"')}
            used |= texts.keys()
            count, characters = count + bool(texts), characters + sum(map(len, texts.values()))
            if count >= _FIRST_ROWS or characters >= _FIRST_CHARACTERS:
                claimed = _claimed_width(row)
                break
        self.is_empty = not used
        self._left = min(used, default=1)
        self._width = max(*used, claimed if claimed <= _WIDEST_CLAIM else 0, 1)

    def place(self, column: int) -> int:
        """Return where a column stands in a line, from 0."""
        return (column - self._left) % self._width if column <= self._width else column - 1

    def cells(self, row: Row) -> list[str]:
        texts = [""] * self._width
        for cell in row.cells:
            if text := self._spell(cell):
                if cell.column > len(texts):
                    texts += [""] * (cell.column - len(texts))
                texts[self.place(cell.column)] = text
        return texts

    def lines(self, delimiter: str) -> Iterator[bytes]:
        last = self.rows.start - 1
        for row in self._own_rows():
            if any(cells := self.cells(row)):
                yield ("\n" * (row.number - last - 1) + delimiter.join(cells) + "\n").encode()
                last = row.number

    def _own_rows(self) -> Iterator[Row]:
        rows = takewhile(lambda row: row.number < self.rows.stop, self._book.rows(self._sheet))
        return (row for row in rows if row.number >= self.rows.start)


def _claimed_width(row: Row) -> int:
    """Return the last column that the sheet says it has. Some writers leave that out."""
    stated = row.element.getroottree().getroot().iterfind("{*}dimension")
    return max((Area.parse(each.get("ref", "")).right for each in stated), default=0)
