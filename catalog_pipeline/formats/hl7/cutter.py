"""Cuts segments into their values, and finds the column of each."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from catalog_pipeline.formats.hl7.delimiters import Delimiters, Spelled
from catalog_pipeline.formats.hl7.places import Slot, place_of
from catalog_pipeline.formats.hl7.segments import HEADERS, Segment
from catalog_pipeline.formats.hl7.standard import is_listed

_VALUE_TYPE, _OBSERVATION, _CODING_SYSTEM = 2, 5, 3


class Cut(NamedTuple):
    slot: Slot
    repetition: int
    start: int  # in its field
    end: int
    text: str


class Cutter:
    """Most fields recur from one message to the next, so each is cut once for as long as this lives."""

    def __init__(self) -> None:
        self._cuts = cache(lambda *field: list(_cuts(*field)))

    def values(self, segment: Segment) -> Iterator[tuple[int, Cut]]:
        """Yield each value with the start of its field."""
        name, at, text, codec, delimiters, _ = segment
        fields = text[at:].split(delimiters.field)
        for number, field in enumerate(fields, 2 * (name in HEADERS)):
            if field:
                is_observation = number == _OBSERVATION and name == "OBX"
                value_type = fields[_VALUE_TYPE].strip().upper()[:4] if is_observation else ""
                for cut in self._cuts(name, number, value_type, field, delimiters, codec):
                    yield at, cut
            at += len(field) + 1


def _cuts(
    segment: str, number: int, value_type: str, field: str, delimiters: Delimiters, codec: str | None
) -> Iterator[Cut]:
    found = list(delimiters.values(field))
    for index, (repetition, component, subcomponent, start, spelled) in enumerate(found):
        text, end = delimiters.unescaped(spelled, codec), start + len(spelled)
        if not text.isascii():
            text = text.encode(errors="replace").decode()
        place = place_of(segment, (number, component, subcomponent), value_type)
        slot = place.slot
        if place.fits and (match := place.fits.fullmatch(text)):
            if "part" in place.fits.groupindex and match["part"] and text == spelled:
                text, end = match["part"], start + match.end("part")
        elif place.fits and not (
            (place.is_listed and is_listed(text))
            or (place.is_term and _names_system(*found[index : index + 3]))
        ):
            slot = place.otherwise
        yield Cut(slot, repetition if segment else 0, start, end, text)


def _names_system(value: Spelled, *following: Spelled) -> bool:
    """Return whether a coded element goes on with a public coding system. One letter may be an initial."""
    inner = (value.component, _CODING_SYSTEM) if value.subcomponent > 1 else (_CODING_SYSTEM, 1)
    systems = (each.text for each in following if each[:3] == (value.repetition, *inner))
    return any(len(system) > 1 and is_listed(system) for system in systems)
