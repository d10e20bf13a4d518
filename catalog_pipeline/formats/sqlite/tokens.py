"""Cuts SQLite's statements into tokens, and quotes names and texts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*(?:\n[ \t]*--[^\n]*)*|/\*.*?(?:\*/|\Z))
    |(?P<blob>[xX]'(?:[0-9a-fA-F]{2})*')
    |(?P<text>'(?:[^']|'')*+')
    |(?P<quoted>"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*\])
    |(?P<number>[0-9][\w.]*)
    |(?P<word>[\w$\x80-\U0010ffff]+)
    |(?P<mark>\s+|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Token(NamedTuple):
    kind: str  # the name of its group in the pattern
    spelling: str

    @property
    def value(self) -> str:
        """Return the token without its quotes."""
        if self.kind not in ("text", "quoted"):
            return self.spelling
        return self.spelling[1:-1].replace(2 * self.spelling[-1], self.spelling[-1])


def tokens(sql: str) -> list[Token]:
    return [Token(str(found.lastgroup), found[0]) for found in _TOKEN.finditer(sql)]


def bracketed(sql: str, keyword: str) -> Iterator[str]:
    """Yield what stands in the first brackets after each use of a keyword."""
    depth, inside = 0, None
    for token in (each for each in tokens(sql) if each.kind != "comment"):
        if inside is None:
            inside = list[str]() if token.spelling.upper() == keyword else None
        elif depth or token.spelling == "(":
            inside.append(token.spelling)
            depth += (token.spelling == "(") - (token.spelling == ")")
            if not depth:
                yield "".join(inside)
                inside = None


def quoted(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, 2 * quote) + quote
