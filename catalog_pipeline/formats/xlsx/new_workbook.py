"""Writes events as a workbook of one sheet. What a number or date cannot hold exactly is written as text."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
from lxml import etree

from catalog_pipeline.formats.csv.codec_lines import LineWriter
from catalog_pipeline.formats.xlsx.addresses import LAST_ROW, column_letters
from catalog_pipeline.formats.xlsx.package_writer import DECLARATION, MAIN, RELATIONSHIPS, PackageWriter
from catalog_pipeline.formats.xlsx.values import (
    Calendar,
    NumberFormat,
    Shows,
    number_text,
    text_element,
    unescaped,
)
from catalog_pipeline.model.arrow_types import columns_of
from catalog_pipeline.model.batches import ValueEvents, each_value, raise_error
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.types import EventType, Kind

_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15
_NEXT = "\x1f"
_FLOATS = (Kind.FLOAT32, Kind.FLOAT64)
_CALENDAR = Calendar()
_MOMENTS = {Kind.DATE: (1, Shows.DATE), Kind.TIMESTAMP: (2, Shows.TIMESTAMP), Kind.TIME: (3, Shows.TIME)}
_CODES = ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss")  # of the styles 1 to 3
_HEADER_STYLE = 4
_STYLES = (
    f'{DECLARATION}<styleSheet xmlns="{MAIN}"><numFmts count="3">'
    + "".join(f'<numFmt numFmtId="{164 + at}" formatCode="{code}"/>' for at, code in enumerate(_CODES))
    + '</numFmts><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="5">'
    + "".join(
        f'<xf numFmtId="{number}" fontId="{font}" xfId="0" applyNumberFormat="1" applyFont="1"/>'
        for number, font in ((0, 0), (164, 0), (165, 0), (166, 0), (0, 1))
    )
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)
_WORKBOOK = (
    f'{DECLARATION}<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
)


def write_workbook(
    type: EventType, batches: Iterable[Events], out: BinaryIO, suffix: str, reject: OnReject
) -> None:
    with closing(PackageWriter(out, suffix)) as package:
        sheet = package.add("worksheet", (text.encode() for text in _sheet(type, batches, reject)))
        links = [sheet, package.add("styles", [_STYLES.encode()])]
        package.finish(package.add("officeDocument", [_WORKBOOK.encode()], links))


class _Cells(LineWriter):
    """Spells values as CSV does. Each text is its cell's XML, which has no control character to part it."""

    def _quoted(self, texts: pa.Array, name: str | None = None) -> pa.Array:
        return pa.array(
            [text if text is None else text_element(text) for text in texts.to_pylist()], pa.string()
        )


def _sheet(type: EventType, batches: Iterable[Events], reject: OnReject) -> Iterator[str]:
    columns, writer = columns_of(type), _Cells(type, _NEXT)
    kinds = [(column_letters(at), each.kind) for at, each in enumerate(columns.values(), 1)]
    yield f'{DECLARATION}<worksheet xmlns="{MAIN}">'
    yield '<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/>'
    names = (
        f'<c r="{column_letters(at)}1" s="{_HEADER_STYLE}" t="inlineStr"><is>{text_element(name)}</is></c>'
        for at, name in enumerate(columns, 1)
    )
    yield f'<sheetData><row r="1">{"".join(names)}</row>'
    number = 1
    for batch in batches:
        for line in _fitting(batch, writer, reject):
            if (number := number + 1) > LAST_ROW:
                raise InputError(f"a sheet holds at most {LAST_ROW - 1:,} events; write another format")
            cells = (
                f'<c r="{letters}{number}"{_content(text, kind)}</c>'
                for (letters, kind), text in zip(kinds, line.split(_NEXT), strict=True)
                if text
            )
            yield f'<row r="{number}">{"".join(cells)}</row>'
    yield "</sheetData></worksheet>"


def _fitting(events: Events, writer: _Cells, reject: OnReject) -> list[str]:
    """Spell the events that fit. They are tried one by one only if a line may hold too long a text."""
    rejects: list[Reject] = []
    lines: list[str] = writer.lines(events, rejects.append).to_pylist()
    if not rejects and max(map(len, lines), default=0) <= _LONGEST_TEXT:
        return lines

    def line_of(value: Any) -> str:
        line: str = writer.lines(ValueEvents(events.type, [value], [1]), raise_error)[0].as_py()
        for name, cell in zip(columns_of(events.type), line.split(_NEXT), strict=True):
            if (
                len(cell) > _LONGEST_TEXT
                and len(unescaped(etree.fromstring(cell).text or "")) > _LONGEST_TEXT
            ):
                raise InvalidEventError((name,), f"is longer than a cell's {_LONGEST_TEXT:,} characters")
        return line

    return each_value(events, line_of, reject)[0]


def _content(text: str, kind: Kind) -> str:
    if kind is Kind.DECIMAL:
        text = text.removeprefix("<t>").removesuffix("</t>")
    if text.startswith("<t"):
        return f' t="inlineStr"><is>{text}</is>'
    if kind is Kind.BOOLEAN and text in ("true", "false"):
        return f' t="b"><v>{int(text == "true")}</v>'
    if kind in _MOMENTS and (serial := _serial(text, _MOMENTS[kind][1])):
        return f' s="{_MOMENTS[kind][0]}"><v>{serial}</v>'
    if kind not in _MOMENTS and text[-1].isdigit() and (kind in _FLOATS or _is_exact(text)):
        return f"><v>{text}</v>"
    return _content(text_element("" if text == '""' else text), Kind.STRING)


def _is_exact(number: str) -> bool:
    if len(number) <= _MOST_DIGITS:
        return True
    value = Decimal(number)
    return abs(value) < 10**_MOST_DIGITS and Decimal(f"{float(value):.{_MOST_DIGITS}g}") == value


def _serial(text: str, shows: Shows) -> str | None:
    """Return the number for a date or time, if Excel can show it and it reads back the same."""
    serial = _CALENDAR.serial(text)
    if serial is None or (shows is not Shows.TIME and text < "1900-03"):
        return None
    back, plain = number_text(serial, NumberFormat(shows), _CALENDAR), text.removesuffix("Z")
    return serial if _without_zeros(back) == _without_zeros(plain) else None


def _without_zeros(moment: str) -> str:
    return moment.rstrip("0").removesuffix(".") if "." in moment else moment
