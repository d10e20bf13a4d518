"""A key and the fields that refer to it hold the same values, so they are masked alike and still join."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import PERSON, SCHEMA, Field, Property
from catalog_pipeline.model.paths import parse_path, show_path
from catalog_pipeline.plugins.metrics import withhold_values
from catalog_pipeline.plugins.pii import PiiMarker
from catalog_pipeline.plugins.references import REFERENCES

FOLLOWS = "follows"  # the property that names the field whose verdict this one has taken

VERDICT = ("classification", "pii", "mask")
# A key that followed one of these masks would no longer tell its records apart, or would be in the clear.
_NOT_FOLLOWED = ("keep", "redact", "constant", "partial", "generalise", "scrub")


class Member(NamedTuple):
    dataset: Dataset
    node: Field

    @property
    def place(self) -> dict[str, str]:
        return {"dataset": self.dataset.id, "field": show_path(self.node.path)}


def linked_groups(datasets: Iterable[Dataset]) -> list[list[Member]]:
    """Return each key that is referred to, followed by the fields that refer to it."""
    by_key = {dataset.key: dataset for dataset in datasets}
    referring = defaultdict(list)
    for dataset in by_key.values():
        for node in dataset.leaves:
            if to := node.get("references"):
                referring[to["dataset"].casefold(), parse_path(to["field"])].append(Member(dataset, node))
    return [
        [*([Member(by_key[key], by_key[key].fields[path])] if _has(by_key.get(key), path) else []), *members]
        for (key, path), members in referring.items()
    ]


def follow_references(datasets: Sequence[Dataset], personal: Collection[str]) -> None:
    """Give all fields of a group the verdict of the one that leads it, if one is personal."""
    keys = {dataset.key for dataset in datasets}
    for dataset in datasets:
        # What came from a dataset that is not here, or could not be read, still holds.
        led = [
            node for node in dataset.leaves if (by := leader_of(node)) and by["dataset"].casefold() in keys
        ]
        for node in led:
            _stop_following(node)
        if led:
            PiiMarker(personal).revise(dataset)
    for group in linked_groups(datasets):
        leaders = [member for member in group if _may_lead(member.node)]
        if leaders:
            chosen = max(leaders, key=lambda member: _decided_at(member.node))  # of equals, the key
            for member in group:
                if member is not chosen:
                    _follow(member.node, chosen)


def leader_of(node: Field) -> dict[str, str] | None:
    """Return the dataset and path of the field that this one follows, if it follows any."""
    found: dict[str, str] | None = node.get(FOLLOWS)
    return found or (node.get("references") if node.origin("pii") == REFERENCES else None)


def keep_following(before: Field, node: Field, crawled: Collection[str]) -> None:
    """Keep a personal field's link and what it took from its leader, where a crawl cannot see them."""
    has_lost_link = before.pii and before.get("references") and not node.get("references")
    if has_lost_link:
        node.properties["references"] = before.properties["references"]
    leader = leader_of(before)
    if leader and not leader_of(node) and (has_lost_link or leader["dataset"].casefold() not in crawled):
        for name in (*VERDICT, FOLLOWS):
            found = before.properties.get(name)
            found = found.overruled if found and found.is_decision else found
            if found and found.origin == REFERENCES:
                _lay(node, name, found)


def _has(dataset: Dataset | None, path: tuple[str, ...]) -> bool:
    return dataset is not None and path in dataset.fields


def _may_lead(node: Field) -> bool:
    """Return whether others follow it: a personal key, or a reference that a person or schema marked."""
    is_vouched = _decided_at(node) or node.origin("pii") == SCHEMA or leader_of(node)
    return bool((node.pii or _followed_mask(node)) and (is_vouched or not node.get("references")))


def _decided_at(node: Field) -> str:
    """Return when a person last judged the field, as text that sorts; empty if nobody has."""
    found = (node.properties[name] for name in VERDICT if node.origin(name) == PERSON)
    return max((decision.evidence[-1] for decision in found), default="")


def _followed_mask(node: Field) -> object:
    mask = node.get("mask")
    return None if not mask or MaskRule.parse(mask).method in _NOT_FOLLOWED else mask


def _follow(node: Field, leader: Member) -> None:
    if node.origin("pii") == PERSON and not node.pii:
        return
    first = leader.node
    wanted = {"mask": _followed_mask(first)}
    if first.pii:
        wanted["pii"] = True
        # A field that is personal in its own right keeps its kind, and so its mask, unless a person chose.
        if not node.pii or _decided_at(first):
            wanted["classification"] = first.classification
    differing = {name: value for name, value in wanted.items() if value != node.get(name)}
    if taken := {name: value for name, value in differing.items() if node.origin(name) != PERSON}:
        why = f"it holds the same values as {leader.place['field']} of {leader.dataset.id}"
        for name, value in {**taken, FOLLOWS: leader.place}.items():
            _lay(node, name, Property(value, REFERENCES, evidence=(why,)))
        withhold_values(node)


def _lay(node: Field, name: str, taken: Property) -> None:
    """Lay a property over the field's own, which returns when the field stops following."""
    own = node.properties.get(name)
    if own and own.rank > taken.rank:
        node.set(name, replace(taken, overruled=None))
    else:
        node.properties[name] = replace(taken, overruled=_without_references(own))


def _stop_following(node: Field) -> None:
    for name in (*VERDICT, FOLLOWS):
        if own := _without_references(node.properties.get(name)):
            node.properties[name] = own
        elif name == "pii":
            node.properties[name] = Property(False, "pii")
        else:
            node.properties.pop(name, None)


def _without_references(found: Property | None) -> Property | None:
    if found is None:
        return None
    beneath = _without_references(found.overruled)
    return beneath if found.origin == REFERENCES else replace(found, overruled=beneath)
