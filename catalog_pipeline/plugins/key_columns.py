"""What the search for references remembers of a dataset's columns."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.masks.keys import is_lossy
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.stats.hashes import Hashes, hash_values

REFERENCES = "references"  # the origin of what is found here, and the property of a field that refers
KEY = "key"
CASE_SENSITIVE = "case_sensitive"  # the property of unique email addresses that differ only in letter case
SKETCH_SIZE = 1024
# Places are unique or shared by nature, and are keys only where that is declared.
COORDINATES = ("LATITUDE", "LONGITUDE")

_ID_WORDS = {"id", "key", "no", "nr", "num", "number", "code", "ref", "uuid", "guid", "sku", "pk", "fk"}
_KEY_TYPES = (FieldType.INTEGER, FieldType.STRING)
_LONG_INTEGER = 7
_NAME_PARTS = ("FIRST_NAME", "MIDDLE_NAME", "LAST_NAME")


@dataclass(eq=False)
class Column:
    """What is remembered of a field. Its hashes have no key, so it is stored and sent only sealed."""

    dataset: str  # its key
    path: FieldPath
    names: frozenset[str]  # what it is called here
    sketch: NDArray[np.uint64]  # the smallest hashes of its values
    distinct: int
    is_unique: bool
    is_whole: bool  # all of its values were read
    is_distinctive: bool  # its values would not turn up elsewhere by chance
    is_personal: bool
    is_id: bool  # it is named as an id, or holds personal identifiers
    is_counter: bool  # it is unique, not personal, and holds short numbers, if only as text
    is_name_part: bool = False  # it is a first, middle or last name beside another
    is_key: bool = False  # any field may refer to it, where to other unique texts only a personal one may
    is_natural: bool = False  # it comes first in a table that has no id
    key_names: frozenset[str] = frozenset()  # what it may be called elsewhere, if it can be referred to
    id_names: frozenset[str] = frozenset()  # those of them that leave no doubt


def columns_of(dataset: Dataset, sample: Batch) -> list[Column]:
    """Return the columns that could be keys or references, and mark the dataset's own key."""
    nodes = (node for node in dataset.leaves if node.seen and node.type in _KEY_TYPES and not node.is_opened)
    columns = [column for node in nodes if (column := _column(dataset, node, sample))]
    parts = [each for each in columns if dataset.fields[each.path].classification in _NAME_PARTS]
    for column in parts:
        column.is_name_part = len(parts) > 1
    has_id = any(column.is_id and column.is_unique for column in columns)
    for column in (each for each in columns if each.is_unique):
        is_first = column.path == dataset.leaves[0].path
        column.is_natural = is_first and not column.is_name_part and (column.is_id or not has_id)
        _find_key(dataset, column)
    return columns


def is_named_for(dataset: Dataset, node: Field) -> bool:
    """Return whether a field says what its table lists, as `city` and `name` do in `cities`."""
    own = _words(dataset.name)[-1:]
    return _words(node.path[-1]) in (own, [*own, "name"], ["name"])


def _column(dataset: Dataset, node: Field, sample: Batch) -> Column | None:
    words, values = _words(node.path[-1]), sample.column(node.path)
    # Short integers overlap by chance, so they are matched by name alone.
    is_distinctive = (
        node.type == FieldType.STRING or pc.min(pc.binary_length(values)).as_py() >= _LONG_INTEGER
    )
    is_named_id = bool(words) and words[-1].endswith(("id", *_ID_WORDS))
    if not (is_distinctive or is_named_id):
        return None
    hashes = np.sort(pc.unique(to_arrow(hash_values(values))).to_numpy())  # quicker than np.unique
    is_unique = not node.repeated and len(hashes) == sample.records > 1
    if is_unique and node.classification == "EMAIL" and _differ_only_in_case(values):
        node.set(CASE_SENSITIVE, Property(True, REFERENCES, evidence=("some differ only in letter case",)))
    smallest = hashes[: SKETCH_SIZE + len(_blanks())]
    return Column(
        dataset.key,
        node.path,
        frozenset({"".join(words), "".join(words[-2:]), "".join(_words("_".join(node.path[-2:])))}),
        smallest[(smallest[:, None] != _blanks()).all(axis=1)][:SKETCH_SIZE],
        len(hashes),
        is_unique,
        is_whole=sample.records == dataset.rows and not dataset.sampled,
        is_distinctive=is_distinctive,
        is_personal=node.pii,
        is_id=is_named_id or (node.pii and not is_lossy(node.classification)),
        is_counter=is_unique and not node.pii and _are_short_numbers(values),
    )


def _find_key(dataset: Dataset, column: Column) -> None:
    """Say whether a unique column can be referred to, and by which names."""
    node, own = dataset.fields[column.path], "".join(_words(dataset.name)[-1:])
    name = "".join(_words(node.path[-1]))
    # `id`, or `customer_id` in customers. A unique `customer_id` in orders is a reference.
    ids = {own + word for word in _ID_WORDS}
    if len(node.path) == 1 and name in _ID_WORDS | ids:
        node.set(KEY, Property(True, REFERENCES, evidence=("named as an id, and unique in the sample",)))
        column.is_key, column.id_names = True, frozenset(ids)
        column.key_names = frozenset(ids | {own} if column.is_distinctive else ids)
    elif column.is_distinctive and (node.pii or column.is_natural or is_named_for(dataset, node)):
        column.is_key = node.pii  # such as a national id, under whatever name it recurs
        column.key_names = frozenset({own + name, *[name] * column.is_natural})
        if column.is_natural or is_named_for(dataset, node):
            column.key_names |= {own}
        # Names seldom differ by chance throughout a sample, or in a table that lists them.
        is_meant = (not column.is_whole or name == own) and node.classification not in COORDINATES
        if node.pii and column.is_natural and not column.is_id and is_meant:
            node.set(KEY, Property(True, REFERENCES, evidence=("unique, and first in a table with no id",)))


def _are_short_numbers(values: pa.Array) -> bool:
    is_short = pc.min(pc.binary_length(values)).as_py() < _LONG_INTEGER
    return is_short and not pc.ascii_is_decimal(values).false_count


def _differ_only_in_case(values: pa.Array) -> bool:
    lower = pc.utf8_lower(values)
    return not lower.equals(values) and len(pc.unique(lower)) < len(values)


@cache
def _blanks() -> Hashes:
    return hash_values(pa.array(["", *NULL_WORDS]))


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [re.sub(r"(?<!s)s$", "", re.sub(r"ies$", "y", re.sub(r"sses$", "ss", word))) for word in words]
