"""Weighs a whole field's hits against chance."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from catalog_pipeline.detect.headers import read_name, read_path
from catalog_pipeline.detect.prose import mentions
from catalog_pipeline.detect.word_kinds import Lexicon
from catalog_pipeline.model.fields import CODE_NAMES, SCRUBBED, Field
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.hits import Strength, hits_in
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.personal_values import NAMES, SHARED
from catalog_pipeline.people.places import CodePlaces, marks_in
from catalog_pipeline.people.templates import HitsByText, learn_code_places, learn_name_places, templates_of

_MOST_CATEGORIES, _ROWS_PER_CATEGORY = 300, 3
# A field holds people if at least so many of its distinct texts have a known name of some strength,
_FEWEST = {Strength.PERSON: 1, Strength.RARE: 2, Strength.NAME: 3, Strength.ORDINARY: 5}
# and if they are this share. Among a crowd most common names occur, and things are named after people.
_SHARES = {Strength.PERSON: 0.1, Strength.RARE: 0.1, Strength.NAME: 0.2, Strength.ORDINARY: 0.8}
_SHARES_IN_A_CROWD = {Strength.PERSON: 0.1, Strength.RARE: 0.1, Strength.NAME: 0.6}
_SHARES_OF_THINGS = {Strength.PERSON: 0.3, Strength.RARE: 0.5, Strength.NAME: 0.8}
_CROWD = 10_000
_ECHO_SHARE = 0.2
_SHORTEST_TELLING_NUMBER, _SHORTEST_KEY, _KEY_SHARE, _DATE_SHARE = 7, 5, 0.5, 0.98
_NAMESAKE_SHARE, _ALL, _FEWEST_KEYS = 1 / 3, 0.95, 3  # of a field's values that a key must hold
_BIRTH_DATES = 30_000
_MOST_COINCIDENCES, _ROWS_PER_COINCIDENCE = 10, 100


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

    def weigh(
        self, known: KnownValues, node: Field, dataset_name: str, languages: tuple[str, ...]
    ) -> FieldSearch:
        """Return the search that the field's hits call for. `languages` are those of its source."""
        counts = self.texts.counts
        lexicon = Lexicon(languages) if languages else Lexicon.of_texts(counts)
        texts = list(self.with_hits.counts | counts)
        hits = dict(zip(texts, hits_in(texts, known, lexicon), strict=True))
        search = FieldSearch(lexicon, templates_of(counts, lexicon), CodePlaces(lexicon))
        search.numbers = {each[0] for each in self.known_numbers if self._is_no_chance(*each, known)}
        # A key must fare alike in its own table and in those that refer to it.
        is_key = bool(node.get("key") or node.get("references"))
        is_category = is_key or self._is_category()
        is_of_things = is_key or _is_of_things(node, dataset_name, is_category)
        search.names_things = is_category or is_of_things
        rows = self.texts.rows if is_key else self.with_hits.rows
        search.trusts_own_record = 2 * self.own_rows > rows if is_category else not self._is_coincidence()
        search.trusts_shared_values = (
            search.trusts_own_record and self.own_rows >= _ECHO_SHARE * self.texts.rows
        )
        sampled = {text: hits[text] for text in counts.keys() - search.names.fillers}
        shares = _SHARES_OF_THINGS if is_of_things else _SHARES_IN_A_CROWD if _is_crowd(known) else _SHARES
        search.names.holds_people = bool(node.get("holds_names")) or _holds_people(sampled, search, shares)
        search.keeps_strangers = bool(node.get(SCRUBBED) or node.get(CODE_NAMES))
        learn_name_places(search, hits)
        learn_code_places(search, hits, sampled)
        if key := _referred_key(sampled, node):
            keys = (text for text, found in sampled.items() if any(hit.origin == key for hit in found))
            search.codes.whole_origin, search.codes.marks = key, marks_in("".join(keys))
        return search

    def _is_category(self) -> bool:
        count = len(self.texts.counts)
        return self.texts.is_whole and count <= min(_MOST_CATEGORIES, self.texts.rows / _ROWS_PER_CATEGORY)

    def _is_coincidence(self) -> bool:
        """Return whether it holds serial numbers, such as `MSG001023`, that meet their records by chance.

        A series passes every short number, so about one of its rows has the id of that row's own person.
        """
        counts = self.texts.counts
        return (
            0 < self.own_rows <= min(_MOST_COINCIDENCES, self.texts.rows / _ROWS_PER_COINCIDENCE)
            and all(length < _SHORTEST_TELLING_NUMBER for length, _ in self.known_numbers)
            and 2 * len(counts) > sum(counts.values())
            and len({re.sub(r"\d+", "0", text) for text in counts}) == 1
            and not any(" " in text for text in counts)
        )

    def _is_no_chance(self, length: int, kind: str, known: KnownValues) -> bool:
        """Return whether more of its numbers of this length are known values than chance would give."""
        count, hits = self.numbers[length], self.known_numbers[length, kind]
        is_date = kind == "DATE_OF_BIRTH"
        expected = count * min(known.counts[kind] / (_BIRTH_DATES if is_date else 10**length), 0.5)
        if length >= _SHORTEST_TELLING_NUMBER and not is_date:
            return hits > expected + 4 * math.sqrt(expected)
        # Short numbers and dates crowd into a small range, so only a column of them says anything.
        share = _DATE_SHARE if is_date else _KEY_SHARE
        return length >= _SHORTEST_KEY and hits >= max(3 if is_date else 2, count * share)


def _referred_key(hits: HitsByText, node: Field) -> Origin | None:
    """Return the personal key that a field repeats, however short its values or the field may be."""
    origins = Counter(
        origin
        for text, found in hits.items()
        for origin in {
            hit.origin for hit in found if hit[:2] == (0, len(text)) and any(map(str.isdigit, text))
        }
        if origin.kind not in (*NAMES, *SHARED)
    )
    for origin, count in sorted(origins.items()):
        is_namesake = origin.path[-1].casefold() == node.path[-1].casefold()
        if count >= (len(hits) * _NAMESAKE_SHARE if is_namesake else max(_FEWEST_KEYS, len(hits) * _ALL)):
            return origin
    return None


def _is_of_things(node: Field, dataset_name: str, is_category: bool) -> bool:
    """Return whether the names of a field and its dataset speak of goods, firms or places."""
    header = read_path(node.path)
    if header.owner == "person":
        return False
    if header.brand or header.owner == "site" or (is_category and header.owner == "thing"):
        return True
    table = read_name(dataset_name)
    if "CITY" in {*header.claims, *table.claims} or (
        table.owner == "thing" and mentions(dataset_name, "lookups")
    ):
        return True
    return table.owner == "site" or any(mentions(name, "things") for name in (dataset_name, *node.path))


def _is_crowd(known: KnownValues) -> bool:
    return any(known.counts.get(kind, 0) >= _CROWD for kind in ("FIRST_NAME", "LAST_NAME"))


def _holds_people(hits: HitsByText, search: FieldSearch, shares: dict[Strength, float]) -> bool:
    """Return whether far more of a field's texts hold known names than chance would give."""
    telling = (
        [hit.strength for hit in found if search.shows_people(text, hit)] for text, found in hits.items()
    )
    strongest = Counter(max(strengths) for strengths in telling if strengths)
    for least, share in shares.items():
        count = sum(strongest[strength] for strength in Strength if strength >= least)
        # Among colours or trades, a few are common names, but more are ordinary words.
        is_outnumbered = least is Strength.NAME and count < strongest[Strength.ORDINARY]
        if count >= max(_FEWEST[least], share * len(hits)) and not is_outnumbered:
            return True
    return False
