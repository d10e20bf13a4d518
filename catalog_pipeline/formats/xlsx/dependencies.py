"""Finds the formulas whose results follow from masked cells, since a stored result would give those away.

It works on stretches of columns and not on cells, so it needs little memory and errs on the safe side.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from catalog_pipeline.formats.xlsx.addresses import Area
from catalog_pipeline.formats.xlsx.formulas import Token, tokens
from catalog_pipeline.formats.xlsx.package import Element
from catalog_pipeline.formats.xlsx.workbook import Workbook

_ANYWHERE = "*"  # in place of a sheet, which cannot have this name
_COMPUTED_REFERENCES = ("INDIRECT", "OFFSET", "GETPIVOTDATA")
_MOST_GROUPS = 50_000
_MOST_ROUNDS = 30
_MOST_NESTED_NAMES = 8

Source = tuple[str, Area]  # a sheet's name in folded case, and a part of it
_Key = tuple[str, int, tuple[tuple[str, int, int], ...]]


@dataclass
class _Group:
    """The formulas of one column that read the same columns."""

    top: int
    bottom: int
    sources: list[Source]
    rewritten: set[Token] = field(default_factory=set)  # their literals, any of which may be masked


class Dependencies:
    def __init__(self, book: Workbook) -> None:
        self._groups: dict[_Key, _Group] = {}
        self._changed: dict[str, dict[int, tuple[int, int]]] = {}  # the first and last row, by column
        self._following: set[_Key] = set()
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
        group.rewritten.update(each for each in tokens(formula) if each.kind in ("text", "number", "date"))

    def settle(self, is_masked: Callable[[str], bool]) -> None:
        """Follow the changes through all formulas. `is_masked` says which literals change too."""
        for key, group in self._groups.items():
            if any(is_masked(token.value) for token in group.rewritten):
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

    def follows_masks(self, sheet: str, column: int, formula: str) -> bool:
        """Return whether a formula may read a changed cell, directly or through others."""
        key, sources = self._key(sheet, column, formula)
        return key in self._following or (self._is_unbounded and bool(sources))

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
        """Yield what a formula reads. One that is not spelled out here may read anything."""
        found, sheet = tokens(formula), own
        if not found or depth > _MOST_NESTED_NAMES:
            yield _ANYWHERE, Area()
            return
        for before, token in zip([Token("", ""), *found], found, strict=False):
            name = token.text.casefold()
            if token.kind == "area" and (not depth or _is_absolute(token.text)):
                yield sheet, Area.parse(token.text)
            elif token.kind == "columns" and before.text.casefold() in self._tables:
                yield from _table_columns(*self._tables[before.text.casefold()], name)
            elif name in self._tables and f"{token.text}[" not in formula:
                yield from _table_columns(*self._tables[name], "")
            elif name in self._names:
                yield from {
                    each for text in self._names[name] for each in self._sources(own, text, depth + 4)
                }
            elif _is_indirect(token):
                yield _ANYWHERE, Area()
            sheet = token.value.casefold() if token.kind == "sheet" else own


def _is_absolute(area: str) -> bool:
    """Return whether an address in a defined name means the same cells wherever the name is used."""
    return area.count("$") == sum(any(map(test, each)) for each in area.split(":") for test in _PARTS)


_PARTS = (str.isalpha, str.isdigit)


def _is_indirect(token: Token) -> bool:
    if token.kind == "function":
        return token.text.upper() in _COMPUTED_REFERENCES or token.text.upper().endswith("ANCHORARRAY")
    return (
        token.kind in ("area", "columns")
        or token.text in (":", "#")
        or (token.kind == "sheet" and ":" in token.text)
    )


def _table_columns(sheet: str, table: Element, selection: str) -> Iterator[Source]:
    area = Area.parse(table.get("ref", ""))
    names = [each.get("name", "").casefold() for each in table.iterfind("{*}tableColumns/*")]
    chosen = [area.left + at for at, name in enumerate(names) if f"[{name}]" in selection]
    yield (
        sheet,
        area._replace(left=min(chosen), right=max(chosen))
        if len(chosen) == 1 and ":" not in selection
        else area,
    )
