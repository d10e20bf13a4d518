"""Reads the labels in a table's rows: what each says of its values, and whether it may name a field."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from itertools import chain

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.candidates import candidates
from catalog_pipeline.detect.checks import WORD_CHECKS
from catalog_pipeline.detect.folded_text import LETTERS, fold, words_of
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.rulebook import BUILT_IN, entries, rules
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.detect.shapes import rival
from catalog_pipeline.detect.text_search import find_labelled, find_values, looks_personal
from catalog_pipeline.detect.vocabulary import Claim, is_label_word, known_words, split_name
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword

MOST_LABELS = 500

_LONGEST_LABEL = 300
_LEAST_TYPICAL = 0.6
_SHOWN_BY_VALUES = 0.6
_WORD = re.compile(LETTERS)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SHORTEST_NAME = 3
_LEAST_ROWS, _LEAST_SPREAD = 3, 0.2  # of a label that is used for many records, and so is nobody's own
# A code such as LOINC's 72514-3 has this many digits. A rarely used label may have a few.
_MOST_DIGITS, _FEW_DIGITS = 6, 3


@lru_cache(maxsize=20_000)
def kinds_named(label: str, least: Claim = Claim.QUALIFIED) -> tuple[str, ...]:
    """Return the classifications that a label names. `wp_last_name` names one, and `Birthday cake` none."""
    if len(label) > _LONGEST_LABEL or "://" in label:
        return ()
    claims = read_name(label).claims
    if not is_question(label):
        vague = Claim.QUALIFIED if " " in label else None
        return tuple(name for name, (claim, _) in claims.items() if claim >= least and claim != vague)
    # A question has many words around the telling one, which would make a header doubtful.
    terms = known_words().phrases(split_name(label))
    named = [name for term in terms for name, claim in term.claims.items() if claim == Claim.SURE]
    asked = [name for name, words in _asking().items() if not words.isdisjoint(words_of(label))]
    return tuple(name for name in dict.fromkeys([*reversed(named), *asked]) if name != "FREE_TEXT")


def is_question(label: str) -> bool:
    """Return whether a label asks something of a person, as `Where do you live?` and `Your address` do."""
    is_addressed = " " in label and not listed_words("addressing").isdisjoint(words_of(label))
    return is_addressed or label.rstrip(" *").endswith(("?", "？", "؟"))


def is_typical(kind: str, text: str) -> bool:
    """Return whether a value looks like one of this kind, and is no caption such as `Password`."""
    rule = BUILT_IN[kind]
    if not (rule.typically.fullmatch(text) and could_be(kind, text)):
        return False
    return not any(rival(name).matches(text) for name in rule.unless)


def could_be(kind: str, text: str) -> bool:
    """Return whether nothing speaks against a value's being of this kind."""
    rule = BUILT_IN[kind]
    if not text or not rule.fitting.fullmatch(text) or is_caption(kind, text):
        return False
    return not any(rival(name).matches(text) for name in rule.unless if rival(name).check not in WORD_CHECKS)


def is_caption(kind: str, text: str) -> bool:
    """Return whether a text names a kind of value, as a translation or a form's heading does."""
    return not text.islower() and is_plain_label(text) and kind in kinds_named(text, Claim.SURE)


def is_plain_label(text: str) -> bool:
    """Return whether a text has no digits and only known words. It runs on every column, so it is quick."""
    if len(text) > _LONGEST_LABEL or any(map(str.isdigit, text)):
        return False
    vocabulary = known_words()
    return all(
        word in vocabulary.words or word in vocabulary.terms or not word[1:] for word in words_of(text)
    )


def heading_of(label: str, answers: Sample) -> str:
    """Return a plain name for what a question asks, such as "address", or "" if it is nothing personal."""
    if not (is_question(label) and answers.size):
        return ""
    asked = kinds_named(label)
    shown = [
        candidate.rule.name
        for candidate in sorted(candidates(read_name(""), answers), key=lambda each: -each.score)
        if candidate.score >= _SHOWN_BY_VALUES and (asked or not candidate.rule.faint)
    ]
    fitting = (kind for kind in asked if answers.share(partial(is_typical, kind), _LEAST_TYPICAL))
    names = (entries(rules("field_names").get(kind, {}).get("sure", "")) for kind in chain(shown, fitting))
    return next(chain.from_iterable(names), "")


def publishable(counts: Mapping[str, int]) -> list[str]:
    """Return the most used labels that hold nothing personal, in their order. `counts` gives their rows."""
    least = max(_LEAST_ROWS, _LEAST_SPREAD * max(counts.values(), default=0))
    commonest = set(sorted(counts, key=lambda label: -counts[label])[:MOST_LABELS])
    words = _Words(list(counts))
    return [
        label
        for label, count in counts.items()
        if label in commonest
        and _is_harmless(label, _MOST_DIGITS if count >= _LEAST_ROWS else _FEW_DIGITS)
        and all(words.may_stand(word, count >= least) for word in _WORD.findall(_HUMP.sub(" ", label)))
    ]


def _is_harmless(label: str, most_digits: int) -> bool:
    # These marks start the names of the fields that have none of their own.
    if not 0 < len(label) <= _LONGEST_LABEL or label[0] in "#@$" or not label.isprintable():
        return False
    if sum(map(str.isdigit, label)) > most_digits or looks_personal(label):
        return False
    return not any(find_values(label)) and not any(find_labelled(label))


class _Words:
    """Vouches for the words of labels. It loads their languages' word lists only if it must."""

    def __init__(self, labels: list[str]) -> None:
        self._lexicon = cache(lambda: Lexicon.of_texts(labels))

    def may_stand(self, word: str, is_widespread: bool) -> bool:
        folded = fold(word)
        if len(word) < _SHORTEST_NAME or is_keyword(folded) or is_label_word(folded):
            return True
        if folded not in dictionaries.first_names() and folded not in dictionaries.last_names():
            is_compound = all(map(is_label_word, split_name(word)))
            return is_widespread or is_compound or self._lexicon().kind(word) is WordKind.PLAIN
        if dictionaries.is_ordinary(folded):
            return True
        kind = self._lexicon().kind(word)
        return kind is WordKind.PLAIN or (kind is WordKind.AMBIGUOUS and is_widespread)


@cache
def listed_words(part: str) -> frozenset[str]:
    return frozenset(entries(rules("labels")[part]))


@cache
def _asking() -> dict[str, frozenset[str]]:
    return {name: frozenset(entries(words)) for name, words in rules("labels")["asking"].items()}
