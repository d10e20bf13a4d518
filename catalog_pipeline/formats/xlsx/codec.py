"""Typed events in a workbook. One sheet is read as a CSV file would be. A payload has one row."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from io import BytesIO
from typing import Any, BinaryIO

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.formats.csv.codec import CsvCodec
from catalog_pipeline.formats.csv.codec_table import EventReader
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.formats.xlsx.grid import Grid
from catalog_pipeline.formats.xlsx.new_workbook import write_workbook
from catalog_pipeline.formats.xlsx.workbook import Cell, Sheet, Workbook
from catalog_pipeline.model.batches import ValueEvents, raise_error
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse

_DIALECT = {"delimiter": ",", "quote": '"', "escape": "none", "encoding": "utf-8"}
_TEXTS = ("s", "str", "inlineStr")
_NO_VALUE = "some cells hold an error, or a formula without a stored result, and are read as null"


class XlsxCodec(CsvCodec):
    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, _for_sheet(options))

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        """Infer the types as in CSV, except that a column of text cells is text, whatever they spell."""
        sheet, options = _SheetText(opener, options), _for_sheet(options)
        type, _ = super().infer(sheet.open, options)
        layout = EventReader(sheet.open, options).layout
        texts = {name for at, name in enumerate(layout.names) if sheet.holds_only_text(at)}
        members = {
            name: EventType(Kind.STRING, each.nullable) if name in texts else each
            for name, each in type.members.items()
        }
        return replace(type, members=members), None

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        return False

    def decode(self, payload: bytes) -> Any:
        try:
            batches = self.read(lambda: nullcontext(BytesIO(payload)), raise_error)
            values = [value for batch in batches for value in batch.values()]
        except InputError as error:
            refuse(str(error))
        return values[0] if len(values) == 1 else refuse("a payload must hold exactly one row")

    def encode(self, value: Any) -> bytes:
        self.write([ValueEvents(self.type, [value], [1])], out := BytesIO(), raise_error)
        return out.getvalue()

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        sheet = _SheetText(opener, self.options)
        yield from super().read(sheet.open, reject)
        for warning in sorted(sheet.warnings):
            self._warn(warning)

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        valid = (self._constrained(batch, reject) for batch in batches)
        write_workbook(self.type, valid, out, self.suffix, reject)


class _SheetText:
    """The sheet that the setting `sheet` chooses, as CSV."""

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        self._opener, self.warnings = opener, set[str]()
        self._typed: set[int] = set()  # the columns in which a number, date or boolean has been seen
        with Workbook.open(opener) as book:
            self._sheet = self._choose(book, options.settings.get("sheet"))

    def open(self) -> BinaryIO:
        return generated(self._lines)

    def holds_only_text(self, place: int) -> bool:
        return place not in map(self._place, self._typed)

    def _choose(self, book: Workbook, wanted: str | None) -> Sheet:
        if wanted is not None:
            choices = {str(number): sheet for number, sheet in enumerate(book.worksheets, 1)}
            choices |= {sheet.name.casefold(): sheet for sheet in book.worksheets}
            if wanted.casefold() not in choices:
                count = len(book.worksheets)
                raise ConfigError(f"the `sheet` setting must be a sheet's name, or a number up to {count}")
            return choices[wanted.casefold()]
        filled = [each for each in book.worksheets if not Grid(book, each, _quoted).is_empty]
        if not filled:
            raise InputError("the workbook is empty")
        sheet = min(filled, key=lambda each: each.is_hidden)
        if len(filled) > 1:
            self.warnings.add(
                f"{len(filled)} sheets have data, and only number {book.worksheets.index(sheet) + 1} "
                "is read; set `sheet` to the name or number of another"
            )
        return sheet

    def _lines(self) -> Iterator[bytes]:
        with Workbook.open(self._opener) as book:
            grid = Grid(book, self._sheet, self._spelled)
            self._place = grid.place
            yield from grid.lines(",")

    def _spelled(self, cell: Cell) -> str:
        if cell.text is None:
            if cell.type == "e" or cell.formula is not None:
                self.warnings.add(_NO_VALUE)
        elif cell.type not in _TEXTS:
            self._typed.add(cell.column)
        return _quoted(cell)


def _quoted(cell: Cell) -> str:
    if cell.text is None or (cell.formula is not None and not cell.text):
        return ""
    return '"' + cell.text.replace('"', '""') + '"' if cell.type in _TEXTS else cell.text


def _for_sheet(options: ReadOptions) -> ReadOptions:
    return replace(options, settings={**options.settings, **_DIALECT})
