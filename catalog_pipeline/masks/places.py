"""Masks cities and street addresses with others that fit in their place."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import place_lists, pools
from catalog_pipeline.masks.arrays import (
    Numbers,
    amend,
    among,
    buffers,
    by_pattern,
    either,
    join,
    matches,
    only,
    per_distinct,
)
from catalog_pipeline.masks.cipher import BLOCK
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.layout import is_symbol, running_count
from catalog_pipeline.model.buffers import pieces

_UNIT_WORDS = (
    r"apt|apartment|suite|ste|unit|flat|floor|fl|room|rm|bldg|building|lot|no|nr|p\.? ?o\.? ?box|box"
    "|postfach|whg|wohnung|top|og|appt|bp|piso|apto|кв|квартира|д|дом|корп|оф|а/я"
    "|丁目|番地|番|号室|号|號|階|室|楼|樓|동|호|층"
)
_AROUND_NUMBER = rf"(?:{_UNIT_WORDS}|[\pP\pZ\s])*"
_NUMBER = r"[a-z]?\p{Nd}[\p{Nd}\pP −]*[a-z]?|\b[a-z]\b"
# A house, flat or box number on its own, such as `12`, `2-8-1` or `Apt 4B`.
_UNIT = rf"(?i)^(?P<before>{_AROUND_NUMBER})(?P<number>{_NUMBER})(?P<after>{_AROUND_NUMBER})$"


def mask_city(values: pa.Array, context: Context) -> pa.Array:
    def replace(cities: pa.Array) -> pa.Array:
        return pools.pick(cities, context, "city", place_lists.cities, place_lists.villages)

    def any_city(cities: pa.Array) -> pa.Array:
        return only(matches(cities, r"\pL"), cities, replace)

    return per_distinct(values, any_city)


def mask_street(values: pa.Array, context: Context) -> pa.Array:
    return either(matches(values, _UNIT), values, partial(_units, context), partial(_streets, context))


def _units(context: Context, units: pa.Array) -> pa.Array:
    """Mask the number, and keep the words that say what it counts."""

    def renumber(parts: pa.Array) -> pa.Array:
        before, number, after = parts.flatten()
        new = mask_identifier(number, context)
        return join(
            before, amend(among(new, ["0"]), new, lambda zeros: mask_identifier(zeros, context)), after
        )

    return by_pattern(units, _UNIT, renumber)


def _streets(context: Context, addresses: pa.Array) -> pa.Array:
    words = _without_punctuation(addresses)
    lists = place_lists.streets, place_lists.short_streets, place_lists.shortest_streets
    streets = pools.pick(words, context, "street", *lists)
    keys = pools.canonical(words)
    noise = context.cipher("house number").of_texts(keys)
    data, offsets = buffers(streets)
    places, starts = _digit_places(data, offsets)
    counts = np.diff(starts)
    # The nth digit of a row comes from the nth byte of its noise.
    nth = np.arange(len(places)) - np.repeat(starts[:-1], counts)
    drawn = noise.view(np.uint8)[np.repeat(np.arange(len(counts)), counts), nth % BLOCK]
    digits = np.where(np.diff(places, prepend=-2) > 1, drawn % 9 + 1, drawn % 10)
    # The first digit is never the address's own, so neither is the address.
    firsts = starts[:-1][counts > 0]
    digits[firsts] = (_first_digits(keys)[counts > 0] + drawn[firsts] % 8) % 9 + 1
    data = data.copy()
    data[places] = digits + ord("0")
    return pieces(data, offsets)


def _without_punctuation(addresses: pa.Array) -> pa.Array:
    """Return the words with one space between them, so that commas and line breaks make no difference."""
    data, offsets = buffers(addresses)
    symbols = is_symbol(data)
    kept = symbols | np.roll(symbols, 1)
    spaced = np.where(symbols, data, np.uint8(ord(" ")))
    return pc.ascii_trim(pieces(spaced[kept], running_count(kept)[offsets]), " ")


def _digit_places(data: Numbers, offsets: Numbers) -> tuple[Numbers, Numbers]:
    """Return the places of the digits among the bytes of some texts, and where each text's places start."""
    places = np.flatnonzero(data - np.uint8(ord("0")) < 10)
    return places, np.searchsorted(places, offsets)


def _first_digits(texts: pa.Array) -> Numbers:
    data, offsets = buffers(texts)
    places, starts = _digit_places(data, offsets)
    has_digit = np.diff(starts) > 0
    digits = np.zeros(len(texts), np.uint8)
    digits[has_digit] = data[places[starts[:-1][has_digit]]] - ord("0")
    return digits
