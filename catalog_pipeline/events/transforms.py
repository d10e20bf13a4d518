"""A list of transforms, each checked against the type that the one before it gives."""

import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from catalog_pipeline.events.fields import as_record
from catalog_pipeline.events.steps import Step, Surroundings, each_value, placed
from catalog_pipeline.events.translating import translation
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import EventType, Kind

# Each is a function of its module: (options, type, surroundings) -> a step, or several.
TRANSFORMS = {
    "rename": "reshaping",
    "flatten": "reshaping",
    "extract": "reshaping",
    "drop": "reshaping",
    "convert": "casting",
    "enrich": "enriching",
    "mask": "masking",
    "translate": "casting",
}


def transform_steps(specs: Sequence[Any], type: EventType, surroundings: Surroundings) -> list[Step]:
    steps: list[Step] = []
    for number, spec in enumerate(specs, 1):
        with placed(f"transform {number}"):
            name, options = split_spec(spec)
        if type.has_open_records and name not in ("extract", "translate"):
            # A member that no schema lists could pass a mask, or be overwritten.
            steps.append(translation(type, type.closed()))
            type = steps[-1].type
        if type.kind != Kind.RECORD and name != "translate":
            steps.append(each_value(as_record(type), lambda value: {VALUE: value}))
        with placed(f"transform {number} ({name})"):
            build = pkgutil.resolve_name(f"{__package__}.{TRANSFORMS[name]}:{name}")
            made = build(options, steps[-1].type if steps else type, surroundings)
            steps += [made] if isinstance(made, Step) else made
        type = steps[-1].type
    return steps


def split_spec(spec: Any) -> tuple[str, Any]:
    given = {spec: None} if isinstance(spec, str) else spec
    if not isinstance(given, Mapping) or len(given) != 1:
        raise ConfigError(f"a transform has one key, its name: one of {', '.join(TRANSFORMS)}")
    ((name, options),) = given.items()
    return check_choice("transform", name, TRANSFORMS), options
