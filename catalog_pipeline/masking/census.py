"""Reads a file before it is masked, to count the values of its categories and the people who have each."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.genders import FEMALE, MALE, NOT_KNOWN, stated_genders
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.person_names import find_names
from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masks import Masker
from catalog_pipeline.masks.arrays import Numbers, to_numbers
from catalog_pipeline.masks.categories import Shares, is_answer, listed_values
from catalog_pipeline.masks.measures import Measure, measure_of
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.persons import (
    NOBODY,
    Owner,
    ReadChunks,
    beside,
    closest,
    find_owners,
    persons_of,
)
from catalog_pipeline.stats.hashes import Hashes

# A value may be drawn if so many people have it, or in a small file, the smaller number and share.
_ENOUGH_PEOPLE = 5
_FEW_PEOPLE, _LARGE_SHARE = 3, 0.2
_PEOPLE_FOR_A_RANGE = 10
_MOST_VALUES = 20_000  # of a field; one that first turns up after so many others is rare
_CLEAR_MAJORITY = 0.8
_ISO_5218 = {"1": MALE, "2": FEMALE}


class Category(NamedTuple):
    """What a field's masks are drawn from in one file."""

    shares: Shares
    genders: Numbers  # that each of those values stands for
    family: str  # of its cipher; two fields of one kind draw apart
    owner: Owner
    first_name: FieldPath | None  # the field that a gender follows
    has_unidentified: bool  # some of its records identify no one
    has_answers: bool
    measure: Measure | None  # it takes the place of the shares

    @property
    def is_redacted(self) -> bool:
        return not len(self.shares.values) and self.measure is None


@dataclass
class _Count:
    """The occurrences of one value."""

    rows: int = 0
    unidentified: int = 0
    men: int = 0  # by the first names beside it
    women: int = 0
    persons: set[int] = field(default_factory=set)  # enough of them to know that it is common

    def add(self, other: "_Count") -> None:
        self.rows += other.rows
        self.unidentified += other.unidentified
        self.men += other.men
        self.women += other.women
        if len(self.persons) < _ENOUGH_PEOPLE:
            self.persons |= other.persons

    @property
    def people(self) -> int:
        return len(self.persons) + self.unidentified

    @property
    def gender(self) -> int:
        """Return the gender that a code such as `0` stands for, if the names beside it show that."""
        most, gender = max((self.men, MALE), (self.women, FEMALE))
        return gender if most >= max(_FEW_PEOPLE, _CLEAR_MAJORITY * (self.men + self.women)) else NOT_KNOWN


def take_census(
    dataset: Dataset,
    fields: Mapping[FieldPath, str],
    keys: Mapping[FieldPath, Sequence[str]],
    masker: Masker,
    read: ReadChunks,
) -> dict[FieldPath, Category]:
    """Count the values of these fields, each of which is given with the classification of its mask.

    `keys` has those of the lookup tables that fields refer to.
    """
    owners = find_owners(dataset, fields, read)
    names = {
        path: closest(dataset, dataset.fields[path], ("FIRST_NAME", "FULL_NAME"))
        for path, kind in fields.items()
        if kind == "GENDER"
    }

    def of_chunk(chunk: Chunk) -> dict[FieldPath, dict[str, _Count]]:
        return {
            path: _count(
                chunk.column(path),
                persons_of(chunk, path, owners[path].identity),
                genders_beside(chunk, path, names.get(path), chunk.column, masker),
            )
            for path in fields.keys() & chunk.leaves().keys()
        }

    totals: dict[FieldPath, dict[str, _Count]] = {path: defaultdict(_Count) for path in fields}
    unidentified = set()
    for found in read(of_chunk):
        for path, counts in found.items():
            for value, count in counts.items():
                if count.unidentified:
                    unidentified.add(path)
                if value in totals[path] or len(totals[path]) < _MOST_VALUES:
                    totals[path][value].add(count)
    categories = {}
    for path, counts in totals.items():
        node = dataset.fields[path]
        shares = _drawable(node, counts, keys.get(path, ()), path in names, bool(names.get(path)))
        texts = shares.values.to_pylist()
        categories[path] = Category(
            shares,
            _genders(texts, counts) if path in names else np.full(len(texts), NOT_KNOWN),
            f"{fields[path]}/{[each for each in fields if fields[each] == fields[path]].index(path)}",
            owners[path],
            names.get(path),
            path in unidentified,
            bool(counts),
            _measure(node, counts, shares) if fields[path] == "HEALTH" and path not in keys else None,
        )
    return categories


def genders_beside(
    chunk: Chunk,
    path: FieldPath,
    name: FieldPath | None,
    column: Callable[[FieldPath], pa.Array],
    masker: Masker,
) -> Numbers:
    """Return the gender of the first name beside each value of a leaf. `column` gives the names."""
    if name is None or name not in chunk.leaves():
        return np.full(len(chunk.rows(path).records), NOT_KNOWN)
    return beside(chunk, path, name, masker.genders(column(name)))


def _count(values: pa.Array, persons: Hashes, genders: Numbers) -> dict[str, _Count]:
    """Count a chunk's values, in the order in which they first occur."""
    present = is_answer(values)
    encoded, persons, genders = values.filter(present).dictionary_encode(), persons[present], genders[present]
    codes, texts = to_numbers(encoded.indices), encoded.dictionary.to_pylist()
    rows, unidentified, men, women = (
        np.bincount(codes[chosen], minlength=len(texts)).tolist()
        for chosen in (slice(None), persons == NOBODY, genders == MALE, genders == FEMALE)
    )
    order = np.lexsort((persons, codes))
    codes, persons = codes[order], persons[order]
    is_new = (persons != NOBODY) & np.append(True, (np.diff(codes) != 0) | (np.diff(persons) != 0))[
        : len(codes)
    ]
    starts, persons = codes[is_new].searchsorted(np.arange(len(texts) + 1)).tolist(), persons[is_new]
    few = ({*persons[start:end][:_ENOUGH_PEOPLE].tolist()} for start, end in pairwise(starts))
    return dict(zip(texts, map(_Count, rows, unidentified, men, women, few), strict=True))


def _drawable(
    node: Field, counts: Mapping[str, _Count], keys: Sequence[str], is_gender: bool, has_name: bool
) -> Shares:
    """Return the values that give nobody away."""
    texts = sorted(counts, key=lambda text: (text.casefold(), text))
    shares = Shares(pa.array(texts, pa.string()), np.array([counts[text].rows for text in texts], np.int64))
    people = np.array([counts[text].people for text in texts], np.int64)
    is_large = shares.counts >= _LARGE_SHARE * shares.counts.sum()
    chosen = (people >= _ENOUGH_PEOPLE) | ((people >= _FEW_PEOPLE) & is_large)
    # That both genders occur tells nothing of anyone.
    genders = _genders(texts, counts) if is_gender else np.zeros(len(texts), np.int8)
    if {MALE, FEMALE} <= {*genders[is_large].tolist()}:
        chosen |= is_large & (genders != NOT_KNOWN)
    if has_name and {MALE, FEMALE} <= {*genders.tolist()}:
        for gender in {MALE, FEMALE} - {*genders[chosen].tolist()}:
            chosen[np.argmax(shares.counts * (genders == gender))] = True
    shares = _fit(node, shares.only(chosen))
    listed = _fit(node, Shares.even(pa.array(keys, pa.string()))) if keys else listed_values(node)
    if not len(shares.values):
        return listed
    return shares if is_gender else shares.with_spares(listed.values)


def _fit(node: Field, shares: Shares) -> Shares:
    """Return the values that meet the field's constraints, and hold no personal value."""
    is_fit = Constraints.of(node).holds(shares.values)
    is_fit &= np.array([not any(find_names(text)) for text in shares.values.to_pylist()], bool)
    is_fit[list(find_strays(shares.values).found)] = False
    return shares.only(is_fit)


def _measure(node: Field, counts: Mapping[str, _Count], common: Shares) -> Measure | None:
    """Return the readings for a field of numbers that are no codes, of which hardly any is common."""
    is_code = read_name(node.path[-1]).roles & {"key", "code"} or node.get("references")
    if (
        is_code
        or len(listed_values(node).values)
        or common.counts.sum() >= _LARGE_SHARE * sum(each.rows for each in counts.values())
    ):
        return None
    rare = [each for each in counts.values() if len(each.persons) < _ENOUGH_PEOPLE]
    people = len(set().union(*(each.persons for each in rare))) + sum(each.unidentified for each in rare)
    weights = {text: min(each.people, _ENOUGH_PEOPLE) for text, each in counts.items()}
    return measure_of(weights, Constraints.of(node)) if people >= _PEOPLE_FOR_A_RANGE else None


def _genders(texts: list[str], counts: Mapping[str, _Count]) -> Numbers:
    """Return the gender that each value states, or else has by the names beside it, or else by its code."""
    stated = zip(texts, stated_genders(texts), strict=True)
    found = [
        each or counts.get(text, _Count()).gender or _ISO_5218.get(text, NOT_KNOWN) for text, each in stated
    ]
    return np.array(found, np.int8)
