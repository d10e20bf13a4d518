"""A workbook as a container, whose members are the tables on its sheets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from catalog_pipeline.formats.container import Copy, FileContainer, Member
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.formats.xlsx import XLSX
from catalog_pipeline.formats.xlsx.copy import WorkbookCopy
from catalog_pipeline.formats.xlsx.grid import Grid
from catalog_pipeline.formats.xlsx.labels import Labels
from catalog_pipeline.formats.xlsx.reader import DELIMITER, spelled
from catalog_pipeline.formats.xlsx.sections import Section, find_sections
from catalog_pipeline.formats.xlsx.workbook import Workbook


class WorkbookContainer(FileContainer):
    def members(self) -> list[Member]:
        return [
            Member(name, sheet.size, XLSX.name, {"skip_rows": titles} if titles else {})
            for name, (sheet, _, titles) in self._sections.items()
        ]

    def open(self, name: str) -> AbstractContextManager[BinaryIO]:
        sheet, rows, _ = self._sections[name]

        def lines() -> Iterator[bytes]:
            with Workbook.open(self.original.open) as book:
                yield from Grid(book, sheet, spelled, rows).lines(DELIMITER)

        return generated(lines)

    def write(self, copies: Mapping[str, Copy], out: BinaryIO, scratch: Path) -> None:
        by_sheet = defaultdict(list)
        for name, (sheet, rows, _) in self._sections.items():
            by_sheet[sheet.name].append((rows, copies[name]))
        with Workbook.open(self.original.open) as book:
            copy = WorkbookCopy(book, dict(by_sheet), Labels(self.screen, self.is_personal))
            self.warn(*copy.write(out, self.original.name))

    @cached_property
    def _sections(self) -> dict[str, Section]:
        with Workbook.open(self.original.open) as book:
            return find_sections(book, self.is_personal)
