"""A data platform: one source of a workspace, with its connector, its plugins and people's decisions."""

from collections.abc import Iterable
from functools import cached_property

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.connectors.choice import connector_class
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.masks import Masker, MaskKey
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision, apply_decisions, protects
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import FieldPath, parse_path
from catalog_pipeline.plugins.loader import build_step
from catalog_pipeline.plugins.metrics import may_reveal, withhold_values
from catalog_pipeline.plugins.pii import PiiMarker
from catalog_pipeline.plugins.pipeline import Step, common_order, positions
from catalog_pipeline.workspace.config import DEFAULT_PLUGINS
from catalog_pipeline.workspace.config.sources import PluginConfig
from catalog_pipeline.workspace.source import ConfiguredSource
from catalog_pipeline.workspace.workspace import Workspace


class Platform(ConfiguredSource):
    """A source with the connector that reads it and the plugins that judge it."""

    @cached_property
    def connector(self) -> Connector:
        """Return a connector to ask about the source. To read the source, use `connect`."""
        return self.connect()

    def connect(self, crawl: Crawl | None = None) -> Connector:
        """Return a new connector, which remembers no earlier listing or outage."""
        return connector_class(self.config)(self, crawl or Crawl())

    @property
    def copy_targets(self) -> list[str]:
        return super().copy_targets if self.connector.gives_copies else []

    def masker(self, key: MaskKey) -> Masker:
        return Masker(key, self.config.locale, self.workspace.detector.scrub_spans)

    @cached_property
    def steps(self) -> list[Step]:
        """Return the plugins of all datasets, in one order. Each holds the state of one crawl."""
        specs = map(PluginConfig.model_validate_json, self._step_specs)
        steps = [build_step(self.workspace, spec, self.rules) for spec in specs]
        return steps + self.connector.extra_steps()

    @property
    def users_plugins(self) -> set[str]:
        """Return the names of the plugins that are not the product's own."""
        own = {*DEFAULT_PLUGINS, *(step.name for step in self.connector.extra_steps())}
        return {step.name for step in self.steps} - own

    def steps_of(self, dataset: Dataset) -> list[Step]:
        own = [found.plugins for found in self.settings_of(dataset) if found.plugins is not None]
        order = _as_keys(own[-1] if own else self._plugins)
        chosen = [self.steps[position] for position in positions(order, self._step_specs)]
        return chosen + self.steps[len(self._step_specs) :]

    def masked_by_targets(self, dataset: Dataset) -> list[FieldPath]:
        """Return the paths for which any target sets a mask of its own."""
        targets = self.workspace.config.masking.targets.values()
        own = (masks for target in targets for masks in self.matching(target.fields, dataset))
        return sorted({parse_path(path) for masks in own for path in masks if protects("mask", masks[path])})

    def apply_decisions(
        self, dataset: Dataset, decisions: Iterable[Decision], earlier: Dataset | None = None
    ) -> None:
        """Apply what people decided, by command and then in `catalog.yaml`, and all that follows from it."""
        apply_decisions(dataset, [*decisions, *self.configured_decisions(dataset)], earlier or dataset)
        PiiMarker(self.personal).revise(dataset)
        closed = [
            path for path, node in dataset.fields.items() if node.get("embedded") and not node.is_opened
        ]
        for node in dataset.fields.values():
            if not may_reveal(node) or any(node.path[: len(path)] == path for path in closed):
                withhold_values(node)
        for check in self.connector.extra_checks(dataset):
            dataset.checks = [check, *(each for each in dataset.checks if each.name != check.name)]

    def with_fields(
        self, dataset: Dataset, paths: Iterable[FieldPath], decisions: Iterable[Decision]
    ) -> Dataset:
        """Return a copy of the dataset that has these fields too, with what people decided about them."""
        extended = dataset.editable()
        for path in paths:
            extended.field_at(path).set("pii", Property(False, "pii"))
        self.apply_decisions(extended, decisions)
        return extended

    @property
    def _plugins(self) -> list[PluginConfig]:
        return self.workspace.config.plugins if self.config.plugins is None else self.config.plugins

    @cached_property
    def _step_specs(self) -> list[str]:
        own = [found.plugins for found in self.config.datasets.values() if found.plugins]
        return common_order(map(_as_keys, [self._plugins, *own]))


def load_platforms(workspace: Workspace) -> list[Platform]:
    """Return all sources, with their connectors, plugins and locales checked before any data is read."""
    platforms = [Platform(workspace, name) for name in workspace.config.sources]
    for platform in platforms:
        try:
            platform.connector.check_config()
            _ = platform.steps, platform.masker(MaskKey("0" * 32))
        except ConfigError as error:
            raise ConfigError(f"sources.{platform.name}: {error}") from None
    return platforms


def _as_keys(plugins: Iterable[PluginConfig]) -> list[str]:
    return [plugin.model_dump_json() for plugin in plugins]
