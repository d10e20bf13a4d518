"""The ordinary words of each language, from simplemma and spaCy. Each list is read when first needed."""

import importlib.util
import runpy
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from catalog_pipeline.detect.rulebook import entries, rules

ENGLISH, GERMAN = "en", "de"

_GERMAN_ENDINGS = ("e", "en", "n", "es", "er", "nen", "se")
_UMLAUTS = str.maketrans("aou", "äöü")
_SHORTEST_PART = 4
_LONGEST_COMPOUND = 40
# A trie of these would take up to a gigabyte of memory to build.
_TOO_LARGE_FOR_TRIES = ("fi", "hu", "pl")
_COMPOUNDING = ("de", "nl", "sv", "da", "nb", "fi", "hu")


@cache
def own_words(name: str) -> frozenset[str]:
    """Return the folded words of a list in rules/lexicon.toml."""
    return frozenset(entries(rules("lexicon")[name]))


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return a language's function words. The file is read alone, because spaCy takes seconds to import."""
    spacy = importlib.util.find_spec("spacy")
    if spacy is None or spacy.origin is None:
        raise ModuleNotFoundError("No module named 'spacy'")
    path = Path(spacy.origin).with_name("lang") / language / "stop_words.py"
    return frozenset(runpy.run_path(str(path))["STOP_WORDS"])


@cache
def lemmas(language: str) -> Mapping[str, str]:
    """Return each word of a language with its base form, or nothing if the language has no such list."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory, StreamDictionaryFactory

    try:
        if language not in _TOO_LARGE_FOR_TRIES:
            with suppress(OSError, RuntimeError):  # The user may have no folder to write to, or no home.
                return _cached_trie(language)
        # A stream is slow to open and to search, but takes a tenth of the memory of a plain dictionary.
        factory = DefaultDictionaryFactory() if language == ENGLISH else StreamDictionaryFactory()
        return factory.get_dictionary(language)
    except ValueError:
        return {}


def _cached_trie(language: str) -> Mapping[str, str]:
    """Return a list from the user's cache, which takes milliseconds. The first process to ask builds it."""
    import simplemma
    from filelock import FileLock
    from platformdirs import user_cache_path
    from simplemma.strategies.dictionaries import TrieDictionaryFactory

    folder = user_cache_path("catalog-pipeline") / f"simplemma-{simplemma.__version__}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{language}.lock"):
        return TrieDictionaryFactory(disk_cache_dir=str(folder)).get_dictionary(language)


def is_listed(word: str, language: str) -> bool:
    """Return whether a lower-case word is a form of an ordinary word, and not only of a proper name."""
    lemma = lemmas(language).get(word)
    if lemma is not None and not lemma[0].isupper():
        return True
    return language == GERMAN and _is_german_noun(word.title())


def is_known(word: str, language: str) -> bool:
    return is_listed(word, language) or is_compound(word, language)


@lru_cache(maxsize=100_000)
def has_word(language: str, word: str) -> bool:
    """Return whether a language has a word in any list. If not, it changes nothing about that word's kind."""
    word = unicodedata.normalize("NFC", word.lower())
    return word in stop_words(language) or is_listed(word, language) or is_compound(word, language)


def is_compound(word: str, language: str) -> bool:
    """Return whether a long lower-case word joins two ordinary ones, as "Lieferadresse" does."""
    if language not in _COMPOUNDING or not 3 * _SHORTEST_PART <= len(word) <= _LONGEST_COMPOUND:
        return False
    return any(
        _is_part(word[cut:], language) and any(_is_part(first, language) for first in _unlinked(word[:cut]))
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
    )


def is_inflected(word: str) -> bool:
    """Return whether an English word has forms that no name has, as "bill" has "billed"."""
    english = lemmas(ENGLISH)
    if english.get(word, word) not in (word, word.removesuffix("s")):
        return True
    word = english.get(word, word)
    stems = (word, word.removesuffix("e"), word + word[-1], word.removesuffix("y") + "i")
    return any(english.get(stem + ending) == word for stem in stems for ending in ("ed", "est"))


@lru_cache(maxsize=50_000)
def _is_part(part: str, language: str) -> bool:
    """Look up a part of a compound. The same ones come again and again."""
    return is_listed(part, language)


def _unlinked(part: str) -> set[str]:
    """Return the words that the first part of a compound may stand for."""
    return {part, part.removesuffix("s"), part + "n", part + "en"}


def _is_german_noun(word: str) -> bool:
    """Tell nouns from names, though both have capitals: a name takes no ending but "s"."""
    german = lemmas(GERMAN)
    lemma = german.get(word)
    if lemma is None:
        return False
    forms = [lemma + ending for ending in _GERMAN_ENDINGS]
    forms += [lemma[:-1] + "en", lemma[0] + lemma[1:].translate(_UMLAUTS)]  # as in "Konten" and "Töchter"
    return word not in (lemma, lemma + "s") or any(
        form != lemma and german.get(form) == lemma for form in forms
    )
