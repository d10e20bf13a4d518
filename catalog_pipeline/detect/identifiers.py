"""Emails, IBANs and payment cards: values that prove what they are, wherever they stand."""

import re
from collections.abc import Iterator

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.model.lazy_patterns import lazy_pattern

# (lowest and highest first four digits, lengths)
CARD_ISSUERS = (
    (4000, 4999, (13, 16, 19)),  # Visa
    (5100, 5599, (16,)),  # Mastercard
    (2200, 2720, (16,)),  # Mir, Mastercard
    (3400, 3499, (15,)),  # American Express
    (3700, 3799, (15,)),
    (3000, 3059, (14, 16)),  # Diners Club
    (3600, 3699, (14, 16)),
    (3800, 3999, (14, 16)),
    (3500, 3599, (16, 19)),  # JCB
    (1800, 1800, (15,)),
    (2131, 2131, (15,)),
    (5000, 5099, (16, 18, 19)),  # Maestro, Dankort, Verve
    (5600, 5899, (16, 18, 19)),
    (6000, 6799, (16, 18, 19)),  # Discover, UnionPay, RuPay, Maestro
)
_LUHN_DOUBLED = str.maketrans("0123456789", "0246813579")

IBAN_COUNTRIES = (
    "A[DELTZ]|B[AEGHIRY]|C[HRYZ]|D[EJKO]|E[EGS]|F[IKOR]|G[BEILRT]|H[NRU]|I[ELQST]|JO|K[WZ]|L[BCITUVY]"
    "|M[CDEKNRTU]|N[ILO]|OM|P[KLST]|QA|R[OSU]|S[ACDEIKMOTV]|T[LNR]|UA|V[AG]|XK|YE"
)

# The repeats are bounded, so that a long word costs linear time.
EMAIL = re.compile(
    r"\w[\w.%+'’-]{0,63}(?:@|%40)(?:[^\W_](?:[^\W_]|-){0,62}\.){1,8}(?:xn--\w+|[^\W\d_]{2,24})"
)
_IMAGE_SCALE = re.compile(r"@\dx\.(?:png|jpe?g|gif|webp|svg)$")
_IBAN_START = lazy_pattern(
    rf"(?:(?<![^\W_])|(?<=IBAN))(?=((?:{IBAN_COUNTRIES})\d\d(?:[ -]?[A-Z0-9]){{11,30}}))", re.I
)


def digits_of(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def is_card(text: str) -> bool:
    digits = digits_of(text)
    issued = any(
        len(digits) in lengths and low <= int(digits[:4]) <= high for low, high, lengths in CARD_ISSUERS
    )
    return issued and sum(map(int, digits[::-2] + digits[-2::-2].translate(_LUHN_DOUBLED))) % 10 == 0


def is_iban(text: str) -> bool:
    from stdnum import iban  # slow to import

    return text.isascii() and bool(iban.is_valid(text, check_country=False))


def has_iban_layout(text: str) -> bool:
    """Return whether a text is an IBAN in all but its check digits, as mistyped and invented ones are."""
    from stdnum import iban

    return text.isascii() and is_iban(text[:2] + iban.calc_check_digits(text) + text[4:])


def is_unit(text: str) -> bool:
    return text.rpartition(".")[2] in listed("unit_suffixes")


def find_emails(text: str) -> Iterator[Span]:
    if "@" in text or "%40" in text:
        for match in EMAIL.finditer(text):
            if not (_IMAGE_SCALE.search(match[0]) or is_unit(match[0])):
                yield Span(match.start(), match.start() + len(_without_suffixes(match[0])), "EMAIL")


def _without_suffixes(address: str) -> str:
    rest, _, last = address.rpartition(".")
    is_suffix = last.lower() in listed("file_suffixes") and EMAIL.fullmatch(rest)
    return _without_suffixes(rest) if is_suffix else address


def find_ibans(text: str) -> Iterator[Span]:
    for match in _IBAN_START.finditer(text):
        start, longest = match.span(1)
        # The match may have run on into the next words, so each word's end is tried.
        for end in range(longest, start + 14, -1):
            if text[end - 1].isalnum() and not text[end : end + 1].isalnum() and is_iban(text[start:end]):
                yield Span(start, end, "IBAN")
                break
