"""Chooses the connector for a source. Nothing else asks which kind a source is."""

import pkgutil

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.extensions import load_object
from catalog_pipeline.sources.databases.urls import is_database
from catalog_pipeline.workspace.config.sources import SourceConfig

GROUP = "catalog_pipeline.connectors"


def connector_class(config: SourceConfig) -> type[Connector]:
    """Import and return the class of the source's connector."""
    if config.connector:
        found = load_object(config.connector, GROUP)
    else:
        found = pkgutil.resolve_name(f"catalog_pipeline.crawl.{_built_in(config)}")
    if not (isinstance(found, type) and issubclass(found, Connector)):
        raise ConfigError(f"'{config.connector}' is not a subclass of catalog_pipeline.Connector")
    if missing := sorted(found.__abstractmethods__):
        raise ConfigError(f"the connector '{config.connector}' does not define {', '.join(missing)}")
    return found


def _built_in(config: SourceConfig) -> str:
    if config.kafka:
        return "topics.connector:TopicConnector"
    if config.flows:
        return "connectors.flows:FlowConnector"
    if is_database(config.path):
        return "connectors.database:DatabaseConnector"
    if config.http and config.http.endpoints:
        return "connectors.endpoints:EndpointConnector"
    return "connectors.files:FileConnector"
