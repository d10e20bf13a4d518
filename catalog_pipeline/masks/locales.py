"""Faker's locales and their lists of names, read when a mask first needs them."""

import tomllib
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from catalog_pipeline.masks.scripts import KANA, LATIN
from catalog_pipeline.model.errors import ConfigError

_AMERICAN_NAMES = Path(__file__).with_name("american_names.toml")
_DRAWS = 2000


def check_locale(locale: str) -> str:
    """Return Faker's name for a locale, or raise."""
    name = locale.replace("-", "_")
    known = locales_with("person") | locales_with("address")
    if name not in known:
        raise ConfigError(f"unknown locale '{locale}'; choose from {', '.join(sorted(known))}")
    return name


@cache
def locales_with(provider: str) -> set[str]:
    """Return the locales that have a provider. It looks on disk, since Faker is slow to import."""
    spec = find_spec("faker")
    assert spec
    assert spec.origin
    return {path.name for path in (Path(spec.origin).parent / "providers" / provider).glob("[a-z]*_[A-Z]*")}


def male_names(locale: str, script: str) -> list[str]:
    return _names(locale, script, "first", ("_male",))


def female_names(locale: str, script: str) -> list[str]:
    return _names(locale, script, "first", ("_female",))


def last_names(locale: str, script: str) -> list[str]:
    names = _names(locale, script, "last", ("", "_female", "_male"))
    return names or (drawn(locale, "last_name") if locale else [])


def _names(locale: str, script: str, part: str, genders: tuple[str, ...]) -> list[str]:
    if script == LATIN and (locale == "en_US" or locale not in locales_with("person")):
        return [name for gender in genders for name in _american().get(f"{part}_name{gender}", "").split()]
    kind = f"{part}_kana_names" if script in KANA else f"{part}_names"
    return listed("person", locale, *(kind + gender for gender in genders))


@cache
def _american() -> dict[str, str]:
    """Return the default locale's names, which are kept here so that most runs need not import Faker."""
    return tomllib.loads(_AMERICAN_NAMES.read_text("utf-8"))


def listed(provider: str, locale: str, *attributes: str) -> list[str]:
    """Return the words in some lists of a locale's provider, without Faker's stand-ins for missing ones."""
    if locale not in locales_with(provider):
        return []
    package = f"faker.providers.{provider}."
    bases = import_module(package + locale).Provider.__mro__
    lists = (
        vars(base).get(name) for base in bases if base.__module__.startswith(package) for name in attributes
    )
    return [word for words in lists if isinstance(words, tuple | list | dict | set) for word in words]


@cache
def drawn(locale: str, *formats: str) -> list[str]:
    """Return what Faker writes from a fixed seed for these formats, or for the methods of these names."""
    from faker import Factory

    # Philippine streets are named for plants and stones, which another provider holds.
    needed = ["person", "address", "misc"] if locale.endswith("_PH") else ["person", "address"]
    providers = [f"faker.providers.{name}" for name in needed]
    generator: Any = Factory.create(locale, providers, use_weighting=False)
    for provider in generator.get_providers():
        # Some locales build these from sets, whose order differs from one process to the next.
        for name in dir(provider):
            words = getattr(provider, name) if "names" in name or name == "cities" else None
            if isinstance(words, tuple | list | set) and all(isinstance(entry, str) for entry in words):
                setattr(provider, name, sorted(words))
    generator.seed_instance(0)
    formats = tuple(
        "{{" + each + "}}" if each.isascii() and each.isidentifier() else each for each in formats
    )
    return [generator.parse(each) for each in islice(cycle(formats), _DRAWS)]
