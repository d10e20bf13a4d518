"""Weighs a whole field's hits against chance, and learns from them where its people stand."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from catalog_pipeline.detect.word_kinds import Lexicon
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.hits import UNUSUAL, WORD, Hit, Strength, hits_in, longest_first
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.places import CodePlaces, NamePlaces, Place, adjacent, layout_of, word_counts

_MOST_CATEGORIES, _ROWS_PER_CATEGORY = 300, 3
_FIXED_SHARE, _FILLER_SHARE, _RECURRING_ROWS = 0.1, 0.05, 3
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
_BIRTH_DATES = 30_000
_MOST_LAYOUTS = 20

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
        search = FieldSearch(lexicon, _name_places(counts, lexicon), CodePlaces(lexicon))
        search.numbers = {
            length for length, kind in self.known_numbers if self._is_no_chance(length, kind, known)
        }
        is_short_list = self.texts.is_whole and len(counts) <= _MOST_CATEGORIES
        search.is_category = is_short_list and self.texts.rows >= _ROWS_PER_CATEGORY * len(counts)
        search.echoes_records = not search.is_category or 2 * self.own_rows > self.with_hits.rows
        search.names.is_everywhere = has_names or _holds_people(
            {text: hits[text] for text in counts}, search, known
        )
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


def _name_places(counts: dict[str, int], lexicon: Lexicon) -> NamePlaces:
    """Return a field's templates and fillers, with no place yet."""
    in_texts, in_rows = word_counts(counts)
    least = max(_RECURRING_ROWS, _FIXED_SHARE * len(counts))
    common = [
        text
        for text, rows in counts.items()
        if rows >= max(_RECURRING_ROWS, _FILLER_SHARE * sum(counts.values()))
    ]
    return NamePlaces(
        lexicon,
        fixed_words={
            word for word, n in in_texts.items() if n >= least and lexicon.kind(word).name != "NAME"
        },
        recurring_words={word for word, rows in in_rows.items() if rows >= _RECURRING_ROWS},
        fillers={text for text in common if _is_filler(text, lexicon)},
    )


def _is_filler(text: str, lexicon: Lexicon) -> bool:
    kinds = [lexicon.kind(word) for word in WORD.findall(text)]
    return not any(kind in UNUSUAL for kind in kinds) and any(kind.name == "PLAIN" for kind in kinds)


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
    others = len(hits.keys() - search.names.fillers)
    return any(
        sum(count for strength, count in strongest.items() if strength >= least)
        >= max(fewest, share * others)
        for least, (share, fewest) in thresholds.items()
    )


def _is_telling(text: str, hit: Hit, search: FieldSearch) -> bool:
    if not hit.is_name or hit.strength < Strength.ORDINARY:
        return False
    if hit.strength >= Strength.RARE:
        return True
    return text[hit.start : hit.end].lower() not in search.names.fixed_words and search.stands_alone(
        text, hit
    )


def _learn_names(search: FieldSearch, hits: Hits) -> None:
    """Note the places that hold a person's full name, or two known names."""
    names, seen = search.names, defaultdict[Place, set[str]](set)
    for text, found in hits.items():
        is_telling = (lambda hit: _is_telling(text, hit, search)) if names.is_everywhere else None  # noqa: B023
        own = longest_first(
            hit
            for hit in found
            if hit.is_name and (search.counts(text, hit) or (is_telling and is_telling(hit)))
        )
        for group in adjacent(text, [(hit.start, hit.end) for hit in own]):
            start, end = group[0][0], group[-1][1]
            is_person = any(hit.strength is Strength.PERSON and start <= hit.start < end for hit in own)
            for place in Place.of(text, start, end).sides:
                seen[place].add(text[start:end].lower())
                if (is_person or len(seen[place]) > 1) and (names.is_everywhere or not place.is_whole_text):
                    names.places.add(place)
                    names.has_lower_case |= text[start:end].islower()


def _learn_codes(search: FieldSearch, hits: Hits, counts: dict[str, int]) -> None:
    """Note the layouts of the other known values that recur in one place, or fill many whole texts."""
    layouts, whole = Counter[tuple[Place, str, Origin]](), Counter[Origin]()
    for text, found in hits.items():
        for hit in search.known(text, [hit for hit in found if not hit.is_name], {}):
            for place in Place.of(text, hit.start, hit.end).sides:
                layouts[place, layout_of(text[hit.start : hit.end], hit.origin), hit.origin] += 1
            if text in counts and not any(map(str.isalnum, text[: hit.start] + text[hit.end :])):
                whole[hit.origin] += 1
    others = len(counts.keys() - search.names.fillers)
    if whole and 2 * whole.total() > others:
        [(search.codes.whole, _)] = whole.most_common(1)
    is_mixed = whole.total() < _FIXED_SHARE * others
    for (place, pattern, origin), count in layouts.most_common(_MOST_LAYOUTS):
        if not is_mixed if place.is_whole_text else count > 1:
            search.codes.layouts.setdefault((place, pattern), origin)
