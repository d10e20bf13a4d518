"""Finds the codes that are unique to each person of a table, whatever their columns are called."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.candidates import Candidate
from catalog_pipeline.detect.counters import is_consecutive, is_dense, is_numbered
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.rulebook import BUILT_IN
from catalog_pipeline.detect.vocabulary import split_name
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import DOCUMENT

_SCORE, _SURE = 0.7, 0.75
_LEAST_PEOPLE = 3
# Namesakes, duplicate rows and replaced cards keep people and codes from matching exactly.
_ONE_TO_ONE = 0.8
_TYPES = (FieldType.STRING, FieldType.INTEGER, FieldType.MIXED)
_NAMES = ("FIRST_NAME", "MIDDLE_NAME", "LAST_NAME", "FULL_NAME")
_IDENTIFIERS = ("EMAIL", "USERNAME", "SSN", "NATIONAL_ID", "PASSPORT", "DRIVER_LICENSE", "PERSON_ID")
_MOST_IDENTITIES = 6
_KEY_WORDS = {"id", "uuid", "guid", "pk", "sk", "fk", "key"}
_MOST_ROWS = 1_000_000  # that a counter is expected to span
_LONG_NUMBER = 7  # digits, which few amounts have in every row
_SHORT_NUMBER = 4
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{4,}(?![^\W_])")

OWN_CODES = "the values are codes, and each person has their own"


def weigh_codes(subjects: Sequence[Subject], dataset: str) -> None:
    """Suggest PERSON_ID for each column of codes that match the table's people one to one."""
    fields = [subject for subject in subjects if subject.path[:1] != (DOCUMENT,)]
    people = [each for each in fields if _kind(each) in _NAMES + _IDENTIFIERS and _names_people(each)]
    subject = _subject_of(fields, dataset)
    if not people and subject != "person":
        return
    for field in fields:
        if field.found or not _holds_codes(field) or _is_surrogate_key(field, is_first=field is fields[0]):
            continue
        if not _refers_to_people(field, subject) and _is_unique_to_people(field, people, subject):
            field.candidates.append(Candidate(BUILT_IN["PERSON_ID"], score=_SCORE, evidence=[OWN_CODES]))


def _kind(field: Subject) -> str | None:
    return field.found.rule.name if field.found else None


def _names_people(field: Subject) -> bool:
    """Return whether a field surely names people, and they may be those whom its table is about."""
    is_sure = field.found is not None and bool(field.found.claim or field.found.score >= _SURE)
    return is_sure and "agent" not in field.header.roles and field.header.owner != "site"


def _subject_of(fields: Sequence[Subject], dataset: str) -> str | None:
    """Return whether a row is a "person" or a "thing", as its table's name or first key says, or None."""
    if named := _named_subject(dataset, ("dealing", "goods")):
        return named
    for first in fields[:1]:
        is_key = 0 < len(first.sample.distinct) == len(first.sample.all) and not first.found
        if is_key and (named := _named_subject(first.path[-1], ("dealing", "site"))):
            return named
    if any(_kind(field) in ("DATE_OF_BIRTH", "GENDER", "SSN", "NATIONAL_ID") for field in fields):
        return "person"
    has_price = any("goods" in field.header.roles for field in fields)
    has_goods = any(each.header.owner == "thing" and "dealing" in each.header.roles for each in fields)
    return "thing" if has_price and has_goods else _named_subject(dataset, ("site",))


def _named_subject(name: str, things: Sequence[str]) -> str | None:
    """Return what the last telling word of a name stands for: `customer_orders` are things."""
    for word in reversed(split_name(name)):
        roles = read_name(word).roles
        if roles.intersection(things):
            return "thing"
        if "person" in roles:
            return "person"
    return None


def _holds_codes(field: Subject) -> bool:
    sample, roles = field.sample, field.header.roles
    if sample.type not in _TYPES or sample.size < _LEAST_PEOPLE or not sample.is_mostly("code"):
        return False
    if any(candidate.claim and candidate.rule.place for candidate in field.candidates):
        return False  # the postal code of a firm
    is_named_a_code = bool(roles & {"key", "code"})
    is_about_a_thing = field.header.owner == "thing" and "holding" not in roles
    if (is_about_a_thing or roles & {"about", "terrain"}) and not is_named_a_code:
        return False
    if any(map(sample.is_mostly, ("date", "moment", "measure", "file"))):
        return False
    # A word that differs from row to row makes a text, in which only the personal words are replaced.
    if 2 * len({word for text in sample.counts for word in _WORD.findall(text)}) > sample.size:
        return False
    numbers = [text for text in sample.counts if text.isdecimal()]
    if len(numbers) < _ONE_TO_ONE * sample.size:
        return True
    digits = sample.distinct.filter(pc.ascii_is_decimal(sample.distinct))
    if is_dense(digits):
        # Small numbers are codes only if they are scattered, and the name is not that of a person's key.
        is_key = _is_named_a_key(field) or field.header.owner == "person"
        is_named = bool(roles & {"code", "holding"}) and not is_key
        return is_named and _is_fixed_width(numbers, _SHORT_NUMBER) and not is_consecutive(digits)
    if _is_named_a_key(field):
        # An extract has few of a counter's numbers. They start near zero, or lie close together.
        low, high = min(map(int, numbers)), max(map(int, numbers))
        return high - low > _MOST_ROWS and high <= 10 * low
    is_padded = any(text.startswith("0") for text in numbers)
    is_round = all(text.endswith("00") for text in numbers)
    is_long = _is_fixed_width(numbers, _LONG_NUMBER if field.header.wordy else _LONG_NUMBER - 1)
    return is_named_a_code or is_padded or (is_long and not is_round)


def _is_fixed_width(numbers: list[str], least: int) -> bool:
    """Return whether most numbers have the same, great length. An integer loses its leading zeros."""
    widths = sorted(map(len, numbers))
    middle = widths[len(widths) // 2]
    return middle >= least and widths.count(middle) >= _ONE_TO_ONE * len(widths)


def _is_named_a_key(field: Subject) -> bool:
    words = split_name(field.path[-1])
    return not _KEY_WORDS.isdisjoint(words) and "holding" not in field.header.roles


def _is_surrogate_key(field: Subject, is_first: bool) -> bool:
    """Return whether a field is a key that only its database knows, such as a UUID or `CUST-00017`."""
    if "holding" in field.header.roles:
        return False
    if not (is_first or _is_named_a_key(field) or not field.header.wordy or field.header.owner):
        return False
    return field.sample.is_mostly("uuid") or is_numbered(field.sample.distinct)


def _refers_to_people(field: Subject, subject: str | None) -> bool:
    """Return whether a field is like `customer_no` in a table of orders.

    Its numbers may be a few of a counter's, which stays. So it is masked only if the people's own table is.
    """
    is_reference = subject == "thing" and field.header.owner == "person"
    return is_reference and field.sample.type == FieldType.INTEGER and "holding" not in field.header.roles


def _is_unique_to_people(field: Subject, people: Sequence[Subject], subject: str | None) -> bool:
    header = field.header
    roles = header.roles.union(*(read_name(name).roles for name in field.path[:-1]))
    is_theirs = header.owner == "person" or "holding" in header.roles
    if "agent" in roles or ("dealing" in roles and not is_theirs) or "dealing" in header.roles:
        return False
    is_present = pc.match_substring_regex(field.sample.rows, "[1-9]")
    codes = field.sample.rows.filter(is_present)
    count = len(codes.unique())
    matched = any(_match(codes, who.filter(is_present)) for who in _identities(people, len(is_present)))
    if count < _ONE_TO_ONE * len(codes):
        # A code that returns with its person is theirs, unless it names their shop or department.
        return matched and (is_theirs or not header.owner)
    if subject == "person":
        return matched or not _have_several_rows(people)
    # Receipts and other documents are numbered by the year.
    return matched and (is_theirs or (subject is None and not field.sample.is_mostly("numbered_by_year")))


def _identities(people: Sequence[Subject], rows: int) -> Iterator[pa.Array]:
    """Yield the columns that tell the people of the rows apart, with the parts of a name joined."""
    beside = [each for each in people if len(each.sample.rows) == rows][:_MOST_IDENTITIES]
    yield from (each.sample.rows for each in beside if _kind(each) in (*_IDENTIFIERS, "FULL_NAME"))
    if parts := [each.sample.rows for each in beside if _kind(each) in _NAMES]:
        yield pc.binary_join_element_wise(*parts, " ", null_handling="replace")


def _match(codes: pa.Array, people: pa.Array) -> bool:
    """Return whether each code has one person, and each person one code."""
    pairs = len(pc.binary_join_element_wise(codes, people, " ").drop_null().unique())
    sides = codes.filter(people.is_valid()), people.drop_null()
    return pairs >= _LEAST_PEOPLE and all(len(side.unique()) >= _ONE_TO_ONE * pairs for side in sides)


def _have_several_rows(people: Sequence[Subject]) -> bool:
    """Return whether the people repeat, so that a code which does not is the row's and not theirs."""
    telling = [each.sample for each in people if _kind(each) in (*_IDENTIFIERS, "FULL_NAME")]
    return bool(telling) and all(len(each.distinct) < _ONE_TO_ONE * len(each.all) for each in telling)
