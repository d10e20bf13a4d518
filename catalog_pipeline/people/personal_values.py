"""Turns the values of personal fields into the hashes by which they are found again."""

import hashlib
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.digit_runs import is_digit
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.model.buffers import Ints, bytes_of, lengths_of, offsets_of, pieces, to_arrow, to_flags
from catalog_pipeline.people.candidates import LONGEST_VALUE
from catalog_pipeline.people.words import text_hashes
from catalog_pipeline.stats.hashes import Hashes

NAMES = ("LAST_NAME", "FIRST_NAME", "MIDDLE_NAME", "FULL_NAME")
# Many people share each of these values, so one belongs to a person only in that person's record.
SHARED = ("CITY", "POSTAL_CODE", "LATITUDE", "LONGITUDE", "SALARY", "PIN", "DATE_OF_BIRTH")
# These have too few values to be known by, or are no single value.
NEVER_KNOWN = ("FREE_TEXT", "GENDER", "ETHNICITY", "RELIGION", "HEALTH", "AGE", "CARD_SECURITY_CODE")

MAILBOX = "MAILBOX"  # the kind of an email address's first half
DIGEST = "DIGEST"  # the kind of a value's MD5, SHA-1 or SHA-256
DIGESTS = {32: hashlib.md5, 40: hashlib.sha1, 64: hashlib.sha256}  # by their length in hex

_LONGEST_CELL = 4 * LONGEST_VALUE  # in bytes
_TRANSLITERATIONS = {"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}
_YEAR_FIRST = r"^\s*(?P<c>\d\d)(?P<y>\d\d)\D?(?P<m>\d\d)\D?(?P<d>\d\d)(?:[T ].*)?$"
_YEAR_LAST = r"^\s*(?P<d>\d\d?)\D(?P<m>\d\d?)\D(?P<c>\d\d)(?P<y>\d\d)(?: .*)?$"
_DATE_ORDERS = ("cymd", "cydm", "dmcy", "mdcy", "ymd", "dmy", "mdy")
_NATIONAL_DIGITS = (9, 10)  # of a phone number without its country code


class Spelling(NamedTuple):
    """One form of some personal values. `kind` is the classification whose mask suits that form."""

    kind: str
    cells: Ints
    hashes: Hashes


def spellings(values: pa.Array, classification: str, digests: Collection[int] = ()) -> Iterator[Spelling]:
    """Yield the forms in which a personal column's values may turn up. `digests` are keys of `DIGESTS`."""
    if classification in NEVER_KNOWN:
        return
    texts = values.fill_null("") if values.null_count else values
    if (is_long := lengths_of(texts) > _LONGEST_CELL).any():
        texts = pc.if_else(to_arrow(is_long), "", texts)
    cells = np.arange(len(texts))
    for spelled in (texts, *_transliterated(texts)):
        yield _spelling(classification, cells, spelled)
        if classification in NAMES:
            yield from _name_words(spelled, classification)
    for kind, other in _other_forms(texts, classification):
        yield _spelling(kind, cells, other)
    if digests and classification not in SHARED:
        yield from _digests(texts, digests)


def full_names(first_names: pa.Array, last_names: pa.Array) -> Iterator[Spelling]:
    """Yield the names of the people whose first and last names stand side by side in these columns."""
    both = to_flags(pc.and_(*(pc.greater(pc.binary_length(each), 0) for each in (first_names, last_names))))
    for pair in ((first_names, last_names), (last_names, first_names)):
        texts = pc.utf8_slice_codeunits(pc.binary_join_element_wise(*pair, " "), 0, LONGEST_VALUE)
        texts = texts.filter(to_arrow(both))
        for spelled in (texts, *_transliterated(texts)):
            yield _spelling("FULL_NAME", np.flatnonzero(both), spelled)


def names_in_emails(emails: pa.Array) -> Iterator[Spelling]:
    """Yield the names in addresses such as `una.brandl@…`, which begin with a listed given name."""
    parts = pc.extract_regex(
        pc.utf8_lower(emails), r"^\s*(?P<first>\pL+)[._-](?:\pL[._-])?(?P<last>\pL{2,})\d*@"
    )
    firsts, lasts = (pc.struct_field(parts, name) for name in ("first", "last"))
    given = [
        name for name in pc.unique(firsts).drop_null().to_pylist() if fold(name) in dictionaries.first_names()
    ]
    is_named = pc.is_in(firsts, pa.array(given, pa.string()))
    firsts, lasts = (pc.if_else(is_named, names, "") for names in (firsts, lasts))
    yield from (*spellings(firsts, "FIRST_NAME"), *spellings(lasts, "LAST_NAME"), *full_names(firsts, lasts))


def _spelling(kind: str, cells: Ints, texts: pa.Array) -> Spelling:
    hashes = text_hashes(texts)
    return Spelling(kind, cells[hashes != 0], hashes[hashes != 0])


def _transliterated(texts: pa.Array) -> list[pa.Array]:
    """Return the texts as they are typed without umlauts, if they may have any."""
    if bytes_of(texts).max(initial=0) < 0x80:
        return []
    texts = pc.utf8_lower(texts)
    for letter, plain in _TRANSLITERATIONS.items():
        texts = pc.replace_substring(texts, letter, plain)
    return [texts]


def _name_words(names: pa.Array, classification: str) -> Iterator[Spelling]:
    """Yield the words of names, without titles and particles. A full name's are first or last names."""
    rows = np.flatnonzero(to_flags(pc.match_substring_regex(names, r"[ ,.\x{3000}-]")))
    if not len(rows):
        return
    names = names.take(to_arrow(rows))
    if classification == "FULL_NAME":
        if ord(",") in bytes_of(names):  # the pattern takes longer to compile than a small file to read
            names = pc.replace_substring_regex(names, r"^([^,]*),(.*\pL{4}.*)$", r"\2 \1")
        trimmed = pc.replace_substring_regex(
            names, rf"(?i)(?:[ ,]+(?:{_titles_and_particles()})\.?)+\s*$", ""
        )
        lasts = pc.replace_substring_regex(pc.utf8_trim_whitespace(trimmed), r"^.*[\s\x{3000}]", "")
        firsts = pc.replace_substring_regex(trimmed, r"[^\s\x{3000}]*\s*$", "")
        groups = {"FIRST_NAME": firsts, "LAST_NAME": lasts}
        yield _spelling("LAST_NAME", rows, lasts)
        yield _spelling("FULL_NAME", rows, pc.binary_join_element_wise(lasts, firsts, " "))
    else:
        groups = {classification: names}
    for kind, texts in groups.items():
        lists = pc.split_pattern_regex(texts, r"[\s,.\x{3000}-]+")
        words = lists.flatten()
        is_name = pc.invert(pc.match_substring_regex(words, rf"(?i)^(?:{_titles_and_particles()})$"))
        cells = rows[lists.value_parent_indices().to_numpy()]
        yield _spelling(kind, cells[to_flags(is_name)], words.filter(is_name))


@cache
def _titles_and_particles() -> str:
    words = listed("titles") | listed("suffixes") | listed("particles")
    return "|".join(sorted(filter(str.isalpha, words)))


def _other_forms(texts: pa.Array, classification: str) -> Iterator[tuple[str, pa.Array]]:
    """Yield the texts as they are also written: a mailbox, a date in another order, a shorter number."""
    if classification == "EMAIL":
        yield MAILBOX, pc.list_element(pc.split_pattern(texts, "@", max_splits=1), 0)
    elif classification == "PHONE":
        digits = _digits(pc.replace_substring_regex(texts, r"\(0\)|x.*", ""))
        for count in _NATIONAL_DIGITS:
            yield classification, pc.utf8_slice_codeunits(digits, -count)
    elif classification == "DATE_OF_BIRTH":
        for pattern in (_YEAR_FIRST, _YEAR_LAST):
            yield from ((classification, each) for each in _reordered(pc.extract_regex(texts, pattern)))
    elif classification not in NAMES and pc.starts_with(texts, "0").true_count:
        yield classification, pc.ascii_ltrim(texts, "0")


def _digits(texts: pa.Array) -> pa.Array:
    """Return only the digits of each text. This is several times faster than a pattern."""
    data, offsets = bytes_of(texts), offsets_of(texts)
    places = np.flatnonzero(is_digit(data))
    return pieces(data.take(places), places.searchsorted(offsets - offsets[0]))


def _reordered(dates: pa.StructArray) -> Iterator[pa.Array]:
    if dates.null_count < len(dates):
        parts = {part.name: pc.utf8_lpad(pc.struct_field(dates, part.name), 2, "0") for part in dates.type}
        for order in _DATE_ORDERS:
            yield pc.binary_join_element_wise(*(parts[name] for name in order), "").fill_null("")


def _digests(texts: pa.Array, lengths: Collection[int]) -> Iterator[Spelling]:
    """Yield the digests of the texts as they stand, and as programs tidy them before they hash them."""
    trimmed = pc.utf8_trim_whitespace(texts)
    numbers = pc.if_else(pc.match_substring_regex(texts, r"^[\d ()+./-]*$"), texts, "")
    forms = (texts, pc.utf8_lower(trimmed), pc.utf8_upper(trimmed))
    forms += tuple(pc.replace_substring_regex(numbers, marks, "") for marks in (r"\D", r"[^\d+]"))
    for form in forms:
        is_new = lengths_of(form) > 0
        if form is not texts:
            is_new &= to_flags(pc.not_equal(form, texts))
        data = form.filter(to_arrow(is_new)).cast(pa.binary()).to_pylist()
        for digest in (DIGESTS[length] for length in lengths):
            spelled = pa.array([digest(each).hexdigest() for each in data], pa.string())
            yield _spelling(DIGEST, np.flatnonzero(is_new), spelled)
