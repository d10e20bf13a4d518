"""The read settings of a CSV file. Any that is left as None is detected from the file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.formats.settings import typed
from catalog_pipeline.model.errors import ConfigError

_COUNTS = ("skip_rows", "footer_rows", "header_rows")


@dataclass(frozen=True)
class CsvSettings:
    encoding: str | None
    delimiter: str | None
    quote: str | None
    escape: str | None
    header: bool | None
    skip_rows: int | None  # lines above the table, blank ones included
    footer_rows: int | None  # rows below it, blank ones not included
    header_rows: int | None  # with those of units or questions
    trust_rows: bool | None  # no row starts a second table, and no short one has shifted
    trim: bool | None  # the padding around a bare cell of text is no part of an event

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "CsvSettings":
        delimiter, quote, escape = (_character(settings, key) for key in ("delimiter", "quote", "escape"))
        if delimiter and delimiter in (quote, escape):
            raise ConfigError("the `delimiter` setting must differ from `quote` and `escape`")
        if escape == (quote or '"'):
            escape = ""  # a quote that escapes itself is a doubled one
        skip_rows, footer_rows, header_rows = (_optional(settings, key, int) for key in _COUNTS)
        header, trust_rows, trim = (
            _optional(settings, key, bool) for key in ("header", "trust_rows", "trim")
        )
        if header is None and header_rows is not None:
            header = header_rows > 0
        dialect = _encoding(settings), delimiter, quote, escape
        return cls(*dialect, header, skip_rows, footer_rows, header_rows, trust_rows, trim)


def _encoding(settings: Mapping[str, Any]) -> str | None:
    name = settings.get("encoding")
    if name is None:
        return None
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, TypeError):
        raise ConfigError(f"the `encoding` setting {name!r} is unknown; try utf-8 or cp1252") from None


def _character(settings: Mapping[str, Any], key: str) -> str | None:
    value = settings.get(key)
    if value is None:
        return None
    text = {"tab": "\t", "\\t": "\t", "space": " ", "none": "", "False": ""}.get(str(value), str(value))
    if len(text) > 1 or not text.isascii() or text.isalnum() or text in ("\r", "\n"):
        raise ConfigError(f"the `{key}` setting must be one ASCII punctuation mark, `tab`, `space` or `none`")
    return text


def _optional(settings: Mapping[str, Any], key: str, wanted: type) -> Any:
    return None if settings.get(key) is None else typed(key, settings[key], wanted)
