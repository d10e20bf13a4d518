"""What can be said of a token of prose, and of the gap before it, without looking at their neighbours."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.languages import is_foreign_function_word
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.text_tokens import END, is_harmless, is_word
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword, is_month
from catalog_pipeline.detect.word_lists import ENGLISH, GERMAN, own_words, stop_words

_GRAMMAR = re.compile(
    r"I|['’]\w+|\w+['’]|(?i:(?:do|does|did|is|are|was|were|ha[sd]|have|ca|wo|ai|(?:c|w|sh)ould)n['’]?t)"
)
_HOUSE_NUMBER = re.compile(r"\d{1,5}(?:[A-Za-z]|st|nd|rd|th|[/ -]\d{1,4})?")
_LONGEST_COUNT = 3
_LONGEST_ABBREVIATION = 4
_SHORTEST_STREET_NAME = 4


class _Bit(IntEnum):
    """Its members are powers of two. They combine into plain numbers, far faster than those of `IntFlag`."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return 1 << count


class Trait(_Bit):
    # A token has one of these roles, which are in order of rising doubt.
    FUNCTION = auto()  # It is never part of a name, such as "the" or "12:30".
    PLAIN = auto()  # It is an ordinary word in lower case.
    TITLE = auto()
    COUNT = auto()  # It is a number of up to three digits.
    NAME_PART = auto()  # It is a name only beside one, such as "price" or "Order".
    CAPITALISED = auto()  # It is an ordinary word, whose capital only the start of a sentence explains.
    AMBIGUOUS = auto()  # It is a name unless its neighbours show otherwise, such as "bill" or "Price".
    NAME = auto()  # It is a name, a place or an unknown word.
    VALUE = auto()  # It is a longer number, a code, or an email or web address.

    # It may have any of these too.
    LOWER = auto()
    SINGLE = auto()  # It is one letter or digit.
    SHORT = auto()  # It may be an abbreviation, so a full stop after it need not end a sentence.
    PAST = auto()  # It is an English verb that a name may follow, such as "called".
    GIVEN_NAME = auto()  # It is one in some country.
    IN_GERMAN = auto()  # Its language gives each noun a capital.
    FOREIGN = auto()  # It suggests that its text is not in English.
    MONTH = auto()
    STREET = auto()
    HOUSE_NUMBER = auto()
    YEAR = auto()

    # It is in the list of this name in rules/lexicon.toml.
    DETERMINERS = auto()
    SUBJECTS = auto()
    OBJECTS = auto()
    PARTICLES = auto()
    SHORT_TITLES = auto()
    BEFORE_MONTHS = auto()
    AGES = auto()


class Gap(_Bit):
    SPACE = auto()
    JOINING = auto()  # It may stand inside a name.
    STOP = auto()  # It is a full stop and a space.
    COMMA = auto()
    LINE_END = auto()
    SENTENCE_END = auto()
    CLAUSE_START = auto()
    UNIT = auto()


_GAPS = {
    Gap.SPACE: re.compile(r"\A[ \u00a0-]\Z"),
    Gap.JOINING: re.compile(r"\A(?:[ \u00a0]{1,2}|[._-]| #)\Z"),
    Gap.STOP: re.compile(r"\A\. \Z"),
    Gap.COMMA: re.compile(r"\A\.?, {0,2}\Z"),
    Gap.LINE_END: re.compile(r"\n"),
    Gap.SENTENCE_END: re.compile(r"""[.!?…]["'”’»)]{0,2}\s|[\n¿¡|•]"""),
    Gap.CLAUSE_START: re.compile(r"""[:;"“„«(\[>*–—]|\s['-]"""),
    Gap.UNIT: re.compile(r"\A ?[%€$£¥°]|[€$£¥]\Z"),
}


@lru_cache(maxsize=1024)
def traits_of_gap(gap: str) -> int:
    return sum(trait for trait, pattern in _GAPS.items() if pattern.search(gap))


@lru_cache(maxsize=200_000)
def traits_of_token(token: str, languages: tuple[str, ...]) -> int:
    if token == END:
        return 0
    single = Trait.SINGLE * (len(token) == 1)
    if not is_word(token):
        is_count = len(token) <= _LONGEST_COUNT and token.isdecimal()
        role = Trait.COUNT if is_count else Trait.FUNCTION if is_harmless(token) else Trait.VALUE
        is_year = len(token) == 4 and token.startswith(("19", "20"))
        return (
            role | single | Trait.YEAR * is_year | Trait.HOUSE_NUMBER * bool(_HOUSE_NUMBER.fullmatch(token))
        )
    folded, role = fold(token), _role(token, Lexicon(languages))
    return (
        role
        | single
        | _listed_traits().get(folded, 0)
        | Trait.LOWER * token.islower()
        | Trait.SHORT * (len(token) <= _LONGEST_ABBREVIATION)
        | Trait.PAST * token.endswith("ed")
        | Trait.GIVEN_NAME * (folded in dictionaries.first_names())
        | Trait.IN_GERMAN * (GERMAN in languages)
        | Trait.FOREIGN * ((role is Trait.NAME and token.islower()) or is_foreign_function_word(token))
        | Trait.MONTH * (is_month(token) and not is_keyword(token))
        | Trait.STREET * _is_street(token, folded)
    )


@cache
def _listed_traits() -> dict[str, int]:
    traits: dict[str, int] = {}
    for trait in (trait for trait in Trait if trait >= Trait.DETERMINERS):
        for word in own_words(trait.name.lower()):
            traits[word] = traits.get(word, 0) | trait
    return traits


def _is_street(word: str, folded: str) -> bool:
    """Return whether a word is a kind of street, such as "Lane", or ends in one, such as "Amselweg"."""
    if folded in listed("streets"):
        return word not in stop_words(ENGLISH)
    return word[0].isupper() and folded.endswith(tuple(listed("street_endings")), _SHORTEST_STREET_NAME)


def _role(word: str, lexicon: Lexicon) -> Trait:
    if _GRAMMAR.fullmatch(word):
        return Trait.FUNCTION
    if "-" in word:
        parts = [part for part in word.split("-") if len(part) > 1]
        return max((max(_role(part, lexicon), Trait.PLAIN) for part in parts), default=Trait.NAME)
    if len(word) == 1 and word != word.swapcase():
        return Trait.FUNCTION if word.islower() else Trait.CAPITALISED
    folded = fold(word)
    if folded in own_words("titles") or folded in own_words("short_titles"):
        return Trait.TITLE
    if folded in own_words("shorthand") and not word.istitle():
        return Trait.PLAIN
    kind = lexicon.kind(word)
    if (is_month(word) or folded in own_words("weekdays")) and word not in stop_words(ENGLISH):
        is_name = kind is WordKind.AMBIGUOUS and (is_month(word) or folded in dictionaries.first_names())
        return Trait.AMBIGUOUS if is_name else Trait.PLAIN
    if kind in (WordKind.PLAIN, WordKind.AMBIGUOUS):
        return _role_of_ordinary(word, kind is WordKind.AMBIGUOUS, (ENGLISH, *lexicon.languages))
    return Trait.NAME


def _role_of_ordinary(word: str, is_name: bool, languages: tuple[str, ...]) -> Trait:
    folded = fold(word)
    is_function = any(word.lower() in stop_words(language) for language in languages)
    is_given = is_name and any(folded in dictionaries.first_names_in(language) for language in languages)
    if word.islower():
        if is_function:
            return Trait.NAME_PART if is_given else Trait.FUNCTION
        return Trait.AMBIGUOUS if is_given else Trait.NAME_PART if is_name else Trait.PLAIN
    if is_name:
        is_everyday = dictionaries.is_ordinary(folded) and folded not in dictionaries.last_names_in(ENGLISH)
        if is_given or not (is_function or is_everyday):
            return Trait.AMBIGUOUS
    elif len(word) > 2 and (is_keyword(word.lower()) or word.isupper()):  # two capitals may be a state
        return Trait.NAME_PART
    return Trait.NAME_PART if GERMAN in languages else Trait.CAPITALISED
