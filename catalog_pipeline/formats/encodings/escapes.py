"""Finds percent-encoded values and escaped JSON strings in a text."""

import json
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote, unquote_to_bytes

from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes

PERCENT = r"%[0-9A-Fa-f]{2}"
PLUSES = r"""[?&][\w.-]+=[^\s&+"<>]+\+"""
JSON_ESCAPE = r"""\\(?:u[0-9A-Fa-f]{4}|["/nrt])"""

_PERCENT = re.compile(PERCENT)
_PLUSES = re.compile(PLUSES)
_LINK = re.compile(r"""[^\s"<>]+""")
# A query's value may hold slashes, which end a segment of a path.
_URL_PART = re.compile(r"""(?<==)[^\s?&#;"<>]+|[^\s/?&=#;"<>]+""")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_JSON_START = re.compile(r'\s*["\[]|[^"]*[\[{]\s*"')


def find_percent_encoded(text: str) -> Iterator[Run]:
    for match in _URL_PART.finditer(text) if "%" in text else ():
        if _PERCENT.search(old := match[0]):
            has_pluses = "+" in old and "%20" not in old and text.endswith("=", 0, match.start())
            content = show_bytes(unquote_to_bytes(old.replace("+", " ") if has_pluses else old))
            yield Run(*match.span(), "percent", content, partial(_quote, old, has_pluses))


def find_pluses(text: str) -> Iterator[Run]:
    """Yield the links whose queries have pluses for spaces. They read as they stand, but take no space."""
    for match in _LINK.finditer(text) if "+" in text else ():
        if _PLUSES.search(match[0]):
            yield Run(*match.span(), "pluses", match[0], lambda new: new.replace(" ", "+"), is_plain=True)


def _quote(old: str, has_pluses: bool, content: str) -> str:
    """Percent-encode all but the characters that the old value left as they are."""
    safe = set(old) - {"%"}
    if has_pluses:
        safe = (safe - {"+"}) | {" "}
    return "".join(c if c in safe else quote(parse_bytes(c), safe="") for c in content).replace(" ", "+")


def find_json_strings(text: str) -> Iterator[Run]:
    """Yield the JSON strings that hold escapes. The others read as they stand."""
    for match in _JSON_STRING.finditer(text) if "\\" in text and _JSON_START.match(text) else ():
        if "\\" in match[1]:
            try:
                content = json.loads(match[0], strict=False).encode(errors="replace").decode()
            except ValueError:
                continue
            yield Run(*match.span(1), "json", content, partial(_escape, match[1]))


def _escape(old: str, content: str) -> str:
    new = json.dumps(content, ensure_ascii=old.isascii())[1:-1]
    return new.replace("/", "\\/") if "\\/" in old else new
