"""`registries` in `catalog.yaml`."""

from catalog_pipeline.workspace.config.section import Section


class RegistryConfig(Section):
    type: str
    path: str | None = None
    mappings: dict[str, str] = {}  # by schema type, a file
