"""Finds all of a text that cannot be vouched for, which is what the mask `scrub` replaces.

No detector finds each name, so this does not look for people. A word stays only if the word lists and its
neighbours show that it is an ordinary one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.text_search import find_assigned
from catalog_pipeline.detect.text_tokens import UNSPACED, classify_value, find_spelled_dates
from catalog_pipeline.detect.token_table import Positions, TokenTable, following, previous
from catalog_pipeline.detect.token_traits import Gap, Trait
from catalog_pipeline.detect.word_lists import ENGLISH
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.span_table import Span, SpanTable

Finder = Callable[[str], Iterable[Span]]

# Only a text with this may assign a value to a label. A phone number after a colon is masked anyway.
_ASSIGNMENT = r"[=>]|\D:[^/\s]|: [^\s+(]"
_BATCH = 8192
_LONGEST_NAME = 5
_LONGEST_UNSPACED_NAME = 4
_LONGEST_ACRONYM = 3
_ADDRESS_REACH = 4

_MAY_BE_NAME = Trait.NAME_PART | Trait.CAPITALISED | Trait.AMBIGUOUS | Trait.NAME
_NUMBER = Trait.COUNT | Trait.VALUE


def scrub_spans(texts: Sequence[str], finders: Sequence[Finder] = ()) -> SpanTable:
    """Return the spans of the texts that may be personal. Those of one text depend on no other text."""
    # The user's own finders come first and labels next, since they know best what a value is.
    tables = [SpanTable.of(enumerate(map(find, texts))) for find in finders]
    assigning = to_flags(pc.match_substring_regex(pa.array(texts, pa.string()), _ASSIGNMENT))
    tables += [SpanTable.of((row, find_assigned(texts[row])) for row in np.flatnonzero(assigning).tolist())]
    return SpanTable.joined([*tables, doubtful_spans(texts)])


def doubtful_spans(texts: Sequence[str]) -> SpanTable:
    """Return the words and numbers that neither the word lists nor their neighbours vouch for."""
    tables = []
    for at in range(0, len(texts), _BATCH):
        tables += [table._replace(rows=table.rows + at) for table in _doubts(texts[at : at + _BATCH])]
    return SpanTable.joined(tables)


def _doubts(texts: Sequence[str]) -> Iterator[SpanTable]:
    tokens = TokenTable(texts)
    names = _names(tokens)

    first, last = _addresses(tokens, names)
    yield tokens.spans(first, last, "STREET_ADDRESS")
    elsewhere = np.ones(len(names), bool)
    for step in range(2 * _ADDRESS_REACH + 1):
        elsewhere[np.minimum(first + step, last)] = False

    first, last = _runs(tokens, names & elsewhere)
    is_titled = _after_title(tokens)[first]
    languages = tokens.languages[tokens.owners[first]].tolist()
    kinds = list(map(_classify_name, tokens.texts(first, last), languages, is_titled.tolist()))
    yield tokens.spans(first - (is_titled & tokens.has(Trait.SHORT_TITLES)[first - 1]), last, kinds)

    for kind, flags in _telling_numbers(tokens, names):
        chosen = np.flatnonzero(flags & elsewhere)
        yield tokens.spans(chosen, chosen, kind or list(map(classify_value, tokens.texts(chosen, chosen))))

    numbers = tokens.has(_NUMBER)
    dated = np.unique(tokens.owners[tokens.has(Trait.MONTH) & following(numbers | following(numbers))])
    yield SpanTable.of((row, find_spelled_dates(texts[row])) for row in dated.tolist())


def _names(tokens: TokenTable) -> Flags:
    """Flag the words that are, or may be, part of the name of a person or place."""
    has = tokens.has
    opens = _opens_sentence(tokens)
    names = has(Trait.NAME)
    acts = has(Trait.GIVEN_NAME) & tokens.before(has(Trait.PAST))  # as in "Even called"
    names |= has(Trait.CAPITALISED) & (~opens | acts)
    names |= has(Trait.AMBIGUOUS) & ~_is_used_as_word(tokens, opens)
    names |= _after_title(tokens) & has(Trait.PLAIN | _MAY_BE_NAME)

    lower, particle = has(Trait.LOWER), has(Trait.PARTICLES) & has(Trait.LOWER)
    joined = _joined(tokens)
    alike = joined & (lower == previous(lower))
    may_follow = has(_MAY_BE_NAME)
    # Grammar explains the capital in "Dear Una" and in "die Kundin Una".
    is_explained = ~lower & (opens | has(Trait.IN_GERMAN))
    may_lead = may_follow & (~is_explained | has(Trait.GIVEN_NAME | Trait.SINGLE | Trait.AMBIGUOUS))
    # A capital after a name and a comma, or on the next line, goes on with a list or an address.
    is_listed = may_follow & ~lower & ~has(Trait.IN_GERMAN) & tokens.follows(Gap.COMMA | Gap.LINE_END)
    is_listed &= ~tokens.before(lower) & ~following(tokens.follows(Gap.CLAUSE_START))
    is_link = particle | (has(Trait.SINGLE) & lower & following(tokens.follows(Gap.STOP)))
    for _ in range(2):
        names |= previous(names) & ((alike & may_follow) | is_listed)
        names |= following(names & alike) & may_lead
        leads = is_link & following(names & joined)
        leads |= is_link & following(leads & joined)
        trails = is_link & previous(names | has(Trait.TITLE)) & joined
        trails |= is_link & previous(trails) & joined
        names |= leads & trails
    return names


def _opens_sentence(tokens: TokenTable) -> Flags:
    """Flag the tokens whose place explains a capital. In "Name: Baker" and in a signature, it does not."""
    goes_on = tokens.before(tokens.has(Trait.LOWER | Trait.COUNT))
    is_label = following(tokens.follows(Gap.CLAUSE_START))
    in_line = ~tokens.follows(Gap.LINE_END) | goes_on | is_label
    opens = (tokens.follows(Gap.SENTENCE_END) & in_line) | (tokens.follows(Gap.CLAUSE_START) & goes_on)
    after_initial = tokens.after(tokens.has(Trait.SINGLE) & tokens.has(Trait.CAPITALISED), Gap.STOP)
    return (opens & ~after_initial) | previous(tokens.ends_text)


def _is_used_as_word(tokens: TokenTable, opens: Flags) -> Flags:
    """Flag the places where a word such as "bill" or "May" is no name."""
    has, after, before = tokens.has, tokens.after, tokens.before
    lower, german = has(Trait.LOWER), has(Trait.IN_GERMAN)
    is_noun = after(has(Trait.DETERMINERS))
    is_noun |= lower & after(is_noun & has(Trait.PLAIN | Trait.NAME_PART) & ~has(Trait.PAST))
    is_verb = (lower & after(has(Trait.SUBJECTS))) | (opens & before(has(Trait.DETERMINERS | Trait.OBJECTS)))
    is_date = has(Trait.MONTH) & (after(has(Trait.BEFORE_MONTHS | Trait.COUNT)) | before(has(_NUMBER)))
    return (is_noun & (lower | german)) | (is_verb & ~german) | is_date


def _after_title(tokens: TokenTable) -> Flags:
    """Flag the words after "Mr" or "Frau". One in lower case counts only if the title is too."""
    title, lower = tokens.has(Trait.TITLE), tokens.has(Trait.LOWER)
    placed = tokens.after(title, Gap.JOINING) | tokens.after(title & tokens.has(Trait.SHORT), Gap.STOP)
    return placed & (~lower | previous(lower))


def _joined(tokens: TokenTable) -> Flags:
    """Flag the tokens that may be part of one name with the token before them."""
    return tokens.follows(Gap.JOINING) | tokens.after(tokens.has(Trait.SINGLE), Gap.STOP)


def _runs(tokens: TokenTable, names: Flags) -> tuple[Positions, Positions]:
    """Return the first and last token of each name. Words that a dot or an underscore joins stay apart."""
    is_spaced = tokens.follows(Gap.SPACE) | tokens.after(tokens.has(Trait.SINGLE), Gap.STOP)
    goes_on = names & previous(names) & is_spaced
    return np.flatnonzero(names & ~goes_on), np.flatnonzero(names & ~following(goes_on))


def _addresses(tokens: TokenTable, names: Flags) -> tuple[Positions, Positions]:
    """Return the first and last token of each kind of street that has a house number or a name beside it."""
    streets = np.flatnonzero(tokens.has(Trait.STREET))
    numbers, lower = tokens.has(Trait.HOUSE_NUMBER), tokens.has(Trait.LOWER)
    inner = tokens.has(Trait.PLAIN | _MAY_BE_NAME | Trait.PARTICLES)
    joined = tokens.follows(Gap.JOINING) | tokens.after(tokens.has(Trait.SHORT), Gap.STOP)
    joined |= tokens.follows(Gap.COMMA) & (numbers | previous(numbers))
    edges, is_numbered = [], np.zeros(len(streets), bool)
    for step in (-1, 1):
        edge, at, is_open = streets, streets, np.ones(len(streets), bool)
        for _ in range(_ADDRESS_REACH):
            is_open &= joined[np.maximum(at, at + step)]
            at = np.where(is_open, at + step, at)
            edge = np.where(is_open & (numbers | names)[at], at, edge)
            is_numbered |= is_open & numbers[at]
            is_open &= inner[at]
        edges.append(edge)
    first, last = edges
    is_doubtful = (lower | tokens.has(Trait.TITLE))[streets]  # as are "drive" and "Dr"
    is_telling = np.where(is_doubtful, is_numbered & (last - first > 1), last > first)
    return first[is_telling], last[is_telling]


def _telling_numbers(tokens: TokenTable, names: Flags) -> Iterator[tuple[str | None, Flags]]:
    """Flag the numbers and codes that do more than count, each kind with its classification if it has one."""
    has, after, before = tokens.has, tokens.after, tokens.before
    years = has(Trait.YEAR) & after(has(Trait.MONTH | Trait.BEFORE_MONTHS))
    yield None, has(Trait.VALUE) & ~years
    has_unit = tokens.follows(Gap.UNIT) | following(tokens.follows(Gap.UNIT))
    short = has(Trait.COUNT) & ~has_unit
    days = short & (before(has(Trait.MONTH)) | after(has(Trait.MONTH)))
    ages = short & before(has(Trait.AGES)) & ~days
    is_count = before(has(Trait.PLAIN | Trait.NAME_PART) & ~names)
    is_count |= has(Trait.SINGLE) & ~before(names) & ~after(names, Gap.SPACE | Gap.COMMA)
    yield "DATE_OF_BIRTH", days | years
    yield "AGE", ages
    yield "NUMBER", short & ~(is_count | days | ages)


@lru_cache(maxsize=50_000)
def _classify_name(name: str, language: str, is_titled: bool) -> str:
    """Choose the mask that the words would most likely get in a column of their own."""
    folded, count = fold(name), name.count(" ") + 1
    if count > _LONGEST_NAME or (len(name) > _LONGEST_UNSPACED_NAME and UNSPACED.match(name)):
        return "FREE_TEXT"
    is_place = folded in dictionaries.cities() or folded in dictionaries.regions()
    if count > 1:
        return "CITY" if is_place else "FULL_NAME"
    if is_titled:
        return "LAST_NAME"
    for spoken in (language, ENGLISH):
        if folded in dictionaries.first_names_in(spoken):
            return "FIRST_NAME"
        if folded in dictionaries.last_names_in(spoken):
            return "LAST_NAME"
    if is_place:
        return "CITY"
    if folded in dictionaries.first_names() or UNSPACED.match(name):
        return "FIRST_NAME"
    is_acronym = name.isupper() and len(name) <= _LONGEST_ACRONYM and folded not in dictionaries.last_names()
    return "CODE" if is_acronym else "LAST_NAME"
