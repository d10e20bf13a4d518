"""XML Schema -> field tree."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import unquote, urlsplit
from urllib.request import OpenerDirector, url2pathname

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import SCHEMA, Field, FieldType, Property
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.paths import DOCUMENT, TEXT, FieldPath, show_path
from catalog_pipeline.schemas.xml_records import Outline, find_records

_XSD = "{http://www.w3.org/2001/XMLSchema}"
_TYPES = {  # integer is derived from decimal, so it comes first
    "integer": FieldType.INTEGER,
    "decimal": FieldType.DECIMAL,
    "float": FieldType.FLOAT,
    "double": FieldType.FLOAT,
    "boolean": FieldType.BOOLEAN,
    "date": FieldType.DATE,
    "time": FieldType.TIME,
    "dateTime": FieldType.TIMESTAMP,
    "base64Binary": FieldType.BYTES,
    "hexBinary": FieldType.BYTES,
}
# The schema's made-up address. It lies deep, so that an include may start with `../`.
_FOLDER = "https://schema.invalid/" + "_/" * 16


@dataclass(frozen=True)
class XsdTree:
    fields: list[Field]
    settings: dict[str, Any]  # for the XML reader, so that data files get these paths


def xsd_fields(text: bytes, resolve: Callable[[str], bytes] | None = None) -> XsdTree:
    """The tree of the schema's root element: the largest global element that no other one holds.

    `resolve` gives the file at a path relative to this schema's folder.
    """
    schema = _load(text, resolve)
    walk = _Walk(schema)
    elements = [element for element in schema.maps.elements.values() if not element.abstract]
    own = [element for element in elements if element.target_namespace == schema.target_namespace]
    if not own:
        raise InputError("the schema declares no global element")
    held = {
        child.name for element in own for child in walk.descendants(element) if child.name != element.name
    }
    roots = [
        (element, walk.outline(element)) for element in [e for e in own if e.name not in held] or own[:1]
    ]
    root, outline = max(roots, key=lambda pair: pair[1].size)
    records = find_records(root.local_name, outline)
    fields = walk.tree(root, records)
    prefixed = {"prefixed": walk.prefixed} if walk.prefixed else {}
    return XsdTree(fields, {"records": show_path(records), **prefixed})


class _Siblings(OpenerDirector):
    """Stands in for the network and the disk: it opens siblings, and the schemas that xmlschema ships."""

    def __init__(self, resolve: Callable[[str], bytes] | None, shipped: Path) -> None:
        super().__init__()
        self._resolve = resolve
        self._shipped = shipped

    def open(self, fullurl: Any, data: Any = None, timeout: float | None = None) -> io.BytesIO:
        url = urlsplit(fullurl)
        if url.scheme == "file" and (file := Path(url2pathname(url.path)).resolve()).is_relative_to(
            self._shipped
        ):
            return io.BytesIO(file.read_bytes())
        if self._resolve and fullurl.startswith(_FOLDER.partition("_/")[0] + "_/"):
            name = re.sub("^/(_/)+", "", url.path)
            levels_up = (len(urlsplit(_FOLDER).path) - len(url.path) + len(name)) // 2
            try:
                return io.BytesIO(self._resolve("../" * levels_up + unquote(name)))
            except (OSError, LookupError, InputError):
                pass
        raise URLError("not a file beside the schema")


def _load(text: bytes, resolve: Callable[[str], bytes] | None) -> Any:
    import xmlschema

    opener = _Siblings(resolve, Path(xmlschema.__file__).resolve().parent)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            # 1.1 reads 1.0 too. An import that cannot be read matters only if the schema uses it.
            schema = xmlschema.XMLSchema11(io.BytesIO(text), base_url=_FOLDER, opener=opener, defuse="always")
            cause = None
        except xmlschema.XMLSchemaParseError as error:
            cause = "not a valid XML schema: " + error.message.splitlines()[0]
        except (xmlschema.XMLSchemaException, SyntaxError, ValueError, LookupError, OSError, RecursionError):
            cause = "not a valid XML schema: it is not well-formed XML, or it declares entities"
    missing = {warning.category for warning in caught}
    if xmlschema.XMLSchemaIncludeWarning in missing or (
        cause and xmlschema.XMLSchemaImportWarning in missing
    ):
        raise InputError("the schema includes or imports a file that is not beside it; nothing is downloaded")
    if cause:
        raise InputError(cause)
    return schema


@dataclass(frozen=True)
class _Child:
    element: Any
    repeated: bool = False
    optional: bool = False


class _Walk:
    def __init__(self, schema: Any) -> None:
        self.prefixed: dict[str, str] = {}
        self._schema = schema
        self._children: dict[Any, dict[str, _Child]] = {}
        self._derived: dict[Any, list[Any]] = {}
        self._visits = 0
        for kind in schema.maps.types.values():
            base = kind.base_type if kind.is_complex() and not kind.name.startswith(_XSD) else None
            while base is not None and base.is_complex() and base.name != _XSD + "anyType":
                self._derived.setdefault(base, []).append(kind)
                base = base.base_type

    def descendants(self, element: Any) -> Iterator[Any]:
        seen, pending = {element.type}, [element]
        while pending:
            for child in self._children_of(pending.pop()).values():
                yield child.element
                if child.element.type not in seen:
                    seen.add(child.element.type)
                    pending.append(child.element)

    def outline(self, element: Any, above: tuple[Any, ...] = (), most: int = 1) -> Outline:
        self._count(len(above), restart=not above)
        attributes, children = self._attributes_of(element), self._children_of(element)
        self._note_clashes({"@" + name: found for name, found in attributes.items()})
        self._note_clashes({name: child.element for name, child in children.items()})
        outline = Outline(most, _has_text(element.type), set(attributes))
        if element.type not in above:
            for child in children.values():
                inner = self.outline(child.element, (*above, element.type), 1 + child.repeated)
                outline.children[child.element.local_name] = inner
        return outline

    def tree(self, root: Any, records: FieldPath) -> list[Field]:
        record = root
        for name in records[1:]:
            record = next(
                c.element for c in self._children_of(record).values() if c.element.local_name == name
            )
        self._count(0, restart=True)
        fields = list(self._content(record, (), {}, repeated=False))
        outside = list(self._content(root, (DOCUMENT,), {}, False, records[1:])) if records[1:] else []
        return fields + ([Field((DOCUMENT,), FieldType.RECORD), *outside] if outside else [])

    def _content(
        self,
        element: Any,
        path: FieldPath,
        above: dict[Any, FieldPath],
        repeated: bool,
        to_records: FieldPath = (),
    ) -> Iterator[Field]:
        """The fields below an element, leaving out the records at the end of `to_records`."""
        self._count(len(path))
        above = {**above, element.type: path}
        if path in ((), (DOCUMENT,)) and _has_text(element.type):
            yield _field(element, (*path, TEXT), repeated, True)
        for name, attribute in self._attributes_of(element).items():
            shown = self.prefixed.get("@" + name, "@" + attribute.local_name)
            yield _field(attribute, (*path, shown), repeated, attribute.use != "required")
        for name, child in self._children_of(element).items():
            on_the_way = to_records[:1] == (child.element.local_name,)
            if on_the_way and len(to_records) == 1:
                continue
            inner = (*path, self.prefixed.get(name, child.element.local_name))
            own = _field(
                child.element, inner, repeated or child.repeated, child.optional or child.element.nillable
            )
            if child.element.type in above:
                own.type = FieldType.RECORD
                own.set("recursive", Property(show_path(above[child.element.type]), SCHEMA))
                yield own
                continue
            rest = to_records[1:] if on_the_way else ()
            below = list(self._content(child.element, inner, above, own.repeated, rest))
            if below or not on_the_way:
                yield from (own, *below)

    def _kinds(self, element: Any) -> list[Any]:
        """An element's complex type, and those that `xsi:type` may put in its place."""
        return [element.type, *self._derived.get(element.type, [])] if element.type.is_complex() else []

    def _attributes_of(self, element: Any) -> dict[str, Any]:
        attributes = (item for kind in self._kinds(element) for item in kind.attributes.items())
        return {name: attribute for name, attribute in attributes if name and attribute.use != "prohibited"}

    def _children_of(self, element: Any) -> dict[str, _Child]:
        if element.type not in self._children:
            children = self._children[element.type] = {}
            for kind in self._kinds(element):
                found = list(_particles(kind.content, False, kind is not element.type))
                counts = Counter(child.element.name for child in found)
                for child in found:
                    repeated = child.repeated or counts[child.element.name] > 1
                    children.setdefault(child.element.name, _Child(child.element, repeated, child.optional))
        return self._children[element.type]

    def _note_clashes(self, named: dict[str, Any]) -> None:
        counts = Counter(item.local_name for item in named.values())
        for key, item in named.items():
            if counts[item.local_name] > 1 and "{" in key:
                uri = item.name[1:].partition("}")[0]
                known = {**item.namespaces, **self._schema.namespaces}
                if prefix := next((prefix for prefix in known if prefix and known[prefix] == uri), None):
                    self.prefixed[key] = f"{key.partition('{')[0]}{prefix}:{item.local_name}"

    def _count(self, depth: int, *, restart: bool = False) -> None:
        self._visits = 0 if restart else self._visits + 1
        if depth > MAX_DEPTH or self._visits > MAX_FIELDS:
            raise InputError(f"the schema has more than {MAX_FIELDS:,} elements or {MAX_DEPTH} levels")


def _particles(particle: Any, repeated: bool, optional: bool) -> Iterator[_Child]:
    """The elements of a content model. Wildcards and simple content have none."""
    from xmlschema.validators import XsdElement, XsdGroup

    if not isinstance(particle, XsdElement | XsdGroup) or particle.max_occurs == 0:
        return
    repeated |= particle.max_occurs != 1
    optional |= particle.min_occurs == 0
    if isinstance(particle, XsdGroup):
        for member in particle:
            yield from _particles(
                member, repeated, optional or (particle.model == "choice" and len(particle) > 1)
            )
    else:
        choices = [element for element in (particle, *particle.iter_substitutes()) if not element.abstract]
        yield from (_Child(element, repeated, optional or len(choices) > 1) for element in choices)


def _has_text(kind: Any) -> bool:
    return bool(kind.is_simple() or kind.has_simple_content() or kind.mixed)


def _field(declaration: Any, path: FieldPath, repeated: bool, nullable: bool) -> Field:
    kind = declaration.type
    found = Field(path, FieldType.STRING if _has_text(kind) else FieldType.RECORD, repeated, nullable)
    simple = kind if kind.is_simple() else kind.content if kind.has_simple_content() else None
    if simple is not None:
        bases = _base_names(simple)
        found.type = next((ours for name, ours in _TYPES.items() if _XSD + name in bases), FieldType.STRING)
        if found.type is FieldType.STRING and (symbols := getattr(simple, "enumeration", None)):
            found.type = FieldType.ENUM
            found.set("symbols", Property([str(symbol) for symbol in symbols], SCHEMA))
    if description := _documentation(declaration) or _documentation(declaration.ref) or _documentation(kind):
        found.set("description", Property(description, SCHEMA))
    if foreign := {name.rpartition("}")[2]: text for name, text in declaration.elem.items() if "}" in name}:
        found.set("annotations", Property(foreign, SCHEMA))
    return found


def _base_names(simple: Any) -> set[str]:
    names = set()
    while simple is not None and not (simple.is_simple() and simple.is_list()):
        names.add(simple.name)
        simple = simple.base_type
    return names


def _documentation(component: Any) -> str:
    if component is None or (component.name or "").startswith(_XSD) or component.annotation is None:
        return ""
    return " ".join(" ".join("".join(part.itertext()) for part in component.annotation.documentation).split())
