"""Reads the rules in rules/. Each file there explains its own keys."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from catalog_pipeline.detect.folded_text import fold


@cache
def rules(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("rules", f"{name}.toml").read_text(encoding="utf-8"))


def entries(text: str) -> list[str]:
    """Return the folded entries of a word list, with spaces for the underscores in its phrases."""
    return [entry.replace("_", " ") for entry in fold(text).split()]


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(entries(rules("dictionaries")[name]))


@dataclass(frozen=True)
class Classification:
    name: str
    fits: str = ".*"
    typical: str | None = None
    unless: Sequence[str] = ("flag", "date")
    not_under: Sequence[str] = ()
    identifier: bool = False
    numeric: bool = False
    tolerates: Sequence[str] = ()
    shared: bool = False
    place: bool = False
    faint: bool = False
    anchor: str | None = None
    role: bool = False
    follows: Sequence[str] = ()
    precedes: Sequence[str] = ()

    @cached_property
    def fitting(self) -> re.Pattern[str]:
        return re.compile(self.fits, re.I | re.S)

    @cached_property
    def typically(self) -> re.Pattern[str]:
        return re.compile(self.typical or self.fits, re.I | re.S)


BUILT_IN = {name: Classification(name, **keys) for name, keys in rules("classifications").items()}
CLASSIFICATIONS = tuple(BUILT_IN)
PERSONAL = frozenset(BUILT_IN)
