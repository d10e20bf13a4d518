"""Finds the fields of opaque bytes in people's records, such as photos, which nothing can vouch for."""

import re
from collections.abc import Sequence

from catalog_pipeline.detect.candidates import Candidate
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.prose import Table
from catalog_pipeline.detect.rulebook import BUILT_IN
from catalog_pipeline.detect.samples import SIZE, spread
from catalog_pipeline.model.byte_text import NOT_TEXT, has_escapes, parse_bytes
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.geometries import read_geometry
from catalog_pipeline.model.lazy_patterns import lazy_pattern

_SCORE = 0.7
_LEAST_SHARE = 0.1
_TYPES = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)
_HEAD = 400  # the characters of a value that are judged
# Shorter values are flags and counters, and these sizes are keys, whose joins must survive.
_SHORTEST, _KEY_SIZES = 9, (12, 16)
_NOT_TEXT = lazy_pattern(NOT_TEXT)
_PREFIXED_HEX = lazy_pattern(r"(?:\\{1,2}|0)[xX]((?:[0-9a-fA-F]{2})+)")
_ENCODED = lazy_pattern(
    r"""data:[\w/+.;=-]*;base64,
      | (?:/9j/|iVBORw0KGg|R0lGOD|UklGR|JVBERi)[\w+/=-]{4}             # JPEG, PNG, GIF, RIFF and PDF
      | (?i:ffd8ff[de][0-9a-f]|89504e470d0a|474946383|255044462d)
      | (?i:[0-9a-f]{130,})$                                           # longer than any hash
      | (?=.*[a-z][A-Z])(?=.*\d)(?:[A-Za-z0-9+/\r\n]{90,}|[\w-]{90,})=*\s*$
    """,
    re.VERBOSE | re.ASCII,
)


def weigh_opaque_bytes(subjects: Sequence[Subject], dataset: str) -> None:
    """Suggest BINARY for each field of raw, hex or base64 bytes whose records are about people."""
    table = Table(subjects, dataset)
    for subject in subjects:
        if subject.found or subject.sample.type not in _TYPES:
            continue
        texts = [text for text in spread(subject.sample.distinct, SIZE) if text]
        opaque = sum(
            _is_opaque(text[:_HEAD], subject.sample.type) and not read_geometry(text) for text in texts
        )
        is_personal = opaque and table.has_people and not table.holds_things(subject.path)
        if is_personal and opaque >= _LEAST_SHARE * len(texts):
            why = "the values are opaque bytes in the records of people"
            subject.candidates.append(Candidate(BUILT_IN["BINARY"], score=_SCORE, evidence=[why]))


def _is_opaque(text: str, kind: FieldType) -> bool:
    if has_escapes(text) or (kind == FieldType.BYTES and _NOT_TEXT.search(text)):
        size = len(parse_bytes(text))
    elif found := _PREFIXED_HEX.fullmatch(text):
        size = len(found[1]) // 2
    else:
        return bool(_ENCODED.match(text))
    return size >= _SHORTEST and size not in _KEY_SIZES
