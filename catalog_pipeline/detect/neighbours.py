"""Weighs what surrounds a column: whose record it is in, and what stands beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from catalog_pipeline.detect.candidates import Candidate
from catalog_pipeline.detect.headers import Claim, Header, read_name
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.model.paths import FieldPath

_FOUND = 0.5
_NAMED_OWNER, _AMONG_PEOPLE, _IN_SEQUENCE = 0.55, 0.3, 0.35
_NOT_A_PERSONS = 0.45
_SMALL_TABLE = 3  # with so few columns, that none shows a person means little
_REACH = 2  # a state may stand between a city and its postal code


@dataclass
class Subject:
    """A column under examination."""

    path: FieldPath
    header: Header
    sample: Sample
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate | None:
        return max(self.candidates, key=lambda candidate: candidate.score, default=None)

    @property
    def found(self) -> Candidate | None:
        best = self.best
        return best if best and best.score >= _FOUND else None


def weigh_neighbours(subjects: Sequence[Subject], dataset: str) -> None:
    records: dict[FieldPath, list[Subject]] = defaultdict(list)
    for subject in subjects:
        records[_record(subject.path)].append(subject)
        for candidate in subject.candidates:
            _weigh_named_owner(candidate, subject.header.owner)
    owners = {
        path: _record_owner(members, path[-1] if path else dataset) for path, members in records.items()
    }
    # Records that hold only other records still have a name.
    for path in {path[:depth] for path in records for depth in range(len(path))} - owners.keys():
        owners[path] = _record_owner([], path[-1] if path else dataset)
    anywhere = "person" if "person" in owners.values() else None
    for path, members in records.items():
        outward = (owners[path[:depth]] for depth in range(len(path), -1, -1))
        around = next((owner for owner in outward if owner in ("person", "site")), anywhere)
        has_street = any(subject.found and subject.found.rule.name == "STREET_ADDRESS" for subject in members)
        deserted = around is None and len(subjects) > _SMALL_TABLE and not has_street
        for index, subject in enumerate(members):
            for candidate in subject.candidates:
                _weigh_sequence(candidate, members[max(index - _REACH, 0) : index])
        for subject in members:
            for candidate in subject.candidates:
                _weigh_record(candidate, subject.header, owners[path], around, deserted)


def _record(path: FieldPath) -> FieldPath:
    """An element's own text belongs with the element's siblings."""
    return path[:-2] if path[-1:] in (("#text",), ("#value",)) else path[:-1]


def _record_owner(members: Sequence[Subject], name: str) -> str | None:
    """Whether these fields describe a "person", a "site" or some other "thing"."""
    named = read_name(name).owner
    anchors = {subject.found.rule.anchor for subject in members if subject.found}
    if "sure" in anchors or named == "person":
        return "person"
    if named == "site":
        return "site"
    owners = [subject.header.owner for subject in members if _names_its_owner(subject.header)]
    if "person" in owners:
        return "person"
    if "site" in owners or any(map(_describes_a_site, members)):
        return "site"
    return "person" if "likely" in anchors and named is None else named


def _names_its_owner(header: Header) -> bool:
    """True of `customer_id` and `store_name`, but not of `passenger_count`."""
    return "about" not in header.roles


def _describes_a_site(subject: Subject) -> bool:
    could_be_its_name = not subject.header.wordy or "FULL_NAME" in subject.header.claims
    return "terrain" in subject.header.roles or (
        could_be_its_name and subject.sample.is_mostly("organisation")
    )


def _weigh_named_owner(candidate: Candidate, owner: str | None) -> None:
    rule = candidate.rule
    if owner == "person" and candidate.claim == Claim.MAYBE:
        candidate.support(_NAMED_OWNER, "the name speaks of a person")
    elif (owner == "site" and rule.place) or (owner in ("site", "thing") and rule.shared and candidate.claim):
        candidate.doubt(_NOT_A_PERSONS, "but the name speaks of a business or thing")


def _weigh_sequence(candidate: Candidate, before: Sequence[Subject]) -> None:
    if candidate.claim and candidate.claim >= Claim.QUALIFIED:
        return
    names = [subject.found.rule.name for subject in before if subject.found]
    leader = next((name for name in names if name in candidate.rule.follows), None)
    if leader and candidate.rule.name not in names and (candidate.by_values or candidate.claim):
        candidate.support(_IN_SEQUENCE, f"it follows a field of {leader}")


def _weigh_record(
    candidate: Candidate, header: Header, owner: str | None, around: str | None, deserted: bool
) -> None:
    """`owner` is that of the field's own record; `around` is the nearest person or site, looking outward."""
    rule = candidate.rule
    if header.owner == "person" or (header.owner and rule.shared) or (header.owner == "site" and rule.place):
        return
    if (rule.place or rule.faint) and around == "site":
        candidate.doubt(_NOT_A_PERSONS, "but the records describe businesses or places")
    elif rule.faint and deserted:
        candidate.doubt(_NOT_A_PERSONS, "but nothing shows that the records describe people")
    elif (around if rule.place else owner) == "person" and (candidate.claim or candidate.by_values):
        if candidate.claim != Claim.DOUBTFUL or candidate.by_values:
            candidate.support(_AMONG_PEOPLE, "the records describe people")
