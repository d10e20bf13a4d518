"""Cuts names into words, and gives each word the same role in a full name as in the name's parts."""

from enum import IntEnum
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import east_asian_names
from catalog_pipeline.masks.arrays import Numbers, amend, among, either, join, matches
from catalog_pipeline.masks.layout import running_count
from catalog_pipeline.model.buffers import Flags, bytes_of, lengths_of, to_flags

Part = Literal["first", "middle", "last", "full"]

_TITLES = """mr mrs ms miss mx dr prof sir rev herr frau dipl mme mlle sr sra srta dra dott sig mevr dhr
jr ii iii iv md phd dds dvm esq"""
_PARTICLES = "van von der den de del della di da dos du la"
_DEGREE = r"(?i)^(.+ .+?)[ ,]+(?:ph|m)\.d\.?$"
_LETTER = r"\pL\pM\pN\p{Cf}\p{Co}\x{fffd}'’"
_COMMAS, _SPACES = ",，、،", r" \x{a0}\x{3000}"
# A surname, a given name and a patronymic. In Latin letters the surname must be Slavic too, unlike `John`.
_WITH_PATRONYMIC = (
    r"(?i)^\s*[^\s,]+ +\S+ +\S+(?:вич|ьич|мич|кич|вна|чна|[ -](?:оглы|кызы|улы))\s*$"
    r"|^\s*\S+(?:[oe]v|in|sk[iay]+|ko|uk)a? +\S+ +\S+[oei]v(?:ich|ych|na)\s*$"
)
_PATRONYMIC_INSIDE = r"(?i)\S +\S+(?:вич|вна|vich|vna) +\S"  # then the last word is a surname like one
_CUT = "\x1f"
_SURNAME_ENDS = "\x1e"  # does what a comma does, and is not written


class Role(IntEnum):
    GIVEN = 0  # the first word of the given names
    INNER = 1
    SURNAME = 2  # the last word of the surnames


class NameWords(NamedTuple):
    words: pa.DictionaryArray
    roles: Numbers
    endings: pa.Array  # what follows each word, which is never longer than it was
    owners: Numbers  # the name that each word is of


def words_of(names: pa.Array, part: Part, locale: str) -> NameWords:
    """Return the names' words, without titles such as `Dr.` and particles such as `van`."""
    names = amend(to_flags(pc.match_substring(names, ".D")), names, _without_degree)
    if part == "full":
        names = amend(are_east_asian(names), names, lambda some: _with_surname_marked(some, locale))
        names = amend(_end_in_patronymic(names), names, _with_first_word_marked)
    lists = _tokens(names)
    tokens, owners = lists.flatten().dictionary_encode(), np.asarray(lists.value_parent_indices())
    words, dots, gaps, commas = _read(tokens.dictionary)
    places, lower = np.asarray(tokens.indices), pc.ascii_lower(words)
    sections = running_count(commas.take(places))[:-1]

    is_word = (lengths_of(words) > 0).take(places)
    kept = is_word & ~_spare(among(lower, _TITLES.split()).take(places), is_word, owners)
    has_title = np.bincount(owners, is_word & ~kept, len(names)) > 0
    places, owners, sections = places[kept], owners[kept], sections[kept]
    roles = _roles(part, owners, sections, has_title)
    is_particle = among(lower, _PARTICLES.split()).take(places) & (roles == Role.INNER)
    kept = ~_spare(is_particle, np.ones(len(owners), bool), owners)
    places, owners, sections, roles = places[kept], owners[kept], sections[kept], roles[kept]

    # A comma may have followed a word that is gone, as in `Brandl Jr., Ivo`.
    lost_comma = _is_last(sections) & ~commas.take(places)
    choices = pa.concat_arrays([join(dots, gaps), join(dots, ", "), dots])
    endings = choices.take(places + len(words) * np.where(_is_last(owners), 2, lost_comma))
    return NameWords(pa.DictionaryArray.from_arrays(places, words), roles, endings, owners)


def are_east_asian(names: pa.Array) -> Flags:
    if bytes_of(names).max(initial=0) < 0xE1:
        return np.zeros(len(names), bool)
    return matches(names, east_asian_names.PATTERN)


def _end_in_patronymic(names: pa.Array) -> Flags:
    found = matches(names, _WITH_PATRONYMIC)
    return found & ~matches(names, _PATRONYMIC_INSIDE) if found.any() else found


def _with_first_word_marked(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, r"^\s*\S+", rf"\0{_SURNAME_ENDS}")


def _without_degree(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, _DEGREE, r"\1")


def _with_surname_marked(names: pa.Array, locale: str) -> pa.Array:
    def marked(name: str) -> str:
        return _SURNAME_ENDS.join(east_asian_names.surname_and_rest(name, locale) or [name])

    return pa.array(map(marked, names.to_pylist()), pa.string())


def _tokens(names: pa.Array) -> pa.Array:
    """Return a list of tokens for each name: a word with the gap that follows it."""
    is_simple = to_flags(pc.utf8_is_alpha(pc.replace_substring(names, " ", "")))
    at_spaces = partial(pc.replace_substring, pattern=" ", replacement=f" {_CUT}")
    at_gaps = partial(pc.replace_substring_regex, pattern=f"[^{_LETTER}]+", replacement=rf"\0{_CUT}")
    return pc.split_pattern(either(is_simple, names, at_spaces, at_gaps), _CUT)


def _read(tokens: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array, Flags]:
    """Return each token's word, the dot of an initial, the gap to keep, and whether it holds a comma."""
    words, rest = pc.extract_regex(tokens, f"(?s)^['’]*(?P<word>[{_LETTER}]*)(?P<rest>.*)").flatten()
    encoded = rest.dictionary_encode()
    rests, places = encoded.dictionary, np.asarray(encoded.indices)
    gaps = pc.replace_substring_regex(rests, f"[^{_COMMAS}{_SPACES}・･·/&-]", "")
    gaps = pc.replace_substring_regex(gaps, f"([{_SPACES}])[{_SPACES}]+", r"\1").take(places)
    is_initial = to_flags(pc.starts_with(rests, ".")).take(places) & (np.asarray(pc.utf8_length(words)) == 1)
    is_joined = is_initial | to_flags(pc.starts_with(rests, _SURNAME_ENDS)).take(places)
    gaps = pc.if_else(is_joined | (lengths_of(gaps) > 0), gaps, " ")
    commas = matches(rests, f"[{_COMMAS}{_SURNAME_ENDS}]").take(places)
    return words, pc.if_else(is_initial, ".", ""), gaps, commas


def _spare(chosen: Flags, is_word: Flags, owners: Numbers) -> Flags:
    """Flag the chosen words whose name has others. A title alone may be somebody's name."""
    return chosen & (np.bincount(owners, is_word & ~chosen) > 0).take(owners)


def _is_last(labels: Numbers) -> Flags:
    return np.asarray(np.diff(labels, append=-1) != 0)


def _roles(part: Part, owners: Numbers, sections: Numbers, has_title: Flags) -> Numbers:
    is_last = _is_last(owners)
    is_first = np.roll(is_last, 1)
    is_given, is_surname = is_first & (part == "first"), is_last & (part == "last")
    if part == "full":
        commas = np.flatnonzero(_is_last(sections) & ~is_last)
        inverted, firsts = np.unique(owners[commas], return_index=True)
        in_order = ~np.isin(owners, inverted)
        is_surname = in_order & is_last & (~is_first | has_title.take(owners))
        is_given = in_order & is_first & ~is_surname
        is_surname[commas[firsts]] = is_given[commas[firsts] + 1] = True
    return np.select([is_given, is_surname], [Role.GIVEN, Role.SURNAME], Role.INNER)
