"""A worked example of all four flows: fixed-width text, with the layouts in the source's options.

flows: fixed_width
options:
  datasets:
    members: {files: "members_*.txt", columns: {member_no: 6, full_name: 24, phone: 14}}
"""

import io
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from itertools import tee
from typing import Any, BinaryIO

from catalog_pipeline.crawl.source import Source
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import InputError

Record = dict[str, str | None]


def get_metadata(source: Source) -> list[dict[str, Any]]:
    return [
        {"schema": "main", "dataset": name, "format": "fixed", "field": column}
        for name, layout in source.options["datasets"].items()
        for column in layout["columns"]
    ]


def get_files_list(source: Source) -> dict[str, list[str]]:
    files = {
        name: [file for file in source.files() if fnmatch(file, layout["files"])]
        for name, layout in source.options["datasets"].items()
    }
    for file in set(source.files()).difference(*files.values()):
        source.report(file, "it matches the files of no dataset")
    return files


def get_data_snapshot(source: Source, dataset: Dataset, file: str, limit: int | None) -> Iterator[Record]:
    # A generator can ignore the limit: the crawler stops when it has enough.
    return (_record(line, _widths(source, dataset)) for line in _lines(source, dataset, file))


def write_masked_copy(
    source: Source, dataset: Dataset, file: str, mask: Callable[[Any], Any], out: BinaryIO
) -> None:
    widths = _widths(source, dataset)
    lines, again = tee(_lines(source, dataset, file))
    for line, masked in zip(lines, mask(_record(line, widths) for line in again), strict=True):
        cells = _cells(line, widths)
        for column, value in _record(line, widths).items():
            if masked[column] != value:
                # A longer mask is cut: the layout has no room for it.
                cells[column] = masked[column][: widths[column]].ljust(widths[column])
        out.write(("".join(cells.values()) + line[len(line.rstrip("\r\n")) :]).encode())


def _widths(source: Source, dataset: Dataset) -> dict[str, int]:
    widths: dict[str, int] = source.options["datasets"][dataset.name]["columns"]
    return widths


def _lines(source: Source, dataset: Dataset, file: str) -> Iterator[str]:
    width = sum(_widths(source, dataset).values())
    with source.open(file) as stream:
        for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", newline=""), 1):
            if len(line.rstrip()) > width:
                # The text of an InputError is shown, so it names the place and quotes no value.
                raise InputError(f"line {number} is longer than the layout's {width} characters")
            if line.strip():
                yield line


def _cells(line: str, widths: dict[str, int]) -> dict[str, str]:
    rest = io.StringIO(line.rstrip("\r\n"))
    return {column: rest.read(width) for column, width in widths.items()}


def _record(line: str, widths: dict[str, int]) -> Record:
    return {column: cell.strip() or None for column, cell in _cells(line, widths).items()}
