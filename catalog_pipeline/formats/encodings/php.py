"""Finds the strings and numbers of PHP-serialised text, also where it is cut short or holds references."""

import re
from collections.abc import Iterator
from functools import partial

from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes

PHP_VALUE = r's:\d+:"|a:\d+:\{i:'

_PHP_VALUE = re.compile(PHP_VALUE)
# A scalar, after the brackets, booleans, nulls and references that precede it.
_SCALAR = re.compile(
    rb'((?:a:\d{1,9}:\{|O:\d{1,9}:"[\w\\]{1,200}":\d{1,9}:\{|\}|[bRr]:\d{1,9};|N;){0,200}+)'
    rb'(?:(?<![A-Za-z])s:(\d{1,9}):"|([id]):([-+.\dE]{1,80});)'
)
_NUMBERS = {"i": re.compile(r"-?\d+"), "d": re.compile(r"-?\d+(?:\.\d+)?")}


def find_php_values(text: str) -> Iterator[Run]:
    if not _PHP_VALUE.search(text):
        return
    data, key = parse_bytes(text), None
    at = done = characters = 0  # `characters` counts those in the first `done` bytes
    while match := _SCALAR.search(data, at):
        structure, length, kind, content = match.groups()
        at = match.end()
        if length:
            if not data.startswith(b'";', at + int(length)):
                continue
            content, at = data[at : at + int(length)], at + int(length) + 2
        start = characters + len(show_bytes(data[done : match.start()]))
        characters = start + len(show_bytes(data[match.start() : at]))
        # Keys and values take turns, and a key follows whatever is no scalar.
        label = None if structure or match.start() > done else key
        # The name of a private property follows that of its class.
        key = show_bytes(content.rpartition(b"\0")[2]) if label is None else None
        done = at
        encode = partial(_serialise, structure.decode(), kind.decode() if kind else "s")
        yield Run(start, characters, "php", show_bytes(content), encode, label)


def _serialise(structure: str, kind: str, content: str) -> str:
    if kind == "s":
        return f'{structure}s:{len(parse_bytes(content))}:"{content}";'
    return f"{structure}{kind}:{content if _NUMBERS[kind].fullmatch(content) else 0};"
