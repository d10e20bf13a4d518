"""The cities and streets of each locale."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from catalog_pipeline.masks.locales import drawn, last_names, locales_with
from catalog_pipeline.masks.scripts import KANA, LATIN, locales_of


def cities(locale: str, script: str) -> list[str]:
    if _is_american(locale, script):
        return [*_american("towns"), *_compounds("city_formats", _american("roots"))]
    return _drawn(locale, script, "cities", "city")


def villages(locale: str, script: str) -> list[str]:
    """Return surnames, which pass for the names of small places."""
    return [] if _is_american(locale, script) else last_names(locale, script)


def streets(locale: str, script: str) -> list[str]:
    """Return addresses that have a number, and a zero for each of its digits."""
    if _is_american(locale, script):
        return _compounds("street_formats", [*_american("roots"), *_american("towns")])
    addresses = _drawn(locale, script, "streets", "street_address")
    addresses = [address.replace(",", " ") for address in addresses]  # a comma would need quotes in CSV
    numbered = [re.sub(r"\d", "0", address) for address in addresses if re.search(r"\d", address)]
    return [*numbered, *(re.sub("0+", "0", address) for address in numbered)]


def short_streets(locale: str, script: str) -> list[str]:
    if _is_american(locale, script):
        return [f"0 {word}" for word in (*_american("roots"), *_american("towns"))]
    return [f"{name} 0" for name in last_names(locale, script)]


def shortest_streets(locale: str, script: str) -> list[str]:
    return [] if _is_american(locale, script) else [f"{name[:3]} 0" for name in last_names(locale, script)]


def _is_american(locale: str, script: str) -> bool:
    return script == LATIN and (locale == "en_US" or locale not in locales_with("address"))


def _american(kind: str) -> list[str]:
    return str(_lists()["american"][kind]).split()


def _compounds(formats: str, words: list[str]) -> list[str]:
    return [each.format(word) for each in _lists()["american"][formats] for word in words]


def _drawn(locale: str, script: str, table: str, method: str) -> list[str]:
    """Draw from the locale, or from another of its script if it has no addresses."""
    for each in (locale, *locales_of(script, "")):
        if each in locales_with("address"):
            return drawn(each, *_lists()[table].get("kana" if script in KANA else each, [method]))
    return []


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
