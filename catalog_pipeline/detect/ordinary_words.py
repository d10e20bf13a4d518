"""Tells columns of ordinary words in another language, such as colours or goods, from columns of names."""

import re
from collections.abc import Sequence

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.candidates import Candidate
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.languages import languages_of_names
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.person_names import SURE, name_points
from catalog_pipeline.detect.vocabulary import Claim
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind

_NAMES = ("FULL_NAME", "FIRST_NAME", "LAST_NAME")
_WORD = re.compile(LETTERS)
_SHORTEST_WORD = 3  # which leaves out initials, sizes and most particles
_LEAST_SCORE = 0.3
_DOUBT = 0.3
_LEAST_ORDINARY = 0.8
# Most surnames of some languages are ordinary words, so a share of the values must be nobody's name.
_LEAST_PLAIN_IN_CATEGORY, _LEAST_PLAIN_IN_PHRASES = 0.25, 0.6
_MOST_FULL_NAMES = 0.2


def weigh_ordinary_words(subjects: Sequence[Subject], dataset: str) -> None:
    """Doubt the names that rest on their values, if these are the ordinary words of one language."""
    if read_name(dataset).owner in ("site", "thing"):
        for subject in subjects:
            _weigh_titles(subject)
    has_people = any(
        each.found and each.found.rule.anchor and _is_named(each.found, each) for each in subjects
    )
    headers = [word for subject in subjects for word in _WORD.findall(subject.path[-1])]
    for subject in subjects:
        names = [each for each in subject.candidates if each.rule.name in _NAMES and each.by_values]
        best = max(names, key=lambda candidate: candidate.score, default=None)
        if best is None or best.score < _LEAST_SCORE or any(_is_named(each, subject) for each in names):
            continue
        # Beside an email or a birth date, a bare `name` is believed.
        if not (has_people and best.claim) and _holds_ordinary_words(subject, best, headers):
            for candidate in subject.candidates:
                if candidate.rule.name in _NAMES:
                    candidate.by_values = 0
                    candidate.doubt(_DOUBT, "but the values are ordinary words in their language")


def _weigh_titles(subject: Subject) -> None:
    """Doubt even a sure header over the titles of things, such as `fullname` in a table of courses."""
    found, sample = subject.found, subject.sample
    if not found or found.rule.name != "FULL_NAME" or subject.header.owner == "person":
        return
    are_titles = any(map(sample.is_mostly, ("phrase", "ordinary", "organisation")))
    if are_titles and not any(name_points(text) >= SURE for text in sample.counts):
        found.claim = None
        found.doubt(_DOUBT, "but the records describe things, and the values are ordinary words")


def _is_named(candidate: Candidate, subject: Subject) -> bool:
    return subject.header.owner == "person" or candidate.claim in (Claim.QUALIFIED, Claim.SURE)


def _holds_ordinary_words(subject: Subject, best: Candidate, headers: Sequence[str]) -> bool:
    sample = subject.sample
    if best.rule.name == "FULL_NAME":
        if sum(name_points(text) >= SURE for text in sample.counts) > _MOST_FULL_NAMES * sample.size:
            return False
        least_plain = _LEAST_PLAIN_IN_PHRASES * sample.size
    elif sample.is_handful:
        least_plain = max(2, _LEAST_PLAIN_IN_CATEGORY * sample.size)
    else:
        return False
    values = [[word for word in _WORD.findall(text) if len(word) >= _SHORTEST_WORD] for text in sample.counts]
    # Ruled out first, since a language's word list takes seconds to load.
    if sum(not all(map(_is_listed_name, words)) for words in values) < least_plain:
        return False
    for language in languages_of_names([*headers, *(word for words in values for word in words)]):
        kinds = [set(map(Lexicon((language,)).kind, words)) for words in values]
        ordinary = [each for each in kinds if each <= {WordKind.PLAIN, WordKind.AMBIGUOUS}]
        plain = sum(WordKind.PLAIN in each for each in ordinary)
        if len(ordinary) >= _LEAST_ORDINARY * sample.size and plain >= least_plain:
            return True
    return False


def _is_listed_name(word: str) -> bool:
    return fold(word) in dictionaries.first_names() or fold(word) in dictionaries.last_names()
