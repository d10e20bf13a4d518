"""Tells from the start of a file whether it holds a log, prose, or something that neither reader may take."""

import re
from collections import Counter

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.log.lines import Lines
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.segments import segment_standard

_SAMPLE_LENGTH = 64 << 10
_CONTROL = re.compile(r"[\x02-\x06\x0e-\x19]|(?<!\0)\0{1,15}(?!\0)")  # a long run of NULs is a hole
_FEW_CONTROLS, _MOST_CONTROLS = 8, 0.02
_ENTRY = re.compile(
    r"\d:\d\d:\d\d|^\W*(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b"
    r"|\w=\S+ \w+=|^\{\"|^\s+at \S+\(|\.py\", line"
)
_LEAST_ENTRIES = 0.2
_DELIMITERS = [re.compile(each) for each in (r",(?! )", r";(?! )", r"\S\t", r"\|")]
_LEAST_ROWS, _SHARE_OF_ROWS = 3, 0.8


def holds_log(opener: Opener) -> bool:
    """Return whether enough lines have a time, a level or pairs. The others may continue them."""
    lines = first_lines(Lines(opener, None))
    return sum(bool(_ENTRY.search(line)) for line in lines) > _LEAST_ENTRIES * len(lines)


def holds_prose(opener: Opener) -> bool:
    """Return whether a text is no table. Scrubbing would leave a table's plain words, such as illnesses."""
    lines = first_lines(Lines(opener, None))
    for delimiter in _DELIMITERS:
        widths = Counter(min(len(delimiter.findall(line)), 2) for line in lines)
        if widths[2] >= max(_LEAST_ROWS, _SHARE_OF_ROWS * len(lines)):
            return False
    return True


def first_lines(lines: Lines) -> list[str]:
    """Return the first lines that are not blank. Refuse a file that is binary, or holds segments."""
    found, room = [], _SAMPLE_LENGTH
    for line in lines:
        found.append(line.text[:room])
        if (room := room - len(line.text) - 1) <= 0:
            break
    text = "\n".join(found)
    if len(_CONTROL.findall(text)) > max(_FEW_CONTROLS, _MOST_CONTROLS * len(text)):
        raise InputError("the file is not text in a known encoding; if it is text, set `encoding`")
    if standard := segment_standard(text.encode(errors="replace")):
        raise InputError(
            f"the file holds {standard} messages, which are not read as lines of text, since personal "
            "values would be missed"
        )
    return [line for line in found if line.strip()]
