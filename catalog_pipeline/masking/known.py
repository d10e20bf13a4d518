"""What masking one file needs to know of the rest of its source."""

import hmac
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from catalog_pipeline.crawl.survey import KnownInFile, Survey
from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masks import Masker, MaskRule
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import PERSON, Field, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.field_search import known_in_label
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.personal_values import DIGEST, MAILBOX
from catalog_pipeline.people.records import PersonalFields
from catalog_pipeline.sources.files.path_names import FieldSpan
from catalog_pipeline.stats.field_types import spelling_of


class ValueMask(NamedTuple):
    """The mask that a personal value gets wherever it turns up."""

    classification: str
    rule: MaskRule
    spelling: tuple[tuple[str, object], ...] = ()

    @classmethod
    def of(cls, origin: Origin, node: Field | None, policy: Policy) -> "ValueMask":
        """Return the mask of the value's own field, or without one, that of its kind."""
        kind = "USERNAME" if origin.kind == MAILBOX else origin.kind
        treatment = policy.treatment(node)
        is_from_email = node is not None and node.classification == "EMAIL" and origin.kind != "EMAIL"
        if node is None or treatment.action != Action.MASK or is_from_email:
            rule = policy.rules.get(kind, MaskRule())
            return cls(kind, MaskRule() if rule.method in ("keep", "scrub") else rule)
        rule = MaskRule() if treatment.rule.method == "scrub" else treatment.rule
        return cls(kind, rule, tuple(spelling_of(node).items()))

    @property
    def node(self) -> Field:
        """Return a personal text field that has this mask."""
        given = {"classification": self.classification, "pii": True, "mask": self.rule.to_json()}
        properties = {name: Property(value, PERSON) for name, value in (given | dict(self.spelling)).items()}
        return Field((), properties=properties)

    def apply(self, masker: Masker, texts: list[str]) -> list[str]:
        if self.classification == DIGEST:
            secret = masker.key.derive("mask/digest")
            return [_other_digest(secret, text) for text in texts]
        return list(masker.mask(pa.array(texts, pa.string()), self.node, self.rule).values.to_pylist())


@dataclass
class Known:
    """The known values that turn up in a file, and their masks."""

    found: KnownInFile
    masks: Mapping[Origin, ValueMask]

    @property
    def signature(self) -> bytes | None:
        """Return all that the copy owes to known values, if anything. It is stale when this changes."""
        values = self.found.values
        if not (len(values) or self.found.paths):
            return None
        masks = [(origin.kind, mask.rule.to_json(), mask.spelling) for origin, mask in self.masks.items()]
        described = ascii((masks, sorted(values.counts.items()), self.found.paths, self.found.languages))
        return b"".join((described.encode(), values.hashes.tobytes(), values.origin_numbers.tobytes()))

    def spans_in_name(self, name: str) -> list[FieldSpan]:
        """Return the known values in the name of a file or folder."""
        hits = known_in_label(name, self.found.values) if len(self.found.values) else []
        by_kind = {hit.origin: ValueMask(hit.origin.kind, MaskRule()) for hit in hits}
        return [(hit.start, hit.end, self.masks.get(hit.origin, by_kind[hit.origin]).node) for hit in hits]


@dataclass
class SourceKnown:
    """What the survey of a source has found."""

    values: KnownValues = field(default_factory=lambda: KnownValues.of([]))
    files: dict[str, Known] = field(default_factory=dict)
    late: dict[str, dict[FieldPath, Field]] = field(default_factory=dict)  # by dataset key
    errors: dict[str, Exception] = field(default_factory=dict)  # by file

    @classmethod
    def of(cls, survey: Survey, rules: TargetRules, copied: Collection[str]) -> "SourceKnown":
        """Take the survey. The files that have left the source still count while their copies stay."""
        datasets = survey.crawler.connector.crawl.datasets
        survey.read(datasets)
        views = {key: rules.view(dataset) for key, dataset in datasets.items()}

        def field_of(origin: Origin) -> Field | None:
            return views[origin.dataset].fields.get(origin.path) if origin.dataset in views else None

        def is_known(origin: Origin) -> bool:
            return rules.policy.treatment(field_of(origin)).action != Action.KEEP

        present = {survey.name_of(file) for dataset in datasets.values() for file in dataset.files}
        survey.store.keep_only({*present, *copied})
        values = survey.known_values(sorted({*copied} - present), is_known)
        masks = {origin: ValueMask.of(origin, field_of(origin), rules.policy) for origin in values.origins}
        files = {}
        for dataset in datasets.values():
            for file in (each for each in dataset.files if each not in survey.problems):
                found = survey.in_file(dataset, file, values)
                files[file] = Known(found, {origin: masks[origin] for origin in found.values.origins})
        return cls(values, files, survey.late, survey.problems)


def personal_fields(dataset: Dataset, policy: Policy) -> PersonalFields:
    """Return the fields whose values are known. A personal field that the user keeps gives none."""
    masked = (node for node in dataset.leaves if node.pii and policy.treatment(node).action == Action.MASK)
    return PersonalFields.of(dataset, masked)


def _other_digest(secret: bytes, digest: str) -> str:
    """Return a keyed digest of the same length and case, so that equal ones still join."""
    other = hmac.new(secret, digest.lower().encode(), "sha512").hexdigest()[: len(digest)]
    return other.upper() if digest.isupper() else other
