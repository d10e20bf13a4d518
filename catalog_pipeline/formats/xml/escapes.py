"""Converts between columns of values and their spelling in normal XML, which is the one that lxml writes."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Flags, any_of, bytes_of, lengths_of, to_flags
from catalog_pipeline.model.redaction import redactions

IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
IN_ATTRIBUTE = {**IN_TEXT, '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}

_START, _END = "<![CDATA[", "]]>"
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_NOT_CDATA = r"[^\x00-\x7f]|\r|\]\]>"  # it has no escapes, and the file's encoding may need them


def unescaped(texts: pa.Array) -> pa.Array:
    if _holds(texts, "<"):
        texts = _without_cdata(texts)
    if _holds(texts, "&"):
        for character, escape in reversed(IN_ATTRIBUTE.items()):
            texts = pc.replace_substring(texts, escape, character)
    return texts


def escaped(values: pa.Array, escapes: dict[str, str], were_cdata: Flags | None = None) -> pa.Array:
    """Return the values as they are written. One that XML cannot hold is redacted."""
    data = bytes_of(values)
    may_be_refused = ((data < ord(" ")) | (data == 0xEF)).any()
    if may_be_refused and (is_refused := pc.match_substring_regex(values, _NOT_XML)).true_count:
        values = pc.if_else(is_refused, redactions(values), values)
    texts = values
    if _holds(texts, "".join(escapes)):
        for character, escape in escapes.items():
            texts = pc.replace_substring(texts, character, escape)
    if were_cdata is None or not were_cdata.any():
        return texts
    stays = pc.and_not(were_cdata, pc.match_substring_regex(values, _NOT_CDATA))
    return pc.if_else(stays, pc.binary_join_element_wise(_START, values, _END, ""), texts)


def are_blank(values: pa.Array) -> Flags:
    found: Flags = (lengths_of(values) == 0) | to_flags(pc.utf8_is_space(values))
    return found


def _holds(texts: pa.Array, characters: str) -> bool:
    return bool(any_of(bytes_of(texts), characters).any())


def _without_cdata(texts: pa.Array) -> pa.Array:
    """Return the texts with each CDATA section opened, and any `&` in it escaped."""
    inner = pc.binary_slice(texts.view(pa.binary()), len(_START), -len(_END)).view(pa.string())
    is_section = pc.and_(pc.starts_with(texts, _START), pc.ends_with(texts, _END))
    if _holds(inner, ">"):
        is_section = pc.and_not(is_section, pc.match_substring(inner, _END))
    inner = pc.replace_substring(inner, "&", "&amp;") if _holds(inner, "&") else inner
    if not is_section.false_count:
        return inner
    is_mixed = pc.and_not(pc.match_substring(texts, "<"), is_section)
    mixed = [
        _CDATA.sub(lambda found: found[1].replace("&", "&amp;"), text)
        for text in texts.filter(is_mixed).to_pylist()
    ]
    return pc.replace_with_mask(pc.if_else(is_section, inner, texts), is_mixed, pa.array(mixed, pa.string()))
