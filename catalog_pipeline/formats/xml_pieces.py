"""Streams an XML document as a row of small trees, whose texts join up to the document again.

The text is cut before a start tag. The elements that are open there are closed for the parser, and opened
again at the head of the next piece. No node ever moves between trees, which would make lxml shift
namespace declarations, and memory stays flat whatever the document's shape.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO
from xml.sax.saxutils import quoteattr

from lxml import etree

from catalog_pipeline.formats import xml_text
from catalog_pipeline.formats.base import MAX_RECORD_BYTES
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import FieldPath

Element = etree._Element

PIECE_CHARACTERS = 1 << 20
_CUT = "<?cut here?>"


def _tag_pattern(name: str) -> re.Pattern[str]:
    """Matches such start tags in group 1, and steps over every place where a `<` is not markup."""
    return re.compile(rf"<(?:({name})|{xml_text.COMMENT}|{xml_text.CDATA}|{xml_text.INSTRUCTION})", re.DOTALL)


_ANY_TAG = _tag_pattern("[^/!?]")


def local_name(tag: object) -> str:
    return str(tag).rpartition("}")[2]


@dataclass
class Piece:
    root: Element
    reopened: list[Element]  # from the root down: these started in an earlier piece
    ending: str | None  # the white space after the root element; None in all but the last piece
    has_cdata: bool

    def records(self, path: FieldPath) -> int:
        """How many elements at this path start here."""
        level = [self.root] if path and local_name(self.root.tag) == path[0] else []
        for name in path[1:]:
            level = [child for parent in level for child in parent.iterchildren("{*}" + name)]
        return len(level) - bool(level and level[0] in self.reopened)

    def text(self) -> str:
        whole = etree.tostring(self.root, encoding="unicode")
        own = "<" + whole.split("<", len(self.reopened) + 1)[-1]
        return own[: own.rindex(_CUT)] if self.ending is None else own + self.ending


class Pieces:
    """One pass over a file. A piece ends between records, unless a record is larger than a piece."""

    def __init__(self, stream: BinaryIO, is_personal: Callable[[str], bool]) -> None:
        self._stream = stream
        self._is_personal = is_personal
        head = stream.read(1024)
        self.encoding = xml_text.encoding_of(head)
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._text, self._at, self._lines, self._ended = "", 0, 0, False
        self._append(head)
        self._fill(xml_text.MAX_PROLOG)
        first_break = re.search("\r?\n", self._text[: xml_text.MAX_PROLOG])
        self.newline = first_break[0] if first_break else "\n"
        self.prolog = xml_text.read_prolog(self._text, is_personal)
        self.warnings = dict.fromkeys(self.prolog.warnings)
        self._take(self.prolog.length)

    def read(self, records: FieldPath = (), most: int | None = None) -> Iterator[Piece]:
        name = rf"(?:[\w.-]++:)?{re.escape(records[-1])}[\s/>]" if records[1:] else None
        record_tag = _tag_pattern(name) if name else None
        still_open: list[str] | None = []
        while still_open is not None:
            lines_before = self._lines - self.prolog.doctype.count("\n")
            try:
                piece, still_open = self._parse(still_open, record_tag, len(records), most)
            except etree.XMLSyntaxError as error:
                raise xml_text.syntax_error(error, lines_before) from None
            yield piece

    def _parse(
        self, start_tags: list[str], record_tag: re.Pattern[str] | None, depth: int, most: int | None
    ) -> tuple[Piece, list[str] | None]:
        """The next piece, and the start tags of the elements that it leaves open."""
        parser = _parser()
        parser.feed(self.prolog.doctype + "".join(start_tags))
        size, cuts, has_cdata = 0, 0, False
        ancestors: list[Element] = []
        while True:
            cut = self._next_cut(record_tag, 1 if cuts else most)
            text = self._take(len(self._text) if cut is None else cut)
            has_cdata |= self._inspect(text)
            parser.feed(text)
            self._note_instructions(parser)
            if cut is None:
                ancestors = []
                break
            parser.feed(_CUT)  # the parser hands this back, which tells where in the tree the cut fell
            size, cuts = size + len(text), cuts + 1
            ancestors = [parent for _, mark in parser.read_events() for parent in mark.iterancestors()][::-1]
            if ancestors and (len(ancestors) < depth or not record_tag or size >= PIECE_CHARACTERS):
                break
        parser.feed("".join(f"</{_spelled(element)}>" for element in reversed(ancestors)))
        root = parser.close()
        if cuts > bool(ancestors) or xml_text.ASIDES_DROPPED in self.warnings:
            etree.strip_tags(root, etree.ProcessingInstruction)
            if ancestors:
                ancestors[-1].append(etree.ProcessingInstruction("cut", "here"))
        reopened = list(islice(root.iter(), len(start_tags)))
        for element in reopened:
            element.attrib.clear()  # defaults from the DOCTYPE, which an earlier piece has shown
        if ancestors:
            return Piece(root, reopened, None, has_cdata), [_start_tag(element) for element in ancestors]
        return Piece(root, reopened, text[len(text.rstrip()) :], has_cdata), None

    def _inspect(self, text: str) -> bool:
        """Look for what the tree will not show. Says whether there is CDATA."""
        xml_text.check_namespaces(text, self._is_personal)
        if "!" not in text:
            return False
        if "<!--" in text and any(found[0].startswith("<!--") for found in _ANY_TAG.finditer(text)):
            self.warnings[xml_text.ASIDES_DROPPED] = None
        return "<![CDATA[" in text

    def _note_instructions(self, parser: etree.XMLPullParser) -> None:
        if list(parser.read_events()):
            self.warnings[xml_text.ASIDES_DROPPED] = None

    def _next_cut(self, record_tag: re.Pattern[str] | None, most: int | None) -> int | None:
        """Where the next stretch of text ends; None if it is all that is left."""
        size = PIECE_CHARACTERS
        while size <= MAX_RECORD_BYTES:
            self._fill(size)
            starts = list(islice(self._starts(record_tag, size), most and most + 1)) if record_tag else []
            if most and len(starts) > most:
                return starts[-1]
            if self._ended and len(self._text) - self._at <= size:
                return None
            if not starts or starts[-1] == self._at:
                starts = list(self._starts(_ANY_TAG, size))
            if starts and starts[-1] > self._at:
                return starts[-1]
            size *= 2
        raise InputError(f"line {self._lines + 1}: a value is larger than {MAX_RECORD_BYTES >> 20} MiB")

    def _starts(self, tag: re.Pattern[str], size: int) -> Iterator[int]:
        return (found.start() for found in tag.finditer(self._text, self._at, self._at + size) if found[1])

    def _take(self, end: int) -> str:
        text, self._at = self._text[self._at : end], end
        self._lines += text.count("\n")
        return text

    def _fill(self, size: int) -> None:
        while not self._ended and len(self._text) - self._at <= size:
            self._append(self._stream.read(size))

    def _append(self, block: bytes) -> None:
        self._ended = not block
        rest = self._text[self._at :]
        try:
            self._text, self._at = rest + self._decoder.decode(block, final=self._ended), 0
        except UnicodeDecodeError as error:
            line = 1 + self._lines + rest.count("\n") + error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"line {line}: the text is not {self.encoding}; the XML declaration must name its encoding"
            ) from None


class _NothingOutside(etree.Resolver):
    def resolve(self, system_url: str | None, public_id: str | None, context: object) -> object:  # type: ignore[override]
        return self.resolve_string(" ", context)  # type: ignore[arg-type]


def _parser() -> etree.XMLPullParser:
    # `huge_tree` admits long values. libxml2 limits the growth of entities either way.
    parser = etree.XMLPullParser(
        events=("pi",),
        resolve_entities="internal",
        attribute_defaults=True,
        remove_comments=True,
        strip_cdata=False,
        collect_ids=False,
        huge_tree=True,
    )
    parser.resolvers.add(_NothingOutside())
    return parser


def _spelled(element: Element) -> str:
    name = local_name(element.tag)
    return f"{element.prefix}:{name}" if element.prefix else name


def _start_tag(element: Element) -> str:
    declarations = (
        f" xmlns{':' + prefix if prefix else ''}={quoteattr(uri)}" for prefix, uri in element.nsmap.items()
    )
    return f"<{_spelled(element)}{''.join(declarations)}>"
