"""Reads a file's segments, each with the delimiters and the character set of its message."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.hl7.delimiters import Delimiters, delimiters_of
from catalog_pipeline.formats.hl7.standard import field_of
from catalog_pipeline.formats.log.lines import Line, Lines
from catalog_pipeline.model.errors import InputError

HEADERS = ("MSH", "BHS", "FHS")

_PADDING = r"[\0-\x20\ufeff]*+"  # also the marks with which MLLP frames a message
_DECLARATION = r"(?P<field>[^\w\s])(?:(?!(?P=field))[^\w\s]){2,5}(?=(?P=field)|$)"
_HEADER = re.compile(rf"{_PADDING}(?P<name>MSH|BHS|FHS)(?P<declared>{_DECLARATION})")
_NAME = re.compile(rf"{_PADDING}(?P<name>[A-Z][A-Z0-9]{{2}})(?=[^\w ]|$)")
_LATER_HEADER = re.compile(r"(?=(?:MSH|BHS|FHS)\|\^~)")  # where files were joined without a line end
_RUN_ON = re.compile(r"(?:EVN|PID|PV1|MSA|MFI|ORC|OBR|QPD|QRD|SCH|SFT)$")
_HEAD_BYTES, _MOST_TITLES, _MOST_LINES_ABOVE = 8 << 10, 10, 1000
_VERSION, _CHARACTER_SET = 11, 17  # among the pieces of an MSH
_CODECS = {
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    **{f"ISO-8859-{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    **{f"WINDOWS-{page}": f"cp{page}" for page in range(1250, 1259)},
    **dict.fromkeys(("UNICODE", "UNICODE UTF-8", "UTF-8"), "utf-8"),
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
}
_JAPANESE = "iso2022_jp_ext"


class Segment(NamedTuple):
    name: str  # empty for a line that is no segment
    start: int  # of what follows the name, and in a header the delimiters
    text: str
    codec: str | None
    delimiters: Delimiters
    line: Line  # as it was read, to be written again if nothing in it changes


def holds_messages(opener: Opener) -> bool:
    """Return whether one of the first lines is a header, and no quote puts it in a table's cell."""
    with opener() as source:
        head = source.read(_HEAD_BYTES)
    lines = re.split(r"[\r\n]+", head.decode(json.detect_encoding(head), "replace").partition('"')[0])
    return any(map(_HEADER.match, lines[:_MOST_TITLES]))


def read_segments(lines: Lines, is_encoding_given: bool) -> Iterator[Segment]:
    delimiters, declared, has_header = delimiters_of("|^~\\&"), None, False
    for number, whole in enumerate(lines, 1):
        # Most lines are one segment that starts with its name, and is no header.
        if has_header and (name := _plain_name(whole.text[:4], delimiters)) and "|^~" not in whole.text:
            text, codec = _decoded(whole, declared)
            yield Segment(name, len(name), text, codec, delimiters, whole)
            continue
        for line in _parted(whole):
            if header := _HEADER.match(line.text):
                delimiters, has_header = _delimiters(header, number), True
                declared = None if is_encoding_given else _declared_codec(line.text.split(delimiters.field))
            text, codec = _decoded(line, declared)
            name, start = (header["name"], header.end()) if header else _name(text, delimiters)
            if name in HEADERS and not header:
                raise InputError(f"line {number}: the header does not declare its delimiters")
            yield Segment(name, start, text, codec, delimiters, line)
        if not has_header and number >= _MOST_LINES_ABOVE:
            break
    if not has_header:
        raise InputError("the file holds no HL7 v2 message: it has no MSH segment with its delimiters")


def _delimiters(header: re.Match[str], number: int) -> Delimiters:
    if len(set(header["declared"])) < len("|^~"):
        raise InputError(f"line {number}: the header's delimiters are not distinct")
    if any(map(_RUN_ON.search, header.string.split(header["field"])[_VERSION:-1])):
        raise InputError(f"line {number}: the segments of a message have no line ends between them")
    return delimiters_of(header["declared"])


def _name(text: str, delimiters: Delimiters) -> tuple[str, int]:
    """Return a segment's name and its end. A word on a line of its own counts only if the standard has it."""
    if found := _NAME.match(text):
        after = text[found.end() : found.end() + 1]
        if after == delimiters.field or (not after and field_of(found["name"], 1)):
            return found["name"], found.end()
    return "", 0


@lru_cache(1024)
def _plain_name(start: str, delimiters: Delimiters) -> str:
    """Return the name of a segment that starts with it and a field separator, unless it is a header."""
    name, _ = _name(start, delimiters)
    return name if start == name + delimiters.field and start.isascii() and name not in HEADERS else ""


def _parted(line: Line) -> list[Line]:
    if line.text.find("|^~", len("MSH|")) < 0:
        return [line]
    *first, last = filter(None, _LATER_HEADER.split(line.text))
    return [*(line._replace(text=text, end="") for text in first), line._replace(text=last)]


def _declared_codec(header: list[str]) -> str | None:
    declared = "".join(header[_CHARACTER_SET : _CHARACTER_SET + 1]).strip().upper()
    return _JAPANESE if re.search("IR ?(87|159)", declared) else _CODECS.get(declared.partition("~")[0])


def _decoded(line: Line, declared: str | None) -> tuple[str, str | None]:
    """Decode a line as its message declares, unless its bytes show that the sender wrote something else."""
    if not declared or line.text.startswith("\ufeff") or (line.codec or "").startswith(("utf-16", "utf-32")):
        return line.text, line.codec
    data = line.text.encode(line.codec or "ascii", "surrogateescape")
    is_unicode = not data.isascii() and data.decode(errors="ignore").encode() == data
    codec = "utf-8" if is_unicode and declared.startswith(("iso8859", "cp")) else declared
    try:
        return data.decode(codec), codec
    except UnicodeDecodeError:
        return line.text, line.codec
