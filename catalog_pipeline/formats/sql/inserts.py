"""Passes over the rows of COPY and INSERT, and notes where they lie."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from catalog_pipeline.formats.sql.lexer import Lexer
from catalog_pipeline.formats.sql.rows import plain_row
from catalog_pipeline.formats.sql.runs import RUN_BYTES
from catalog_pipeline.formats.sql.tokens import CLOSING, OPENING, Token
from catalog_pipeline.model.limits import MAX_FIELDS, MAX_RECORD_BYTES, TOO_LONG

_END_OF_COPY = re.compile(rb"^\\\.\r?$", re.M)
_LINE_END = re.compile(rb"[^\n]*+\n?")


class Rows(NamedTuple):
    """Rows that follow each other, with nothing but commas between them."""

    start: int
    end: int
    number: int
    width: int
    is_plain: bool


def copy_rows(lexer: Lexer) -> Iterator[Rows]:
    """Yield the lines that follow a COPY, in blocks."""
    rest = lexer.match(_LINE_END)
    lexer.at = rest.end() if rest else lexer.at
    while True:
        data, at = lexer.data, lexer.at
        end = (data.rfind(b"\n", at, at + RUN_BYTES) + 1) or (data.find(b"\n", at) + 1)
        if not end and lexer.extend():
            continue
        mark = data.find(b"\\.", at, end or len(data))
        last = _END_OF_COPY.search(data, mark, end or len(data)) if mark >= 0 else None
        if not (end or last):
            raise lexer.error("the rows of a COPY are never ended; was the dump cut short?")
        end = last.start() if last else end
        if count := data.count(b"\n", at, end):
            width = data.count(b"\t", at, data.find(b"\n", at)) + 1
            yield Rows(lexer.position, lexer.position + end - at, count, width, True)
        lexer.at = last.end() if last else end
        if last:
            return


def insert_rows(lexer: Lexer, width: int, on_comment: Callable[[Token], None]) -> Iterator[Rows]:
    """Yield the rows that follow VALUES. They are read quickly if they are plain and of this `width`."""
    has_more = True
    while has_more:
        if width and (found := lexer.match(pattern := plain_row(lexer.dialect, width))):
            offset = lexer.position - lexer.at
            start, count = found.start(1), 1
            while (
                found[2]
                and found.end() - start < RUN_BYTES
                and (more := pattern.match(lexer.data, found.end()))
            ):
                found, count = more, count + 1
            yield Rows(offset + start, offset + found.end(1), count, width, True)
            lexer.at = found.end()
            if found[2]:
                continue
        else:
            yield (row := _any_row(lexer, on_comment))
            width = row.width
        token = _next_code(lexer, on_comment)
        if not (has_more := token.key == ","):
            lexer.back_to(token.start)


def _next_code(lexer: Lexer, on_comment: Callable[[Token], None]) -> Token:
    while (token := lexer.next()).kind == "comment":
        on_comment(token)
    return token


def _any_row(lexer: Lexer, on_comment: Callable[[Token], None]) -> Rows:
    first = _next_code(lexer, on_comment)
    before = first = _next_code(lexer, on_comment) if first.key == "ROW" else first
    if first.key != "(":
        raise lexer.error("a row of an INSERT does not start with a bracket")
    depth = width = 1
    while depth:
        token = _next_code(lexer, lambda _: None)
        if token.kind in ("end", "delimiter") or token.key == "\\":
            raise lexer.error("a row of an INSERT is never closed; was the dump cut short?")
        if before.kind == "string" and token.kind in ("word", "number") and before.end == token.start:
            raise lexer.error("text follows a closing quote")
        if depth == 1 and token.key in (",", *CLOSING) and before.key in ("(", ","):
            raise lexer.error("a row of an INSERT lacks a value")
        if token.end - first.start > MAX_RECORD_BYTES or width > MAX_FIELDS:
            raise lexer.error(f"a row {TOO_LONG}, or has more than {MAX_FIELDS:,} values")
        depth += (token.key in OPENING) - (token.key in CLOSING)
        width += depth == 1 and token.key == ","
        before = token
    return Rows(first.start, before.end, 1, width, False)
