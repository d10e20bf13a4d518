"""Finds the fields whose cells are made of their record's names, initials and separators."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.model.derivations import Derivation, Derivations, Kind, rests_on
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.name_layouts import in_forms, piece, renumbered, sources_in, without_titles
from catalog_pipeline.plugins.derived.sample import Sample

_PARTS = ("FIRST_NAME", "MIDDLE_NAME", "LAST_NAME")
_FULL = "FULL_NAME"
_SEPARATORS = " .,-_/()'\"·・\u00a0\u3000，、"
_BETWEEN_INITIALS = re.compile("[. -]")
_ROWS, _GLANCED = 400, 24
_MOST_FIELDS, _MOST_SOURCES, _MOST_LAYOUTS = 500, 8, 8
_MOST_PIECES, _MOST_READINGS, _LONGEST = 4, 16, 100  # of one cell
_LEAST_LETTERS = 4  # in the distinct cells; fewer may agree by chance

# The forms in which a source may stand in a cell, the plainest first.
_OF_PART = [(), ("initial",), ("initials",), ("dotted",)]
_WORDS = ("first", "last", "second")
_OF_FULL = [*product(_WORDS), *product(_WORDS, ("initial",)), ("initials",), ("dotted",)]
_CASES = [(), ("upper",), ("lower",)]

Name = tuple[int, str]  # a source, and the word of it if it is a full name
Pieces = dict[tuple[Name, str], str]  # the piece of a layout that gives each text of a name in one row


def find_names(sample: Sample) -> Derivations:
    """Build cells from the parts of names where possible, and else from the words of a full name."""
    names = [node for node in sample.fields if node.classification in (*_PARTS, _FULL) and node.pii]
    texts = [node for node in sample.fields if node.type == FieldType.STRING] if names else []
    candidates = [node for node in texts[:_MOST_FIELDS] if _may_follow(sample, node)]
    found: Derivations = {}
    parts = [node for node in names if node.classification != _FULL]
    # Initials go first, since a full name may hold them. Of two full names, the later follows.
    candidates.sort(key=lambda node: (node.classification not in _PARTS, -sample.place(node)))
    for sources in [parts, names] if parts != names else [parts]:
        for node in candidates:
            free = [each for each in sources if not rests_on(found, each.path, node.path)]
            free = sample.closest(node, free, _MOST_SOURCES)
            if free and node.path not in found and (rule := _rule(sample, node, free)):
                found[node.path] = rule
    return found


def _may_follow(sample: Sample, node: Field) -> bool:
    if node.classification not in (None, _FULL, *_PARTS):
        return False
    first = sample.batch.column(node.path)[: 10 * _ROWS].drop_null().unique()[:_GLANCED].to_pylist()
    first = [cell for cell in first if any(map(str.isalnum, cell))]
    if _are_initials(first):
        return True
    has_names = sum(not any(map(str.isdigit, cell)) for cell in first) > len(first) / 2
    return has_names and node.classification not in _PARTS and not node.get("key")


def _are_initials(cells: list[str]) -> bool:
    letters = (_BETWEEN_INITIALS.sub("", cell) for cell in cells)
    found = sum(
        each.isalpha() and len(each) <= (4 if each.isupper() or each.islower() else 2) for each in letters
    )
    return found > 0.6 * len(cells)


def _rule(sample: Sample, node: Field, sources: Sequence[Field]) -> Derivation | None:
    cells, *columns = sample.beside(node, sources)
    is_filled = pc.and_not(pc.not_equal(cells, ""), pc.is_in(cells, pa.array(NULL_WORDS)))
    cells, *columns = (each.filter(is_filled)[:_ROWS] for each in (cells, *columns))
    if not any(_readings(node, cells[:_GLANCED], sources, [each[:_GLANCED] for each in columns])):
        return None
    covered = _commonest(_readings(node, cells, sources, columns))
    layouts, rows = list(covered), sorted(row for rows in covered.values() for row in rows)
    are_initials = _are_initials(cells.to_pylist())
    # A field that is masked anyway loses nothing by a rule that holds in few rows.
    least = 0.6 if are_initials else 0.1 if node.pii else 0.9
    letters = sum(char.isalpha() for cell in pc.unique(cells.take(rows)).to_pylist() for char in cell)
    is_scattered = are_initials and len(covered[layouts[0]]) < 0.3 * len(cells)
    if len(rows) < least * len(cells) or letters < _LEAST_LETTERS or is_scattered:
        return None
    used = sorted({source for layout in layouts for source in sources_in(layout)})
    layouts.sort(key=lambda layout: len(sources) in sources_in(layout))
    options = {"layouts": [renumbered(layout, used) for layout in layouts]}
    paths = tuple(each.path for number, each in enumerate(sources) if number in used)
    return Derivation(Kind.INITIALS if are_initials else Kind.NAME, paths, options)


def _readings(
    node: Field, cells: pa.Array, sources: Sequence[Field], columns: Sequence[pa.Array]
) -> list[list[str]]:
    """Return for each cell the layouts that give it. A full name may have one word of its own."""
    cells, columns = without_titles(cells), list(map(without_titles, columns))
    forms = [
        (number, (*form, *case), (number, form[0] if source.classification == _FULL else ""))
        for case in _CASES
        for number, source in enumerate(sources)
        for form in (_OF_FULL if source.classification == _FULL else _OF_PART)
    ]
    itself: Name = len(sources), ""
    if node.classification == _FULL and node.pii:
        forms += [(len(sources), (word,), itself) for word in _WORDS]
        columns.append(cells)
    texts = zip(*(in_forms(columns[number], form).to_pylist() for number, form, _ in forms), strict=True)
    spelled = [(name, piece(number, form)) for number, form, name in forms]
    found = []
    for cell, own in zip(cells.to_pylist(), texts, strict=True):
        pieces: Pieces = {}
        for (name, each), text in zip(spelled, own, strict=True):
            if text and len(cell) <= _LONGEST and text in cell:
                pieces.setdefault((name, text), each)
        of_others = {key: each for key, each in pieces.items() if key[0] != itself}
        whole = islice(_layouts(cell, of_others, _MOST_PIECES) if of_others else (), _MOST_READINGS)
        partly = (each for each in _layouts(cell, pieces, _MOST_PIECES) if len(sources_in(each)) > 2)
        found.append(list(whole) or list(islice(partly, _MOST_READINGS)))
    return found


def _layouts(cell: str, pieces: Pieces, most: int) -> Iterator[str]:
    """Yield the ways to write a cell as separators and at most so many pieces, each of another name."""
    rest = cell.lstrip(_SEPARATORS)
    start = cell.removesuffix(rest) if rest else cell
    if not rest:
        yield start
    for (name, text), each in pieces.items() if most else ():
        if rest.startswith(text):
            others = {key: other for key, other in pieces.items() if key[0] != name}
            yield from (start + each + end for end in _layouts(rest[len(text) :], others, most - 1))


def _commonest(readings: list[list[str]]) -> dict[str, list[int]]:
    """Choose a few layouts, each the one that gives the most of the remaining rows, and list those rows."""
    chosen: dict[str, list[int]] = {}
    left = {row: layouts for row, layouts in enumerate(readings) if layouts}
    while left and len(chosen) < _MOST_LAYOUTS:
        rows = defaultdict(list)
        for row, layouts in left.items():
            for layout in layouts:
                rows[layout].append(row)
        best = max(rows, key=lambda layout: len(rows[layout]))
        chosen[best] = rows[best]
        left = {row: layouts for row, layouts in left.items() if best not in layouts}
    return chosen
