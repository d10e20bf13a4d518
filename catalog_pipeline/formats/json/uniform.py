"""Tokenizes records that differ only in their scalars, as the rows of an exported table do.

The first record is the template. The colons show where each scalar starts, and all the text between two
scalars must be the template's, so the keys and brackets of the others need not be looked for.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from catalog_pipeline.formats.bits import bits, count, positions
from catalog_pipeline.formats.json.bitmaps import Strings
from catalog_pipeline.formats.json.cutter import outermost
from catalog_pipeline.formats.json.scalar_checks import MismatchError, checked_kinds, checked_strings, require
from catalog_pipeline.formats.json.scalars import JsonTable
from catalog_pipeline.formats.json.tokenizer import table_of, tokenize
from catalog_pipeline.formats.tree.tokens import NOTHING, OBJECT, STRING, TOP, Tokens
from catalog_pipeline.model.buffers import Ints, bytes_of, spans

FEWEST_RECORDS = 200  # for which a template pays


def tokenize_records(data: bytes, records: int, strings: Strings | None = None) -> JsonTable | None:
    """Return what `tokenize` does for text that holds so many documents, but sooner if they are uniform."""
    if records < FEWEST_RECORDS:
        return tokenize(data)
    try:
        strings = checked_strings(np.frombuffer(data, np.uint8), strings)
        with suppress(MismatchError):
            return _uniform_table(data, records, strings)
        return table_of(data, strings)
    except MismatchError:
        return None


def _uniform_table(data: bytes, records: int, strings: Strings) -> JsonTable:
    codes = np.frombuffer(data, np.uint8)
    marked = bits(codes == ord(":")) & ~strings.inside
    members = count(marked)
    require(members and not members % records)
    colons = positions(marked).reshape(records, -1)
    firsts, lasts = outermost(data[: colons[1, 0]])
    require(len(firsts) == 2 == len(lasts) + 1 and colons[0, -1] < lasts[0])
    require(data[lasts[0] : firsts[1]].strip(b" \t\r\n") in (b"", b",") and not firsts[0])
    if not (template := tokenize(data[: lasts[0]])):
        raise MismatchError
    starts, ends = _scalars(data, colons, template, data[lasts[0] : firsts[1]])
    kinds = checked_kinds(codes, starts, ends)
    is_string = kinds == STRING
    require((kinds >= NOTHING).all() and not (is_string & (codes.take(ends - 1) != ord('"'))).any())
    # Each key and string has at least two quotes, so their total shows that none has more.
    require(count(strings.quotes) == 2 * (members + np.count_nonzero(is_string)))
    return _UniformTable(data, Tokens(kinds, starts, ends), template)


def _scalars(data: bytes, colons: Ints, template: JsonTable, gap: bytes) -> tuple[Ints, Ints]:
    """Return the spans of the scalars, having checked that the text between them is the template's."""
    text, is_scalar = template.data, template.values.kinds >= NOTHING
    own = template.values[is_scalar]
    require(len(own) and (template.values.kinds[template.parents[is_scalar]] == OBJECT).all())
    head, tail = text[: own.starts[0]], text[own.ends[-1] :]
    joints = [text[start:end] for start, end in zip(own.ends, own.starts[1:], strict=False)]
    joints.append(tail + gap + head)
    columns = colons[0].searchsorted(own.starts) - 1
    starts = (colons.take(columns, axis=1) + (own.starts - colons[0, columns])).ravel()
    ends = np.append(starts[1:], 0) - np.tile(list(map(len, joints)), len(colons))
    ends[-1] = len(data) - len(tail)
    require(data.endswith(tail) and (ends > starts).all())
    between = bytes_of(spans(data, ends[:-1], starts[1:]))
    require((b"".join(joints) * len(colons)).startswith(between.data))
    return starts, ends


class _UniformTable(JsonTable):
    """A table that repeats the rows of its template for each record."""

    def __init__(self, data: bytes, scalars: Tokens, template: JsonTable) -> None:
        own, is_scalar = template.values, template.values.kinds >= NOTHING
        width = int(is_scalar.sum())
        edges = np.hstack([scalars.starts.reshape(-1, width), scalars.ends.reshape(-1, width)])
        self._template, self._firsts = template, np.arange(len(edges))[:, None] * len(own)
        # Each row is placed from the next scalar's start, or else from the last one's end.
        nexts = is_scalar.cumsum() - is_scalar
        anchors = np.where(nexts < width, nexts, -1)
        starts = edges.take(anchors, axis=1)
        ends = edges.take(np.where(is_scalar, width + nexts, anchors), axis=1)
        kinds = np.tile(own.kinds, (len(edges), 1))
        kinds[:, is_scalar] = scalars.kinds.reshape(-1, width)
        key_starts, key_ends = (
            starts + (at - starts[0]) for at in (template.keys.starts, template.keys.ends)
        )
        parents = self._firsts + template.parents
        parents[:, 0] = TOP
        values = Tokens(kinds.ravel(), starts.ravel(), ends.ravel())
        keys = Tokens(np.full_like(values.kinds, STRING), key_starts.ravel(), key_ends.ravel())
        super().__init__(data, values, keys, parents.ravel())

    def members(self, objects: Ints) -> tuple[Ints, Ints, list[Any]]:
        if not np.array_equal(objects, self._firsts.ravel() + objects[0]):
            return super().members(objects)
        rows, numbers, keys = self._template.members(objects[:1])
        return self._firsts + rows, numbers, keys
