"""Tells whose a value is, by the fields around it that identify a person."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.vocabulary import split_name
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import nearest
from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.pools import canonical
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.stats.hashes import Hashes, hash_values

# The fields whose values together identify a person.
Identity = tuple[FieldPath, ...]

# Reads a file, and yields a function's result for each chunk.
ReadChunks = Callable[[Callable[[Chunk], Any]], Iterator[Any]]

NOBODY = 0  # the hash of a value whose record identifies no one

_FIRST_VALUES = 2000
_NEARLY_ALL = 0.9
_IDENTIFIERS = ("EMAIL", "PERSON_ID", "SSN", "NATIONAL_ID", "PASSPORT", "USERNAME", "PHONE")
_NAME_AND_BIRTH = ("FIRST_NAME", "LAST_NAME", "FULL_NAME", "DATE_OF_BIRTH")


class Owner(NamedTuple):
    """How the person of each of a field's values is told."""

    identity: Identity
    has_several: bool  # one person has different values, as in a table of diagnoses
    varies: bool  # at least one person has


def find_owners(dataset: Dataset, paths: Iterable[FieldPath], read: ReadChunks) -> dict[FieldPath, Owner]:
    """Choose for each field, by a file's first values, the identity that tells most people apart."""
    choices = {path: identities(dataset, dataset.fields[path]) or [()] for path in paths}

    def of_chunk(chunk: Chunk) -> dict[FieldPath, Hashes]:
        """Return for each field a row of hashes for each value: its own, and that of each identity."""
        found = {}
        for path in choices.keys() & chunk.leaves().keys():
            own = person_hashes(chunk.column(path))
            columns = [own, *(persons_of(chunk, path, identity) for identity in choices[path])]
            found[path] = np.stack(columns, axis=1)[own != NOBODY][:_FIRST_VALUES]
        return found

    first = {path: np.zeros((0, len(each) + 1), np.uint64) for path, each in choices.items()}
    for found in read(of_chunk):
        first |= {path: np.concatenate([first[path], rows])[:_FIRST_VALUES] for path, rows in found.items()}
        if all(len(rows) == _FIRST_VALUES for rows in first.values()):
            break
    return {path: _owner(choices[path], rows) for path, rows in first.items()}


def _owner(choices: list[Identity], rows: Hashes) -> Owner:
    values, *persons = rows.T.tolist()
    counts = [len({*each} - {NOBODY}) for each in persons]
    best = next(number for number, count in enumerate(counts) if count >= _NEARLY_ALL * max(counts))
    pairs = {pair for pair in zip(persons[best], values, strict=True) if pair[0] != NOBODY}
    return Owner(choices[best], len(pairs) * _NEARLY_ALL > counts[best], len(pairs) > counts[best])


def identities(dataset: Dataset, node: Field) -> list[Identity]:
    """Return the ways to identify the person of a field, first those that other files likely share."""
    keys = [(each.path,) for each in dataset.leaves if each is not node and is_key_of_people(dataset, each)]
    codes = [(path,) for kind in _IDENTIFIERS if (path := closest(dataset, node, [kind]))]
    name = tuple(path for kind in _NAME_AND_BIRTH if (path := closest(dataset, node, [kind])))
    return list(dict.fromkeys([*keys, *codes, *([name] if name else [])]))


def closest(dataset: Dataset, node: Field, kinds: Iterable[str]) -> FieldPath | None:
    """Return the field of these kinds that belongs with another, as `spouse_name` with `spouse_gender`."""
    words, order = set(split_name(node.path[-1])), list(kinds)

    def closeness(other: Field) -> tuple[int, ...]:
        own = set(split_name(other.path[-1]))
        shared = sum(node.path[:depth] == other.path[:depth] for depth in range(1, len(node.path)))
        others = sum("person" in read_name(word).roles for word in own - words)
        is_near, rank = not _lists_others(dataset, node, other), order.index(other.classification or "")
        return is_near, shared, len(own & words), -others, -rank, -len(other.path)

    found = [each for each in dataset.leaves if each.classification in order and each is not node]
    return max(found, key=closeness).path if found else None


def _lists_others(dataset: Dataset, node: Field, other: Field) -> bool:
    """Return whether only `other` lies in a list, such as `children`, that is no list of names."""
    if not other.repeated:
        return False
    around = (other.path[:depth] for depth in range(1, len(other.path)))
    singles = [each.path for each in dataset.leaves if not each.repeated]
    path = next((each for each in around if all(single[: len(each)] != each for single in singles)), ())
    return path != node.path[: len(path)] and "name" not in path[-1].lower()


def persons_of(chunk: Chunk, path: FieldPath, identity: Identity) -> Hashes:
    """Return a hash of the person of each value of a leaf. It has no key, so it is never stored."""
    persons = np.full(len(chunk.rows(path).records), NOBODY, np.uint64)
    for part in (each for each in identity if each in chunk.leaves()):
        persons += beside(chunk, path, part, person_hashes(chunk.column(part)))
    return persons


def beside(chunk: Chunk, path: FieldPath, other: FieldPath, numbers: Numbers) -> Numbers:
    """Given a number for each value of `other`, return that of the one nearest to each at `path`, or 0."""
    return np.append(numbers, numbers.dtype.type(0))[nearest(chunk.rows(path), chunk.rows(other))]


def person_hashes(values: pa.Array) -> Hashes:
    """Return a hash of each identifying value, whatever its letter case, or `NOBODY` for a blank."""
    hashes = hash_values(canonical(values.fill_null("")))
    return np.where(has_content(values), hashes, np.uint64(NOBODY))


def is_key_of_people(dataset: Dataset, node: Field) -> bool:
    """Return whether a field is named like `patient_id`, or is the plain `id` of a table of patients."""
    if node.type not in (FieldType.INTEGER, FieldType.STRING) or node.is_opened:
        return False
    words = split_name(node.path[-1])
    if not words or not read_name(words[-1]).roles & {"key", "code"}:
        return False
    owners = words[:-1] or split_name((dataset.name, *node.path)[-2])[-1:]
    return any("person" in read_name(word).roles for word in owners)
