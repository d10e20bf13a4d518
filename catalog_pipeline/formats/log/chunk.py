"""Lines of text, seen as a column of their wording and one column for each kind of value in them.

A mark stands in the wording for each part that was cut out. It is made of characters that no encoding
escapes and no mask takes for a value, so the wording can be decoded, searched and masked as one text.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import Selection, SharedChunk
from catalog_pipeline.formats.log.lines import UNREAD_WORD, Line
from catalog_pipeline.formats.log.span_cache import SpanCache
from catalog_pipeline.formats.row_numbers import NO_ITEM, RowNumbers
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.span_table import Span

FindValues = Callable[[Sequence[str]], Mapping[int, Sequence[Span]]]

_COLOUR = r"(?:\x1b|#033|\\(?:u001[bB]|x1[bB]|033))\[[\d;?]{0,40}[A-Za-z]"
_HIDDEN = re.compile(rf"((?:{_COLOUR})++)")
_UNPRINTABLE = re.compile(r"[\0-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_NO_TEXT = re.compile(rf"(?P<BINARY>{UNREAD_WORD})|(?:{_COLOUR}|~|(?!{UNREAD_WORD}){_UNPRINTABLE.pattern})++")
_CONTROL = re.compile(r"[\x02-\x06\x0e-\x19]")
_MOST_CONTROLS = 8
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a\x80-\U0010ffff].*", re.S)
_ESCAPE = re.compile(r"\\|%[\dA-Fa-f]{2}|&#?\w+;")
_MARK = re.compile(r"~([-.]+)~")
_TO_MARK, _FROM_MARK = str.maketrans("01", "-."), str.maketrans("-.", "01")

_Part = tuple[int, int, str | None]  # a start and an end, with the kind if it is a value
FindParts = Callable[[list[str]], Mapping[int, list[_Part]]]  # by row


class _Value(NamedTuple):
    line: int
    part: int
    text: str


class _Cuts(NamedTuple):
    wordings: list[str]
    parts: list[list[str]]  # of each line, by the number in their marks
    values: dict[FieldPath, list[_Value]]


class LineChunk(SharedChunk):
    """Each line is a record. The lines are cut only when a column is asked for."""

    def __init__(self, lines: list[Line], path: FieldPath, leaf: Leaf, find_parts: FindParts) -> None:
        self.lines, self.records = lines, len(lines)
        self._path, self._leaf, self._find_parts = path, leaf, find_parts
        self._changed: dict[int, str] = {}

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        kinds = {path: (("classification", path[0].upper()),) for path in self._cuts.values}
        return {self._path: self._leaf} | {
            path: Leaf(FieldType.STRING, repeated=True, stated=stated) for path, stated in kinds.items()
        }

    def column(self, path: FieldPath) -> pa.Array:
        if path == self._path:
            return pa.array(self._cuts.wordings, pa.string())
        return pa.array([value.text for value in self._cuts.values[path]], pa.string())

    def rows(self, path: FieldPath) -> RowNumbers:
        if path == self._path:
            return RowNumbers(np.arange(self.records), np.full(self.records, NO_ITEM), self._parents)
        records = np.array([value.line for value in self._cuts.values[path]], np.int64)
        sizes = [len(values) for values in self._cuts.values.values()]
        first = sum(sizes[: list(self._cuts.values).index(path)])
        return RowNumbers(records, first + np.arange(len(records)), self._parents)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        wordings, parts, values = self._cuts
        changed: dict[int, str] = {}
        for path in columns.keys() & values.keys():
            for value, new in zip(values[path], columns[path].to_pylist(), strict=True):
                if new is not None:
                    parts[value.line][value.part], changed[value.line] = new, wordings[value.line]
        if self._path in columns:
            changed |= {
                row: new for row, new in enumerate(columns[self._path].to_pylist()) if new is not None
            }
        self._changed = {row: _filled(wording, parts[row]) for row, wording in changed.items()}

    def filter(self, selection: Selection) -> Self:
        return type(self)(selection.of(self.lines), self._path, self._leaf, self._find_parts)

    def changes(self) -> dict[int, str]:
        """Return the new text of each line that has changed."""
        return self._changed

    def adopt(self, changes: dict[int, str]) -> None:
        self._changed = changes

    @cached_property
    def _parents(self) -> np.ndarray:
        return np.full(sum(map(len, self._cuts.values.values())), NO_ITEM)

    @cached_property
    def _cuts(self) -> _Cuts:
        cuts = _Cuts([], [], defaultdict(list))
        texts = [line.text for line in self.lines]
        found = self._find_parts(texts)
        for row, text in enumerate(texts):
            wording, parts, at = list[str](), list[str](), 0
            for start, end, kind in found.get(row, ()):
                part = text[start:end]
                if kind:
                    cuts.values[kind.lower(),].append(_Value(row, len(parts), _visible(part)))
                wording += text[at:start], _mark(len(parts))
                parts.append(part)
                at = end
            cuts.wordings.append("".join(wording) + text[at:])
            cuts.parts.append(parts)
        return cuts._replace(values=dict(sorted(cuts.values.items())))


@lru_cache(4)
def part_finder(find_values: FindValues) -> FindParts:
    """Return a function that finds the parts to cut out of lines, and remembers them for later passes."""
    cache = SpanCache[dict[int, list[_Part]]]()
    return lambda texts: cache.get("\n".join(texts), lambda: _parts_in(texts, find_values))


def _parts_in(texts: list[str], find_values: FindValues) -> dict[int, list[_Part]]:
    odd = {row for row, text in enumerate(texts) if not _is_plain(text)}
    shown = [_readable(text) if row in odd else text for row, text in enumerate(texts)]
    values = {row: _unescaped(shown[row], spans) for row, spans in find_values(shown).items()}
    return values | {row: list(_spans(texts[row], values.get(row, []))) for row in odd}


def _visible(part: str) -> str:
    return part if _is_plain(part) else _HIDDEN.sub("", part).encode(errors="replace").decode()


@lru_cache(256)
def _mark(number: int) -> str:
    return f"~{number:b}~".translate(_TO_MARK)


def _is_plain(text: str) -> bool:
    """Return whether a text surely has no colours, no stray bytes and nothing that looks like a mark."""
    return text.isprintable() and "~" not in text and "\\" not in text and "#033" not in text


def _text_end(text: str) -> int:
    """Return where a line turns into binary data, or its end."""
    binary = _BINARY.search(text) if len(_CONTROL.findall(text)) > _MOST_CONTROLS else None
    return binary.start() if binary else len(text)


def _readable(text: str) -> str:
    """Return the text of a line without its colours, in which values are looked for."""
    return _UNPRINTABLE.sub(" ", _HIDDEN.sub("", text[: _text_end(text)])).replace("\xa0", " ")


def _unescaped(text: str, values: Sequence[Span]) -> list[_Part]:
    """Return the values without escapes. The others stay in the wording, which gets decoded."""
    plain = (each for each in values if not _ESCAPE.search(text, each.start, each.end))
    return [(each.start, each.end, each.classification) for each in plain]


def _spans(text: str, values: list[_Part]) -> Iterable[_Part]:
    """Yield a line's values with their kinds, and between them what must come back exactly as it is."""
    end, at = _text_end(text), 0
    for start, stop, kind in (*_among_colours(text[:end], values), (end, len(text), "BINARY")):
        yield from ((*found.span(), found.lastgroup) for found in _NO_TEXT.finditer(text, at, start))
        if start < stop:
            yield start, stop, kind
        at = stop


def _among_colours(text: str, values: list[_Part]) -> list[_Part]:
    """Return where the values of a line's readable text stand in the line itself."""
    pieces = _HIDDEN.split(text)
    ends, shifts = list(accumulate(map(len, pieces[::2]))), [0, *accumulate(map(len, pieces[1::2]))]
    return [
        (start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(ends, end)], kind)
        for start, end, kind in values
    ]


def _filled(wording: str, parts: list[str]) -> str:
    """Put the parts back. One whose mark was masked with the words around it is gone too."""

    def part(mark: re.Match[str]) -> str:
        number = int(mark[1].translate(_FROM_MARK), 2)
        return parts[number] if number < len(parts) else mark[0]

    return _MARK.sub(part, wording).replace("\r", " ").replace("\n", " ")
