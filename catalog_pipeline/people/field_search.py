"""Decides, for one kept field, which hits count and what else stands in their places."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.people.hits import Hit, Strength, coverage, hits_in, longest_first
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.places import CodePlaces, NamePlaces, adjacent, is_town_or_region

_WORD_BEFORE, _WORD_AFTER = re.compile(r"([^\W\d_]+)[ -]$"), re.compile(r"[ -]([^\W\d_]+)")
_TITLE_BEFORE = re.compile(r"([^\W\d_]+)\.? $")
_REACH = 40


@dataclass
class FieldSearch:
    """What the whole of a field says about the hits in it."""

    lexicon: Lexicon
    names: NamePlaces
    codes: CodePlaces
    numbers: set[int] = field(default_factory=set)  # the lengths at which its hits are too many for chance
    names_things: bool = False  # it holds categories, goods or towns, which may be called as people are
    trusts_own_record: bool = True  # a hit counts if the text's own record holds that value
    trusts_shared_values: bool = True  # the same for values that many people share, such as a town
    keeps_strangers: bool = False  # scrubbing finds them, or they are the words of a program

    @classmethod
    def of_labels(cls) -> "FieldSearch":
        """Return the search for texts that have no column to judge them by."""
        return cls(Lexicon(), NamePlaces(Lexicon()), CodePlaces(Lexicon()))

    @property
    def finds_strangers(self) -> bool:
        return not self.keeps_strangers and bool(
            self.names.places or self.names.holds_people or self.codes.layouts or self.codes.whole_origin
        )

    def known(self, text: str, hits: Sequence[Hit], own: Mapping[int, Origin]) -> list[Hit]:
        """Return the hits that count, in order. `own` has the values of the text's own record, by hash."""
        counted = []
        for hit in hits:
            is_trusted = (
                self.trusts_shared_values if hit.strength is Strength.SHARED else self.trusts_own_record
            )
            if hit.hash in own and (is_trusted or self._is_personal(text, hit)):
                is_right = hit.origin == own[hit.hash] or not hit.origin.path
                counted.append(hit if is_right else hit._replace(origin=own[hit.hash]))
            elif self._is_personal(text, hit):
                counted.append(hit)
        return longest_first(counted)

    def _is_personal(self, text: str, hit: Hit) -> bool:
        """Return whether a hit is a person's value, wherever that person's record may be."""
        is_key = (
            self.codes.whole_origin
            and self.codes.whole_origin.kind == hit.origin.kind
            and hit[:2] == (0, len(text))
        )
        if hit.strength >= Strength.RARE or is_key:
            return True
        if hit.strength is Strength.NUMBER:
            return hit.digits in self.numbers
        word = text[hit.start : hit.end]
        is_common_name = hit.strength is Strength.NAME and not is_town_or_region(word)
        if is_common_name and (
            self.names.holds_people or (not self.names_things and self._stands_alone(text, hit))
        ):
            return True
        if not hit.is_name:
            return hit.strength is not Strength.SHARED and self.codes.has_place(text, hit)
        if word.islower() and not self.names.has_lower_case:
            return False
        return self.names.has_place(text, hit.start, hit.end) or (
            not self.names_things and _follows_a_title(text, hit)
        )

    def strangers(self, text: str, hits: Sequence[Hit], known: Sequence[Hit]) -> list[Hit]:
        """Return the other personal values of a text. One that is known after all gets its own mask."""
        if self.keeps_strangers:
            return []
        strangers = [*self.codes.strangers(text, known), *self.names.strangers(text, known)]
        if not strangers:
            return []
        origins = {hit[:2]: hit.origin for hit in hits if hit.strength is not Strength.SHARED}
        taken = coverage(text, (hit[:2] for hit in known))
        free = (each for each in strangers if not all(taken[each.start : each.end]))
        return [each._replace(origin=origins.get(each[:2], each.origin)) for each in free]

    def shows_people(self, text: str, hit: Hit) -> bool:
        """Return whether a hit is evidence that people stand in the field."""
        if not hit.is_name or hit.strength < Strength.ORDINARY:
            return False
        is_fixed = text[hit.start : hit.end].lower() in self.names.fixed_words
        return hit.strength >= Strength.RARE or (not is_fixed and self._stands_alone(text, hit))

    def _stands_alone(self, text: str, hit: Hit) -> bool:
        """Return whether a common name is no place, and no part of a longer name such as a brand's."""
        if is_town_or_region(text[hit.start : hit.end]):
            return False
        before = _WORD_BEFORE.search(text, max(hit.start - _REACH, 0), hit.start)
        if before and before[1][0].isupper() and self.lexicon.kind(before[1]) is not WordKind.PLAIN:
            return False
        after = _WORD_AFTER.match(text, hit.end)
        return not (after and after[1][0].isupper()) or after[1].lower() in self.names.fixed_words


def _follows_a_title(text: str, hit: Hit) -> bool:
    before = _TITLE_BEFORE.search(text, max(hit.start - _REACH, 0), hit.start)
    return before is not None and fold(before[1]) in listed("titles")


def known_in_label(label: str, known: KnownValues) -> list[Hit]:
    """Return the known values in a file's name, a header or the like, with any name's other words."""
    search = FieldSearch.of_labels()
    [hits] = hits_in([label], known, search.lexicon)
    search.numbers = {hit.digits for hit in hits if hit.digits > 6 and hit.origin.kind != "DATE_OF_BIRTH"}
    counted = search.known(label, hits, {})
    names = longest_first(hit for hit in hits if hit.is_name and hit.strength >= Strength.ORDINARY)
    for group in adjacent(label, [(hit.start, hit.end) for hit in names]):
        own = [hit for hit in names if (hit.start, hit.end) in group]
        if len(own) > 1 and max(hit.strength for hit in own) >= Strength.NAME:
            counted += [
                hit for hit in own if search.lexicon.kind(label[hit.start : hit.end]) is not WordKind.PLAIN
            ]
    return longest_first(counted)
