"""Finds `catalog.yaml`, with no heavy import."""

import os
import re
from pathlib import Path

from catalog_pipeline.model.errors import ConfigError

CONFIG_NAME = "catalog.yaml"
CONFIG_VARIABLE = "CATALOG_PIPELINE_CONFIG"


def find_config(given: str | Path | None = None) -> Path | None:
    named = given or os.environ.get(CONFIG_VARIABLE)
    if not named:
        return next(
            (path.resolve() for path in (Path(CONFIG_NAME), Path("data", CONFIG_NAME)) if path.is_file()),
            None,
        )
    path = Path(named, CONFIG_NAME) if Path(named).is_dir() else Path(named)
    if not path.is_file():
        if re.match(r"\w{2,}:/", str(path)):  # not shown, as it may hold a login
            raise ConfigError(f"{CONFIG_NAME} must be a file on this machine, not a URL")
        raise ConfigError(f"{path} does not exist")
    return path.resolve()
