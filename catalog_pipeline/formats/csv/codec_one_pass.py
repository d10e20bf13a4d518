"""Reads a file once where inference would read it twice: by the types of its first rows, while they hold."""

from collections.abc import Mapping
from typing import Self

import pyarrow as pa

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import MISFIT
from catalog_pipeline.formats.csv.codec import CsvCodec
from catalog_pipeline.formats.csv.codec_types import Start, column_starts
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.inference.columns import column_fit


class GuessingCsvCodec(CsvCodec):
    """Guesses the type from the first rows. `read` fails unless `CsvCodec` would infer the same."""

    _first: Mapping[str, Start]

    @classmethod
    def inferred(cls, opener: Opener, options: ReadOptions) -> Self:
        starts = column_starts(opener, options)
        members = {name: fit.text_type() for name, (fit, _) in starts.items()}
        codec = cls(EventType(Kind.RECORD, members=members), None, options)
        codec._first = starts
        return codec

    def _check(self, texts: Mapping[str, pa.Array]) -> None:
        if texts.keys() - self._first.keys():
            raise InputError(MISFIT)
        for name, column in texts.items():
            fit, settings = self._first[name]
            if not fit.is_mixed and (fit & column_fit(column, settings)).text_type() != fit.text_type():
                raise InputError(MISFIT)
