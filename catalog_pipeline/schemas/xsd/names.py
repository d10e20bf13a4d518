"""Converts any name to an XML name and back, writing a forbidden character as `_xHHHH_` like SQL/XML."""

import re
from functools import lru_cache
from xml.etree import ElementTree

_EMPTY = "_x_"
_LIKE_ESCAPE = re.compile(r"_(?=x[0-9A-F]{4})|^_(?=x_\Z)|^x(?=mlns\Z)")
_ESCAPE = re.compile(r"_x(00(?:0[1-9A-F]|10)[0-9A-F]{4}|(?!D[89A-F])[0-9A-F]{4})_")


@lru_cache(4096)
def escape(name: str) -> str:
    special = {found.start() for found in _LIKE_ESCAPE.finditer(name)}
    characters = (
        each if at not in special and _is_name(f"a{each}" if at else each) else _escaped(each)
        for at, each in enumerate(name)
    )
    return "".join(characters) or _EMPTY


def unescape(name: str) -> str:
    return "" if name == _EMPTY else _ESCAPE.sub(lambda found: chr(int(found[1], 16)), name)


def _escaped(character: str) -> str:
    return f"_x{ord(character):0{4 if ord(character) <= 0xFFFF else 8}X}_"


@lru_cache(4096)
def _is_name(text: str) -> bool:
    """Return whether a text is an XML name by the older, narrower rule that Expat and validators use."""
    try:
        return ElementTree.fromstring(f"<{text}/>").tag == text
    except (ElementTree.ParseError, UnicodeError):
        return False
