"""Judges the words in the names of files and fields, in the language of the source."""

from collections.abc import Iterable
from functools import cached_property

from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.sources.files.hidden_words import words_in

# Field names have no function words to tell their language by, so these are tried in turn.
_LANGUAGES = ("de", "fr", "es", "it", "nl", "pt")
_FOREIGN_SHARE = 0.3
_FEWEST_FOREIGN_WORDS = 3
_SHORTEST_WORD = 4
_WORDS_READ = 500


class NameLexicon:
    """The words of English, of the source's locale, and of the language that its fields are named in."""

    def __init__(self, locale: str, datasets: Iterable[Dataset]) -> None:
        self._language = locale.partition("_")[0]
        self._datasets = list(datasets)

    def kind(self, word: str) -> WordKind:
        """Return what a word is. A list of words is loaded only if the shorter ones do not know it."""
        if is_keyword(word.lower()) or Lexicon().kind(word) is WordKind.PLAIN:
            return WordKind.PLAIN
        return self.lexicon.kind(word)

    def is_ordinary_somewhere(self, word: str) -> bool:
        """Return whether a word is an ordinary one in any of the common languages."""
        return word.isalpha() and any(Lexicon((each,)).kind(word) is WordKind.PLAIN for each in _LANGUAGES)

    @cached_property
    def lexicon(self) -> Lexicon:
        if self._language != "en":
            return Lexicon((self._language,))
        names = {name for dataset in self._datasets for path in dataset.fields for name in path}
        words = {word.text.lower() for name in names for word in words_in(name) if word.text.isalpha()}
        long = sorted(word for word in words if len(word) >= _SHORTEST_WORD)[:_WORDS_READ]
        foreign = [word for word in long if Lexicon().kind(word) is WordKind.UNKNOWN]
        if len(foreign) >= max(_FEWEST_FOREIGN_WORDS, _FOREIGN_SHARE * len(long)):
            for lexicon in (Lexicon((language,)) for language in _LANGUAGES):
                if 2 * sum(lexicon.kind(word) is WordKind.PLAIN for word in foreign) >= len(foreign):
                    return lexicon
        return Lexicon()
