"""Finds the values in a line of a log that their layout, label or place shows to be personal."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress

from catalog_pipeline.detect.findings import Span, without_overlaps
from catalog_pipeline.detect.identifiers import find_emails
from catalog_pipeline.detect.log_labels import NAMES, PHRASES, SECRETS, classify_labelled, meaning_of
from catalog_pipeline.model.segments import holds_segments

USER_AGENT = r"""\b(?:Mozilla|Opera|Dalvik)/\d[\d.]*+(?:[ +](?:\((?:[^()"]|\([^()"]{0,40}\)){0,200}+\)
    |[A-Z][\w-]{1,30}+/\w[\w.+-]*+|Mobile|Safari|like[ ]Gecko|Ubuntu)){0,20}+"""

_LONGEST_VALUE = 2000
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_HEX = r"[\dA-Fa-f]"
_LAYOUTS = re.compile(
    rf"""(?=[\d+(:A-Fa-fMOVv])(?:{USER_AGENT} | \b[Vv]ersion\W{{1,3}}\d[\d.]*+ | \bv\d[\d.]*+  # no addresses
    | (?<!\d)(?<!\d\.)(?P<IP_ADDRESS>{_OCTET}(?:\.{_OCTET}){{3}})(?!\d|\.\d+\.\d)
    | (?<![\w-])(?<!\b\w\w:)
      (?P<MAC_ADDRESS>{_HEX}{{2}}(?P<mark>[:-]){_HEX}{{2}}(?:(?P=mark){_HEX}{{2}}){{4}})(?!\w|(?P=mark)\w)
    | (?<!\w)(?=[\dA-Fa-f:]{{0,35}}::|(?:{_HEX}{{1,4}}:){{7}})
      (?P<IPV6>{_HEX}{{0,4}}(?::{_HEX}{{0,5}}){{2,8}})(?!\w|\.\d)
    | (?<![\w.+/-])(?<!\d:)(?<!:\d\d[ ])
      (?P<PHONE>(?:\+[1-9](?:[ ()-]{{0,2}}\d){{8,14}} | \(\d{{2,5}}\)(?:[ .-]?\d){{5,9}}
      | (?:0{{0,2}}1-)?\d{{3}}(?P<dash>[.-])\d{{3}}(?P=dash)\d{{4}} | 0[1-9](?:\.\d\d){{4}}
      | (?<!\d[ ])(?!\d\d[/-]\d\d[/ -]\d\d(?:\d\d)?[ :])(?=(?:\D?\d){{9}})
        0[1-9]\d{{0,3}}[ /-](?:[ -]?\d){{5,9}}
      | (?<!\d[ ])(?<!\d"[ ])\d{{2,3}}[ ]\d{{3}}[ ](?:\d{{3,4}}|\d\d[ ]\d\d)(?![ ]\d))(?:x\d{{1,5}})?)
      (?!\w|[.:/-]\d))""",
    re.X,
)
_LOGIN = r"[^\W\d][\w.$-]{0,63}+"
_LOGIN_PLACES = re.compile(
    rf"""[ ]-[ ]([^\s\["]{{1,64}})[ ]\[\d\d/\w{{3}}/\d{{4}}:            # before the time of an access line
    | (?:/home/|[/\\]Users[/\\]{{1,2}}|/~|/var/mail/)({_LOGIN})        # a home folder
    | \b(?:for|user|as)[ ]({_LOGIN})                                   # who logs in, and from where
      (?:[ ]from[ ]\S{{0,60}}[\d.:]{{3}}|[ ]by[ ]\S{{0,60}}\(uid|[ ]logged[ ]|:[ ]auth|[ ]\S{{7,45}}[ ]port)
    | \b(?:for|of)[ ]user[ ]({_LOGIN})$
    | (?<![\w.%+-])({_LOGIN})(?:\(uid=|['`]?@['`]?(?:[a-z%\[]|\d+\.\d+\.\d+\.))  # at a host or a database
    | :[ ]++\(?({_LOGIN})(?:[ ]:[ ]\w+=|\)[ ][A-Z]{{3}})               # before the command that it ran
    """,
    re.X,
)
_CREDENTIALS = re.compile(r"://([^\s/:@]{0,64}):([^\s/]{1,200})@")
_SEGMENT = re.compile(
    r"(?:(?<![\w|*+])|(?<=\\[rn])|(?<=#01[25]))(?!ERR)[A-Z][A-Z\d]{1,2}[|*+](?=(?:.{0,60}?[|*+^:]){2})"
)
_SEGMENT_REACH, _MOST_SEGMENTS_TRIED = 200, 20

_LABEL = re.compile(
    r"""(?<![\w-])(?P<label>[^\W\d][\w-]{0,40}+)
    (?:(?P<pair>["'],[ ]?(?:["']value["']:[ ]?)?)(?=["'][^"']*+["'][\])}])  # `["dob", "…"]`
    |\\{0,3}["'\]]?(?:[ ]?(?P<equals>=>|={1,2}|(?i:[ ]i?like[ ]))[ ]?|(?P<colon>[ ]?:)\s{0,8}+|(?P<tag>>))
    |[ ](?:(?:is|was|on|to|no\.|number|id)[ ])?\#?|/)""",
    re.X,
)
# After a colon, even an ordinary word is a value of these kinds.
_STATED = (*NAMES, "HEALTH", "RELIGION", "ETHNICITY", "GENDER")
_WORDS_BEFORE = re.compile(r"(?:(?<![\w-])[^\W\d_]{2,20}[ .]){1,2}$")
_QUOTED = re.compile(
    r"""\[?[NEbu]?(?:\\"(.{0,2000}?)\\"|"((?:[^"\\]|\\.){0,2000}+)"|'((?:[^'\\]|''|\\.|'(?=\w)){0,2000}+)'|`([^`]{0,200})`)"""
    r"|<([^<>\s]{0,200})>|\[([^\[\]=,\"']{0,200})\]"
)
_WORD = r"""(?:[^\s"',;&|<>(){}\[\]=?/\\]|(?<=\w)['\\](?=\w)|(?<=\d)/(?=\d\d?\b|\d{4}\b)){1,200}"""
_NOT_LABEL = r"(?![\w.-]{1,40}+ ?[=:])"
_BARE = re.compile(rf"{_WORD}(?<![.:!])")
_BARE_NAME = re.compile(
    rf"{_WORD}(?: (?:(?:v[ao]n|de[lnr]?|d[aiu]|l[ae]) ){{0,2}}"
    rf"(?![a-z\d]|(?:AND|OR|WHERE|LIMIT|ORDER)\b){_NOT_LABEL}\w[\w'’-]*+){{0,4}}(?<![.:!])"
)
_BARE_NUMBER = re.compile(rf"\(?{_WORD}(?:\)? ?(?<=[ )])\d[\d-]++(?![\w:])){{0,5}}(?<![.:!])")
_BARE_PHRASE = re.compile(rf"{_WORD}(?: {_NOT_LABEL}{_WORD}){{0,40}}")
_BARE_SECRET = re.compile(r"""(?:(?:Bearer|Basic|Token) )?([^\s"'&<\\]{1,2000})(?<![,;.)}\]])""")
# `(name, dob) VALUES ('…', '…'), (…)` and `(name, dob)=(…, …)`
_COLUMNS = re.compile(r"""\(([\w\s,."`\\]{1,2000}+)\)(?:=|\s*+(?i:VALUES)\s*+)(?=\()""")
_CELL = re.compile(
    r"""[(,]\s*+(?:[NE]?'((?:[^']|'')*+)'[^,()]*+|((?:[^,()']|\([^()]*+\))*+))(?=[,)])(\)\s*+,\s*+(?=\())?"""
)


def find_log_values(text: str) -> list[Span]:
    """Return the personal values in a line, in order. Of two equal spans, that of a layout counts."""
    hidden = _CREDENTIALS.sub(lambda found: " " * len(found[0]), text)  # `password@host` is no address
    found = [*find_emails(hidden), *_by_layout(text), *_by_label(text), *_by_place(text)]
    return without_overlaps(found) if len(found) > 1 else found


def _by_layout(text: str) -> Iterator[Span]:
    for match in _LAYOUTS.finditer(text):
        if match.lastgroup == "IPV6":
            yield from _ipv6(match[0], match.start())
        elif match.lastgroup and not match[0].startswith(("127.", "0.", "255.")):
            yield Span(*match.span(), match.lastgroup)
    for _, match in zip(range(_MOST_SEGMENTS_TRIED), _SEGMENT.finditer(text), strict=False):
        if holds_segments(text[match.start() : match.start() + _SEGMENT_REACH]):
            yield Span(match.start(), len(text.rstrip("\"'}] ")), "FREE_TEXT")
            break


def _ipv6(text: str, start: int) -> Iterator[Span]:
    """Yield an address, which a port or a colon may follow."""
    for address in (text, text.rpartition(":")[0]):
        with suppress(ValueError):
            if int(ipaddress.IPv6Address(address)) >> 16 and any(map(str.isdigit, address)):
                yield Span(start, start + len(address), "IP_ADDRESS")
            return


def _by_place(text: str) -> Iterator[Span]:
    for match in _CREDENTIALS.finditer(text):
        yield from _judged("user", text, *match.span(1), True)
        yield Span(*match.span(2), "PASSWORD")
    for match in _LOGIN_PLACES.finditer(text):
        start, end = match.span(match.lastindex or 0)
        yield from _judged("user", text, start, start + len(text[start:end].rstrip(".")), True)
    for match in _COLUMNS.finditer(text):
        labels, at, column = [each.strip(' \t"`\\') for each in match[1].split(",")], match.end(), 0
        while cell := _CELL.match(text, at):
            span = cell.span(1 if cell[1] is not None else 2)
            yield from _judged(labels[min(column, len(labels) - 1)], text, *span, True)
            at, column = cell.end(), 0 if cell[3] else column + 1


def _by_label(text: str) -> Iterator[Span]:
    for match in _LABEL.finditer(text):
        label, at, sign = match["label"], match.end(), match.lastgroup
        if sign != "label" and (
            before := _WORDS_BEFORE.search(text, max(match.start() - 42, 0), match.start())
        ):
            label = before[0].replace(".", " ") + label
        if not (meaning := meaning_of(label)):
            continue
        if quoted := _QUOTED.match(text, at):
            yield from _judged(label, text, *quoted.span(quoted.lastindex or 0), True)
        elif sign == "tag":
            yield from _judged(label, text, at, text.find("</", at, at + _LONGEST_VALUE), True)
        elif bare := _extent(meaning.kind, sign != "label").match(text, at):
            is_assigned = sign == "equals" or (
                sign == "colon" and meaning.is_sure and meaning.kind in _STATED
            )
            yield from _judged(label, text, *bare.span(bare.lastindex or 0), is_assigned)


def _extent(kind: str, has_sign: bool) -> re.Pattern[str]:
    """Return the pattern of a value without quotes, which depends on its kind."""
    if kind in SECRETS:
        return _BARE_SECRET if has_sign else _BARE
    if kind in PHRASES:
        return _BARE_PHRASE if has_sign else _BARE
    if kind in (*NAMES, "CITY", "USERNAME", "person"):
        return _BARE_NAME if has_sign else _BARE
    return _BARE_NUMBER if kind in ("PHONE", "SSN", "CREDIT_CARD", "NATIONAL_ID", "TAX_ID") else _BARE


def _judged(label: str, text: str, start: int, end: int, is_assigned: bool) -> Iterator[Span]:
    value = text[start:end] if 0 < end - start <= _LONGEST_VALUE else ""
    if value and (kind := classify_labelled(label, value, is_assigned)):
        yield Span(start, end, kind)
