"""Splits a field's name into the words and phrases that the rules know."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property, lru_cache

from catalog_pipeline.detect.folded_text import UNSPACED, fold, words_of
from catalog_pipeline.detect.rulebook import entries, rules
from catalog_pipeline.model.lazy_patterns import lazy_pattern

_LONGEST_NAME = 200
_LONGEST_PHRASE = _SHORTEST_AFFIX = 5
_AGENT = "*"  # `*by` stands for `changed_by` and the like, and cannot be a word of a name
_CAMEL_HUMP = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ELISION = re.compile(r"['’]s\b|\b[dl]['’]", re.I)
# Forms ask for a field in a sentence.
_QUESTION = re.compile(
    r"\b(?:wh(?:at|ich)(?:['’]s| is| are| was)|wie (?:ist|lautet) (?:ihre?|deine?)"
    r"|quel(?:le)? est votre|cu[aá]l es [st]u)\b",
    re.I,
)
_OWN_NAME = re.compile(r"\byour name\b", re.I)
_POSTAL_MARK = "〒"
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"))
_UNSPACED = lazy_pattern(f"[{UNSPACED}]")
_UMLAUT = re.compile("(?<=[aou])e")


class Claim(IntEnum):
    """How firmly a name says that its field is of some classification."""

    DOUBTFUL = 1  # the word is there, but the name seems to be about something else
    ROLE = 2  # it names a kind of person, whom the values may name or only number
    MAYBE = 3
    QUALIFIED = 4  # a sure word among words that we do not know
    SURE = 5


@dataclass
class Term:
    """A word or phrase in a field's name. An unknown one has neither roles nor claims."""

    roles: set[str] = field(default_factory=set)
    claims: dict[str, Claim] = field(default_factory=dict)
    text: str = ""  # as the rules spell it, so that evidence never repeats the name itself
    languages: tuple[str, ...] = ()

    @property
    def is_sure(self) -> bool:
        return Claim.SURE in self.claims.values()


def _contracted(word: str) -> str:
    short = re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))
    return short if len(short) > 2 else word


class Vocabulary:
    def __init__(self) -> None:
        context = rules("context")
        self.fillers = set(entries(context["fillers"]))
        self.expansions = {
            short: word for word, shorts in context["abbreviations"].items() for short in entries(shorts)
        }
        self.expansions |= {_contracted(word): word for word in entries(context["contracted"])}
        self.agent_endings: dict[str, list[str]] = context["agent_endings"]
        self.words = {*self.fillers, *self.expansions}
        self.terms: dict[str, Term] = defaultdict(Term)
        for role, text in context["roles"].items():
            for phrase in entries(text):
                self._add(phrase).roles.update([role, "person"] if role == "agent" else [role])
        for name, lists in rules("field_names").items():
            for strength, text in lists.items():
                for phrase in entries(text):
                    self._add(phrase).claims[name] = Claim[strength.upper()]
        for word, languages in self.agent_endings.items():
            self.terms[_AGENT + word] = Term({"person", "agent"}, text=word, languages=tuple(languages))
        self.terms = dict(self.terms)

    @cached_property
    def _unspaced(self) -> re.Pattern[str]:
        words = sorted(filter(_UNSPACED.match, self.words), key=len, reverse=True)
        return re.compile(f"({'|'.join(words)}|[a-z]+)")

    def _add(self, phrase: str) -> Term:
        words = words_of(phrase)
        self.words.update(words)
        term = self.terms["".join(self._plain(words))]
        term.text = term.text or phrase
        return term

    def _plain(self, words: Sequence[str]) -> list[str]:
        return [self.expansions.get(word, word) for word in words if word not in self.fillers]

    def known(self, word: str) -> str | None:
        """Return the listed form of a word, or None. It is singular, with German ae, oe and ue as vowels."""
        if word in self.words:
            return word
        forms = [word.removesuffix(plural) + end for plural, end in _PLURALS if word.endswith(plural)]
        forms.append(_UMLAUT.sub("", word))
        return next((form for form in forms if len(form) > 2 and form in self.words), None)

    def split(self, name: str) -> list[str]:
        asked = _OWN_NAME.sub("full name", _QUESTION.sub(" ", name[:_LONGEST_NAME]))
        words = words_of(_CAMEL_HUMP.sub(" ", _ELISION.sub(" ", asked.replace(_POSTAL_MARK, " zip "))))
        # Capitals inside a word can mislead, as in `eMail` and `DoB`.
        whole = fold(name)
        if ending := self._agent_ending(words):
            return [_AGENT + words[ending - 1], *words[ending:]]
        return self._plain(
            [whole] if whole in self.words else [p for word in words for p in self._parts(word)]
        )

    def _agent_ending(self, words: list[str]) -> int:
        """Return how many words at the start name an agent, as two do in `changed_by_name`, or else 0."""
        ends = (end for end, word in enumerate(words[1:], 2) if word in self.agent_endings)
        end = next(ends, 0)
        before, after = words[: end - 1], words[end:]
        is_whole = all(word in ("name", "user", "id") for word in after)
        return end if end and is_whole and not any(map(self._is_sure, before)) else 0

    def _parts(self, word: str) -> list[str]:
        if known := self.known(word):
            return [known]
        if not word.isascii() and _UNSPACED.search(word):
            return [part for part in self._unspaced.split(word) if part]
        return self._compound(word) or self._affixed(word)

    def _compound(self, word: str) -> list[str] | None:
        """Split a word such as `custfirstnm` into the fewest known words, or return None."""
        best: dict[int, list[str]] = {0: []}
        for start in range(len(word)):
            if start not in best:
                continue
            for end in range(start + 2, min(len(word), start + 25) + 1):
                piece = word[start:end]
                part = self.known(piece) if end == len(word) else piece if piece in self.words else None
                # Most pairs of letters are a word in some language.
                usable = part and (
                    len(part) > 2 or part in self.expansions or part in ("id", "ip", "of", "is")
                )
                usable = usable and not (start and end == len(word) and part in self.fillers)
                if part and usable and (end not in best or len(best[start]) + 1 < len(best[end])):
                    best[end] = [*best[start], part]
        return best.get(len(word))

    def _affixed(self, word: str) -> list[str]:
        """Split a long, sure word off either end of an unknown one, as in `firmentelefon`."""
        for size in range(len(word) - 1, 4, -1):
            if self._is_sure(word[-size:]):
                return [word[:-size], word[-size:]]
            if self._is_sure(word[:size]):
                return [word[:size], word[size:]]
        return [word]

    def _is_sure(self, word: str) -> bool:
        return word in self.terms and self.terms[word].is_sure

    def phrases(self, words: Sequence[str]) -> Iterator[Term]:
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + _LONGEST_PHRASE), start, -1)
            end = next((end for end in ends if "".join(words[start:end]) in self.terms), None)
            if end:
                yield self.terms["".join(words[start:end])]
            elif len(words[start]) > 2 or not words[start].isascii():
                yield Term()
            start = end or start + 1


@cache
def known_words() -> Vocabulary:
    return Vocabulary()


@lru_cache(maxsize=20_000)
def split_name(name: str) -> tuple[str, ...]:
    return tuple(known_words().split(name))


@lru_cache(maxsize=20_000)
def topics_of(word: str) -> frozenset[str]:
    """Return the topics of a word from `split_name`. An unknown word has those of its start and its end."""
    parts = {word, word.removesuffix("s")}
    if word not in known_words().words:
        sizes = range(_SHORTEST_AFFIX if word.isascii() else 2, len(word))
        parts.update(part for size in sizes for part in (word[:size], word[-size:]))
    return frozenset(topic for topic, words in _topics().items() if words & parts)


@cache
def _topics() -> dict[str, set[str]]:
    return {topic: set(entries(text)) for topic, text in rules("context")["topics"].items()}


def is_plural(name: str) -> bool:
    """Return whether a name ends in the plural of a known word, as `num_addresses` does."""
    vocabulary = known_words()
    word = "".join(words_of(_CAMEL_HUMP.sub(" ", name[:_LONGEST_NAME]))[-1:])
    return word.endswith("s") and word not in vocabulary.words and vocabulary.known(word) is not None


def is_label_word(word: str) -> bool:
    """Return whether a folded word is common in field names."""
    return len(word) > 2 and known_words().known(word) is not None
