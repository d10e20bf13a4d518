"""Passes a file's columns to `schemas.inference`, for the type of its events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from catalog_pipeline.formats.base import Chunk, Opener, ReadOptions
from catalog_pipeline.formats.csv.codec_table import EventReader, column_names, holds_words
from catalog_pipeline.formats.threads import map_ahead
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.inference.columns import Settings, column_fit, evident_settings
from catalog_pipeline.schemas.inference.fit import Fit

_FIRST_ROWS = 1 << 14


class Start(NamedTuple):
    """The type and the settings that a column's first cells suggest."""

    fit: Fit
    settings: Settings


def file_type(opener: Opener, options: ReadOptions) -> EventType:
    starts = column_starts(opener, options)
    members = _column_types(reader := EventReader(opener, options), starts)
    if reader.has_totals and holds_words(first := next(iter(members.values()))):
        members = _column_types(EventReader(opener, options, first), starts)
    return EventType(Kind.RECORD, members=members)


def column_starts(opener: Opener, options: ReadOptions) -> dict[str, Start]:
    reader = EventReader(opener, replace(options, chunk_records=_FIRST_ROWS))
    chunk, starts = next(reader.chunks()), {}
    for name in column_names(chunk):
        texts, settings = chunk.column((name,)), options.settings
        if (fit := column_fit(texts, settings)).text_type().kind is Kind.STRING:
            settings = {**settings, **evident_settings(texts, settings, reader.layout.dialect.delimiter)}
            fit = column_fit(texts, settings)
        starts[name] = Start(fit, settings)
    return starts


def _column_types(reader: EventReader, starts: Mapping[str, Start]) -> dict[str, EventType]:
    fits: dict[str, Fit] = {}

    def fit_in(chunk: Chunk, name: str) -> Fit:
        if (known := fits.get(name, Fit())).is_mixed:
            return known
        settings = starts[name].settings if name in starts else reader.options.settings
        return column_fit(chunk.column((name,)), settings)

    for found in map_ahead(
        lambda chunk: {name: fit_in(chunk, name) for name in column_names(chunk)}, reader.chunks()
    ):
        fits |= {name: fits.get(name, Fit()) & fit for name, fit in found.items()}
    return {name: fit.text_type() for name, fit in fits.items()}
