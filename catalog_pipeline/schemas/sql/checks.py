"""The constraints that a CHECK puts on single columns. What compares two columns is not understood."""

import re
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from catalog_pipeline.model.constraints import NONE, Bound, Constraints
from catalog_pipeline.model.patterns import is_pattern

Found = dict[str, Constraints]  # by the name of the column

_LONGEST_CHECK = 100_000
_MIRRORED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE}
_CASES: dict[type, str] = {exp.Lower: "^[^A-Z]*$", exp.Upper: "^[^a-z]*$"}
_POSIX_CLASSES = {
    "[:alnum:]": "A-Za-z0-9",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


@lru_cache(maxsize=1000)
def check_constraints(condition: str, dialect: str) -> Found:
    """Return what a condition, with or without the word CHECK, demands of each column."""
    if len(condition) > _LONGEST_CHECK:
        return {}
    condition = re.sub(r"(?i)^\s*CHECK\s*(?=\()|\sNOT VALID\s*$", "", condition)
    try:
        return _demands(sqlglot.condition(condition, dialect=dialect))
    except (SqlglotError, RecursionError, ValueError):
        return {}


def _demands(node: exp.Expr) -> Found:
    node = _bare(node)
    if isinstance(node, exp.And):
        left, right = _demands(node.left), _demands(node.right)
        return {name: left.get(name, NONE) & right.get(name, NONE) for name in left | right}
    if isinstance(node, exp.Or):
        # A mask is held only to what its original meets, so a side that demands nothing may be ignored.
        left, right = _demands(node.left), _demands(node.right)
        return right | left | {name: (left[name] | right[name]) or left[name] for name in left.keys() & right}
    if isinstance(node, exp.Between):
        return _demands(exp.and_(node.this >= node.args["low"], node.this <= node.args["high"]))
    if type(node) in _MIRRORED and _literal(node.this) is not None:
        node = _MIRRORED[type(node)](this=node.expression, expression=node.this)
    columns = {column.name for column in node.find_all(exp.Column)}
    found = _demand(node) if len(columns) == 1 and isinstance(node, exp.Predicate | exp.Binary) else NONE
    return {columns.pop(): found} if found else {}


def _demand(node: exp.Expr) -> Constraints:
    """Return what one comparison demands of its only column."""
    subject, other = _bare(node.this), _bare(node.expression or node)
    text = _literal(other)
    if node.args.get("negate"):
        return NONE
    if isinstance(subject, exp.Length) and text and text.isdecimal():
        return _lengths(node, int(text))
    if not isinstance(subject, exp.Column):
        return NONE
    if isinstance(node, exp.In) or (isinstance(node, exp.EQ) and isinstance(other, exp.Any)):
        listed = node.expressions or _bare(other.this).expressions
        symbols = [symbol for symbol in map(_literal, listed) if symbol is not None]
        return Constraints(enum=tuple(symbols)) if symbols else NONE
    if isinstance(node, exp.EQ) and type(other) in _CASES:
        return Constraints(patterns=(_CASES[type(other)],))
    return NONE if text is None else _against(node, text)


def _against(node: exp.Expr, text: str) -> Constraints:
    bound = Bound(text, exclusive=isinstance(node, exp.GT | exp.LT))
    if type(node) in _MIRRORED and bound.value is not None:
        return (
            Constraints(minimum=bound) if isinstance(node, exp.GT | exp.GTE) else Constraints(maximum=bound)
        )
    if isinstance(node, exp.EQ):
        return Constraints(enum=(text,))
    if isinstance(node, exp.NEQ) and not text:
        return Constraints(min_length=1)
    pattern = _pattern(node, text)
    return Constraints(patterns=(pattern,)) if pattern and is_pattern(pattern) else NONE


def _lengths(node: exp.Expr, length: int) -> Constraints:
    least = {"gt": length + 1, "gte": length, "eq": length}.get(node.key)
    most = {"lt": length - 1, "lte": length, "eq": length}.get(node.key)
    return Constraints(min_length=least, max_length=most)


def _pattern(node: exp.Expr, text: str) -> str | None:
    flags = "(?i)" if isinstance(node, exp.ILike | exp.RegexpILike) else ""
    if isinstance(node, exp.RegexpLike | exp.RegexpILike):
        return flags + re.sub(r"\[:\w+:\]", lambda found: _POSIX_CLASSES.get(found[0], found[0]), text)
    if isinstance(node, exp.Like | exp.ILike):
        parts = ({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in re.findall(r"\\?.", text))
    elif isinstance(node, exp.Glob):
        parts = (
            {"*": ".*", "?": "."}.get(part) or (part if part[1:] else re.escape(part))
            for part in re.findall(r"\[\^?.[^\]]*\]|.", text)
        )
    else:
        return None
    return f"{flags}^{''.join(parts)}$"


def _bare(node: exp.Expr) -> exp.Expr:
    """Return an expression without the brackets and casts that a server puts around it."""
    while isinstance(node, exp.Paren | exp.Cast | exp.Collate):
        node = node.this
    return node


def _literal(node: exp.Expr) -> str | None:
    node = _bare(node)
    if isinstance(node, exp.Neg) and (text := _literal(node.this)):
        return f"-{text}"
    if isinstance(node, exp.Introducer):  # MySQL names each text's character set
        node = node.expression
    return node.name if isinstance(node, exp.Literal) else None
