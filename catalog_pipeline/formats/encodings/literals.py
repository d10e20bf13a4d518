"""Parsers of lists and dicts as programs print them: in JSON, in Python, or without any quotes."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from catalog_pipeline.formats.encodings.items import Item, Shape, matches_in, texts_in
from catalog_pipeline.model.limits import MAX_DEPTH

_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
_BARE = re.compile(rf"{_NUMBER}|[Tt]rue|[Ff]alse", re.A)
# A quote that is left open takes the rest of the cell, so that no text is read twice.
_TOKEN = re.compile(
    rf"""(?P<null>null|None|nan|NaN)|"(?:[^"\\]|\\.)*+"?|u?'(?:[^'\\]|\\.)*+'?|{_BARE.pattern}""", re.A | re.S
)
_OPENING = re.compile(r"\s*(?:\[|\{[^:]*:|\{\s*\}|\(')")
_TUPLES = str.maketrans("()", "[]")
_UNQUOTED_LIST = re.compile(r"""\[(?!["'])[^\[\]{}"]*\]""")
_UNQUOTED_ITEM = re.compile(r"[^\s,\[\]](?:[^,\[\]]*[^\s,\[\]])?")


def parse_literal(text: str) -> Shape | None:
    """Parse `['a', 2]` or `{"a": [true]}`. Keys are items too; if new ones collide, the cell is emptied."""
    if not _OPENING.match(text):
        return None
    items: list[Item] = []
    outline, done = [], 0  # JSON with each item's number in its place
    try:
        for token in matches_in(_TOKEN, text):
            outline += [text[done : token.start()], "null" if token["null"] else f'"{len(items)}"']
            done = token.end()
            if not token["null"]:
                items.append(Item(*token.span(), _content(token[0]), partial(_spell, token[0])))
        numbered = json.loads(("".join(outline) + text[done:]).translate(_TUPLES))
        tree = _with_texts(numbered, items)
        is_complete = sum(1 for _ in texts_in(tree)) == len(items)  # a repeated key hides a value
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return None

    def emptied(texts: Sequence[str]) -> str | None:
        return json.dumps(type(tree)()) if _has_repeats(numbered, texts) else None

    return Shape(text, items, tree if is_complete else None, emptied)


def parse_unquoted_list(text: str) -> Shape | None:
    """Parse `[a, b c]`."""
    if not _UNQUOTED_LIST.fullmatch(text):
        return None
    return Shape(text, [Item(*each.span(), each[0]) for each in matches_in(_UNQUOTED_ITEM, text)])


def _content(token: str) -> str:
    if token[-1] not in "'\"":
        return token
    if "\\" not in token:
        return token.removeprefix("u")[1:-1]
    try:
        content: str = json.loads(token, strict=False)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            content = ast.literal_eval(token)
    return content.encode(errors="replace").decode()


def _spell(old: str, new: str) -> str:
    if old.endswith("'"):
        return repr(new)
    is_bare = not old.endswith('"') and _BARE.fullmatch(new)
    return new if is_bare else json.dumps(new, ensure_ascii=old.isascii() and "\\u" in old)


def _with_texts(numbered: Any, items: Sequence[Item], depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if type(numbered) is dict:
        return {
            items[int(key)].text: _with_texts(member, items, depth + 1) for key, member in numbered.items()
        }
    if type(numbered) is list:
        return [_with_texts(member, items, depth + 1) for member in numbered]
    if numbered is not None and type(numbered) is not str:
        raise ValueError("a value is no item")
    return numbered and items[int(numbered)].text


def _has_repeats(numbered: Any, texts: Sequence[str]) -> bool:
    """Return whether any dict would have a key twice."""
    if type(numbered) is dict:
        if len({texts[int(key)] for key in numbered}) < len(numbered):
            return True
        numbered = list(numbered.values())
    return type(numbered) is list and any(_has_repeats(member, texts) for member in numbered)
