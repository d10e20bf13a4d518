"""Finds the events in a CBOR or MessagePack file that is plainly an envelope around them."""

from itertools import islice, pairwise
from typing import Any

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.json.probe import Head, find_envelope
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.packed import BLOCK_SIZE, Syntax
from catalog_pipeline.formats.tree.packed_cutter import Cutter, Member
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.envelopes import Envelope


def packed_envelope(syntax: Syntax, opener: Opener, layout: Layout) -> FieldPath:
    """Return the path of the events, or () if the file has no envelope."""
    try:
        path, is_table = find_envelope(Head(_first_documents(syntax, opener), cut=False), layout)
        return path if path and not is_table and _is_envelope(syntax, opener, path) else ()
    except InputError:
        return ()  # reading names the fault


def _first_documents(syntax: Syntax, opener: Opener) -> list[Any]:
    with opener() as stream:
        data = stream.read(BLOCK_SIZE)
    if not (head := syntax.container(data)) or not head.is_map:
        return []
    if ends := list(islice(syntax.ends(data, 0), 2)):
        documents = [
            syntax.loads(data[start + len(syntax.tags(data[start:end])) : end])
            for start, end in pairwise([0, *ends])
        ]
        return documents + [{}] * (len(documents) == 1 and ends[0] < len(data))  # the second may be long
    return [_start_of_long_map(syntax, opener)]


def _start_of_long_map(syntax: Syntax, opener: Opener) -> dict[Any, Any]:
    """Return the map as far as the first items of its first long list."""
    document: dict[Any, Any] = {}
    with opener() as stream:
        for member in islice(Cutter(syntax, stream).parts(whole=False), MAX_FIELDS):
            if type(member) is not Member:
                continue
            held, owner = syntax.loads(member), document
            for key in member.part.keys[:-1]:
                owner = owner[key]
            if not member.part.keys:
                document |= held
            elif isinstance(held, dict):
                owner[member.part.keys[-1]] = (owner[member.part.keys[-1]] or {}) | held
            else:
                owner[member.part.keys[-1]] = held
                break
    return document


def _is_envelope(syntax: Syntax, opener: Opener, path: FieldPath) -> bool:
    envelope, length = Envelope(), 0
    with opener() as stream:
        for member in Cutter(syntax, stream, path).parts():
            length += type(member) is bytes
            if type(member) is not Member:
                continue
            keys = member.part.keys
            if keys != path[: len(keys)] or envelope.has_data:
                return False
            if not member.opens:
                envelope.add(syntax.loads(member))
    return envelope.wraps(length)
