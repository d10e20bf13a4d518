"""Where Dagster shows the workspace. The catalog keeps it for commands and the console, on any machine."""

from typing import NamedTuple

from catalog_pipeline.workspace.workspace import Workspace

_OUTCOME = "", "code location"  # it belongs to no source


class CodeLocation(NamedTuple):
    name: str = "catalog_pipeline"
    key_prefix: tuple[str, ...] = ()


def code_location(workspace: Workspace) -> CodeLocation:
    """Return the code location whose sensor or run last reported on the workspace."""
    if not workspace.has_store:
        return CodeLocation()
    with workspace.store.reading() as catalog:
        stored = catalog.outcome(*_OUTCOME)
    return CodeLocation(stored["name"], tuple(stored["key_prefix"])) if stored else CodeLocation()


def remember_code_location(workspace: Workspace, name: str | None) -> None:
    """Store the workspace's key prefix, and the name of its code location if that is known."""
    stored = code_location(workspace)
    if (current := CodeLocation(name or stored.name, workspace.key_prefix)) != stored:
        with workspace.store.changing("dagster", "the code location changed") as catalog:
            catalog.record_outcome(*_OUTCOME, current._asdict())
