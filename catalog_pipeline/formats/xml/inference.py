"""Finds the structure of an XML file's records. `schemas.inference` gives their texts a type."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import pyarrow as pa

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.xml.decoder import is_null
from catalog_pipeline.formats.xml.envelope import events_path
from catalog_pipeline.formats.xml.paths import Paths
from catalog_pipeline.formats.xml.pieces import Element
from catalog_pipeline.formats.xml.probe import probe_xml
from catalog_pipeline.formats.xml.records import own_text, probed_path, read_records
from catalog_pipeline.model.paths import TEXT, FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.envelopes import IS_FOUND
from catalog_pipeline.schemas.inference.columns import column_fit
from catalog_pipeline.schemas.inference.fit import Fit
from catalog_pipeline.schemas.xsd.names import unescape
from catalog_pipeline.schemas.xsd.nodes import NO_DATA


def xml_layout(opener: Opener, options: ReadOptions) -> ReadOptions:
    """Return the options with the record element, and the names that need their prefix."""
    if IS_FOUND in options.settings:
        return options
    settings = {**probe_xml([opener], options, for_events=True), **options.settings}
    if not options.settings.get("records"):
        settings |= {"records": show_path(events_path(opener, probed_path(opener, settings))), IS_FOUND: True}
    return replace(options, settings=settings)


def infer_xml(opener: Opener, options: ReadOptions) -> EventType:
    options = xml_layout(opener, options)
    paths, root = Paths(options), _Seen()
    for records in read_records(opener, probed_path(opener, options.settings), lambda path: None):
        root.add(records, (), paths)
    return replace(root.record(), nullable=root.nulls > 0)


@dataclass
class _Seen:
    """Counts and types of the elements or attributes seen at one path."""

    count: int = 0  # without the nulls
    nulls: int = 0
    parents: int = 0  # that hold any of them
    blanks: int = 0  # whose text is white space at most
    fit: Fit = field(default_factory=Fit)
    members: dict[str, "_Seen"] = field(default_factory=dict)

    def add(self, elements: list[Element], path: FieldPath, paths: Paths) -> None:
        texts: list[str] = []
        owners: dict[str, list[Element]] = defaultdict(list)  # by attribute
        children: dict[object, list[Element]] = defaultdict(list)  # by tag
        for element in elements:
            if not (element.keys() or len(element)):
                texts.append(element.text or "")
            elif is_null(element):
                self.nulls += 1
            else:
                texts.append(own_text(element))
                for name in element.attrib:
                    owners[str(name)].append(element)
                for child in element:
                    children[child.tag].append(child)
        self._add_texts(texts)
        for name, found in owners.items():
            if name not in NO_DATA:
                member = self._member(paths.below(path, f"@{name}", found[0]))
                member.parents += len(found)
                member._add_texts([each.get(name, "") for each in found])
        for tag, found in children.items():
            member = self._member(inner := paths.below(path, str(tag), found[0]))
            member.parents += len(set(map(Element.getparent, found)))
            member.add(found, inner, paths)

    def _member(self, path: FieldPath) -> "_Seen":
        return self.members.setdefault(unescape(path[-1]), _Seen())

    def _add_texts(self, texts: list[str]) -> None:
        self.count += len(texts)
        self.blanks += sum(not text.strip() for text in texts)
        if not self.fit.is_mixed:
            self.fit &= column_fit(pa.array([text.strip(" \t\r\n") for text in texts], pa.string()), {})

    def record(self) -> EventType:
        members = {name: each._type(self.count) for name, each in self.members.items()}
        if self.blanks < self.count:
            is_simple = not self.blanks and all(name[:1] == "@" for name in members)
            members[TEXT] = self._scalar() if is_simple else EventType(Kind.STRING, nullable=True)
        return EventType(Kind.RECORD, members=members)

    def _type(self, possible_parents: int) -> EventType:
        one = self.record() if self.members else self._scalar()
        if self.count + self.nulls > self.parents:
            return EventType(Kind.ARRAY, item=replace(one, nullable=one.nullable or self.nulls > 0))
        return replace(one, nullable=one.nullable or self.nulls > 0 or self.parents < possible_parents)

    def _scalar(self) -> EventType:
        """Return the type of the texts. An empty one is null where it can be nothing else."""
        found = self.fit.text_type()
        return replace(found, nullable=self.blanks > 0 and found.kind is not Kind.STRING)
