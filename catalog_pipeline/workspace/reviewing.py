"""Finds datasets by name, and tells what is known of them and what awaits review."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase

from catalog_pipeline.lineage.declarations import is_misdeclared
from catalog_pipeline.lineage.history import phrases
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.fields import UNCERTAIN, Field
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, subject_key
from catalog_pipeline.store.catalog import Catalog, Version
from catalog_pipeline.workspace.carrying import EARLIER
from catalog_pipeline.workspace.config.sources import is_called
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.recipients import Recipient
from catalog_pipeline.workspace.reports import field_json, subject_json
from catalog_pipeline.workspace.workspace import Workspace

_MOST_CHOICES = 30


def reading(workspace: Workspace) -> AbstractContextManager[Catalog]:
    if not workspace.has_store:
        raise ConfigError("the catalog is empty: run `catalog-pipeline run` first")
    return workspace.store.reading()


def with_id(catalog: Catalog, id: str, with_fields: bool = True) -> Dataset | None:
    """The dataset of exactly that id, even a removed one. No other is read."""
    platform, _, name = id.partition("/")
    keys = [subject_key(platform, name), id.casefold()]
    return next((each for each in catalog.datasets_at(keys, with_fields).values() if each.id == id), None)


def find_datasets(catalog: Catalog, pattern: str | None) -> list[Dataset]:
    """All current datasets, or those of a name. A removed one answers to its name if no other does."""
    return list(catalog.datasets_at([found.key for found in find_outlines(catalog, pattern)]).values())


def find_outlines(catalog: Catalog, pattern: str | None) -> list[Dataset]:
    """The same, without their fields."""
    # An exact id goes first: a name may hold a wildcard, or spell another dataset's id.
    if pattern and (exact := with_id(catalog, pattern, with_fields=False)):
        return [exact]
    datasets = list(catalog.outlines().values())
    named = datasets if pattern is None else _named(datasets, pattern)
    current = [dataset for dataset in named if not dataset.get("removed")]
    return current if current or pattern is None else named


def _named(datasets: list[Dataset], pattern: str) -> list[Dataset]:
    subjects = [dataset for dataset in datasets if isinstance(dataset, SubjectDataset)]
    files = [each for each in datasets if not isinstance(each, SubjectDataset) and is_called(each, pattern)]
    folded = pattern.casefold()
    named = [subject for subject in subjects if subject.name == pattern] or [
        subject
        for subject in subjects
        if any(fnmatchcase(name.casefold(), folded) for name in (subject.name, subject.id))
    ]
    if not files and not named:
        names = sorted({dataset.name for dataset in datasets})
        closest = get_close_matches(pattern, names, _MOST_CHOICES, cutoff=0)
        check_choice("dataset", pattern, sorted(closest))
    return [*files, *named]


def find_dataset(catalog: Catalog, pattern: str) -> Dataset:
    first, *others = find_outlines(catalog, pattern)
    if others:
        choices = " or ".join(found.id for found in (first, *others[:_MOST_CHOICES]))
        raise ConfigError(f"'{pattern}' could be {choices}{' or others' * (len(others) > _MOST_CHOICES)}")
    return catalog.dataset(first.key)


def list_subjects(catalog: Catalog, pattern: str | None) -> list[Json]:
    return [
        {"id": found.id, "format": found.format, **subject_json(found)}
        for found in find_outlines(catalog, pattern)
        if isinstance(found, SubjectDataset)
    ]


def history_of(catalog: Catalog, pattern: str) -> list[Json]:
    dataset = find_dataset(catalog, pattern)
    versions, is_subject = catalog.history(dataset.key), isinstance(dataset, SubjectDataset)
    return [
        {
            "version": version.dataset.version,
            "revision": version.revision,
            "at": version.at.isoformat(timespec="seconds"),
            "author": version.author,
            "reason": version.reason,
            "changes": phrases(before.dataset, version.dataset),
            **({"lineage_version": version.dataset.get("lineage_version")} if is_subject else {}),
        }
        for before, version in zip([versions[0], *versions], versions, strict=False)
    ]


def find_version(history: Sequence[Version], number: int) -> Version:
    if not 1 <= number <= len(history):
        raise ConfigError(f"there is no version {number}; choose from 1 to {len(history)}")
    return history[number - 1]


def awaiting_review(workspace: Workspace, pattern: str | None) -> list[Json]:
    with reading(workspace) as catalog:
        datasets = find_datasets(catalog, pattern)
    return [
        {"dataset": dataset.id, "why": why, **field_json(node)}
        for dataset in datasets
        for node in dataset.leaves
        if (why := review_reason(node))
    ]


def masking_plans(workspace: Workspace, pattern: str | None, target: str | None) -> list[Json]:
    """By the catalog and today's `catalog.yaml`."""
    with reading(workspace) as catalog:
        datasets, decisions = find_datasets(catalog, pattern), catalog.decisions()
    target = target or next(iter(workspace.config.masking.targets), "")
    recipients = {
        name: Recipient.named(Platform(workspace, name), target) for name in workspace.config.sources
    }
    plans = []
    for dataset in datasets:
        if recipient := recipients.get(dataset.platform):
            recipient.platform.settle(dataset, decisions.get(dataset.key, ()))
            plans.append({"dataset": dataset.id, "fields": recipient.plan(dataset)})
    return plans


def review_reason(node: Field) -> str | None:
    """Why a person should look at a field, if one should."""
    if node.is_judged:
        return None
    if is_misdeclared(node):
        return "looks personal, but is declared pii: false"
    if node.get("strays"):
        return "holds stray personal values"
    if node.origin("classification") == EARLIER:
        return "personal in earlier files only"
    if node.get("new"):
        return "new"
    return "uncertain" if UNCERTAIN[0] <= node.verdict.score < UNCERTAIN[1] else None


def field_path(dataset: Dataset, given: str) -> FieldPath:
    return _choose_path(dataset.fields, given)


def reviewable_paths(catalog: Catalog, dataset: Dataset, given: Sequence[str]) -> list[FieldPath]:
    """Find fields of the dataset or, as older copies may still hold them, of its earlier versions."""
    with suppress(ConfigError):
        return [field_path(dataset, each) for each in given]
    known = {path: None for version in catalog.history(dataset.key) for path in version.dataset.fields}
    return [_choose_path({**dataset.fields, **known}, each) for each in given]


def _choose_path(paths: Collection[FieldPath], given: str) -> FieldPath:
    if (given,) in paths:  # a name with a dot, unquoted
        return (given,)
    return parse_path(check_choice("field", given, [show_path(path) for path in paths]))
