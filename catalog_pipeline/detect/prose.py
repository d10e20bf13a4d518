"""Tells what people wrote, such as notes and messages, from descriptions of things and short texts.

No detector finds every name in prose, so it is personal whatever the sample shows. The tests count distinct
texts, and so give the same answer for a sample of rows as for a sample of a whole file's distinct values.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import pairwise

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.findings import Verdict
from catalog_pipeline.detect.folded_text import LETTERS, fold, words_of
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.person_names import find_names
from catalog_pipeline.detect.rulebook import entries, rules
from catalog_pipeline.detect.vocabulary import split_name
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword
from catalog_pipeline.model.lazy_patterns import lazy_pattern
from catalog_pipeline.model.paths import TEXT, VALUE, FieldPath

_BY_NAME, _BY_STYLE = 0.8, 0.7
_WORD = lazy_pattern(LETTERS)
# A word of running text, unlike a part of a path, a code or an address on the web.
_RUNNING_WORD = lazy_pattern(rf"""(?<!\S)[¿¡("“„«]?({LETTERS}(?:['’-]{LETTERS})*)[.,;:!?)"”“»…،؟।]*(?!\S)""")
_UNSPACED = lazy_pattern("[\u3040-\u9fff\u0e00-\u0e7f]")
_HUMP = lazy_pattern(r"(?<=[a-z])(?=[A-Z])")
_REPLY = lazy_pattern(r"(?:re|fwd?|aw|wg|tr|rv|sv|antw|odp) ?: +[^\W\d]", re.I)
_CHARACTERS_PER_WORD = 3
_SENTENCE_WORDS = 5  # without a capital, so that neither names nor titles count
_SPOKEN_WORDS = 4
_LEAST_SENTENCES, _LEAST_SPOKEN, _LEAST_NAMED = 0.3, 0.2, 0.1
_LEAST_TYPED, _LEAST_REPLIES = 0.2, 0.1
_SHORT_WORD = 6
_MOST_PHRASES = 20  # in a list to choose from
_MOST_TEMPLATES = 0.3  # for each distinct text
# They follow a word such as `comment` without making the field a fact about it.
_ENDINGS = frozenset(["text", "txt", "body", "content", "value", "line", "field", "string", "html"])


class Table:
    """What a dataset's name and columns say of its records."""

    def __init__(self, subjects: Sequence[Subject], name: str) -> None:
        self._subjects, self._name = subjects, name

    @cached_property
    def has_people(self) -> bool:
        return any(
            subject.header.owner == "person" or (subject.found and subject.found.rule.anchor)
            for subject in self._subjects
        )

    @cached_property
    def has_sites(self) -> bool:
        """Return whether anything speaks of shops or other places that have addresses of their own."""
        name = read_name(self._name)
        if name.owner == "site" or "party" in name.roles:
            return True
        return any(
            "site" in subject.header.roles
            or "terrain" in subject.header.roles
            or any(read_name(record).owner == "site" for record in subject.path[:-1])
            or subject.sample.is_mostly("organisation")
            for subject in self._subjects
        )

    def holds_exchanges(self, path: FieldPath) -> bool:
        """Return whether a field's records are tickets, reviews or the like."""
        return any(mentions(name, "exchanges") or mentions(name, "notes") for name in self._records(path))

    def holds_things(self, path: FieldPath) -> bool:
        """Return whether a field's records are products, films, codes or the like."""
        if self.holds_exchanges(path):
            return False
        if any(mentions(name, "things") for name in self._records(path)):
            return True
        return not self.has_people and any("goods" in subject.header.roles for subject in self._subjects)

    def _records(self, path: FieldPath) -> FieldPath:
        return (self._name, *path[:-1])


def judge_prose(subject: Subject, texts: Sequence[str], table: Table) -> Verdict | None:
    """Return FREE_TEXT if these distinct texts of a column are notes, messages or comments."""
    name = next((name for name in reversed(subject.path) if name not in (TEXT, VALUE)), "")
    if _is_named("notes", name) and _share(texts, _RUNNING_WORD.search) >= _LEAST_SENTENCES:
        if len(texts) > _MOST_PHRASES or any(map(_is_phrase, texts)) or not _is_list_of_choices(texts):
            return Verdict("FREE_TEXT", _BY_NAME, ("name says that it holds notes or messages",))
        return None
    is_description, of_things = mentions(name, "descriptions"), table.holds_things(subject.path)
    if is_description and of_things:
        return None
    if _share(texts, _is_spoken) >= _LEAST_SPOKEN:
        return Verdict("FREE_TEXT", _BY_STYLE, ("the texts read like notes or messages",))
    if not of_things and _are_typed_lines(name, texts, table.holds_exchanges(subject.path)):
        return Verdict(
            "FREE_TEXT", _BY_STYLE, ("the texts are lines that people typed, and follow no template",)
        )
    if of_things or _share(texts, _is_sentence) < _LEAST_SENTENCES:
        return None
    if (is_description and not _describes_people(subject.path, texts, table)) or _is_list_of_choices(texts):
        return None
    return Verdict("FREE_TEXT", _BY_STYLE, ("the texts are sentences, and describe no thing",))


def _describes_people(path: FieldPath, texts: Sequence[str], table: Table) -> bool:
    """Return whether sentences under a name such as `description` tell of people and what they did."""
    if table.holds_exchanges(path):
        return True
    templates = {tuple(filter(str.islower, _RUNNING_WORD.findall(text))) for text in texts}
    if len(templates) <= _MOST_TEMPLATES * len(texts):
        return False
    if table.has_people and _share(texts, lambda text: text[-1] in ".!。") >= _LEAST_SENTENCES:
        return True
    return _share(texts, lambda text: any(find_names(text))) >= _LEAST_NAMED


def _are_typed_lines(name: str, texts: Sequence[str], of_exchanges: bool) -> bool:
    """Return whether short texts are freely worded, as the subjects of mails are and payees are not."""
    if _share(texts, _REPLY.match) >= _LEAST_REPLIES:
        return True
    if not (_is_named("lines", name) or (of_exchanges and _is_named("headings", name))):
        return False
    # Elsewhere, words that all have capitals are the name of a shop or of a field of study.
    phrases = [text for text in texts if _all_words(text) > 1 and (of_exchanges or _plain_words(text))]
    uses = Counter(map(_template, phrases))
    free = [text for text in phrases if uses[_template(text)] == 1]
    if len(free) <= _MOST_PHRASES:
        lexicon = Lexicon.of_texts(texts) if free else Lexicon()
        free = [text for text in free if _may_name_someone(text, lexicon)]
    return len(free) >= _LEAST_TYPED * len(texts)


def _template(text: str) -> tuple[str, ...]:
    """Return the words of a text that are left without its numbers and what may be names."""
    words = _RUNNING_WORD.findall(text)
    starts_with_name = any(span.start == 0 for span in find_names(text))
    return tuple(
        word for at, word in enumerate(words) if not word[0].isupper() or not (at or starts_with_name)
    )


def _may_name_someone(text: str, lexicon: Lexicon) -> bool:
    """Return whether a word may be a name. The capital that starts a phrase does not make one of a word."""
    first, *others = _WORD.findall(text) or [""]
    words = [first if fold(first) in dictionaries.first_names() else first.lower(), *others]
    return not all(_is_ordinary(word, lexicon) for word in words if len(word) > 1)


def _is_named(part: str, name: str) -> bool:
    """Return whether a name is of a list, as `comment_text` is of "notes" and `note_type` is not."""
    for words in _readings(name):
        is_qualified = len(words) > 1 and (words[-1] in _ENDINGS or words[-1] in _qualifiers())
        if _ends_with(words, part) or (is_qualified and _ends_with(words[:-1], part)):
            return True
    return False


def _is_sentence(text: str) -> bool:
    """Return whether a text is longer than a title or a reference. A form's question does not count."""
    return _plain_words(text) >= _SENTENCE_WORDS and not text.endswith(("?", "？"))


def _is_phrase(text: str) -> bool:
    return len(text.split()) + _unspaced_words(text) >= _SPOKEN_WORDS


def _is_spoken(text: str) -> bool:
    """Return whether someone speaks in a text. A title such as `Call Me When You Can` is in capitals."""
    if not _is_phrase(text) or not (_plain_words(text) > 1 or (text.isupper() and _all_words(text) > 6)):
        return False
    words = words_of(" ".join(_RUNNING_WORD.findall(text)))
    said = {*words, *map(" ".join, pairwise(words))}
    return not said.isdisjoint(_listed("voice")) or any(mark in text for mark in _listed("unspaced_voice"))


def _is_list_of_choices(texts: Sequence[str]) -> bool:
    """Return whether the texts are a few fixed phrases, in which no word can be a name."""
    phrases = {tuple(_WORD.findall(text)) for text in texts}
    if len(phrases) > _MOST_PHRASES:
        return False
    doubtful = {
        word for phrase in phrases for word in phrase if len(word) > 1 and not is_keyword(word.lower())
    }
    lexicon = Lexicon.of_texts(texts) if doubtful else Lexicon()
    return all(_is_ordinary(word, lexicon) for word in doubtful)


def _is_ordinary(word: str, lexicon: Lexicon) -> bool:
    kind = lexicon.kind(word)
    return kind is WordKind.PLAIN or (word.islower() and kind is WordKind.AMBIGUOUS)


def _all_words(text: str) -> int:
    return len(_RUNNING_WORD.findall(text)) + _unspaced_words(text)


def _plain_words(text: str) -> int:
    return sum(not word[0].isupper() for word in _RUNNING_WORD.findall(text)) + _unspaced_words(text)


def _unspaced_words(text: str) -> int:
    return 0 if text.isascii() else len(_UNSPACED.findall(text)) // _CHARACTERS_PER_WORD


def _share(texts: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in texts) / len(texts)


def mentions(name: str, part: str) -> bool:
    """Return whether a name has a word of one of the lists about texts, such as "things"."""
    return any(_ends_with(words[: at + 1], part) for words in _readings(name) for at in range(len(words)))


def _readings(name: str) -> tuple[Sequence[str], ...]:
    """Return a name's words as they are written, and with compounds and abbreviations resolved."""
    return words_of(_HUMP.sub(" ", name)), split_name(name)


def _ends_with(words: Sequence[str], part: str) -> bool:
    """Return whether the last word or two are in a list, also in the plural or as the end of a compound."""
    endings = ("".join(words[-size:]) for size in (1, 2))
    forms = {ending.removesuffix(plural) for ending in endings for plural in ("", "s", "es")}
    whole, long = _names(part)
    return any(form in whole or form.endswith(long) for form in forms)


@cache
def _names(part: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """Return a list's names, and those that are long enough to be told in `Kundenkommentar`."""
    names = frozenset(entry.replace(" ", "") for entry in _listed(part))
    return names, tuple(name for name in names if len(name) > _SHORT_WORD or _UNSPACED.match(name))


@cache
def _qualifiers() -> frozenset[str]:
    """Return the words that follow `note` in languages that say `note client` or `nota interna`."""
    return _listed("qualifiers").union(entries(rules("context")["roles"]["person"]))


@cache
def _listed(part: str) -> frozenset[str]:
    return frozenset(entries(rules("prose")[part]))
