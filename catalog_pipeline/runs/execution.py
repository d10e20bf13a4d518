"""Checks that a workspace can run on several machines, and that two machines have the same one."""

import hmac
import os
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import urlsplit

from catalog_pipeline.crawl.fingerprints import format_code, product, users_code
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.formats.registry import scanned_formats
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.errors import ConfigError, missing_extra
from catalog_pipeline.workspace.config.variables import expand_variables
from catalog_pipeline.workspace.keys import KEY_VARIABLE, key_from_environment, target_key
from catalog_pipeline.workspace.workspace import Workspace

_SECTIONS = ("sources", "plugins", "classification", "masking", "kafka")  # all that a batch depends on


def check_execution(workspace: Workspace) -> None:
    """Raise ConfigError if the workspace has a broker but cannot use workers. No server is reached."""
    if workspace.config.execution.broker is None:
        return
    check_extras()
    broker_url(workspace)
    if not (workspace.config.store or "").startswith("postgres"):
        raise ConfigError(
            "execution.broker: workers cannot share a catalog in SQLite: set `store` to PostgreSQL"
        )
    shared_key(workspace)


def check_extras() -> None:
    if not all(map(find_spec, ("celery", "redis", "dagster_postgres"))):
        raise missing_extra("execution.broker", "celery,postgres")


def broker_url(workspace: Workspace) -> str:
    url = expand_variables(workspace.config.execution.broker or "", "execution.broker")
    with suppress(ValueError):
        parts = urlsplit(url)
        # With a / or # in the password, its start would be taken for the host or port, and be shown.
        is_whole = "@" not in parts.path + parts.query + parts.fragment
        if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0 and is_whole:
            return url
    raise ConfigError("execution.broker: give a URL like redis://:PASSWORD@HOST:6379/0, percent-encoded")


def shared_key(workspace: Workspace) -> MaskKey:
    """Return a key that all machines have in their environment, and that is stored nowhere."""
    targets = workspace.config.masking.targets
    if os.environ.get(KEY_VARIABLE):
        return key_from_environment()
    if targets and all(target.key for target in targets.values()):
        return target_key(workspace, min(targets))
    raise ConfigError(
        f"execution.broker: each machine would generate a masking key of its own: set {KEY_VARIABLE} "
        "to the same secret on all. To keep today's masks, take it from .catalog/mask.key"
    )


def fingerprint(workspace: Workspace) -> dict[str, str]:
    """Return a keyed hash of each fact that a worker must share, under the message for a mismatch."""
    config, key = workspace.config, shared_key(workspace)
    targets = sorted(config.masking.targets)
    places = [workspace.path_or_url(each.path) for each in config.sources.values()]
    places += [workspace.path_or_url(config.masking.targets[name].path) for name in targets]
    facts: dict[str, object] = {
        "it has another masking key than the run": [target_key(workspace, name).id for name in targets],
        "it has another version of catalog-pipeline than the run, or needs a restart": product(),
        **{
            f"`{name}` in its catalog.yaml differs from the run's": config.model_dump_json(include={name})
            for name in _SECTIONS
        },
        "its sources or targets lie elsewhere than the run's: give URLs or absolute paths": places,
        "its installed formats differ from the run's, or it needs a restart": list(
            map(format_code, scanned_formats())
        ),
        # Otherwise the findings of older code would be cached as those of the current code.
        "its flows, plugins or modules beside catalog.yaml differ from the run's, or it needs a restart": [
            users_code(Platform(workspace, name)) for name in config.sources
        ],
    }
    secret = key.derive("workers")
    return {
        cause: hmac.new(secret, ascii(fact).encode(), "sha256").hexdigest() for cause, fact in facts.items()
    }


def difference(ours: dict[str, str], theirs: dict[str, str]) -> str | None:
    return next((cause for cause in ours if ours[cause] != theirs.get(cause)), None)
