"""A source of a workspace, with the settings and decisions that `catalog.yaml` gives its datasets."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DECIDABLE, Decision
from catalog_pipeline.model.errors import check_choice
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.sources.files.hidden_words import HiddenWords
from catalog_pipeline.sources.files.path_names import Hidden, PathNames
from catalog_pipeline.workspace.config.rules import DatasetRules
from catalog_pipeline.workspace.config.sources import DatasetConfig, SourceConfig, matching
from catalog_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from catalog_pipeline.store.catalog import Catalog, Changes

Value = TypeVar("Value")

HIDDEN_WORDS = "hidden words"  # their entry in the scan cache


class ConfiguredSource:
    """One source of a workspace, as `catalog.yaml` describes it."""

    def __init__(self, workspace: Workspace, name: str, config: SourceConfig | None = None) -> None:
        sources = workspace.config.sources
        self.workspace = workspace
        self.name = name
        self.config = config or sources[check_choice("source", name, sources)]
        self.personal = workspace.config.classification.personal
        self.names = PathNames(workspace.detector, self.personal, self._recall_hidden)
        self.is_cataloged = config is None  # or else it is scanned or masked once, and nothing is stored
        self._settings: dict[str, list[DatasetConfig]] = {}

    @property
    def copy_targets(self) -> list[str]:
        """Return the targets that may hold copies of this source."""
        return list(self.workspace.config.masking.targets)

    def settings_of(self, dataset: Dataset) -> list[DatasetConfig]:
        if dataset.key not in self._settings:
            self._settings[dataset.key] = self.matching(self.config.datasets, dataset)
        return self._settings[dataset.key]

    def matching(self, patterns: Mapping[str, Value], dataset: Dataset) -> list[Value]:
        """Return what the patterns say of a dataset, also where they call it by a name that is hidden."""
        shown = ({self.names.show_text(pattern): value} for pattern, value in patterns.items())
        return [value for one in shown for value in matching(one, dataset)]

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

    def renamed(self, dataset: Dataset) -> Dataset:
        """Return a stored dataset with the names that it has since more words were hidden."""
        schema, name = (
            self.names.show_name(text) if self.names.holds_hidden(text) else text
            for text in (dataset.schema, dataset.name)
        )
        return replace(self.shown(dataset), schema=schema, name=name)

    def hide(self, more: Hidden) -> None:
        self.names.hide(more)
        self._settings.clear()

    def recall_hidden(self, catalog: "Catalog | None" = None) -> None:
        """Hide what other runs have found. Inside a transaction, give its catalog."""
        self.hide(self._hidden_in(catalog) if catalog else self._recall_hidden())

    def remember_hidden(self, catalog: "Changes") -> None:
        """Store the hidden words, sealed, with any that another run has stored meanwhile."""
        from catalog_pipeline.store.crawls import Crawls
        from catalog_pipeline.workspace.state_cipher import StateCipher

        self.recall_hidden(catalog)
        plain = pickle.dumps([dict(words.kinds) for words in self.names.hidden])
        sealed = StateCipher(self.workspace).seal(plain, HIDDEN_WORDS.encode())
        Crawls(catalog.connection, self.name).put(HIDDEN_WORDS, sealed)

    def _recall_hidden(self) -> Hidden:
        if self.name not in self.workspace.config.sources or not self.workspace.has_store:
            return Hidden()
        with self.workspace.store.reading() as catalog:
            return self._hidden_in(catalog)

    def _hidden_in(self, catalog: "Catalog") -> Hidden:
        from catalog_pipeline.store.crawls import Crawls
        from catalog_pipeline.workspace.state_cipher import StateCipher

        sealed = Crawls(catalog.connection, self.name).cache_entry(HIDDEN_WORDS)
        plain = sealed and StateCipher(self.workspace).open(sealed, HIDDEN_WORDS.encode())
        # Unpickling is safe: the cipher has proved who wrote it.
        return Hidden(*map(HiddenWords, pickle.loads(plain))) if plain else Hidden()
