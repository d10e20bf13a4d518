"""Judges a column of text that has no classification of its own.

Prose is masked whole. Any other text is kept, and masking replaces the names and stray values in it. Only
where it holds personal values that masking would not find is it masked whole too.
"""

import re
from base64 import urlsafe_b64decode
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.addresses import has_address
from catalog_pipeline.detect.findings import Span, Verdict
from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.identifiers import find_emails
from catalog_pipeline.detect.neighbours import Subject
from catalog_pipeline.detect.person_names import find_names, is_decorated_name
from catalog_pipeline.detect.prose import Table, judge_prose
from catalog_pipeline.detect.recognizers import LanguageModel, presidio_spans
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.samples import SIZE, is_placeholder, spread
from catalog_pipeline.detect.strays import find_strays, holds_any
from catalog_pipeline.detect.text_search import find_assigned, find_labelled, find_values
from catalog_pipeline.detect.vocabulary import Claim, split_name
from catalog_pipeline.model.buffers import lengths_of
from catalog_pipeline.model.byte_text import has_escapes
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import DOCUMENT, HEADER

_AROUND_TABLE = ((DOCUMENT, "title"), (DOCUMENT, "footer"))
# On an invoice, a name follows such a label, or stands below it.
_PARTY = re.compile(
    r"(?i)(?:bill|ship|sold|deliver|invoice|pay)\w* to|(?:approved|signed|received) by|attn\.?"
)
_FOUND = 0.8
_KEPT = 0.4  # below any classification, and enough to keep the values out of the metrics
_TEXTS = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)
_SEARCHED, _SEARCHED_DEEPLY, _RECORDS_SEARCHED = 60, 12, 200
# A long cell is searched in pieces, which overlap so that no value or label is cut in both.
_PIECE, _OVERLAP = 2000, 200
_PHRASE = re.compile(r"\S+\s+\S+\s+\S+\s+\S|.*[\u3040-\u9fff\u0e00-\u0e7f]{8}")
_COMPOSITE = re.compile(r"(?=.{12})(?=.*[^\W\d]).*[\s@=|;]", re.S)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\dA-Z]{2,}\b")
# Worth picking out of the whole column, where the sample would miss a rare one.
_PROMISING = r"\d{3}\)?[ .-]\d{2,4}[ .-]\d{4}|\pL:? \d{1,4}[./-]\d\d?[./-]\d\d|\pL \d+ \p{Lu}\pL+ \p{Lu}"
_ASSIGNMENT = r"""[^\d\s]["']? ?(?:=|:[^/])|</"""
_NAME_PARTS = ("FULL_NAME", "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME")
_WEB_TOKEN = re.compile(r"eyJ[\w-]*\.(?P<claims>[\w-]+)\.", re.A)
# Presidio finds only numbers that we have not, and these are long.
_LONG_NUMBER = re.compile(
    r"(?<![\w.:/-])(?!\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4})[A-Z]{0,5}(?:\d[ ()-]{0,2}){6,}"
)
_LEAST_PHRASES = _LEAST_DECORATED = 0.3
_LEAST_SHARE = 0.2  # of values that are no phrases, and of addresses, which are told less surely
_LEAST_NAMES = 0.1  # a dictionary is wrong now and then


def is_around_table(subject: Subject) -> bool:
    return subject.path[:1] == (DOCUMENT,) or subject.path[-1:] == ("#comment",)


def judge_text(subject: Subject, table: Table, model: LanguageModel | None) -> Verdict | None:
    """Return FREE_TEXT, or a verdict without a classification that `contains` names, or None."""
    if is_around_table(subject):
        return _judge_around_table(subject)
    if subject.sample.type not in _TEXTS:
        return None
    distinct = subject.sample.distinct
    texts = [text[:_PIECE].strip() for text in spread(distinct, SIZE)]
    if not (texts := [text for text in texts if not (is_placeholder(text) or has_escapes(text))]):
        return None
    if prose := judge_prose(subject, texts, table):
        return prose
    pieces, of_things = _in_pieces(distinct), table.holds_things(subject.path)
    kinds = _missed_kinds(texts[:_SEARCHED], pieces, of_things)
    # The name of a product may read like an address, as `1936 Harrow Town Drive` does.
    if kinds and not (of_things and kinds == {"STREET_ADDRESS"} and "name" in split_name(subject.path[-1])):
        return _holding(kinds)
    kinds = set(_beyond_strays(_assigned(pieces)))
    # A record that has one part of a name may have the others under labels that we do not know.
    if not kinds.isdisjoint(_NAME_PARTS) or _holds_people(subject, texts[:_SEARCHED], of_things, model):
        kinds.add("FULL_NAME")
    why = f"text holds values of {', '.join(sorted(kinds))}, which are masked in place"
    return Verdict(None, _KEPT, (why,), frozenset(kinds)) if kinds else None


def _holding(kinds: set[str]) -> Verdict:
    return Verdict(
        "FREE_TEXT", _FOUND, (f"text holds values of {', '.join(sorted(kinds))}",), frozenset(kinds)
    )


def _judge_around_table(subject: Subject) -> Verdict | None:
    """Return a verdict for a title, footer or comment that has a personal value, or the label of one."""
    from catalog_pipeline.detect.unlisted_names import unlisted_names

    if subject.path == HEADER:
        return Verdict("FREE_TEXT", _FOUND, ("header cells are personal values",))
    pieces = _in_pieces(subject.sample.distinct)
    texts = spread(pieces, _SEARCHED)
    kinds = {span.classification for text in texts for span in (*find_values(text), *find_labelled(text))}
    kinds |= {span.classification for spans in _assigned(pieces).values() for span in spans}
    if kinds := kinds or set(_deep_kinds(list(filter(_PHRASE.match, texts)))):
        return _holding(kinds)
    if subject.path in _AROUND_TABLE and any(map(_has_personal_label, texts)):
        return Verdict("FREE_TEXT", _FOUND, ("text has a label of a personal value",))
    if subject.path in _AROUND_TABLE and unlisted_names([c for t in texts for c in _cells(t) if " " in c]):
        return _holding({"FULL_NAME"})
    return _holding({"FULL_NAME"}) if subject.sample.share(is_decorated_name, _LEAST_DECORATED) else None


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;:|\t]", line) if any(map(str.isalnum, cell))]


def _has_personal_label(line: str) -> bool:
    cells = _cells(line)
    if any(map(_PARTY.fullmatch, cells)) or (len(cells) > 2 and _names_detail(cells[-1], Claim.SURE)):
        return True
    return any(
        _names_detail(label, Claim.ROLE if len(cells) == 2 or value.istitle() else Claim.SURE)
        for label, value in pairwise(cells)
    )


def _names_detail(label: str, least: Claim) -> bool:
    header = read_name(label)
    return header.owner not in ("site", "thing") and any(
        claim >= least for claim, _ in header.claims.values()
    )


def _in_pieces(values: pa.Array) -> pa.Array:
    """Return the values, with each long one cut into pieces."""
    is_long = lengths_of(values) > _PIECE
    if not is_long.any():
        return values
    pieces = [
        text[start : start + _PIECE]
        for text in values.filter(is_long).to_pylist()
        for start in range(0, len(text) - _OVERLAP, _PIECE - _OVERLAP)
    ]
    return pc.unique(pa.concat_arrays([values.filter(~is_long), pa.array(pieces, pa.string())]))


def _assigned(pieces: pa.Array) -> dict[str, list[Span]]:
    """Return the personal values in records that were written out as text, such as `password=hunter22`."""
    if not holds_any(pieces, b"=:<"):
        return {}
    records = spread(pieces.filter(pc.match_substring_regex(pieces, _ASSIGNMENT)), _RECORDS_SEARCHED)
    return {text: spans for text in records if (spans := list(find_assigned(text)))}


def _missed_kinds(texts: list[str], pieces: pa.Array, of_things: bool) -> set[str]:
    """Return the kinds of values in phrases that masking would miss, such as addresses and birth dates."""
    are_phrases = sum(bool(_PHRASE.match(text)) for text in texts) >= _LEAST_PHRASES * len(texts)
    if not (are_phrases or sum(bool(_COMPOSITE.match(text)) for text in texts) >= _LEAST_NAMES * len(texts)):
        return set()
    if not of_things and sum(map(has_address, texts)) >= _LEAST_SHARE * len(texts):
        return {"STREET_ADDRESS"}
    least = 1 if are_phrases else _LEAST_SHARE * len(texts)
    if are_phrases:
        promising = pieces.filter(pc.match_substring_regex(pieces, _PROMISING))
        texts = list(dict.fromkeys([*texts, *spread(promising, _SEARCHED)]))
    spans = {text: _values_in(text) for text in texts}
    kinds = {kind for kind, count in Counter(_beyond_strays(spans)).items() if count >= least}
    return kinds or set(_deep_kinds(texts) if are_phrases and not of_things else ())


def _values_in(text: str) -> list[Span]:
    """Return the personal values in a text, apart from names, tokens and those of `label=value` pairs."""
    assigned = list(find_assigned(text))
    return [
        span
        for span in (*find_values(text), *find_labelled(text))
        if span.classification != "FULL_NAME"
        and not _is_opened_token(text[span.start : span.end])
        and not any(_overlap(span, each) for each in assigned)
    ]


def _is_opened_token(text: str) -> bool:
    """Return whether a text is a JWT with personal claims. Masking changes those, and voids the signature."""
    token = _WEB_TOKEN.match(text)
    if not token or len(token["claims"]) % 4 == 1:  # no base64 has that length
        return False
    claims = urlsafe_b64decode(token["claims"] + "==").decode(errors="replace")
    return any(find_emails(claims)) or any(find_assigned(claims))


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _beyond_strays(spans: Mapping[str, list[Span]]) -> Iterator[str]:
    """Yield the kind of each text's spans that the search for stray values does not find."""
    strays = find_strays(pa.array(list(spans), pa.string())).found if any(spans.values()) else {}
    for row, own in enumerate(spans.values()):
        for span in own:
            if not any(_overlap(span, stray) for stray in strays.get(row, ())):
                yield span.classification


def _deep_kinds(texts: list[str]) -> Iterator[str]:
    numbered = list(filter(_LONG_NUMBER.search, texts))[:_SEARCHED_DEEPLY]
    # One order number in ten passes a checksum, so bare digits tell nothing.
    return _beyond_strays(
        {text: [s for s in presidio_spans(text) if not text[s.start : s.end].isdigit()] for text in numbered}
    )


def _holds_people(subject: Subject, texts: list[str], of_things: bool, model: LanguageModel | None) -> bool:
    """Return whether short texts hold people's names. Brands, airports and books are only named so."""
    if subject.header.brand or subject.header.owner == "site":
        return False
    if sum(map(is_decorated_name, texts)) >= _LEAST_DECORATED * len(texts):
        return not of_things
    expected = "FREE_TEXT" in subject.header.claims
    if of_things and not expected:
        return False
    about = [text for text in texts if expected or _may_be_about_someone(text)]
    if sum(any(find_names(text)) for text in about) >= (1 if expected else _LEAST_NAMES * len(texts)):
        return True
    if model is None or not (read := about[:_SEARCHED_DEEPLY]):
        return False
    return sum(any(model.names(text)) for text in read) >= _LEAST_SHARE * len(read)


def _may_be_about_someone(text: str) -> bool:
    """Return whether a name in this text would be a person's, and not part of a firm's or a street's."""
    is_phrase = _PHRASE.match(text) if text.isupper() else " " in text and _LOWER_CASE_WORD.search(text)
    if not (is_phrase or "=" in text):
        return False
    return listed("organisations").isdisjoint(words_of(text)[-1:]) and not has_address(text)
