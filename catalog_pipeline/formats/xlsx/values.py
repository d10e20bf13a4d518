"""Turns what a cell stores into the text that a CSV file would hold, and back."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

_DAY = 86_400_000  # milliseconds, which is as fine as Excel's times are
_LEAP_BUG = 60  # Excel counts a 29 February 1900
_LAST_DAY = 2_957_003
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d{1,2})?", re.ASCII)
_NO_CODE = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|e[-+]', re.I)
_ZERO_PADDED = re.compile(r"0[-0 ./]*0")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_UNSAFE = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Shows(Enum):
    NUMBER = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIME = auto()


class NumberFormat(NamedTuple):
    shows: Shows = Shows.NUMBER
    digits: str = ""  # a layout such as `000-00-0000`, which gives an identifier its leading zeros

    @classmethod
    def of(cls, number: int, code: str | None) -> "NumberFormat":
        """Read a format's code. A built-in one has only its number."""
        if code is None:
            return cls(_BUILT_IN.get(number, Shows.NUMBER))
        layout = re.sub(r'["\\]', "", code)
        if _ZERO_PADDED.fullmatch(layout) and not re.search(r"(?<![\\\"])\.", code):
            return cls(digits=layout)
        letters = set(_NO_CODE.sub("", code).partition(";")[0].lower())
        if "[" in letters:  # a duration
            return cls()
        if letters & set("hs"):
            return cls(Shows.TIMESTAMP if letters & set("dy") else Shows.TIME)
        return cls(Shows.DATE if letters & set("dmy") else Shows.NUMBER)


_BUILT_IN = {
    **dict.fromkeys((*range(14, 18), *range(27, 32), *range(34, 37), *range(50, 59)), Shows.DATE),
    **dict.fromkeys((*range(18, 22), 32, 33, 45, 47), Shows.TIME),
    22: Shows.TIMESTAMP,
}


class Calendar:
    """One of the two date systems, which count days from 1900 or from 1904."""

    def __init__(self, from_1904: bool = False) -> None:
        self._from_1904 = from_1904
        self._epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def moment(self, serial: float) -> datetime:
        serial += not self._from_1904 and 1 <= serial < _LEAP_BUG
        return self._epoch + timedelta(milliseconds=round(serial * _DAY))

    def serial(self, text: str) -> str | None:
        """Return the number for a date or time in ISO 8601, or None for any other text."""
        with suppress(ValueError):
            if text[2:3] == ":":
                days = (
                    datetime.combine(self._epoch, time.fromisoformat(text), None) - self._epoch
                ) / _ONE_DAY
            elif text[4:5] == "-":
                days = (datetime.fromisoformat(text).replace(tzinfo=None) - self._epoch) / _ONE_DAY
                days -= not self._from_1904 and 2 <= days <= _LEAP_BUG
            else:
                return None
            return repr(days).removesuffix(".0")
        return None


_ONE_DAY = timedelta(1)


def number_text(stored: str, format: NumberFormat, calendar: Calendar) -> str:
    """Spell a stored number as a date, a time or a plain number. Raise `ValueError` if it is none."""
    if format.shows is not Shows.NUMBER and -693_593 <= (serial := float(stored)) < _LAST_DAY:
        moment = calendar.moment(serial)
        text = moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
        if format.shows is Shows.TIME and 0 <= serial < 1:
            return text[11:]
        return text.removesuffix("T00:00:00") if format.shows is Shows.DATE else text
    text = stored if stored.isdigit() else repr(float(stored)).removesuffix(".0")
    if "e" in text and abs(Decimal(text).adjusted()) < 20:
        text = f"{Decimal(text):f}"
    if format.digits and text.isdigit() and len(text) <= (width := format.digits.count("0")):
        return format.digits.replace("0", "{}").format(*text.zfill(width))
    return text


def stored_number(text: str, format: NumberFormat, calendar: Calendar) -> str | None:
    """Return the number that a cell of this format stores for the text, or None if there is none."""
    if format.shows is not Shows.NUMBER and (serial := calendar.serial(text)):
        return serial
    if format.digits and re.sub("[0-9]", "0", text) == format.digits:
        return str(int(re.sub(r"\D", "", text)))
    return re.sub(r"^0+(?=\d)", "", text) if _NUMBER.fullmatch(text) else None


def unescaped(text: str) -> str:
    """Decode the escapes such as `_x000D_`, which stand for characters that XML cannot hold."""
    if "_x" not in text:
        return text
    decoded = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escaped(text: str) -> str:
    if text.isprintable() and not ("&" in text or "<" in text or ">" in text or "_x" in text):
        return text
    return _UNSAFE.sub(lambda found: _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_", text)


def text_element(text: str) -> str:
    space = "" if text == text.strip() else ' xml:space="preserve"'
    return f"<t{space}>{escaped(text)}</t>"


def escaped_attribute(text: str) -> str:
    """Escape a sheet's or a column's name as Excel does. The marks of XML are left to the serialiser."""
    return re.sub(r"[\x00-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", lambda found: f"_x{ord(found[0]):04x}_", text)
