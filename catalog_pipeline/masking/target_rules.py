"""The masks and policy that one target sets for one source."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.health import holds_health_data
from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masking.receipts import Receipt, Standard
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masks import MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf, fields_under
from catalog_pipeline.model.derivations import DERIVED, derivations_of
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.fields import PERSON, Property
from catalog_pipeline.model.paths import parse_path, show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.config.masking import Dates, TargetConfig
from catalog_pipeline.workspace.config.risk import RiskConfig

if TYPE_CHECKING:
    from catalog_pipeline.masking.dates.plan import DatePlan

_MASKED = re.compile(r"-[0-9a-f]{10}\b")  # marks a name in which a person was masked


@dataclass
class TargetRules:
    platform: Platform
    config: TargetConfig = field(default_factory=lambda: TargetConfig(path=""))
    # Whose dates are shifted. Unless that is given, the catalog is asked when it first matters.
    given_dates: "DatePlan | Literal['unknown'] | None" = "unknown"

    @classmethod
    def named(cls, platform: Platform, target: str) -> "TargetRules":
        targets = platform.workspace.config.masking.targets
        return cls(platform, targets[check_choice("target", target, targets)])

    @cached_property
    def policy(self) -> Policy:
        common = self.platform.workspace.config.masking
        rules = {name: MaskRule.parse(spec) for name, spec in (common.masks | self.config.masks).items()}
        new_fields = self.config.new_fields or common.new_fields
        own = self.platform.workspace.config.classification
        scrubbing = ascii((own.custom, own.spacy_model)) if own.custom or own.spacy_model else None
        return Policy(self.platform.personal, rules, new_fields, self.platform.config.locale, scrubbing)

    @cached_property
    def risk(self) -> RiskConfig:
        given = filter(None, (self.platform.workspace.config.masking.risk, self.config.risk))
        return RiskConfig(
            **{key: value for each in given for key, value in each.model_dump().items() if value}
        )

    @cached_property
    def dates(self) -> "DatePlan | None":
        """Return whose dates are shifted, if any are."""
        if not isinstance(self.given_dates, str):
            return self.given_dates
        workspace = self.platform.workspace
        if self._dates == "keep" or not (self.platform.is_cataloged and workspace.has_store):
            return None
        from catalog_pipeline.masking.dates.stored_plan import stored_plan

        return stored_plan(workspace.store, self.platform.name, self._dates == "auto")

    def following(self, datasets: Collection[Dataset]) -> "TargetRules":
        """Return the rules in which these datasets, all that the source has had, decide whose dates move."""
        if self._dates == "shift" or (self._dates == "auto" and any(map(holds_health_data, datasets))):
            from catalog_pipeline.masking.dates.plan import DatePlan

            return self.with_dates(DatePlan.of([each for each in datasets if not each.get("removed")]))
        return self.with_dates(None)

    def with_dates(self, plan: "DatePlan | None") -> "TargetRules":
        return replace(self, given_dates=plan)

    @property
    def _dates(self) -> Dates:
        return self.config.dates or self.platform.workspace.config.masking.dates

    def view(self, dataset: Dataset) -> Dataset:
        """Return the dataset with the masks that this target sets for single fields, and its shifted dates.

        A field is derived in it only if this target recomputes it.
        """
        own, derivations = self.platform.matching(self.config.fields, dataset), derivations_of(dataset.fields)
        view = dataset.editable() if own or derivations else dataset
        if self.dates and dataset.key in self.dates:
            view = self.dates.marked(view)
        for masks in own:
            for path, spec in masks.items():
                for node in fields_under(view, parse_path(path), "mask", spec):
                    node.set(
                        "mask", Property(spec, PERSON, evidence=("set by the target", "in catalog.yaml"))
                    )
        for derived, rule in derivations.items():
            sources = (self.policy.treatment(view.fields.get(source)) for source in rule.sources)
            is_due = any(treatment.action == Action.MASK for treatment in sources)
            if not (is_due and self.policy.own_treatment(view.fields[derived]).is_default):
                del view.fields[derived].properties[DERIVED]
        return view

    def standard(self, dataset: Dataset, receipts: Iterable[Receipt], decisions_of: DecisionsOf) -> Standard:
        """Return today's standard for a dataset's copies. It covers columns that only older copies have."""
        paths = map(parse_path, {path for receipt in receipts for path in receipt.fields})
        if dropped := [path for path in paths if path not in dataset.fields]:
            dataset = self.platform.with_fields(dataset, dropped, decisions_of(dataset))
        return Standard(self.view(dataset), self.policy)

    def withdraw_exposed(
        self,
        target: Target,
        receipts: Iterable[Receipt],
        datasets: Mapping[str, Dataset],
        decisions_of: DecisionsOf,
    ) -> list[Receipt]:
        """Withdraw the copies that hold in the clear what must now be masked, and return their receipts."""
        by_dataset, copies = defaultdict(list), {receipt.file: receipt for receipt in receipts}
        for part in (part for receipt in copies.values() for part in receipt.parts):
            by_dataset[part.dataset].append(part)
        files = {file for file, receipt in copies.items() if self._names_a_person(receipt)}
        for id, own in by_dataset.items():
            dataset = datasets.get(id.casefold()) or Dataset.with_id(id)
            standard = self.standard(dataset, own, decisions_of)
            files.update(each.file for each in own if standard.is_exposed_by(each))
        exposed = [receipt for file, receipt in copies.items() if file in files]
        for receipt in exposed:
            target.withdraw(receipt)
        return exposed

    def _names_a_person(self, receipt: Receipt) -> bool:
        """Return whether a copy was named before a word of its name was known. A mask may spell one too."""
        is_masked = receipt.input_id[:10] in receipt.file
        holds_hidden = self.platform.names.holds_hidden
        members = (each.member for each in receipt.members if each.member and not _MASKED.search(each.member))
        names = {*(each.dataset for each in receipt.parts), *members}
        return any(map(holds_hidden, names)) or (not is_masked and holds_hidden(receipt.file))

    def plan(self, dataset: Dataset) -> list[Json]:
        """Return what masking would do with each field."""
        treatments = [(node, self.policy.treatment(node)) for node in self.view(dataset).leaves]
        return [
            {
                "path": show_path(node.path),
                "classification": node.classification,
                "action": treatment.action.value,
                "mask": treatment.rule.method if treatment.action == "mask" else None,
                "reason": treatment.reason,
            }
            for node, treatment in treatments
        ]
