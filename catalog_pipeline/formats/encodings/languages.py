"""Works out what the cells of a column hold, as a name such as `json` or `base64+gzip+json`.

The last part names the content, and those before it the encodings around that, the outermost first.
"""

import re
from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.encodings.binary import PACKED, binary_layer, is_binary, open_packed
from catalog_pipeline.formats.encodings.candidates import candidates
from catalog_pipeline.formats.encodings.compression import Inflater, UnreadableError
from catalog_pipeline.formats.encodings.escapes import find_percent_encoded
from catalog_pipeline.formats.encodings.radix import find_base64, find_hex
from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.formats.encodings.wrappers import unwrap
from catalog_pipeline.model.buffers import any_of, bytes_of, to_arrow
from catalog_pipeline.model.byte_text import parse_bytes
from catalog_pipeline.model.limits import MAX_ENCODINGS

PLAIN = "text"
LITERALS = ("array", "composite", "hstore", "python")
ENOUGH = 0.1  # of the filled cells must hold a document

_ENOUGH_PLAIN = 0.6  # as a word may be base64 by chance
_SHORTEST_SURE = 24  # characters of all the encoded values together, below which they prove nothing
_OPENINGS = {
    "python": r"^\s*\[?\s*\{\s*u?'[^']*':",
    "array": r'^\{+"(?:[{<]|\((?:[^"\\]|\\.)*\)"|\\"[^"]*"=>)',  # only one of documents
    "json": r"^\s*[\[{]",
    "xml": r"^\s*<",
    "php": r'^(?:a:\d+:\{|O:\d+:")',
    "hstore": r'^"(?:[^"\\]|\\.)*"\s*=>',
    "composite": r'^\((?:"|[^\s(),]*,)[\s\S]*\)$',
}
_MOST_CELLS = 50


def languages_of(values: pa.Array) -> list[str]:
    """Return the languages that enough of a column's cells seem to be in, the likeliest first."""
    filled = pc.greater(pc.binary_length(values), 0).true_count
    if not filled:
        return []
    openings = _OPENINGS if any_of(bytes_of(values), "[{<>(").any() else {}
    found = [
        language
        for language, opening in openings.items()
        if pc.match_substring_regex(values, opening).true_count >= ENOUGH * filled
    ]
    rows = candidates(values)
    if found or len(rows) < ENOUGH * filled:
        return found
    texts = values.take(to_arrow(rows[:: len(rows) // _MOST_CELLS + 1])).to_pylist()
    inflater = Inflater(values.nbytes)
    counts = Counter(language for text in texts for language in _languages(text, inflater))
    is_sure = sum(map(len, set(texts))) >= _SHORTEST_SURE
    for language, count in counts.most_common():
        least = (_ENOUGH_PLAIN if is_sure else 2) if language.endswith(PLAIN) else ENOUGH
        if language != PLAIN and count / len(texts) * len(rows) >= least * filled:
            found.append(language)
    return found


def _languages(text: str, inflater: Inflater) -> list[str]:
    """Return the languages of one cell. Some bytes are both CBOR and MessagePack."""
    encodings: list[str] = []
    with suppress(UnreadableError):
        while len(encodings) < MAX_ENCODINGS and (run := _outer_layer(text, inflater)):
            encodings.append(run.encoding)
            text = run.content
        if is_binary(text) and not re.match(_OPENINGS["php"], text):
            contents = [name for name in PACKED if open_packed(parse_bytes(text), (name,))]
        else:
            contents = [name for name, opening in _OPENINGS.items() if re.match(opening, text)] or [PLAIN]
        # Plain values are percent-encoded only where they need it, so that makes no column.
        if contents != [PLAIN] or "percent" not in encodings:
            return ["+".join([*encodings, content]) for content in contents]
    return []


def _outer_layer(text: str, inflater: Inflater) -> Run | None:
    if is_binary(text):
        return binary_layer(text, inflater)
    for find in (find_percent_encoded, find_hex, find_base64):
        run = next(find(text), None)
        if run and run.end >= len(text.rstrip()) and text[: run.start] in ("", "\\x", "0x", "0X"):
            return unwrap(text, run.encoding, inflater)
    return None
