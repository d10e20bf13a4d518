"""The delimiters that a message declares, and the escapes that stand for them in its values."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_FRAMING = r"\0\x02-\x04\v\f\x1a\x1c\ufeff"
_FORMATTING = r"[HN]|\.(?:br|sp|fi|nf|in|ti|sk|ce) ?[+-]?\d{0,3}|X(?:0[09ADad])+"
_NULL = '""'  # tells the receiver to delete what it has


class Spelled(NamedTuple):
    """A value as it stands in its field."""

    repetition: int
    component: int
    subcomponent: int
    start: int
    text: str


class Delimiters:
    def __init__(self, declared: str) -> None:
        """Take the field separator and the encoding characters, of which the later ones may be absent."""
        named = dict(zip("FSRETP", dict.fromkeys(declared), strict=False))
        self.field, self._component, self._repetition = named["F"], named["S"], named["R"]
        self._named, self._escape, self._subcomponent = named, named.get("E", ""), named.get("T", "\r")
        ends = re.escape(self._component + self._repetition + self._subcomponent) + _FRAMING
        mark = re.escape(self._escape or "\r")
        layout, escape = rf"{mark}(?:{_FORMATTING}){mark}", rf"{mark}([FSRETP]|X(?:[\dA-Fa-f]{{2}})+){mark}"
        value = rf"(?:[^{ends}{mark}]++|(?!{layout})(?:{escape.replace('(', '(?:', 1)}|{mark}))*+"
        self._values = re.compile(rf"((?:[{ends}]++|{layout})*+)({value})")
        self._escapes = re.compile(escape)
        spelled = {chr(code): f"X{code:02X}" for code in range(32) if chr(code) != "\t"}
        spelled |= {character: name for name, character in named.items()}
        self._spellings = {
            ord(each): self._escape.join(("", name, "")) if self._escape else " "
            for each, name in spelled.items()
        }

    def values(self, field: str) -> Iterator[Spelled]:
        """Yield a field's values. Formatting, such as a line break, cuts a text into several."""
        repetition, component, subcomponent, at = 0, 1, 1, 0
        for gap, value in self._values.findall(field):
            for character in gap:
                if character == self._component:
                    component, subcomponent = component + 1, 1
                elif character == self._repetition:
                    repetition, component, subcomponent = repetition + 1, 1, 1
                elif character == self._subcomponent:
                    subcomponent += 1
            at += len(gap)
            if (bare := value.strip()) and bare != _NULL:
                yield Spelled(repetition, component, subcomponent, at + value.index(bare[0]), bare)
            at += len(value)

    def unescaped(self, value: str, codec: str | None) -> str:
        def meaning(escape: re.Match[str]) -> str:
            if not escape[1].startswith("X"):
                return self._named.get(escape[1], escape[0])
            data = bytes.fromhex(escape[1][1:])
            try:
                return data.decode(codec or "utf-8")
            except UnicodeDecodeError:
                return data.decode("latin-1")

        return self._escapes.sub(meaning, value) if self._escape in value else value

    def escaped(self, text: str) -> str:
        return text.translate(self._spellings)


delimiters_of = lru_cache(maxsize=64)(Delimiters)
