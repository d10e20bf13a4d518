"""Reads a field's name and path: which classifications they claim, and whose data it is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache

from catalog_pipeline.detect.folding import fold, words_of
from catalog_pipeline.detect.rulebook import BUILT_IN, entries, rules
from catalog_pipeline.model.paths import DOCUMENT, KEY, TEXT, VALUE, FieldPath

_LONGEST_NAME = 200
_LONGEST_PHRASE = 5
_CAMEL_HUMP = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ELISION = re.compile(r"['’]s\b|\b[dl]['’]", re.I)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese, Korean
_OWNERS = ("person", "site", "thing")
_UNNAMED = (TEXT, VALUE, KEY, DOCUMENT)
_EMPTY_ROLES = {"neutral", "blank"}


class Claim(IntEnum):
    """How firmly a name says that its field is of some classification."""

    DOUBTFUL = 1  # the word is there, but the name seems to be about something else
    ROLE = 2  # it names a kind of person, whom the values may name or only number
    MAYBE = 3
    QUALIFIED = 4  # a sure word among words that we do not know
    SURE = 5


@dataclass
class Term:
    """A word or phrase of a name. One that we do not know has neither roles nor claims."""

    roles: set[str] = field(default_factory=set)
    claims: dict[str, Claim] = field(default_factory=dict)
    text: str = ""  # as the rules spell it, so that evidence never repeats the name itself


@dataclass(frozen=True)
class Header:
    claims: dict[str, tuple[Claim, str]]  # by classification, with the words that make it
    owner: str | None  # "person", "site" or "thing", if the name says
    roles: frozenset[str]
    meaningful: bool  # it has a word that we know, other than a neutral one
    wordy: bool  # it has what looks like a word, unlike `x9` or `column1`


def _contracted(word: str) -> str:
    short = re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))
    return short if len(short) > 2 else word


class _Vocabulary:
    def __init__(self) -> None:
        context = rules("context")
        self.fillers = set(entries(context["fillers"]))
        self.expansions = {
            short: word for word, shorts in context["abbreviations"].items() for short in entries(shorts)
        }
        self.expansions |= {_contracted(word): word for word in entries(context["contracted"])}
        self.words = {*self.fillers, *self.expansions}
        self.terms: dict[str, Term] = defaultdict(Term)
        for role, text in context["roles"].items():
            for phrase in entries(text):
                self._add(phrase).roles.add(role)
        for name, lists in rules("field_names").items():
            for strength, text in lists.items():
                for phrase in entries(text):
                    self._add(phrase).claims[name] = Claim[strength.upper()]
        self.terms = dict(self.terms)
        unspaced = sorted(filter(re.compile(f"[{_UNSPACED}]").match, self.words), key=len, reverse=True)
        self.unspaced = re.compile(f"({'|'.join(unspaced)}|[a-z]+)")

    def _add(self, phrase: str) -> Term:
        words = words_of(phrase)
        self.words.update(words)
        term = self.terms["".join(self._plain(words))]
        term.text = term.text or phrase
        return term

    def _plain(self, words: Sequence[str]) -> list[str]:
        return [self.expansions.get(word, word) for word in words if word not in self.fillers]

    def known(self, word: str) -> str | None:
        """The word as we list it: in the singular, and with German ae, oe and ue as plain vowels."""
        if word in self.words:
            return word
        singulars = (word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
        forms = (
            *singulars[: 3 if word.endswith("ies") else 2],
            re.sub("(?<=[aou])e", "", word) if "e" in word else "",
        )
        return next((form for form in forms if len(form) > 2 and form in self.words), None)

    def split(self, name: str) -> list[str]:
        words = words_of(_CAMEL_HUMP.sub(" ", _ELISION.sub(" ", name[:_LONGEST_NAME])))
        # Humps can mislead, as in `eMail` and `DoB`.
        whole = fold(name)
        return self._plain(
            [whole] if whole in self.words else [p for word in words for p in self._parts(word)]
        )

    def _parts(self, word: str) -> list[str]:
        if known := self.known(word):
            return [known]
        if re.search(f"[{_UNSPACED}]", word):
            return [part for part in self.unspaced.split(word) if part]
        return self._compound(word) or self._affixed(word)

    def _compound(self, word: str) -> list[str] | None:
        """The fewest known words that spell this one: `custfirstnm`."""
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
                if part and usable and (end not in best or len(best[start]) + 1 < len(best[end])):
                    best[end] = [*best[start], part]
        return best.get(len(word))

    def _affixed(self, word: str) -> list[str]:
        """A long, telling word at either end of an unknown one: `firmentelefon`."""
        for size in range(len(word) - 1, 4, -1):
            for known, parts in (
                (word[-size:], [word[:-size], word[-size:]]),
                (word[:size], [word[:size], word[size:]]),
            ):
                if known in self.terms and Claim.SURE in self.terms[known].claims.values():
                    return parts
        return [word]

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
def _vocabulary() -> _Vocabulary:
    return _Vocabulary()


@lru_cache(maxsize=20_000)
def _words(name: str) -> tuple[str, ...]:
    return tuple(_vocabulary().split(name))


def is_label_word(word: str) -> bool:
    """Whether this folded word is common in field names."""
    return len(word) > 2 and _vocabulary().known(word) is not None


def read_name(name: str) -> Header:
    return read_path((name,))


def read_path(path: FieldPath) -> Header:
    """A leaf's name, completed by its parents where it says little alone: `phone.number`, `name.given`."""
    vocabulary = _vocabulary()
    named = [] if path[-1:] == (KEY,) else [_words(name) for name in path if name not in _UNNAMED]
    *parents, words = named or [()]
    own = terms = list(vocabulary.phrases(words))
    while parents and not _sure(terms):
        parent = parents.pop()
        for phrase in ((*parent[-1:], *words), (*words, *parent[-1:])):
            term = vocabulary.terms.get("".join(phrase))
            if parent and words and term and term.claims:
                return _header([*vocabulary.phrases(parent[:-1]), term], [term], words)
        above = list(vocabulary.phrases(parent))
        generic = all(term.roles & {*_EMPTY_ROLES, "key", "about"} for term in terms)
        if not (generic or (words == ("name",) and _sure(above))):
            break
        terms = [*above, *terms]
    return _header(terms, own, words)


def _sure(terms: list[Term]) -> list[Term]:
    return [term for term in terms if Claim.SURE in term.claims.values()]


def _header(terms: list[Term], own: list[Term], words: Sequence[str]) -> Header:
    """`own` and `words` are the leaf's; `terms` include what its parents add."""
    telling = [term for term in terms if not term.roles & _EMPTY_ROLES]
    claiming = [term for term in telling if term.claims]
    head = next(reversed(_sure(claiming) or claiming), None)
    claims = {name: (Claim.DOUBTFUL, term.text) for term in claiming for name in term.claims}
    if telling and "person" in telling[-1].roles and not _sure(claiming):
        claims |= {name: (Claim.ROLE, telling[-1].text) for name, rule in BUILT_IN.items() if rule.role}
    if head:
        claims |= {name: (_weighed(name, head, telling), head.text) for name in head.claims}
    roles = frozenset(role for term in terms for role in term.roles)
    blank = not telling and all("blank" in term.roles for term in own)
    return Header(
        claims,
        _owner(telling, head) or ("person" if "private" in roles and _sure(claiming) else None),
        roles,
        meaningful=any(term.text and not term.roles & _EMPTY_ROLES for term in own),
        wordy=not blank or (not own and any(len(word) > 1 for word in words)),
    )


def _weighed(name: str, head: Term, terms: list[Term]) -> Claim:
    rule, claim = BUILT_IN[name], head.claims[name]
    others = [term for term in terms if term is not head and term.text not in rule.tolerates]
    roles = {role for term in others for role in term.roles}
    ends_in_a_thing = (
        others and others[-1] is terms[-1] and "thing" in terms[-1].roles and not terms[-1].claims
    )
    if "about" in roles or ends_in_a_thing or ("key" in roles and not rule.identifier):
        return Claim.DOUBTFUL
    if any(not term.text for term in others):
        return Claim.QUALIFIED if claim == Claim.SURE else Claim.DOUBTFUL
    return claim


def _owner(terms: list[Term], head: Term | None) -> str | None:
    """The owner named nearest before the head, or else after it: `store_manager_name`, `nom_client`."""
    at = next((index for index, term in enumerate(terms) if term is head), len(terms))
    nearest = [*reversed(terms[:at]), *terms[at + 1 :], *terms[at : at + 1]]
    return next((role for term in nearest for role in _OWNERS if role in term.roles), None)
