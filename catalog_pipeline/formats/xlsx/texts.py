"""Rewrites the texts beside the cells that have a syntax: formulas, names, formats and page headers."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import count

from catalog_pipeline.formats.xlsx.formulas import BROKEN, Token, tokens
from catalog_pipeline.formats.xlsx.labels import Labels
from catalog_pipeline.formats.xlsx.values import unescaped

_LONGEST_SHEET, _LONGEST_LITERAL = 31, 255
_BUILT_IN = re.compile(
    r"_xlnm\.(?:Print_Area|Print_Titles|_FilterDatabase|Criteria|Extract|Database|Consolidate_Area)"
    r"|(?:Table|Pivot)Style(?:Light|Medium|Dark)\d\d?|TRUE|FALSE|_xl(?:fn|eta)\.[\w.]+",
    re.I,
)
_NO_FUNCTION = re.compile(r"_xll\.|_xludf\.", re.I)  # those of add-ins and macros
_PARAMETERS = ("_xlpm.", "_xlop.")  # of LET and LAMBDA
_FORMAT_TEXT = re.compile(r'(?<=")[^"]*(?="(?:[^"]*"[^"]*")*[^"]*$)|(?<=\[\$)[^-\]]+|(?:\\[^\W\d_]){3,}')
_PAGE_CODE = re.compile(r'(&"[^",]*,[^",]*"|&K[0-9A-Fa-f+-]{6}|&\d{1,3}|&.|_x000[AD]_|Page ?(?=&P))')
_COLUMN = re.compile(r"(?<=\[)(@?)((?:[^\[\]']|'.)+)(?=\])", re.S)
_SPECIFIER = re.compile(r"#(?:All|Data|Headers|Totals|This Row)|[@, ]+", re.I)


def unique(name: str, taken: set[str], longest: int = _LONGEST_LITERAL) -> str:
    """Return a name that is not yet taken in any letter case, and take it."""
    endings = ("" if number == 1 else f"_{number}" for number in count(1))
    names = (name[: longest - len(ending)] + ending for ending in endings)
    free = next(each for each in names if each.casefold() not in taken)
    taken.add(free.casefold())
    return free


class Texts:
    def __init__(self, labels: Labels, sheets: Mapping[str, str], functions: Collection[str]) -> None:
        """`sheets` has each sheet's name with known people masked, and `functions` the workbook's own."""
        self._labels, self._functions = labels, functions
        self._names: dict[str, str] = {}
        self.columns: dict[str, str] = {}  # of all tables: the new name by the old one, in folded case
        wanted = {old: labels.mask(old, True) if new == old else new for old, new in sheets.items()}
        taken = {old.casefold() for old, new in wanted.items() if new == old}
        self._sheets = {
            old.casefold(): old if new == old else unique(_sheet_name(new), taken, _LONGEST_SHEET)
            for old, new in wanted.items()
        }

    def sheet(self, name: str) -> str | None:
        return self._sheets.get(unescaped(name).casefold())

    def literal(self, text: str) -> str:
        return self._labels.mask(text)[: max(len(text), _LONGEST_LITERAL)]

    def name(self, name: str) -> str:
        """Return a defined name, a table's or a style's. One that could name a person is numbered."""
        if _BUILT_IN.fullmatch(name):
            return name
        prefix = name[:6] if name.startswith(_PARAMETERS) else ""
        own = name.removeprefix(prefix)
        if (key := name.casefold()) not in self._names:
            is_kept = self._labels.mask(own) == own
            self._names[key] = name if is_kept else f"{prefix}redacted_{len(self._names) + 1}"
        return self._names[key]

    def number_format(self, code: str) -> str:
        def masked(found: re.Match[str]) -> str:
            text = found[0].replace("\\", "")
            return found[0] if self.literal(text) == text else "\\X" if "\\" in found[0] else "X"

        return _FORMAT_TEXT.sub(masked, code[:_LONGEST_LITERAL])

    def page_text(self, text: str) -> str:
        pieces = _PAGE_CODE.split(text)
        pieces[::2] = [self.literal(piece).replace("&", "&&") for piece in pieces[::2]]
        return "".join(pieces)[: max(len(text), _LONGEST_LITERAL)]

    def formula(self, formula: str, is_list: bool = False) -> str | None:
        """Return a formula with its literals and names masked, or None if it leads outside the copy."""
        pieces = []
        for token in tokens(formula):
            if token.kind in ("mark", "area", "error"):
                pieces.append(token.text)
            elif (new := self._token(token, self._items if is_list else self.literal)) is None:
                return None
            else:
                pieces.append(new)
        return "".join(pieces)

    def formula_or_error(self, formula: str, is_list: bool = False) -> str:
        return self.formula(formula, is_list) or BROKEN

    def _token(self, token: Token, literal: Callable[[str], str]) -> str | None:
        if token.kind in ("text", "number", "date"):
            new = literal(token.value)
            return token.text if new == token.value else _literal(new, token.kind)
        if token.kind == "sheet":
            return self._sheet_prefix(token)
        if token.kind == "columns":
            return _COLUMN.sub(self._column, token.text)
        if token.kind == "function" and _NO_FUNCTION.match(token.text):
            return None
        if token.kind == "function" and not self._is_defined(token.text):
            return token.text
        return None if token.kind == "unknown" else self.name(token.text)

    def _is_defined(self, function: str) -> bool:
        """Tell a function of the workbook's own from Excel's, whose names are in one letter case."""
        own = re.sub(r"_xl(?:fn|ws)\.", "", function)
        return function.casefold() in self._functions or "_" in own or not (own.isupper() or own.islower())

    def _sheet_prefix(self, token: Token) -> str | None:
        old = token.value.split(":")
        new = [self._sheets.get(name.casefold(), "") for name in old]
        if not all(new):
            return None
        if [*map(str.casefold, old)] == [*map(str.casefold, new)]:
            return token.text
        return "'" + ":".join(new).replace("'", "''") + "'!"

    def _column(self, found: re.Match[str]) -> str:
        if _SPECIFIER.fullmatch(found[0]):
            return found[0]
        old = re.sub("'(.)", r"\1", found[2])
        new = self.columns.get(old.casefold()) or self.literal(old)
        return (
            found[0] if new.casefold() == old.casefold() else found[1] + re.sub(r"[\[\]#']", r"'\g<0>", new)
        )

    def _items(self, text: str) -> str:
        """Mask the choices of a validation list, and leave out those for which there is no more room."""
        items = (self.literal(item.strip()).replace(",", " ") for item in text.split(","))
        joined = ",".join(items)
        if joined == ",".join(map(str.strip, text.split(","))):
            return text
        return joined if len(joined) <= _LONGEST_LITERAL else joined[:_LONGEST_LITERAL].rpartition(",")[0]


def _sheet_name(text: str) -> str:
    return re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", text) or "X"


def _literal(text: str, kind: str) -> str:
    """Spell a mask as a literal, so that it can never be read as code."""
    if kind == "date" and (day := re.match(r"(\d{4})-(\d\d)-(\d\d)", text)):
        return "DATE({},{},{})".format(*map(int, day.groups()))
    if kind == "number" and re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", text):
        return text
    return '"' + text.replace('"', '""') + '"'
