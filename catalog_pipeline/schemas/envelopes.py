"""Tells an envelope, which only delivers records, from a document that has a list among its data."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

# The name of the setting which says that `records` was found, and not stated by the user.
IS_FOUND = "records_were_found"
# Stands for the value of a member that a schema declares.
UNKNOWN = object()


class _Role(Enum):
    """What a member says of the list beside it."""

    PAGING = auto()
    OFFSET = auto()  # is paging beside a count
    COUNT = auto()  # equals the list's length, or stands beside paging
    DETAIL = auto()  # is data unless it stands beside paging
    DONE = auto()  # is data unless it stands beside a count
    STATUS = auto()
    DATA = auto()


class _Rule(NamedTuple):
    role: _Role
    keys: str  # a pattern for keys in lower case, without separators
    values: str  # a pattern for values in lower case; the members of a mapping are judged in turn


_ANY, _WHOLE, _FLAG, _TOKEN = ".*", r"\d+", "true|false", r"\S*"
_SUCCESS = r"ok|okay|true|2\d\d( [a-z ]+)?|0|[a-z ]*\bsuccess(ful|fully)?\b[a-z .!]*"
_JUDGED_CHARACTERS = 1000
_STEP = "(next|prev|previous)"
_POINTER = "(cursor|token|marker|link|url|uri|href)"
_RULES = [
    (_Role.PAGING, "(current|last|per|itemsper|total|num)?pages?(number|num|no|index|size|count)?", _WHOLE),
    (_Role.PAGING, f"(odata)?{_STEP}(page|records)?({_POINTER}|offset)?", _TOKEN),
    (_Role.PAGING, f"((first|last)?page|continuation){_POINTER}|(start|end)?cursors?|continuation", _TOKEN),
    (_Role.PAGING, f"(has(more|{_STEP})|islast)(pages?)?|istruncated|incomplete(results|search)", _FLAG),
    (_Role.PAGING, "pageable|paging|pagination|pageinfo", "instance"),
    (_Role.PAGING, "lastevaluatedkey", _ANY),
    (_Role.OFFSET, "offset|skip|start(at|index)", _WHOLE),
    (_Role.COUNT, "(odata|total|record|row|result|item)?count|limit|maxresults|numfound", _WHOLE),
    (
        _Role.COUNT,
        "total(size)?|(total|num|numberof)(elements|entries|hits|items|records|results|rows)",
        _WHOLE,
    ),
    (_Role.DETAIL, "from|to|start|size|number", _WHOLE),
    (_Role.DETAIL, "first|last|empty|active|(un)?(paged|sorted)", _FLAG),
    (_Role.DETAIL, "label|rel", r"\d+|\.+|self|first|last|.*\b(next|prev|previous)\b.*"),
    (_Role.DETAIL, "first|last|self|href|path|url", r"(https?:/)?/\S*"),
    (_Role.DETAIL, "before|after|expand", _TOKEN),
    (_Role.DETAIL, "sort", _ANY),
    (
        _Role.STATUS,
        "(http|response)?(status|code|statuscode)|ok|success|result|message|msg",
        f"({_SUCCESS})?",
    ),
    (_Role.STATUS, "errors?|warnings?|errorcode", "false|0|"),
    (_Role.DONE, "done", _FLAG),
    (_Role.STATUS, "timedout", _FLAG),
    (_Role.STATUS, "scannedcount|retryattempts|(took|elapsed)(ms)?|maxscore", r"[\d.]+"),
    (_Role.STATUS, "(request|trace|correlation)id|apiversion|etag|odata(context|metadata)", _TOKEN),
    (_Role.STATUS, "(generated|exported)(at|on)?", r"\d{4}-\d\d-\d\d[\dtz .:+-]*|\d{10,13}"),
    (_Role.STATUS, "httpheaders|consumedcapacity|shards", _ANY),
    (_Role.STATUS, "type", "featurecollection"),
    (_Role.STATUS, "object|kind", r"list|\w+#\w+"),
    (_Role.STATUS, "(response)?(meta|metadata|header)|head|info|summary|footer|trailer|links?", ""),
]


class Envelope:
    """Judges the members that stand beside a list, which may be given a few at a time.

    Unwrapping a document loses data, so each member must plainly be paging, a count or a delivery's status.
    """

    def __init__(self, members: Mapping[Any, Any] | None = None) -> None:
        self._roles: set[_Role] = set()
        self._counts: set[str] = set()
        self.add(members or {})

    def add(self, members: Mapping[Any, Any]) -> None:
        for key, value in members.items():
            rules, groups = _rules_for(key), value if isinstance(value, list) and value else [value]
            if not rules:
                self._roles.add(_Role.DATA)
            elif key == "total" and isinstance(value, Mapping) and value.keys() == {"value", "relation"}:
                self._roles.add(_Role.PAGING)  # Elasticsearch counts the hits of all pages
            elif rules[0].values == _ANY:
                self._roles.add(rules[0].role)
            elif all(isinstance(each, Mapping) for each in groups):
                self._roles |= {rules[0].role} & {_Role.PAGING}
                for group in groups:
                    self.add(group)
            else:
                self._roles.add(role := _role_of(value, rules))
                self._counts |= {_text(value)} if role is _Role.COUNT else set()

    @property
    def has_data(self) -> bool:
        return _Role.DATA in self._roles

    @property
    def has_paging(self) -> bool:
        return _Role.PAGING in self._roles or self._roles >= {_Role.OFFSET, _Role.COUNT}

    def wraps(self, length: int | None) -> bool:
        """Return whether the members merely deliver a list of this length, which is None if unknown."""
        if self.has_data or self.has_paging:
            return not self.has_data
        if _Role.DONE in self._roles and not self._counts:
            return False
        return not self._roles & {_Role.OFFSET, _Role.DETAIL} and self._counts <= {str(length)}


def is_envelope_key(key: str) -> bool:
    """Return whether a member of this name may belong to an envelope."""
    return bool(_rules_for(key))


def _rules_for(key: Any) -> list[_Rule]:
    name = re.sub(r"[\W_]", "", str(key).lower())
    return [rule for rule in map(_Rule._make, _RULES) if re.fullmatch(rule.keys, name)]


def _role_of(value: Any, rules: list[_Rule]) -> _Role:
    """Return the role of the first rule that allows a value."""
    usual = rules[0].role
    if value is UNKNOWN:
        return _Role.DETAIL if usual is _Role.STATUS else usual
    if value in (None, []):
        return usual if usual is _Role.PAGING else _Role.STATUS
    if isinstance(value, list):
        return _Role.DATA
    return next((rule.role for rule in rules if re.fullmatch(rule.values, _text(value))), _Role.DATA)


def _text(value: Any) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes | bytearray) else str(value)
    return text.strip().lower()[:_JUDGED_CHARACTERS]
