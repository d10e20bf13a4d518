"""Finds the cells in the rows of COPY and INSERT."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter

import numpy as np

from catalog_pipeline.formats.sql.dialect import MYSQL, NUMBER, POSTGRES, Dialect, quoted
from catalog_pipeline.formats.sql.lexer import tokens_of
from catalog_pipeline.formats.sql.runs import Layout, Run, Style
from catalog_pipeline.formats.sql.tokens import CLOSING, OPENING, Token, decoded, split
from catalog_pipeline.model.buffers import Ints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.screen import Screen

# The start of an INSERT that has no comment or string, up to its first row.
HEAD = rb"(?i:(?:INSERT|REPLACE)\s[^';#/-]{1,20000}?\bVALUES)\s*+(?=\()"


@cache
def plain_row(dialect: Dialect, width: int) -> re.Pattern[bytes]:
    """Return the pattern of a row of so many literals, and of a comma after it."""
    cell = rb"\s*+(?:%s)\s*+" % _literal(dialect)
    return re.compile(rb"\s*+(\((?:%s,){%d}+%s\))(\s*+,)?" % (cell, width - 1, cell), re.S)


def find_cells(text: bytes, layout: Layout, rows: int) -> tuple[Ints, Ints, list[Token]]:
    """Return the starts and ends of the cells, row by row, and the comments in the rows."""
    comments: list[Token] = []
    if layout.style == Style.COPY:
        starts, ends = _copy_cells(text, len(layout.columns))
    elif layout.style == Style.PLAIN:
        pieces = _gap_and_literal(layout.dialect).split(text)
        edges = np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
        starts, ends = edges[1::3], edges[2::3]
    elif layout.style == Style.ANY:
        spans = [
            (cell[0].start, cell[-1].end) for row in _rows(text, layout, comments) for cell in split(row)
        ]
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    else:
        return np.array([0]), np.array([len(text)]), comments
    if len(starts) != rows * len(layout.columns):
        raise InputError("a row does not have one value for each column")
    return starts, ends, comments


def joined(runs: Iterable[Run]) -> Iterator[Run]:
    """Join the runs of rows that follow each other and have one layout, so that they are parsed at once."""
    for layout, alike in groupby(runs, attrgetter("layout")):
        if layout.style == Style.VALUE:
            yield from alike
        else:
            _, rows, texts = zip(*alike, strict=True)
            yield Run(layout, sum(rows), b"".join(texts))


def without_comments(text: bytes, comments: Iterable[Token], screen: Screen, layout: Layout) -> bytes:
    """Blank those of the comments inside rows that do not pass the screen."""
    blanked, screen = bytearray(text), screen.knowing(name for name, _ in layout.columns)
    for comment in comments:
        if not screen.passes(decoded(comment.text)):
            blanked[comment.start : comment.end] = b" " * len(comment.text)
    return bytes(blanked)


def _literal(dialect: Dialect) -> bytes:
    string = quoted(b"'", dialect.backslashes)
    own = {MYSQL: [rb"_\w{1,20}+ ?" + string], POSTGRES: [rb"E" + quoted(b"'", True)]}.get(dialect.name, [])
    others = [rb"0x[0-9A-Fa-f]*+", rb"-?" + NUMBER, rb"(?i:NULL|TRUE|FALSE|DEFAULT)", rb"[NXxBb]" + string]
    return b"|".join([string, *others, *own])


@cache
def _gap_and_literal(dialect: Dialect) -> re.Pattern[bytes]:
    return re.compile(rb"([\s,()]*+(?:;\s*+%s[\s(]*+)?)(%s)" % (HEAD, _literal(dialect)), re.S)


def _copy_cells(text: bytes, width: int) -> tuple[Ints, Ints]:
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero((data == ord("\t")) | (data == ord("\n")))
    if (data[ends[width - 1 :: width]] != ord("\n")).any():
        raise InputError("a row of COPY does not have one value for each column")
    starts = np.concatenate([[0], ends[:-1] + 1])
    return starts, ends - ((data[ends - 1] == ord("\r")) & (data[ends] == ord("\n")))


def _rows(text: bytes, layout: Layout, comments: list[Token]) -> Iterator[list[Token]]:
    """Yield the tokens in each row's brackets, and set the comments aside."""
    row: list[Token] = []
    depth, is_head = 0, False
    for token in tokens_of(text, layout.dialect):
        if token.kind == "comment":
            comments.append(token)
        elif is_head or token.kind == "delimiter":
            is_head = token.key != "VALUES"
        else:
            depth -= token.key in CLOSING
            if depth:
                row.append(token)
            elif row:
                yield row
                row = []
            depth += token.key in OPENING
