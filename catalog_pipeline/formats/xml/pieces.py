"""Streams an XML document as a row of small trees, whose texts join up to the document again.

The text is cut before a start tag. The elements that are open there are closed for the parser, and opened
again at the head of the next piece. No node ever moves between trees, which would make lxml shift
namespace declarations, and memory stays flat whatever the document's shape.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import BinaryIO
from xml.sax.saxutils import quoteattr

from lxml import etree

from catalog_pipeline.formats.xml import text as xml_text
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.xml_encoding import encoding_of

Element = etree._Element

PIECE_CHARACTERS = 1 << 20
_CUT = "<?cut here?>"
_NOT_MARKUP = f"{xml_text.COMMENT}|{xml_text.CDATA}|{xml_text.INSTRUCTION}"
_SECTION = re.compile(f"<(?:{_NOT_MARKUP})", re.DOTALL)


def _sections(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Comments, CDATA and processing instructions."""
    likely = text.find("!", start, end) >= 0 or text.find("?", start, end) >= 0
    return list(_SECTION.finditer(text, start, end)) if likely else []


class _Tags:
    """Finds start tags in text, stepping over the places where a `<` is not markup."""

    def __init__(self, name: str) -> None:
        self.pattern = re.compile(rf"<(?:({name})|{_NOT_MARKUP})", re.DOTALL)
        self._last = re.compile(rf".+(<{name})", re.DOTALL)

    def after(self, count: int, text: str, start: int, end: int) -> int | None:
        """The tag that follows the first `count`."""
        starts = (found.start() for found in self.pattern.finditer(text, start, end) if found[1])
        return next(islice(starts, count, None), None)

    def last(self, text: str, start: int, end: int) -> int | None:
        """The last tag, unless it lies at `start`."""
        sections = [found.span() for found in _sections(text, start, end)]
        # A gap starts on the last character of a section, as `_last` steps over one.
        starts, ends = [start, *(b - 1 for _, b in sections)], [*(a for a, _ in sections), end]
        gaps = list(zip(starts, ends, strict=True))
        return next(
            (found.start(1) for gap in reversed(gaps) if (found := self._last.match(text, *gap))), None
        )


_ANY_TAG = _Tags("[^/!?]")


@lru_cache(64)
def _record_tag(records: FieldPath) -> _Tags | None:
    return _Tags(rf"(?:[\w.-]++:)?{re.escape(records[-1])}[\s/>]") if records[1:] else None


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
    """One pass over a file. A record that is larger than a piece is cut, unless records must be `whole`."""

    def __init__(self, stream: BinaryIO, is_personal: Callable[[str], bool], whole: bool = False) -> None:
        self._whole = whole
        self._stream = stream
        self._is_personal = is_personal
        head = stream.read(1024)
        self.encoding = encoding_of(head)
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._text, self._at, self._lines, self._ended = "", 0, 0, False
        self._open: list[Element] | None = []  # at the last cut; None once the document has ended
        self._append(head)
        self._fill(xml_text.MAX_PROLOG)
        first_break = re.search("\r?\n", self._text[: xml_text.MAX_PROLOG])
        self.newline = first_break[0] if first_break else "\n"
        self.prolog = xml_text.read_prolog(self._text, is_personal)
        self.warnings = dict.fromkeys(self.prolog.warnings)
        self._take(self.prolog.length)

    @property
    def root_name(self) -> str:
        """Before anything is read."""
        return re.split(r"[\s/>]", self._text[self._at + 1 : self._at + 1024], maxsplit=1)[0].rpartition(":")[
            2
        ]

    def read(self, records: FieldPath = (), most: int | None = None) -> Iterator[Piece]:
        while self._open is not None:
            yield self._next_piece(records, most)

    def count(self, records: FieldPath) -> int:
        total = 0
        while self._open is not None:
            total += self._skip_records(records) or self._next_piece(records, None).records(records)
        return total

    def _skip_records(self, records: FieldPath) -> int:
        """Count a run of records without building its tree, if the text alone proves that it is one.

        The first tag is a record's. In well-formed text, so is each like it that follows the end of one.
        """
        record_tag, still_open = _record_tag(records), self._open
        if not (record_tag and still_open) or [local_name(e.tag) for e in still_open] != [*records[:-1]]:
            return 0
        cut = self._next_cut(record_tag, None)
        start = record_tag.pattern.match(self._text, self._at)
        if not (cut and start and start[1]) or _sections(self._text, self._at, cut) or self.prolog.doctype:
            return 0
        text, name = self._text[self._at : cut], re.escape(start[1][:-1])
        count = len(re.findall(rf"<{name}[\s/>]", text))
        if count != len(re.findall(rf"</{name}>\s*(?:<{name}[\s/>]|\Z)", text)):
            return 0
        try:
            etree.fromstring(_start_tags(still_open) + text + _end_tags(still_open), _checker())
        except etree.XMLSyntaxError:
            return 0  # parsing it in full gives the message
        self._take(cut)
        return count

    def _next_piece(self, records: FieldPath, most: int | None) -> Piece:
        lines_before = self._lines - self.prolog.doctype.count("\n")
        try:
            return self._parse(self._open or [], records, most)
        except etree.XMLSyntaxError as error:
            raise xml_text.syntax_error(error, lines_before) from None

    def _parse(self, still_open: list[Element], records: FieldPath, most: int | None) -> Piece:
        parser, record_tag, depth = _parser(), _record_tag(records), len(records)
        parser.feed(self.prolog.doctype + _start_tags(still_open))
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
            if self._whole and tuple(local_name(each.tag) for each in ancestors[:depth]) == records:
                if size > MAX_RECORD_BYTES:
                    raise InputError(
                        f"line {self._lines + 1}: a record is larger than {MAX_RECORD_BYTES >> 20} MiB"
                    )
            elif ancestors and (len(ancestors) < depth or not record_tag or size >= PIECE_CHARACTERS):
                break
        parser.feed(_end_tags(ancestors))
        root = parser.close()
        if cuts > bool(ancestors) or xml_text.ASIDES_DROPPED in self.warnings:
            etree.strip_tags(root, etree.ProcessingInstruction)
            if ancestors:
                ancestors[-1].append(etree.ProcessingInstruction("cut", "here"))
        reopened = list(islice(root.iter(), len(still_open)))
        for element in reopened:
            element.attrib.clear()  # defaults from the DOCTYPE, which an earlier piece has shown
        self._open = ancestors or None
        return Piece(root, reopened, None if ancestors else text[len(text.rstrip()) :], has_cdata)

    def _inspect(self, text: str) -> bool:
        """Look for what the tree will not show. Says whether there is CDATA."""
        xml_text.check_namespaces(text, self._is_personal)
        if "!" not in text:
            return False
        if "<!--" in text and any(found[0].startswith("<!--") for found in _SECTION.finditer(text)):
            self.warnings[xml_text.ASIDES_DROPPED] = None
        return "<![CDATA[" in text

    def _note_instructions(self, parser: etree.XMLPullParser) -> None:
        if list(parser.read_events()):
            self.warnings[xml_text.ASIDES_DROPPED] = None

    def _next_cut(self, record_tag: _Tags | None, most: int | None) -> int | None:
        """Where the next stretch of text ends; None if it is all that is left."""
        size = PIECE_CHARACTERS
        while size <= MAX_RECORD_BYTES:
            self._fill(size)
            window = (self._text, self._at, self._at + size)
            if record_tag and most and (cut := record_tag.after(most, *window)):
                return cut
            if self._ended and len(self._text) - self._at <= size:
                return None
            if cut := (record_tag and record_tag.last(*window)) or _ANY_TAG.last(*window):
                return cut
            size *= 2
        raise InputError(f"line {self._lines + 1}: a value is larger than {MAX_RECORD_BYTES >> 20} MiB")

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
        return self.resolve_string(" ", context)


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
    # A pull parser keeps the first tree that gives it an event, in a reference cycle. Let that be a tiny one.
    parser.feed(f"<tiny>{_CUT}</tiny>")
    parser.close()
    list(parser.read_events())
    return parser


class _NoTree:
    def close(self) -> None:
        pass


def _checker() -> etree.XMLParser:
    """Only checks that text is well-formed."""
    return etree.XMLParser(target=_NoTree(), huge_tree=True)  # type: ignore[call-overload, no-any-return]


def _spelled(element: Element) -> str:
    name = local_name(element.tag)
    return f"{element.prefix}:{name}" if element.prefix else name


def _start_tags(elements: list[Element]) -> str:
    return "".join(map(_start_tag, elements))


def _end_tags(elements: list[Element]) -> str:
    return "".join(f"</{_spelled(element)}>" for element in reversed(elements))


def _start_tag(element: Element) -> str:
    declarations = (
        f" xmlns{':' + prefix if prefix else ''}={quoteattr(uri)}" for prefix, uri in element.nsmap.items()
    )
    return f"<{_spelled(element)}{''.join(declarations)}>"
