"""Weighs a whole field's hits against chance, and learns from them where its people stand."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.fillers import fillers_among
from catalog_pipeline.people.hits import WORD, Hit, Strength, hits_in, longest_first
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.places import WHOLE_TEXT, CodePlaces, NamePlaces, Place, adjacent, layout_of

_MOST_CATEGORIES, _ROWS_PER_CATEGORY = 300, 3
_FIXED_SHARE, _RECURRING = 0.1, 3
# A field holds people if this share of its distinct texts, and at least so many, have hits of a strength.
_PEOPLE = {
    Strength.PERSON: (0.1, 1),
    Strength.RARE: (0.1, 2),
    Strength.NAME: (0.2, 3),
    Strength.ORDINARY: (0.8, 5),
}
# Among so many people most common names occur, so that it takes a larger share of them.
_CROWD, _NAMES_IN_A_CROWD = 10_000, (0.6, 3)
_SHORTEST_TELLING_NUMBER, _SHORTEST_KEY, _KEY_SHARE, _DATE_SHARE = 7, 5, 0.8, 0.98
_MOST_MARKS_AROUND = 2  # a value that is a whole text, as in "+49 …"
_BIRTH_DATES = 30_000
_MOST_LAYOUTS, _WHOLE_SHARE = 20, 0.1

Hits = Mapping[str, list[Hit]]  # by text


@dataclass
class Evidence:
    """What one pass over a kept field gathers."""

    texts: DistinctSample = field(default_factory=DistinctSample)
    with_hits: DistinctSample = field(default_factory=DistinctSample)
    own_rows: int = 0  # rows with a hit that is a value of the same record
    numbers: Counter[int] = field(default_factory=Counter)  # by length
    known_numbers: Counter[tuple[int, str]] = field(default_factory=Counter)  # by length and kind

    def add(self, other: "Evidence") -> None:
        self.texts.add(other.texts)
        self.with_hits.add(other.with_hits)
        self.own_rows += other.own_rows
        self.numbers += other.numbers
        self.known_numbers += other.known_numbers

    def weigh(self, known: KnownValues, has_names: bool) -> FieldSearch:
        """Return the field's search. `has_names` says that the catalog has found people's names in it."""
        counts = self.texts.counts
        lexicon, texts = Lexicon.of_texts(counts), list(self.with_hits.counts | counts)
        hits = dict(zip(texts, hits_in(texts, known, lexicon), strict=True))
        names = NamePlaces(lexicon, fillers=fillers_among(counts, lexicon))
        names.fixed_words, names.recurring_words = _fixed_words(counts, lexicon), _recurring_words(counts)
        search = FieldSearch(lexicon, names, CodePlaces(lexicon))
        search.numbers = {
            length for length, kind in self.known_numbers if self._is_no_chance(length, kind, known)
        }
        is_short_list = self.texts.is_whole and len(counts) <= _MOST_CATEGORIES
        search.is_category = is_short_list and self.texts.rows >= _ROWS_PER_CATEGORY * len(counts)
        search.echoes_records = not search.is_category or 2 * self.own_rows > self.with_hits.rows
        sampled = {text: hits[text] for text in counts.keys() - names.fillers}
        names.is_everywhere = has_names or _holds_people(sampled, search, known)
        _learn_names(search, hits)
        _learn_codes(search, hits, counts)
        return search

    def _is_no_chance(self, length: int, kind: str, known: KnownValues) -> bool:
        """Return whether more of its numbers of this length are known values than chance would give."""
        count, hits = self.numbers[length], self.known_numbers[length, kind]
        is_date = kind == "DATE_OF_BIRTH"
        expected = count * min(known.counts[kind] / (_BIRTH_DATES if is_date else 10**length), 0.5)
        if length >= _SHORTEST_TELLING_NUMBER and not is_date:
            return hits > expected + 4 * math.sqrt(expected)
        # Short numbers and dates crowd into a small range, so only a whole column of them says anything.
        return length >= _SHORTEST_KEY and hits >= max(3, count * (_DATE_SHARE if is_date else _KEY_SHARE))


def _fixed_words(texts: Collection[str], lexicon: Lexicon) -> set[str]:
    """Return the words that so many of the texts share that they belong to a template."""
    counts = Counter(word for text in texts for word in _words(text))
    least = max(_RECURRING, _FIXED_SHARE * len(texts))
    common = (word for word, count in counts.items() if count >= least)
    return {
        word for word in common if lexicon.kind(word) is not WordKind.NAME or 2 * counts[word] > len(texts)
    }


def _recurring_words(counts: Mapping[str, int]) -> set[str]:
    rows = Counter[str]()
    for text, count in counts.items():
        rows.update(dict.fromkeys(_words(text), count))
    return {word for word, count in rows.items() if count >= _RECURRING}


def _words(text: str) -> set[str]:
    return set(map(str.lower, WORD.findall(text)))


def _holds_people(hits: Hits, search: FieldSearch, known: KnownValues) -> bool:
    """Return whether far more of a field's texts hold known names than chance would give."""
    strongest = Counter(
        max(strengths)
        for text, found in hits.items()
        if (strengths := [hit.strength for hit in found if _is_telling(text, hit, search)])
    )
    thresholds = _PEOPLE.copy()
    if max((known.counts.get(kind, 0) for kind in ("FIRST_NAME", "LAST_NAME")), default=0) >= _CROWD:
        thresholds[Strength.NAME] = _NAMES_IN_A_CROWD
    for least, (share, fewest) in thresholds.items():
        if sum(strongest[each] for each in Strength if each >= least) >= max(fewest, share * len(hits)):
            return True
    return False


def _is_telling(text: str, hit: Hit, search: FieldSearch) -> bool:
    if not hit.is_name or hit.strength < Strength.ORDINARY:
        return False
    if hit.strength >= Strength.RARE:
        return True
    is_fixed = text[hit.start : hit.end].lower() in search.names.fixed_words
    return not is_fixed and search.stands_alone(text, hit)


def _learn_names(search: FieldSearch, hits: Hits) -> None:
    """Note the places that hold a person's full name, or two known names."""
    names, seen, templates = search.names, defaultdict[Place, set[str]](set), list[str]()
    is_name = partial(_is_telling, search=search) if names.is_everywhere else search.counts
    for text, found in hits.items():
        own = longest_first(hit for hit in found if hit.is_name and is_name(text, hit))
        templates += [text] * bool(own)
        persons = {(hit.start, hit.end) for hit in own if hit.strength is Strength.PERSON}
        for group in adjacent(text, [(hit.start, hit.end) for hit in own]):
            start, end = group[0][0], group[-1][1]
            is_person = not persons.isdisjoint(group)
            for place in Place.of(text, start, end).sides:
                seen[place].add(text[start:end].lower())
                if (is_person or len(seen[place]) > 1) and (names.is_everywhere or place != WHOLE_TEXT):
                    names.places.add(place)
                    names.has_lower_case |= text[start:end].islower()
    if names.places:  # a word that never stands beside a known name may be a stranger who comes often
        names.fixed_words &= set().union(*map(_words, templates))


def _learn_codes(search: FieldSearch, hits: Hits, counts: dict[str, int]) -> None:
    """Note the layouts of the other known values that recur in one place, or fill many whole texts."""
    layouts, whole = Counter[tuple[Place, str, Origin]](), Counter[Origin]()
    for text, found in hits.items():
        for hit in search.known(text, [hit for hit in found if not hit.is_name], {}):
            for place in Place.of(text, hit.start, hit.end).sides:
                layouts[place, layout_of(text[hit.start : hit.end], hit.origin), hit.origin] += 1
            if text in counts and len(text) - (hit.end - hit.start) <= _MOST_MARKS_AROUND:
                whole[hit.origin] += 1
    others = len(counts.keys() - search.names.fillers)
    if whole and 2 * whole.total() > others:
        [(search.codes.whole, _)] = whole.most_common(1)
    is_often_whole = whole.total() >= _WHOLE_SHARE * others
    for (place, pattern, origin), count in layouts.most_common(_MOST_LAYOUTS):
        if is_often_whole if place == WHOLE_TEXT else count > 1:
            search.codes.layouts.setdefault((place, pattern), origin)
