"""The zip file of a workbook: its XML parts, and the relationships between them."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import BinaryIO, NamedTuple, NoReturn
from urllib.parse import unquote

from lxml import etree

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import TOO_DENSE, most_unpacked

Element = etree._Element

MAX_MARKUP_BYTES = 32 << 20  # of XML that is held as a tree, which takes over ten times as much
SAVE_AS_XLSX = "save it as .xlsx, for example with `soffice --headless --convert-to xlsx FILE`"
DAMAGED = "the workbook is damaged or cut short; open it in Excel or LibreOffice, and save it again"

_BLOCK = 1 << 16
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, etree.XMLSyntaxError)


class Relationship(NamedTuple):
    kind: str  # the last word of its type, such as `worksheet`
    target: str | None  # None if it lies outside the file


def name_of(element: Element) -> str:
    """Return an element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def refuse_other_workbook(_: Opener) -> NoReturn:
    raise InputError(f"workbooks in the .xls, .xlsb and .ods formats are not read; {SAVE_AS_XLSX}")


class Package:
    def __init__(self, stream: BinaryIO) -> None:
        start = stream.read(len(_COMPOUND_FILE))
        if start == _COMPOUND_FILE:
            raise InputError(
                "the workbook is encrypted, or in the old .xls format; "
                "open it, and save it as .xlsx without a password"
            )
        if not start.startswith(b"PK"):
            raise InputError(
                "the file is no workbook; if it is CSV, give it that suffix, or else save it as .xlsx"
                if start
                else "the file is empty"
            )
        with _reading():
            self._zip = zipfile.ZipFile(stream)
        entries = self._zip.infolist()
        self._entries = {each.filename.replace("\\", "/").lstrip("/").lower(): each for each in entries}
        if any(each.flag_bits & 1 for each in entries):
            raise InputError("the workbook is encrypted; save it without a password")
        if any(each.header_offset < 0 or each.compress_type not in (0, 8) for each in entries):
            raise InputError(DAMAGED)
        # `zipfile` reads no more of a part than its stated size.
        if sum(each.file_size for each in entries) > most_unpacked(stream.seek(0, 2)):
            raise InputError(f"the workbook {TOO_DENSE}")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def size(self, part: str) -> int:
        return self._entry(part).file_size

    def relationships(self, part: str) -> dict[str, Relationship]:
        """Return what a part refers to, by id. The package itself is the part with an empty name."""
        folder, name = posixpath.split(part)
        listing, found = posixpath.join(folder, "_rels", f"{name}.rels"), {}
        for each in self.tree(listing) if listing in self else ():
            target = posixpath.normpath(
                posixpath.join("/", folder, each.get("Target", "").replace("\\", "/"))
            )
            inside = (path for path in (target[1:], unquote(target[1:])) if path in self)
            found[each.get("Id", "")] = Relationship(
                each.get("Type", "").rpartition("/")[2],
                None if each.get("TargetMode") == "External" else next(inside, None),
            )
        return found

    def related(self, part: str, kind: str) -> list[str]:
        return [
            each.target for each in self.relationships(part).values() if each.kind == kind and each.target
        ]

    def tree(self, part: str) -> Element:
        (root,) = self.elements(part)
        return root

    def elements(self, part: str, repeated: str | None = None) -> Iterator[Element]:
        """Stream the elements named `repeated`, and then yield the root with what else it holds."""
        parser = etree.XMLPullParser(
            ["end"] if repeated else [],
            tag=f"{{*}}{repeated}" if repeated else None,
            resolve_entities=False,
            remove_comments=True,
            remove_pis=True,
        )
        held = 0
        with _reading(), self._zip.open(self._entry(part)) as stream:
            while block := stream.read(_BLOCK):
                parser.feed(block)
                if (held := held + len(block)) > MAX_MARKUP_BYTES:
                    raise InputError(
                        f"a row, or a part of the workbook beside its cells, is larger than "
                        f"{MAX_MARKUP_BYTES >> 20} MiB"
                    )
                for element in _outermost(parser):
                    held = 0
                    yield element
            root = parser.close()
        if root.getroottree().docinfo.doctype:
            raise InputError(DAMAGED)
        yield root

    def _entry(self, part: str) -> zipfile.ZipInfo:
        if part not in self:
            raise InputError(DAMAGED)
        return self._entries[part.lower()]


def _outermost(parser: "etree.XMLPullParser[Element]") -> Iterator[Element]:
    """Yield and then drop the finished rows or strings. Drawings have a `row` too, which is no such one."""
    for parent, events in groupby(parser.read_events(), lambda event: event[1].getparent()):
        if parent is not None and name_of(parent) in ("sheetData", "sst"):
            for _, element in events:
                yield element
            element.clear(keep_tail=True)
            del parent[: parent.index(element)]  # the parser may still hold on to the last one


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _FAULTS:
        raise InputError(DAMAGED) from None
