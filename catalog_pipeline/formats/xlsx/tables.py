"""Names the columns of Excel's tables. Excel repairs a file in which they differ from the header's cells."""

from collections.abc import Iterable
from typing import NamedTuple

from catalog_pipeline.formats.xlsx.addresses import Area
from catalog_pipeline.formats.xlsx.package import Element
from catalog_pipeline.formats.xlsx.texts import Texts, unique
from catalog_pipeline.formats.xlsx.values import unescaped


class Header(NamedTuple):
    row: int | None  # None if the table shows no header
    left: int
    names: list[str]


def masked_header(table: Element, rows: Iterable[tuple[int, dict[int, str]]], texts: Texts) -> Header:
    """Return a table's header in the copy. `rows` has the masked texts of its sheet, by row and column."""
    area, is_shown = Area.parse(table.get("ref", "")), table.get("headerRowCount") != "0"
    number, cells = next((row for row in rows if row[0] >= area.top), (0, {})) if is_shown else (0, {})
    names, taken = [], set[str]()
    for column, each in enumerate(table.iterfind("{*}tableColumns/*"), area.left):
        old = unescaped(each.get("name", ""))
        shown = cells.get(column) if number == area.top else None
        names.append(unique(shown or texts.literal(old) or "X", taken))
        texts.columns.setdefault(old.casefold(), names[-1])
    return Header(area.top if is_shown else None, area.left, names)
