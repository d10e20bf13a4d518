"""Masks for keys. They are permutations, so they keep all values apart and make none longer."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import birth_dates, emails, pools, quantities, secrets, tokens
from catalog_pipeline.masks.alphabets import encodable_scripts
from catalog_pipeline.masks.arrays import (
    Numbers,
    Transform,
    amend,
    buffers,
    by_pattern,
    either,
    groups,
    join,
    matches,
)
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.codes import permute_codes
from catalog_pipeline.masks.context import Context, Mask
from catalog_pipeline.masks.defaults import MASKS, ONE_TO_ONE_MASKS, REDACTED
from catalog_pipeline.masks.identifiers import mask_identifier, mask_routing_number
from catalog_pipeline.masks.layout import Layout, is_symbol
from catalog_pipeline.masks.numbers import permute_between
from catalog_pipeline.masks.permutation import permute, permute_rows
from catalog_pipeline.masks.phones import mask_phone
from catalog_pipeline.model import dates
from catalog_pipeline.model.buffers import pieces, to_flags
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.constraints import CONSTRAINTS
from catalog_pipeline.model.fields import CATEGORIES, Field, FieldType

# A number, what stands around it, and the zeros that end its fraction.
_NUMBER = (
    r"^(?P<head>\D*)(?P<whole>\d(?:[\d{group} ']*\d)?)(?P<fraction>{point}\d*[1-9])?"
    r"(?P<tail>{point}?0*(?:[eE][-+]?\d+)?\D*)$"
)
# A whole part stays between the same two of these.
_AMOUNTS, _AGES, _DEGREES = (1,), (1, 18, 21, 65, 100, 120), (90, 180)
_DATE_PARTS = (1, 10, 13, 29, 32)  # the days and months that have as many digits, and are valid alike
_LEAP_DAY = 229
_LONG_SECRET = 16


def as_key(mask: Mask) -> Mask:
    """Return the one-to-one mask that stands in for a default mask."""
    own: dict[Mask, Mask] = {
        emails.mask_email: _mask_email,
        **{MASKS[name]: _mask_name for name in ("FULL_NAME", "FIRST_NAME", "LAST_NAME")},
        secrets.mask_secret: _mask_secret,
        birth_dates.mask_date: _mask_date,
        quantities.mask_age: partial(_mask_number, cuts=_AGES),
        quantities.mask_amount: partial(_mask_number, cuts=_AMOUNTS),
        quantities.mask_coordinate: partial(_mask_number, cuts=_DEGREES),
    }
    return own.get(mask) or (mask if mask in {*ONE_TO_ONE_MASKS, tokens.mask_by_hash} else _mask_text)


def is_lossy(classification: str | None) -> bool:
    """Return whether the default mask of a classification can give two different values one mask."""
    is_keyed = classification not in (*CATEGORIES, *REDACTED)
    return not (is_keyed and MASKS.get(classification or "", mask_identifier) in ONE_TO_ONE_MASKS)


def is_permutation(classification: str, field: Field) -> bool:
    """Return whether the mask of a classification keeps all values of this field apart, beyond doubt."""
    is_plain = field.type in (FieldType.STRING, FieldType.INTEGER) and not field.get(CONSTRAINTS)
    mask = MASKS.get(classification, mask_identifier)
    return (
        is_plain
        and not is_lossy(classification)
        and mask in (mask_identifier, mask_routing_number, mask_phone)
    )


def mask_bytes(values: pa.Array, context: Context) -> pa.Array:
    """Permute binary values, such as UUIDs, among those of their length."""
    originals = [parse_bytes(text) for text in values.to_pylist()]
    results = [""] * len(originals)
    for length, rows in groups(np.array(list(map(len, originals)))):
        digits = np.zeros((len(rows), -(-length // 8) * 8), np.uint32)
        digits[:, :length] = np.frombuffer(b"".join(originals[row] for row in rows), np.uint8).reshape(
            -1, length
        )
        radices = np.ones_like(digits)
        radices[:, :length] = 256
        masked = permute_rows(context.cipher("bytes"), digits, radices)[:, :length].astype(np.uint8)
        for row, data in zip(rows, masked, strict=True):
            results[row] = show_bytes(data.tobytes())
    return pa.array(results, pa.string())


def _mask_secret(values: pa.Array, context: Context) -> pa.Array:
    """Permute short secrets. A long one's token is one-to-one in practice, and shows less of it."""
    is_short = to_flags(pc.less(pc.utf8_length(values), _LONG_SECRET)) & has_content(values)
    return either(
        is_short, values, partial(_mask_text, context=context), partial(secrets.mask_secret, context=context)
    )


def _mask_name(values: pa.Array, context: Context) -> pa.Array:
    """Permute each word by itself, so that a name agrees with its parts wherever they turn up."""
    data, offsets = buffers(values)
    marks = is_symbol(data)
    cuts = np.union1d(offsets, 1 + np.flatnonzero(marks[1:] != marks[:-1])).astype(np.int32)
    words = amend(marks[cuts[:-1]], pieces(data, cuts), partial(_mask_text, context=context))
    return pieces(buffers(words)[0], offsets)


def _mask_text(values: pa.Array, context: Context) -> pa.Array:
    """Mask values as identifiers, in letters that any encoding of the originals has."""

    def beyond_ascii(some: pa.Array) -> pa.Array:
        layout = Layout(some)
        return layout.fill(permute_codes(context.cipher("identifier"), layout.symbols, encodable_scripts()))

    is_ascii = to_flags(pc.string_is_ascii(Layout(values).symbols))
    return either(is_ascii, values, partial(mask_identifier, context=context), beyond_ascii)


def _mask_email(values: pa.Array, context: Context) -> pa.Array:
    """Mask addresses so that each spelling of one gets another code."""

    def marked(some: pa.Array) -> pa.Array:
        return join(some, pa.array([text.encode().hex() for text in some.to_pylist()], pa.string()))

    is_respelled = to_flags(pc.not_equal(pools.canonical(values), values))
    return emails.mask_email(amend(is_respelled, values, marked), context)


def _mask_number(values: pa.Array, context: Context, cuts: tuple[int, ...]) -> pa.Array:
    """Permute the digits of numbers, so that 7.50 agrees with 7.5 and never meets 7."""
    point, group = (",", ".") if context.decimal_comma else (r"\.", ",")

    def kind(numbers: pa.Array) -> Numbers:
        wholes = Layout(pc.replace_substring_regex(numbers, rf"{point}.*", "")).symbols
        band = np.searchsorted(cuts, wholes.cast(pa.float64()).to_numpy(), side="right")
        return np.asarray(2 * band + matches(numbers, rf"{point}\d*0$"))

    def replace(parts: pa.Array) -> pa.Array:
        head, whole, fraction, tail = parts.flatten()
        return join(head, _walk(join(whole, fraction), partial(mask_identifier, context=context), kind), tail)

    return by_pattern(values, _NUMBER.format(point=point, group=group), replace)


def _walk(values: pa.Array, step: Transform, kind: Callable[[pa.Array], Numbers]) -> pa.Array:
    """Repeat a permutation on each value until it is of its own kind again."""
    kinds, results = kind(values), step(values)
    while (strayed := kind(results) != kinds).any():
        results = amend(strayed, results, step)
    return results


def _mask_date(values: pa.Array, context: Context) -> pa.Array:
    cipher = context.cipher("key date")

    def year_before(days: Numbers) -> Numbers:
        """Move each date to a day of the year before whose day and month have as many digits."""
        year, month, day = dates.from_days(days)
        birthday = month * 100 + day
        # Keyed without the century, which a two-digit year does not give.
        turns = cipher.of_numbers(year % 100)[:, 0]
        new = birthday.copy()
        for widths, rows in groups(np.where(birthday == _LEAP_DAY, -1, birth_dates.widths_of(month, day))):
            if widths >= 0:
                alike = birth_dates.birthdays(widths)
                places = (alike.searchsorted(birthday[rows]) + below(turns[rows], len(alike))) % len(alike)
                new[rows] = alike[permute(cipher, places.astype(np.uint64), 0, len(alike))]
        back = np.where(birthday == _LEAP_DAY, np.where(dates.to_days(year - 4, month, day)[1], 4, 8), 1)
        return dates.to_days(np.maximum(year - back, 1), new // 100, new % 100)[0]

    def earlier_year(years: Numbers) -> Numbers:
        return np.asarray((years ^ below(cipher.of_numbers(years // 2)[:, 1], 2)) - 2)

    def other_part(parts: Numbers) -> Numbers:
        return permute_between(cipher, parts.astype(np.uint64), _DATE_PARTS)

    return birth_dates.move_dates(values, context.day_first, year_before, earlier_year, other_part)
