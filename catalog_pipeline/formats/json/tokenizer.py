"""Fills a table of tokens from JSON text, with numpy. It accepts exactly what Python's `json` module does."""

from typing import cast

import numpy as np

from catalog_pipeline.formats.bits import Bits, after, bits, few_positions, positions
from catalog_pipeline.formats.json.bitmaps import Strings, brackets, opens
from catalog_pipeline.formats.json.scalar_checks import MismatchError, checked_kinds, checked_strings, require
from catalog_pipeline.formats.json.scalars import JsonTable
from catalog_pipeline.formats.tree.tokens import STRING, TOP, Tokens
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, any_of

_MOST_DEPTH = 255  # in brackets. A level that `MAX_DEPTH` counts has at most two.


def tokenize(data: bytes) -> JsonTable | None:
    """Return the table of some documents, with space or a comma between each two, or None if any is invalid.

    Documents that are far deeper than `MAX_DEPTH` count as invalid.
    """
    try:
        return table_of(data, checked_strings(np.frombuffer(data, np.uint8)))
    except MismatchError:
        return None


def table_of(data: bytes, strings: Strings) -> JsonTable:
    codes = np.frombuffer(data, np.uint8)
    starts, ends = _spans(codes, strings)
    marks = codes.take(starts)
    rows, is_member, unseparated = _values(marks)
    parents, in_object = _parents(marks, rows)
    require((is_member == in_object).all() and (parents[unseparated] == TOP).all())
    keys = Tokens(
        np.full(len(rows), STRING, np.uint8), *(each.take(rows - 2, mode="clip") for each in (starts, ends))
    )
    starts, ends = starts.take(rows), ends.take(rows)
    return JsonTable(data, Tokens(checked_kinds(codes, starts, ends), starts, ends), keys, parents)


def _spans(codes: Bytes, strings: Strings) -> tuple[Ints, Ints]:
    """Return where each string, bare word and punctuation mark starts, and where the first two kinds end."""
    (quotes, inside, _), filled = strings, bits(codes > ord(" "))
    marks = bits(brackets(codes) | any_of(codes, ",:")) & ~inside
    bare = filled & ~(inside | quotes | marks)
    firsts = cast(Bits, marks | (quotes & inside) | (bare & ~after(bare)))
    firsts[-1] |= np.uint64(1 << len(codes) % 64)
    bounds = positions(firsts)
    starts, ends = bounds[:-1], bounds[1:]
    if (gaps := after(bare | (quotes & ~inside)) & ~filled).any():  # space before the next token
        ends, at = ends.copy(), few_positions(gaps)
        ends[starts.searchsorted(at) - 1] = at
    return starts, ends


def _values(marks: Bytes) -> tuple[Ints, Flags, Flags]:
    """Check the commas, colons and keys, given the first byte of each token.

    Return the tokens that start a value, and flag those of them that follow a key, or another value.
    """
    marks = np.frombuffer(b"[%b]" % marks.tobytes(), np.uint8)  # so that every token has two neighbours
    is_open, is_comma, is_colon = opens(marks), marks == ord(","), marks == ord(":")
    is_separator = is_comma | is_colon
    begins, finishes = is_open | ~(brackets(marks) | is_separator), ~(is_open | is_separator)
    before, own, behind = slice(-2), slice(1, -1), slice(2, None)
    require(not (is_separator[own] & ~(finishes[before] & begins[behind])).any())
    is_key = is_colon[behind]
    require(not (is_key & ~((marks[own] == ord('"')) & (is_open | is_comma)[before])).any())
    (rows,) = (begins[own] & ~is_key).nonzero()
    return rows, is_colon[before].take(rows), finishes[before].take(rows)


def _parents(marks: Bytes, rows: Ints) -> tuple[Ints, Flags]:
    """Match the brackets. Return the container of each value, and whether that is an object."""
    (at,) = brackets(marks).nonzero()
    marks = marks.take(at)
    is_open = opens(marks)
    depths = np.cumsum(2 * is_open.view(np.int8) - 1, dtype=np.int32)
    require(not depths[-1:].any() and depths.min(initial=0) >= 0 and depths.max(initial=0) <= _MOST_DEPTH)
    # After a bracket, the open container is the latest that was opened at that depth.
    order = np.argsort(depths.astype(np.uint8), kind="stable")
    current = np.empty_like(order)
    current[order] = order.take(np.maximum.accumulate(is_open.take(order) * np.arange(len(order))))
    openers = marks.take(current) * (depths > 0)
    require((is_open[1:] | (marks[1:] == openers[:-1] + 2)).all())  # as } follows { in ASCII, and ] follows [
    passed = np.concatenate([[0], rows.searchsorted(at, "right"), [len(rows)]])
    containers = np.concatenate([[TOP], np.where(depths > 0, passed[1:].take(current) - 1, TOP)])
    counts = passed[1:] - passed[:-1]
    return containers.repeat(counts), np.concatenate([[False], openers == ord("{")]).repeat(counts)
