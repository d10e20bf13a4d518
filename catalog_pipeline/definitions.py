"""The Dagster definitions of the workspace that is named or is in the current folder."""

import dagster as dg

from catalog_pipeline.orchestration.definitions import own_executor, workspace_definitions
from catalog_pipeline.workspace.workspace import Workspace

_workspace = Workspace.find()

# These can be merged into any project, as they set neither its default IO manager nor its executor.
defs = workspace_definitions(_workspace)


@dg.definitions
def standalone() -> dg.Definitions:
    """Return the definitions with our executor as the default, which ad hoc runs and backfills use.

    Dagster prefers this function to `defs` when it loads this module as a code location.
    """
    return dg.Definitions.merge(defs, dg.Definitions(executor=own_executor(_workspace)))
