"""Finds where the records of a JSON dataset lie, from the first part of its files."""

# Lists of words read best as text.
# ruff: noqa: SIM905

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from catalog_pipeline.formats.json.bitmaps import Strings, unquoted_marks
from catalog_pipeline.formats.json.cutter import Cutter
from catalog_pipeline.formats.json.stream import Splitter
from catalog_pipeline.formats.json.tables import Table, find_table
from catalog_pipeline.formats.json.text import DECODER, SPACE, spelled_values
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import DOCUMENT, VALUE, FieldPath
from catalog_pipeline.schemas.envelopes import Envelope, is_envelope_key

HEAD_SIZE = 1 << 19

# Objects that only carry a response or an export.
_ENVELOPES = frozenset(
    "body content d data dataset embedded envelope export feed hits output page payload "
    "response result results root".split()
)
# Lists that say nothing of what they hold. Not `items` or `rows`, which an order has too.
_RECORD_LISTS = frozenset("data docs documents entry features hits records results value".split())
# Words in the keys that describe a delivery rather than a thing.
_DELIVERY = frozenset(
    "api batch code context count created cursor date error errors export exported extracted "
    "facets file format generated has header href included info kind limit links message meta "
    "metadata more next object odata offset ok page pages pagination paging prev previous "
    "query request schema self size skip source start status success summary time timestamp "
    "took total trace type updated version warnings".split()
)
# Last words of the keys that say which thing a document is about.
_IDENTITY = frozenset("email id mail name no number ref reference sku surname title username uuid".split())
_TRANSFER = frozenset("api batch correlation export file job request run schema source trace".split())
_PAGING = frozenset("cursor next pagination paging".split())
# Beside rows, these say how they are laid out.
_TABLE_KEYS = re.compile(
    r"col(umn)?s|fields|headers?|(column|field)_?names|meta|schema|index|range|majorDimension", re.I
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOT_SPACE = re.compile(f"[^{SPACE}]")
_MANY = 100  # more children than an ordinary entity has


@dataclass(frozen=True)
class Head:
    """The documents at the start of a file; the last may be cut short."""

    documents: list[Any]
    cut: bool

    @classmethod
    def parse(cls, text: str) -> "Head":
        cut = len(text) >= HEAD_SIZE
        text, documents, at = _closed(text) if cut else text, [], 0
        try:
            while found := _NOT_SPACE.search(text, at):
                document, at = DECODER.raw_decode(text, found.start())
                documents.append(document)
        except (json.JSONDecodeError, RecursionError):
            raise InputError("not valid JSON") from None
        return cls(documents, cut)


@dataclass(frozen=True)
class _Candidate:
    """A list that may hold the records."""

    path: FieldPath
    items: list[Any]
    beside: dict[str, Any]  # the other members of the objects around it


def find_wrapper(heads: Sequence[Head], layout: Layout) -> FieldPath:
    """Return the path of the records in each document, or () where the documents are not wrappers."""
    found = [
        (head, candidate)
        for head in heads
        if head.documents and type(head.documents[0]) is dict
        for candidate in _candidates(head.documents[0], (), {}, layout)
    ]
    # The longest list is the best witness: a quiet day's file says little.
    found.sort(key=lambda each: -len(each[1].items))
    if names := {path[0] for path in layout.declared}:
        whole = max((_fit(head.documents, names) for head in heads), default=0)
        best = max((each for _, each in found), key=lambda each: _fit(each.items, names), default=None)
        if best and best.path[0] not in names and _fit(best.items, names) > whole:
            return best.path
        if whole or any(_fit(head.documents, {"$schema"}) for head in heads):
            return ()
    for head, each in found:
        if len(head.documents) == 1 and _is_table(each, layout):
            return each.path
    found = [
        (head, each)
        for head, each in found
        if _holds_objects(each.items) and (each.items or not _words(each.path[-1]) & _DELIVERY - {"data"})
    ]
    if found and _is_wrapper(*found[0]):
        return found[0][1].path
    return (VALUE,) if any(_is_large_index(head, layout) for head in heads) else ()


def find_envelope(head: Head, layout: Layout) -> tuple[FieldPath, bool]:
    """Return the path of the list that the start of a file may be an envelope for, and whether it is a table.

    The catalog's `find_wrapper` takes more for a wrapper, as a masked copy keeps what lies outside.
    """
    if not head.documents or type(head.documents[0]) is not dict:
        return (), False
    for each in _candidates(head.documents[0], (), {}, layout):
        is_table = len(head.documents) == 1 and _is_table(each, layout)
        is_list = _holds_objects(each.items) and not is_envelope_key(each.path[-1])
        is_carried = all(_words(name) & _ENVELOPES for name in each.path[:-1])
        envelope = Envelope(_without_layout(each.beside, is_table))
        # Documents in a row are events, unless they are the pages of a response.
        is_single = len(head.documents) == 1 or envelope.has_paging
        if (is_table or is_list) and is_carried and is_single and not envelope.has_data:
            return each.path, is_table
    return ((VALUE,) if _is_large_index(head, layout) else ()), False


def json_envelope(head: str, read: Callable[[int], bytes], layout: Layout) -> FieldPath:
    """Return the path of the events, or () if the file has no envelope. `read` gives all of its text."""
    path, is_table = find_envelope(Head.parse(head), layout)
    if path in ((), (VALUE,)):
        return path
    envelope, length = Envelope(), 0
    for piece in Splitter(read, unchecked=Cutter()).pieces(path):
        if envelope.has_data or (piece.root and piece.part):
            return ()
        length += 0 if piece.root else piece.records
        for run in piece.runs if piece.root else ():
            members = map(DECODER.decode, spelled_values((run.text + run.closing).decode()))
            for key, value in zip(members, members, strict=True):
                if key != path[len(piece.root) - 1]:
                    envelope.add(_without_layout({key: value}, is_table))
    return path if envelope.wraps(length) else ()


def _without_layout(beside: dict[Any, Any], is_table: bool) -> dict[Any, Any]:
    """Return the members beside a list, but for those that describe a table's columns."""
    return {key: each for key, each in beside.items() if not (is_table and _TABLE_KEYS.fullmatch(str(key)))}


def table_of(head: Head, wrapper: FieldPath, opens_arrays: bool, layout: Layout) -> Table | None:
    """Return the layout of a file's records if they are rows. Its siblings may have other columns."""
    if layout.declared or not head.documents:
        return None
    rows: Any = head.documents[0] if wrapper or opens_arrays else head.documents
    beside: dict[str, Any] = {}
    for name in wrapper:
        if type(rows) is dict:
            beside, rows = beside | rows, rows.get(name)
    return find_table(rows, beside, layout.is_data) if type(rows) is list else None


def samples(head: Head, wrapper: FieldPath) -> dict[FieldPath, list[Any]]:
    """Return the records under the path (), and what lies around them under its own."""
    documents, wrapper = head.documents, wrapper[:-1] if wrapper[-1:] == (VALUE,) else wrapper
    found: dict[FieldPath, list[Any]] = {(): [each for each in documents if type(each) is not dict]}
    for depth, name in enumerate(wrapper):
        objects = [each for each in documents if type(each) is dict]
        found[DOCUMENT, *wrapper[:depth]] = [{**each, name: None} for each in objects]
        documents = [each.get(name) for each in objects]
    found[()] = found[()] + documents if wrapper else documents
    return found


def _closed(text: str) -> str:
    """Return text that breaks off as valid JSON: cut after its last whole value, with brackets closed."""
    codes = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    at = unquoted_marks(codes, Strings.of(codes))
    if not (marks := codes.take(at).tobytes().decode().rstrip("[{")):
        return ""
    closers = ""
    for mark in marks.replace(",", ""):
        closers = {"[": "]", "{": "}"}[mark] + closers[:1000] if mark in "[{" else closers[1:]
    return text[: at[len(marks) - 1] + (marks[-1] != ",")] + closers


def _candidates(
    document: dict[str, Any], path: FieldPath, around: dict[str, Any], layout: Layout
) -> Iterator[_Candidate]:
    if len(document) > _MANY or len(path) > 3:
        return
    for key, value in document.items():
        beside = around | {other: member for other, member in document.items() if other != key}
        if type(value) is dict:
            yield from _candidates(value, (*path, key), beside, layout) if _is_name(key, layout) else ()
        elif (
            type(value) is list
            and (_holds_objects(value) or type(value[0]) is list)
            and _is_name(key, layout)
        ):
            yield _Candidate((*path, key), value, beside)


def _is_name(key: str, layout: Layout) -> bool:
    return (
        isinstance(key, str)
        and key.isprintable()
        and bool(re.search(r"[^\W\d]", key))
        and not layout.is_data(key)
    )


def _holds_objects(value: Any) -> bool:
    return type(value) is list and (not value or dict in map(type, value))


def _fit(values: list[Any], names: set[str]) -> int:
    """Return how many of a schema's top-level fields the values have."""
    return len(names & {key for value in values if type(value) is dict for key in value})


def _is_table(candidate: _Candidate, layout: Layout) -> bool:
    """Say whether the document lists the columns of these records, or is a spreadsheet's range."""
    if type(schema := candidate.beside.get("schema")) is dict and "pandas_version" in schema:
        return candidate.path == ("data",)
    table = find_table(candidate.items, candidate.beside, layout.is_data)
    if not table or not table.names:
        return False
    return not table.has_header or not any(map(_identifies, candidate.beside))


def _is_large_index(head: Head, layout: Layout) -> bool:
    """Say whether a file is one map of records, such as an export that is keyed by id."""
    document = head.documents[0] if head.cut and len(head.documents) == 1 else None
    if type(document) is not dict or len(document) <= _MANY or set(map(type, document.values())) != {dict}:
        return False
    return "" in find_maps({(): [document]}, layout)


def _is_wrapper(head: Head, candidate: _Candidate) -> bool:
    *envelopes, name = candidate.path
    own = {key: value for key, value in candidate.beside.items() if not _words(key) & _DELIVERY}
    if len(head.documents) > 1:
        # Documents in a row are records, unless they are plainly the pages of a response.
        return not own and any(_words(key) & _PAGING for key in candidate.beside)
    if head.cut and len(candidate.items) > 1:
        return True  # a large file streams only as records
    if any(value and _holds_objects(value) for value in own.values()):
        return False  # several tables, none of which is the records
    if len(candidate.items) >= _MANY:
        return True
    if not all(_words(each) & _ENVELOPES for each in envelopes):
        return False
    if identities := sum(map(_identifies, candidate.beside)):
        return name.lower() in _RECORD_LISTS and identities == 1 and len(own) <= 1
    if name.lower() in _RECORD_LISTS:
        return True
    labels = [value for value in own.values() if type(value) is not dict]
    return len(labels) == len(own) <= 2 or 2 * len(own) <= len(candidate.beside) or len(candidate.items) >= 10


def _identifies(key: str) -> bool:
    words = [word.lower() for word in _WORD.findall(key)]
    return bool(words) and words[-1] in _IDENTITY and not (_TRANSFER | {"page"}) & set(words)


def _words(key: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(key)}
