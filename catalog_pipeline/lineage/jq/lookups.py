"""Evaluates the expressions that are plain paths, such as `.catalog.owner`, without jq."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any

import orjson

from catalog_pipeline.lineage.jq.kjq import translate
from catalog_pipeline.lineage.mapping import Entry

_STEP = r'\s*\.(?:([A-Za-z_]\w*)|\s*"([^"\\]*)"|\s*\[\s*"([^"\\]*)"\s*\])'
_ABSENT = object()
_PLAIN = (str, bool, type(None))


def plain_path(entry: Entry) -> list[str] | None:
    """Return the keys of an expression that is a plain path, or None for any other."""
    translated = translate(entry.expression).strip()
    if not re.fullmatch(f"(?:{_STEP})+", translated, re.ASCII):
        return None
    return ["".join(spellings) for spellings in re.findall(_STEP, translated, re.ASCII)]


def look_up(paths: Mapping[Entry, Sequence[str]], program_input: bytes) -> dict[Entry, Any]:
    """Return what jq would give for each path. Those with failures, fractions or objects are left out."""
    try:
        whole = orjson.loads(program_input)
    except orjson.JSONDecodeError:
        return {}
    nodes, found = [reduce(getitem, place, whole) for place in whole[1]], {}
    for entry, keys in paths.items():
        with suppress(AttributeError, ValueError):
            values = _follow(keys, nodes if entry.is_for_columns else whole[:1])
            nothing = [] if entry.is_required else [None]
            results = [nothing if v is _ABSENT else [v if type(v) in _PLAIN else _exact(v)] for v in values]
            found[entry] = results if entry.is_for_columns else results[0]
    return found


def _follow(keys: Sequence[str], values: list[Any]) -> list[Any]:
    for key in keys:
        values = [_ABSENT if v is None or v is _ABSENT else v.get(key, _ABSENT) for v in values]
    return values


def _exact(value: Any) -> Any:
    if type(value) is list:
        return [item if type(item) in _PLAIN else _exact(item) for item in value]
    if type(value) is not int:
        raise ValueError
    return Decimal(value)
