"""Decides whether a column of text has personal values inside it."""

import re
from collections import Counter
from collections.abc import Iterator

import pyarrow.compute as pc

from catalog_pipeline.detect.findings import Verdict
from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.person_names import is_decorated_name
from catalog_pipeline.detect.recognizers import LanguageModel, presidio_spans
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.samples import LONGEST_VALUE, spread
from catalog_pipeline.detect.strays import holds_any
from catalog_pipeline.detect.text_search import find_assigned, find_labelled, find_values
from catalog_pipeline.detect.vocabulary import Claim
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import DOCUMENT

_FOUND = 0.8
_TEXTS = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)
_SEARCHED, _SEARCHED_DEEPLY, _RECORDS_SEARCHED = 60, 12, 200
_SENTENCE = re.compile(r"\S+\s+\S+\s+\S+\s+\S|.*[\u3040-\u9fff\u0e00-\u0e7f]{8}")
_COMPOSITE = re.compile(r"(?=.{12})(?=.*[^\W\d]).*[\s@=|;]", re.S)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\dA-Z]{2,}\b")
# Worth picking out of the whole column, where the sample would miss a rare one.
_PROMISING = r"\w@\w|\+\d[\d ()-]{7}|\d{3}\)?[ .-]\d{2,4}[ .-]\d{4}|[A-Z]{2}\d\d ?\w{4} ?\d{4}"
_ASSIGNMENT = r"""[^\d\s]["']? ?(?:=|:[^/])|</"""
# Presidio finds only numbers that we have not, and these are long.
_LONG_NUMBER = re.compile(
    r"(?<![\w.:/-])(?!\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4})[A-Z]{0,5}(?:\d[ ()-]{0,2}){6,}"
)
_LEAST_PROSE = _LEAST_DECORATED = 0.3
_LEAST_SHARE = 0.2  # of values that are not prose, which may hold a stray without being free text
_LEAST_NAMES = 0.1  # a dictionary is wrong now and then


def judge_text(subject: Subject, model: LanguageModel | None) -> Verdict | None:
    prose = _judge_prose(subject, model)
    if prose and prose.score >= _FOUND:
        return prose
    return _judge_around_table(subject) or _judge_records(subject) or _judge_names(subject) or prose


def _judge_around_table(subject: Subject) -> Verdict | None:
    """Return a verdict for a table's header, or for a title or footer whose labels name personal values."""
    if subject.path == (DOCUMENT, "header"):
        return Verdict("FREE_TEXT", _FOUND, ("header cells are personal values",))
    if subject.path not in ((DOCUMENT, "title"), (DOCUMENT, "footer")):
        return None
    for line in subject.sample.counts:
        cells = [cell for cell in re.split(r"[,;:|\t]", line) if any(map(str.isalnum, cell))]
        for label in cells[:-1] if len(cells) == 2 else cells if len(cells) > 2 else ():
            header = read_name(label)
            least = Claim.ROLE if len(cells) == 2 else Claim.SURE
            if header.owner not in ("site", "thing") and any(c >= least for c, _ in header.claims.values()):
                return Verdict("FREE_TEXT", _FOUND, ("text has a label of a personal value",))
    return None


def _judge_records(subject: Subject) -> Verdict | None:
    """Return a verdict if any sampled cell is a record written as text with a labelled personal value."""
    values = subject.sample.all
    if subject.sample.type not in _TEXTS or not holds_any(values, b"=:<"):
        return None
    records = pc.unique(values.filter(pc.match_substring_regex(values, _ASSIGNMENT)))
    for text in spread(records, _RECORDS_SEARCHED):
        if kinds := sorted({span.classification for span in find_assigned(text[:LONGEST_VALUE])}):
            why = f"text holds labelled values of {', '.join(kinds)}"
            return Verdict("FREE_TEXT", _FOUND, (why,), frozenset(kinds))
    return None


def _judge_names(subject: Subject) -> Verdict | None:
    if subject.header.brand or subject.header.owner == "site":
        return None
    share = subject.sample.share(is_decorated_name, _LEAST_DECORATED)
    why = f"{share:.0%} of sampled values hold a known given and family name"
    return Verdict("FREE_TEXT", _FOUND, (why,), frozenset(["FULL_NAME"])) if share else None


def _judge_prose(subject: Subject, model: LanguageModel | None) -> Verdict | None:
    sample = subject.sample
    outside = subject.path[:1] == (DOCUMENT,) or subject.path[-1:] == ("#comment",)
    expected = outside or "FREE_TEXT" in subject.header.claims
    prose = expected or sample.share(_SENTENCE.match, _LEAST_PROSE) > 0
    if not sample.size or not (prose or sample.share(_COMPOSITE.match, _LEAST_NAMES)):
        return None
    texts = list(sample.counts)[:_SEARCHED]
    if prose and len(sample.all) > len(texts):
        promising = sample.all.filter(pc.match_substring_regex(sample.all, _PROMISING))
        texts = list(
            dict.fromkeys([*texts, *(text[:LONGEST_VALUE] for text in spread(promising, _SEARCHED))])
        )
    kinds = Counter(kind for text in texts for kind in _kinds(text, expected))
    if not prose:
        kinds = Counter({kind: count for kind, count in kinds.items() if count >= _LEAST_SHARE * len(texts)})
    if not expected and kinds["FULL_NAME"] < _LEAST_NAMES * len(texts):
        del kinds["FULL_NAME"]
    if prose and not +kinds:
        kinds = Counter(_deep_kinds(texts, model))
    if +kinds:
        why = f"text holds values of {', '.join(sorted(+kinds))}"
        return Verdict("FREE_TEXT", _FOUND, (why,), frozenset(+kinds))
    if expected and not outside and sample.share(_SENTENCE.match, _LEAST_PROSE):
        return Verdict(
            "FREE_TEXT", 0.35, ("name suggests free text", "no personal value was found in the sample")
        )
    return None


def _kinds(text: str, expected: bool) -> set[str]:
    kinds = {span.classification for span in (*find_values(text), *find_labelled(text))}
    # Airports, schools and books are named after people; a sentence or a `key=value` is about them.
    if not (expected or "=" in text or len(_LOWER_CASE_WORD.findall(text)) > 1 or _is_payment_note(text)):
        kinds.discard("FULL_NAME")
    return kinds


def _is_payment_note(text: str) -> bool:
    """Return whether a text is a sentence in capitals, as banks write them, that names no firm or street."""
    is_sentence = text.isupper() and _SENTENCE.match(text)
    return bool(is_sentence) and (listed("organisations") | listed("streets")).isdisjoint(words_of(text))


def _deep_kinds(texts: list[str], model: LanguageModel | None) -> Iterator[str]:
    for text in list(filter(_LONG_NUMBER.search, texts))[:_SEARCHED_DEEPLY]:
        # One order number in ten passes a checksum, so bare digits tell nothing.
        yield from (
            span.classification for span in presidio_spans(text) if not text[span.start : span.end].isdigit()
        )
    if model:
        read = texts[:_SEARCHED_DEEPLY]
        if sum(any(model.names(text)) for text in read) >= _LEAST_SHARE * len(read):
            yield "FULL_NAME"
