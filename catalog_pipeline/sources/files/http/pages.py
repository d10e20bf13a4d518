"""Reads one page of a JSON endpoint. Records keep their text, so no number is rounded or reformatted."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_DEEP
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.sources.files.http.client import Client
from catalog_pipeline.sources.files.http.index import is_html

MAX_PAGE_BYTES = 32 << 20

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_PUNCTUATION = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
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
    body = _DECODER.decode(text)
    path = _usual_place(body, name) if path is None else path
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    for key in path:
        spans = [*_children(text, start)] if text[start] == "{" else []
        members = [at for at, named in zip(spans[1::2], spans[::2], strict=True) if _key(text, named) == key]
        if len(members) != 1:
            raise InputError(f"the reply has no records at '{show_path(path)}'", transient=True)
        start, end = members[0]
    if text[start] not in "[{n":
        raise InputError(f"the reply has neither a list nor an object at '{show_path(path)}'")
    spans = [*_children(text, start)] if text[start] == "[" else [(start, end)] if text[start] == "{" else []
    return [text[a:b] for a, b in spans], _DECODER.decode(text[:start] + "null" + text[end:])


def _usual_place(body: Any, name: str) -> FieldPath:
    if not isinstance(body, dict):
        return ()
    usual = {*_RECORD_LISTS, name.lower()}
    lists = [key for key, value in body.items() if isinstance(value, list) and key.lower() in usual]
    if len(lists) != 1:
        raise InputError("it is not plain where the reply's records are: give their path in 'records'")
    return (lists[0],)


def _children(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the array's items at `start`, or of an object's keys and values in turn."""
    end = start + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield gap.end(), end


def _key(text: str, span: tuple[int, int]) -> Any:
    return _DECODER.raw_decode(text, span[0])[0]
