"""Expands the environment variables that `catalog.yaml` writes as `${NAME}`."""

import os
import re
from collections.abc import Callable
from typing import Any

from catalog_pipeline.model.errors import ConfigError


def expand_variables(text: str, place: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ConfigError(f"{place}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)


def expand_all(data: Any, place: str = "", but: Callable[[str], object] = lambda _: False) -> Any:
    """Expand the variables in every text of YAML data, except at the places for which `but` is true."""
    if isinstance(data, dict):
        return {key: expand_all(value, f"{place}.{key}".lstrip("."), but) for key, value in data.items()}
    if isinstance(data, list):
        return [expand_all(item, place, but) for item in data]
    return expand_variables(data, place) if isinstance(data, str) and not but(place) else data
