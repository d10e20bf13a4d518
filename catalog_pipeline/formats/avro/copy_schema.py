"""The schema of a masked Avro copy: all that readers need, and the rest only if it passes the screen."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.avro.branches import all_types
from catalog_pipeline.formats.avro.coder import Coder
from catalog_pipeline.formats.avro.defaults import Defaults
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType, placeholder
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.schema_text import screened_annotations
from catalog_pipeline.model.screen import Screen
from catalog_pipeline.schemas.avro import AvroType, parse_avro

# Gives the values that a file holds in these fields.
ValuesAt = Callable[[Collection[FieldPath]], set[str]]

_NAMED = ("name", "namespace")
_STRUCTURE = {"record": _NAMED, "enum": _NAMED, "fixed": (*_NAMED, "size")}
# The symbols of such a field are categories, which tell nothing of any one person.
_CATEGORIES = ("GENDER", "ETHNICITY", "RELIGION", "HEALTH", "AGE", "SALARY")


def rename_personal_fields(schema: Any, is_personal: Callable[[str], bool]) -> int:
    """Give each field that is named for a person the name `column<N>`, in place. Return their number."""
    renamed = 0
    for avro in all_types(parse_avro(schema)):
        if any(map(is_personal, filter(None, avro.name.split(".")))):
            raise InputError("a type or namespace is named for a personal value, which cannot be masked")
        if avro.kind == "record" and any(map(is_personal, avro.fields)):
            names = unique_names(["" if is_personal(name) else name for name in avro.fields])
            for definition, name in zip(avro.definition["fields"], names, strict=True):
                renamed += definition["name"] != name
                definition["name"] = name
    return renamed


class CopySchema:
    """Builds a schema that encodes records exactly as the original does, and differs only in its text."""

    def __init__(self, schema: Any, coder: Coder, options: ReadOptions, values_at: ValuesAt) -> None:
        """Build the copy's schema. `coder` must have been made from this very `schema` object."""
        self._coder, self._options = coder, options
        self._paths = _paths_by_type(coder)
        names = (name for avro in self._paths for name in (avro.name, *avro.fields))
        self.screen = options.screen.knowing(names)
        # For each enum, the symbols that the copy does not show, with what stands in their place.
        self.hidden = {
            avro: stand_ins
            for avro in self._paths
            if avro.kind == "enum" and (stand_ins := self._stand_ins(avro, values_at))
        }
        self._defaults = Defaults(coder, options, self.screen, self.hidden)
        self.document = self._type(schema, coder.root)

    def _type(self, given: Any, avro: AvroType) -> Any:
        if isinstance(given, str):
            return given
        if isinstance(given, list):
            return list(map(self._type, given, avro.inner))
        if isinstance(given["type"], dict | list):
            return self._with_text(given, {"type": self._type(given["type"], avro)})
        needed = {"type": given["type"]}
        if given is avro.definition:  # or else it only refers to a named type
            needed |= {key: given[key] for key in _STRUCTURE.get(avro.kind, ()) if key in given}
            needed |= self._parts(avro)
        return self._with_text(given, needed)

    def _parts(self, avro: AvroType) -> dict[str, Any]:
        given = avro.definition
        if avro.logical:
            keys = ("logicalType", "precision", "scale") if avro.logical == "decimal" else ("logicalType",)
            return {key: given[key] for key in keys if key in given}
        match avro.kind:
            case "record":
                return {"fields": [self._field(each, avro) for each in given["fields"]]}
            case "array" | "map":
                key = "items" if avro.kind == "array" else "values"
                return {key: self._type(given[key], avro.inner[0])}
            case "enum":
                symbols = [self.hidden.get(avro, {}).get(symbol, symbol) for symbol in given["symbols"]]
                has_default = "default" in given and symbols
                default = {"default": self._defaults.symbol(given["default"], avro)} if has_default else {}
                return {"symbols": symbols, **default}
        return {}

    def _field(self, given: dict[str, Any], record: AvroType) -> dict[str, Any]:
        name = given["name"]
        needed = {"name": name, "type": self._type(given["type"], record.fields[name])}
        if "default" in given:
            paths = {self._coder.child(path, name) for path in self._paths[record]}
            needed["default"] = self._defaults.of(given["default"], record.fields[name], paths)
        if given.get("order") in ("ascending", "descending", "ignore"):
            needed["order"] = given["order"]
        return self._with_text(given, needed)

    def _with_text(self, given: dict[str, Any], needed: dict[str, Any]) -> dict[str, Any]:
        """Add the documentation, aliases and custom attributes that pass, in the original's order."""
        rest = {key: value for key, value in given.items() if key not in (*needed, "doc", "aliases")}
        kept = screened_annotations(self.screen, rest) | needed
        doc, aliases = given.get("doc"), given.get("aliases")
        if "doc" in given and (doc in (None, "") or (doc := self.screen.description(str(doc)))):
            kept["doc"] = doc
        if isinstance(aliases, list):
            kept["aliases"] = [each for each in aliases if isinstance(each, str) and self.screen.passes(each)]
        return {key: kept[key] for key in given if key in kept} | kept

    def _stand_ins(self, enum: AvroType, values_at: ValuesAt) -> dict[str, str]:
        """Hide the symbols that could be people, except those that a kept field shows anyway."""
        symbols, options = enum.definition["symbols"], self._options
        paths = {path or (VALUE,) for path in self._paths[enum]}
        kept = set(filter(options.is_kept, paths))
        doubtful = set(filter(options.is_personal, symbols))
        if any(not self._holds_categories(path) for path in paths - kept):
            doubtful |= _unless_categories(symbols, self.screen)
        if doubtful and kept:
            doubtful -= values_at(kept)
        # A number that no symbol ends in keeps the stand-ins distinct from the rest.
        first = 1 + max((int(end[0]) for each in symbols if (end := re.search(r"\d{1,9}$", each))), default=0)
        first = first if any(each.startswith(placeholder(FieldType.ENUM)) for each in symbols) else 1
        in_order = enumerate((symbol for symbol in symbols if symbol in doubtful), first)
        return {symbol: f"{placeholder(FieldType.ENUM)}_{number}" for number, symbol in in_order}

    def _holds_categories(self, path: FieldPath) -> bool:
        node = self._options.cataloged.get(path)
        return bool(node and node.classification in _CATEGORIES)


def _unless_categories(symbols: list[str], screen: Screen) -> set[str]:
    return (
        set() if screen.passes_as_symbols(symbols) else {each for each in symbols if not screen.passes(each)}
    )


def _paths_by_type(coder: Coder) -> Mapping[AvroType, set[FieldPath]]:
    """Return the paths at which each type is used. A named type may serve both kept and masked fields."""
    found: dict[AvroType, set[FieldPath]] = defaultdict(set)
    pending: list[tuple[AvroType, FieldPath]] = [(coder.root, ())]
    while pending:
        avro, path = pending.pop()
        if path not in found[avro]:
            found[avro].add(path)
            pending += [(member, coder.child(path, name)) for name, member in avro.fields.items()]
            pending += [
                (each, coder.child(path, VALUE) if avro.kind == "map" else path) for each in avro.inner
            ]
    return found
