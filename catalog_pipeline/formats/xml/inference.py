"""Finds the structure of an XML file's records. `schemas.inference` gives their texts a type."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.threads import map_ahead
from catalog_pipeline.formats.xml.elements import Elements, elements_at, outermost
from catalog_pipeline.formats.xml.envelope import events_path
from catalog_pipeline.formats.xml.escapes import are_blank
from catalog_pipeline.formats.xml.paths import Paths
from catalog_pipeline.formats.xml.probe import probe_xml
from catalog_pipeline.formats.xml.records import open_pieces, probed_path
from catalog_pipeline.formats.xml.stretches import Piece, Run
from catalog_pipeline.model.buffers import to_arrow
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
    paths, root, path = Paths(options), _Seen(), probed_path(opener, options.settings)

    def records_of(stretch: Piece | Run) -> Elements | None:
        if isinstance(stretch, Run):
            return outermost(stretch.table())
        return elements_at(stretch.whole_table(), path) if stretch.elements_at(path) else None

    with opener() as stream:
        for records in filter(None, map_ahead(records_of, open_pieces(stream).stretches(path))):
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

    def add(self, elements: Elements, path: FieldPath, paths: Paths) -> None:
        nulls = elements.are_null
        self.nulls += int(nulls.sum())
        self._add_texts(elements.texts.filter(to_arrow(~nulls)) if nulls.any() else elements.texts)
        if len(mixed := elements.table.mixed):
            self.blanks -= int((np.isin(elements.rows, mixed) & are_blank(elements.texts)).sum())
        for name, attributes in elements.attributes.items():
            if name not in NO_DATA:
                member = self._member(paths.below(path, f"@{name}", attributes.prefixes()))
                member.parents += len(attributes.owners)
                member._add_texts(attributes.values())
        for children in elements.children():
            member = self._member(inner := paths.below(path, children.tag, children.prefixes()))
            member.parents += 1 + int(np.count_nonzero(np.diff(children.parents)))
            member.add(children, inner, paths)

    def _member(self, path: FieldPath) -> "_Seen":
        return self.members.setdefault(unescape(path[-1]), _Seen())

    def _add_texts(self, texts: pa.Array) -> None:
        self.count += len(texts)
        self.blanks += int(are_blank(texts).sum())
        if not self.fit.is_mixed:
            self.fit &= column_fit(pc.ascii_trim(texts, " \t\r\n"), {})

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
