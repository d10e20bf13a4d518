"""Finds the people in a column of codes, whose many distinct values would outvote them."""

import pyarrow.compute as pc

from catalog_pipeline.detect.findings import Verdict
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.person_names import SURE, name_points
from catalog_pipeline.detect.samples import SIZE, spread

_SCORE = 0.4  # below any classification, so that the codes stay
_LEAST_NAMES = 3
_LEAST_SHARE = 0.4


def judge_rare_names(subject: Subject) -> Verdict | None:
    """Return a verdict that `contains` names if the column has codes, and its other values are people."""
    sample, header = subject.sample, subject.header
    codes = sum(any(map(str.isdigit, text)) for text in sample.counts)
    if 2 * codes <= sample.size or header.brand or header.owner in ("site", "thing"):
        return None
    spaced = sample.distinct.filter(pc.match_substring(sample.distinct, " "))
    texts = spread(spaced.filter(pc.match_substring_regex(spaced, r"^\D{5,80}$")), SIZE)
    if len(texts) < _LEAST_NAMES:
        return None
    if sum(name_points(text) >= SURE for text in texts) < max(_LEAST_NAMES, _LEAST_SHARE * len(texts)):
        return None
    why = "people's names stand among the codes, and are masked in place"
    return Verdict(None, _SCORE, (why,), frozenset(["FULL_NAME"]))
