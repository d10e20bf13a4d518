"""A file that lists transforms."""

import json
from pathlib import Path
from typing import Any

import yaml

from catalog_pipeline.model.errors import ConfigError, safe_message
from catalog_pipeline.workspace.config.file import StrictLoader


def read_transforms(path: Path) -> list[Any]:
    """Read a YAML or JSON list of transforms. JSON has its own parser, as YAML misreads tabs and 1e3."""
    try:
        content = path.read_bytes()
        found = json.loads(content) if path.suffix.lower() == ".json" else yaml.load(content, StrictLoader)
    except OSError as error:
        raise ConfigError(f"{path}: {safe_message(error)}") from None
    except (yaml.MarkedYAMLError, json.JSONDecodeError) as error:
        raise ConfigError(f"{path.name}: {_describe(error)}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"{path.name}: not YAML or JSON in UTF-8") from None
    if not isinstance(found, list):
        raise ConfigError(f"{path.name}: give a list of transforms, such as `- rename: {{old: new}}`")
    return found


def _describe(error: yaml.MarkedYAMLError | json.JSONDecodeError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}: {error.msg}"
    return f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
