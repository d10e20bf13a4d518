"""Keeps a registry's subjects in the catalog."""

from collections.abc import Sequence

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.workspace import Workspace

LINEAGE = "lineage"  # the job, among a platform's outcomes


def pending(workspace: Workspace, registry: str, turn: int) -> str | None:
    """Why the registry needs a run, if it does. Raises `RegistryError` if it cannot be asked."""
    return None


def evaluate(
    workspace: Workspace, registry: str, turn: int, everything: bool = False
) -> tuple[Json, Sequence[Dataset]]:
    """Store what changed, or with `everything` evaluate all subjects again. Raises `RegistryError`.

    The outcome has the counts `subjects`, `evaluated`, `new_versions`, `removed`, `issues` and
    `subjects_with_issues`, and `problems`: `{"file", "message"}` for each mapping file that was refused.
    The datasets that changed are read from the store when they are used.

    A subject's dataset has the properties `subject`, `owners`, `tags`, `resources` (lists of text),
    `documentation`, `custom_tags` (key -> text), `lineage_version`, `schema_version`, `mapping_version`
    and, when it is deleted, `removed`. Its fields have `tags` (key -> text) and `declared_pii`.
    It has the checks `mapping_quality` and `declared_pii`.
    """
    return {}, []
