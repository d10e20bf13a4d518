"""A dataset's `read` settings, which are those that the formats declare."""

from itertools import chain
from typing import Any

from pydantic import NonNegativeInt, create_model, model_validator

from catalog_pipeline.formats.registry import built_in, choose, installed
from catalog_pipeline.formats.settings import typed
from catalog_pipeline.workspace.config.section import Section, checked

_ANNOTATIONS: dict[type, Any] = {int: NonNegativeInt, list: list[str]}
_BUILT_IN: dict[str, Any] = {
    name: (_ANNOTATIONS.get(kind, kind) | None, None)
    for format in built_in()
    for name, kind in format.settings.items()
}


class ReadConfig(create_model("BuiltIn", __base__=Section, **_BUILT_IN), extra="allow"):  # type: ignore[misc, call-arg]
    """A dataset's `read` section. Settings of built-in formats are fields, and all others are extra keys."""

    schema_file: str | None = None
    message: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_the_choices(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return dict(map(checked(cls._typed), data.items()))
        return {} if data is None else data

    @classmethod
    def _typed(cls, setting: tuple[str, Any]) -> tuple[str, Any]:
        name, value = setting
        if name in cls.model_fields:
            return setting
        extras = (pair for format in installed().formats for pair in format.settings.items())
        wanted = choose("key", name, chain(dict.fromkeys(cls.model_fields, object).items(), extras))
        return name, None if value is None else typed(name, value, wanted)
