"""Finds and creates masking keys."""

import os
import secrets
from pathlib import Path

from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.atomic_files import staged
from catalog_pipeline.workspace.config.variables import expand_variables
from catalog_pipeline.workspace.workspace import Workspace

KEY_VARIABLE = "CATALOG_PIPELINE_MASK_KEY"


def key_from_environment() -> MaskKey:
    if not os.environ.get(KEY_VARIABLE):
        raise ConfigError(f"set {KEY_VARIABLE} to a secret of 32 or more characters, and keep it safe")
    return MaskKey(os.environ[KEY_VARIABLE])


def key_file(workspace: Workspace) -> Path:
    return workspace.state / "mask.key"


def key_origin(workspace: Workspace, target: str) -> str | Path:
    """Return where a target's key is: its own variable, else the common one, else the workspace's file."""
    common = f"${{{KEY_VARIABLE}}}" if os.environ.get(KEY_VARIABLE) else None
    return workspace.config.masking.targets[target].key or common or key_file(workspace)


def target_key(workspace: Workspace, target: str) -> MaskKey:
    origin = key_origin(workspace, target)
    if isinstance(origin, str):
        return MaskKey(expand_variables(origin, f"masking.targets.{target}.key"))
    generate_key(workspace)
    return MaskKey(origin.read_text(encoding="utf-8").strip())


def generate_key(workspace: Workspace) -> str | None:
    """Create the key file if a target needs it and it is missing, and then return a notice for the user."""
    path = key_file(workspace)
    if path.exists() or all(key_origin(workspace, name) != path for name in workspace.config.masking.targets):
        return None
    workspace.make_state()
    if not write_secret(path):
        return None
    return f"Generated a masking key in {path}. Back it up: only with it do new copies join with old ones."


def write_secret(path: Path) -> bool:
    """Write a random secret to a new file. Return False if another process wrote it first."""
    with staged(path.parent) as temporary:
        temporary.touch(mode=0o600)
        temporary.write_text(secrets.token_urlsafe(32) + "\n")
        try:
            path.hardlink_to(temporary)  # unlike a rename, this never replaces another process's key
        except FileExistsError:
            return False
    return True
