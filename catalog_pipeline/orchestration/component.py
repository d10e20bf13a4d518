"""A workspace as a Dagster Component."""

import dagster as dg
from pydantic import Field

from catalog_pipeline.orchestration.definitions import build_definitions
from catalog_pipeline.workspace.config_path import CONFIG_NAME


class CatalogPipelineComponent(dg.Component, dg.Model, dg.Resolvable):
    """Catalogs the sources of a `catalog.yaml`, and writes masked copies that other assets can depend on."""

    config: str = Field(
        CONFIG_NAME,
        description="The path of catalog.yaml or its folder, relative to defs.yaml or else to the project.",
    )
    key_prefix: str | list[str] | None = Field(
        None, description="Put before every asset key and name. Each workspace of a project needs its own."
    )

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        beside, in_project = context.path / self.config, context.project_root / self.config
        config = in_project if in_project.exists() and not beside.exists() else beside
        return build_definitions(config, self.key_prefix)
