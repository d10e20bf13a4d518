"""The tests of a value that a pattern cannot make. values.toml refers to them by name."""

import importlib
import ipaddress
import re
from collections.abc import Callable
from functools import cache, partial

from catalog_pipeline.detect import dictionaries, recognizers
from catalog_pipeline.detect.folded_text import LETTERS, fold, words_of
from catalog_pipeline.detect.genders import is_title
from catalog_pipeline.detect.identifiers import has_iban_layout, is_card, is_iban, is_unit
from catalog_pipeline.detect.person_names import LIKELY, SURE, is_no_name, name_points
from catalog_pipeline.detect.rulebook import entries, listed, rules
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind

Check = Callable[[str], bool]

_PHONE_REGIONS = ("US", "GB", "FR", "ES", "IN", "CN")
_ASIAN_ADDRESS = re.compile(r"[都道府県省市].*[区町村县路街].*\d|[시도군구] .*[로길동가] ?\d|ถนน|ซอย|[ถตอ]\.")
_LIST_MARK = re.compile(r"[,;|] ?| and | & ")
_AMOUNT = r"\d{1,9}(?:[,. ]\d{3}){0,2}"
_BAND = re.compile(
    rf"\D*(?P<low>{_AMOUNT})(?:\D{{0,4}}(?:[-~]| (?:to|a|bis|tot) )\D{{0,4}}(?P<high>{_AMOUNT}))?\D*"
)
_OPEN_END = re.compile(
    r"^[<>≤≥]|\+$|\d0s$|\b(?:under|over|below|above|less|more|up|older|unter|uber|ab|bis|moins|plus|menos|mas|mais)\b"
)
_VIN_LETTERS = dict(zip("ABCDEFGHJKLMNPRSTUVWXYZ", map(int, "12345678123457923456789"), strict=True))
_VIN_WEIGHTS = (8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2)


def _international_phone(text: str) -> bool:
    import phonenumbers

    # A signed decimal, such as a coordinate, can have a possible number's digits.
    if re.fullmatch(r"\+\d+\.\d+", text) and not re.fullmatch(r"\+\d\d?\.\d{9,10}", text):
        return False
    return phonenumbers.is_possible_number_string(text, "ZZ")


def _national_phone(text: str) -> bool:
    import phonenumbers

    kinds = (phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE)
    try:
        # Nearly any digits are some country's fixed line.
        return any(phonenumbers.number_type(phonenumbers.parse(text, at)) in kinds for at in _PHONE_REGIONS)
    except phonenumbers.NumberParseException:
        return False


def _not_a_date(text: str) -> bool:
    return not re.match(r"\d\d?[/ -]\d\d?[/ -](19|20)\d\d\b", text)


def _ip_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _vin(text: str) -> bool:
    """Check a VIN's ninth character, which is a check digit or, often outside North America, a Z."""
    values = [_VIN_LETTERS.get(char) or int(char) for char in text]
    check = sum(value * weight for value, weight in zip(values, _VIN_WEIGHTS, strict=True)) % 11
    return text[8] in ("0123456789X"[check], "Z")


def _street(text: str) -> bool:
    if _ASIAN_ADDRESS.search(text):
        return True
    words = words_of(text)
    # Prose has many more lower-case words than an address.
    is_prose = sum(word.islower() and len(word) > 2 for word in text.split()) > 3 and not text.islower()
    if is_prose or not 0 < len(words) <= 16 or " " not in text:
        return False
    return (
        (len(words) > 1 and not listed("streets").isdisjoint(words))
        or any(map(_is_street_compound, words[:3]))
        or (text[0].isdigit() and not dictionaries.street_types().isdisjoint(words[1:4]))
        or (
            len(words) > 2
            and words[0] in dictionaries.street_types()
            and not dictionaries.is_ordinary(words[0])
        )
    )


def _street_name(text: str) -> bool:
    words = words_of(text) or [""]
    ends = {word for word in (words[0], words[-1]) if len(word) > 2}
    return (1 < len(words) <= 5 and not listed("streets").isdisjoint(ends)) or _is_street_compound(words[-1])


def _is_street_compound(word: str) -> bool:
    return (
        len(word) > 6
        and word.endswith(tuple(listed("street_endings")))
        and not dictionaries.is_ordinary(word)
    )


def _plain(text: str) -> str:
    return fold(text).replace("-", " ").replace(".", "")


def _is_named(names: Callable[[], frozenset[str]], text: str) -> bool:
    plain = _plain(text.rstrip("0123456789") if text[0].isupper() else text)
    if plain.isascii() and (len(plain) < 3 or (text.islower() and dictionaries.is_ordinary(plain))):
        return False
    return plain in names() or ("-" in text and all(part in names() for part in plain.split()))


def _city(text: str) -> bool:
    return _is_named(dictionaries.cities, re.sub(r", ?[A-Z]{2}$", "", text))


def _likely_city(text: str) -> bool:
    words = words_of(text) or [""]
    shaped = words[-1].endswith(tuple(listed("town_endings"))) or words[0] in listed("town_beginnings")
    return (shaped and not text.islower() and not _ordinary(text)) or _city(text)


def _organisation(text: str) -> bool:
    words = words_of(text.replace(".", ""))
    marked = any(mark in text for mark in listed("organisation_marks"))
    opens = bool(words) and (words[0] in _firms("openings") or words[-1].endswith(_firms("endings")))
    return marked or opens or " & " in text or not listed("organisations").isdisjoint(words[1:])


@cache
def _firms(part: str) -> tuple[str, ...]:
    return tuple(entries(rules("values")["firms"][part]))


def is_unlisted_name(text: str, languages: tuple[str, ...] = ()) -> bool:
    """Return whether a text has no ordinary word or place in it, and so may be a name that no list holds."""
    kinds = {Lexicon(languages).kind(word) for word in re.findall(LETTERS, text)}
    return kinds <= {WordKind.NAME, WordKind.UNKNOWN} and not _organisation(text)


def _band(text: str) -> bool:
    """Return whether a text is a range such as `30-39`, or open at one end such as `65+`."""
    if not (found := _BAND.fullmatch(fold(text))):
        return False
    if not found["high"]:
        return bool(_OPEN_END.search(found[0]))
    low, high = (int(re.sub(r"\D", "", found[end])) for end in ("low", "high"))
    return low < high and (low % 5 in (0, 1) or high % 5 in (0, 4))


def _ordinary(text: str) -> bool:
    """Return whether a text is made of everyday words, and is not a name that happens to use them."""
    words = [word for word in words_of(text) if len(word) > 2]
    return bool(words) and all(map(dictionaries.is_ordinary, words)) and name_points(text) < LIKELY


def _phrase(text: str) -> bool:
    """Return whether a text reads as a title or description rather than a name."""
    words = [
        word for word in words_of(text) if word not in listed("titles") and word not in listed("particles")
    ]
    return (len(words) > 4 and text.islower()) or (len(words) > 1 and any(map(is_no_name, words)))


def _handle(text: str) -> bool:
    """Return whether a text is a login like `ubrandl` or `una88`, and not a bare name or an everyday word."""
    first, last = dictionaries.first_names(), dictionaries.last_names()
    words = words_of(text)
    unusual = [word for word in words if not dictionaries.is_ordinary(word)]
    if not unusual:
        return False
    has_a_name = any(len(word) > 3 and (word in first or word in last) for word in unusual)
    if has_a_name and (len(words) > 1 or text[-1].isdigit()):
        return True
    word = words[0]
    halves = ((word[:cut], word[cut:]) for cut in range(3, len(word) - 2))
    return (len(word) > 4 and word[1:] in last and word not in last) or any(
        (a in first and b in last) or (a in last and b in first) for a, b in halves
    )


# These read Faker's dictionaries, which take a moment to load.
WORD_CHECKS: dict[str, Check] = {
    "full_name": lambda text: any(name_points(part) >= SURE for part in (text, _LIST_MARK.split(text)[0])),
    "likely_full_name": lambda text: name_points(text) >= LIKELY,
    "first_name": partial(_is_named, dictionaries.first_names),
    "last_name": partial(_is_named, dictionaries.last_names),
    "middle_name": lambda text: len(text.rstrip(".")) == 1 or _is_named(dictionaries.first_names, text),
    "street_name": _street_name,
    "city": _city,
    "likely_city": _likely_city,
    "region": lambda text: _plain(text) in dictionaries.regions(),
    "ordinary": _ordinary,
    "phrase": _phrase,
    "handle": _handle,
    "unlisted_name": is_unlisted_name,
}
_CHECKS: dict[str, Check] = {
    **WORD_CHECKS,
    "any": lambda _: True,
    "card": is_card,
    "title": is_title,
    "iban": is_iban,
    "iban_layout": has_iban_layout,
    "international_phone": _international_phone,
    "national_phone": _national_phone,
    "not_a_date": _not_a_date,
    "not_a_unit": lambda text: not is_unit(text),
    "ip_address": _ip_address,
    "vin": _vin,
    "band": _band,
    "street": _street,
    "organisation": _organisation,
}


@cache
def find_check(name: str) -> Check:
    library, _, member = name.partition(".")
    if library == "presidio":
        return partial(recognizers.recognizes, member)
    if library == "stdnum":
        check: Check = importlib.import_module(name).is_valid
        return check
    return _CHECKS[name]
