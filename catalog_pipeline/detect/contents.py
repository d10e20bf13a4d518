"""Finds the kinds of personal values inside a column's cells, even if only a few cells have one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from string import ascii_lowercase, ascii_uppercase, digits

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.custom import CustomRule
from catalog_pipeline.detect.samples import SIZE, spread
from catalog_pipeline.detect.strays import cards_by_chance, find_strays
from catalog_pipeline.detect.text_search import find_assigned, find_labelled, find_values

# What may be a part of a personal value: the middle of an email address, a long number, or a name.
_CLUE = re.compile(r"(@[^@\s]+\.)|([+(]?\d[\d ()./:-]{4,}\d)|[A-Z][a-z]+ [A-Z][a-z]")
_OUTLINE = bytes.maketrans((digits + ascii_uppercase).encode(), b"9" * 10 + b"A" * 26)
_LOWER_CASE = ascii_lowercase.encode()
_CELLS_PER_LAYOUT, _MOST_CELLS, _LONGEST_CELL = 8, 200, 20_000


def kinds_in_text(values: pa.Array, custom: Iterable[CustomRule]) -> set[str]:
    """Return the kinds inside a column of free text."""
    texts = {text[:_LONGEST_CELL] for text in (*spread(values, SIZE // 2), *_unusual(values))}
    finders = (find_values, find_labelled, find_assigned, *(rule.spans for rule in custom))
    return {span.classification for text in texts for find in finders for span in find(text)}


def kinds_of_strays(values: pa.Array) -> set[str]:
    """Return the kinds that masking's search for stray values finds in a column."""
    strays = find_strays(values, cards=False)
    kinds = {span.classification for spans in strays.found.values() for span in spans}
    return kinds if cards_by_chance(strays.cards, strays.card_lookalikes) else kinds | {"CREDIT_CARD"}


def thinned(values: pa.Array) -> pa.Array:
    """Return fewer cells of a column in which most cells would be found, since each find is slow.

    Cells with and without an `@` are spread apart, so one email among phones stays, as does the reverse.
    """
    if len(values) <= _MOST_CELLS or 2 * len(find_strays(values[:SIZE]).found) < SIZE:
        return values
    has_at = pc.match_substring(values, "@")
    sides = values.filter(has_at), values.filter(pc.invert(has_at))
    return pa.array([text for side in sides for text in spread(side, _MOST_CELLS)], pa.string())


def _unusual(values: pa.Array) -> Iterator[str]:
    """Yield a few cells for each layout of a clue, the rarest first. Dates then hide no phone number."""
    cells = defaultdict(list)
    for text in _without_lookalikes(values.filter(pc.match_substring_regex(values, _CLUE.pattern))):
        for at, number in _CLUE.findall(text[:_LONGEST_CELL]):
            cells[at[:1].encode() or number.encode().translate(_OUTLINE)].append(text)
    # Emails and names each have a single layout, which rare numbers must not crowd out.
    words = [cells.pop(layout, []) for layout in (b"@", b"")]
    yield from (text for texts in words for text in texts[:: len(texts) // SIZE + 1])
    rounds = zip_longest(*(texts[:_CELLS_PER_LAYOUT] for texts in sorted(cells.values(), key=len)))
    yield from islice(filter(None, chain.from_iterable(rounds)), _MOST_CELLS)


def _without_lookalikes(values: pa.Array) -> list[str]:
    """Return a few of each group of cells that agree in their digits, capitals and punctuation."""
    groups = defaultdict(list)
    for text in values.to_pylist():
        groups[text.encode().translate(_OUTLINE, _LOWER_CASE)].append(text)
    return [text for group in groups.values() for text in group[:_CELLS_PER_LAYOUT]]
