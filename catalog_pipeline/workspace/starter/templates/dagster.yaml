# Run history lives beside the catalog, so it survives a restart.
storage:
  sqlite:
    base_dir: .catalog/dagster

local_artifact_storage:
  module: dagster._core.storage.root
  class: LocalArtifactStorage
  config:
    base_dir: .catalog/dagster/artifacts

# What steps print is not stored: a library or a flow may print a cell.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false

nux:
  enabled: false
