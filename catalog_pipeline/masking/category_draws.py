"""Masks a chunk's categories: each person draws from the field's own values, and genders follow names."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.genders import FEMALE, MALE, NOT_KNOWN
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masking.census import Category, genders_beside
from catalog_pipeline.masking.recent_draws import RecentDraws
from catalog_pipeline.masks import Masker, MaskRule
from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.categories import Shares, is_answer
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.persons import NOBODY, beside, persons_of
from catalog_pipeline.stats.hashes import Hashes, hash_values

_REDRAWS = 100


@dataclass
class CategoryDraws:
    """The draws in one chunk. `masked` holds its other masked columns, and gains these."""

    chunk: Chunk
    first_record: int  # the chunk's place in its file
    categories: Mapping[FieldPath, Category]
    recent: Mapping[FieldPath, RecentDraws]
    masker: Masker
    masked: dict[FieldPath, pa.Array]

    def draw(self, node: Field, rule: MaskRule) -> None:
        path, values = node.path, self.chunk.column(node.path)
        category = self.categories[path]
        if category.is_redacted:
            self.masked[path] = self.masker.mask(values, node, rule).values
            return
        words = self.masker.words(category.family, self._persons(path, values))
        if category.measure:
            self.masked[path] = pc.if_else(
                is_answer(values), category.measure.draw(words[:, 0], values), values
            )
            return
        drawn = category.shares.draw(words[:, 0])
        if path in self.recent:
            self._keep_apart_across_records(path, values, drawn, words[:, 1])
        if category.genders.any():
            self._follow_genders(path, drawn, words[:, 1])
        elif self.chunk.leaves()[path].repeated:
            self._keep_apart(path, values, drawn, words[:, 1])
        self.masked[path] = pc.if_else(is_answer(values), category.shares.values.take(drawn), values)

    def redraw(self, path: FieldPath, rows: Numbers, attempt: int) -> pa.Array:
        """Return other draws for some rows of a field that has been drawn."""
        category, values = self.categories[path], self.chunk.column(path)
        persons, values = self._persons(path, values)[rows], values.take(rows)
        words = self.masker.words(f"{category.family}/{attempt}", persons)[:, 0]
        if category.measure:
            return pc.if_else(is_answer(values), category.measure.draw(words, values), values)
        return pc.if_else(is_answer(values), category.shares.values.take(category.shares.draw(words)), values)

    def _persons(self, path: FieldPath, values: pa.Array) -> Hashes:
        """Return what each value is drawn by: its person, or where none is identified, its record."""
        owner = self.categories[path].owner
        persons = persons_of(self.chunk, path, owner.identity)
        records = (self.chunk.rows(path).records + self.first_record + 1).astype(np.uint64)
        persons = np.where(persons == NOBODY, records, persons)
        # Each person's values get draws of their own, which say nothing of the values or of other people's.
        return persons + hash_values(values.fill_null("")) if owner.has_several else persons

    def _follow_genders(self, path: FieldPath, drawn: Numbers, words: Numbers) -> None:
        """Draw again where a value states another gender than the person's."""
        category, wanted = self.categories[path], self._genders(path)
        for gender in {MALE, FEMALE}.intersection(category.genders.tolist()):
            wrong = (wanted == gender) & ~np.isin(category.genders[drawn], (gender, NOT_KNOWN))
            drawn[wrong] = category.shares.draw(words[wrong], among=category.genders == gender)

    def _genders(self, path: FieldPath) -> Numbers:
        """Return each person's gender in the copy: that of their first name, or else one drawn before."""
        category = self.categories[path]
        genders = genders_beside(self.chunk, path, category.first_name, self._in_copy, self.masker)
        for other in (each for each in self.categories if each in self.masked):
            earlier = self.categories[other]
            is_together = category.first_name or other[:-1] == path[:-1]
            if earlier.genders.any() and earlier.first_name == category.first_name and is_together:
                places = pc.index_in(self.masked[other], earlier.shares.values).fill_null(-1).to_numpy()
                stated = beside(self.chunk, path, other, np.append(earlier.genders, NOT_KNOWN)[places])
                genders = np.where(genders == NOT_KNOWN, stated, genders)
        return genders

    def _in_copy(self, path: FieldPath) -> pa.Array:
        return pc.coalesce(self.masked.get(path, self.chunk.column(path)), self.chunk.column(path))

    def _keep_apart_across_records(
        self, path: FieldPath, values: pa.Array, drawn: Numbers, words: Numbers
    ) -> None:
        persons = persons_of(self.chunk, path, self.categories[path].owner.identity)
        rows = np.flatnonzero(is_answer(values) & (persons != NOBODY))
        rows = rows[np.argsort(self.chunk.rows(path).records[rows], kind="stable")]
        hashes = hash_values(values.take(rows))
        drawn[rows] = self.recent[path].apart(persons[rows], hashes, drawn[rows], words[rows])

    def _keep_apart(self, path: FieldPath, values: pa.Array, drawn: Numbers, words: Numbers) -> None:
        """Draw again where two different values of one record drew the same."""
        category, records = self.categories[path], self.chunk.rows(path).records
        hashes = hash_values(values.fill_null(""))
        words = words + hashes
        evenly = Shares.even(category.shares.values)
        # The spare values come in only when the common ones run out.
        for among in [category.shares.counts > 0] * _REDRAWS + [np.ones(len(evenly.values), bool)] * _REDRAWS:
            order = np.lexsort((hashes, drawn, records))
            is_same = (np.diff(records[order]) == 0) & (np.diff(drawn[order]) == 0)
            clashes = order[1:][is_same & (np.diff(hashes[order]) != 0)]
            if not len(clashes):
                return
            words[clashes] = self.masker.words(category.family, words[clashes])[:, 0]
            drawn[clashes] = evenly.draw(words[clashes], among)
