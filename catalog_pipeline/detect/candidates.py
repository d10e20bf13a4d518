"""Weighs a column's own name and values for each classification."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from catalog_pipeline.detect.checks import WORD_CHECKS, is_unlisted_name
from catalog_pipeline.detect.headers import Header
from catalog_pipeline.detect.rulebook import BUILT_IN, Classification
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.detect.shapes import Shape, rival, shapes
from catalog_pipeline.detect.versions import are_versions
from catalog_pipeline.detect.vocabulary import Claim

_CLAIM_SCORES = {
    Claim.SURE: 0.8,
    Claim.QUALIFIED: 0.65,
    Claim.MAYBE: 0.35,
    Claim.ROLE: 0.35,
    Claim.DOUBTFUL: 0.15,
}
_UNEXPECTED_VALUES = 0.5  # a sure name over values that neither fit nor contradict it: fail closed
_CONTRADICTED = 0.2
_LEAST_FIT = 0.3
_LEAST_TYPICAL = 0.6
_PROOF = 0.9
_HINT = 0.5
# The share of the values' score that counts if the name is about something else, or is an unknown word.
_OTHER_MEANING, _UNKNOWN_WORD = 0.6, 0.85
_LEAST_MIXED = 0.25


@dataclass
class Candidate:
    rule: Classification
    claim: Claim | None = None
    score: float = 0
    evidence: list[str] = field(default_factory=list)
    by_values: float = 0

    def copy(self) -> "Candidate":
        return Candidate(self.rule, self.claim, self.score, [*self.evidence], self.by_values)

    def support(self, score: float, why: str) -> None:
        """Raise the score by an independent piece of evidence. The score never exceeds 1."""
        self.score = 1 - (1 - self.score) * (1 - score)
        self.evidence.append(why)

    def doubt(self, factor: float, why: str) -> None:
        self.score *= factor
        self.evidence.append(why)


def candidates(header: Header, sample: Sample) -> list[Candidate]:
    possible = BUILT_IN if sample.size else filter(header.claims.__contains__, BUILT_IN)
    found = {name: Candidate(BUILT_IN[name]) for name in possible if name != "FREE_TEXT"}
    for name, (claim, words) in header.claims.items():
        if name in found:
            _weigh_name(found[name], claim, words, header, sample)
    if sample.size:
        _weigh_all_values(found, header, sample)
    return [candidate for candidate in found.values() if candidate.score]


def _weigh_all_values(found: dict[str, Candidate], header: Header, sample: Sample) -> None:
    named = any(candidate.score >= _CLAIM_SCORES[Claim.SURE] for candidate in found.values())
    proven = {shape.classification for shape in _unmistakable() if sample.matching(shape) >= _PROOF}
    is_party = "party" in header.roles
    for name, candidate in found.items():
        if not proven or name in proven:
            _weigh_values(candidate, header, sample, named)
        needs_values = candidate.claim == Claim.ROLE or (candidate.claim == Claim.MAYBE and is_party)
        if needs_values and candidate.rule.role and not candidate.by_values:
            candidate.claim = None
            candidate.doubt(_CONTRADICTED, "but the values are no known names")
    if found["IP_ADDRESS"].by_values and not found["IP_ADDRESS"].claim and are_versions(sample):
        found["IP_ADDRESS"].by_values = 0
        found["IP_ADDRESS"].doubt(_CONTRADICTED, "but they are small numbers, as versions are")
        return
    if found["USERNAME"].claim == Claim.MAYBE and all(map(str.islower, sample.counts)):
        _take_names_for_logins(found)
    if not any(candidate.score >= _HINT for candidate in found.values()):
        _weigh_mixture(found, header, sample)


def _take_names_for_logins(found: dict[str, Candidate]) -> None:
    """Count lower-case names as usernames, so that `anna` gets one mask under `user` and `username`."""
    login = found["USERNAME"]
    names = [found[name] for name in ("FIRST_NAME", "LAST_NAME") if found[name].by_values]
    if names:
        score = max(candidate.by_values for candidate in names)
        login.by_values = max(login.by_values, score)
        login.support(score, "the values are people's names in lower case")
    for candidate in names:
        candidate.score = 0


@cache
def _unmistakable() -> list[Shape]:
    """Return the shapes that count even where only a minority of the values have them."""
    return [
        shape for group in shapes().values() for shape in group if shape.share <= 0.2 and shape.score > 0.85
    ]


def _weigh_name(candidate: Candidate, claim: Claim, words: str, header: Header, sample: Sample) -> None:
    rule, sure = candidate.rule, claim >= Claim.QUALIFIED
    why = f"name {'matches' if sure else 'suggests' if claim > Claim.DOUBTFUL else 'only mentions'} {words}"
    pattern, least = (rule.fitting, _LEAST_FIT) if sure else (rule.typically, _LEAST_TYPICAL)
    fits = sample.may_fit(pattern, least)
    if not (fits or sure):
        return
    # Dictionaries cannot overrule a sure name: people are called Rose and live in Washington.
    against = _contradiction(rule, sample, dictionaries=not sure)
    if against and not sure and _shows_people(rule, header, sample):
        against = None
    if against or not (fits or claim == Claim.SURE):
        candidate.support(_CLAIM_SCORES[claim], why)
        candidate.doubt(
            _CONTRADICTED, f"but the values are of another kind{f': {against}' if against else ''}"
        )
        return
    candidate.claim = claim
    candidate.support(_CLAIM_SCORES[claim] if fits else _UNEXPECTED_VALUES, why)
    if not fits:
        candidate.evidence.append("the values do not look as expected")


def _contradiction(rule: Classification, sample: Sample, dictionaries: bool = True) -> str | None:
    kinds = (kind for kind in rule.unless if dictionaries or rival(kind).check not in WORD_CHECKS)
    return next(filter(sample.is_mostly, kinds), None)


def _shows_people(rule: Classification, header: Header, sample: Sample) -> bool:
    """Return whether a column such as `customer` holds people, even among many firms or fillers."""
    if rule.name != "FULL_NAME" or header.owner != "person":
        return False
    return any(shape.score >= _HINT and sample.matching(shape) for shape in shapes()[rule.name])


def _weigh_values(candidate: Candidate, header: Header, sample: Sample, named: bool) -> None:
    for shape in _worth_trying(candidate, header, named):
        share = sample.matching(shape)
        if not share or (not candidate.claim and sample.are_strays([shape], shape.share)):
            continue
        is_doubtful = not candidate.claim and shape.score < _PROOF and share < _LEAST_FIT
        if is_doubtful and candidate.rule.name == "PHONE" and sample.has_one_layout:
            continue  # a tenth of any such codes start as phone numbers do
        # `Rechnung` under `bezahlt_durch` is no English word, and no name either.
        if shape.under and not sample.share(
            partial(is_unlisted_name, languages=header.languages), shape.share
        ):
            continue
        if not candidate.claim and header.roles.intersection(candidate.rule.not_under):
            return
        if shape.score < _PROOF and not candidate.claim and _contradiction(candidate.rule, sample):
            return
        candidate.by_values = shape.score * (1 if shape.score >= _PROOF else 0.85 + 0.15 * share)
        candidate.support(candidate.by_values, f"{share:.0%} of sampled values are {shape.what}")
        if shape.score < _PROOF and not candidate.claim and header.wordy:
            factor = _OTHER_MEANING if header.meaningful else _UNKNOWN_WORD
            candidate.doubt(factor, "the name does not say so")
        return


def _worth_trying(candidate: Candidate, header: Header, named: bool) -> Iterator[Shape]:
    """Yield the shapes that could change the verdict. After a sure field name, few but proofs can."""
    for shape in shapes().get(candidate.rule.name, ()):
        costly = shape.check in WORD_CHECKS or shape.check.startswith("presidio.")
        if named and (costly or (shape.score < _PROOF and not candidate.claim)):
            continue
        if shape.under and not (candidate.claim and shape.under in header.roles):
            continue
        if candidate.claim or shape.score >= _HINT or not header.wordy:
            yield shape


def _weigh_mixture(found: dict[str, Candidate], header: Header, sample: Sample) -> None:
    """Support the commonest of several kinds of personal value that are each too rare to count alone."""
    kinds = [
        shape
        for shape in _unmistakable()
        if header.roles.isdisjoint(BUILT_IN[shape.classification].not_under)
    ]
    total = sample.share(partial(sample.has_any, kinds), _LEAST_MIXED)
    if total and not sample.are_strays(kinds, _LEAST_MIXED):
        commonest = max(kinds, key=lambda shape: sample.share(shape.matches))
        found[commonest.classification].support(
            0.7, f"{total:.0%} of sampled values are personal, of several kinds"
        )
