"""The given names and surnames from which masks draw, by locale and script."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from zlib import crc32

from catalog_pipeline.masks import locales, scripts
from catalog_pipeline.masks.scripts import KANA, LATIN

MALE, FEMALE = 1, 2
_AMERICAN = "en_US"
_LONGEST_AMERICAN = 8  # so that two of them and a code fit in an email address
_PLENTY = 50


def given_names(locale: str, script: str) -> list[str]:
    """Return names that are clearly a man's or a woman's, about as many of each at every length."""
    men, women = _men_and_women(locale, script)
    names: list[str] = []
    for length in {len(name) for name in men | women}:
        some, others = (_of_length(each, length) for each in (men, women))
        most = min(len(some), len(others)) * 9 // 8 + 2 * bool(men and women)
        names += some[:most] + others[:most]
    return names


def middle_names(_locale: str, script: str) -> list[str]:
    """Return names that go with a first name of any gender."""
    return _more(_AMERICAN, script, "either")


def surnames(locale: str, script: str) -> set[str]:
    """Return the surnames. If the language bends them by gender, prefer those that it does not bend."""
    names = _usable(locales.last_names(locale, script), locale, script, "surnames")
    if locale == _AMERICAN:
        return names
    men, women, either = (
        set(locales.listed("person", locale, kind))
        for kind in ("last_names_male", "last_names_female", "unisex_last_names")
    )
    unbent = either or names - (men ^ women)
    return unbent if len(unbent) >= _PLENTY else names


def spare_given_names(_locale: str, script: str) -> list[str]:
    """Return the names that serve where a locale has few that are short enough."""
    return given_names(_AMERICAN, LATIN) if script == LATIN else []


def spare_surnames(_locale: str, script: str) -> set[str]:
    return surnames(_AMERICAN, LATIN) if script == LATIN else set()


def genders(locale: str, script: str) -> dict[str, int]:
    """Return the gender of each name that a mask may give in a script, spelled as the mask spells it."""
    found: dict[str, int] = {}
    for each in (*scripts.locales_of(script, locale), *[_AMERICAN] * (script == LATIN)):
        for gender, names in zip((MALE, FEMALE), _men_and_women(each, script), strict=True):
            for name in sorted(names):
                if spelled := scripts.respell(name, scripts.Writing(script, each)):
                    found.setdefault(spelled, gender)
    return found


@cache
def _men_and_women(locale: str, script: str) -> tuple[set[str], set[str]]:
    men = _usable(locales.male_names(locale, script), locale, script, "male")
    women = _usable(locales.female_names(locale, script), locale, script, "female")
    return men - women, women - men


def _usable(listed: list[str], locale: str, script: str, kind: str) -> set[str]:
    """Return Faker's names of one word, together with ours of this kind."""
    names = {name for name in listed if name.isalpha() or set(name).isdisjoint(" -.'’")}
    if locale == _AMERICAN:
        names = {name for name in names if len(name) <= _LONGEST_AMERICAN}
    return names.union(_more(locale, script, kind))


def _of_length(names: Iterable[str], length: int) -> list[str]:
    """Return the names of a length, in an order that is fixed but favours no letter."""
    return sorted(
        (name for name in names if len(name) == length), key=lambda name: (crc32(name.encode()), name)
    )


def _more(locale: str, script: str, kind: str) -> list[str]:
    return _tables().get("kana" if script in KANA else locale, {}).get(kind, "").split()


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("more_names.toml").read_text("utf-8"))
