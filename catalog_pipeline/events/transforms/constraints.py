"""The constraints that masks must meet in events: those of their type, and of their schemas."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.formats.arrow.tree import type_constraints
from catalog_pipeline.masks.schema_rules import with_schema
from catalog_pipeline.masks.settings import ONE_TO_ONE
from catalog_pipeline.model.arrow_types import arrow_type
from catalog_pipeline.model.constraints import NONE, UNIQUE, Constraints
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import parse

_Fields = dict[FieldPath, Field]


class EventConstraints:
    """The input's schema speaks of a field by its original path, and a later schema by its present one."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings

    def applied(self, field: Field, before: EventType, after: EventType) -> Field:
        """Return the field with its constraints, given its type before and after the mask."""
        stated, field = NONE, replace(field, properties=dict(field.properties))
        for node in self._declarations(field.path, before):
            stated &= Constraints.of(node)
            if node.get(UNIQUE) and not stated.enum and after.kind is not Kind.ENUM:
                field.set(ONE_TO_ONE, Property(True, SCHEMA))
        if before.kind is Kind.ENUM:
            stated = replace(stated, enum=stated.enum if after.kind is Kind.ENUM else None)
        whole = stated.put_on(Field(field.path))
        shown = Constraints.of(screened(whole, SCREEN))
        return with_schema((shown & _of_type(after)).put_on(field), whole)

    def _declarations(self, path: FieldPath, type: EventType) -> Iterator[Field]:
        places = [(fields, path) for fields in self._later]
        places += [(self._input, type.origin.path)] if type.origin and type.is_intact else []
        for fields, at in places:
            if node := fields.get(at) or (fields.get(at[:-1]) if at[-1:] == (TEXT,) else None):
                yield node

    @cached_property
    def _input(self) -> _Fields:
        return _fields(self._surroundings.declared)

    @cached_property
    def _later(self) -> list[_Fields]:
        return list(map(_fields, self._surroundings.goals))


def _fields(schema: Schema | None) -> _Fields:
    return {node.path: node for node in parse(schema).fields} if schema else {}


def _of_type(type: EventType) -> Constraints:
    if type.kind in (Kind.ENUM, Kind.BOOLEAN):
        return Constraints(enum=type.symbols or ("false", "true"))
    return (
        NONE if type.kind is Kind.DECIMAL and type.precision is None else type_constraints(arrow_type(type))
    )
