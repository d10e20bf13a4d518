"""Writes the zip file of a workbook, with its content types and relationships."""

import posixpath
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from catalog_pipeline.formats.base import bounded_lists
from catalog_pipeline.model.errors import InputError

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

Link = tuple[str, str]  # a kind of part, and its path

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_WITH_MACROS = "application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_KINDS = {  # the path and the content type of each kind of part
    "officeDocument": ("xl/workbook.xml", "spreadsheetml.sheet.main"),
    "worksheet": ("xl/worksheets/sheet{}.xml", "spreadsheetml.worksheet"),
    "chartsheet": ("xl/chartsheets/sheet{}.xml", "spreadsheetml.chartsheet"),
    "styles": ("xl/styles.xml", "spreadsheetml.styles"),
    "sheetMetadata": ("xl/metadata.xml", "spreadsheetml.sheetMetadata"),
    "theme": ("xl/theme/theme{}.xml", "theme"),
    "table": ("xl/tables/table{}.xml", "spreadsheetml.table"),
    "drawing": ("xl/drawings/drawing{}.xml", "drawing"),
    "chart": ("xl/charts/chart{}.xml", "drawingml.chart"),
}
_BLOCK = 1 << 18


class PackageWriter:
    """Parts are named by their kind and number, and have no times, so the same input gives the same bytes."""

    def __init__(self, out: BinaryIO, name: str, relationships: str = RELATIONSHIPS) -> None:
        self._zip = zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
        self._relationships, self._has_macros = relationships, ".xlsm" in name.lower()
        self._numbers, self._types = Counter[str](), list[str]()

    def add(
        self, kind: str, content: Iterable[bytes], links: Sequence[Link] = (), is_large: bool = False
    ) -> Link:
        """Write a part. Its relationships are `links`, with the ids `rId1`, `rId2` and so on."""
        self._numbers[kind] += 1
        path, type = _KINDS[kind][0].format(self._numbers[kind]), f"{_OFFICE}.{_KINDS[kind][1]}+xml"
        if kind == "officeDocument" and self._has_macros:  # Excel insists that it fits the suffix
            type = _WITH_MACROS
        self._types.append(f'<Override PartName="/{path}" ContentType="{type}"/>')
        self._write(path, content, is_large)
        if links:
            self._link(path, links)
        return kind, path

    def finish(self, workbook: Link) -> None:
        self._link("", [workbook])
        defaults = (
            '<Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="xml" ContentType="application/xml"/>'
        )
        types = f'<Types xmlns="{_PACKAGE}/content-types">{defaults}{"".join(self._types)}</Types>'
        self._write("[Content_Types].xml", [(DECLARATION + types).encode()])

    def close(self) -> None:
        self._zip.close()

    def _link(self, path: str, links: Sequence[Link]) -> None:
        folder, name = posixpath.split(path)
        entries = "".join(
            f'<Relationship Id="rId{number}" Type="{self._relationships}/{kind}" '
            f'Target="{posixpath.relpath("/" + target, "/" + folder)}"/>'
            for number, (kind, target) in enumerate(links, 1)
        )
        listing = f'{DECLARATION}<Relationships xmlns="{_PACKAGE}/relationships">{entries}</Relationships>'
        self._write(posixpath.join(folder, "_rels", f"{name}.rels"), [listing.encode()])

    def _write(self, path: str, content: Iterable[bytes], is_large: bool = False) -> None:
        with self._zip.open(path, "w", force_zip64=is_large) as part:
            size = 0
            for pieces in bounded_lists(((piece, len(piece)) for piece in content), _BLOCK, _BLOCK):
                if (size := size + sum(map(len, pieces))) > zipfile.ZIP64_LIMIT and not is_large:
                    raise InputError("a sheet would be larger than 2 GiB; write another format")
                part.write(b"".join(pieces))
