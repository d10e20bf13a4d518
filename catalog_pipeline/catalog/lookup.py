"""Finds the catalog's datasets and fields by the names that users give."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase

from catalog_pipeline.catalog.reports import subject_json
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import SubjectDataset, subject_key
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.workspace.config.sources import is_called
from catalog_pipeline.workspace.workspace import Workspace

_MOST_CHOICES = 30


def reading(workspace: Workspace) -> AbstractContextManager[Catalog]:
    if not workspace.has_store:
        raise ConfigError("the catalog is empty: run `catalog-pipeline run` first")
    return workspace.store.reading()


def with_id(catalog: Catalog, id: str, with_fields: bool = True) -> Dataset | None:
    """Return the dataset with exactly this id, even a removed one, without reading any other."""
    platform, _, name = id.partition("/")
    keys = [subject_key(platform, name), id.casefold()]
    return next((each for each in catalog.datasets_at(keys, with_fields).values() if each.id == id), None)


def find_datasets(catalog: Catalog, pattern: str | None) -> list[Dataset]:
    """Return all current datasets, or those of a name. A removed one matches only if no current one does."""
    return list(catalog.datasets_at([found.key for found in find_outlines(catalog, pattern)]).values())


def find_outlines(catalog: Catalog, pattern: str | None) -> list[Dataset]:
    """Return what `find_datasets` would, without the fields."""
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
