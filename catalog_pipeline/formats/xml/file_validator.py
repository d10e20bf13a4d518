"""Finds where an XML file breaks an XML schema. No message is kept, since they quote values."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from lxml import etree

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.breaches import Breach, Breaches, first_new, first_unlike
from catalog_pipeline.formats.xml.parsers import Element, NoTree
from catalog_pipeline.formats.xml.pieces import Pieces
from catalog_pipeline.formats.xml.probe import record_path
from catalog_pipeline.formats.xml.validator import Validator
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.schemas.xsd import record_chain

_BLOCK = 1 << 16
# The schema's made-up folder. It lies deep, so that an include may start with `../`.
_FOLDER = "/" + "_/" * 16
_PLACE = re.compile(
    r"Element '(?:\{[^}]*\})?([^']+)'(?:, attribute '(?:\{[^}]*\})?([^']+)')?: (?:\[facet '(\w+)')?"
)
_KEYWORDS = {"IDC": "unique, key or keyref", "DATATYPE": "type", "AU": "fixed value", "ELT_5": "fixed value"}


class XmlValidator:
    """Streams a whole file through libxml2, and compares record by record where that cannot decide."""

    def __init__(self, schema: Schema, options: ReadOptions) -> None:
        self._schema, self._options = schema, options
        self._whole = _compiled(schema)

    def first_new_breach(self, copy: Opener, original: Opener, is_whole: bool) -> Breach | None:
        if self._whole:
            if (breach := self._first_breach(copy)) is None:
                return None
            if self._first_breach(original) is None:
                return breach
        # Only the first breach of a record is known, so any excuses the whole record.
        both = self._by_record(copy), self._by_record(original)
        return first_new(*both, lambda _: None) if is_whole else first_unlike(*both)

    def are_keys_unique(self, copy: Opener) -> bool:
        return self._whole is not None and self._first_breach(copy) is None

    def conditions(self, fields: Mapping[FieldPath, Field]) -> None:
        return None

    def _first_breach(self, opener: Opener) -> Breach | None:
        parser = etree.XMLParser(schema=self._whole, target=NoTree(), huge_tree=True)  # type: ignore[call-overload]
        with opener() as stream:
            try:
                while not _errors(parser) and (block := stream.read(_BLOCK)):
                    parser.feed(block)
                parser.close()
            except etree.XMLSyntaxError:
                return self._described(errors[0]) if (errors := _errors(parser)) else Breach((), "syntax")
        return self._described(errors[0]) if (errors := _errors(parser)) else None

    def _described(self, error: Any) -> Breach:
        """Name the first field that ends as the error's place does, since libxml2 gives no path."""
        element, attribute, facet = found.groups() if (found := _PLACE.match(error.message)) else (None,) * 3
        last = f"@{attribute}" if attribute else element
        paths = [node.path for node in self._options.declared if node.path[-1] == last]
        path = next((each for each in paths if each[-2:] == (element, last)), paths[0] if paths else ())
        kind = next((word for code, word in _KEYWORDS.items() if f"CVC_{code}" in error.type_name), "content")
        return Breach(path, facet or kind)

    def _by_record(self, opener: Opener) -> Breaches:
        for number, record in enumerate(self._records(opener)):
            try:
                self._of_records.check(record)
            except InvalidEventError as error:
                yield number, Breach(error.path, error.reason.partition("the schema's ")[2] or "type")

    def _records(self, opener: Opener) -> Iterator[Element]:
        path: FieldPath = record_path(self._options.settings.get("records") or "")
        with opener() as stream:
            for piece in Pieces(stream, self._options.is_personal, whole=True).read(path):
                yield from piece.elements_at(path)

    @cached_property
    def _of_records(self) -> Validator:
        return Validator(self._schema.text, record_chain(self._schema)[-1], self._options.is_personal)


class _References(etree.Resolver):
    """Gives libxml2 the files that were loaded with the schema, and nothing from the disk or the network."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._texts = {
            posixpath.normpath(_FOLDER + name): each.text for name, each in schema.references.items()
        }

    def resolve(self, system_url: str | None, public_id: str | None, context: object) -> object:  # type: ignore[override]
        text = self._texts.get(unquote(system_url or ""), "<absent/>")
        return self.resolve_string(_undeclared(text), context, base_url=system_url)


def _compiled(schema: Schema) -> etree.XMLSchema | None:
    """Compile a schema for libxml2, or return None if it needs XSD 1.1 or a schema from elsewhere."""
    parser = etree.XMLParser(resolve_entities=False)
    parser.resolvers.add(_References(schema))
    with suppress(etree.LxmlError):
        return etree.XMLSchema(etree.fromstring(_undeclared(schema.text), parser, base_url=_FOLDER + "_"))
    return None


def _undeclared(text: str) -> bytes:
    return re.sub(r"\A\s*<\?xml\s[^<>]*\?>", "", text).encode()


def _errors(parser: Any) -> list[Any]:
    return list(parser.feed_error_log.filter_from_errors())
