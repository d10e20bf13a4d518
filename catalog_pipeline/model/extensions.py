"""Finds the user's own flows, plugins and masks by name."""

import pkgutil
import sys
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from catalog_pipeline.model.errors import ConfigError


def load_object(name: str, group: str) -> Any:
    """Load the entry point `name` in `group`, or else the object at that dotted path."""
    installed = _installed(group, tuple(sys.path))
    try:
        return installed[name].load() if name in installed.names else pkgutil.resolve_name(name)
    except Exception as error:
        choices = ", ".join(sorted(installed.names)) or "none"
        raise ConfigError(
            f"cannot load '{name}': {type(error).__name__}: {error}. "
            f"Give a dotted path, or an entry point of {group} (installed: {choices})"
        ) from error


@cache
def _installed(group: str, _search_path: tuple[str, ...]) -> EntryPoints:
    """Return a group's entry points. They are cached, since a custom mask is looked up for each chunk."""
    return entry_points(group=group)
