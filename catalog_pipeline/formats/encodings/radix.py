"""Finds base64, hex and JSON Web Tokens in a text."""

import base64
import binascii
import re
from collections.abc import Iterator
from functools import partial

from catalog_pipeline.formats.encodings.binary import is_readable, readable_words
from catalog_pipeline.formats.encodings.compression import UnreadableError
from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes

# Base64 has padding, or mixes cases and digits as words and codes do not.
UNLIKE_A_WORD = (
    r"[a-z][0-9+/_-]*[A-Z]|[A-Z][0-9]*[A-Z0-9][a-z]|[A-Z][a-z]+[0-9]+[a-z]|[A-Za-z0-9]=(?:[^\w]|$)"
)
SHORTEST_HEX = 6
# Fewer digits than this, with no letter or prefix, are a number.
SHORTEST_DECIMAL_HEX = 20

_UNLIKE_A_WORD = re.compile(UNLIKE_A_WORD)
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{60,76}+\r?\n)*+[\w+/-]+={0,2}", re.ASCII)
_LINE = re.compile(r"(.*?)(\r?\n)")
_SEGMENT = re.compile(r"[A-Za-z0-9]+=*")
_MOST_SEGMENTS = 12  # that are tried as the end of a value inside a path
_SHORT = 9  # bytes, below which chance gives readable text too often
_SHORT_TEXT = re.compile(rb"[\w\x80-\xff][\w\x80-\xff .,:@'+/-]{2,}")
_STANDARD = str.maketrans("-_", "+/", "\r\n=")
_HEX = re.compile(rf"(?:(?<=[\\0][xX])|(?<![^\W_]))(?:[0-9a-fA-F]{{2}}){{{SHORTEST_HEX // 2},}}+(?![^\W_])")
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_JWT = re.compile(r"(?<![A-Za-z0-9])(e[wy][AJo0][\w-]{8,}+)\.([\w-]++=*)\.([\w-]*+=*)", re.ASCII)


def find_tokens(text: str) -> Iterator[Run]:
    """Yield each JWT, with its claims as the content. Its header is base64 like any other."""
    for match in _JWT.finditer(text):
        header, claims = decode_base64(match[1]), decode_base64(match[2])
        if header and claims and b'"alg"' in header and _is_worth_opening(claims):
            encode = partial(_encode_claims, match[2], match[3])
            yield Run(match.start(2), match.end(), "jwt", show_bytes(claims), encode, is_token=True)


def _encode_claims(old: str, signature: str, claims: str) -> str:
    # With the old signature, whoever has the issuer's public key could test guesses at the old claims.
    return f"{encode_base64(old, claims, url_safe=True)}.{re.sub('[^=]', 'A', signature)}"


def find_hex(text: str) -> Iterator[Run]:
    for match in _HEX.finditer(_UUID.sub("-" * 36, text)):
        digits, has_prefix = match[0], text.endswith(("x", "X"), 0, match.start())
        if digits.isdigit() and len(digits) < SHORTEST_DECIMAL_HEX and not has_prefix:
            continue
        data = bytes.fromhex(digits)
        if _is_worth_opening(data) or any(readable_words(show_bytes(data))):
            yield Run(*match.span(), "hex", show_bytes(data), partial(encode_hex, digits), is_token=True)


def encode_hex(old: str, content: str) -> str:
    digits = parse_bytes(content).hex()
    return digits.upper() if old.isupper() else digits


def find_base64(text: str) -> Iterator[Run]:
    for match in _BASE64.finditer(text):
        if len(match[0]) >= 4 and _UNLIKE_A_WORD.search(match[0]):
            whole = _base64_run(text, *match.span())
            runs = [whole] if whole else list(_within_path(text, *match.span()))
            # Opaque bytes come last, since a path around a readable value decodes to such bytes too.
            if not runs or len(runs[0].content) * 4 < len(match[0]) - 100:
                opaque = _base64_run(text, *match.span(), is_opaque=True)
                runs = [opaque] if opaque else runs
            yield from runs


def _within_path(text: str, start: int, end: int) -> Iterator[Run]:
    """Yield the values in a stretch whose slashes, dashes and the like may be separators or base64."""
    segments, done = [match.span() for match in _SEGMENT.finditer(text, start, end)], start
    for number, (first, _) in enumerate(segments):
        if first < done:
            continue
        ends = [last for _, last in segments[number : number + _MOST_SEGMENTS]]
        if number < _MOST_SEGMENTS:
            ends.append(end)
        for last in reversed(ends if _starts_well(text[first : first + 8]) else ends[:1]):
            if _UNLIKE_A_WORD.search(text, first, last) and (run := _base64_run(text, first, last)):
                done = last
                yield run
                break


def _starts_well(head: str) -> bool:
    """Return whether base64 that starts so may be text or gzip, and is worth trying past a separator."""
    data = decode_base64(head) or b"\0"
    return head.startswith(("H4sI", "eJ", "eN")) or (
        min(data) >= 9 and data[:4].decode(errors="ignore") != ""
    )


def _base64_run(text: str, start: int, end: int, is_opaque: bool = False) -> Run | None:
    old = text[start:end]
    data = decode_base64(old)
    if data and (any(readable_words(show_bytes(data))) if is_opaque else _is_worth_opening(data)):
        in_url = text.endswith(("/", "="), 0, start) and not old.endswith("=")
        encode = partial(encode_base64, old, url_safe=in_url)
        return Run(start, end, "base64", show_bytes(data), encode, is_token=True)
    return None


def decode_base64(text: str) -> bytes | None:
    """Decode base64 of either alphabet, with or without padding. Return None for other text."""
    plain = text.translate(_STANDARD)
    try:
        return base64.b64decode(plain + "=" * (-len(plain) % 4), validate=True)
    except (binascii.Error, ValueError):
        return None


def encode_base64(old: str, content: str, url_safe: bool = False) -> str:
    """Encode content with the alphabet, the padding and the line breaks of an old value."""
    url_safe = "-" in old or "_" in old or (url_safe and "+" not in old and "/" not in old)
    new = base64.b64encode(parse_bytes(content), b"-_" if url_safe else None).decode()
    if not old.endswith("=") and (url_safe or len("".join(old.split())) % 4):
        new = new.rstrip("=")
    if line := _LINE.match(old):
        width = len(line[1])
        return line[2].join(new[at : at + width] for at in range(0, len(new), width))
    return new


def _is_worth_opening(data: bytes) -> bool:
    try:
        is_text = len(data) >= _SHORT or b"\0" in data or bool(_SHORT_TEXT.fullmatch(data))
        return is_text and is_readable(data)
    except UnreadableError:
        return True
