"""Builds a part's XML anew from what `allowed.toml` lists, so that nothing unknown reaches a copy."""

import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

from lxml import etree

from catalog_pipeline.formats.xlsx.package import Element, name_of
from catalog_pipeline.formats.xlsx.texts import Texts
from catalog_pipeline.formats.xlsx.values import escaped_attribute

_RULES = tomllib.loads(Path(__file__).with_name("allowed.toml").read_text())
_LISTS = {key: frozenset(words.split()) for key, words in _RULES.items() if key != "losses"}
LOSSES = {name: loss for loss, names in _RULES["losses"].items() for name in names.split()}

_STANDARD = r"http://(?:schemas\.openxmlformats\.org/{0}/2006|purl\.oclc\.org/ooxml/{0})"
_SHEETS = re.compile(
    _STANDARD.format("spreadsheetml") + "/main"
    r"|http://schemas\.microsoft\.com/office/(?:spreadsheetml/2009/9|excel/2006)/main"
)
_DRAWINGS = re.compile(_STANDARD.format("drawingml") + "/(?:main|chart|spreadsheetDrawing)")
_LINK = re.compile(r"\{" + _STANDARD.format("officeDocument") + r"/relationships\}id")
_PREFIXES = {
    "relationships": "r",
    "drawingml/main": "a",
    "chart": "c",
    "spreadsheetDrawing": "xdr",
    "9/main": "x14",
    "excel/main": "xm",
}
_AREA = r"\$?(?:[A-Z]{1,3}\$?\d{1,7}|[A-Z]{1,3}(?=:)|(?<=:)[A-Z]{1,3}|\d{1,7})"
_FIGURE = re.compile(
    r"|true|false|[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?(?:%|mm|cm|in|pt)?|[0-9A-Fa-f]{6}|[0-9A-Fa-f]{8}"
    rf"|{_AREA}(?:[: ]{_AREA})*+|\{{[-0-9A-Fa-f]{{36}}\}}|{_DRAWINGS.pattern}",
    re.ASCII,
)
_KEYWORD = re.compile(r"[-+\w .,;()]{1,64}")
_PAGE_TEXT = re.compile("(?:odd|even|first)(?:Header|Footer)")


def is_figure(value: str) -> bool:
    """Return whether a value is a number, a flag, a colour, an address or the like."""
    return bool(_FIGURE.fullmatch(value))


def serialised(root: Element) -> bytes:
    used = {
        prefix: space for each in root.iter() for prefix, space in each.nsmap.items() if prefix in ("r", "a")
    }
    etree.cleanup_namespaces(root, used)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


class Cleaner:
    """Cleans one part. `link` gives the id that a relationship has in the copy, or None if it has none."""

    def __init__(self, texts: Texts, losses: set[str], link: Callable[[str], str | None]) -> None:
        self._texts, self._losses, self._link = texts, losses, link

    def clean(self, old: Element, parent: Element | None = None) -> Element | None:
        """Return an element's copy, which is added to `parent`, or None if it is left out."""
        name, space = name_of(old), str(old.tag)[1:].partition("}")[0]
        is_drawing = bool(_DRAWINGS.fullmatch(space))
        if is_drawing and name == "blipFill" and parent is not None:  # a theme needs all its fills
            self._losses.add(LOSSES[name])
            return etree.SubElement(parent, f"{{{space}}}noFill")
        is_allowed = (
            name not in _LISTS["dropped_drawing_elements"] if is_drawing else name in _LISTS["elements"]
        )
        attributes = (
            self._attributes(old) if is_allowed and (is_drawing or _SHEETS.fullmatch(space)) else None
        )
        if attributes is None:
            self._losses.update([LOSSES[name]] if name in LOSSES else [])
            return None
        spaces = {
            _prefix(each): each for each in (space, *(key[1:-3] for key in attributes if key[0] == "{"))
        }
        if parent is None:
            new = etree.Element(old.tag, attributes, spaces)
        else:
            new = etree.SubElement(parent, old.tag, attributes, spaces)
        new.text = self._text(old) if old.text and not len(old) else None
        for child in _children(old) if name != "sheetData" else ():
            self.clean(child, new)
        if parent is not None and _is_hollow(new, old):
            parent.remove(new)
            return None
        return new

    def _attributes(self, old: Element) -> dict[str, str] | None:
        """Return the attributes that stay, or None if the element only leads to what is left out."""
        name, kept = name_of(old), {}
        for key, value in old.items():
            if _LINK.fullmatch(key) and name != "pageSetup":
                if (link := self._link(value)) is None:
                    return None
                kept[key] = link
            elif key in LOSSES and key in _LISTS["dropped_attributes"]:
                self._losses.add(LOSSES[key])
            elif key.isalnum() and (new := self._attribute(old, key, value)) is not None:
                kept[key] = new
        return kept

    def _attribute(self, old: Element, key: str, value: str) -> str | None:
        place, texts = f"{name_of(old)}@{key}", self._texts
        if place in _LISTS["formulas"]:
            return texts.formula_or_error(value)
        if place in _LISTS["texts"]:
            return texts.literal(value)
        if place in _LISTS["names"]:
            return value if old.get("builtinId") else texts.name(value)
        if key == "formatCode":
            return texts.number_format(value)
        if key == "name":  # of a theme, a shape, a sheet or a table's column; the last two are set later
            return escaped_attribute(texts.sheet(value) or "X") if place == "sheet@name" else name_of(old)
        is_keyword = key in _LISTS["keyword_attributes"] and _KEYWORD.fullmatch(value)
        return value if key not in _LISTS["dropped_attributes"] and (is_keyword or is_figure(value)) else None

    def _text(self, old: Element) -> str | None:
        name, text, texts = name_of(old), old.text or "", self._texts
        above = [*map(name_of, old.iterancestors()), ""]
        if name in _LISTS["formulas"]:
            is_list = "formula1" in (name, above[0]) and any(
                each.get("type") == "list" for each in old.iterancestors()
            )
            return texts.formula_or_error(text, is_list)
        if name in _LISTS["texts"] or f"{above[0]}/{name}" in _LISTS["texts"]:
            return texts.literal(text)
        if _PAGE_TEXT.fullmatch(name):
            return texts.page_text(text)
        return text if is_figure(text) else None


def _prefix(space: str) -> str | None:
    short = space.replace("/2006", "")
    return next((prefix for ending, prefix in _PREFIXES.items() if short.endswith(ending)), None)


def _children(element: Element) -> Iterator[Element]:
    """Yield the children. Of content in several versions, the one that every program reads is taken."""
    for child in element.iterchildren(etree.Element):
        if name_of(child) != "AlternateContent":
            yield child
        else:
            yield from child.findall("{*}Fallback/*") or child.findall("{*}Choice/*")


def _is_hollow(new: Element, old: Element) -> bool:
    """Return whether an element has lost what it cannot be without."""
    name = name_of(new)
    if name.endswith("Anchor"):
        return new.find("{*}graphicFrame/{*}graphic/{*}graphicData/{*}chart") is None
    if name == "ext" and "uri" not in old.attrib:  # the size of a shape
        return False
    return name in _LISTS["containers"] and not len(new) and (len(old) > 0 or not new.attrib)
