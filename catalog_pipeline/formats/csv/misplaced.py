"""Tells the header of a second table, and a row that has lost a cell, from a record that is only odd."""

import re
from collections.abc import Sequence

from catalog_pipeline.formats.csv.header import (
    COLUMNS_JUDGED,
    IsPersonal,
    Row,
    Verdict,
    filled,
    has_digit,
    has_labels,
    is_label,
    is_number,
    is_personal_label,
    judge,
    letters,
    numeric_columns,
    share,
    values_at,
)
from catalog_pipeline.formats.csv.layout import Layout
from catalog_pipeline.formats.csv.names import as_list
from catalog_pipeline.formats.csv.words import FOOTER_START, NO_VALUE

_LONGEST_REMARK = 10


def label_places(row: Row, names: Row) -> list[int]:
    """Return the indexes of the cells that are common labels or the table's own column names."""
    own = set(map(letters, names[:COLUMNS_JUDGED])) - {""}
    return [at for at, cell in enumerate(row[:COLUMNS_JUDGED]) if is_label(cell) or letters(cell) in own]


def names_columns(row: Row, above: Sequence[Row], below: Sequence[Row], names: Row) -> bool:
    """Return whether a row is mostly column names, in columns where the records around it have none."""
    row, own = row[:COLUMNS_JUDGED], set(map(letters, names[:COLUMNS_JUDGED]))
    places = [
        at
        for at in label_places(row, names)
        if not has_labels(above, at) and share(is_label, values_at(below, at)) < 0.5
    ]
    labels = {letters(row[at]) for at in places}
    if len(places) < 2 or 2 * len(places) < filled(row) or len(labels) < len(places):
        return False
    numeric = numeric_columns(above) | numeric_columns(below)
    return len(places) == filled(row) or bool(numeric.intersection(places) or labels & own)


def table_goes_on(
    row: Row, above: Sequence[Row], below: Sequence[Row], names: Row, is_personal: IsPersonal
) -> bool:
    """Return whether the records below a row of labels, such as `Office,Manager`, are like those above."""
    if above and (len(row) not in map(len, above) or numeric_columns(above) != numeric_columns(below)):
        return False
    own = set(map(letters, names)) - {""}
    for at, cell in enumerate(row[:COLUMNS_JUDGED]):
        before, after = values_at(above, at), values_at(below, at)
        if any(value in before and not is_number(value) for value in after):
            continue
        if is_personal_label(cell) or letters(cell) in own:
            return False
        if _are_personal(after, is_personal) and not _are_personal(before, is_personal):
            return False
    return True


def heads_rows(row: Row, below: Sequence[Row]) -> bool:
    """Return whether a row of unknown words is a header, judging by the numbers or emails below it."""
    cells = [cell for cell in row if cell]
    if len(row) < len(below[0]) or len(set(cells)) < len(cells):
        return False
    is_whole = all(cell.lower() not in NO_VALUE for cell in row[1 : len(cells)])
    return is_whole and judge(row, below, lambda _: False) == Verdict.HEADER


def has_shifted(row: Row, layout: Layout) -> bool:
    """Return whether a row has a word in a column of numbers, or ends in a number that belongs further on."""
    if filled(row) < 2 or FOOTER_START.match(row[0]):
        return False
    words = (at for at in layout.numeric if at < len(row) and not is_number(row[at]))
    if any(not _is_remark(row[at], at, layout.first_records) for at in words):
        return True
    if not (is_number(row[-1]) and len(row) in layout.numeric):
        return False
    column = values_at(layout.first_records, len(row) - 1)
    return bool(column) and not any(map(has_digit, column))


def _is_remark(cell: str, at: int, records: Sequence[Row]) -> bool:
    """Return whether a word among numbers, such as `XL`, is too short for a name and unlike later columns."""
    if cell.lower() in NO_VALUE:
        return True
    if len(cell) > _LONGEST_REMARK or cell.istitle():
        return False
    return not any(_style(other) == _style(cell) for record in records for other in record[at + 1 :])


def _style(cell: str) -> tuple[bool, ...]:
    return cell.isupper(), cell.islower(), has_digit(cell), bool(re.search(r"[^\W\d]", cell[:100]))


def _are_personal(values: Row, is_personal: IsPersonal) -> bool:
    return any(map(is_personal, values)) or is_personal(as_list(values))
