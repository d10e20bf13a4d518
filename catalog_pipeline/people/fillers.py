"""Recognises filler: ordinary words such as `Walk-in` that stand in many rows in place of a person."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.people.hits import UNUSUAL, WORD

_LEAST_SHARE, _FEWEST_ROWS = 0.05, 5


def fillers_among(counts: Mapping[str, int], lexicon: Lexicon) -> set[str]:
    """Return the fillers among a field's texts, each given with its number of rows."""
    least = max(_FEWEST_ROWS, _LEAST_SHARE * sum(counts.values()))
    return {text for text, rows in counts.items() if rows >= least and _is_ordinary(text, lexicon)}


def without_fillers(values: pa.Array, share: float = _LEAST_SHARE, rows: int = _FEWEST_ROWS) -> pa.Array:
    """Return a personal column with null for the fillers that have this share of it, and so many rows."""
    texts, counts = pc.value_counts(values.drop_null()).flatten()
    common = texts.filter(pc.greater_equal(counts, max(rows, int(share * len(values)))))
    fillers = [text for text in common.to_pylist() if _is_ordinary(text, Lexicon.of_texts([text.lower()]))]
    return pc.if_else(pc.is_in(values, pa.array(fillers)), None, values) if fillers else values


def _is_ordinary(text: str, lexicon: Lexicon) -> bool:
    words = WORD.findall(text)
    kinds = {lexicon.kind(word) for word in words}
    if WordKind.PLAIN not in kinds or not kinds.isdisjoint(UNUSUAL) or any(map(str.isdigit, text)):
        return False
    is_addressed = len(words) > 1 and fold(words[0]) in listed("titles")
    return not (is_addressed or fold(words[0]) in dictionaries.first_names())
