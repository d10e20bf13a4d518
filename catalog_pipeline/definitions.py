"""The Dagster code location of the workspace that is named or is in the current folder."""

from catalog_pipeline.orchestration.building import build_definitions
from catalog_pipeline.orchestration.reloading import remember_dev_server
from catalog_pipeline.workspace.workspace import Workspace

_workspace = Workspace.find()
remember_dev_server(_workspace)

defs = build_definitions(_workspace)
