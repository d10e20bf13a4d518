"""The transform that masks fields, as `mask` would mask them in a file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from catalog_pipeline.events.fields import all_at, leaves, text_columns, type_at
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.transforms.edits import Change, as_list, chained, path_in, retyped, updater
from catalog_pipeline.events.transforms.steps import Step, each_value, placed
from catalog_pipeline.formats.arrow.text import from_text, to_text
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.arrow_types import arrow_type
from catalog_pipeline.model.arrow_values import to_array, to_values
from catalog_pipeline.model.batches import tabulated
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import Field, FieldType, placeholder
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer

_TEXT = EventType(Kind.STRING)
_spelled = conformer(_TEXT, convert=True)


def mask(options: Any, type: EventType, surroundings: Surroundings) -> Step:
    given = options.items() if isinstance(options, Mapping) else [(name, None) for name in as_list(options)]
    named = []
    for name, spec in given:
        with placed(str(name)):
            named.append((path_in(type, name), MaskRule.parse(spec or "default")))
    if not named:
        raise ConfigError("name the fields to mask")
    rules: dict[FieldPath, MaskRule] = {}
    for path, rule in sorted(named, key=lambda each: len(each[0])):  # the rule nearest to a field wins
        retyped(type, path, lambda same: same)  # refuses a path into a map or a union
        rules |= {leaf: rule for leaf, _ in leaves(type_at(type, path), path)}
    masking = _Masking(
        type, {path: rule for path, rule in rules.items() if rule.method != "keep"}, surroundings
    )
    return Step(masking.type, masking.apply)


class _Masking:
    def __init__(
        self, type: EventType, rules: Mapping[FieldPath, MaskRule], surroundings: Surroundings
    ) -> None:
        self._rules, self._surroundings = rules, surroundings
        self._masker = surroundings.masker()
        self._fields: dict[FieldPath, Field] = {}  # as classified when their first values came
        self._leaves = dict(leaves(type))
        # Neither an enum nor a union has room for a mask, so both become text.
        spelling = []
        for path in rules:
            if self._leaves[path].kind in (Kind.ANY, Kind.ENUM):
                spelling.append(updater(type, path, _as_text))
                type = retyped(type, path, lambda old: replace(_TEXT, nullable=old.nullable))
            else:
                type = retyped(type, path, lambda same: same)  # so that no writer takes it from the input
        self.type = type
        self._spelling = each_value(type, chained(spelling))

    def apply(self, events: Events, reject: OnReject) -> Events:
        # Fields are classified beside their neighbours, so all are needed until that is done.
        is_pending = any(path not in self._fields for path in self._rules)
        names = None if is_pending else list(dict.fromkeys(path[0] for path in self._rules))
        events, table = tabulated(self._spelling.apply(events, reject), reject, names)
        if is_pending:
            classified = self._surroundings.classify(text_columns(self.type, table))
            self._fields = {path: field for path, field in classified.items() if field.seen} | self._fields
        changes = [updater(self.type, path, self._masks(events, path)) for path in self._rules]
        return each_value(self.type, chained(changes)).apply(events, reject)

    def _masks(self, events: Events, path: FieldPath) -> Change:
        """Return a function that masks each value that these events have at the path."""
        type = dict(leaves(self.type))[path]
        originals = list(dict.fromkeys(each for each in all_at(events.values(), path) if each == each))
        if not originals:
            return lambda value: value  # NaN, which stands for no value
        field, rule = self._fields.get(path) or Field(path), self._rules[path]
        if self._leaves[path].kind == Kind.ENUM:
            field = replace(field, type=FieldType.ENUM)
        if rule.method == "default":
            rule = self._surroundings.mask_for(field.classification)
        texts = to_text(to_array(originals, type, path))
        masked = self._masker.mask(texts, field, rule).values
        if masked.null_count:
            raise InputError(f"the mask of {show_path(path)} did not give a value for each value")
        masks = dict(zip(originals, to_values(from_text(masked, arrow_type(type)), type), strict=True))
        return lambda value: masks[value] if value == value else value


def _as_text(value: Any) -> str:
    """Return a scalar as text, but a placeholder for a record, list or bytes, which a mask would miss."""
    return placeholder(FieldType.STRING) if isinstance(value, dict | list | bytes) else _spelled(value)
