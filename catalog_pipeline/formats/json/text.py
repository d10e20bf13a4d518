"""Parses JSON text with Python's own decoder, which is used for samples and to name faults."""

import json
import re
from collections.abc import Iterator
from functools import partial

# With what files that were joined have between documents: byte order marks, RFC 7464's separators, Ctrl-Z.
SPACE = " \t\r\n\ufeff\x1e\x1a"

_BETWEEN = re.compile(f"[{SPACE},:]*")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

# Numbers keep their spelling: an integer as bytes and any other as a bytearray.
_float = partial(bytearray, encoding="ascii")
DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=_float, parse_constant=_float)


def spelled_values(text: str, at: int = 0) -> Iterator[str]:
    """Yield the text of each key or value from `at` up to the closing bracket."""
    return (text[start:end] for start, end in value_spans(text, at))


def value_spans(text: str, at: int) -> Iterator[tuple[int, int]]:
    while (gap := _BETWEEN.match(text, at)) and text[gap.end() : gap.end() + 1] not in "]}":
        _, at = DECODER.raw_decode(text, gap.end())
        yield gap.end(), at


def escaped(text: str) -> str:
    """Return JSON text with every character outside ASCII escaped."""
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
