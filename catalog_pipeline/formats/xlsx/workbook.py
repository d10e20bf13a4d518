"""A workbook's sheets, and the cells in their rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.xlsx import formulas
from catalog_pipeline.formats.xlsx.addresses import LAST_COLUMN, LAST_ROW, Area, column_number
from catalog_pipeline.formats.xlsx.package import DAMAGED, SAVE_AS_XLSX, Element, Package, name_of
from catalog_pipeline.formats.xlsx.strings import SharedStrings, plain_text
from catalog_pipeline.formats.xlsx.values import Calendar, NumberFormat, number_text, unescaped
from catalog_pipeline.model.errors import InputError

TRUE = ("1", "true")
_GENERAL = NumberFormat()
_XLSXWRITER = {"calcId": "124519", "fullCalcOnLoad": "1"}  # It stores 0 as the result of every formula.


class Sheet(NamedTuple):
    name: str
    kind: str  # `worksheet`, `chartsheet`, or a kind of macro sheet
    part: str
    size: int  # of its XML
    is_hidden: bool


@dataclass(slots=True)
class Cell:
    column: int  # from 1
    type: str  # as stored: `n`, `s`, `b`, `d`, `e`, `str` or `inlineStr`
    text: str | None  # None if it is empty, an error, or a formula that has no result
    formula: str | None  # each cell that an array formula fills has that formula
    stored: str  # its number, error or index among the shared strings, as the XML spells it
    element: Element


class Row(NamedTuple):
    number: int  # from 1
    cells: list[Cell]
    element: Element


def relationship_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


class Workbook:
    def __init__(self, package: Package, opener: Opener) -> None:
        self.package, self._opener = package, opener
        self.part = next(iter(package.related("", "officeDocument")), "")
        if self.part.endswith(".bin") or "content.xml" in package:
            raise InputError(f"the workbook is in the .xlsb or .ods format; {SAVE_AS_XLSX}")
        if not self.part or name_of(root := package.tree(self.part)) != "workbook":
            raise InputError("the file is a zip archive, but no workbook")
        self.root = root
        self.calendar = Calendar(any(each.get("date1904") in TRUE for each in root.iterfind("{*}workbookPr")))
        self._has_false_zeros = any(dict(each.items()) == _XLSXWRITER for each in root.iterfind("{*}calcPr"))
        related, self.sheets = package.relationships(self.part), []
        for each in root.iterfind("{*}sheets/{*}sheet"):
            kind, part = related.get(relationship_id(each), ("missing", ""))
            if part is None:
                raise InputError(DAMAGED)
            name, state = unescaped(each.get("name", "")), each.get("state", "visible")
            self.sheets.append(Sheet(name, kind, part, package.size(part) if part else 0, state != "visible"))
        if len({sheet.name.casefold() for sheet in self.sheets}) < max(len(self.sheets), 1):
            raise InputError(DAMAGED)

    @classmethod
    @contextmanager
    def open(cls, opener: Opener) -> Iterator["Workbook"]:
        with opener() as stream:
            yield cls(Package(stream), opener)

    @cached_property
    def strings(self) -> SharedStrings:
        return _strings_of(self._opener, next(iter(self.package.related(self.part, "sharedStrings")), None))

    @property
    def worksheets(self) -> list[Sheet]:
        return [sheet for sheet in self.sheets if sheet.kind == "worksheet"]

    @cached_property
    def tables(self) -> dict[Sheet, dict[str, Element]]:
        """Return each sheet's tables, by their parts."""
        related, tree = self.package.related, self.package.tree
        return {
            sheet: {part: tree(part) for part in related(sheet.part, "table")} for sheet in self.worksheets
        }

    def format_of(self, cell: Element) -> NumberFormat:
        return self._formats.get(cell.get("s", "0"), _GENERAL)

    def rows(self, sheet: Sheet) -> Iterator[Row]:
        """Stream a sheet's rows. The elements of each may be emptied when the next is asked for."""
        number, sharing = 0, _Sharing()
        for element in self.package.elements(sheet.part, "row"):
            if element.getparent() is None:
                return
            try:
                previous, number = number, int(element.get("r") or number + 1)
                if not previous < number <= LAST_ROW:
                    raise ValueError
                cells = list(self._cells(element, number, sharing))
            except (ValueError, OverflowError):
                raise InputError(f"row {number}: {DAMAGED}") from None
            yield Row(number, cells, element)

    def _cells(self, row: Element, number: int, sharing: "_Sharing") -> Iterator[Cell]:
        prefix = str(row.tag).removesuffix("row")
        cell_tag, value_tag, inline_tag, formula_tag = (prefix + name for name in ("c", "v", "is", "f"))
        column = 0
        for cell in row.iterchildren(cell_tag):
            column = column_number(place.rstrip("0123456789")) if (place := cell.get("r")) else column + 1
            if column > LAST_COLUMN:
                raise ValueError
            type, stored, text, formula = cell.get("t", "n"), None, None, None
            for child in cell[:]:  # a list is quicker to make than an iterator
                if (tag := child.tag) == value_tag:
                    stored = child.text or ""
                elif tag == inline_tag:
                    type, text = "inlineStr", plain_text(child)
                elif tag == formula_tag:
                    formula = sharing.formula(child, number, column)
            if formula is None and sharing.arrays:
                formula = sharing.filling(number, column)
            is_false = formula is not None and stored == "0" and self._has_false_zeros
            if text is None and (stored or (stored == "" and type == "str")) and not is_false:
                text = self._text(cell, type, stored)
            yield Cell(column, type, text, formula, stored or "", cell)

    def _text(self, cell: Element, type: str, stored: str) -> str | None:
        if type == "s":
            return self.strings[int(stored)]
        if type == "n":
            stored = stored.strip()
            return number_text(stored, self.format_of(cell), self.calendar) if stored else None
        if type == "b":
            return "true" if stored in TRUE else "false"
        if type == "d":
            stored, type = self.calendar.serial(stored) or "", "n"
            format = self.format_of(cell)
            return number_text(
                stored, format if format != _GENERAL else NumberFormat.of(14, None), self.calendar
            )
        return None if type == "e" else unescaped(stored)

    @cached_property
    def _formats(self) -> dict[str, NumberFormat]:
        """Return the number format of each style, by its index."""
        formats = {}
        for styles in map(self.package.tree, self.package.related(self.part, "styles")[:1]):
            codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/*")}
            for index, style in enumerate(styles.iterfind("{*}cellXfs/*")):
                number = next(style.iter("{*}xf"), style).get("numFmtId", "0")
                formats[str(index)] = NumberFormat.of(int(number), codes.get(number))
        return formats


@lru_cache(1)
def _strings_of(opener: Opener, part: str | None) -> SharedStrings:
    """Read a workbook's strings once for all its sheets, and keep those of only one workbook."""
    with opener() as stream:
        return SharedStrings(Package(stream), part)


class _Sharing:
    """The formulas that serve several cells: shared ones, and those that fill an array."""

    def __init__(self) -> None:
        self.arrays: list[tuple[Area, str]] = []
        self._shared: dict[str | None, tuple[list[formulas.Token], int, int]] = {}

    def formula(self, element: Element, row: int, column: int) -> str:
        """Return a cell's own formula. A shared one is moved from the cell that spells it out."""
        text, kind = element.text or "", element.get("t")
        if kind in ("array", "dataTable") and ":" in (area := element.get("ref", "")):
            self.arrays.append((Area.parse(area), text))
        elif kind == "shared" and text:
            self._shared[element.get("si")] = formulas.tokens(text), row, column
        elif kind == "shared" and (first := self._shared.get(element.get("si"))):
            return formulas.moved(first[0], row - first[1], column - first[2])
        return text

    def filling(self, row: int, column: int) -> str | None:
        self.arrays = [(area, text) for area, text in self.arrays if area.bottom >= row]
        return next((text for area, text in self.arrays if area.left <= column <= area.right), None)
