"""What a user may state about a CSV file. Whatever is left as None is worked out from the file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.model.errors import ConfigError


@dataclass(frozen=True)
class CsvSettings:
    encoding: str | None
    delimiter: str | None
    quote: str | None
    escape: str | None
    header: bool | None
    skip_rows: int | None  # lines above the table, blank ones included
    footer_rows: int | None  # rows below it, blank ones not included

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "CsvSettings":
        header = settings.get("header")
        if header is not None and not isinstance(header, bool):
            raise ConfigError("the `header` setting must be true or false")
        delimiter, quote, escape = (_character(settings, key) for key in ("delimiter", "quote", "escape"))
        if delimiter and delimiter in (quote, escape):
            raise ConfigError("the `delimiter` setting must differ from `quote` and `escape`")
        if escape == (quote or '"'):
            escape = ""  # a quote that escapes itself is a doubled one
        skip_rows, footer_rows = _count(settings, "skip_rows"), _count(settings, "footer_rows")
        return cls(_encoding(settings), delimiter, quote, escape, header, skip_rows, footer_rows)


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
    text = {"tab": "\t", "\\t": "\t", "none": "", "False": ""}.get(str(value), str(value))
    if len(text) > 1 or not text.isascii() or text.isalnum() or text in ("\r", "\n"):
        raise ConfigError(f"the `{key}` setting must be one ASCII punctuation mark, `tab` or `none`")
    return text


def _count(settings: Mapping[str, Any], key: str) -> int | None:
    value = settings.get(key)
    if value is None or (type(value) is int and value >= 0):
        return value
    raise ConfigError(f"the `{key}` setting must be a whole number, 0 or more")
