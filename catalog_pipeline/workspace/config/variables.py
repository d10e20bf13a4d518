"""`${NAME}` in `catalog.yaml`."""

import os
import re

from catalog_pipeline.model.errors import ConfigError


def expand_variables(text: str, place: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ConfigError(f"{place}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
