"""The string formats of JSON Schema that a mask could break, as patterns."""

from typing import NamedTuple


class Format(NamedTuple):
    pattern: str
    blanks: tuple[str, ...]  # placeholders, best first


_YEAR = r"(?!0000)[0-9]{4}"
_LEAP_YEAR = r"(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)"
_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = rf"(?:{_YEAR}-{_DAY}|{_LEAP_YEAR}-02-29)"
_HOURS = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_HOURS}:[0-5][0-9](?:\.[0-9]+)?(?:[Zz]|[-+]{_HOURS})"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_HEX = "[0-9A-Fa-f]"
_GROUP = rf"{_HEX}{{1,4}}"
_ATOM = r"[^@\s.]+"
_URI_PART = rf"(?:[A-Za-z0-9._~:/?@!$&'()*+,;=-]|%{_HEX}{{2}})*"


def _groups(least: int, most: int) -> str:
    """Return the pattern of so many groups of an IPv6 address."""
    if not most:
        return ""
    return rf"(?:{_GROUP}(?::{_GROUP}){{{max(least - 1, 0)},{most - 1}}}){'' if least else '?'}"


_IPV6 = "|".join([_groups(8, 8), *(f"{_groups(n, n)}::{_groups(0, 7 - n)}" for n in range(8))])

FORMATS = {
    name: Format(f"^(?:{pattern})$", tuple(blanks))
    for name, (pattern, *blanks) in {
        "date": (_DATE, "1970-01-01"),
        "date-time": (f"{_DATE}[Tt]{_TIME}", "1970-01-01T00:00:00Z"),
        "time": (_TIME, "00:00:00Z"),
        "email": (rf"{_ATOM}(?:\.{_ATOM})*@{_ATOM}(?:\.{_ATOM})+", "redacted@example.com", "x@x.test"),
        "ipv4": (rf"{_OCTET}(?:\.{_OCTET}){{3}}", "0.0.0.0"),
        "ipv6": (_IPV6, "::"),
        "uri": (rf"[A-Za-z][A-Za-z0-9+.-]*:{_URI_PART}(?:#{_URI_PART})?", "urn:x"),
        "uuid": (rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}", "00000000-0000-0000-0000-000000000000"),
    }.items()
}
