"""Spells the regular expressions of schema languages in Python's syntax."""

import re

_TOKEN = re.compile(r"\\[pP]\{[\w=-]+\}|\\k<\w+>|\\.|\(\?<(?=\w)|.", re.DOTALL)
# In JavaScript and RE2 these match only ASCII.
_ASCII = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}


def from_ecma(pattern: str) -> str:
    """Translate a pattern of JSON Schema or RE2. What has no translation is left as it is."""
    parts, in_class = [], False
    for token in _TOKEN.findall(pattern):
        if members := _ASCII.get(token) or _category(token):
            parts.append(members if in_class else f"[{members}]")
        elif token == "[" and in_class:
            parts.append(r"\[")
        else:
            parts.append(_plain(token, in_class))
            in_class = token == "[" or (in_class and token != "]")
    return "".join(parts)


def _plain(token: str, in_class: bool) -> str:
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    return token if in_class else {"(?<": "(?P<", r"\z": r"\Z"}.get(token, token)


def _category(token: str) -> str | None:
    r"""Return the members of a class such as `\p{L}`, which Python lacks."""
    if not token.startswith((r"\p{", r"\P{")):
        return None
    from elementpath.regex import RegexError, translate_pattern

    try:
        return translate_pattern(f"[{token}]")[1:-1]
    except RegexError:
        return None
