"""Parsers of PostgreSQL's arrays, hstores, composites, ranges and tsvectors, as it writes them in text."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from catalog_pipeline.formats.encodings.items import Item, Shape, matches_in

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?"
_DATE = r"\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?"

_DIMENSIONS = re.compile(r"(?:(?:\[-?\d+:-?\d+\])+=)?(?=\{)")
_BARE_ELEMENT = r'(?:[^\s"\\{},]|\\.)++'
# A quote that is left open takes the rest of the cell, so that no text is read twice.
_ELEMENT = re.compile(rf"{_QUOTED}?|{_BARE_ELEMENT}(?:\s++{_BARE_ELEMENT})*+", re.S | re.A)
# An array with an `e` for each element, and no spaces.
_OUTLINE = re.compile(r"\{++(?:e(?:,e|\}++,\{++e)*+)?\}++")

_PAIR = rf"({_QUOTED})\s*=>\s*({_QUOTED}|NULL)"
_HSTORE = re.compile(rf"{_PAIR}(?:\s*,\s*{_PAIR})*+", re.S)
_PAIRS = re.compile(_PAIR, re.S)

_MEMBER = r'"(?:[^"\\]|\\.|"")*+"|[^\s"\\(),]*+'
_COMPOSITE = re.compile(rf"\((?!(?:'[^']*'[,)])+$)(?:{_MEMBER})(?:,(?:{_MEMBER}))++\)", re.S | re.A)
_MEMBERS = re.compile(rf"[(,]({_MEMBER})", re.S | re.A)

_BOUND = rf'({_NUMBER}|{_DATE}|"{_DATE}")?(?:-?infinity)?'
_RANGE = re.compile(rf"[\[(]{_BOUND},{_BOUND}[\])]")

_LEXEME = r"'(?:[^'\\]|\\.|'')++'"
_POSITIONS = r"(?::\d+[A-D]?(?:,\d+[A-D]?)*+)?"
_TSVECTOR = re.compile(rf"(?!{_LEXEME}$){_LEXEME}{_POSITIONS}(?: {_LEXEME}{_POSITIONS})*+", re.S)
_LEXEMES = re.compile(_LEXEME, re.S)

_IS_NUMBER = re.compile(_NUMBER).fullmatch
# Tests for types that take no other text, each with a value that stands in for a mask that is none of it.
_TYPES = (
    (_IS_NUMBER, "0"),
    (re.compile(_DATE).fullmatch, "1970-01-01"),
    (re.compile(r"\d\d:\d\d:[\d.:+-]+").fullmatch, "00:00:00"),
    (re.compile(r"[tf]").fullmatch, "f"),
    (
        re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}").fullmatch,
        "00000000-0000-0000-0000-000000000000",
    ),
    (re.compile(r"\d+(?:\.\d+){3}(?:/\d+)?|[\da-f]*(?::[\da-f]*){2,7}(?:/\d+)?").fullmatch, "0.0.0.0"),
)


def parse_array(text: str) -> Shape | None:
    """Parse `{a,"b c",NULL}`, in any number of dimensions."""
    if not (opening := _DIMENSIONS.match(text)):
        return None
    outline = "".join(_ELEMENT.sub("e", text[opening.end() :]).split())
    if not _OUTLINE.fullmatch(outline) or outline.count("{") != outline.count("}"):
        return None
    found = (each for each in matches_in(_ELEMENT, text, opening.end()) if each[0].upper() != "NULL")
    items = [_item(each, 0, partial(_spell_element, each[0])) for each in found]
    return Shape(text, items, [item.text for item in items])


def parse_hstore(text: str) -> Shape | None:
    """Parse `"a"=>"b", "c"=>NULL`."""
    if not _HSTORE.fullmatch(text):
        return None
    items, tree = [], dict[str, str | None]()
    for pair in matches_in(_PAIRS, text):
        key, value = (Item(*pair.span(at), _unquoted(pair[at]), _backslashed) for at in (1, 2))
        if key.text in tree:
            return None
        is_null = pair[2] == "NULL"
        items += [key] if is_null else [key, value]
        tree[key.text] = None if is_null else value.text
    return Shape(text, items, tree)


def parse_composite(text: str) -> Shape | None:
    """Parse `(a,"b c",)`. A pair of numbers is a point, and a pair of dates a range."""
    if not _COMPOSITE.fullmatch(text) or _RANGE.fullmatch(text):
        return None
    members = [_item(each, 1, _spell_member) if each[1] else None for each in matches_in(_MEMBERS, text)]
    return Shape(text, list(filter(None, members)), [member and member.text for member in members])


def parse_range(text: str) -> Shape | None:
    """Parse `[1,5)` or a range of dates. Bounds that were in ascending order stay so."""
    if not (found := _RANGE.fullmatch(text)):
        return None
    bounds = Shape(text, [_item(found, at, _spell_member) for at in (1, 2) if found[at]])

    def in_order(texts: Sequence[str]) -> str:
        typed = [_of_same_type(item.text, new) for item, new in zip(bounds.items, texts, strict=True)]
        return bounds.filled(_ascending(typed))

    olds = [item.text for item in bounds.items]
    return bounds._replace(mend=in_order) if olds == _ascending(olds) else bounds


def parse_tsvector(text: str) -> Shape | None:
    """Parse `'a':1 'b':2A,5`. A lone word in quotes is not taken for one."""
    if not _TSVECTOR.fullmatch(text):
        return None
    found = matches_in(_LEXEMES, text)
    return Shape(text, [Item(*each.span(), _unquoted(each[0], "'"), _spell_lexeme) for each in found])


def _ascending(texts: list[str]) -> list[str]:
    return sorted(texts, key=Decimal) if all(map(_IS_NUMBER, texts)) else sorted(texts)


def _item(match: re.Match[str], group: int, spell: Callable[[str], str]) -> Item:
    old = _unquoted(match[group])
    return Item(*match.span(group), old, lambda new: spell(_of_same_type(old, new)))


def _unquoted(text: str, quote: str = '"') -> str:
    text = text[1:-1] if text.startswith(quote) else text
    return re.sub(rf"(?s)[\\{quote}](.)", r"\1", text) if "\\" in text or quote in text else text


def _of_same_type(old: str, new: str) -> str:
    test, stand_in = next(((test, value) for test, value in _TYPES if test(old)), (bool, new))
    return new if test(new) else stand_in


def _spell_element(old: str, text: str) -> str:
    """Quote an element as PostgreSQL would, unless the old one had needless quotes or no room for any."""
    has_needless_quotes = old[0] == '"' and _is_bare(old[1:-1])
    is_tight = old[0] != '"' and len(text) <= len(old) < len(text) + 2 and text == text.strip()
    is_bare = _is_bare(text.replace(" ", "_") if is_tight else text)
    return text if is_bare and not has_needless_quotes else _backslashed(text)


def _is_bare(element: str) -> bool:
    return element.upper() != "NULL" and bool(re.fullmatch(r'[^\s"\\{},]+', element))


def _spell_member(text: str) -> str:
    return text if re.fullmatch(r'[^\s"\\(),]+', text) else _doubled(text, '"')


def _spell_lexeme(text: str) -> str:
    return _doubled(text or " ", "'")


def _backslashed(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _doubled(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, 2 * quote) + quote
