"""A source of a workspace, with the settings and decisions that `catalog.yaml` gives its datasets."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DECIDABLE, Decision
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.sources.files.path_names import PathNames
from catalog_pipeline.workspace.config.rules import DatasetRules
from catalog_pipeline.workspace.config.sources import DatasetConfig, SourceConfig, matching
from catalog_pipeline.workspace.workspace import Workspace


class ConfiguredSource:
    """One source of a workspace, as `catalog.yaml` describes it."""

    def __init__(self, workspace: Workspace, name: str, config: SourceConfig | None = None) -> None:
        sources = workspace.config.sources
        self.workspace = workspace
        self.name = name
        self.config = config or sources[check_choice("source", name, sources)]
        self.personal = workspace.config.classification.personal
        self.names = PathNames(workspace.detector, self.personal)
        self._settings: dict[str, list[DatasetConfig]] = {}

    @property
    def copy_targets(self) -> list[str]:
        """Return the targets that may hold copies of this source."""
        return list(self.workspace.config.masking.targets)

    def settings_of(self, dataset: Dataset) -> list[DatasetConfig]:
        if dataset.key not in self._settings:
            self._settings[dataset.key] = matching(self.config.datasets, dataset)
        return self._settings[dataset.key]

    def rules(self, dataset: Dataset) -> DatasetRules:
        merged: dict[str, Any] = {}
        for found in self.settings_of(dataset):
            merged |= found.rules.model_dump(exclude_unset=True) if found.rules else {}
        return DatasetRules(**merged)

    def configured_decisions(self, dataset: Dataset) -> Iterator[Decision]:
        now = datetime.now(UTC)
        for found in self.settings_of(dataset):
            for path, decided in found.fields.items():
                for name in DECIDABLE:
                    if name in decided.model_fields_set:
                        yield Decision(parse_path(path), name, getattr(decided, name), decided.by, now)

    def shown(self, dataset: Dataset) -> Dataset:
        """Return the dataset as it may be stored and printed."""
        return replace(dataset, files=[self.names.show(file, dataset) for file in dataset.files])
