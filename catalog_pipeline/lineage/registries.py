"""Opens the registries that `catalog.yaml` names."""

from typing import TYPE_CHECKING

from pydantic import SecretStr

from catalog_pipeline.model.errors import ConfigError, check_choice, missing_extra
from catalog_pipeline.registries.base import Registry
from catalog_pipeline.registries.folder import FolderRegistry
from catalog_pipeline.workspace.config.registries import RegistryConfig
from catalog_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from catalog_pipeline.registries.confluent import ConfluentRegistry


def open_registry(workspace: Workspace, name: str) -> Registry:
    """Return a client for the registry, without connecting."""
    config = _config(workspace, name)
    if config.type == "confluent":
        return open_confluent(workspace, name)
    if config.type == "glue":
        return _open_glue(workspace, name)
    if config.type == "repository":
        from catalog_pipeline.registries.repository import RepositoryRegistry

        return RepositoryRegistry(workspace.store)
    registries = workspace.config.registries.values()
    mappings = [workspace.path(file) for registry in registries for file in registry.mappings.values()]
    folder = workspace.place(config.path or "", config.storage, f"registries.{name}")
    return FolderRegistry(folder, [*mappings, *workspace.own_files])


def open_confluent(workspace: Workspace, name: str) -> "ConfluentRegistry":
    from catalog_pipeline.registries.confluent import ConfluentRegistry
    from catalog_pipeline.registries.http import Connection

    config = _config(workspace, name)
    if config.type != "confluent":
        raise ConfigError(f"registries.{name} is of type {config.type}; this needs one of type confluent")
    access = config.access(f"registries.{name}", workspace.root)
    return ConfluentRegistry(Connection(_reveal(config.url), access))


def _open_glue(workspace: Workspace, name: str) -> Registry:
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise missing_extra(f"registries.{name}: Glue", "glue") from None
    from catalog_pipeline.registries.glue import GlueRegistry

    config = _config(workspace, name)
    limits = Config(
        connect_timeout=config.timeout_seconds,
        read_timeout=config.timeout_seconds,
        retries={"mode": "standard", "max_attempts": config.retries},
        max_pool_connections=config.concurrency,
    )
    try:
        client = boto3.Session(profile_name=config.profile, region_name=config.region).client(
            "glue",
            endpoint_url=_reveal(config.url) or None,
            verify=config.access(f"registries.{name}", workspace.root).ca_file,
            config=limits,
        )
    except (BotoCoreError, ValueError) as error:
        cause = type(error).__name__
        raise ConfigError(f"registries.{name}: check 'region', 'profile' and 'url' ({cause})") from None
    return GlueRegistry(client, config.registry, config.concurrency)


def _config(workspace: Workspace, name: str) -> RegistryConfig:
    registries = workspace.config.registries
    return registries[check_choice("registry", name, registries)]


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
