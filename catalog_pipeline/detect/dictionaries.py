"""Names, towns, regions and everyday words from all of Faker's locales, each read when first needed."""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator

from catalog_pipeline.detect.dictionary_cache import cached_on_disk
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.vocabulary import is_label_word


@cached_on_disk
def first_names() -> frozenset[str]:
    return _folded(_gather("person", r"(\w+_)?(first|middle)_\w*names\w*"))


@cached_on_disk
def first_names_in(language: str) -> frozenset[str]:
    """Return the given names of the countries that speak a language."""
    return _folded(_gather("person", r"(\w+_)?first_\w*names\w*", f"{language}_"))


@cached_on_disk
def last_names() -> frozenset[str]:
    return _folded(_gather("person", r"(\w+_)?last_\w*names\w*")) | listed("family_names")


@cached_on_disk
def last_names_in(language: str) -> frozenset[str]:
    """Return the family names of the countries that speak a language."""
    return _folded(_gather("person", r"(\w+_)?last_\w*names\w*", f"{language}_"))


@cached_on_disk
def cities() -> frozenset[str]:
    from faker.providers.geo import Provider

    towns = _gather("address", "cities|(real_)?city_names|towns|municipalities|communes|places|localities")
    return _folded([*towns, *(place[2] for place in Provider.land_coords)]) | listed("cities")


@cached_on_disk
def regions() -> frozenset[str]:
    """Return countries, states and provinces, which are not personal but often look like names or towns."""
    names = _gather("address", "countries|states|provinces|regions|prefectures|counties|estados")
    return _folded(names) | listed("regions")


@cached_on_disk
def street_types() -> frozenset[str]:
    return _folded(word for word in _gather("address", "street_(prefixes|suffixes)") if len(word) > 2)


@cached_on_disk
def _everyday_words() -> frozenset[str]:
    from faker.providers.lorem.en_US import Provider

    words = [*Provider.word_list, *(word for kind in Provider.parts_of_speech.values() for word in kind)]
    return _folded(words) | listed("ordinary")


def is_ordinary(word: str) -> bool:
    """Return whether a folded word is everyday English or common in field names."""
    return is_label_word(word) or word in _everyday_words() or word.removesuffix("s") in _everyday_words()


def _gather(provider: str, attributes: str, locales: str = "") -> Iterator[str]:
    package = importlib.import_module(f"faker.providers.{provider}")
    wanted = re.compile(attributes).fullmatch
    for locale in pkgutil.iter_modules(package.__path__):
        if not locale.name.startswith(locales):
            continue
        source = importlib.import_module(f"{package.__name__}.{locale.name}").Provider
        for name, values in vars(source).items():
            if wanted(name) and isinstance(values, tuple | list | dict):
                # A few lists pair each name with its code.
                yield from (value if isinstance(value, str) else str(value[-1]) for value in values)


def _folded(words: Iterable[str]) -> frozenset[str]:
    return frozenset(fold("\n".join(set(words))).replace("-", " ").split("\n"))
