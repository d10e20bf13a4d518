"""The texts that stand for redacted values. Each loads where its original did."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import join, matches, only, per_distinct
from catalog_pipeline.masks.blanks import is_sentinel
from catalog_pipeline.masks.date_spellings import respell
from catalog_pipeline.masks.geometries import blank_geometries
from catalog_pipeline.masks.typed import DATES
from catalog_pipeline.model.buffers import lengths_of
from catalog_pipeline.model.fields import NUMERIC, Field, FieldType, placeholder
from catalog_pipeline.model.redaction import LETTER, WORD, redactions
from catalog_pipeline.model.spellings import BOOLEAN_WORDS

_NIL_UUID = "00000000-0000-0000-0000-000000000000"
_HEX_BYTES = r"^(?P<prefix>(?:\\{1,2}|0)[xX])(?P<digits>(?:[[:xdigit:]]{2})+)$"
# The texts that a database may hold in a type of their own. `REDACTED` is valid base64 already.
_FORMS = {
    r"^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$": _NIL_UUID,
    r"^\{[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\}$": f"{{{_NIL_UUID}}}",
    r"^(?:[[:xdigit:]]{2}){16,}$": "0" * 32,
    r"^[[:alnum:]+/]{2}[[:alnum:]+/=]=$": "WA==",
    r"(?s:^\{.*\}$)": "{}",
    r"(?s:^\[.*\]$)": "[]",
}
_CLOCK = r"(?s)^(?P<day>.*?70:?[^:]*?)(?P<clock>\d\d?:\d\d.*)$"  # after a day in 1970


def placeholders(originals: pa.Array, field: Field) -> pa.Array:
    """Return the placeholder of each value, which only for a boolean may be the longer of the two."""
    if field.type in NUMERIC:
        return pa.repeat(placeholder(field.type), len(originals))
    if field.type == FieldType.BOOLEAN:
        typed = per_distinct(originals, lambda words: pa.array(map(_false, words.to_pylist()), pa.string()))
    elif field.type == FieldType.TIME:
        typed = only(matches(originals, r"^\s*\d\d?:\d\d"), originals, _midnight)
    elif field.type in DATES:
        typed = per_distinct(originals, lambda texts: _epoch(texts, field))
    else:
        typed = only(matches(originals, "|".join([*_FORMS, _HEX_BYTES])), originals, _empty_form)
        typed = pc.coalesce(blank_geometries(originals), typed)
    return pc.coalesce(typed, redactions(originals))


def _false(word: str) -> str | None:
    """Return the word for false that goes with a boolean's spelling."""
    word = word.strip()
    for true, false in (*BOOLEAN_WORDS.items(), ("1", "0")):
        if word.lower() in (true, false):
            return false.upper() if word.isupper() else false.title() if word.istitle() else false
    return None


def _midnight(times: pa.Array) -> pa.Array:
    """Zero each time and its zone. A clock of twelve hours has no zero, and shows 1 AM."""
    for old, new in ((r"\d", "0"), ("-", "+"), ("P(M)", r"A\1"), ("p(m)", r"a\1"), ("(?i)0(:.*am)", r"1\1")):
        times = pc.replace_substring_regex(times, old, new)
    return times


def _epoch(texts: pa.Array, field: Field) -> pa.Array:
    """Return the start of 1970 as each date is spelled, or in ISO 8601 where that is unknown."""
    dates = respell(texts, bool(field.get("day_first")), np.zeros_like)
    day, clock = pc.extract_regex(dates, _CLOCK).flatten()
    choices = [
        join(day, _midnight(clock)),
        dates,
        pc.if_else(is_sentinel(texts, "DATE_OF_BIRTH"), texts, None),
    ]
    for iso in (placeholder(field.type), placeholder(FieldType.DATE), "19700101"):
        choices.append(pc.if_else(pc.less(pc.utf8_length(texts), len(iso)), None, iso))
    return pc.coalesce(*choices)


def _empty_form(texts: pa.Array) -> pa.Array:
    prefix, digits = pc.extract_regex(texts, _HEX_BYTES).flatten()
    in_hex = pc.if_else(lengths_of(digits) < 2 * len(WORD), LETTER.encode().hex(), WORD.encode().hex())
    forms = (pc.if_else(matches(texts, pattern), empty, None) for pattern, empty in _FORMS.items())
    return pc.coalesce(join(prefix, in_hex), *forms)
