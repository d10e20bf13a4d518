"""A person's corrections of the catalog: decisions and reverts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from catalog_pipeline.access.audit import Audit, Author, audited
from catalog_pipeline.access.errors import ConflictError
from catalog_pipeline.catalog.history import find_version
from catalog_pipeline.catalog.lookup import find_dataset, reading, reviewable_paths
from catalog_pipeline.catalog.pending_withdrawals import Pending, schedule_withdrawal
from catalog_pipeline.crawl.commit import reapply_decisions
from catalog_pipeline.crawl.discovery import stored_decisions
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.verdicts import reapply_to_subject
from catalog_pipeline.masking.withdrawal import withdraw
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DECIDABLE, protects
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.plugins.links import VERDICT
from catalog_pipeline.review.consequences import kept_in_the_clear, linked_fields
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.workspace import Workspace


@dataclass
class Correction:
    """What a review or a revert did to one dataset."""

    dataset: Dataset
    is_new_version: bool
    withdrawn: int = 0  # copies that held a field in the clear
    pending: list[Pending] = field(default_factory=list)  # targets that could not be reached
    followed: list[Json] = field(default_factory=list)  # linked fields, which are masked alike
    obstacles: list[str] = field(default_factory=list)  # what keeps the decision from its full effect


def decide(
    workspace: Workspace,
    fields: Mapping[str, Sequence[str]],
    author: Author | None,
    values: Mapping[str, Any],
    cleared: Iterable[str] = (),
) -> list[Correction]:
    """Set properties of fields, given by dataset, and take back earlier decisions. All or none."""
    values, cleared = (
        _checked(workspace, values),
        [check_choice("property", each, DECIDABLE) for each in cleared],
    )
    with reading(workspace) as catalog:
        chosen = [(find_dataset(catalog, name), list(given)) for name, given in fields.items()]
    review = _Review(workspace, [dataset for dataset, _ in chosen])
    with audited(workspace, author, "review") as (catalog, audit):
        for dataset, given in chosen:
            review.decide(catalog, dataset, reviewable_paths(catalog, dataset, given), values, cleared)
        review.reapply_decisions(catalog)
        for dataset, given in chosen:
            review.note(audit, "review", dataset, fields=given, set=values, clear=cleared)
    return review.conclude()


def revert(workspace: Workspace, name: str, number: int, author: Author | None) -> Correction:
    """Bring back a version's verdicts, as a new version. The list of fields follows the files, and stays."""
    with reading(workspace) as catalog:
        dataset = find_dataset(catalog, name)
    review = _Review(workspace, [dataset])
    with audited(workspace, author, f"revert to version {number}") as (catalog, audit):
        old = find_version(catalog.history(dataset.key), number).dataset
        for decision in catalog.decisions().get(dataset.key, ()):
            if decision.path in old.fields:
                catalog.undecide(dataset.key, decision.path, decision.name)
        for path in old.fields.keys() & dataset.fields.keys():
            _restore(catalog, dataset.key, old.fields[path], dataset.fields[path])
        review.reapply_decisions(catalog)
        review.note(audit, "revert", dataset, to=number)
    return review.conclude()[0]


class _Review:
    """New decisions, and what follows from them. References carry them across a source."""

    def __init__(self, workspace: Workspace, datasets: list[Dataset]) -> None:
        self._workspace, self._before = workspace, datasets
        self._personal = workspace.config.classification.personal
        self._after: dict[str, Dataset] = {}
        # By dataset key: the leaves that got another verdict, and those of them that are to be masked.
        self._judged: dict[str, list[FieldPath]] = defaultdict(list)
        self._protected: dict[str, list[FieldPath]] = defaultdict(list)
        # A subject has no files, and so no source, copies or decisions in `catalog.yaml`.
        names = {each.platform for each in datasets if not isinstance(each, SubjectDataset)}
        self._platforms = {name: Platform(workspace, name) for name in sorted(names)}

    def decide(
        self, catalog: Changes, dataset: Dataset, paths: list[FieldPath], values: Json, cleared: list[str]
    ) -> None:
        if platform := self._platforms.get(dataset.platform):
            _refuse_configured(platform, dataset, paths, [*values, *cleared])
        is_personal = values.get("pii", values.get("classification") in self._personal)
        for path in paths:
            leaves = [leaf.path for leaf in dataset.leaves_in(path)] or [path]
            if is_personal:
                _drop_exemptions(catalog, dataset.key, leaves)
            if values.get("approved"):
                for leaf in dataset.leaves_in(path):
                    self._pin(catalog, dataset.key, leaf, [*values, *cleared])
            _decide(catalog, dataset.key, path, leaves, values, cleared)
            if platform and (is_personal or protects("mask", values.get("mask"))):
                self._protected[dataset.key] += leaves
            if not {*values, *cleared}.isdisjoint(VERDICT):
                self._judged[dataset.key] += leaves
        if platform and dataset.key in self._protected:  # also for a column that only older copies have
            schedule_withdrawal(platform, catalog)

    def reapply_decisions(self, catalog: Changes) -> None:
        for platform in self._platforms.values():
            self._after |= {dataset.key: dataset for dataset in reapply_decisions(platform, catalog)}
        for key in (each.key for each in self._before if isinstance(each, SubjectDataset)):
            self._after[key] = reapply_to_subject(self._workspace, catalog, key)

    def note(self, audit: Audit, what: str, dataset: Dataset, **details: Any) -> None:
        version = self._after[dataset.key].version
        audit.note(what, dataset.platform, dataset=dataset.id, version=version, **details)

    def conclude(self) -> list[Correction]:
        """Withdraw the copies that are now exposed, and say what came of the review."""
        pairs = [(before, self._after[before.key]) for before in self._before]
        done = {after.key: Correction(after, after.version > before.version) for before, after in pairs}
        for name, platform in self._platforms.items():
            source = [each for each in self._after.values() if each.platform == name]
            own = [each for each in done.values() if each.dataset.platform == name]
            withdrawal = withdraw(platform, source)
            for receipt in withdrawal.withdrawn:  # the last counts those of the rest of the source too
                done.get(receipt.dataset.casefold(), own[-1]).withdrawn += 1
            for correction in own:
                correction.pending = withdrawal.pending
                self._add_consequences(correction, platform, source)
        return list(done.values())

    def _add_consequences(self, correction: Correction, platform: Platform, source: list[Dataset]) -> None:
        dataset = correction.dataset
        protected = self._protected[dataset.key]
        if dropped := [path for path in protected if path not in dataset.fields]:
            dataset = platform.with_fields(dataset, dropped, stored_decisions(platform)(dataset))
        correction.obstacles += kept_in_the_clear(platform, dataset, protected)
        for member, apart in linked_fields(platform, source, dataset.key, self._judged[dataset.key]):
            if apart:
                correction.obstacles.append(
                    f"{member.place['field']} of {member.dataset.id} is masked otherwise, "
                    f"so the copies will not join on it in the target {' and '.join(apart)}"
                )
                correction.obstacles += kept_in_the_clear(platform, member.dataset, [member.node.path])
            else:
                correction.followed.append(member.place)

    def _pin(self, catalog: Changes, key: str, leaf: Field, given: Sequence[str]) -> None:
        """Make an accepted personal verdict a decision. A harmless one stays open to later crawls."""
        name = "classification" if leaf.classification in self._personal else "pii"
        if leaf.pii and not leaf.properties[name].is_decision and {"classification", "pii"}.isdisjoint(given):
            catalog.decide(key, leaf.path, name, leaf.get(name))


def _checked(workspace: Workspace, given: Mapping[str, Any]) -> Json:
    values = dict(given)
    if values.get("classification"):
        known = workspace.config.classification.names
        values["classification"] = check_choice("classification", values["classification"].upper(), known)
    if "mask" in values:
        values["mask"] = MaskRule.parse(values["mask"]).to_json()
    return values


def _drop_exemptions(catalog: Changes, key: str, leaves: Sequence[FieldPath]) -> None:
    """Take back the earlier decisions that would keep these fields in the clear."""
    for each in catalog.decisions().get(key, ()):
        if each.path in leaves and (each.name, each.value) in (("mask", "keep"), ("pii", False)):
            catalog.undecide(key, each.path, each.name)


def _decide(
    catalog: Changes, key: str, path: FieldPath, leaves: list[FieldPath], values: Json, cleared: list[str]
) -> None:
    for place, name in product({path, *leaves}, [*cleared, *values.keys() - {"description"}]):
        catalog.undecide(key, place, name)
    # What lets a record through is recorded for the leaves that the person could see.
    for name, value in values.items():
        for place in [path] if name == "description" or protects(name, value) else leaves:
            catalog.decide(key, place, name, value)


def _restore(catalog: Changes, key: str, old: Field, now: Field) -> None:
    """Decide as an old version did. A verdict that the plugins no longer give is pinned as a decision."""
    for name in DECIDABLE:
        then, found = old.properties.get(name), now.properties.get(name)
        beneath = found.overruled if found and found.is_decision else found
        has_moved = name == "classification" and (beneath and beneath.value) != (then and then.value)
        if then and (then.is_decision or has_moved):
            catalog.decide(key, old.path, name, then.value)


def _refuse_configured(
    platform: Platform, dataset: Dataset, paths: Sequence[FieldPath], names: Sequence[str]
) -> None:
    for decision in platform.configured_decisions(dataset):
        if decision.path in paths and decision.name in names:
            place = f"{show_path(decision.path)} of {dataset.id}"
            raise ConflictError(f"catalog.yaml sets {decision.name} for {place}, and wins: change it there")
