"""Learns from a sample of a field's texts which words are fixed, and in which places its people stand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.fillers import fillers_among
from catalog_pipeline.people.hits import WORD, Hit, Strength, longest_first
from catalog_pipeline.people.known_values import Origin
from catalog_pipeline.people.places import WHOLE_TEXT, NamePlaces, Place, adjacent, layout_of, marks_in

_FIXED_SHARE, _RECURRING = 0.1, 3
_MOST_MARKS_AROUND = 2  # a value that is a whole text, as in "+49 …"
_MOST_LAYOUTS, _WHOLE_SHARE = 20, 0.1

HitsByText = Mapping[str, list[Hit]]  # by text


def templates_of(counts: Mapping[str, int], lexicon: Lexicon) -> NamePlaces:
    """Return the fixed words and fillers of a field's texts, each given with its number of rows."""
    in_texts, in_rows = Counter[str](), Counter[str]()
    for text, rows in counts.items():
        in_texts.update(words := _words(text))
        in_rows.update(dict.fromkeys(words, rows))
    least = max(2 if len(counts) == 2 else _RECURRING, _FIXED_SHARE * len(counts))
    common = (word for word, count in in_texts.items() if count >= least)
    fixed = {
        word for word in common if lexicon.kind(word) is not WordKind.NAME or 2 * in_texts[word] > len(counts)
    }
    recurring = {word for word, rows in in_rows.items() if rows >= _RECURRING}
    return NamePlaces(lexicon, fixed, recurring, fillers_among(counts, lexicon))


def learn_name_places(search: FieldSearch, hits: HitsByText) -> None:
    """Note the places that hold one person's full name, or two known names."""
    names, seen, templates = search.names, defaultdict[Place, set[str]](set), set[str]()
    for text, found in hits.items():
        telling = (hit for hit in found if search.shows_people(text, hit))
        own = longest_first(hit for hit in telling if names.holds_people or hit.strength >= Strength.RARE)
        persons = {(hit.start, hit.end) for hit in own if hit.strength is Strength.PERSON}
        templates |= _words(text) if own else set()
        for group in adjacent(text, [(hit.start, hit.end) for hit in own]):
            name, whole = text[group[0][0] : group[-1][1]], Place.of(text, group[0][0], group[-1][1])
            # Where people are rare, it takes the words on both sides to know their place again.
            for place in whole.sides if names.holds_people else {whole} - {WHOLE_TEXT}:
                seen[place].add(name.lower())
                if len(seen[place]) > 1 or not persons.isdisjoint(group):
                    names.places.add(place)
                    names.has_lower_case |= name.islower()
    if names.places:  # a word that never stands beside a known name may be a stranger who comes often
        names.fixed_words &= templates


def learn_code_places(search: FieldSearch, hits: HitsByText, sampled: Collection[str]) -> None:
    """Note the layouts of the other known values that recur in one place, or fill many sampled texts."""
    layouts, whole = Counter[tuple[Place, str, Origin]](), Counter[Origin]()
    for text, found in hits.items():
        for hit in search.known(text, [hit for hit in found if not hit.is_name], {}):
            for place in Place.of(text, hit.start, hit.end).sides:
                layouts[place, layout_of(text[hit.start : hit.end], hit.origin), hit.origin] += 1
            if text in sampled and len(text) - (hit.end - hit.start) <= _MOST_MARKS_AROUND:
                whole[hit.origin] += 1
                search.codes.marks |= marks_in(text)
    if 2 * whole.total() > len(sampled):
        [(search.codes.whole_origin, _)] = whole.most_common(1)
    is_often_whole = whole.total() >= _WHOLE_SHARE * len(sampled)
    for (place, pattern, origin), count in layouts.most_common(_MOST_LAYOUTS):
        if is_often_whole if place == WHOLE_TEXT else count > 1:
            search.codes.layouts.setdefault((place, pattern), origin)


def _words(text: str) -> set[str]:
    return set(map(str.lower, WORD.findall(text)))
