"""Reads one page of a JSON endpoint. Records keep their text, so no number is rounded or reformatted."""

import json
import re
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.formats.json.text import spelled_values
from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_DEEP
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.sources.files.http.client import Client
from catalog_pipeline.sources.files.http.index import is_html

MAX_PAGE_BYTES = 32 << 20

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_LINE_BREAK = re.compile(r"[\r\n][ \t]*")  # JSON has them only between its tokens
_RECORD_LISTS = {"data", "entries", "items", "records", "results", "rows", "value", "values"}


@dataclass(frozen=True, repr=False)
class Page:
    url: str  # after redirects
    link: str | None  # the Link header's `next`
    size: int = 0  # of its body
    lines: bytes = b""
    records: int = 0
    last_record: Any = None
    around: Any = None  # the body without its records, with numbers as text


def read_page(client: Client, url: str, name: str, records: FieldPath | None) -> Page:
    reply, content = client.fetch(url, "application/json", MAX_PAGE_BYTES)
    link = next((link["url"] for link in reply.links.values() if "next" in _relations(link)), None)
    if reply.status_code == 204:
        return Page(reply.url, link)
    if is_html(content):
        raise StorageError("the reply is an HTML page, such as a login page, and not JSON")
    if content.count(b",") > MAX_RECORD_VALUES:
        raise InputError(f"the reply holds more than {MAX_RECORD_VALUES:,} values")
    try:
        text = content.decode(json.detect_encoding(content))
        texts, around = _split(text, name, records)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError:
        raise InputError("the reply is not valid JSON, or is cut short", transient=True) from None
    if not texts and (value_at(around, ("error",)) or value_at(around, ("errors",))):
        raise InputError("the reply holds an error and no records", transient=True)
    lines = "".join(_LINE_BREAK.sub("", text) + "\n" for text in texts).encode()
    last_record = _DECODER.decode(texts[-1]) if texts else None
    return Page(reply.url, link, len(content), lines, len(texts), last_record, around)


def value_at(value: Any, path: FieldPath | None) -> Any:
    """Return the value at a path, or None. A last key such as `@odata.nextLink` needs no quotes."""
    if not path or not isinstance(value, dict):
        return value if path == () else None
    return value_at(value[path[0]], path[1:]) if path[0] in value else value.get(".".join(path))


def _relations(link: dict[str, str]) -> list[str]:
    return link.get("rel", "").lower().split()


def _split(text: str, name: str, path: FieldPath | None) -> tuple[list[str], Any]:
    """Return the text of each record, and the body without its records."""
    body, text = _DECODER.decode(text), text.strip()
    path = _usual_place(body, name) if path is None else path
    for key in path:
        parts = [*spelled_values(text, 1)] if text[0] == "{" else []
        found = [value for own, value in zip(parts[::2], parts[1::2], strict=True) if json.loads(own) == key]
        if len(found) != 1:
            raise InputError(f"the reply has no records at '{show_path(path)}'", transient=True)
        text = found[0]
    if text[0] not in "[{n":
        raise InputError(f"the reply has neither a list nor an object at '{show_path(path)}'")
    records = [*spelled_values(text, 1)] if text[0] == "[" else [text] if text[0] == "{" else []
    return records, _emptied(body, path)


def _emptied(value: Any, path: FieldPath) -> Any:
    return value | {path[0]: _emptied(value[path[0]], path[1:])} if path else None


def _usual_place(body: Any, name: str) -> FieldPath:
    if not isinstance(body, dict):
        return ()
    usual = {*_RECORD_LISTS, name.lower()}
    lists = [key for key, value in body.items() if isinstance(value, list) and key.lower() in usual]
    if len(lists) != 1:
        raise InputError("it is not plain where the reply's records are: give their path in 'records'")
    return (lists[0],)
