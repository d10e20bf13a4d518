"""A parser of XML that finds its texts and the values of its attributes, and leaves the tags."""

import html
import re
from collections.abc import Iterator
from xml.parsers import expat

from catalog_pipeline.formats.encodings.items import Item, Shape, matches_in

_DECLARATION = re.compile(
    r"""\s*(?:<\?xml(?:\s+(?:version|encoding|standalone)=["'][\w.-]+["'])+\s*\?>\s*)?(?=<)"""
)
_PART = re.compile(
    r"""<!--(?P<comment>.*?)-->|<!\[CDATA\[(?P<data>.*?)\]\]>|<\?[^\s?]+\s*(?P<instruction>.*?)\?>"""
    r"""|(?P<tag><(?:[^>"']|"[^"]*"|'[^']*')*+>)|(?P<text>[^<\s](?:[^<]*[^<\s])?)""",
    re.S,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*(["'])(.*?)\2""", re.S)


def parse_markup(text: str) -> Shape | None:
    """Parse one or more elements."""
    if not (opening := _DECLARATION.match(text)):
        return None
    try:
        expat.ParserCreate().Parse(f"<cell>{text[opening.end() :]}</cell>", True)
    except expat.ExpatError:
        return None
    return Shape(text, [item for part in matches_in(_PART, text, opening.end()) for item in _items(part)])


def _items(part: re.Match[str]) -> Iterator[Item]:
    kind = part.lastgroup or ""
    if kind == "tag":
        for each in _ATTRIBUTE.finditer(part.string, *part.span()):
            if each[1].partition(":")[0] != "xmlns":
                yield Item(*each.span(3), html.unescape(each[3]), html.escape)
    elif kind == "text":
        yield Item(*part.span(), html.unescape(part[0]), lambda new: html.escape(new, quote=False))
    else:
        yield Item(*part.span(kind), part[kind], lambda new: re.sub(r"-(?=-|$)|>", " ", new))
