"""Checks the names and types of a user's read settings. Each format checks the values that it uses."""

from collections.abc import Mapping
from typing import Any

from catalog_pipeline.formats.format import SETTING_TYPES
from catalog_pipeline.formats.registry import all_formats, choose
from catalog_pipeline.model.errors import ConfigError


def read_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings for a file of events, each in the type that its format declares."""
    return {name: typed(name, value, _type_of(name)) for name, value in given.items()}


def typed(name: str, value: Any, wanted: type) -> Any:
    """Return a setting's value in its type. It may be spelled out, as on a command line."""
    if isinstance(value, str):
        if wanted is bool:
            value = {"true": True, "false": False}.get(value.lower())
        elif wanted is int and value.isdecimal():
            value = int(value)
        elif wanted is list:
            value = value.split(",")
    if type(value) is not wanted or (isinstance(value, int) and value < 0):
        raise ConfigError(f"the `{name}` setting must be {SETTING_TYPES[wanted]}")
    return value


def _type_of(name: str) -> type:
    return choose("setting", name, (pair for each in all_formats() for pair in each.all_settings.items()))
