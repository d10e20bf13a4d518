"""Finds the formulas whose results follow from masked cells, since a stored result would give those away.

It works on stretches of columns and not on cells, so it needs little memory and errs on the safe side.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from catalog_pipeline.formats.xlsx.addresses import Area
from catalog_pipeline.formats.xlsx.formulas import Token, tokens
from catalog_pipeline.formats.xlsx.package import Element
from catalog_pipeline.formats.xlsx.workbook import Workbook

_ANYWHERE = "*"  # in place of a sheet, which cannot have this name
_READING_ANYTHING = ("INDIRECT", "OFFSET", "GETPIVOTDATA", "ANCHORARRAY", "CELL", "INFO", "FORMULATEXT")
_RELATIVE = re.compile(r"(?<![$a-z])[a-z]|(?<![$0-9])[0-9]")
_MOST_GROUPS = 50_000
_MOST_ROUNDS = 30
_MOST_NESTED_NAMES = 3

Source = tuple[str, Area]  # a sheet's name in folded case, and a part of it
_Key = tuple[str, int, tuple[tuple[str, int, int], ...]]


class Effect(Enum):
    """What masking changes of a formula."""

    NONE = auto()
    LITERALS = auto()
    INPUTS = auto()  # cells that it may read, directly or through other formulas


@dataclass
class _Group:
    """The formulas of one column that read the same columns."""

    top: int
    bottom: int
    sources: list[Source]
    literals: set[str] = field(default_factory=set)  # any of which may be masked


class Dependencies:
    def __init__(self, book: Workbook) -> None:
        self._groups: dict[_Key, _Group] = {}
        self._changed: dict[str, dict[int, tuple[int, int]]] = {}  # the first and last row, by column
        self._following: set[_Key] = set()
        self._rewritten: set[_Key] = set()
        self._is_unbounded = False
        self._names: dict[str, list[str]] = {}
        for each in book.root.iterfind("{*}definedNames/*"):
            self._names.setdefault(each.get("name", "").casefold(), []).append(each.text or "")
        self._tables = {
            table.get("displayName", "").casefold(): (sheet.name.casefold(), table)
            for sheet, tables in book.tables.items()
            for table in tables.values()
        }
        self._read = lru_cache(1024)(lambda sheet, formula: [*self._sources(sheet, formula, 0)])

    def add_change(self, sheet: str, row: int, column: int) -> None:
        columns = self._changed.setdefault(sheet.casefold(), {})
        top, bottom = columns.get(column, (row, row))
        columns[column] = min(top, row), max(bottom, row)

    def add_formula(self, sheet: str, row: int, column: int, formula: str) -> None:
        key, sources = self._key(sheet, column, formula)
        if key not in self._groups and len(self._groups) >= _MOST_GROUPS:
            self._is_unbounded = True
            return
        group = self._groups.setdefault(key, _Group(row, row, sources))
        group.bottom = row
        group.sources = [
            (name, Area(min(old.top, new.top), old.left, max(old.bottom, new.bottom), old.right))
            for (name, old), (_, new) in zip(group.sources, sources, strict=True)
        ]
        group.literals.update(self._literals(formula))

    def settle(self, is_masked: Callable[[str], bool]) -> None:
        """Follow the changes through all formulas. `is_masked` says which literals change too."""
        for key, group in self._groups.items():
            if any(map(is_masked, group.literals)):
                self._rewritten.add(key)
                self._spread(key)
        for _ in range(_MOST_ROUNDS):
            known = len(self._following)
            for key, group in self._groups.items():
                if key not in self._following and any(map(self._has_changes, group.sources)):
                    self._following.add(key)
                    self._spread(key)
            if len(self._following) == known:
                return
        self._is_unbounded = True

    def effect_on(self, sheet: str, column: int, formula: str) -> Effect:
        key, sources = self._key(sheet, column, formula)
        if key in self._following or (self._is_unbounded and sources):
            return Effect.INPUTS
        return Effect.LITERALS if key in self._rewritten or self._is_unbounded else Effect.NONE

    def _literals(self, formula: str, depth: int = 0) -> Iterator[str]:
        """Yield the values that a formula spells out, also by way of defined names."""
        for token in tokens(formula):
            if token.kind in ("text", "number", "date"):
                yield token.value
            elif token.kind in ("name", "function") and depth <= _MOST_NESTED_NAMES:
                for text in self._names.get(token.text.casefold(), ()):
                    yield from self._literals(text, depth + 1)

    def _spread(self, key: _Key) -> None:
        for row in (self._groups[key].top, self._groups[key].bottom):
            self.add_change(key[0], row, key[1])

    def _has_changes(self, source: Source) -> bool:
        sheet, area = source
        if sheet == _ANYWHERE:
            return bool(self._changed)
        return any(
            area.left <= column <= area.right and top <= area.bottom and area.top <= bottom
            for column, (top, bottom) in self._changed.get(sheet, {}).items()
        )

    def _key(self, sheet: str, column: int, formula: str) -> tuple[_Key, list[Source]]:
        sources = self._read(sheet := sheet.casefold(), formula)
        return (sheet, column, tuple((name, area.left, area.right) for name, area in sources)), sources

    def _sources(self, own: str, formula: str, depth: int) -> Iterator[Source]:
        """Yield what a formula reads. `depth` counts the defined names that led to it."""
        found, sheet = tokens(formula), own
        if not found or depth > _MOST_NESTED_NAMES:  # a data table's formula is not spelled out
            yield _ANYWHERE, Area()
            return
        names = ["", *(token.text.casefold() for token in found), ""]
        for token, before, name, after in zip(found, names, names[1:], names[2:], strict=False):
            # In a defined name, a relative address moves with the cell that uses the name.
            if token.kind == "area" and not (depth and _RELATIVE.search(name)):
                yield sheet, Area.parse(name)
            elif name in self._tables:
                yield _table_column(*self._tables[name], after)
            elif name in self._names:
                yield from dict.fromkeys(
                    each for text in self._names[name] for each in self._sources(own, text, depth + 1)
                )
            elif _is_indirect(token) and not (token.kind == "columns" and before in self._tables):
                yield _ANYWHERE, Area()
            sheet = token.value.casefold() if token.kind == "sheet" else own


def _is_indirect(token: Token) -> bool:
    if token.kind == "function":
        return token.text.upper().endswith(_READING_ANYTHING)
    spans_sheets = token.kind == "sheet" and ":" in token.text
    return spans_sheets or token.kind in ("area", "columns") or token.text in (":", "#")


def _table_column(sheet: str, table: Element, selection: str) -> Source:
    """Return the one column that a selection such as `[[#this row],[pay]]` names, or else the table."""
    area = Area.parse(table.get("ref", ""))
    names = (each.get("name", "").casefold() for each in table.iterfind("{*}tableColumns/*"))
    chosen = [column for column, name in enumerate(names, area.left) if f"[{name}]" in selection]
    is_one = len(chosen) == 1 and ":" not in selection
    return sheet, area._replace(left=chosen[0], right=chosen[0]) if is_one else area
