"""Finds keys, and references between datasets, by names and by overlap of values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.snapshots import Snapshot
from catalog_pipeline.stats.hashes import hash_values

REFERENCES = "references"  # the origin of what is found here

_ID_WORDS = {"id", "key", "no", "nr", "num", "number", "code", "ref", "uuid", "guid", "sku", "pk", "fk"}
_KEY_TYPES = (FieldType.INTEGER, FieldType.STRING)
_SKETCH_SIZE = 1024
_LOOKUPS = 8  # of a field's names and values
_CANDIDATES = 50  # keys for each of them
_LONG_INTEGER = 7
_OVERLAP = 0.9
# Without a matching name, it takes this many different texts to rule out chance.
_TELLING_VALUES = 10


@dataclass(frozen=True, eq=False)
class _Column:
    """What is remembered of a field. Its hashes have no key, so it is stored and sent only sealed."""

    dataset: str  # its key
    path: FieldPath
    names: frozenset[str]  # what a key may be called elsewhere; what another field is called here
    sketch: NDArray[np.uint64]  # the smallest hashes of its values
    is_key: bool
    is_whole: bool  # all of its values were read
    is_distinctive: bool  # its values would not turn up elsewhere by chance


class References:
    """Finds keys, and the fields that refer to them."""

    def run(self, dataset: Dataset, snapshot: Snapshot) -> list[_Column]:
        nodes = (
            node for node in dataset.leaves if node.seen and node.type in _KEY_TYPES and not node.is_opened
        )
        return [column for node in nodes if (column := _column(dataset, node, snapshot))]

    def conclude(self, datasets: Sequence[Dataset], memories: Mapping[str, list[_Column]]) -> None:
        by_key = {dataset.key: dataset for dataset in datasets}
        columns = [column for key in by_key for column in memories[key]]
        # Indexed by name and by value, so that the work does not grow with the square of the datasets.
        wanted = {column: _entries(column, _LOOKUPS) for column in columns if not column.is_key}
        index: dict[str | int, list[_Column]] = {entry: [] for own in wanted.values() for entry in own}
        for key in (column for column in columns if column.is_key):
            for entry in index.keys() & _entries(key):
                index[entry].append(key)
        for column, entries in wanted.items():
            candidates = {key for entry in entries for key in index[entry][:_CANDIDATES]}
            links = [(_score(column, key), key.dataset, key.path) for key in candidates]
            score, target, path = max(links, default=(0.0, "", ()))
            if score:
                how = "names match" if score < _OVERLAP else f"{score:.0%} of its values are keys there"
                value = {"dataset": by_key[target].id, "field": show_path(path)}
                node = by_key[column.dataset].fields[column.path]
                node.set("references", Property(value, REFERENCES, round(score, 2), (how,)))


def _column(dataset: Dataset, node: Field, snapshot: Snapshot) -> _Column | None:
    words, own = _words(node.path[-1]), _words(dataset.name)[-1:]
    values = snapshot.sample.column(node.path)
    # Short integers overlap by chance, so they are matched by name alone.
    is_distinctive = (
        node.type == FieldType.STRING or pc.min(pc.binary_length(values)).as_py() >= _LONG_INTEGER
    )
    if not (is_distinctive or (words and words[-1].endswith(("id", *_ID_WORDS)))):
        return None
    hashes = np.sort(pc.unique(to_arrow(hash_values(values))).to_numpy())  # quicker than np.unique
    is_unique = not node.repeated and len(hashes) == snapshot.sample.records > 1
    # `id`, or `customer_id` in customers. A unique `customer_id` in orders is a reference.
    own_names = {"".join([*own, word]) for word in _ID_WORDS}
    names = {"".join(words), "".join(words[-2:]), "".join(_words("_".join(node.path[-2:])))}
    is_key = is_unique and len(node.path) == 1 and "".join(words) in _ID_WORDS | own_names
    if is_key:
        node.set("key", Property(True, REFERENCES, evidence=("named as an id, and unique in the sample",)))
        names = own_names
    elif is_unique and is_distinctive and node.pii:
        is_key, names = True, set()  # such as a national id, under whatever name it recurs
    is_whole = snapshot.sample.records == dataset.rows and not dataset.sampled
    sketch = hashes[:_SKETCH_SIZE].copy()
    return _Column(dataset.key, node.path, frozenset(names), sketch, is_key, is_whole, is_distinctive)


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [re.sub(r"(?<!s)s$", "", re.sub(r"ies$", "y", re.sub(r"sses$", "ss", word))) for word in words]


def _entries(column: _Column, most: int | None = None) -> list[str | int]:
    return [*sorted(column.names), *(column.sketch[:most].tolist() if column.is_distinctive else ())][:most]


def _score(column: _Column, key: _Column) -> float:
    names_match = bool(column.names & key.names)
    if not key.is_whole:
        return 0.6 if names_match else 0.0  # a sample of the keys need not hold those referred to
    # A full sketch says nothing of hashes above its last.
    comparable = (
        column.sketch[column.sketch <= key.sketch[-1]] if len(key.sketch) == _SKETCH_SIZE else column.sketch
    )
    if not len(comparable):
        return 0.6 if names_match else 0.0
    nearest = key.sketch.take(key.sketch.searchsorted(comparable), mode="clip")
    overlap = int(np.count_nonzero(nearest == comparable)) / len(comparable)
    return overlap if overlap >= _OVERLAP and (names_match or len(comparable) >= _TELLING_VALUES) else 0.0
