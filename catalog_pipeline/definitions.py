"""The Dagster definitions of the workspace that is named or is in the current folder."""

import dagster as dg
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType

from catalog_pipeline.orchestration.definitions import build_definitions, own_executor
from catalog_pipeline.orchestration.webserver import remember_dev_server
from catalog_pipeline.workspace.workspace import Workspace

_workspace = Workspace.find()
remember_dev_server(_workspace)
# The process of a run or a step shows no node, and so need not wait for any target.
_is_for_a_run = DefinitionsLoadContext.get().load_type == DefinitionsLoadType.RECONSTRUCTION

# These can be merged into any project, as they set neither its default IO manager nor its executor.
defs = build_definitions(_workspace, read_targets=not _is_for_a_run)


@dg.definitions
def standalone() -> dg.Definitions:
    """Return the definitions with our executor as the default, which ad hoc runs and backfills use.

    Dagster prefers this function to `defs` when it loads this module as a code location.
    """
    return dg.Definitions.merge(defs, dg.Definitions(executor=own_executor(_workspace)))
