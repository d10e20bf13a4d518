"""The stretches that a document is cut into: parsed pieces, and runs of records that are not parsed yet."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lxml import etree

from catalog_pipeline.formats.xml import text as xml_text
from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.formats.xml.normal import respelled
from catalog_pipeline.formats.xml.parsers import (
    CUT,
    Element,
    end_tags,
    is_flawless,
    local_name,
    pull_parser,
    start_tags,
)
from catalog_pipeline.formats.xml.start_tags import NotNormalError
from catalog_pipeline.formats.xml.table import ElementTable
from catalog_pipeline.model.paths import FieldPath

_JOINED_CDATA = b"]]><![CDATA["  # the parser makes one section of the two


@dataclass
class Piece:
    root: Element
    reopened: list[Element]  # from the root down: these started in an earlier piece
    ending: str | None  # the text after the root element; None in all but the last piece
    has_cdata: bool

    def records(self, path: FieldPath) -> int:
        """Return how many elements at this path start here."""
        level = self.elements_at(path)
        return len(level) - bool(level and level[0] in self.reopened)

    def elements_at(self, path: FieldPath) -> list[Element]:
        level = [self.root] if path and local_name(self.root.tag) == path[0] else []
        for name in path[1:]:
            level = [child for parent in level for child in parent.iterchildren("{*}" + name)]
        return level

    def text(self) -> str:
        whole = etree.tostring(self.root, encoding="unicode")
        own = "<" + whole.split("<", len(self.reopened) + 1)[-1]
        return own[: own.rindex(CUT)] if self.ending is None else own + self.ending

    def table(self, path: FieldPath) -> ElementTable | None:
        """Return the elements, if all are whole and lie where records do."""
        around = tuple(local_name(element.tag) for element in self.reopened)
        if not around or around != path[:-1] or self.ending is not None:
            return None
        markup = Markup(self.text().encode())
        return ElementTable(markup, self.reopened[-1].nsmap) if markup.is_balanced else None

    def whole_table(self) -> ElementTable:
        """Return all elements, from the root down."""
        return ElementTable(Markup(etree.tostring(self.root, encoding="utf-8")), {})


class Run:
    """Whole records with no other element among them. That holds if the text is well-formed.

    Only the process that reads a run checks it, so any method may raise a syntax error.
    """

    def __init__(
        self,
        text: Markup | bytes,
        records: int,
        around: list[Element],
        lines_before: int,
        is_personal: Callable[[str], bool],
    ) -> None:
        self._text, self._records = text, records
        self._lines_before, self._is_personal = lines_before, is_personal
        self._start, self._end = start_tags(around), end_tags(around)
        self._namespaces, self._depth = around[-1].nsmap, len(around)

    @cached_property
    def markup(self) -> Markup:
        return Markup(self._text) if isinstance(self._text, bytes) else self._text

    def records(self, path: FieldPath) -> int:
        """Return the number of records, whose path is the one that the run was cut for."""
        return self._records

    def check(self) -> None:
        if not self._is_flawless():
            self.piece()

    def table(self) -> ElementTable:
        """Return the elements. Only comments and unusual spellings need the way through a tree."""
        markup = self.markup
        if (
            not (markup.has_asides or (markup.has_cdata and _JOINED_CDATA in markup.data))
            and self._is_flawless()
        ):
            self._check_namespaces()
            with suppress(NotNormalError):
                table = ElementTable(respelled(markup), self._namespaces)
                table.require_normal()
                return table
        return ElementTable(Markup(self.piece().text().encode()), self._namespaces)

    def piece(self) -> Piece:
        self._check_namespaces()
        text, parser = self.markup.data.decode(), pull_parser(keeps_comments=False)
        try:
            for part in (self._start, text, CUT, self._end):
                parser.feed(part)
            root = parser.close()
        except etree.XMLSyntaxError as error:
            raise xml_text.syntax_error(error, self._lines_before) from None
        list(parser.read_events())
        reopened = list(islice(root.iter(), self._depth))
        if self.markup.has_asides:
            drop_instructions(root, reopened)
        return Piece(root, reopened, None, self.markup.has_cdata)

    def _check_namespaces(self) -> None:
        if b"xmlns" in self.markup.data:
            xml_text.check_namespaces(self.markup.data.decode(), self._is_personal)

    def _is_flawless(self) -> bool:
        return is_flawless(b"".join([self._start.encode(), self.markup.data, self._end.encode()]))


def drop_instructions(root: Element, still_open: list[Element]) -> None:
    """Remove all processing instructions, and mark the cut again if elements are open there."""
    etree.strip_tags(root, etree.ProcessingInstruction)
    if still_open:
        still_open[-1].append(etree.ProcessingInstruction("cut", "here"))
