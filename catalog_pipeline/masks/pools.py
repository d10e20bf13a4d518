"""Lists of names and places from Faker's data, built when a mask first needs them."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.model.buffers import bytes_of, to_flags
from catalog_pipeline.model.errors import ConfigError

_AMERICAN_NAMES = Path(__file__).with_name("american_names.toml")
_DRAWS = 2000
_LIKE_NULL = {"", *map(str.lower, NULL_WORDS)}


class Pool:
    def __init__(self, entries: Iterable[str]) -> None:
        tidy = {" ".join(entry.split()) for entry in entries}
        ordered = pa.array(sorted(entry for entry in tidy if entry.lower() not in _LIKE_NULL), pa.string())
        keys = canonical(ordered)
        self._keys = keys.unique()
        self.entries = ordered.take(pc.index_in(self._keys, keys))

    def pick(self, words: Numbers, other_than: pa.Array) -> pa.Array:
        """Pick an entry for each pseudorandom word, but never the value that it is to replace."""
        places = below(words, len(self.entries))
        places += to_flags(pc.equal(self._keys.take(places), other_than))
        return self.entries.take(places % len(self.entries))


def canonical(texts: pa.Array) -> pa.Array:
    """Normalise texts, so that letter case, padding and Unicode composition make no difference."""
    data = bytes_of(texts)
    if len(data) and data.min() > ord(" ") and data.max() < 0x80:
        return pc.ascii_lower(texts)
    trimmed = pc.utf8_trim_whitespace(texts)
    if bytes_of(trimmed).max(initial=0) < 0x80:
        return pc.ascii_lower(trimmed)
    return pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(trimmed, "NFKD")))


def check_locale(locale: str) -> str:
    """Return Faker's name for a locale, or raise. It looks on disk, since Faker is slow to import."""
    name = locale.replace("-", "_")
    known = _locales("person") | _locales("address")
    if name not in known:
        raise ConfigError(f"unknown locale '{locale}'; choose from {', '.join(sorted(known))}")
    return name


@cache
def _locales(provider: str) -> set[str]:
    spec = find_spec("faker")
    assert spec
    assert spec.origin
    return {path.name for path in (Path(spec.origin).parent / "providers" / provider).glob("[a-z]*_[A-Z]*")}


@cache
def names(locale: str, kind: str) -> Pool:
    """Return a locale's `first_name` or `last_name` pool. Like Faker, fall back on en_US."""
    if locale == "en_US" or locale not in _locales("person"):
        # Faker is slow to import, and every masked email needs these names.
        return Pool(tomllib.loads(_AMERICAN_NAMES.read_text("utf-8"))[kind].split())
    provider = import_module(f"faker.providers.person.{locale}").Provider
    own = [base for base in provider.__mro__ if base.__module__.startswith("faker.providers.person.")]
    listed = [vars(base).get(f"{kind}s{gender}", ()) for base in own for gender in ("", "_female", "_male")]
    entries = [name for part in listed if isinstance(part, tuple | list | dict) for name in part]
    return Pool(entries) if entries else drawn(locale, kind)


@cache
def drawn(locale: str, kind: str) -> Pool:
    """Return a pool of the values that one of Faker's methods gives from a fixed seed."""
    from faker import Factory

    # Philippine streets are named for plants and stones, which another provider holds.
    needed = ["person", "address", "misc"] if locale.endswith("_PH") else ["person", "address"]
    providers = [f"faker.providers.{name}" for name in needed]
    generator: Any = Factory.create(locale, providers, use_weighting=False)
    for provider in generator.get_providers():
        # Some locales build these from sets, whose order differs from one process to the next.
        for name in dir(provider):
            listed = getattr(provider, name) if "names" in name or name == "cities" else None
            if isinstance(listed, tuple | list | set) and all(isinstance(entry, str) for entry in listed):
                setattr(provider, name, sorted(listed))
    generator.seed_instance(0)
    return Pool(getattr(generator, kind)() for _ in range(_DRAWS))
