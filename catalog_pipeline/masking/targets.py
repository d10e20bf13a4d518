"""Opens the targets that `catalog.yaml` names, and changes their keys."""

from catalog_pipeline.masking.target import Target
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath
from catalog_pipeline.workspace.config.pgp import recipient_of
from catalog_pipeline.workspace.keys import target_key
from catalog_pipeline.workspace.workspace import Workspace


def open_target(workspace: Workspace, name: str) -> Target:
    return target_at(workspace, workspace.target_path(name))


def target_at(workspace: Workspace, root: AnyPath) -> Target:
    """Return the target at a path. A configured one that machines share is locked through the catalog."""
    config = workspace.config
    own = [name for name in config.masking.targets if workspace.file and workspace.target_path(name) == root]
    is_shared = isinstance(root, RemotePath) or (config.store or "").startswith("postgres")
    lock = (lambda shared: workspace.store.lock(f"target {own[0]}", shared)) if own and is_shared else None
    recipient = recipient_of(config.masking.targets[own[0]].pgp if own else None, workspace.root)
    return Target(root, lock, workspace.known_receipts[root], recipient)


def how_to_rotate(target: str) -> str:
    return f"run `catalog-pipeline keys rotate {target}`"


def rotate_key(workspace: Workspace, name: str) -> int:
    """Make a target accept the key that is now configured, and return how many copies were withdrawn."""
    target = open_target(workspace, name)
    key = target_key(workspace, name)
    with target.locked():
        return target.rotate(key.id)
