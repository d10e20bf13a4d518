"""Builds the configured plugins."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from types import SimpleNamespace
from typing import Any

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.extensions import load_object
from catalog_pipeline.plugins.classification import Classification
from catalog_pipeline.plugins.embedded import Embedded
from catalog_pipeline.plugins.metrics import Metrics
from catalog_pipeline.plugins.pii import PiiMarker
from catalog_pipeline.plugins.pipeline import GROUP, Step
from catalog_pipeline.plugins.references import References
from catalog_pipeline.plugins.rules import Rules
from catalog_pipeline.workspace.config import DEFAULT_PLUGINS
from catalog_pipeline.workspace.config.rules import DatasetRules
from catalog_pipeline.workspace.config.sources import PluginConfig
from catalog_pipeline.workspace.workspace import Workspace

RulesOf = Callable[[Dataset], DatasetRules]

# They bear on no verdict, so a field that is examined while masking can do without them.
MEASURING_PLUGINS = ("metrics", "rules", "references")


def build_step(workspace: Workspace, spec: PluginConfig, rules_of: RulesOf) -> Step:
    if spec.use not in DEFAULT_PLUGINS:
        return Step(spec.use, _users_plugin(spec))
    if spec.options:
        raise ConfigError(f"the plugin {spec.use} takes no options")
    return Step(spec.use, _built_in(workspace, rules_of)[spec.use])


def available_plugins(workspace: Workspace) -> dict[str, str]:
    """Return the built-in and installed plugins, each with what it does or where it is."""
    built_in = _built_in(workspace, lambda _: DatasetRules())
    installed = {entry.name: entry.value for entry in entry_points(group=GROUP)}
    return {name: str(plugin.__doc__) for name, plugin in built_in.items()} | installed


def _built_in(workspace: Workspace, rules_of: RulesOf) -> dict[str, Any]:
    settings = workspace.config.classification
    return {
        "embedded": Embedded(workspace.detector),
        "classification": Classification(workspace.detector, settings.exclude),
        "pii": PiiMarker(settings.personal),
        "metrics": Metrics(workspace.detector),
        "rules": Rules(rules_of),
        "references": References(),
    }


def _users_plugin(spec: PluginConfig) -> Any:
    """Load a user's plugin. A class gets its options when it is made, and a function with each call."""
    try:
        found = load_object(spec.use, GROUP)
    except ConfigError as error:
        raise ConfigError(f"{error}, or one of {', '.join(DEFAULT_PLUGINS)}") from None
    try:
        plugin = found(**spec.options) if isinstance(found, type) else found
    except Exception as error:
        raise ConfigError(f"cannot make the plugin {spec.use}: {type(error).__name__}: {error}") from error
    if hasattr(plugin, "run"):
        return plugin
    if not callable(plugin):
        raise ConfigError(f"the plugin {spec.use} is no function and has no run(dataset, snapshot)")
    return SimpleNamespace(run=partial(plugin, **spec.options))
