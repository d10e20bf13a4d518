"""Tells an envelope, which only delivers records, from a document that has a list among its data."""

# Lists of words read best as text.
# ruff: noqa: SIM905

import re
from collections.abc import Mapping
from typing import Any

# Of the setting that says that `records` was found and not stated.
IS_FOUND = "records_were_found"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A key is part of an envelope if it has one of these words, and no words but these and the neutral ones.
_PAGING = frozenset("continuation cursor more next offset page pages pagination paging prev previous".split())
_COUNTING = frozenset("count limit num skip total".split())
_STATUS = frozenset("ok status success".split())
_DELIVERY = frozenset(
    "api elapsed error errors etag export exported extracted footer generated header link links meta "
    "metadata odata request response schema shards took trailer version warning warnings".split()
)
_OWN = _PAGING | _COUNTING | _STATUS | _DELIVERY
# These say nothing alone: an order has a date and a source too.
_NEUTRAL = frozenset(
    "after at before by code context created current data date elements entries file first format "
    "found has head hits href http id index info is item items kind last max message ms msg no number "
    "object of on out per record records result results returned row rows score self size source start "
    "summary system text time timed timestamp token uri url value".split()
)
# These are neutral only as a part of a longer key, such as `request_id`.
_NAMING = frozenset("data id no number item items value text".split())
_GROUPS = frozenset("footer head header info meta metadata summary trailer".split())
_OUTCOMES = re.compile(
    r"ok(ay)?|success(ful)?|succeeded|done|complete|error|fail(ed|ure)?|true|false|\d+( \D+)?", re.I
)
_COUNT = re.compile(r"\d+")
_MARKS = {("type", "FeatureCollection"), ("object", "list")}


def is_envelope(beside: Mapping[Any, Any]) -> bool:
    """Say whether all that stands beside a list is paging, counts, a status or the like.

    A value may be None where only its name is known.
    """
    return not beside or (may_be_envelope(beside) and any(_delivers(*entry) for entry in beside.items()))


def may_be_envelope(beside: Mapping[Any, Any]) -> bool:
    """Say whether these members, which may be only some of them, hold nothing that is plainly data."""
    return all(isinstance(key, str) and _is_no_data(key, value) for key, value in beside.items())


def has_paging(beside: Mapping[str, Any]) -> bool:
    return any(_words(key) & _PAGING for key in beside)


def _delivers(key: str, value: Any) -> bool:
    inner = isinstance(value, Mapping) and any(_delivers(str(name), each) for name, each in value.items())
    return bool(_words(key) & _OWN) or _is_mark(key, value) or inner


def _is_mark(key: str, value: Any) -> bool:
    return isinstance(value, str) and (key, value) in _MARKS


def _is_no_data(key: str, value: Any) -> bool:
    words = _words(key)
    if _is_mark(key, value):
        return True
    if not words or not words <= _OWN | _NEUTRAL or words <= _NAMING:
        return False
    if isinstance(value, Mapping):
        # Paging may have any members. A header may as well be that of an invoice.
        return not words <= _GROUPS | _NEUTRAL or may_be_envelope(value)
    if value is None or isinstance(value, list):
        return not value or bool(words & (_PAGING | _DELIVERY))
    text = value.decode(errors="replace") if isinstance(value, bytes | bytearray) else str(value)
    if words & _STATUS and words <= _STATUS | {"code", "http", "response"}:
        return bool(_OUTCOMES.fullmatch(text.strip()))  # `shipped` is the status of an order
    return words != {"total"} or bool(_COUNT.fullmatch(text.strip()))  # 59.90 is the total of a cart


def _words(key: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(key)}
