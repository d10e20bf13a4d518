"""Keeps the events for which a SQL condition is true."""

import pyarrow as pa

from catalog_pipeline.events.expressions import Expression
from catalog_pipeline.events.raw import TEXT_TYPE, RawText
from catalog_pipeline.events.transforms.steps import Step
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.types import EventType


def filter_step(condition: str, type: EventType, raw: bool = False) -> Step:
    expression = Expression(condition, TEXT_TYPE if raw else type)
    if not (pa.types.is_boolean(expression.arrow_type) or pa.types.is_null(expression.arrow_type)):
        raise ConfigError(f"a condition is true or false, but this one gives {expression.arrow_type}")

    def apply(events: Events, reject: OnReject) -> Events:
        events, keep = expression.evaluate(RawText(events) if raw else events, reject)
        kept = events.where(keep.cast(pa.bool_()))
        return kept.payloads if isinstance(kept, RawText) else kept

    return Step(type, apply)
