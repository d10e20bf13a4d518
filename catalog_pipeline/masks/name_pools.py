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
_SHORT = (2, 3, 4)
_FEWEST_SHORT = 5  # of one length, below which American names fill in
_PLENTY = 50


def given_names(locale: str, script: str) -> list[str]:
    """Return names that are clearly a man's or a woman's, about as many of each within any length."""
    men, women = _men_and_women(locale, script)
    names: list[str] = []
    for length in {len(name) for name in men | women}:
        some, others = (_of_length(each, length) for each in (men, women))
        most = min(len(some), len(others)) * 9 // 8 + 1
        names += some[:most] + others[:most]
    return names


def middle_names(locale: str, script: str) -> list[str]:
    """Return names that go with a first name of any gender."""
    return _more(_AMERICAN, script, "either")


@cache
def surnames(locale: str, script: str) -> set[str]:
    """Return the surnames. If the language bends them by gender, prefer those that it does not bend."""
    names = {*locales.last_names(locale, script), *_more(locale, script, "surnames")}
    if locale != _AMERICAN:
        men, women, either = (
            set(locales.listed("person", locale, kind))
            for kind in ("last_names_male", "last_names_female", "unisex_last_names")
        )
        unbent = either or names - (men ^ women)
        names = unbent if len(unbent) >= _PLENTY else names
    return _completed(names, locale, script, surnames(_AMERICAN, LATIN) if locale != _AMERICAN else ())


def genders(locale: str, script: str) -> dict[str, int]:
    """Return the gender of each name that a mask may give in a script, spelled as the mask spells it."""
    found: dict[str, int] = {}
    for each in scripts.locales_of(script, locale):
        for gender, names in zip((MALE, FEMALE), _men_and_women(each, script), strict=True):
            for name in names:
                if spelled := scripts.respell(name, scripts.Writing(script, each)):
                    found.setdefault(spelled, gender)
    return found


@cache
def _men_and_women(locale: str, script: str) -> tuple[set[str], set[str]]:
    men = {*locales.male_names(locale, script), *_more(locale, script, "male")}
    women = {*locales.female_names(locale, script), *_more(locale, script, "female")}
    american: tuple[Iterable[str], Iterable[str]] = (), ()
    if script == LATIN and locale != _AMERICAN:
        american = _men_and_women(_AMERICAN, LATIN)
        if not men or not women:  # the locale's list does not tell them apart
            return _men_and_women(_AMERICAN, LATIN)
    return (
        _completed(men - women, locale, script, set(american[0]) - women),
        _completed(women - men, locale, script, set(american[1]) - men),
    )


def _completed(names: set[str], locale: str, script: str, spare: Iterable[str]) -> set[str]:
    """Keep the names of one word, and fill up the short ones in Latin letters."""
    names = {name for name in names if name.isalpha() or not set(name) & set(" -.'’")}
    if script != LATIN:
        return names
    if locale == _AMERICAN:
        return {name for name in names if len(name) <= _LONGEST_AMERICAN}
    for length in _SHORT:
        names.update(_of_length(spare, length)[: max(_FEWEST_SHORT - len(_of_length(names, length)), 0)])
    return names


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
