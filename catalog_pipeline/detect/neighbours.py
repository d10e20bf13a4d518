"""Weighs what surrounds a column: whose record it is in, and what stands beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import attrgetter

from catalog_pipeline.detect.candidates import Candidate
from catalog_pipeline.detect.checks import is_unlisted_name
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.headers import Header, read_name
from catalog_pipeline.detect.person_names import CERTAIN, is_no_name, name_points
from catalog_pipeline.detect.rulebook import BUILT_IN
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.detect.vocabulary import Claim
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath

_SCORE = attrgetter("score")
_FOUND = 0.5
_NAMED_OWNER, _AMONG_PEOPLE, _IN_SEQUENCE = 0.55, 0.3, 0.35
_NOT_A_PERSONS = 0.45
_SMALL_TABLE = 3  # with so few columns, it means little that none shows a person
# The scores that values earn if four in five look like names, and if four in five are known full names.
_PROVEN, _BEYOND_DOUBT = 0.68, 0.825
_REACH = 3  # a state and a county may stand between a city and its postal code


@dataclass
class Subject:
    """A column that is being classified, with its header, sample and candidates."""

    path: FieldPath
    header: Header
    sample: Sample
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate | None:
        return max(self.candidates, key=_SCORE) if self.candidates else None

    @property
    def found(self) -> Candidate | None:
        best = self.best
        return best if best and best.score >= _FOUND else None


@dataclass(frozen=True)
class _Setting:
    owner: str | None  # of the field's own record
    around: str | None  # the nearest person or site, looking outward
    deserted: bool  # a table with no sign of either


def weigh_neighbours(subjects: Sequence[Subject], dataset: str) -> None:
    records: dict[FieldPath, list[Subject]] = defaultdict(list)
    for subject in subjects:
        records[_record(subject.path)].append(subject)
        for candidate in subject.candidates:
            _weigh_named_owner(candidate, subject)
    for first, second in pairwise(subjects):
        _weigh_split_name(first, second)
    # A record that holds only other records still has a name.
    paths = {path[:depth] for path in records for depth in range(len(path) + 1)}
    owners = {path: _record_owner(records.get(path, ()), path[-1] if path else dataset) for path in paths}
    for path in sorted(paths - {()}, key=len):
        # `compensation` is one detail of its parent's, in several fields.
        if owners[path] is None and owners[path[:-1]] == "person" and _is_a_detail(path[-1]):
            owners[path] = "person"
    _weigh_logins(subjects, owners)
    any_people = "person" in owners.values() or any(
        subject.header.owner == "person" and _names_its_owner(subject.header) for subject in subjects
    )
    for path, members in records.items():
        outward = (owners[path[:depth]] for depth in range(len(path), -1, -1))
        around = next((owner for owner in outward if owner in ("person", "site")), None)
        # An address that nothing ties to a business is taken for a person's.
        if around is None and (any_people or "STREET_ADDRESS" in _found(members)):
            around = "person"
        setting = _Setting(owners[path], around, deserted=around is None and len(subjects) > _SMALL_TABLE)
        for index, subject in enumerate(members):
            before, after = members[max(index - _REACH, 0) : index], members[index + 1 : index + 2]
            for candidate in subject.candidates:
                _weigh_sequence(candidate, before, after)
                _weigh_setting(candidate, subject.header, setting)
        _weigh_unlisted_names(members, setting)


def _weigh_unlisted_names(members: Sequence[Subject], setting: _Setting) -> None:
    """Support a bare `name` beside a personal detail, if its values are no words of the language."""
    if setting.owner or not _found(members):
        return
    for subject in (each for each in members if not (each.found or each.header.owner or each.header.brand)):
        best, is_unlisted = subject.best, partial(is_unlisted_name, languages=subject.header.languages)
        is_bare_name = best and (best.rule.name, best.claim) == ("FULL_NAME", Claim.MAYBE)
        if best and is_bare_name and subject.sample.share(is_unlisted, _FOUND):
            best.support(_AMONG_PEOPLE, "the values are no ordinary words, and stand beside personal details")


def _weigh_logins(subjects: Sequence[Subject], owners: dict[FieldPath, str | None]) -> None:
    """Suggest USERNAME for the keys of a map of people, unless all are everyday words such as `savings`."""
    rule, why = BUILT_IN["USERNAME"], "people are filed under these keys"
    for keys in (each for each in subjects if each.path[-1:] == (KEY,) and not each.found):
        name = read_name("".join(keys.path[-2:-1]).removesuffix("s"))
        of_people = "person" in (name.owner, owners.get((*keys.path[:-1], VALUE))) or rule.name in name.claims
        if not (of_people and keys.sample.size and keys.sample.share(rule.typically.fullmatch) > _FOUND):
            continue
        if not all(is_no_name(fold(key)) for key in keys.sample.counts):
            keys.candidates.append(Candidate(rule, score=_NAMED_OWNER, evidence=[why]))


def _is_a_detail(name: str) -> bool:
    return any(claim >= Claim.MAYBE for claim, _ in read_name(name).claims.values())


def _found(subjects: Sequence[Subject]) -> list[str]:
    return [subject.found.rule.name for subject in subjects if subject.found]


def _record(path: FieldPath) -> FieldPath:
    """Return the path of a leaf's record. An element's own text belongs with the element's siblings."""
    return path[:-2] if path[-1:] in (("#text",), ("#value",)) else path[:-1]


def _record_owner(members: Sequence[Subject], name: str) -> str | None:
    """Return whether these fields describe a "person", a "site" or some other "thing", or None if unknown."""
    title = read_name(name)
    named = "site" if "party" in title.roles and title.owner != "thing" else title.owner
    owners = {subject.header.owner for subject in members if _names_its_owner(subject.header)}
    is_site = named == "site" or "site" in owners or any(map(_describes_a_site, members))
    is_thing = named == "thing" or any(map(_describes_goods, members))
    # Where the records may be of something else, a bare `name` cannot vouch for itself.
    anchors = {
        subject.found.rule.anchor
        for subject in members
        if subject.found
        and "agent" not in subject.header.roles
        and not ((is_site or is_thing) and _may_be_incidental(subject.found, subject))
    }
    if "sure" in anchors or named == "person" or ("likely" in anchors and named != "site"):
        return "person"
    if "person" in owners:
        # In an order, `name` may be the product's, but the address is the customer's.
        return "thing" if is_thing else "person"
    return "site" if is_site else "thing" if is_thing else None


def _may_be_incidental(candidate: Candidate, subject: Subject) -> bool:
    """Return whether a field leaves open that the records are people. A few repeated names may be staff."""
    is_few_names = candidate.rule.shared and not candidate.claim and subject.sample.is_handful
    return is_few_names or _is_unproven(candidate, subject.header)


def _is_unproven(candidate: Candidate, header: Header) -> bool:
    """Return whether a candidate rests on a bare `name` over values that may or may not be people's."""
    suggested = candidate.claim in (Claim.MAYBE, Claim.DOUBTFUL)
    bare = suggested and "FULL_NAME" in header.claims and header.owner != "person"
    return bare and candidate.rule.shared and candidate.by_values < _PROVEN


def _names_its_owner(header: Header) -> bool:
    """Return whether a name says whose record it is in, as `customer_id` does but not `passenger_count`."""
    return header.roles.isdisjoint(("about", "agent"))


def _describes_goods(subject: Subject) -> bool:
    return "goods" in subject.header.roles or (not subject.found and subject.sample.is_mostly("barcode"))


def _describes_a_site(subject: Subject) -> bool:
    could_be_its_name = not subject.header.wordy or "FULL_NAME" in subject.header.claims
    return "terrain" in subject.header.roles or (
        could_be_its_name and subject.sample.is_mostly("organisation")
    )


def _weigh_split_name(first: Subject, second: Subject) -> None:
    """Support two unnamed columns as first and last names if each of their rows makes a full name."""
    if first.header.wordy or second.header.wordy or first.found or second.found:
        return
    for kinds in (("FIRST_NAME", "LAST_NAME"), ("LAST_NAME", "FIRST_NAME")):
        sides = zip((first, second), kinds, strict=True)
        parts = [c for side, kind in sides for c in side.candidates if c.rule.name == kind and c.by_values]
        rows = zip(first.sample.counts, second.sample.counts, strict=False)
        if len(parts) == 2 and all(name_points(" ".join(row)) >= CERTAIN for row in rows):
            for candidate in parts:
                candidate.support(_NAMED_OWNER, "with the field beside it, the values make full names")
            return


def _weigh_named_owner(candidate: Candidate, subject: Subject) -> None:
    rule, claim, owner = candidate.rule, candidate.claim, subject.header.owner
    # `contact` or `manager` names a person only if it holds something.
    if subject.sample.only_placeholders and any(c == Claim.ROLE for c, _ in subject.header.claims.values()):
        return
    if owner == "person" and claim in (Claim.MAYBE, Claim.ROLE):
        candidate.support(_NAMED_OWNER, "the name speaks of a person")
    # `order_name` may be a person's after all, and `order_first_name` surely is.
    proof = _PROVEN if "party" in subject.header.roles else _BEYOND_DOUBT
    shared = rule.shared and claim and (claim <= Claim.MAYBE or rule.faint) and candidate.by_values < proof
    brand = subject.header.brand and rule.shared
    if brand or (owner == "site" and rule.place) or (owner in ("site", "thing") and shared):
        candidate.doubt(_NOT_A_PERSONS, "but the name speaks of a business or thing")


def _weigh_sequence(candidate: Candidate, before: Sequence[Subject], after: Sequence[Subject]) -> None:
    rule = candidate.rule
    if not (rule.follows and (candidate.by_values or candidate.claim == Claim.MAYBE)):
        return
    if candidate.claim == Claim.DOUBTFUL or rule.name in _found(before):
        return
    leaders = [name for name in _found(before if rule.place else before[-1:]) if name in rule.follows]
    if beside := leaders or [name for name in _found(after) if name in rule.precedes]:
        candidate.support(_IN_SEQUENCE, f"it stands beside a field of {beside[-1]}")


def _weigh_setting(candidate: Candidate, header: Header, setting: _Setting) -> None:
    rule = candidate.rule
    named_site = header.owner == "site" and rule.place
    if header.owner == "person" or named_site or ((header.owner or header.brand) and rule.shared):
        return
    if (rule.place or rule.faint) and setting.around == "site":
        candidate.doubt(_NOT_A_PERSONS, "but the records describe businesses or places")
    elif setting.owner in ("site", "thing") and _is_unproven(candidate, header):
        candidate.doubt(_NOT_A_PERSONS, "but the records describe businesses or things")
    elif rule.faint and setting.deserted:
        candidate.doubt(_NOT_A_PERSONS, "but nothing shows that the records describe people")
    elif (setting.around if rule.place else setting.owner) == "person" and _has_a_case(candidate):
        candidate.support(_AMONG_PEOPLE, "the records describe people")


def _has_a_case(candidate: Candidate) -> bool:
    if candidate.claim == Claim.DOUBTFUL:
        return candidate.by_values >= _AMONG_PEOPLE
    return bool(candidate.claim or candidate.by_values)
