"""A table of where the keys and values of nested records lie in a block of bytes, in any format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import NULL
from catalog_pipeline.formats.edits import Edit
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, bytes_of, spans, to_arrow, to_flags
from catalog_pipeline.model.fields import FieldType

# The kinds of tokens that every format has. It numbers its other scalars from `STRING + 1`, up to 255.
OBJECT, ARRAY, NOTHING, STRING = range(4)
# The parent of a document.
TOP = -1


@dataclass(frozen=True)
class Tokens:
    """Some keys or values, each with its kind and its span. The span of an object or array is not used."""

    kinds: Bytes
    starts: Ints
    ends: Ints

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: Ints | Flags) -> "Tokens":
        return Tokens(self.kinds[rows], self.starts[rows], self.ends[rows])

    def by_kind(self) -> Iterator[tuple[int, Flags | None]]:
        """Yield each kind that occurs, with the flags of its tokens, or None if all have it."""
        kinds = kinds_in(self.kinds)
        return ((kind, self.kinds == kind if len(kinds) > 1 else None) for kind in kinds)


def kinds_in(kinds: Bytes) -> list[int]:
    rest, found = kinds.tobytes(), []
    while rest:
        found.append(rest[0])
        rest = b"" if rest.count(rest[0]) == len(rest) else rest.translate(None, rest[:1])
    return sorted(found)


def coded(texts: pa.Array) -> tuple[Ints, pa.Array]:
    """Number the distinct texts in the order in which they first occur. Return the numbers, and the texts."""
    found = texts.dictionary_encode()
    return cast(Ints, np.from_dlpack(found.indices)), found.dictionary


class TokenTable(ABC):
    """The values of some documents, with a row for each object, array and scalar, in the order of the bytes.

    A format fills the table, and says how its scalars are shown as text and spelled again.
    """

    types: ClassVar[Mapping[int, FieldType]]  # of each kind of scalar
    null: ClassVar[bytes]  # as the format spells it

    def __init__(self, data: bytes, values: Tokens, keys: Tokens, parents: Ints) -> None:
        """Take each row's value, its key, and the row of its container. Only a member's key is used."""
        self.data, self.values, self.keys, self.parents = data, values, keys, parents

    @abstractmethod
    def show(self, kind: int, tokens: Tokens) -> pa.Array:
        """Return the text of some scalars of one kind."""

    @abstractmethod
    def fit(self, kind: int, texts: pa.Array) -> pa.Array:
        """Return new texts as scalars of this kind show them. One that does not fit becomes a placeholder."""

    @abstractmethod
    def spell(self, kind: int, tokens: Tokens, texts: pa.Array) -> Edit:
        """Return the edit that puts fitted texts, as scalars of this kind, in the place of the tokens.

        The tokens have that kind too, except that a key of any kind may become a `STRING` to stay distinct.
        """

    def names(self, keys: Tokens) -> list[Any]:
        """Return some distinct keys as `Layout.child` takes them."""
        return list(self.texts(keys).to_pylist())

    def column(self, rows: Ints) -> pa.Array:
        """Return the text of the scalars in some rows."""
        return self.texts(self.values[rows])

    def texts(self, tokens: Tokens) -> pa.Array:
        """Return the text of scalars of any kinds, and null for `NOTHING`."""
        shown, places = [pa.nulls(1, pa.string())], np.zeros(len(tokens), np.int32)
        for kind, chosen in tokens.by_kind():
            if kind == NOTHING:
                continue
            if chosen is None:
                return self.show(kind, tokens)
            first = sum(map(len, shown))
            shown.append(self.show(kind, tokens[chosen]))
            places[chosen] = np.arange(first, first + len(shown[-1]))
        return pc.take(pa.concat_arrays(shown), to_arrow(places), boundscheck=False)

    def edits(self, tokens: Tokens, texts: pa.Array) -> Iterator[Edit]:
        """Yield the edits that replace scalars of any kinds. A null on either side changes nothing."""
        if texts.null_count:
            tokens, texts = tokens[to_flags(texts.is_valid())], texts.drop_null()
        if not bytes_of(texts).min(initial=1) and (nulls := to_flags(pc.equal(texts, NULL))).any():
            emptied = tokens[nulls & (tokens.kinds != NOTHING)]
            yield Edit(emptied.starts, emptied.ends, pa.repeat(self.null, len(emptied)))
            tokens, texts = tokens[~nulls], texts.filter(to_arrow(~nulls))
        for kind, chosen in tokens.by_kind():
            if kind != NOTHING:
                olds, news = (
                    (tokens, texts) if chosen is None else (tokens[chosen], texts.filter(to_arrow(chosen)))
                )
                yield self.spell(kind, olds, self.fit(kind, news))

    @cached_property
    def documents(self) -> Ints:
        return np.flatnonzero(self.parents == TOP)

    def children(self, containers: Ints) -> Ints:
        """Return the rows of all that the objects or arrays directly hold."""
        order, firsts, sizes = self._families
        sizes = sizes.take(containers)
        passed = sizes.cumsum()
        skipped = (firsts.take(containers) - passed + sizes).repeat(sizes)
        rows: Ints = order.take(skipped + np.arange(len(skipped)))
        return rows

    def cells(self, arrays: Ints) -> Iterator[Ints]:
        """Yield the rows at each position of the arrays."""
        order, firsts, sizes = self._families
        position = 0
        while len(arrays := arrays[sizes[arrays] > position]):
            yield order[firsts[arrays] + position]
            position += 1

    def members(self, objects: Ints) -> tuple[Ints, Ints, list[Any]]:
        """Return the rows that the objects hold, the number of each one's key, and the distinct keys.

        Where the keys repeat in one order, the rows are a matrix, and there is a number for each column.
        """
        rows = self.children(objects)
        if not len(rows):
            return rows, rows, []
        keys = self.keys[rows]
        spelled = spans(self.data, keys.starts, keys.ends)
        width, rest = divmod(len(rows), len(objects))
        if not rest and spelled[width:].equals(spelled[:-width]):
            rows, spelled = rows.reshape(-1, width), spelled[:width]
        return rows, *self._named(keys, spelled)

    def labels(self, rows: Ints) -> tuple[Ints, list[Any]]:
        """Read the strings in some rows as keys are read. Return their numbers, and the distinct ones."""
        strings = self.values[rows]
        return self._named(strings, spans(self.data, strings.starts, strings.ends))

    def _named(self, tokens: Tokens, spelled: pa.Array) -> tuple[Ints, list[Any]]:
        numbers, spellings = coded(spelled)
        firsts = np.maximum.accumulate(numbers).searchsorted(np.arange(len(spellings), dtype=np.int32))
        names = self.names(tokens[firsts]) if len(firsts) else []
        distinct = {name: number for number, name in enumerate(dict.fromkeys(names))}
        if len(distinct) < len(names):  # one is spelled in two ways
            numbers = np.array([distinct[name] for name in names])[numbers]
        return numbers, list(distinct)

    def innermost(self, marked: Ints) -> Ints:
        """Return for each row the position in `marked` of itself or else its nearest container there, or -1.

        One more -1 comes last, so that the result can be indexed by `TOP`.
        """
        above = np.append(self.parents, TOP)
        above[marked] = marked
        while not np.array_equal(further := above[above], above):
            above = further
        positions = np.full(len(above), -1)
        positions[marked] = np.arange(len(marked))
        found: Ints = positions[above]
        return found

    @cached_property
    def _families(self) -> tuple[Ints, Ints, Ints]:
        """Return the rows sorted by their parents, and where each row's children start there and how many."""
        sizes = np.bincount(self.parents + 1, minlength=len(self.parents) + 1)
        return self.parents.argsort(kind="stable"), sizes.cumsum()[:-1], sizes[1:]
