"""Reads `catalog.yaml`."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pydantic
import yaml

from catalog_pipeline.model.errors import ConfigError, safe_message
from catalog_pipeline.workspace.config import Config
from catalog_pipeline.workspace.config.variables import expand_all

# These are looked up when they are used, so that browsing the catalog needs no secret.
_SECRETS = re.compile(
    r"masking\.targets\.[^.]+\.key|registries\.[^.]+\.(password|token|headers\..+)|kafka\.[^.]+\.options\..+"
    r"|execution\.broker|(sources|masking\.targets)\.[^.]+\.pgp\..+"
    r"|((sources|registries|masking\.targets)\.[^.]+|pipelines\.[^.]+\.(input|output))\.storage\..+"
    r"|sources\.[^.]+\.http\.(password|token|(headers|params)\..+|files(\..+)?"
    r"|endpoints\.[^.]+\.(path|params\..+))"
)


def read_config(path: Path) -> Config:
    try:
        data = yaml.load(path.read_bytes(), StrictLoader)
        return Config.model_validate(expand_all(data, but=_SECRETS.fullmatch))
    except OSError as error:
        cause = safe_message(error)
    except yaml.MarkedYAMLError as error:
        cause = f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
    except yaml.YAMLError:
        cause = "not YAML text in UTF-8"
    except pydantic.ValidationError as error:
        cause = "\n  ".join(_describe(detail["loc"], detail["msg"]) for detail in error.errors())
    except ConfigError as error:
        cause = str(error)
    raise ConfigError(f"{path.name}: {cause}")


def _describe(place: tuple[int | str, ...], message: str) -> str:
    return ": ".join(filter(None, [".".join(map(str, place)), message.removeprefix("Value error, ")]))


class StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Read every key as text, even `no` or `2026`, and refuse a repeated key, which would hide one."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)
